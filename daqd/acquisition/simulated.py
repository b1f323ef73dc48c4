"""The simulated rig as a source: snapshot after snapshot, on a clock of its own."""

import math
import time
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from daqd.acquisition.source import Position
from daqd.config.settings import Settings
from daqd.signals import Block, Gap, Snapshot, Stream
from daqd.simulator.rig import Rig

PIECE = 65_536
"""Samples made at once. It is fixed, so that the samples do not depend on the pace."""
BLOCK_S = 0.1
LONGEST_WAIT_S = 0.5


class _Life:
    """Each interval gives one snapshot. A gap cuts its interval short and ends where an interval begins."""

    def __init__(self, settings: Settings) -> None:
        self.rig = Rig(settings, settings.rate_hz)
        self.interval_s = settings.snapshot.interval_s
        self.stream = Stream(
            "simulated",
            settings.rate_hz,
            tuple(channel.name for channel in settings.accelerometers),
            tuple(channel.range_g for channel in settings.accelerometers),
            {"seed": settings.simulator.seed},
            tuple(channel.as_process() for channel in settings.process_channels),
        )
        self._intervals = math.ceil(settings.simulator.minutes * 60 / self.interval_s - 1e-9)
        self._wanted = settings.snapshot.samples
        self._gaps: list[tuple[int, int]] = []
        """The first sample lost, and the first interval after it."""
        for gap in (each for each in self.rig.incidents if each.kind == "gap"):
            lost, after = round(gap.start_s * settings.rate_hz), math.ceil(gap.end_s / self.interval_s - 1e-9)
            if self._gaps and lost <= self._first(self._gaps[-1][1]):
                lost, earlier = self._gaps.pop()
                after = max(after, earlier)
            self._gaps.append((lost, after))

    def _first(self, interval: int) -> int:
        return round(interval * self.interval_s * self.rig.rate_hz)

    def plan(self, start: int) -> Iterator[tuple[int, int, int | None]]:
        """From snapshot `start` on: its first sample, its length, and the first sample of a gap before it."""
        begin, lost_before = 0, None
        for lost, after in [*self._gaps, (self._first(self._intervals), 0)]:
            end = min(math.ceil((lost - 0.5) / self.rig.rate_hz / self.interval_s), self._intervals)
            for interval in range(begin + start, end):
                first = self._first(interval)
                count = min(self._first(interval + 1), lost) - first
                yield first, min(count, self._wanted or count), lost_before if interval == begin else None
            begin, start, lost_before = after, max(start - max(end - begin, 0), 0), lost

    def pieces(self, first: int, count: int, lost: int | None, epoch: float) -> Iterator[Block]:
        rate_hz, gap = self.rig.rate_hz, None
        if lost is not None:
            gap = Gap(epoch + lost / rate_hz, (first - lost) / rate_hz, "simulated overrun", first - lost)
        for at in range(first, first + count, PIECE):
            size = min(PIECE, first + count - at)
            samples, flags = self.rig.samples(at, size), self.rig.flags(at, size)
            yield Block(samples, epoch + at / rate_hz, gap, flags, ends_snapshot=at + size == first + count)
            gap = None


def snapshots(settings: Settings, start: int = 0) -> tuple[Stream, Iterator[Snapshot]]:
    """The life from snapshot `start` on, as fast as it is consumed. Its time counts from 1970."""
    life = _Life(settings)

    def snapshot(first: int, count: int, lost: int | None) -> Snapshot:
        pieces = list(life.pieces(first, count, lost, 0.0))
        samples = pieces[0].samples if len(pieces) == 1 else np.hstack([piece.samples for piece in pieces])
        gaps = (pieces[0].gap,) if pieces[0].gap else ()
        return Snapshot(samples, pieces[0].time, life.interval_s, gaps, life.rig.flags(first, count))

    return life.stream, (snapshot(*planned) for planned in life.plan(start))


class SimulatedSource:
    """The same samples as `snapshots`, in blocks, paced by `simulator.speed`."""

    live = False
    problem: str | None = None

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._blocks: Iterator[Block] = iter(())
        self._next: Block | None = None
        self._began: tuple[float, float] | None = None
        """The host's monotonic time and the rig's own time at the first block."""

    def open(self, position: Position) -> Stream:
        life = _Life(self._settings)
        life.rig.samples(0, 1)  # Compiles the kernel, which `read` has no time for.
        self._blocks, self._next, self._began = self._cut(life, position), None, None
        return life.stream

    def read(self) -> Block | None:
        block = self._next = self._next or next(self._blocks, None)
        if block is None:
            raise EOFError("the simulated life is over")
        host, own = self._began = self._began or (time.monotonic(), block.time)
        end = block.time + block.samples.shape[1] / self._settings.rate_hz
        wait_s = host + (end - own) / self._settings.simulator.speed - time.monotonic()
        if wait_s > 0:
            time.sleep(min(wait_s, LONGEST_WAIT_S))
        if wait_s > LONGEST_WAIT_S:
            return None
        self._next = None
        return block

    def close(self) -> None:
        self._blocks, self._next = iter(()), None

    def _cut(self, life: _Life, position: Position) -> Iterator[Block]:
        rate_hz, epoch = life.rig.rate_hz, time.time()
        if position.end_time is not None:
            last, _, _ = next(life.plan(max(position.snapshots - 1, 0)), (0, 0, None))
            epoch = position.end_time - last / rate_hz - (life.interval_s if position.snapshots else 0)
        size = max(1, round(min(BLOCK_S * self._settings.simulator.speed * rate_hz, PIECE)))
        for planned in life.plan(position.snapshots):
            for piece in life.pieces(*planned, epoch):
                count = piece.samples.shape[1]
                for at in range(0, count, size):
                    yield replace(
                        piece,
                        samples=piece.samples[:, at : at + size],
                        time=piece.time + at / rate_hz,
                        gap=None if at else piece.gap,
                        ends_snapshot=piece.ends_snapshot and at + size >= count,
                    )
