"""Two things about a TDMS file that npTDMS does not tell, read from the headers of its segments.

One is where a channel's start time changes: npTDMS keeps only a property's last value. The other is where
the values of a huge chunk lie, such as a defragmented file has: npTDMS loads a whole chunk to give any part
of it. The layout is that of NI's "TDMS File Format Internal Structure".
"""

import struct
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

LARGEST_CHUNK_BYTES = 32 << 20

_LEAD_IN_BYTES = 28
_HAS_METADATA, _NEW_OBJECTS, _INTERLEAVED, _BIG_ENDIAN = 1 << 1, 1 << 2, 1 << 5, 1 << 6
_NO_DATA, _AS_BEFORE = 0xFFFFFFFF, 0
_SCALER_BYTES = {0x1269: 20, 0x126A: 17, 0x1369: 17}
"""Raw DAQmx data has a longer index, which begins with one of these."""
_STRING, _DOUBLE, _TIME_STAMP = 0x20, 0x0A, 0x44
_TYPES = {1: "i1", 2: "i2", 3: "i4", 4: "i8", 5: "u1", 6: "u2", 7: "u4", 8: "u8", 9: "f4", 10: "f8"}
_TYPES |= {0: "V0", 0x19: "f4", 0x1A: "f8", 0x21: "u1", _TIME_STAMP: "V16", 0x08000C: "c8", 0x10000D: "c16"}
_SECONDS_1904_TO_1970 = 2_082_844_800


class Chunk(NamedTuple):
    """A channel's values in one huge chunk."""

    first: int
    count: int  # type: ignore[assignment]
    offset: int
    stride: int
    dtype: np.dtype[Any]


class _Raw(NamedTuple):
    """What a channel has in each chunk of a segment."""

    count: int  # type: ignore[assignment]
    size: int
    code: int
    is_daqmx: bool = False


@dataclass
class ChannelIndex:
    starts: dict[int, float] = field(default_factory=dict)
    """The times that it states, by the number of the first value that follows each."""
    chunks: list[Chunk] = field(default_factory=list)
    length: int = 0
    raw: _Raw | None = None
    times: dict[bytes, float] = field(default_factory=dict)


def read_index(path: Path) -> dict[str, ChannelIndex]:
    """By the channels' paths."""
    channels: dict[str, ChannelIndex] = defaultdict(ChannelIndex)
    present: dict[str, _Raw | None] = {}
    size, position, previous = path.stat().st_size, 0, b""
    with path.open("rb") as file:
        while file.seek(position) + _LEAD_IN_BYTES <= size:
            lead_in = file.read(_LEAD_IN_BYTES)
            flags = int.from_bytes(lead_in[4:8], "little")
            order = ">" if flags & _BIG_ENDIAN else "<"
            length, metadata_length = struct.unpack(f"{order}QQ", lead_in[12:])
            data = position + _LEAD_IN_BYTES + metadata_length
            position = min(position + _LEAD_IN_BYTES + length, size)
            if data > position:
                break
            if flags & _HAS_METADATA and (metadata := lead_in[4:8] + file.read(metadata_length)) != previous:
                present = {} if flags & _NEW_OBJECTS else present
                present |= _Metadata(metadata[4:], order).objects(channels)
                previous = metadata
            _add_data(channels, present, data, position, order, bool(flags & _INTERLEAVED))
    return channels


class _Metadata:
    def __init__(self, data: bytes, order: str) -> None:
        self._stream, self._order = BytesIO(data), order

    def objects(self, channels: dict[str, ChannelIndex]) -> Iterator[tuple[str, _Raw | None]]:
        for _ in range(self._number()):
            path = self._text().decode(errors="replace")
            channel, index = channels[path], self._number()
            if index not in (_NO_DATA, _AS_BEFORE):
                channel.raw = self._raw(index)
            earlier = dict(channel.times)
            for _ in range(self._number()):
                name, value = self._text(), self._value()
                if name in (b"wf_start_time", b"wf_start_offset") and value is not None:
                    channel.times[name] = value
            if earlier.get(b"wf_start_time", -1) < 0 <= channel.times.get(b"wf_start_time", -1):
                # DAQmx states when a channel began only after its first values.
                channel.starts = {0: sum(channel.times.values())}
            elif channel.times != earlier:
                channel.starts[channel.length] = sum(channel.times.values())
            yield path, None if index == _NO_DATA else channel.raw

    def _raw(self, index: int) -> _Raw:
        code, _, count = self._unpack("IIQ")
        if index in _SCALER_BYTES:
            self._stream.seek(self._number() * _SCALER_BYTES[index], 1)
            return _Raw(
                count, count * sum(self._number() for _ in range(self._number())), code, is_daqmx=True
            )
        return _Raw(count, self._unpack("Q")[0] if code == _STRING else count * int(_TYPES[code][1:]), code)

    def _value(self) -> float | None:
        """A property's value if it is a time or a double."""
        code = self._number()
        if code == _TIME_STAMP:
            fraction, seconds = self._unpack("Qq") if self._order == "<" else self._unpack("qQ")[::-1]
            return float(seconds - _SECONDS_1904_TO_1970 + round(fraction / 2**64, 6))
        if code == _DOUBLE:
            return float(self._unpack("d")[0])
        self._stream.seek(self._number() if code == _STRING else int(_TYPES[code][1:]), 1)
        return None

    def _text(self) -> bytes:
        return self._stream.read(self._number())

    def _number(self) -> int:
        return int(self._unpack("I")[0])

    def _unpack(self, layout: str) -> tuple[Any, ...]:
        return struct.unpack(self._order + layout, self._stream.read(struct.calcsize(self._order + layout)))


def _add_data(
    channels: dict[str, ChannelIndex],
    present: dict[str, _Raw | None],
    start: int,
    end: int,
    order: str,
    interleaved: bool,
) -> None:
    raws = {path: raw for path, raw in present.items() if raw and raw.count}
    is_daqmx = any(raw.is_daqmx for raw in raws.values())
    sizes = [raw.size for raw in raws.values()]
    chunk_bytes = max(sizes) if is_daqmx else sum(sizes)
    if not chunk_bytes:
        return
    count, rest = divmod(end - start, chunk_bytes)
    within = 0
    for path, raw in raws.items():
        channel, each = channels[path], raw.size // raw.count
        stride = chunk_bytes // raw.count if interleaved or is_daqmx else each
        last = min(max((rest if interleaved or is_daqmx else rest - within) // max(stride, 1), 0), raw.count)
        if chunk_bytes > LARGEST_CHUNK_BYTES and not is_daqmx and _TYPES.get(raw.code, "V")[0] != "V":
            dtype = np.dtype(order + _TYPES[raw.code])
            channel.chunks += [
                Chunk(
                    channel.length + number * raw.count,
                    values,
                    start + number * chunk_bytes + within,
                    stride,
                    dtype,
                )
                for number, values in enumerate([raw.count] * count + [last] * bool(last))
            ]
        channel.length += count * raw.count + last
        within += each if interleaved else raw.size
