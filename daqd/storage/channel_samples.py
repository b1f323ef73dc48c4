"""One channel of one snapshot, read from the archive without listing it or holding the other channels."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from daqd.dsp.tacho import pulse_times
from daqd.recordings.archivefile import ArchiveEntry, Kind, verified_rows
from daqd.signals import Doubles, Samples, Stream

_PIECE = 1 << 18
"""Samples read at a time, since npTDMS scales them in double precision."""
_KINDS: tuple[Kind, ...] = ("capture", "baseline", "whole", "routine")
"""A crash can leave a routine file beside the whole interval that replaces it, so that kind comes last."""


class ChannelSamples(NamedTuple):
    signal: Samples
    rate_hz: float
    tacho: tuple[int, Doubles] | None
    """The first tachometer's pulses in one turn and their times in seconds, if the rig has one."""
    is_routine: bool = False
    """The archive has only the start of the interval."""


def channel_samples(stream: Stream, rows: Iterable[Samples], channel: str) -> ChannelSamples | None:
    """A channel and the tachometer, of a snapshot's rows. None if the stream lacks that channel.

    The channel is copied if it is a view, so that keeping it does not keep the whole snapshot in memory.
    """
    tacho = next((each for each in stream.process if each.kind == "tacho"), None)
    signal, pulses, remaining = None, None, iter(rows)
    for name in stream.units:
        row = next(remaining)
        if name == channel and name in stream.channels:
            signal = np.require(row, requirements="O")
        elif tacho and name == tacho.name:
            pulses = tacho.pulses or 1, pulse_times(row, stream.rate_hz, tacho.pulses)
        del row  # It is freed before the next is read from a file.
    return None if signal is None else ChannelSamples(signal, stream.rate_hz, pulses)


def archive_entry(folder: Path, seq: int, time: float) -> ArchiveEntry | None:
    """The file of the snapshot that has this number and time, unless it was thinned or lost."""
    entries = (ArchiveEntry(seq, round(time, 3), kind, folder) for kind in _KINDS)
    return next((entry for entry in entries if entry.path.exists()), None)


def read_channel(entry: ArchiveEntry, channel: str) -> ChannelSamples | None:
    """None if the file lacks that channel. Raises `InputError` if the file is damaged."""
    with verified_rows(entry.path) as (label, _, rows):
        samples = channel_samples(label.stream, rows, channel)
    return samples and samples._replace(is_routine=entry.kind == "routine")
