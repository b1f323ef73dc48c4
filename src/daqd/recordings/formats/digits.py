"""Rows of numbers from bytes, in one compiled pass that releases the GIL."""

import numpy as np
from numpy.typing import NDArray

from daqd.compiled import kernel

FINE, NOT_A_NUMBER, TOO_FEW_CELLS, TOO_MANY_CELLS = range(4)
NUMBER, SKIPPED, OPTIONAL = range(3)
"""What a column holds. An optional one is numeric, but rows may end before it."""

_TAB, _LF, _CR, _SPACE, _QUOTE, _PLUS, _MINUS, _ZERO, _NINE = b'\t\n\r "+-09'
_A, _E, _F, _I, _N, _Y = b"aefiny"
_LOWER = 0x20
_POWERS = 10.0 ** np.arange(309)


@kernel
def parse_rows(
    text: NDArray[np.uint8],
    delimiter: int,
    mark: int,
    other_mark: int,
    roles: NDArray[np.uint8],
    out: NDArray[np.float64],
) -> tuple[int, int, int, int]:
    """Fill `out`, shaped (columns, rows), from `text`, which must end with a line feed.

    Empty cells become NaN and rows of only empty cells are skipped. It stops when `out` is full or at a bad
    row, and returns the rows filled, the offset of the next row, what is wrong with it, and in which column.
    """
    width = len(roles)
    at = row = 0
    while at < len(text) and row < out.shape[1]:
        line = at
        column = 0
        filled = False
        while True:
            byte = text[at]
            quoted = False
            while (byte in (_SPACE, _TAB) and (byte != delimiter or byte == _SPACE)) or (
                byte == _QUOTE and not quoted
            ):
                quoted |= byte == _QUOTE
                at += 1
                byte = text[at]
            cell = at
            value = np.nan
            if column < width and roles[column] == SKIPPED:
                while byte not in (_LF, _CR) and (quoted or byte != delimiter):
                    quoted ^= byte == _QUOTE
                    at += 1
                    byte = text[at]
            else:
                sign = -1.0 if byte == _MINUS else 1.0
                if byte in (_MINUS, _PLUS):
                    at += 1
                    byte = text[at]
                mantissa = exponent = digits = 0
                fraction = 0
                while True:
                    if _ZERO <= byte <= _NINE:
                        if mantissa < 10**17:
                            mantissa = mantissa * 10 + (int(byte) - _ZERO)
                            exponent -= fraction
                        else:
                            exponent += 1 - fraction
                        digits += 1
                    elif byte in (mark, other_mark) and not fraction and (quoted or byte != delimiter):
                        fraction = 1
                    else:
                        break
                    at += 1
                    byte = text[at]
                if digits:
                    if byte | _LOWER == _E:
                        negative = text[at + 1] == _MINUS
                        at += 2 if negative or text[at + 1] == _PLUS else 1
                        if not _ZERO <= text[at] <= _NINE:
                            return row, line, NOT_A_NUMBER, column
                        power = 0
                        while _ZERO <= text[at] <= _NINE:
                            power = min(power * 10 + (int(text[at]) - _ZERO), 9_999)
                            at += 1
                        exponent += -power if negative else power
                    scale = _POWERS[min(abs(exponent), 308)]
                    value = sign * (mantissa / scale if exponent < 0 else mantissa * scale)
                elif byte | _LOWER == _N and text[at + 1] | _LOWER == _A:
                    at += 3 if text[at + 2] | _LOWER == _N else 2
                elif byte | _LOWER == _I and text[at + 1] | _LOWER == _N and text[at + 2] | _LOWER == _F:
                    at += (
                        8
                        if at + 8 < len(text) and text[at + 3] | _LOWER == _I and text[at + 7] | _LOWER == _Y
                        else 3
                    )
                    value = sign * np.inf
                elif at > cell:
                    return row, line, NOT_A_NUMBER, column
            empty = at == cell
            if quoted and text[at] == _QUOTE:
                at += 1
            end = at
            while text[at] in (_SPACE, _TAB) and (text[at] != delimiter or delimiter == _SPACE):
                at += 1
            byte = text[at]
            last = byte in (_LF, _CR)
            parted = at > end if delimiter == _SPACE else byte == delimiter
            if column >= width and not (empty and (last or parted)):
                return row, line, TOO_MANY_CELLS, column
            if not (last or parted):
                return row, line, NOT_A_NUMBER, column
            if column < width:
                out[column, row] = value
            filled |= not empty or (quoted and width == 1)
            column += 1
            if last or delimiter != _SPACE:
                at += 1
            if last:
                break
        if filled:
            for rest in range(column, width):
                if roles[rest] == NUMBER:
                    return row, line, TOO_FEW_CELLS, column
                out[rest, row] = np.nan
            row += 1
    return row, at, FINE, 0
