"""Ways to divide examples into training and test. Examples share no sample, so neither do the sides."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from daqd.models.segments import Example

MOST_FOLDS = 16
TRAINING_SHARE = 0.6


class Split(NamedTuple):
    training: list[Example]
    test: list[Example]


def by_bearing(examples: Sequence[Example]) -> list[Split]:
    """Leave out each bearing in turn.

    More than `MOST_FOLDS` bearings are grouped into that many folds, with the bearings of a class spread over
    them.
    """
    ordered = sorted(examples, key=lambda example: (str(example.condition), example.bearing))
    bearings = list(dict.fromkeys(example.bearing for example in ordered))
    folds = [set(bearings[first::MOST_FOLDS]) for first in range(min(len(bearings), MOST_FOLDS))]
    return [
        Split([e for e in examples if e.bearing not in fold], [e for e in examples if e.bearing in fold])
        for fold in folds
    ]


def at_random(examples: Sequence[Example], random: np.random.Generator) -> Split:
    """Split each class at random, as the papers do. The same records are then on both sides."""
    split = Split([], [])
    for members in shuffled_classes(examples, random):
        count = max(1, round(TRAINING_SHARE * len(members)))
        split.training.extend(members[:count])
        split.test.extend(members[count:])
    return split


def shuffled_classes(examples: Sequence[Example], random: np.random.Generator) -> list[list[Example]]:
    shuffled = [examples[number] for number in random.permutation(len(examples))]
    conditions = sorted({example.condition for example in examples}, key=str)
    return [[example for example in shuffled if example.condition == each] for each in conditions]
