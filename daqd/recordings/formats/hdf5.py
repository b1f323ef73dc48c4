"""HDF5 files, among them those of MATLAB 7.3 and netCDF-4. Data sets are read in pieces.

Nothing outside the file is read: neither links to other files nor data that is stored in them.
"""

import math
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from daqd.errors import InputError
from daqd.recordings.contents import MOST_COLUMNS, Contents
from daqd.recordings.formats.variables import (
    MATLAB_OBJECT,
    Unreadable,
    check_depth,
    from_variables,
    plain,
    texts,
)
from daqd.recordings.unpacking import check_shrinkage

MOST_OBJECTS = 20_000
LARGEST_CHUNK_MB = 256


def contents(path: Path) -> Contents:
    # The file closes with its last data set. Without a lock it can be read from a share, or while it is open.
    file = h5py.File(path, "r", locking=False)
    return from_variables(_Walk(file, path.stat().st_size).values("", file, 0))


class _Field:
    """One field of a table, sliced like an array."""

    def __init__(self, table: Any, name: str) -> None:
        self._view, self.dtype = table.fields(name), table.dtype[name].base
        self.shape = table.shape + table.dtype[name].shape

    def __getitem__(self, index: Any) -> Any:
        return self._view[index]


class _Walk:
    def __init__(self, file: Any, size: int) -> None:
        self._file, self._size = file, size
        self._objects = count(1)
        self._values = 0

    def values(self, name: str, item: Any, depth: int) -> Iterator[tuple[str, Any]]:
        check_depth(depth)
        if next(self._objects) > MOST_OBJECTS:
            raise InputError(f"it holds more than the limit of {MOST_OBJECTS:,} groups and data sets")
        if "MATLAB_object_decode" in item.attrs:
            yield name, MATLAB_OBJECT
        elif isinstance(item, h5py.Group):
            yield from self._attributes(name, item)
            yield from self._members(name, item, depth)
        elif isinstance(item, h5py.Dataset) and item.size and "MATLAB_empty" not in item.attrs:
            yield from self._attributes(name, item)
            yield from self._data(name, item, depth)

    def _attributes(self, name: str, item: Any) -> Iterator[tuple[str, Any]]:
        for key in item.attrs:
            stored = item.attrs.get_id(key)
            is_text = h5py.check_string_dtype(stored.dtype) is not None
            if stored.shape is not None and (
                is_text or (stored.dtype.kind in "fiu" and math.prod(stored.shape) == 1)
            ):
                value = np.asarray(item.attrs[key])
                yield f"{name}.{key}", texts(value) if is_text else value

    def _members(self, name: str, group: Any, depth: int) -> Iterator[tuple[str, Any]]:
        for key in group:
            if key.startswith("#") or not isinstance(group.get(key, getlink=True), h5py.HardLink):
                continue
            member = group[key]
            # MATLAB keeps an array of structs as one array of references for each field.
            if _refers(member) and "MATLAB_class" not in member.attrs:
                for number, item in enumerate(self._referred(member), 1):
                    yield from self.values(f"{name}_{number}.{key}", item, depth + 1)
            else:
                yield from self.values(f"{name}.{key}".lstrip("."), member, depth + 1)

    def _data(self, name: str, data: Any, depth: int) -> Iterator[tuple[str, Any]]:
        if data.is_virtual or data.external:
            yield name, Unreadable("data that is stored in another file")
            return
        self._values += data.size
        check_shrinkage(self._values, self._size)
        if math.prod(data.chunks or ()) * data.dtype.itemsize > LARGEST_CHUNK_MB * 1e6:
            raise InputError(f"{name} is stored in chunks of more than the limit of {LARGEST_CHUNK_MB} MB")
        if _refers(data):
            items = self._referred(data)
            if all(map(_is_matlab_text, items)):
                yield name, ["".join(_matlab_text(item)) for item in items]
                return
            for number, item in enumerate(items, 1):
                yield from self.values(f"{name}_{number}" if len(items) > 1 else name, item, depth + 1)
        elif _is_matlab_text(data):
            yield name, _matlab_text(data)
        elif h5py.check_string_dtype(data.dtype):
            yield (
                name,
                texts(data[()]) if data.size <= MOST_COLUMNS and data.nbytes < 1e6 else Unreadable("text"),
            )
        elif data.dtype.names == ("real", "imag"):
            yield name, Unreadable("complex numbers, as a spectrum does")
        elif data.dtype.names and data.size == 1 and data.nbytes < 1e6:
            yield from plain(name, np.asarray(data[()]))
        elif data.dtype.names:
            yield from ((f"{name}.{key}", _Field(data, key)) for key in data.dtype.names)
        else:
            yield name, data

    def _referred(self, data: Any) -> list[Any]:
        if data.size > MOST_OBJECTS:
            raise InputError(f"it holds more than the limit of {MOST_OBJECTS:,} cells")
        return [self._file[reference] for reference in np.ravel(data[()]) if reference]


def _refers(item: Any) -> bool:
    return isinstance(item, h5py.Dataset) and h5py.check_ref_dtype(item.dtype) is h5py.Reference


def _is_matlab_text(item: Any) -> bool:
    return bool(item.attrs.get("MATLAB_class") == b"char")


def _matlab_text(data: Any) -> list[str]:
    if "MATLAB_empty" in data.attrs or data.size > 100_000 or data.is_virtual or data.external:
        return [""]
    rows = np.atleast_2d(data[()]).T.astype("<u2")
    return [row.tobytes().decode("utf-16-le", "replace").strip() for row in rows]
