"""Rows of numbers from bytes, in one compiled pass that releases the GIL.

Every scan stops at a line feed, and the text must end with one: that is what keeps each index in bounds.
Hot indexes are unsigned, which spares the test for a negative one.
"""

from typing import TypeAlias

import numpy as np
from numba import njit
from numpy.typing import NDArray

from daqd.compiled import kernel

Text: TypeAlias = NDArray[np.uint8]

FINE, BAD_CELL, TOO_FEW_CELLS, TOO_MANY_CELLS = range(4)
NUMBER, OPTIONAL, SKIPPED, STAMP = range(4)
"""What a column holds. An optional one is numeric, but rows may end before it. A stamp is skipped, but may
not begin with a letter, as a row of totals does."""

_TAB, _LF, _CR, _SPACE, _QUOTE, _PLUS, _MINUS, _ZERO, _NINE, _E = b'\t\n\r "+-09e'
_LOWER = 0x20
_NAN, _NA, _INF, _INFINITY = (int.from_bytes(word) for word in (b"nan", b"na", b"inf", b"infinity"))
_POWERS = 10.0 ** np.arange(309)


@kernel
def parse_rows(
    text: Text, delimiter: int, marks: tuple[int, int], roles: NDArray[np.uint8], out: NDArray[np.float64]
) -> tuple[int, int, int, int]:
    """Fill `out`, shaped (columns, rows). `marks` are the decimal marks; a space stands for any white space.

    Empty cells become NaN and rows of only empty cells are skipped. It stops when `out` is full or at a bad
    row, and returns the rows filled, the offset of the next row, what is wrong with it, and in which column.
    """
    width = len(roles)
    tab = _SPACE if delimiter == _TAB else _TAB
    at = row = 0
    while at < len(text) and row < out.shape[1]:
        line, column, filled, last = at, 0, False, False
        while not last:
            while text[np.uintp(at)] == _SPACE or text[np.uintp(at)] == tab:
                at += 1
            quoted = text[np.uintp(at)] == _QUOTE
            cell = at = at + quoted
            role = roles[column] if column < width else OPTIONAL
            value = np.nan
            if role >= SKIPPED:
                if role == STAMP and text[at] > _NINE and text[at] != delimiter:
                    return row, line, BAD_CELL, column
                inside = quoted
                while text[at] != _LF and text[at] != _CR and (inside or text[at] != delimiter):
                    inside ^= quoted and text[at] == _QUOTE
                    at += 1
            else:
                value, at = _number(text, at, marks, -1 if quoted else delimiter)
            empty = at == cell
            at += quoted and text[at] == _QUOTE
            end = at
            while text[np.uintp(at)] == _SPACE or text[np.uintp(at)] == tab:
                at += 1
            byte = text[np.uintp(at)]
            last = (byte == _LF) | (byte == _CR)
            if column >= width and not empty:
                return row, line, TOO_MANY_CELLS, column
            if last or byte == delimiter:
                at += 1
            elif delimiter != _SPACE or at == end:
                return row, line, BAD_CELL if column < width else TOO_MANY_CELLS, column
            if column < width:
                out[np.uintp(column), np.uintp(row)] = value
            filled |= not empty or (quoted and width == 1)
            column += 1
        if filled:
            for rest in range(column, width):
                if roles[rest] == NUMBER:
                    return row, line, TOO_FEW_CELLS, column
                out[rest, row] = np.nan
            row += 1
    return row, at, FINE, 0


@njit(inline="always")  # type: ignore[untyped-decorator]
def _number(text: Text, start: int, marks: tuple[int, int], delimiter: int) -> tuple[float, int]:
    """The number that begins here, and where it ends; NaN and `start` where there is none."""
    byte = text[np.uintp(start)]
    sign = 1.0 - 2.0 * (byte == _MINUS)
    at = first = start + ((byte == _MINUS) | (byte == _PLUS))
    mantissa, exponent = 0.0, 0
    while _ZERO <= text[np.uintp(at)] <= _NINE:
        mantissa = mantissa * 10 + (text[np.uintp(at)] - _ZERO)
        at += 1
    byte = text[np.uintp(at)]
    marked = (byte == marks[0] or byte == marks[1]) and byte != delimiter
    if marked:
        at += 1
        while _ZERO <= text[np.uintp(at)] <= _NINE:
            mantissa = mantissa * 10 + (text[np.uintp(at)] - _ZERO)
            exponent -= 1
            at += 1
    if at - first == marked:
        word = 0
        while at - first < 8 and text[at] > _NINE and text[at] != delimiter:
            word = word << 8 | int(text[at]) | _LOWER
            at += 1
        if word in (_INF, _INFINITY):
            return sign * np.inf, at
        return np.nan, at if word in (_NAN, _NA) else start
    if text[np.uintp(at)] | _LOWER == _E:
        negative = text[at + 1] == _MINUS
        at = first = at + 1 + (negative or text[at + 1] == _PLUS)
        power = 0
        while _ZERO <= text[at] <= _NINE:
            power = min(power * 10 + (int(text[at]) - _ZERO), 9_999)
            at += 1
        if at == first:
            return np.nan, start
        exponent += -power if negative else power
    scale = _POWERS[np.uintp(min(abs(exponent), 308))]
    return sign * (mantissa / scale if exponent < 0 else mantissa * scale), at
