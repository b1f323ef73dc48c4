"""The work of the reader thread: read, check the trip limits, copy into the ring. Nothing else."""

import math
import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace

from daqd.acquisition.lock import RigHeldError
from daqd.acquisition.ring import Ring
from daqd.acquisition.source import Position, Source, StillStartingError
from daqd.errors import UnavailableError
from daqd.signals import Block, Stream

RING_S = 60.0
"""How long scoring may stall before samples are lost."""
FIRST_RETRY_S, LAST_RETRY_S = 1.0, 10.0
PAUSE_S = 0.25
SILENCE_S = 3.0
FIRST_SILENCE_S = 30.0
"""Sensors settle before the first block."""


class Reader:
    def __init__(self, source: Source, position: Position, check: Callable[[Stream, Block], None]) -> None:
        self.source = source
        self.position = position
        self.opened: tuple[Stream, Ring] | None = None
        self.finished = False
        """True once nothing more will be written to the ring."""
        self.last_sample_time: float | None = None
        self._due = math.inf
        """When samples are overdue, on the monotonic clock. It counts from the first attempt to open."""
        self._check = check
        self._refusal: str | None = None
        self._retry_s = FIRST_RETRY_S
        self._retry_at = 0.0
        self._waiting: deque[Block] = deque()

    @property
    def starved(self) -> bool:
        """True while a live source's samples are overdue."""
        return self.source.live and time.monotonic() > self._due

    @property
    def absent(self) -> bool:
        """True while a live source has refused to open for some seconds, or is overdue in starting."""
        return self.opened is None and self.starved

    @property
    def problem(self) -> str | None:
        return self._refusal or self.source.problem or ("no samples are arriving" if self.starved else None)

    def step(self) -> bool:
        """Do a moment's work. False at the end of a finite source."""
        if self.opened is None:
            self._open()
            return True
        stream, ring = self.opened
        if not self._waiting:
            try:
                self._read(stream, ring)
            except EOFError:
                return False
        while self._waiting and (
            self.source.live or ring.wait_for_room(self._waiting[0].samples.shape[1], PAUSE_S)
        ):
            ring.write(self._waiting.popleft())
        return True

    def close(self) -> None:
        self.finished = True
        self.source.close()

    def _open(self) -> None:
        if time.monotonic() < self._retry_at:
            time.sleep(PAUSE_S)
            return
        self._due = min(self._due, time.monotonic() + FIRST_SILENCE_S)
        try:
            stream = self.source.open(self.position)
        except RigHeldError:
            raise
        except UnavailableError as error:
            self._refusal = str(error)
            if not isinstance(error, StillStartingError):
                self._due = min(self._due, time.monotonic() + SILENCE_S)
            self._retry_at = time.monotonic() + self._retry_s
            self._retry_s = min(2 * self._retry_s, LAST_RETRY_S)
            return
        self._refusal, self._due = None, time.monotonic() + FIRST_SILENCE_S
        self.opened = stream, Ring(stream.rows, round(RING_S * stream.rate_hz), stream.rate_hz)

    def _read(self, stream: Stream, ring: Ring) -> None:
        block = self.source.read()
        if block is None:
            return
        if count := block.samples.shape[1]:
            self._check(stream, block)
            if block.settling:
                return
            self.last_sample_time = block.time + count / stream.rate_hz
            self._due = time.monotonic() + SILENCE_S
        self._waiting.extend(_pieces(block, ring.capacity, stream.rate_hz))


def _pieces(block: Block, limit: int, rate_hz: float) -> Iterator[Block]:
    while block.samples.shape[1] > limit:
        yield replace(block, samples=block.samples[:, :limit], ends_snapshot=False)
        block = replace(block, samples=block.samples[:, limit:], time=block.time + limit / rate_hz, gap=None)
    yield block
