"""Ranking and selection of features, by cross-validation inside the training data.

A subset is judged by the log-loss of a linear discriminant on held-out records. That stands in for the
HMM, which would have to be trained a few thousand times.
"""

from dataclasses import dataclass

import numpy as np

from daqd.models.markov import Indices
from daqd.models.recipe import Search
from daqd.models.scatter import Scatter
from daqd.signals import Doubles

_MAX_HELD_OUT = 120
"""The most observations that are evaluated in each fold."""
_NOTICEABLE = 1e-3
"""A smaller subset is preferred unless it costs this much log-loss."""


@dataclass(frozen=True)
class _Fold:
    offsets: Doubles
    """(groups, held out, D): from each group's centre to each observation."""
    covariance: Doubles
    right: Doubles
    """(groups, held out): 1 where the group has the observation's label."""

    def with_each(self, chosen: list[int], others: list[int]) -> Doubles:
        """Squared distances on `chosen` plus one of `others`, for each of them."""
        precision = np.linalg.inv(self.covariance[np.ix_(chosen, chosen)])
        cross, offsets = self.covariance[np.ix_(chosen, others)], self.offsets[..., chosen]
        weighted = offsets @ precision
        variances = self.covariance[others, others] - (cross * (precision @ cross)).sum(axis=0)
        gains = (self.offsets[..., others] - weighted @ cross) ** 2 / variances
        distances: Doubles = (weighted * offsets).sum(axis=2, keepdims=True) + gains
        return distances

    def without_each(self, chosen: list[int]) -> Doubles:
        """Squared distances on `chosen` less one, for each of them."""
        precision, offsets = np.linalg.inv(self.covariance[np.ix_(chosen, chosen)]), self.offsets[..., chosen]
        weighted = offsets @ precision
        distances: Doubles = (weighted * offsets).sum(
            axis=2, keepdims=True
        ) - weighted**2 / precision.diagonal()
        return distances

    def shares_right(self, distances: Doubles) -> Doubles:
        """(held out, subsets): the probability given to the right label."""
        odds = np.exp(np.maximum(-0.5 * (distances - distances.min(axis=0)), -50))
        shares: Doubles = np.einsum("gt,gts->ts", self.right, odds) / odds.sum(axis=0)
        return shares


class Selector:
    """Sequential forward and backward selection of features.

    Each group must have one label, and some points outside every fold. Points of fold -1 are never held out.
    """

    def __init__(self, points: Doubles, groups: Indices, labels: Indices, folds: Indices) -> None:
        self._columns = list(range(points.shape[1]))
        self._folds = []
        group_labels = labels[np.unique(groups, return_index=True)[1]]
        splits = [(folds != fold, folds == fold) for fold in np.unique(folds[folds >= 0])]
        for kept, held_out in splits or [(folds < 0, folds < 0)]:
            scatter = Scatter.of(points[kept], groups[kept])
            judged = np.flatnonzero(held_out)[:: -(-held_out.sum() // _MAX_HELD_OUT)]
            right = (group_labels[:, None] == labels[judged]).astype(np.float64)
            self._folds.append(_Fold(points[judged] - scatter.centres[:, None], scatter.covariance, right))

    def accuracies(self) -> Doubles:
        """The share of held-out observations that each feature labels rightly by itself."""
        hits = [
            np.take_along_axis(fold.right.T, np.abs(fold.offsets).argmin(axis=0), 1) for fold in self._folds
        ]
        accuracies: Doubles = np.concatenate(hits).mean(axis=0)
        return accuracies

    def select(self, search: Search) -> list[int]:
        """The smallest subset visited whose log-loss is within `_NOTICEABLE` of the best."""
        if search == "none" or len(self._columns) == 1:
            return self._columns
        met = (self._forward() if search != "backward" else []) + (
            self._backward() if search != "forward" else []
        )
        least = min(loss for loss, _ in met)
        good = [subset for loss, subset in met if loss <= least + _NOTICEABLE]
        good.sort(key=len)
        return sorted(good[0])

    def _forward(self) -> list[tuple[float, list[int]]]:
        chosen: list[int] = []
        met = []
        while others := [column for column in self._columns if column not in chosen]:
            losses = self._losses([fold.with_each(chosen, others) for fold in self._folds])
            chosen = [*chosen, others[losses.argmin()]]
            met.append((losses.min(), chosen))
        return met

    def _backward(self) -> list[tuple[float, list[int]]]:
        chosen = self._columns
        met = [(self._losses([fold.with_each(chosen[1:], chosen[:1]) for fold in self._folds])[0], chosen)]
        while len(chosen) > 1:
            losses = self._losses([fold.without_each(chosen) for fold in self._folds])
            chosen = [column for column in chosen if column != chosen[losses.argmin()]]
            met.append((losses.min(), chosen))
        return met

    def _losses(self, distances: list[Doubles]) -> Doubles:
        shares = [fold.shares_right(squares) for fold, squares in zip(self._folds, distances, strict=True)]
        losses: Doubles = -np.log(np.concatenate(shares) + 1e-6).mean(axis=0)
        return losses
