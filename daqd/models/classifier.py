"""The interface through which the monitor uses a trained model."""

from dataclasses import dataclass
from typing import Protocol

from numpy.typing import ArrayLike


@dataclass(frozen=True)
class Verdict:
    fault: str
    """A label from the training manifest, `none` for a healthy bearing, or `unclear`."""
    severity: str | None
    confidence: float
    """The share of the signal's segments that gave this fault, from 0 to 1. It is not a probability."""


class Classifier(Protocol):
    def classify(self, signal: ArrayLike, rate_hz: float, rpm: float | None = None) -> Verdict:
        """Judge one channel, in g. Raises InputError for a signal too short or too slowly sampled."""
