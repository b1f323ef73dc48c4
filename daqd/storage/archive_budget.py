"""The size budget of the waveform archive over all runs, and the order in which files are thinned."""

import os
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import suppress
from itertools import takewhile
from pathlib import Path

from daqd.recordings.archivefile import ArchiveEntry, is_archive_file

LEVELS = 7
"""The number of queues of routine files. The last holds every 64th snapshot."""


class ArchiveBudget:
    """An index of the archive's files. It is read from the disk once and then updated in memory.

    Routine files are queued by how many times their `seq` can be divided by 2. The oldest file of the longest
    queue is deleted first. So recent snapshots stay complete, and of ever older ones every 2nd, 4th, ... 64th
    is kept.
    """

    def __init__(self, root: Path, budget_bytes: float) -> None:
        self._root, self._budget_bytes = root, budget_bytes
        self._clear()
        self._listed: tuple[int, int] | None = None

    def _clear(self) -> None:
        self._routine: list[OrderedDict[ArchiveEntry, int]] = [OrderedDict() for _ in range(LEVELS)]
        self._whole: OrderedDict[ArchiveEntry, int] = OrderedDict()
        self._bytes = {"routine": 0, "whole": 0, "protected": 0}

    def refresh(self, force: bool = False) -> None:
        """Read the index from the disk again if a run's folder was added or removed."""
        status = self._root.stat()
        if not force and self._listed == (status.st_mtime_ns, status.st_nlink):
            return
        self._clear()
        found = []
        for folder in self._root.iterdir():
            with suppress(OSError), os.scandir(folder) as items:
                for item in items:
                    file = item.stat()
                    if entry := ArchiveEntry.from_name(folder, item.name):
                        found.append((file.st_mtime_ns, entry, file.st_size))
                    elif is_archive_file(item.name):
                        self._bytes["protected"] += file.st_size
        for _, entry, size in sorted(found):
            self.add(entry, size)
        self._listed = status.st_mtime_ns, status.st_nlink

    def add(self, entry: ArchiveEntry, size: int) -> None:
        queue = self._queue(entry)
        if queue is not None:
            self.forget(entry)
            queue[entry] = size
        self._bytes["protected" if queue is None else entry.kind] += size

    def release(self, size: int) -> None:
        """A protected file of this size was replaced."""
        self._bytes["protected"] -= size

    def forget(self, entry: ArchiveEntry) -> None:
        """Remove a deleted routine or whole file from the index."""
        if (queue := self._queue(entry)) is not None:
            self._bytes[entry.kind] -= queue.pop(entry, 0)

    def protect(self, entry: ArchiveEntry) -> None:
        """Count a file as protected. It is still on the disk, but is never thinned."""
        if (queue := self._queue(entry)) is not None:
            self._bytes["protected"] += queue.get(entry, 0)
            self.forget(entry)

    def whole_since(self, folder: Path, seq: int) -> list[ArchiveEntry]:
        return list(
            takewhile(lambda entry: entry.folder == folder and entry.seq >= seq, reversed(self._whole))
        )

    def over_budget(self, size: int) -> bool:
        return sum(self._bytes.values()) + size > self._budget_bytes

    def budget_left(self) -> float:
        return max(self._budget_bytes - sum(self._bytes.values()), 0)

    def surplus(self, size: int) -> Iterator[ArchiveEntry]:
        """Yield files to delete until `size` more bytes fit. The caller must `forget` or `protect` each."""
        while self.over_budget(size):
            queue = (
                self._whole if self._bytes["whole"] > self._bytes["routine"] else max(self._routine, key=len)
            )
            if not queue:
                return
            yield next(iter(queue))

    def _queue(self, entry: ArchiveEntry) -> OrderedDict[ArchiveEntry, int] | None:
        if entry.kind == "routine":
            halvings = (entry.seq & -entry.seq).bit_length() - 1 if entry.seq else LEVELS
            return self._routine[min(halvings, LEVELS - 1)]
        return self._whole if entry.kind == "whole" else None
