"""What a MATLAB file would take in memory, found from its tags before anything is loaded.

The layout is that of level 5 in MathWorks' "MAT-File Format". Level 4 has neither compression nor cells.
"""

import math
import struct
import zlib
from collections.abc import Iterator
from typing import BinaryIO

from daqd.errors import InputError
from daqd.recordings.formats import LARGEST_LOADED_MB

MOST_ARRAYS = 200_000
"""Each variable, cell and field of a struct is one."""
MOST_DIMENSIONS = 64

_HEADER_BYTES = 128
_CHUNK_BYTES = 1 << 20
_ELEMENT_BYTES = 200
"""About what the loader keeps for an element besides its values."""
_INT32, _MATRIX, _COMPRESSED = 5, 14, 15
_CONTAINER_CLASSES, _CHAR_CLASS = (1, 2, 3), 4
"""Cell, struct and object; and text, which takes four bytes a character once it is loaded."""


def check_size(file: BinaryIO) -> None:
    """Raises `InputError` as soon as a limit is passed. Damage is left for the loader to name."""
    file.seek(0)
    order = "<" if file.read(_HEADER_BYTES).endswith(b"IM") else ">"
    size = arrays = cells = 0
    while len(tag := file.read(8)) == 8:
        kind, length = struct.unpack(f"{order}II", tag)
        end = file.tell() + length
        if kind != _COMPRESSED:
            file.seek(-8, 1)
        for more_bytes, more_arrays, more_cells in _costs(_Variable(file, end, kind == _COMPRESSED), order):
            size, arrays, cells = size + more_bytes, arrays + more_arrays, cells + more_cells
            if size > LARGEST_LOADED_MB * 1e6:
                raise InputError(
                    f"it unpacks to more than {LARGEST_LOADED_MB} MB. Save it as TDMS, WAV or .npy"
                )
            if max(arrays, cells) > MOST_ARRAYS:
                raise InputError(
                    f"it holds more than {MOST_ARRAYS:,} variables, cells and fields. "
                    "Save the waveforms alone, as vectors or a matrix"
                )
        file.seek(end)


class _Variable:
    """The bytes of one variable, unpacked as they are asked for."""

    def __init__(self, file: BinaryIO, end: int, compressed: bool) -> None:
        self._chunks = _chunks(file, end, compressed)
        self._chunk, self._at = b"", 0

    def read(self, count: int) -> bytes:
        """Fewer only at the end."""
        while len(self._chunk) - self._at < count and (more := next(self._chunks, None)):
            self._chunk, self._at = self._chunk[self._at :] + more, 0
        self._at += count
        return self._chunk[self._at - count : self._at]

    def skip(self, count: int) -> None:
        self._at += count
        while self._at > len(self._chunk) and (more := next(self._chunks, None)):
            self._chunk, self._at = more, self._at - len(self._chunk)


def _chunks(file: BinaryIO, end: int, compressed: bool) -> Iterator[bytes]:
    inflater = zlib.decompressobj()
    while data := file.read(min(_CHUNK_BYTES, end - file.tell())):
        if not compressed:
            yield data
            continue
        while chunk := inflater.decompress(data, _CHUNK_BYTES):
            yield chunk
            data = inflater.unconsumed_tail


def _costs(variable: _Variable, order: str) -> Iterator[tuple[int, int, int]]:
    """For each element, before it is unpacked: its bytes, whether it is an array, and the cells it claims."""
    while len(tag := variable.read(8)) == 8:
        kind, length = struct.unpack(f"{order}II", tag)
        if kind == _MATRIX:
            array_class, count = _class_and_count(variable, order) if length else (0, 0)
            yield 4 * count * (array_class == _CHAR_CLASS), 1, count * (array_class in _CONTAINER_CLASSES)
        elif not kind:
            return
        else:
            length *= kind < 1 << 16  # Else the tag holds a value of up to four bytes itself.
            yield length + _ELEMENT_BYTES, 0, 0
            variable.skip(length + -length % 8)


def _class_and_count(variable: _Variable, order: str) -> tuple[int, int]:
    """Reads the flags and the dimensions with which an array begins."""
    _, _, flags, _, kind, length = struct.unpack(f"{order}6I", variable.read(24))
    if kind != _INT32:  # An object of a class has its name here, and no dimensions.
        variable.skip(0 if kind >= 1 << 16 else length + -length % 8)
        return flags & 0xFF, 1
    if length > 4 * MOST_DIMENSIONS:
        raise InputError(f"it holds an array of more than {MOST_DIMENSIONS} dimensions")
    dimensions = struct.unpack_from(f"{order}{length // 4}I", variable.read(length + -length % 8))
    return flags & 0xFF, math.prod(dimensions)
