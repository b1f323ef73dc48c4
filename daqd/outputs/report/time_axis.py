"""The time axis of a run's figures: dates in UTC or, for a recording without dates, elapsed time."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from numpy.typing import ArrayLike

from daqd.outputs.words import is_dated, utc
from daqd.signals import Doubles

_DAY_S = 86_400
_UNITS = (("days", _DAY_S), ("hours", 3600), ("minutes", 60), ("seconds", 1))
_TICKS = ["%Y", "%b %Y", "%d %b", "%H:%M", "%H:%M", "%H:%M:%S"]
"""Tick formats, from years to seconds. Days include the month, since a bare number looks like an hour."""
_ROUND_TICKS = ["%Y", "%b %Y", "%d %b", "%d %b", "%H:%M", "%H:%M:%S"]


class TimeAxis:
    def __init__(self, start: float, end: float) -> None:
        self._is_dated, self._ends = is_dated(start), (start, end)
        self._origin, self._unit, self._unit_s = 0.0, "days", _DAY_S  # Matplotlib counts days since 1970.
        if not self._is_dated:
            self._origin = start
            self._unit, self._unit_s = next((u for u in _UNITS if end - start >= 3 * u[1]), _UNITS[-1])

    def place(self, times: ArrayLike) -> Doubles:
        """Where these seconds since 1970 lie on the axis."""
        return (np.asarray(times, np.float64) - self._origin) / self._unit_s

    def label(self, axes: Axes, most_ticks: int = 9) -> None:
        if not self._is_dated:
            axes.set_xlabel(f"{self._unit} from the start")
            return
        locator = AutoDateLocator(minticks=3, maxticks=most_ticks)  # type: ignore[no-untyped-call]
        formatter = ConciseDateFormatter(locator, None, _TICKS, None, _ROUND_TICKS, False)  # type: ignore[no-untyped-call]
        axes.xaxis.set(major_locator=locator, major_formatter=formatter)
        days = dict.fromkeys(utc(time)[:10] for time in self._ends)
        axes.set_xlabel(f"{' to '.join(days)}, UTC")
