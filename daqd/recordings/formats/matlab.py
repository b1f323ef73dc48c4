"""MATLAB files up to version 7, with their structs and cells."""

import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from scipy.io.matlab import loadmat, matfile_version

from daqd.errors import InputError
from daqd.recordings.contents import Contents, Numbers
from daqd.recordings.formats.matlab_size import check_size
from daqd.recordings.formats.variables import from_variables

DEEPEST = 16


def contents(path: Path) -> Contents:
    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        level, _ = matfile_version(file)
        if level == 2:
            raise InputError("MATLAB 7.3 files are not read. In MATLAB, save it again with the option '-v7'")
        if level == 1:
            check_size(file)
        variables = loadmat(file)
    return from_variables(
        found
        for name, value in variables.items()
        if not name.startswith("__")
        for found in _arrays(name, value)
    )


def _arrays(name: str, value: Any, depth: int = 0) -> Iterator[tuple[str, Numbers]]:
    if depth > DEEPEST:
        raise InputError(f"its structs are nested more than {DEEPEST} deep")
    if not isinstance(value, np.ndarray):
        return
    if not value.dtype.hasobject:
        yield name, value
        return
    for number, item in enumerate(value.flat, 1):
        home = f"{name}_{number}" if value.size > 1 else name
        if value.dtype.names is None:
            yield from _arrays(home, item, depth + 1)
        for field in value.dtype.names or ():
            yield from _arrays(f"{home}.{field}", item[field], depth + 1)
