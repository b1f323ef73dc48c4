"""The continuous hidden Markov model: a chain of states, each of which emits a Gaussian mixture.

Rabiner, "A Tutorial on Hidden Markov Models and Selected Applications in Speech Recognition", section IV-A.
"""

import math
from collections.abc import Iterable, Mapping
from typing import Any, get_args

import numpy as np
from numpy.typing import ArrayLike

from daqd.arrays import finite_array, real_array, whole_number
from daqd.errors import InputError
from daqd.models import markov
from daqd.models.kmeans import kmeans, nearest
from daqd.models.markov import Indices, Training, probabilities
from daqd.models.mixtures import Covariance, Mixtures
from daqd.signals import Doubles

_PARAMETERS = ("start", "transitions", "weights", "means", "covariances")
_Parameters = tuple[Doubles, Doubles, Mixtures]


class CHMM:
    """N states of M Gaussians in D dimensions.

    The parameters are shaped (N), (N, N), (N, M), (N, M, D) and (N, M, D, D). They are copied, and are
    not to be changed afterwards.
    """

    training: Training | None = None
    """Set by `fit`: the log-likelihood after each update, and whether it converged."""

    def __init__(
        self,
        start: ArrayLike,
        transitions: ArrayLike,
        weights: ArrayLike,
        means: ArrayLike,
        covariances: ArrayLike,
    ) -> None:
        self.means = finite_array(means, "means", 3)
        states, mixtures, size = self.means.shape
        self.start = markov.checked_probabilities(start, "start", (states,))
        self.transitions = markov.checked_probabilities(transitions, "transitions", (states, states))
        self.weights = markov.checked_probabilities(weights, "weights", (states, mixtures))
        self.covariances = finite_array(covariances, "covariances", 4)
        if self.covariances.shape != (states, mixtures, size, size):
            raise InputError(
                f"covariances must have shape {(states, mixtures, size, size)}, not {self.covariances.shape}"
            )
        skew = np.abs(self.covariances - self.covariances.swapaxes(2, 3)).max(axis=(2, 3))
        if (skew > 1e-6 * np.abs(self.covariances).max(axis=(2, 3))).any():
            raise InputError("covariances must be symmetric")
        try:
            self._mixtures = Mixtures(self.weights, self.means, self.covariances)
        except np.linalg.LinAlgError as error:
            raise InputError("covariances must be positive definite") from error
        self._scalable = bool(min(self.start.min(), self.transitions.min()) >= markov.SCALABLE)

    def log_likelihood(self, observations: ArrayLike) -> float:
        """log P(observations | model) of one (T, D) sequence."""
        columns = self._columns(observations)
        if self._scalable:
            _, emissions, log_scale = self._mixtures.densities(columns)
            ends = np.array([columns.shape[1]])
            total = log_scale + markov.log_likelihoods(self.start, self.transitions, emissions, ends).item()
            if math.isfinite(total):
                return total
        return self._log_recursion(columns, best=False)[0]

    def viterbi(self, observations: ArrayLike) -> tuple[float, Indices]:
        """The likeliest path of states through one (T, D) sequence: its log-probability, and the path."""
        return self._log_recursion(self._columns(observations), best=True)

    @classmethod
    def fit(
        cls,
        sequences: Iterable[ArrayLike],
        states: int = 3,
        mixtures: int = 2,
        seed: int = 0,
        max_iterations: int = 100,
        tolerance: float = 1e-5,
        covariance: Covariance = "full",
        floor: float = 1e-6,
    ) -> "CHMM":
        """Train on (T, D) sequences of any lengths: Baum-Welch from a k-means start.

        It has converged when an update gains less than `tolerance` in log-likelihood per observation.
        No component's variance, in any direction, falls below `floor` times that of the data.
        """
        states, mixtures = whole_number(states, "states"), whole_number(mixtures, "mixtures")
        random = np.random.default_rng(whole_number(seed, "seed", 0))
        max_iterations = whole_number(max_iterations, "max_iterations", 0)
        if covariance not in get_args(Covariance):
            raise InputError(f"covariance must be full, shared or diagonal, not {covariance!r}")
        if not 1e-12 <= floor < math.inf:
            raise InputError(f"floor must be at least 1e-12, not {floor!r}")
        points, ends = _joined(sequences)
        if len(points) < states * mixtures:
            raise InputError(f"{len(points)} observations are too few for {states} x {mixtures} Gaussians")
        centre, scale = standardisation(points)
        points = (points - centre) / scale
        columns = np.ascontiguousarray(points.T)

        def update(current: _Parameters) -> tuple[float, _Parameters]:
            shares, emissions, log_scale = current[2].densities(columns)
            expected = markov.expectation(current[0], current[1], emissions, ends)
            shares *= (expected.occupancy / np.maximum(emissions, 1e-300))[:, None]
            likelihood = expected.log_likelihood + log_scale - len(points) * float(np.log(scale).sum())
            emitted = Mixtures.estimate(columns, shares, covariance, floor)
            return likelihood, (probabilities(expected.starts), probabilities(expected.moves), emitted)

        clusters = Mixtures.estimate(columns, _clustered(points, states, mixtures, random), covariance, floor)
        current = (np.full(states, 1 / states), np.full((states, states), 1 / states), clusters)
        (start, moves, best), training = markov.baum_welch(
            current, update, max_iterations, tolerance * len(points)
        )
        means, covariances = best.means * scale + centre, best.covariances * np.outer(scale, scale)
        model = cls(start, moves, best.weights, means, covariances)
        model.training = training
        return model

    def to_dict(self) -> dict[str, Any]:
        """The parameters as nested lists, ready for JSON."""
        return {name: getattr(self, name).tolist() for name in _PARAMETERS}

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> "CHMM":
        if not isinstance(values, Mapping) or set(values) != set(_PARAMETERS):
            raise InputError(f"a stored CHMM has exactly these parts: {', '.join(_PARAMETERS)}")
        return cls(**values)

    def _columns(self, observations: ArrayLike) -> Doubles:
        array = real_array(observations, "observations")
        if array.ndim != 2 or array.shape[1] != self.means.shape[2] or not len(array):
            raise InputError(
                f"observations must have shape (T, {self.means.shape[2]}) with T above 0, not {array.shape}"
            )
        return np.array(array.T, np.float64, order="C")

    def _log_recursion(self, columns: Doubles, best: bool) -> tuple[float, Indices]:
        if not np.isfinite(columns).all():
            raise InputError("observations must be finite: found NaN or infinity")
        return markov.log_recursion(self.start, self.transitions, self._mixtures.logs(columns), best)


