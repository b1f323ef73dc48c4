"""Where the page finds a snapshot's samples: in the archive, in the daemon's memory or in a recording."""

from collections.abc import Callable
from typing import Protocol, TypeAlias

from daqd.payloads import Result, moment
from daqd.recordings.archivefile import Kind
from daqd.signals import Snapshot, Stream
from daqd.storage.channel_samples import ChannelSamples, archive_entry, channel_samples, read_channel
from daqd.storage.run import Run

Latest: TypeAlias = Callable[[], tuple[Stream, Snapshot] | None]


class Waveforms(Protocol):
    def kind(self, run: Run, seq: int, time: float) -> Kind | None:
        """How much of a snapshot was kept; None if nothing. It opens no file."""

    def read(self, run: Run, result: Result) -> ChannelSamples | None:
        """The samples behind a result, or None. Raises `InputError` if they are damaged."""


class ArchivedWaveforms:
    """The archive, and the snapshot that a daemon still holds, which is whole whatever the archive keeps."""

    def __init__(self, latest: Latest = lambda: None) -> None:
        self._latest = latest

    def kind(self, run: Run, seq: int, time: float) -> Kind | None:
        entry = archive_entry(run.waveform_folder, seq, time)
        return entry.kind if entry else None

    def read(self, run: Run, result: Result) -> ChannelSamples | None:
        if (latest := self._latest()) and moment(latest[1].time) == result.time:
            return channel_samples(latest[0], latest[1].samples, result.channel)
        entry = archive_entry(run.waveform_folder, result.seq, result.time.timestamp())
        return read_channel(entry, result.channel) if entry else None


class RecordedWaveforms:
    """A replayed life, whose files are read again."""

    def __init__(self, waveform: Callable[[int], tuple[Stream, Snapshot] | None]) -> None:
        self._waveform = waveform

    def kind(self, run: Run, seq: int, time: float) -> Kind | None:
        return "whole"

    def read(self, run: Run, result: Result) -> ChannelSamples | None:
        found = self._waveform(result.seq)
        return channel_samples(found[0], found[1].samples, result.channel) if found else None
