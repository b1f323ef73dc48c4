"""Cuts a stream of blocks and gaps into snapshots."""

import numpy as np

from daqd.signals import Block, DriverFlag, Gap, Samples, Snapshot, Stream


class Cutter:
    """Every sample fed comes out in exactly one snapshot, and every gap with the snapshot that follows it.

    A `live` stream is cut every `interval_s`; other sources say where their snapshots end.
    `end_time` is where the run's samples so far end.
    """

    def __init__(self, stream: Stream, interval_s: float, live: bool, end_time: float | None = None) -> None:
        self._stream = stream
        self._interval_s = interval_s
        self._live = live
        self._end_time = end_time
        self._samples = np.empty((stream.rows, 0), np.float32)
        self._pieces: list[Samples] = []
        self._filled = 0
        self._time = 0.0
        self._gaps: list[Gap] = []
        self._flags: dict[str, DriverFlag] = {}
        self._reported_missing = False

    def feed(self, item: Block | Gap) -> list[Snapshot]:
        """The snapshots that this completes. A block's own `gap` is ignored: the ring sends it ahead."""
        if isinstance(item, Gap):
            done = [self._close_part()] if self._filled else []
            self._gaps.append(item)
            self._end_time = item.start + item.duration_s
            return done
        self._reported_missing = False
        return self._fill(item) if self._live else self._collect(item)

    def flush(self) -> list[Snapshot]:
        """What is left at a stop. A source that is not live delivers an unfinished snapshot again."""
        return [self._close_part()] if self._live and (self._filled or self._gaps) else []

    def starve(self, now: float) -> list[Snapshot]:
        """No samples are coming: what there is, then once an empty snapshot, which reads as `missing`."""
        if self._reported_missing:
            return []
        self._reported_missing = True
        done = [self._close_part()] if self._filled else []
        self._end_time = min(self._end_time or now, now)  # It is ahead after the host's clock was set back.
        return [*done, self._close_part()]

    def unfinished(self) -> Snapshot | None:
        """The samples so far of the snapshot in progress, which goes on."""
        if not (self._filled or self._pieces):
            return None
        samples = np.concatenate(self._pieces or [self._samples[:, : self._filled]], axis=1)
        period_s = samples.shape[1] / self._stream.rate_hz
        return Snapshot(samples, self._time, period_s, tuple(self._gaps), dict(self._flags))

    def _fill(self, block: Block) -> list[Snapshot]:
        done = []
        length = round(self._interval_s * self._stream.rate_hz)
        taken, count = 0, block.samples.shape[1]
        while taken < count:
            if not self._filled:
                self._samples = np.empty((len(self._samples), length), np.float32)
                self._time = block.time + taken / self._stream.rate_hz
            take = min(count - taken, length - self._filled)
            self._samples[:, self._filled : self._filled + take] = block.samples[:, taken : taken + take]
            self._flags.update(block.flags)
            self._filled += take
            taken += take
            if self._filled == length:
                done.append(self._close_part())
        return done

    def _collect(self, block: Block) -> list[Snapshot]:
        if not self._pieces:
            self._time = block.time
        self._pieces.append(block.samples)
        self._flags.update(block.flags)
        if not block.ends_snapshot:
            return []
        pieces, self._pieces = self._pieces, []
        samples = pieces[0] if len(pieces) == 1 else np.concatenate(pieces, axis=1)
        return [self._close(samples, self._interval_s if block.period_s is None else block.period_s)]

    def _close_part(self) -> Snapshot:
        if not self._filled:
            self._time = self._end_time or 0.0
        samples = self._samples[:, : self._filled]
        if 2 * self._filled < self._samples.shape[1]:  # A copy of most of a minute would raise the peak.
            samples = samples.copy()
        self._samples, self._filled = np.empty((len(samples), 0), np.float32), 0
        return self._close(samples, samples.shape[1] / self._stream.rate_hz)

    def _close(self, samples: Samples, period_s: float) -> Snapshot:
        snapshot = Snapshot(samples, self._time, period_s, tuple(self._gaps), self._flags)
        self._end_time, self._gaps, self._flags = self._time + period_s, [], {}
        return snapshot
