"""NumPy's single arrays. Pickled objects are never loaded."""

from pathlib import Path
from typing import Any

import numpy as np

from daqd.recordings.contents import Contents, Numbers
from daqd.recordings.formats.variables import from_variables


class _Mapped:
    """The array or one of its fields, mapped afresh for each piece: a map keeps the pages that were read."""

    def __init__(self, path: Path, field: str | None) -> None:
        self._path, self._field = path, field
        array = self._array()
        self.shape, self.dtype = array.shape, array.dtype

    def __getitem__(self, index: Any) -> Numbers:
        return np.array(self._array()[index])

    def _array(self) -> Numbers:
        array: Numbers = np.lib.format.open_memmap(self._path, mode="r")
        return array[self._field] if self._field else array


def contents(path: Path) -> Contents:
    fields = _Mapped(path, None).dtype.names or (None,)
    return from_variables((field or "", _Mapped(path, field)) for field in fields)
