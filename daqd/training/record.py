"""The unit of training data."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass

from numpy.typing import ArrayLike

MOST_S = 60.0
"""The most seconds used of each record or range of time, spread over its length. More adds little."""


@dataclass(frozen=True)
class Record:
    """One channel of vibration, and what was wrong with the bearing."""

    signal: ArrayLike | Callable[[], ArrayLike]
    """Samples in g, or a function that fetches them when they are needed."""
    rate_hz: float
    _: KW_ONLY
    fault: str
    severity: str | None = None
    bearing_id: str
    rpm: float | None = None
    file: str = ""
    channel: str = ""
    place: str = ""
    """Where it is listed, for messages."""
    snapshots: tuple[str, range] | None = None
    """If it was chosen from a range of time: the run, and the snapshots that this range labels."""
