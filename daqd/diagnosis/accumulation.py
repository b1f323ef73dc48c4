"""Evidence that is too faint in any one snapshot, accumulated over a run."""

import math
from collections.abc import Sequence

from pydantic import BaseModel

from daqd.bearings import Orders

TIME_CONSTANT = 16
"""The time constant of the running mean of each part's score, in snapshots."""
LEAST_BASELINE = 10
SIGMAS = 6.0
"""Standard errors by which a running mean must exceed the baseline's mean."""
LEAST_SPREAD = 3.0
"""The scatter of the score in pure noise. A baseline's scatter is never taken to be less."""
LEAD = 2.0
"""A part's excess must be this many times any other's, since damage raises all scores a little."""
_ZEROS = (0.0,) * len(Orders._fields)


class AccumulatedScores(BaseModel):
    """An exponentially weighted mean of each part's score, beside its mean and scatter in the baseline."""

    learned: int = 0
    sums: tuple[float, ...] = _ZEROS
    squares: tuple[float, ...] = _ZEROS
    excess: tuple[float, ...] = _ZEROS
    """The running mean of the score less the baseline's mean."""

    def learn(self, scores: Sequence[float]) -> None:
        if scores:
            self.learned += 1
            self.sums = tuple(round(old + new, 2) for old, new in zip(self.sums, scores, strict=True))
            self.squares = tuple(
                round(old + new**2, 2) for old, new in zip(self.squares, scores, strict=True)
            )

    def update(self, scores: Sequence[float]) -> None:
        if scores and self.learned >= LEAST_BASELINE:
            self.excess = tuple(
                round(old + (score - total / self.learned - old) / TIME_CONSTANT, 3)
                for old, score, total in zip(self.excess, scores, self.sums, strict=True)
            )

    def persistent_part(self) -> str | None:
        """The part whose score has stayed above the baseline's, if only one has."""
        second, first = sorted(self.excess)[-2:]
        if first <= max(0, LEAD * second):
            return None
        index = self.excess.index(first)
        variance = self.squares[index] / self.learned - (self.sums[index] / self.learned) ** 2
        error = math.sqrt(max(variance, LEAST_SPREAD**2) * (1 / (2 * TIME_CONSTANT - 1) + 1 / self.learned))
        return Orders._fields[index] if first >= SIGMAS * error else None
