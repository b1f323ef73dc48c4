"""The ring buffer between the reader thread and the scorer."""

import threading
from collections import deque
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from daqd.signals import Block, Gap

OVERFLOW = "scoring fell behind and the ring buffer overflowed"
BACKLOG_SHARE = 0.05
"""A ring that was filled further than this had a backlog."""
LEAD = 2
"""How many snapshots a waiting writer may be ahead, so that a simulated trip does not precede its warning."""


class Ring:
    """One writer, one consumer. The writer never waits: it overwrites the oldest unread blocks.

    The consumer gets every block whole, or a gap that counts its samples, in order.
    """

    def __init__(self, channels: int, capacity: int, rate_hz: float) -> None:
        self.capacity = capacity
        self.written = 0
        """Samples per channel so far."""
        self._origin = 0
        """The count that lies at index 0. It moves when the ring is empty, so spare room is never touched."""
        self._rate_hz = rate_hz
        self._samples = np.zeros((channels, capacity), np.float32)
        self._unread: deque[tuple[int, int, Block]] = deque()
        """First sample, count, and the block stripped of its samples."""
        self._ends = 0
        """How many of them end a snapshot."""
        self._missed: deque[Gap] = deque()
        self._changed = threading.Condition()

    def write(self, block: Block) -> None:
        count = block.samples.shape[1]
        if count > self.capacity:
            raise ValueError(f"a block of {count} samples does not fit a ring of {self.capacity}")
        with self._changed:
            while not self._has_room(count):
                self._drop_oldest()
            if not self._unread:
                self._start_again()
            to_end, wrapped = self._views(self.written, count)
            to_end[:] = block.samples[:, : to_end.shape[1]]
            wrapped[:] = block.samples[:, to_end.shape[1] :]
            self._unread.append((self.written, count, replace(block, samples=self._samples[:, :0])))
            self.written += count
            self._ends += block.ends_snapshot
            self._changed.notify_all()

    def wait_for_room(self, count: int, timeout_s: float) -> bool:
        """For a writer that can afford to wait: nothing is overwritten, and it never gets far ahead."""
        with self._changed:
            return self._changed.wait_for(lambda: self._has_room(count) and self._ends < LEAD, timeout_s)

    def read(self, timeout_s: float) -> Block | Gap | None:
        """The oldest thing unread; a block is the caller's own copy and its gap has come before it."""
        with self._changed:
            if not self._changed.wait_for(lambda: self._missed or self._unread, timeout_s):
                return None
            if self._missed:
                return self._missed.popleft()
            first, count, block = self._unread[0]
            if block.gap:
                self._unread[0] = first, count, replace(block, gap=None)
                return block.gap
            self._unread.popleft()
            self._ends -= block.ends_snapshot
            self._changed.notify_all()
            return replace(block, samples=np.concatenate(self._views(first, count), axis=1))

    def drain(self) -> Iterator[Block | Gap]:
        """Read all that is written by now, and nothing that is written later."""
        end = self.written
        while self._has_unread_before(end) and (item := self.read(0)):
            yield item

    def _start_again(self) -> None:
        """Write from index 0 of the empty ring. The memory of a backlog goes back to the system."""
        if self.written - self._origin > BACKLOG_SHARE * self.capacity:
            self._samples = np.empty_like(self._samples)
        self._origin = self.written

    def _has_unread_before(self, end: int) -> bool:
        with self._changed:
            return bool(self._unread) and self._unread[0][0] < end

    def _has_room(self, count: int) -> bool:
        return not self._unread or self.written + count - self._unread[0][0] <= self.capacity

    def _views(self, first: int, count: int) -> tuple[np.ndarray, np.ndarray]:
        at = (first - self._origin) % self.capacity
        return self._samples[:, at : at + count], self._samples[:, : max(0, at + count - self.capacity)]

    def _drop_oldest(self) -> None:
        _, count, block = self._unread.popleft()
        self._ends -= block.ends_snapshot
        start = block.time
        if block.gap:
            self._missed.append(block.gap)
        if self._missed and self._missed[-1].cause == OVERFLOW:
            earlier = self._missed.pop()
            start, count = earlier.start, count + (earlier.samples or 0)
        self._missed.append(Gap(start, count / self._rate_hz, OVERFLOW, count))
