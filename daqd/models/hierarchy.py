"""The hierarchical HMM: the first layer names the fault, and the second its severity.

A layer's states are abstract. A vertical transition enters one, and then one of the states of its own
HMM, which emit. When that HMM ends, a horizontal transition leads to a sibling. Fine, Singer and Tishby,
"The Hierarchical Hidden Markov Model: Analysis and Applications".
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Literal, Self

import numpy as np
from pydantic import model_validator

from daqd.models import markov
from daqd.models.chmm import standardisation
from daqd.models.codebook import build_codebook
from daqd.models.discrete import DiscreteHMM
from daqd.models.kmeans import nearest
from daqd.models.markov import Indices, probabilities
from daqd.models.recipe import Recipe
from daqd.models.scatter import Scatter, folds, numbered, specimens, stacked
from daqd.models.segments import Condition, Example
from daqd.models.selection import Selector
from daqd.models.stored import Matrix, Stored, Vector
from daqd.signals import Doubles

_MOST_SYMBOLS = 100


class Layer(Stored):
    labels: tuple[str | None, ...]
    features: tuple[str, ...]
    ranking: dict[str, float]
    """Each candidate's held-out accuracy by itself, best first."""
    projection: Matrix
    """Picks the features from an observation, and normalises them."""
    codebook: Matrix
    vertical: Vector
    """The probability of entering each abstract state from above."""
    horizontal: Matrix
    """From one abstract state to the next, in a step. Off the diagonal, its HMM has ended."""
    children: tuple[DiscreteHMM, ...]

    @model_validator(mode="after")
    def _check(self) -> Self:
        count = len(self.labels)
        markov.checked_probabilities(self.vertical, "vertical", (count,))
        markov.checked_probabilities(self.horizontal, "horizontal", (count, count))
        shapes = [child.emissions.shape for child in self.children]
        if shapes[:1] * count != shapes or not shapes or shapes[0][1] != len(self.codebook):
            raise ValueError("a layer needs one HMM for each label, all with the codebook's symbols")
        return self

    @classmethod
    def fit(
        cls,
        recipe: Recipe,
        examples: Sequence[Example],
        labels: list[str | None],
        candidates: tuple[str, ...],
    ) -> "Layer":
        random = np.random.default_rng(recipe.seed)
        points, owners = stacked(examples)
        numbers, groups = numbered(labels), specimens(examples)[owners]
        selector = Selector(
            points[:, recipe.columns(candidates)], groups, numbers[owners], folds(examples)[owners]
        )
        features = tuple(candidates[number] for number in selector.select(recipe.select))
        ranking = sorted(
            zip(candidates, selector.accuracies().tolist(), strict=True), key=lambda pair: -pair[1]
        )

        projection = np.eye(points.shape[1])[:, recipe.columns(features)]
        if recipe.paper:
            projection /= standardisation(points @ projection)[1]
            codebook = build_codebook(points @ projection, groups, random)
        else:
            projection = projection @ _discriminants(Scatter.of(points @ projection, groups))
            smallest = min(2 * len(np.unique(groups)), _MOST_SYMBOLS)
            codebook = build_codebook(points @ projection, groups, random, smallest)
        sequences = [nearest(example.segment.observations @ projection, codebook) for example in examples]
        children = [
            DiscreteHMM.fit(
                [sequences[k] for k in np.flatnonzero(numbers == number)],
                recipe.states,
                len(codebook),
                random,
            )
            for number in np.unique(numbers)
        ]
        # A record has one label, so no transition between labels is ever seen. Laplace's rule allows them.
        horizontal = probabilities(np.diag(np.bincount(numbers[owners])) + 1.0)
        return cls(
            labels=tuple(dict.fromkeys(labels)),
            features=features,
            ranking=dict(ranking),
            projection=projection,
            codebook=codebook,
            vertical=probabilities(np.ones(len(children))),  # Equal priors.
            horizontal=horizontal,
            children=tuple(children),
        )

    def occupancy(self, observations: Doubles) -> Doubles:
        """(labels, T): the probability of each abstract state at each step."""
        start, transitions, emissions = self._flattened
        symbols = nearest(observations @ self.projection, self.codebook)
        ends: Indices = np.array([len(symbols)])
        occupancy = markov.expectation(start, transitions, emissions.take(symbols, axis=1), ends).occupancy
        summed: Doubles = occupancy.reshape(len(self.labels), -1, len(symbols)).sum(axis=1)
        return summed

    def name(self, observations: Doubles) -> str | None:
        return self.labels[int(self.occupancy(observations).sum(axis=1).argmax())]

    @cached_property
    def _flattened(self) -> tuple[Doubles, Doubles, Doubles]:
        """The ordinary HMM over all emitting states that has the same probabilities."""
        entries = np.array([child.start for child in self.children])
        count, states = entries.shape
        moves = np.repeat((self.horizontal[:, :, None] * entries)[:, None], states, axis=1)
        for k, child in enumerate(self.children):
            moves[k, :, k] = self.horizontal[k, k] * child.transitions
        emissions = np.concatenate([child.emissions for child in self.children])
        return (self.vertical[:, None] * entries).ravel(), moves.reshape(count * states, -1), emissions


class Hierarchy(Stored):
    kind: Literal["hhmm"] = "hhmm"
    faults: Layer
    severities: dict[str, Layer | str | None]
    """By fault: the layer that tells its severities apart, or the only one it has."""

    @classmethod
    def fit(cls, recipe: Recipe, examples: Sequence[Example], advance: Callable[[], object]) -> "Hierarchy":
        labels: list[str | None] = [example.condition.fault for example in examples]
        faults = Layer.fit(recipe, examples, labels, recipe.fault_features)
        severities: dict[str, Layer | str | None] = {}
        for fault in dict.fromkeys(example.condition.fault for example in examples):
            own = [example for example in examples if example.condition.fault == fault]
            labels = [example.condition.severity for example in own]
            several = len(set(labels)) > 1
            severities[fault] = (
                Layer.fit(recipe, own, labels, recipe.severity_features) if several else labels[0]
            )
            for _ in set(labels):
                advance()
        return cls(faults=faults, severities=severities)

    def name(self, observations: Doubles) -> Condition:
        fault = str(self.faults.name(observations))
        below = self.severities[fault]
        return Condition(fault, below.name(observations) if isinstance(below, Layer) else below)


def _discriminants(scatter: Scatter) -> Doubles:
    """Whiten, and keep only the directions in which the groups' centres differ."""
    centres = scatter.centres @ scatter.whitener
    directions = np.linalg.svd(centres - centres.mean(axis=0), full_matrices=False).Vh
    kept: Doubles = scatter.whitener @ directions[: len(centres) - 1].T
    return kept
