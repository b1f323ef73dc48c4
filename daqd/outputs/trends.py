"""A run's results thinned for plotting, in a way that keeps every peak and every dip."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from daqd.payloads import Event
from daqd.signals import Doubles
from daqd.storage.run import Run

FEATURES = tuple(f"sf{index}" for index in range(1, 11))
BUCKETS = 1024
_STORED = ("seq", "time", "stage_code", "health", "pi", "rms_g", "kurtosis", *FEATURES, "baseline_progress")
_COLUMNS = (*_STORED[:-1], "learned")
_CHUNK = 2048
"""Snapshots read at a time, which bounds both memory and how long other threads wait."""


class Mark(NamedTuple):
    """A stretch of time to shade behind a trend: `baseline`, `gap`, `warning` or `alarm`."""

    kind: str
    start: float
    end: float


class Trends:
    """The least and greatest value of each column in each bucket of consecutive snapshots.

    Buckets double in width as the run grows, so memory is constant and no result is read twice.
    """

    def __init__(self, run: Run, first_seq: int = 0) -> None:
        self._run = run
        self._first_seq = self._next_seq = first_seq
        self._width = 1
        self._least: dict[str, Doubles] = {}
        self._greatest: dict[str, Doubles] = {}
        self._progress: dict[str, float] = {}

    @property
    def channels(self) -> list[str]:
        return list(self._least)

    def extend(self, end_seq: int) -> None:
        """Take in the results before `end_seq` that are not yet in."""
        while end_seq - self._first_seq > BUCKETS * self._width:
            self._widen()
        for channel in self._run.channels():
            for table in (self._least, self._greatest):
                table.setdefault(channel, np.full((len(_COLUMNS), BUCKETS), np.nan))
            for first in range(self._next_seq, end_seq, _CHUNK):
                stored = self._run.trend(channel, _STORED, first, min(first + _CHUNK, end_seq) - 1)
                if stored["seq"]:
                    self._add(channel, np.array(list(stored.values()), np.float64))
        self._next_seq = max(self._next_seq, end_seq)

    def axis(self, column: str = "time") -> Doubles:
        """The `time` or `seq` of each point. Times from before the host's clock was set back give way."""
        least, greatest = self._bounds(column)
        filled = ~np.isnan(least)
        return np.minimum.accumulate(self._points(least[filled], greatest[filled])[::-1])[::-1]

    def line(self, channel: str, column: str) -> Doubles:
        """The value at each point of the axis; NaN where there is none."""
        filled, row = ~np.isnan(self._bounds("seq")[0]), _COLUMNS.index(column)
        least, greatest = self._least[channel][row, filled], self._greatest[channel][row, filled]
        middle = least + greatest
        falling = np.diff(middle, prepend=middle[:1]) + np.diff(middle, append=middle[-1:]) < 0
        return self._points(np.where(falling, greatest, least), np.where(falling, least, greatest))

    def floor(self, channels: Iterable[str], column: str) -> float:
        """The least value that was judged, or NaN. An axis that ends there is not squashed by a stop."""
        stage, row = _COLUMNS.index("stage_code"), _COLUMNS.index(column)
        judged = [self._least[channel][row, self._least[channel][stage] >= 0] for channel in channels]
        return float(np.fmin.reduce(np.concatenate([[np.nan], *judged])))

    def marks(self, events: Iterable[Event]) -> list[Mark]:
        """Where a baseline was being learned, then the gaps, warnings and alarms."""
        first, last = self._bounds("time")
        edges = np.flatnonzero(np.diff(self._bounds("learned")[1] > 0, prepend=False, append=False))
        marks = [Mark("baseline", first[start], last[end - 1]) for start, end in edges.reshape(-1, 2)]
        for event in sorted(events, key=lambda event: event.level == "alarm"):
            time = event.time.timestamp()
            if event.kind == "gap":
                marks.append(Mark("gap", time, time + (event.duration_s or 0)))
            elif event.level != "info":
                marks.append(Mark(event.level, time, time))
        return marks

    def _add(self, channel: str, values: Doubles) -> None:
        progress = values[-1].copy()
        step = np.diff(progress, prepend=self._progress.get(channel, 0.0))
        values[-1] = (step > 0) & (step < 0.15)  # A larger step is a change of operating point.
        self._progress[channel] = progress[-1]
        bucket = (values[0].astype(int) - self._first_seq) // self._width
        buckets, starts = np.unique(bucket, return_index=True)
        for table, pick in ((self._least[channel], np.fmin), (self._greatest[channel], np.fmax)):
            table[:, buckets] = pick(table[:, buckets], pick.reduceat(values, starts, axis=1))

    def _widen(self) -> None:
        self._width *= 2
        for tables, pick in ((self._least, np.fmin), (self._greatest, np.fmax)):
            for table in tables.values():
                table[:, : BUCKETS // 2] = pick(table[:, 0::2], table[:, 1::2])
                table[:, BUCKETS // 2 :] = np.nan

    def _bounds(self, column: str) -> tuple[Doubles, Doubles]:
        """By bucket, over all channels."""
        row, nothing = _COLUMNS.index(column), np.full(BUCKETS, np.nan)
        return (
            np.fmin.reduce([nothing, *(table[row] for table in self._least.values())]),
            np.fmax.reduce([nothing, *(table[row] for table in self._greatest.values())]),
        )

    def _points(self, first: Doubles, last: Doubles) -> Doubles:
        return first if self._width == 1 else np.column_stack([first, last]).ravel()
