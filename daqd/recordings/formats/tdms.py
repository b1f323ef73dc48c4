"""NI's TDMS files. Groups that repeat the same channels at later times are parts of one recording."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from nptdms import TdmsFile
from nptdms.log import log_manager

from daqd.errors import InputError
from daqd.recordings.contents import HEAD, Column, Contents, Piece, spans
from daqd.recordings.formats.tdms_chunks import shorten_chunks

log_manager.set_level(logging.ERROR)


@contextmanager
def opened(path: Path) -> Iterator[Any]:
    with path.open("rb") as stream, TdmsFile.open(stream) as file:
        # npTDMS counts up to this number, however large damage has made it.
        channels = [channel for group in file.groups() for channel in group.channels()]
        if any(int(channel.properties.get("NI_Number_Of_Scales", 0)) > 100 for channel in channels):
            raise InputError("it is damaged: a channel claims more than 100 scales")
        shorten_chunks(file)
        yield file


def contents(path: Path) -> Contents:
    def read(wanted: Sequence[int]) -> Iterator[Piece]:
        with opened(path) as file:
            end = None
            for part in _parts(file):
                channels = [part[number] for number in wanted]
                length = min(len(channel) for channel in channels)
                start, rate_hz = _start(channels[0]), columns[wanted[0]].rate_hz
                pause_s = 0.0
                if start is not None and rate_hz:
                    pause_s = start - end if end is not None and abs(start - end) > 2e-3 else 0.0
                    end = start + length / rate_hz
                for span in spans(length, len(channels)):
                    yield Piece(np.stack([channel[span] for channel in channels]), pause_s)
                    pause_s = 0.0

    with opened(path) as file:
        parts = _parts(file)
        names = [channel.name for channel in parts[0]]
        columns = [
            _column(channel, sum(len(part[number]) for part in parts), names.count(channel.name) > 1)
            for number, channel in enumerate(parts[0])
        ]
        cut_short = file.file_status.incomplete_final_segment
    return Contents(columns, read, ("The file is cut short; what is there was read.",) if cut_short else ())


def _parts(file: Any) -> list[list[Any]]:
    groups = [group.channels() for group in file.groups() if group.channels()]
    if len({tuple((channel.name, _rate(channel)) for channel in group) for group in groups}) == 1:
        starts = [_start(group[0]) for group in groups]
        if all(a is not None and b is not None and a < b for a, b in pairwise(starts)):
            return groups
    return [[channel for group in groups for channel in group]]


def _rate(channel: Any) -> float | None:
    step_s = float(channel.properties.get("wf_increment", 1.0))  # LabVIEW writes 1 where it does not know.
    return float(f"{1 / step_s:.12g}") if 0 < step_s != 1 else None


def _start(channel: Any) -> float | None:
    stamp = channel.properties.get("wf_start_time")
    if not isinstance(stamp, np.datetime64):
        return None
    seconds = float(stamp.astype("datetime64[us]").astype(np.int64)) / 1e6
    # Relative times count from LabVIEW's epoch of 1904.
    return seconds + float(channel.properties.get("wf_start_offset", 0.0)) if seconds >= 0 else None


def _column(channel: Any, length: int, qualified: bool) -> Column:
    properties = channel.properties
    kind = channel.dtype.kind if length else "f"
    refusal = None
    if kind == "b" or "NI_LineNames" in properties:
        refusal = "a digital input"
    elif properties.get("DecimationLevel"):
        refusal = "a thinned copy for display"
    elif kind not in "fiu":
        refusal = "text, dates or complex numbers"
    elif str(properties.get("wf_xunit_string", "")).lower() == "hz":
        refusal = "a spectrum"
    rate_hz = _rate(channel)
    return Column(
        title=f"{channel.group_name}.{channel.name}" if qualified else channel.name,
        unit=str(properties.get("unit_string") or properties.get("NI_UnitDescription") or ""),
        head=None if rate_hz or refusal or not length else channel[:HEAD],
        length=length,
        rate_hz=rate_hz,
        time=_start(channel),
        refusal=refusal,
    )
