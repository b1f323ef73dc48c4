"""A run's results thinned for plotting, in a way that keeps every peak and every dip."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from daqd.outputs.buckets import BUCKETS, CHUNK, Buckets, Extremes
from daqd.payloads import Event
from daqd.signals import Doubles
from daqd.storage.run import Run

FEATURES = tuple(f"sf{index}" for index in range(1, 11))
LEVELS = ("health", "pi", "rms_g", "kurtosis", "velocity_mm_s")
_LEARNING_STEP = 0.15
"""A larger step in the baseline's progress is a change of operating point."""


class Mark(NamedTuple):
    """A stretch of time to shade behind a trend: `baseline`, `gap`, `warning` or `alarm`."""

    kind: str
    start: float
    end: float


class Trends:
    """The least and greatest value of some columns in each bucket of consecutive snapshots.

    Memory is constant and no result is read twice. All lines share one axis, which has the first and the last
    snapshot of each bucket. At a gap it has an extra point, where every line is NaN and so is broken.
    """

    def __init__(
        self,
        run: Run,
        first_seq: int = 0,
        columns: Sequence[str] = (*LEVELS, *FEATURES),
        only_channel: str | None = None,
        bucket_count: int = BUCKETS,
    ) -> None:
        self.channels: list[str] = []
        self.buckets = Buckets(first_seq, first_seq, ())
        self._run, self._columns, self._only_channel, self._count = run, columns, only_channel, bucket_count
        self._first_seq = self._next_seq = first_seq
        self._series: dict[tuple[str, str], Extremes] = defaultdict(Extremes)
        self._snapshots, self._learned = Extremes(), Extremes()
        self._axes = {"seq": np.empty(0), "time": np.empty(0)}
        self._floors: dict[tuple[str, str], float] = {}
        self._progress: dict[str, float] = {}

    def extend(self, end_seq: int) -> None:
        """Take in the results before `end_seq` that are not yet in."""
        self.channels = [name for name in self._run.channels() if self._only_channel in (None, name)]
        if end_seq <= self._next_seq or not self.channels:
            return
        self.buckets = Buckets(self._first_seq, end_seq, self._run.events(), self._count)
        for first in range(self._next_seq, end_seq, CHUNK):
            last = min(first + CHUNK, end_seq) - 1
            seqs, times, learned = np.hstack([self._read(name, first, last) for name in self.channels])
            for extremes, chosen in ((self._snapshots, seqs >= 0), (self._learned, learned > 0)):
                unique, places = np.unique(seqs[chosen], return_index=True)
                extremes.add(self.buckets, unique, times[chosen][places], unique)
        self._next_seq = end_seq
        self._make_axes()

    def axis(self, column: str = "time") -> Doubles:
        """The `time` or `seq` of each point. The extra point in a gap lies half-way, and has no whole `seq`.

        If the host's clock was set back, the earlier times are lowered so that the axis never runs backwards.
        """
        return self._axes[column]

    def points(self, channel: str, column: str, seqs: Doubles | None = None) -> Doubles:
        """For each point of the axis, the `seq`, the time and the value of the snapshot that it shows.

        `seqs` is the axis of other trends that have the same buckets.
        """
        return self._series[channel, column].along(self.buckets, self.axis("seq") if seqs is None else seqs)

    def line(self, channel: str, column: str) -> Doubles:
        """The value at each point of the axis; NaN where there is none."""
        values: Doubles = self.points(channel, column)[2]
        return values

    def floor(self, channels: Iterable[str], column: str) -> float:
        """The least value among judged snapshots, or NaN. It ignores the levels of a stopped machine."""
        return float(
            np.fmin.reduce([np.nan, *(self._floors.get((name, column), np.nan) for name in channels)])
        )

    def marks(self, events: Iterable[Event]) -> list[Mark]:
        """Where a baseline was being learned, then the gaps, warnings and alarms."""
        seqs, times, _ = self._learned.points
        stretches = np.split(times, np.flatnonzero(np.diff(self.buckets.of(seqs)) > 1) + 1)
        marks = [Mark("baseline", stretch[0], stretch[-1]) for stretch in stretches if len(stretch)]
        for event in sorted(events, key=lambda event: event.level == "alarm"):
            time = event.time.timestamp()
            if event.kind == "gap":
                marks.append(Mark("gap", time, time + (event.duration_s or 0)))
            elif event.level != "info":
                marks.append(Mark(event.level, time, time))
        return marks

    def _read(self, channel: str, first_seq: int, last_seq: int) -> Doubles:
        """Returns the `seq` and the time of each snapshot, and whether a baseline learned from it."""
        names = ("seq", "time", "stage_code", "baseline_progress", *self._columns)
        stored = self._run.trend(channel, names, first_seq, last_seq)
        seqs, times, stages, progress, *rows = np.array([stored[name] for name in names], np.float64)
        for column, values in zip(self._columns, rows, strict=True):
            self._series[channel, column].add(self.buckets, seqs, times, values)
            floor = self._floors.get((channel, column), np.nan)
            self._floors[channel, column] = np.fmin.reduce(values[stages >= 0], initial=floor)
        step = np.diff(progress, prepend=self._progress.get(channel, 0.0))
        if len(progress):
            self._progress[channel] = progress[-1]
        return np.array([seqs, times, (step > 0) & (step < _LEARNING_STEP)])

    def _make_axes(self) -> None:
        """A line is broken where results are missing, or where most of the time between two was lost."""
        seqs, times, _ = self._snapshots.points
        times = np.minimum.accumulate(times[::-1])[::-1]
        lost_s = np.array([self.buckets.lost_s.get(int(seq), 0) for seq in seqs[1:]])
        missing = (np.diff(seqs) > 1) & (np.diff(self.buckets.of(seqs)) > 0)
        after = np.flatnonzero(missing | (2 * lost_s > np.diff(times))) + 1
        self._axes = {
            "seq": np.insert(seqs, after, seqs[after - 1] + 0.5),
            "time": np.insert(times, after, (times[after - 1] + times[after]) / 2),
        }
