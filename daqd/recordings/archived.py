"""Reading a run from the waveform archive: by number, by time, or as a life. Nothing here writes."""

import logging
import math
import os
from collections.abc import Generator, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from daqd.errors import InputError
from daqd.recordings.archivefile import (
    ROUTINE_SAMPLES,
    ArchiveEntry,
    Label,
    NewerFormatError,
    read_waveform,
    unscored_files,
)
from daqd.recordings.channels import asked_for
from daqd.recordings.contents import Column
from daqd.recordings.prefetch import prefetched
from daqd.recordings.reader import agreed_rate, blaming
from daqd.recordings.writers import RunSnapshot
from daqd.signals import Gap, Snapshot, Stream

log = logging.getLogger(__name__)

TICK_S = 0.001
ROUNDING_S = 5e-7
"""The rounding error in a difference of two times that are held as seconds since 1970."""


class ArchivedRun:
    """One run's waveforms in the archive. The folder is listed once, when first needed."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    @cached_property
    def _by_seq(self) -> dict[int, ArchiveEntry]:
        found: list[ArchiveEntry | None] = []
        with suppress(FileNotFoundError, NotADirectoryError):
            found = [ArchiveEntry.from_name(self._folder, item.name) for item in os.scandir(self._folder)]
        # A crash can leave a routine file beside the whole interval that replaces it.
        ranked = sorted(filter(None, found), key=lambda entry: (entry.seq, entry.kind != "routine"))
        return {entry.seq: entry for entry in ranked}

    def entries(self) -> list[ArchiveEntry]:
        return list(self._by_seq.values())

    def read(self, seq: int) -> tuple[Stream, Snapshot] | None:
        """None where the waveform was thinned, lost or damaged."""
        return _read(self._by_seq[seq].path) if seq in self._by_seq else None

    def between(self, since: float | None, until: float | None) -> Iterator[tuple[Stream, Snapshot]]:
        """The kept samples from `since` to the end of the millisecond `until`, scored or not."""
        files = [*unscored_files(self._folder), *((entry, entry.path) for entry in self.entries())]
        # A simulation or a replay delivers the same samples again after a crash.
        paths = sorted({(entry.seq, entry.time): path for entry, path in files}.items())
        start, end = -math.inf if since is None else since, math.inf if until is None else until
        following = [*(time for (_, time), _ in paths[1:]), math.inf]
        for ((_, time), path), next_time in zip(paths, following, strict=False):
            if time <= end and not time < next_time <= start and (waveform := _read(path)):
                stream, snapshot = waveform
                # A name's time is rounded, as is any that daqd prints, and stands for the first sample.
                snapshot = _cut(snapshot, stream.rate_hz, start if start > time else -math.inf, end + TICK_S)
                if snapshot.samples.size:
                    yield stream, snapshot


def _cut(snapshot: Snapshot, rate_hz: float, start: float, end: float) -> Snapshot:
    """The samples from `start` up to `end`, which is left out."""
    count = snapshot.samples.shape[1]
    places = ((time - snapshot.time - ROUNDING_S) * rate_hz for time in (start, end))
    first, stop = (math.ceil(min(max(place, 0), count)) for place in places)
    if (first, stop) == (0, count):
        return snapshot
    return replace(
        snapshot,
        samples=snapshot.samples[:, first:stop],
        time=snapshot.time + first / rate_hz,
        period_s=(stop - first) / rate_hz,
        gaps=() if first else snapshot.gaps,
    )


def _read(path: Path) -> tuple[Stream, Snapshot] | None:
    try:
        label, samples = read_waveform(path)
    except NewerFormatError:
        raise
    except InputError as error:
        log.warning("skipped %s", error)
        return None
    place = (label.rig, label.run, label.seq)
    return label.stream, RunSnapshot(samples, label.time, label.period_s, label.gaps, label.flags, *place)


class ArchivedLife:
    """A run in the archive as a life to replay. Missing and damaged files become gaps."""

    def __init__(self, files: list[ArchiveEntry], rate_hz: float | None, channels: str | None) -> None:
        self._files = files
        self._places: dict[int, int] = {}
        """For each snapshot read so far, the number of its file."""
        self._first = label = _first_label(files)
        recorded = label.stream
        with blaming(files[0].folder):
            agreed_rate(recorded.rate_hz, rate_hz)
            columns = [Column(name) for name in recorded.channels]
            chosen = asked_for(channels, columns, recorded.channels) if channels else range(len(columns))
        self._rows = [*chosen, *range(len(columns), recorded.rows)]
        self.stream = replace(
            recorded,
            source="simulated" if recorded.source == "simulated" else "replay",
            channels=tuple(recorded.channels[row] for row in chosen),
            range_g=tuple(recorded.range_g[row] for row in chosen),
        )
        self.count: int | None = len(files)
        self.settings: Mapping[str, Mapping[str, Any]] = label.settings
        self.notes: tuple[str, ...] = ("This run was simulated.",) if recorded.source == "simulated" else ()
        self._length = label.settings["snapshot"]["samples"]
        # Snapshots of two lengths cannot be compared, so one routine waveform cuts them all.
        if any(entry.kind == "routine" for entry in files) and (self._length or np.inf) > ROUTINE_SAMPLES:
            self._length = ROUTINE_SAMPLES
            self.notes += (f"Up to {ROUTINE_SAMPLES:,} samples of each snapshot were kept and are scored.",)

    def snapshots(self, start: int = 0) -> Generator[Snapshot, None, None]:
        # It begins at an earlier snapshot, from whose end a gap is measured.
        known = max(0, min(start, len(self._places)) - 1)
        return prefetched(islice(self._read(known), start - known, None))

    def _read(self, count: int) -> Iterator[Snapshot]:
        causes: list[str] = []
        first = self._places[count] if count else 0
        due, seq = self._files[first].time, self._files[first].seq
        for place, entry in enumerate(self._files[first:], first):
            if entry.seq > seq:
                causes.append(f"the archive lacks {entry.seq - seq} of the run's snapshots")
            seq = entry.seq + 1
            try:
                label, samples = read_waveform(entry.path)
                if label.stream != self._first.stream:
                    raise InputError(
                        f"{entry.path}: its channels, rate or conditioning are not the run's first"
                    )
            except NewerFormatError:
                raise
            except InputError as error:
                causes.append(str(error).replace(str(entry.path), f"skipped {entry.path.name}"))
                continue
            gaps = label.gaps
            if causes:
                end = gaps[0].start if gaps else label.time
                gaps = (Gap(due, max(end - due, 0.0), "; ".join(causes[:3])), *gaps)
            flags = {name: flag for name, flag in label.flags.items() if name in self.stream.channels}
            self._places[count] = place
            yield Snapshot(samples[self._rows, : self._length], label.time, label.period_s, gaps, flags)
            causes, due, count = [], label.time + label.period_s, count + 1
        if causes:
            lost_s = max(self._files[-1].time + self._first.period_s - due, 0.0)
            nothing = np.empty((len(self._rows), 0), np.float32)
            yield Snapshot(nothing, due + lost_s, 0.0, (Gap(due, lost_s, "; ".join(causes[:3])),))


def _first_label(files: list[ArchiveEntry]) -> Label:
    for entry in files[:-1]:
        try:
            return read_waveform(entry.path)[0]
        except NewerFormatError:
            raise
        except InputError:
            continue
    return read_waveform(files[-1].path)[0]
