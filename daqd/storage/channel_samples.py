"""One channel of one snapshot, read from the archive without listing it or holding the other channels."""

import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from daqd.dsp.tacho import pulse_times
from daqd.errors import InputError
from daqd.recordings.archivefile import VERSION, Kept, Kind, Label
from daqd.recordings.reader import blaming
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


def archive_entry(folder: Path, seq: int, time: float) -> Kept | None:
    """The file of the snapshot that has this number and time, unless it was thinned or lost."""
    entries = (Kept(seq, round(time, 3), kind, folder) for kind in _KINDS)
    return next((entry for entry in entries if entry.path.exists()), None)


def read_channel(entry: Kept, channel: str) -> ChannelSamples | None:
    """Raises `InputError` for a damaged file. Its checksum covers all rows, so they are read one by one."""
    from daqd.recordings.formats.tdms import opened

    with blaming(entry.path), opened(entry.path) as file, np.errstate(invalid="ignore"):
        if int(file.properties["daqd_format"]) > VERSION:
            raise InputError("its format is newer than this daqd reads. Upgrade daqd")
        text, [group] = file.properties["daqd"], file.groups()
        stream, checksum = Label.model_validate_json(text).stream, zlib.crc32(text.encode())
        if sum(map(len, group.channels())) > entry.path.stat().st_size:
            raise InputError("it is damaged: it claims more samples than it can hold")

        def checked(name: str) -> Samples:
            nonlocal checksum
            row = np.empty(len(group[name]), np.float32)
            for start in range(0, len(row), _PIECE):
                row[start : start + _PIECE] = group[name].read_data(start, _PIECE)
            row += np.float32(0)  # The checksum knows no negative zero.
            checksum = zlib.crc32(row.data, checksum)
            return row

        samples = channel_samples(stream, map(checked, stream.units), channel)
        if f"{checksum:08x}" != file.properties["daqd_crc32"]:
            raise InputError("it is damaged: its checksum is wrong")
    return samples and samples._replace(is_routine=entry.kind == "routine")
