"""How long the stretches of a run lasted, and how much of it no sensor observed."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise

from daqd.payloads import Event, Result
from daqd.storage.run import Stretch


class Timeline:
    """Measures recorded time, which leaves out gaps and steps of the host's clock."""

    def __init__(
        self, stretches: Iterable[Stretch], latest: Iterable[Result], events: Sequence[Event]
    ) -> None:
        self.gap_s = sum(event.duration_s or 0 for event in events if event.kind == "gap")
        jumps = [
            (event.seq, (event.duration_s if event.kind == "gap" else event.value) or 0)
            for event in events
            if event.kind == "gap" or event.code == "clock_step"
        ]
        jumped_s = [0.0, *accumulate(length_s for _, length_s in jumps)]
        times = {stretch.first_seq: stretch.time for stretch in stretches}
        times |= {result.seq: result.time.timestamp() for result in latest}
        self._seqs = sorted(times)
        bare = [times[seq] - jumped_s[bisect_right(jumps, seq, key=lambda j: j[0])] for seq in self._seqs]
        self._recorded_s = [0.0, *accumulate(max(after - before, 0) for before, after in pairwise(bare))]
        periods = self._seqs[-1] - self._seqs[0] if times else 0
        self.period_s = self._recorded_s[-1] / periods if periods else 0.0

    @property
    def recorded_s(self) -> float:
        return self._recorded_s[-1] + self.period_s

    def duration_s(self, first_seq: int, last_seq: int) -> float:
        return max(self._start_s(last_seq + 1) - self._start_s(first_seq), 0)

    def blind_s(self, channels: Iterable[Sequence[Stretch]]) -> float:
        """The recorded time in which no channel's sensor was sound."""
        changes: Counter[int] = Counter()
        for stretch in (stretch for stretches in channels for stretch in stretches):
            changes[stretch.first_seq] += stretch.sensor == "ok"
            changes[stretch.last_seq + 1] -= stretch.sensor == "ok"
        seqs = sorted(changes)
        sound = accumulate(changes[seq] for seq in seqs)
        spans = zip(pairwise(seqs), sound, strict=False)
        return sum(self.duration_s(first, end - 1) for (first, end), count in spans if not count)

    def _start_s(self, seq: int) -> float:
        """The recorded time at which a snapshot begins, extrapolated from the nearest earlier known one."""
        known = bisect_right(self._seqs, seq) - 1
        return self._recorded_s[known] + (seq - self._seqs[known]) * self.period_s
