"""NI's TDMS files. Groups that repeat the same channels at later times are parts of one recording."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
from nptdms import TdmsFile
from nptdms.log import log_manager
from nptdms.scaling import get_scaling

from daqd.errors import InputError
from daqd.recordings.contents import (
    HEAD,
    STAMPS,
    STAMPS_UNIT,
    Column,
    Contents,
    Fact,
    Numbers,
    Piece,
    as_seconds,
    spans,
)
from daqd.recordings.facts import facts_of, for_all
from daqd.recordings.formats.tdms_index import ChannelIndex, Chunk, read_index
from daqd.recordings.units import parse_unit

log_manager.set_level(logging.ERROR)

_JITTER_S = 2e-3


@contextmanager
def opened(path: Path) -> Iterator[Any]:
    with path.open("rb") as stream, TdmsFile.open(stream) as file:
        # npTDMS counts up to this number, however large damage has made it.
        channels = [channel for group in file.groups() for channel in group.channels()]
        if any(int(channel.properties.get("NI_Number_Of_Scales", 0)) > 100 for channel in channels):
            raise InputError("it is damaged: a channel claims more than 100 scales")
        yield file


class _Channel:
    """One of npTDMS's channels, with the start times and the huge chunks that the index adds."""

    def __init__(self, path: Path, file: Any, channel: Any, index: ChannelIndex) -> None:
        self._path, self._channel, self._chunks = path, channel, index.chunks
        self.name, self.group, self.length = channel.name, channel.group_name, len(channel)
        self.starts = {first: time for first, time in index.starts.items() if first < self.length}
        self._properties = [channel.properties, file[self.group].properties, file.properties]
        step = float(channel.properties.get("wf_increment", 1.0))  # LabVIEW writes 1 where it does not know.
        unit = parse_unit(str(channel.properties.get("wf_xunit_string", "")))
        self._is_spectrum = bool(unit and unit.kind == "frequency")
        step_s = step * (unit.size if unit and unit.kind == "time" else 1)
        self.rate_hz = float(f"{1 / step_s:.12g}") if 0 < step != 1 else None

    @property
    def start(self) -> float | None:
        """Relative times count from LabVIEW's epoch of 1904."""
        time = next(iter(self.starts.values()), -1.0)
        return time if time >= 0 and "wf_start_time" in self._properties[0] else None

    def values(self, start: int, stop: int) -> Numbers:
        parts = []
        for chunk in self._chunks:
            low, high = max(start, chunk.first), min(stop, chunk.first + chunk.count)
            if low < high:
                parts += [self._channel[start:low]] if start < low else []
                parts.append(self._from_chunk(chunk, low - chunk.first, high - low))
                start = high
        parts += [self._channel[start:stop]] if start < stop else []
        return as_seconds(parts[0] if len(parts) == 1 else np.concatenate(parts))

    def _from_chunk(self, chunk: Chunk, first: int, count: int) -> Numbers:
        size = (count - 1) * chunk.stride + chunk.dtype.itemsize
        data = np.fromfile(self._path, np.uint8, size, offset=chunk.offset + first * chunk.stride)
        raw: Numbers = np.ndarray(count, chunk.dtype, data, strides=chunk.stride)
        scaling = get_scaling(*self._properties)
        return scaling.scale(SimpleNamespace(data=raw, scaler_data=None)) if scaling else raw

    def column(self, length: int, qualified: bool) -> Column:
        own = self._properties[0]
        title = f"{self.group}.{self.name}" if qualified else self.name
        kind = self._channel.dtype.kind if length else "f"
        if kind == "M":
            return Column(title, self.values(0, min(HEAD, self.length)), length, (STAMPS_UNIT,), STAMPS)
        refusal = None
        if kind == "b" or "NI_LineNames" in own:
            refusal = "a digital input"
        elif own.get("DecimationLevel"):
            refusal = "a thinned copy for display"
        elif kind not in "fiu":
            refusal = "text or complex numbers"
        elif self._is_spectrum:
            refusal = "a spectrum"
        facts = _facts(own) + for_all(_facts(self._properties[1]) + _facts(self._properties[2]))
        if self.rate_hz:
            facts.append(Fact("rate", self.rate_hz, "wf_increment"))
        if self.start is not None:
            facts.insert(0, Fact("start", self.start, "wf_start_time"))
        key = next((key for key in ("unit_string", "NI_UnitDescription") if own.get(key)), None)
        if scale := self._unapplied_scale():
            facts = [fact for fact in facts if fact.meaning != "unit"]
            facts.append(Fact("unit", f"raw: its {scale} scale is not applied", "its scaling"))
        elif key:
            facts.insert(0, Fact("unit", str(own[key]), key))
        head = None if self.rate_hz or refusal or not self.length else self.values(0, min(HEAD, self.length))
        return Column(title, head, length, tuple(facts), refusal)

    def _unapplied_scale(self) -> str | None:
        """npTDMS gives the raw values of a channel with a scale that it does not know."""
        for properties in self._properties:
            kinds = [str(value) for key, value in properties.items() if key.endswith("]_Scale_Type")]
            if (
                kinds
                and properties.get("NI_Scaling_Status") != "scaled"
                and properties.get("NI_Number_Of_Scales", 1)
            ):
                return None if get_scaling(*self._properties) else " and ".join(kinds)
        return None


