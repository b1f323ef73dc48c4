"""Thinning a run for plots: its snapshots are grouped into buckets, and each bucket keeps its extremes."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from daqd.payloads import Event
from daqd.signals import Doubles, Floats

BUCKETS = 1024
CHUNK = 2048
"""How many snapshots are read at a time. This bounds memory, and how long other threads wait."""


class Buckets:
    """Groups of consecutive snapshots: at most `count` of equal width, which are also split at gaps.

    The width doubles as a run grows, so each bucket of the longer run is made of whole earlier ones.
    """

    def __init__(self, first_seq: int, end_seq: int, events: Iterable[Event], count: int = BUCKETS) -> None:
        lost_s: dict[int, float] = defaultdict(float)
        for event in events:
            if event.kind == "gap" and first_seq < event.seq < end_seq:
                lost_s[event.seq] += event.duration_s or 0
        self.lost_s = dict(sorted(lost_s.items(), key=lambda gap: -gap[1])[:count])
        """The longest gaps, by the `seq` of the snapshot that follows each."""
        width = 1 << (max(end_seq - first_seq - 1, 0) // count).bit_length()
        self._starts = np.union1d(np.arange(first_seq, end_seq, width), list(self.lost_s))

    def of(self, seqs: Floats) -> NDArray[np.intp]:
        """The number of the bucket that holds each snapshot."""
        return np.searchsorted(self._starts, seqs, "right")

    def runs(self, seqs: Floats) -> NDArray[np.intp]:
        """The positions in an ascending series of snapshots at which a new bucket begins."""
        return np.flatnonzero(np.diff(self.of(seqs), prepend=-1))


class Extremes:
    """Of one series, the snapshots with the least and the greatest value in each bucket."""

    def __init__(self) -> None:
        self.points: Doubles = np.empty((3, 0))
        """The rows are `seq`, time and value."""

    def add(self, buckets: Buckets, seqs: Floats, times: Floats, values: Floats) -> None:
        """Take in later snapshots. Those without a value are left out."""
        new = np.array([seqs, times, values])[:, ~np.isnan(values)]
        self.points = _thinned(np.concatenate([self.points, new], axis=1), buckets)

    def along(self, buckets: Buckets, axis_seqs: Doubles) -> Doubles:
        """The `seq`, time and value to plot at each point of `Trends.axis("seq")`, or NaN if there is none.

        A bucket has two points. The first shows the earlier of its extremes, and the second the later.
        """
        points = _thinned(self.points, buckets)
        wanted, own = buckets.of(axis_seqs), buckets.of(points[0])
        earlier, later = np.searchsorted(own, wanted, "left"), np.searchsorted(own, wanted, "right") - 1
        chosen = np.where(np.diff(wanted, prepend=-1) == 0, later, earlier)
        chosen[(later < earlier) | (axis_seqs % 1 != 0)] = -1
        return np.column_stack([points, np.full(3, np.nan)])[:, chosen]


def _thinned(points: Doubles, buckets: Buckets) -> Doubles:
    values, starts = points[2], buckets.runs(points[0])
    if len(starts) == len(values):
        return points
    lengths, kept = np.diff(starts, append=len(values)), np.zeros(len(values), bool)
    for pick in (np.minimum, np.maximum):
        matches = np.flatnonzero(values == np.repeat(pick.reduceat(values, starts), lengths))
        kept[matches[np.searchsorted(matches, starts)]] = True
    return points[:, kept]
