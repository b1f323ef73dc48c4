"""A recorded life, as snapshots: a folder of files, one long file, or a run in the waveform archive."""

from collections.abc import Generator, Mapping
from os import PathLike
from pathlib import Path
from typing import Any, Protocol

from daqd.errors import InputError
from daqd.recordings.archived import ArchivedLife, ArchivedRun
from daqd.recordings.process_columns import NO_COLUMNS, ProcessColumns
from daqd.recordings.reader import blaming
from daqd.recordings.series import Series
from daqd.signals import Snapshot, Stream


class Life(Protocol):
    stream: Stream
    count: int | None
    """How many snapshots to expect, for a progress bar. Bad files and pauses change it."""
    notes: tuple[str, ...]
    """What the user should know about how it is read. Reading may add to them."""
    settings: Mapping[str, Mapping[str, Any]]
    """For an archived run, the sections of the settings with which it was scored."""

    def snapshots(self, start: int = 0) -> Generator[Snapshot, None, None]:
        """The snapshots from number `start` on, in bounded memory. Close it to stop early."""


def open_life(
    path: str | PathLike[str],
    rate_hz: float | None = None,
    channels: str | None = None,
    interval_s: float | None = None,
    process: ProcessColumns = NO_COLUMNS,
    unit: str | None = None,
) -> Life:
    """`interval_s` is the time from one file to the next, or the length of a long file's snapshots."""
    if interval_s is not None and not 1e-3 <= interval_s <= 1e7:
        raise InputError(f"{interval_s:g} s cannot be the interval between snapshots")
    with blaming(Path(path)):
        archived = ArchivedRun(Path(path)).entries()
    if archived and any(process):
        raise InputError(
            f"{path}: an archived run knows its own process channels, so name no columns for them"
        )
    if archived and unit:
        raise InputError(f"{path}: an archived run is in g already, so leave out --unit")
    if archived:
        return ArchivedLife(archived, rate_hz, channels)
    return Series(Path(path), rate_hz, channels, interval_s, process, unit)