def contents(path: Path) -> Contents:
    def read(wanted: Sequence[int]) -> Iterator[Piece]:
        with opened(path) as file:
            end = None
            for part in _parts(path, file, index):
                channels = [part[number] for number in wanted]
                length, rate_hz = min(channel.length for channel in channels), channels[0].rate_hz
                starts = {first: time for first, time in channels[0].starts.items() if first < length}
                for first, stop in pairwise(sorted({0, *starts, length})):
                    pause_s = 0.0
                    if first in starts and rate_hz:
                        # The host stamps each write, so within a channel small differences are jitter.
                        jitter_s = max((stop - first) / rate_hz / 2, _JITTER_S) if first else _JITTER_S
                        if end is not None and abs(starts[first] - end) > jitter_s:
                            pause_s = starts[first] - end
                        end = starts[first] + (stop - first) / rate_hz
                    for span in spans(stop - first, len(channels)):
                        rows = [channel.values(first + span.start, first + span.stop) for channel in channels]
                        yield Piece(np.stack(rows), pause_s)
                        pause_s = 0.0

    with opened(path) as file:
        index = read_index(path)
        parts = _parts(path, file, index)
        names = [channel.name for channel in parts[0]]
        columns = [
            channel.column(sum(part[number].length for part in parts), names.count(channel.name) > 1)
            for number, channel in enumerate(parts[0])
        ]
        cut_short = file.file_status.incomplete_final_segment
    return Contents(columns, read, ["The file is cut short; what is there was read."] if cut_short else [])


def _parts(path: Path, file: Any, index: dict[str, ChannelIndex]) -> list[list[_Channel]]:
    groups = [
        [_Channel(path, file, channel, index[channel.path]) for channel in group.channels()]
        for group in file.groups()
        if group.channels()
    ]
    if len({tuple((channel.name, channel.rate_hz) for channel in group) for group in groups}) == 1:
        starts = [group[0].start for group in groups]
        if all(a is not None and b is not None and a < b for a, b in pairwise(starts)):
            return groups
    return [[channel for group in groups for channel in group]]


def _facts(properties: dict[str, Any]) -> list[Fact]:
    """What the user's own properties state. NI's are read by name."""
    return [
        fact
        for key, value in properties.items()
        if not key.startswith(("wf_", "NI_", "daqd", "unit_string")) and isinstance(value, str | int | float)
        for fact in facts_of(key, value, f"property {key}")
    ]
