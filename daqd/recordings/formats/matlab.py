"""MATLAB files up to version 7, with their structs and cells. Version 7.3 is HDF5."""

import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from scipy.io.matlab import MatlabOpaque, loadmat, matfile_version

from daqd.recordings.contents import Contents
from daqd.recordings.formats.matlab_size import check_size
from daqd.recordings.formats.variables import MATLAB_OBJECT, check_depth, from_variables, plain, texts


def contents(path: Path) -> Contents:
    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        if matfile_version(file)[0] == 1:
            check_size(file)
        variables = loadmat(file)
    return from_variables(
        found
        for name, value in variables.items()
        if not name.startswith("__")
        for found in _values(name, value)
    )


def _values(name: str, value: Any, depth: int = 0) -> Iterator[tuple[str, Any]]:
    check_depth(depth)
    if isinstance(value, MatlabOpaque):
        yield name, MATLAB_OBJECT
    elif not isinstance(value, np.ndarray):
        return
    elif not value.dtype.hasobject:
        yield from plain(name, value)
    elif value.dtype.names is None and all(_is_text(item) for item in value.flat):
        yield name, ["".join(texts(item)) for item in value.flat]
    else:
        for number, item in enumerate(value.flat, 1):
            home = f"{name}_{number}" if value.size > 1 else name
            if value.dtype.names is None:
                yield from _values(home, item, depth + 1)
            for field in value.dtype.names or ():
                yield from _values(f"{home}.{field}", item[field], depth + 1)


def _is_text(item: Any) -> bool:
    return isinstance(item, np.ndarray) and item.dtype.kind == "U"
