"""The files of the waveform archive: written durably, thinned within the budget, and checked."""

import errno
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from itertools import count
from pathlib import Path

from daqd.errors import InputError
from daqd.recordings.archivefile import (
    ROUTINE_SAMPLES,
    ArchiveEntry,
    Kind,
    Label,
    NewerFormatError,
    read_waveform,
    write_waveform,
)
from daqd.signals import Samples
from daqd.storage.archive_budget import ArchiveBudget
from daqd.storage.disk import REMEDY, DiskSpace
from daqd.storage.durable import replacing, set_aside, sync

HEADER_BYTES = 4_096


class ArchiveFolder:
    """One run's folder in the archive. Its methods raise `OSError` if the disk or the budget has no room."""

    def __init__(self, folder: Path, budget_gb: float, on_damage: Callable[[str], None]) -> None:
        self.folder = folder
        self.thinned = 0
        self._budget_gb, self._on_damage = budget_gb, on_damage
        self._budget = ArchiveBudget(folder.parent, budget_gb * 1e9)
        self._earlier: dict[int, list[ArchiveEntry]] = defaultdict(list)
        """Files whose `seq` may yet be written: those of earlier processes, and unfinished intervals."""
        with suppress(OSError):
            for path in list(folder.iterdir()):
                if entry := ArchiveEntry.from_name(folder, path.name):
                    self._earlier[entry.seq].append(entry)
                elif path.suffix == ".partial":
                    with suppress(OSError):
                        path.unlink()
        self._unfinished: ArchiveEntry | None = None
        self._unchecked = sorted(entry for files in self._earlier.values() for entry in files)

    def open(self) -> None:
        if not self.folder.is_dir():
            self.folder.mkdir(parents=True)
            for parent in self.folder.parents[:2]:
                sync(parent)
        self._budget.refresh()

    def put(self, label: Label, samples: Samples, kind: Kind) -> ArchiveEntry:
        self.open()
        self._make_room(samples.nbytes + HEADER_BYTES, within_budget=kind in ("routine", "whole"))
        entry = ArchiveEntry(label.seq, round(label.time, 3), kind, self.folder)
        for earlier in self._earlier.get(label.seq, ()):
            # This file holds the start of the same interval, so it is replaced.
            if earlier == entry == self._unfinished:
                with suppress(FileNotFoundError):
                    self._budget.release(earlier.path.stat().st_size)
            else:
                self._keep_unscored(earlier)
        self._earlier.pop(label.seq, None)
        return self._write(entry, label, samples)

    def put_unfinished(self, label: Label, samples: Samples) -> None:
        self._unfinished = self.put(label, samples, "capture")
        self._earlier[label.seq].append(self._unfinished)

    def remove(self, entry: ArchiveEntry) -> None:
        entry.path.unlink(missing_ok=True)
        self._budget.forget(entry)

    def protect(self, entry: ArchiveEntry, kind: Kind) -> ArchiveEntry:
        protected = replace(entry, kind=kind)
        entry.path.rename(protected.path)
        self._budget.protect(entry)
        sync(self.folder)
        return protected

    def budget_left(self) -> float:
        return self._budget.budget_left()

    def whole_since(self, seq: int) -> list[ArchiveEntry]:
        return self._budget.whole_since(self.folder, seq)

    def check(self, files: int) -> None:
        """Read back a few more of the files that earlier processes wrote, newest first."""
        for _ in range(min(files, len(self._unchecked))):
            with suppress(OSError):
                self._read(self._unchecked.pop())

    def _write(self, entry: ArchiveEntry, label: Label, samples: Samples) -> ArchiveEntry:
        with replacing(entry.path) as partial, partial.open("wb") as file:
            write_waveform(file, label, samples)
            size = file.tell()
        self._budget.add(entry, size)
        return entry

    def _read(self, entry: ArchiveEntry) -> tuple[Label, Samples] | None:
        if not entry.path.exists():
            self._budget.forget(entry)
            return None
        try:
            return read_waveform(entry.path)
        except InputError as error:
            self._budget.protect(entry)
            # A file that merely cannot be opened, or that a later daqd wrote, is left as it is.
            if not isinstance(error, NewerFormatError) and not isinstance(error.__cause__, PermissionError):
                self._on_damage(f"{error}. It is set aside as {set_aside(entry.path).name}")
            return None

    def _make_room(self, size: int, within_budget: bool) -> None:
        for entry in self._budget.surplus(size):
            if entry.kind == "whole":
                if (waveform := self._read(entry)) is None:
                    continue
                label, samples = waveform
                self._write(replace(entry, kind="routine"), label, samples[:, :ROUTINE_SAMPLES])
            try:
                self.remove(entry)
            except PermissionError:  # An earlier run that was made read-only must not stop this one.
                if entry.folder == self.folder:
                    raise
                self._budget.protect(entry)
            self.thinned += 1
        disk = DiskSpace.of(self.folder)
        # A capture cannot be taken again, so it may use half of the reserve.
        if disk.free - size < disk.reserve * (1 if within_budget else 0.5):
            raise OSError(errno.ENOSPC, f"the disk is nearly full. {REMEDY}")
        if within_budget and self._budget.over_budget(size):
            self._budget.refresh(force=True)  # Only captures remain, and the user may have moved some away.
            if self._budget.over_budget(size):
                raise OSError(
                    errno.EDQUOT,
                    f"the budget of {self._budget_gb:g} GB has no room beside the captures, which are never "
                    "deleted. Move finished runs away with `daqd move`, or raise archive.budget_gb",
                )

    def _keep_unscored(self, entry: ArchiveEntry) -> None:
        """Rename a file whose samples were never scored, as after a crash, since its `seq` is used again."""
        names = (entry.path.with_suffix(f".unscored-{number}.tdms") for number in count(1))
        with suppress(FileNotFoundError):
            entry.path.rename(next(name for name in names if not name.exists()))
            self._budget.protect(entry)
