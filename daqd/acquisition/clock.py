"""Time from the count of samples, steered to the host's clock."""

import time
from collections.abc import Callable
from typing import NamedTuple

CRYSTAL_ERROR = 500e-6
"""The most by which the device's clock and the host's may disagree, several times what their makers allow."""
STEERING_S = 10.0
STEP_S = 1.0
"""A host clock that is set forward or back by more than this is followed at once."""
CATCH_UP = 0.05
"""Share by which time runs fast or slow to work off a smaller step."""


class Stamp(NamedTuple):
    time: float
    lost: int
    """Samples lost to a restart just before these."""
    step_s: float
    """By how much the host's clock was set since the samples before."""


class SampleClock:
    """Gives each block its time.

    The count of samples is tied to the host's monotonic clock, and an offset converts that to calendar time.
    Both are corrected gradually.
    """

    def __init__(
        self,
        rate_hz: float,
        calendar: Callable[[], float] = time.time,
        monotonic: Callable[[], float] = time.monotonic,
    ) -> None:
        self._rate_hz = rate_hz
        self._calendar, self._monotonic = calendar, monotonic
        self._origin = 0.0
        """The monotonic time of the task's first sample, estimated from the reads with the least delay."""
        self._arrived = 0
        self._stamped_until: float | None = None
        """Monotonic time of the end of the last stamped block, if nothing has been lost since."""
        self._lost_since: float | None = None
        self._steered = self._offset = 0.0
        """Their sum is the time of the next sample."""

    @property
    def next_time(self) -> float:
        return self._steered + self._offset

    def restart(self, started: float) -> None:
        """A new task was running by this monotonic time."""
        if self._stamped_until is not None:
            self._lost_since, self._stamped_until = self._stamped_until, None
        self._origin, self._arrived = started, 0

    def arrived(self, count: int) -> None:
        """Note that samples were just read.

        A read can be late but never early, so the least delay is used.
        """
        self._arrived += count
        crept = self._origin + CRYSTAL_ERROR * count / self._rate_hz
        self._origin = min(crept, self._monotonic() - self._arrived / self._rate_hz)

    def stamp(self, count: int) -> Stamp:
        """The time stamp of the last `count` samples that arrived."""
        span_s, skipped, lost = count / self._rate_hz, self._arrived - count, 0
        taken, offset = self._origin + skipped / self._rate_hz, self._calendar() - self._monotonic()
        if self._stamped_until is None and self._lost_since is None:
            self._steered, self._offset = taken, offset
        elif self._stamped_until is None and self._lost_since is not None:
            lost = max(round((taken - self._lost_since) * self._rate_hz), skipped)
            self._steered += lost / self._rate_hz
        step_s = offset - self._offset if abs(offset - self._offset) > STEP_S else 0.0
        self._offset += step_s
        stamp = self.next_time
        self._steered += span_s * (1 + _limited((taken - self._steered) / STEERING_S, CRYSTAL_ERROR))
        self._offset += span_s * _limited((offset - self._offset) / STEERING_S, CATCH_UP)
        self._stamped_until = taken + span_s
        return Stamp(stamp, lost, step_s)


def _limited(value: float, limit: float) -> float:
    return max(-limit, min(value, limit))
