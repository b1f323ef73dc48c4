"""Records from the waveforms of a run, labelled by a range of time."""

import logging
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from datetime import UTC, date, datetime
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np

from daqd.config.places import ARCHIVE_FOLDER, JOURNAL_FILE
from daqd.errors import InputError
from daqd.models.segments import SEGMENT_S
from daqd.payloads import moment, rfc3339
from daqd.recordings.channels import asked_for
from daqd.recordings.contents import Column
from daqd.signals import Samples, Snapshot, Stream
from daqd.storage.run import Run
from daqd.time_parsing import parse_range
from daqd.training.record import MOST_S, Record

log = logging.getLogger(__name__)

Waveforms: TypeAlias = Callable[[int], tuple[Stream, Snapshot] | None]
_MOST_SNAPSHOTS = round(MOST_S / SEGMENT_S)


class Candidate(NamedTuple):
    """The columns of a result that decide whether its snapshot is learned from."""

    seq: int
    time: float
    machine: str
    sensor: str
    rpm: float | None
    point_rpm: float | None


class TimeRange:
    """One channel of a run between two times, which are both included. None leaves an end open."""

    def __init__(
        self,
        run: str,
        channels: Sequence[str],
        channel: str | int | None,
        since: date | str | None,
        until: date | str | None,
    ) -> None:
        rows: Sequence[int] = range(len(channels))
        if channel not in (None, ""):
            rows = asked_for(str(channel), [Column(name) for name in channels], channels)
        if len(rows) != 1:
            raise InputError(f"name one channel of run {run}: {', '.join(channels) or 'it has none yet'}")
        self.run, self.channel = run, channels[rows[0]]
        start, end = parse_range(_as_text(since), _as_text(until), datetime.now(UTC))
        self.start = round(start.timestamp(), 3) if start else -math.inf
        self.end = round(end.timestamp(), 3) if end else math.inf


def archive_records(folder: Path, since: str, until: str, labels: Record) -> list[Record]:
    """The records of a range in a run's folder of the archive. `labels` gives their channel and labels."""
    state_dir = folder.absolute().parent.parent
    if folder.absolute().parent.name != ARCHIVE_FOLDER or not (state_dir / JOURNAL_FILE).exists():
        raise InputError(
            f"{folder} is a folder, but not {ARCHIVE_FOLDER}/RUN in a state folder or that of a moved run. "
            "Its journal is needed to tell when the machine was running"
        )
    run = Run.open(state_dir, folder.name)
    wanted, archive = TimeRange(run.name, run.channels(), labels.channel, since, until), run.waveforms()
    kept = {entry.seq for entry in archive.entries()}
    rows = map(Candidate._make, zip(*run.trend(wanted.channel, Candidate._fields).values(), strict=True))
    return range_records(wanted, (row for row in rows if row.seq in kept), archive.read, labels)


def range_records(
    wanted: TimeRange, candidates: Iterable[Candidate], waveforms: Waveforms, labels: Record
) -> list[Record]:
    """Copies of `labels` with up to `MOST_S` of samples in all, from snapshots spread over the range.

    Only snapshots of a steady machine and a sound sensor are taken, each with its own speed.
    """
    steady = [row for row in candidates if (row.machine, row.sensor) == ("steady", "ok")]
    rows = [row for row in steady if wanted.start <= round(row.time, 3) <= wanted.end]
    chosen = [rows[at] for at in np.linspace(0, len(rows) - 1, min(len(rows), _MOST_SNAPSHOTS), dtype=int)]

    def read(seq: int) -> tuple[Stream, Samples] | None:
        if not (found := waveforms(seq)) or wanted.channel not in found[0].channels:
            return None
        stream, snapshot = found
        count = round(MOST_S / len(chosen) * stream.rate_hz)
        return stream, snapshot.samples[stream.channels.index(wanted.channel), :count].copy()

    def signal(seq: int) -> Samples:
        if not (found := read(seq)):
            raise InputError("its waveform has just left the archive. Try again")
        return found[1]

    # The samples are read again when they are needed, so that memory does not grow with the number of ranges.
    readable = [(row, found[0], len(found[1])) for row in chosen if (found := read(row.seq))]
    if not readable:
        ends = " to ".join(rfc3339(moment(row.time)) for row in steady[:1] + steady[-1:])
        raise InputError(
            f"run {wanted.run} has no waveform of {wanted.channel} in this range that was taken with the "
            "machine steady and the sensor sound" + f". It has some from {ends}" * bool(steady)
        )
    if readable[0][1].source == "simulated":
        log.warning("%s: these records are simulated.", labels.place or f"Run {wanted.run}")
    # A gap or a stop of the daemon cuts a snapshot short, and it may then be too short for the model.
    least = min(max(count for _, _, count in readable) / 2, SEGMENT_S * readable[0][1].rate_hz)
    return [
        replace(
            labels,
            signal=partial(signal, row.seq),
            rate_hz=stream.rate_hz,
            rpm=labels.rpm or row.rpm or row.point_rpm,
            file=f"{labels.file or wanted.run}, snapshot {row.seq}",
            channel=wanted.channel,
            place=labels.place or f"run {wanted.run} from snapshot {rows[0].seq}",
            snapshots=(wanted.run, range(rows[0].seq, rows[-1].seq + 1)),
        )
        for row, stream, count in readable
        if count >= least
    ]


def _as_text(time: date | str | None) -> str | None:
    """A `datetime` stands for its millisecond, whereas a date stands for its whole day."""
    if isinstance(time, datetime):
        return time.isoformat(timespec="milliseconds")
    return str(time) if time else None
