"""The CHMM bank: one continuous HMM for each condition. The one with the highest likelihood names it.

The method is that of "Singular spectrum analysis and continuous hidden Markov model for rolling element
bearing fault diagnosis".
"""

from collections.abc import Callable, Sequence
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, PlainSerializer, PlainValidator

from daqd.models.chmm import CHMM, standardisation
from daqd.models.recipe import Recipe
from daqd.models.scatter import Scatter, specimens, stacked
from daqd.models.segments import Condition, Example
from daqd.models.stored import Matrix, Stored
from daqd.signals import Doubles

MIXTURES = 2


def _chmm(value: Any) -> CHMM:
    return value if isinstance(value, CHMM) else CHMM.from_dict(value)


class Member(Stored):
    condition: Condition
    chmm: Annotated[CHMM, PlainValidator(_chmm), PlainSerializer(CHMM.to_dict)]


class Bank(Stored):
    kind: Literal["chmm"] = "chmm"
    projection: Matrix
    """Picks the recipe's features from an observation, and normalises them."""
    members: tuple[Member, ...] = Field(min_length=2)

    @classmethod
    def fit(cls, recipe: Recipe, examples: Sequence[Example], advance: Callable[[], object]) -> "Bank":
        points, owners = stacked(examples)
        columns = recipe.columns(recipe.fault_features)
        projection = np.eye(points.shape[1])[:, columns]
        if recipe.paper:
            projection /= standardisation(points[:, columns])[1]
        else:
            projection = projection @ Scatter.of(points[:, columns], specimens(examples)[owners]).whitener
        members = []
        for condition in dict.fromkeys(example.condition for example in examples):
            sequences = [e.segment.observations @ projection for e in examples if e.condition == condition]
            members.append(Member(condition=condition, chmm=_fit(recipe, sequences)))
            advance()
        return cls(projection=projection, members=tuple(members))

    def name(self, observations: Doubles) -> Condition:
        projected = observations @ self.projection
        return max(self.members, key=lambda member: member.chmm.log_likelihood(projected)).condition


def _fit(recipe: Recipe, sequences: list[Doubles]) -> CHMM:
    if recipe.paper:
        return CHMM.fit(sequences, recipe.states, MIXTURES, recipe.seed, floor=1e-3)
    fitted = CHMM.fit(sequences, recipe.states, MIXTURES, recipe.seed, 20, 1e-3, covariance="shared")
    # A few records understate how much a condition varies. So average each covariance with the pooled
    # one, which is the identity after whitening, and make every transition possible.
    covariances = (fitted.covariances + np.eye(sequences[0].shape[1])) / 2
    start, transitions = (0.9 * shares + 0.1 / recipe.states for shares in (fitted.start, fitted.transitions))
    return CHMM(start, transitions, fitted.weights, fitted.means, covariances)