def standardisation(points: Doubles) -> tuple[Doubles, Doubles]:
    """The centre and scale of each column of (T, D). A constant column is scaled by its size."""
    if np.abs(points).max() > 1e100:
        raise InputError("observations above 1e100 cannot be trained on: scale them down")
    centre, spread = points.mean(axis=0), points.std(axis=0)
    size = np.where(np.abs(centre) > 1e-100, np.abs(centre), 1.0)
    return centre, np.where(spread > 1e-12 * np.maximum(np.abs(centre), 1e-100), spread, size)


def _joined(sequences: Iterable[ArrayLike]) -> tuple[Doubles, Indices]:
    if isinstance(sequences, np.ndarray) and sequences.ndim == 2:
        sequences = [sequences]
    arrays = [finite_array(sequence, f"sequence {i}", 2) for i, sequence in enumerate(sequences)]
    if not arrays:
        raise InputError("training needs at least one sequence")
    if len(sizes := {array.shape[1] for array in arrays}) > 1:
        raise InputError(f"the sequences differ in their number of features: {sorted(sizes)}")
    return np.concatenate(arrays), np.cumsum([len(array) for array in arrays])


def _clustered(points: Doubles, states: int, mixtures: int, random: np.random.Generator) -> Doubles:
    """Initial memberships of 0 or 1, shaped (N, M, T): k-means into states, and then into components."""
    shares = np.zeros((states, mixtures, len(points)))
    labels = nearest(points, kmeans(points, states, random))
    for state in np.unique(labels):
        members = np.flatnonzero(labels == state)
        shares[state, nearest(points[members], kmeans(points[members], mixtures, random)), members] = 1
    return shares
