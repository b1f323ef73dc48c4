"""The recursions of a hidden Markov model, whatever its states emit.

Rabiner, "A Tutorial on Hidden Markov Models and Selected Applications in Speech Recognition", sections III
and V. Emissions are shaped (states, T). Several sequences lie end to end, and `ends` says where each stops.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from daqd.arrays import finite_array
from daqd.compiled import kernel
from daqd.errors import InputError
from daqd.signals import Doubles

Indices: TypeAlias = NDArray[np.int64]
Model = TypeVar("Model")

SCALABLE = 1e-100
"""With no start or transition probability below this, the scaled recursion loses no path that matters."""


@dataclass(frozen=True)
class Training:
    """How Baum-Welch went."""

    log_likelihoods: tuple[float, ...]
    """Of the training data: at the start, and after each update."""
    converged: bool
    """False when it ran out of iterations."""


@dataclass(frozen=True)
class Expectation:
    """The result of the forward-backward pass over some sequences."""

    log_likelihood: float
    occupancy: Doubles
    """(states, T): the probability of each state at each step."""
    starts: Doubles
    moves: Doubles
    """(states, states): the expected count of each transition."""


def probabilities(counts: ArrayLike) -> Doubles:
    """Normalise the last axis. Nothing becomes impossible, and a row without counts becomes uniform."""
    floored = np.asarray(counts, np.float64) + 1e-30
    shares: Doubles = floored / floored.sum(axis=-1, keepdims=True)
    return shares


def checked_probabilities(values: ArrayLike, name: str, shape: tuple[int, ...]) -> Doubles:
    array = finite_array(values, name, len(shape))
    if array.shape != shape:
        raise InputError(f"{name} must have shape {shape}, not {array.shape}")
    if array.min() < 0 or array.max() > 1 + 1e-6 or np.abs(array.sum(axis=-1) - 1).max() > 1e-6:
        raise InputError(f"{name} must be probabilities, with each row summing to 1")
    return array


def log_likelihoods(start: Doubles, transitions: Doubles, emissions: Doubles, ends: Indices) -> Doubles:
    """The log-likelihood of each sequence. Start and transition probabilities must be above `SCALABLE`."""
    totals = np.empty(len(ends))
    _forward(start, transitions, emissions, ends, np.empty(emissions.shape), totals)
    return totals


def expectation(start: Doubles, transitions: Doubles, emissions: Doubles, ends: Indices) -> Expectation:
    """The forward-backward pass, for probabilities above `SCALABLE`."""
    occupancy, totals, moves = np.empty(emissions.shape), np.empty(len(ends)), np.zeros(transitions.shape)
    _forward(start, transitions, emissions, ends, occupancy, totals)
    _backward(transitions, ends, occupancy, moves, np.empty(len(start)))
    starts = occupancy[:, 0] + occupancy[:, ends[:-1]].sum(axis=1)
    return Expectation(float(totals.sum()), occupancy, starts, moves)


def baum_welch(
    model: Model, update: Callable[[Model], tuple[float, Model]], max_iterations: int, least_gain: float
) -> tuple[Model, Training]:
    """Repeat `update`, which gives a model's log-likelihood and its successor, until it gains too little."""
    likelihood, successor = update(model)
    history = [likelihood]
    for _ in range(max_iterations):
        model = successor
        likelihood, successor = update(model)
        history.append(likelihood)
        if abs(history[-1] - history[-2]) < least_gain:
            return model, Training(tuple(history), converged=True)
    return model, Training(tuple(history), converged=False)


def log_recursion(start: Doubles, transitions: Doubles, logs: Doubles, best: bool) -> tuple[float, Indices]:
    """Viterbi if `best`, else the forward pass, on log emissions. Exact even with zero probabilities."""
    origins, path = np.empty(logs.shape, np.int64), np.empty(logs.shape[1], np.int64)
    with np.errstate(divide="ignore", invalid="ignore"):
        lattice = logs.copy()
        lattice[:, 0] += np.log(start)
        _log_recursion(np.log(transitions), best, lattice, origins, path)
        last = lattice[:, -1]
        return float(last.max() if best else np.logaddexp.reduce(last)), path


@kernel
def _forward(
    start: Doubles, transitions: Doubles, emissions: Doubles, ends: Indices, alpha: Doubles, totals: Doubles
) -> None:
    """Fill `alpha` with the probability of each state given the observations so far."""
    states = len(start)
    first = 0
    for sequence in range(len(ends)):
        total, product = 0.0, 1.0
        for t in range(first, ends[sequence]):
            scale = 0.0
            for j in range(states):
                prior = start[j]
                if t > first:
                    prior = 0.0
                    for i in range(states):
                        prior += alpha[i, t - 1] * transitions[i, j]
                alpha[j, t] = prior * emissions[j, t]
                scale += alpha[j, t]
            for j in range(states):
                alpha[j, t] /= scale
            product *= scale
            if not 1e-150 < product < 1e150:  # One logarithm serves many steps.
                total += np.log(product)
                product = 1.0
        totals[sequence] = total + np.log(product)
        first = ends[sequence]


@kernel
def _backward(transitions: Doubles, ends: Indices, alpha: Doubles, moves: Doubles, ratio: Doubles) -> None:
    """Turn `alpha` into the probability of each state given the whole sequence, and count the moves."""
    states = len(ratio)
    first = 0
    for sequence in range(len(ends)):
        for t in range(ends[sequence] - 2, first - 1, -1):
            for j in range(states):
                prior = 0.0
                for i in range(states):
                    prior += alpha[i, t] * transitions[i, j]
                ratio[j] = alpha[j, t + 1] / prior
            for i in range(states):
                occupancy = 0.0
                for j in range(states):
                    move = alpha[i, t] * transitions[i, j] * ratio[j]
                    moves[i, j] += move
                    occupancy += move
                alpha[i, t] = occupancy
        first = ends[sequence]


@kernel
def _log_recursion(
    transitions: Doubles, best: bool, lattice: Doubles, origins: Indices, path: Indices
) -> None:
    states, length = lattice.shape
    for t in range(1, length):
        for j in range(states):
            top, origin = -np.inf, 0
            for i in range(states):
                if lattice[i, t - 1] + transitions[i, j] > top:
                    top, origin = lattice[i, t - 1] + transitions[i, j], i
            if not best and top > -np.inf:
                total = 0.0
                for i in range(states):
                    total += np.exp(lattice[i, t - 1] + transitions[i, j] - top)
                top += np.log(total)
            lattice[j, t] += top
            origins[j, t] = origin
    state = 0
    for j in range(states):
        if lattice[j, length - 1] > lattice[state, length - 1]:
            state = j
    for t in range(length - 1, -1, -1):
        path[t] = state
        state = origins[state, t]
