"""Named arrays, as MATLAB and NumPy save them: vectors and matrices are columns, a scalar may be the rate."""

import re
from collections.abc import Iterable

from daqd.errors import InputError
from daqd.recordings.contents import HEAD, Column, Contents, Numbers, held

MOST_COLUMNS = 4_096

_RATE = re.compile(r"fs|sr|(?:sampl(?:e|ing)_?)?rate(?:_hz)?|sampl(?:e|ing)_?freq(?:uency)?", re.I)


def as_columns(array: Numbers) -> Numbers:
    """A vector or matrix shaped (columns, samples): time runs along the longer side."""
    array = array.squeeze()
    if array.ndim not in (1, 2) or array.dtype.kind not in "fiu":
        raise InputError(f"it holds {array.dtype} of shape {array.shape}, not a real vector or matrix")
    if array.ndim == 1:
        return array[None]
    if min(array.shape) > MOST_COLUMNS:
        raise InputError(f"a matrix of shape {array.shape} has too many columns")
    return array.T if array.shape[0] >= array.shape[1] else array


def from_variables(variables: Iterable[tuple[str, Numbers]]) -> Contents:
    """Names are paths such as `bearing.gs`. A rate or unit holds for its own struct and those within."""
    rates: dict[str, float] = {}
    units: dict[str, str] = {}
    vectors: list[tuple[str, Numbers]] = []
    for name, array in variables:
        home, _, leaf = name.rpartition(".")
        if array.size == 1:
            if array.dtype.kind in "fiu" and _RATE.fullmatch(leaf):
                rates[home] = float(array.item())
            elif array.dtype.kind == "U" and leaf.lower() in ("unit", "units"):
                units[home] = array.item()
        elif array.size and array.dtype.kind in "fiu" and array.squeeze().ndim <= 2:
            rows = as_columns(array)
            vectors += [(f"{name}_{n}" if len(rows) > 1 else name, row) for n, row in enumerate(rows, 1)]
    columns = []
    for name, vector in vectors:
        homes = [".".join(name.split(".")[:depth]) for depth in range(name.count("."), -1, -1)]
        rate_hz = next((rates[home] for home in homes if home in rates), None)
        unit = next((units[home] for home in homes if home in units), "")
        columns.append(Column(name, unit, vector[:HEAD], len(vector), rate_hz))
    return held(columns, [vector for _, vector in vectors])
