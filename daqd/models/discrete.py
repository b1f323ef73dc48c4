"""A hidden Markov model whose states emit the symbols of a codebook."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from pydantic import model_validator

from daqd.models import markov
from daqd.models.markov import Indices, probabilities
from daqd.models.stored import Matrix, Stored, Vector
from daqd.signals import Doubles

_Parameters = tuple[Doubles, Doubles, Doubles]
_MAX_ITERATIONS = 40
_TOLERANCE = 1e-4
_SMOOTHING = 0.01
"""The share of each trained distribution that is made uniform, so that no symbol has probability 0."""


class DiscreteHMM(Stored):
    start: Vector
    transitions: Matrix
    emissions: Matrix
    """(states, symbols)."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        states = len(self.start)
        markov.checked_probabilities(self.start, "start", (states,))
        markov.checked_probabilities(self.transitions, "transitions", (states, states))
        markov.checked_probabilities(self.emissions, "emissions", (states, self.emissions.shape[1]))
        return self

    @classmethod
    def fit(
        cls, sequences: Sequence[Indices], states: int, symbols: int, random: np.random.Generator
    ) -> "DiscreteHMM":
        joined, ends = np.concatenate(sequences), np.cumsum([len(sequence) for sequence in sequences])

        def update(current: _Parameters) -> tuple[float, _Parameters]:
            expected = markov.expectation(current[0], current[1], current[2].take(joined, axis=1), ends)
            counts = np.array([np.bincount(joined, shares, symbols) for shares in expected.occupancy])
            successor = probabilities(expected.starts), probabilities(expected.moves), probabilities(counts)
            return expected.log_likelihood, successor

        emissions = np.bincount(joined, minlength=symbols) * random.uniform(0.2, 1, (states, symbols))
        current = (
            probabilities(np.ones(states)),
            probabilities(np.eye(states) + 0.2),
            probabilities(emissions),
        )
        best, _ = markov.baum_welch(current, update, _MAX_ITERATIONS, _TOLERANCE * len(joined))
        start, transitions, emissions = (
            (1 - _SMOOTHING) * shares + _SMOOTHING / shares.shape[-1] for shares in best
        )
        return cls(start=start, transitions=transitions, emissions=emissions)
