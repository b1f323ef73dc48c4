"""Novelty detection: whether a signal resembles the training data enough to trust its class.

A segment's distance is the squared Mahalanobis distance per feature from the nearest specimen, as the median
over its observations. A specimen is one bearing in one condition.
"""

from collections.abc import Sequence
from itertools import compress

import numpy as np
from pydantic import PositiveFloat

from daqd.models.scatter import Scatter, folds, specimens, stacked
from daqd.models.segments import Example, Segment
from daqd.models.stored import Matrix, Stored
from daqd.signals import Doubles

LEVEL_MARGIN_DB = 30.0
"""A level further than this outside the training levels means a stopped machine or a wrong unit."""
CLOSE = 2.0
"""Distances up to this are typical of the training data itself."""
_LEAST_REACH = 3.0
_MARGIN = 1.5


class NoveltyDetector(Stored):
    """Measures how far a segment lies from the training data. The names of its fields are in model files."""

    whitener: Matrix
    centres: Matrix
    """One for each specimen, whitened."""
    reach: PositiveFloat
    """The distance above which a segment is novel. Training data lies at about 1."""
    levels_db: tuple[float, float]

    @classmethod
    def fit(cls, examples: Sequence[Example]) -> "NoveltyDetector":
        """Set `reach` from the distances of held-out training records, by cross-validation."""
        points, owners = stacked(examples)
        groups, fold_numbers = specimens(examples)[owners], folds(examples)
        distances = []
        for fold in np.unique(fold_numbers[fold_numbers >= 0]):
            kept = fold_numbers[owners] != fold
            whitener, centres = _whitened(Scatter.of(points[kept], groups[kept]))
            held_out = (example.segment for example in compress(examples, fold_numbers == fold))
            distances += [_distance(segment, whitener, centres) for segment in held_out]
        whitener, centres = _whitened(Scatter.of(points, groups))
        reach = max(_LEAST_REACH, _MARGIN * float(np.percentile(distances or [0], 95)))
        levels_db = [example.segment.level_db for example in examples]
        return cls(
            whitener=whitener, centres=centres, reach=reach, levels_db=(min(levels_db), max(levels_db))
        )

    def has_plausible_level(self, segment: Segment) -> bool:
        return self.levels_db[0] - LEVEL_MARGIN_DB <= segment.level_db <= self.levels_db[1] + LEVEL_MARGIN_DB

    def distance(self, segment: Segment, specimens: Sequence[int] | slice = slice(None)) -> float:
        """The distance to the nearest of all specimens, or of those with the given numbers."""
        return _distance(segment, self.whitener, self.centres[specimens])

    def typical_observations(self) -> Doubles:
        """The centre of each specimen, in the recipe's features."""
        typical: Doubles = self.centres @ np.linalg.inv(self.whitener)
        return typical

    def is_known(self, distance: float, observations: int) -> bool:
        """Whether a distance is within `reach`.

        A median of few observations varies more, so it gets a margin.
        """
        return distance <= self.reach * (1 + 1 / observations)


def _whitened(scatter: Scatter) -> tuple[Doubles, Doubles]:
    whitener = scatter.whitener
    return whitener, scatter.centres @ whitener


def _distance(segment: Segment, whitener: Doubles, centres: Doubles) -> float:
    squares = ((segment.observations @ whitener)[:, None] - centres) ** 2
    return float(np.median(squares.mean(axis=2).min(axis=1)))
