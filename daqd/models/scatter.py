"""The pooled within-group covariance of observations, by which all distances are normalised."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from daqd.models.chmm import standardisation
from daqd.models.markov import Indices
from daqd.models.segments import Example
from daqd.signals import Doubles

_RIDGE = 1e-3
"""Added to the correlations' diagonal, since some features are functions of others."""
_FOLDS = 4


@dataclass(frozen=True)
class Scatter:
    centres: Doubles
    """(groups, D), in the order of the groups' numbers."""
    covariance: Doubles
    """(D, D), pooled over the groups."""

    @classmethod
    def of(cls, points: Doubles, groups: Indices) -> "Scatter":
        numbers, inverse = np.unique(groups, return_inverse=True)
        centres = np.array([points[groups == number].mean(axis=0) for number in numbers])
        residuals = points - centres[inverse]
        freedom = max(len(points) - len(centres), 1)
        covariance = residuals.T @ residuals / freedom
        variances = np.maximum(covariance.diagonal(), (1e-3 * standardisation(points)[1]) ** 2)
        # With few observations for each feature, the correlations are mostly chance.
        ridge = _RIDGE + 0.1 * (points.shape[1] / freedom) ** 2
        return cls(centres, covariance + np.diag((1 + ridge) * variances - covariance.diagonal()))

    @property
    def whitener(self) -> Doubles:
        """The matrix for which `points @ whitener` has the identity as its within-group covariance."""
        whitener: Doubles = np.linalg.inv(np.linalg.cholesky(self.covariance)).T
        return whitener


def numbered(labels: Iterable[Hashable]) -> Indices:
    """Equal labels get equal numbers, from 0 in the order of first appearance."""
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(label, len(numbers)) for label in labels])


def stacked(examples: Sequence[Example]) -> tuple[Doubles, Indices]:
    """All observations end to end, and the number of the example that each belongs to."""
    sequences = [example.segment.observations for example in examples]
    return np.concatenate(sequences), np.repeat(np.arange(len(sequences)), [len(rows) for rows in sequences])


def specimens(examples: Sequence[Example]) -> Indices:
    """The number of each example's specimen, which is one bearing in one condition."""
    return numbered((example.bearing, example.condition) for example in examples)


def folds(examples: Sequence[Example]) -> Indices:
    """The cross-validation fold of each example, or -1 for one that is never held out.

    Each specimen is split by record, or by segment if it has only one record.
    """
    groups, fold_numbers = specimens(examples), np.full(len(examples), -1)
    for group in np.unique(groups):
        members = np.flatnonzero(groups == group)
        records = numbered(examples[member].record for member in members.tolist())
        if records.any():
            fold_numbers[members] = records % _FOLDS
        elif len(members) > 1:
            fold_numbers[members] = np.arange(len(members)) * _FOLDS // len(members)
    return fold_numbers
