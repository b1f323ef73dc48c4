"""pyarrow's arrays as NumPy's. Its own `to_numpy` imports pandas, which takes 60 MB and much time."""

from typing import Any

import numpy as np

from daqd.recordings.contents import Numbers


def floats(cells: Any) -> Numbers:
    """An array of doubles, with NaN for its nulls."""
    values = np.frombuffer(cells.buffers()[1], np.float64, len(cells), 8 * cells.offset)
    return np.where(nulls(cells), np.nan, values) if cells.null_count else values


def nulls(cells: Any) -> Numbers:
    """For an array that has some."""
    valid = np.unpackbits(np.frombuffer(cells.buffers()[0], np.uint8), bitorder="little")
    found: Numbers = valid[cells.offset : cells.offset + len(cells)] == 0
    return found
