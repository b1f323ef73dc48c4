"""Rows of numbers from bytes, parsed by pyarrow. Rows that it refuses are tidied one by one, or named."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import csv

from daqd.errors import InputError
from daqd.recordings.contents import Numbers
from daqd.recordings.formats.arrow_arrays import floats, nulls
from daqd.recordings.formats.layout import Layout
from daqd.recordings.tables import is_number

_TIDIED_BYTES = 8_192
_WORDS = {"na": "nan", "∞": "inf", "-∞": "-inf", "1.#inf": "inf", "-1.#inf": "-inf"}
_WORDS |= dict.fromkeys(("1.#qnan", "-1.#ind", "-nan(ind)"), "nan")


class BadRowError(InputError):
    """Its message continues "line N"."""

    def __init__(self, message: str, line: bytes) -> None:
        super().__init__(message)
        self.line = line


class RowParser:
    def __init__(self, layout: Layout, stamps: Callable[[int, Any], Numbers]) -> None:
        """`stamps` turns the text of a column of time stamps, given its number, into seconds."""
        self._layout, self._stamps = layout, stamps
        self.numbers = [n for n, kind in enumerate(layout.kinds) if kind in ("number", "empty", "stamp")]
        """The columns that are parsed."""
        self.repeats_header = False
        self._header = {line.text.strip() for line in layout.above}

    def parse(self, data: bytes) -> Numbers:
        """Whole lines as values shaped (columns, rows). Empty cells become NaN; empty rows are skipped."""
        layout = self._layout
        try:
            packed = _single_spaced(data) if layout.delimiter == " " else data
            return self._parsed(packed, layout.delimiter, layout.decimal_marks[0])
        except pa.ArrowInvalid:
            middle = max(data.rfind(b"\n", 0, len(data) // 2), data.rfind(b"\r", 0, len(data) // 2)) + 1
            if len(data) > _TIDIED_BYTES and middle:
                return np.concatenate([self.parse(data[:middle]), self.parse(data[middle:])], axis=1)
            tidy = "".join(map(self._tidied, data.splitlines()))
            return self._parsed(tidy.encode(), "\t", ".")

    def _parsed(self, data: bytes, delimiter: str, mark: str) -> Numbers:
        if not data:
            return np.empty((len(self.numbers), 0))
        kinds = self._layout.kinds
        types = {str(n): pa.string() if kinds[n] == "stamp" else pa.float64() for n in self.numbers}
        # pyarrow's own thread may be the last to let go of its input, which must then not be Python's.
        buffer = pa.allocate_buffer(len(data))
        memoryview(buffer).cast("B")[:] = data
        table = csv.read_csv(
            pa.BufferReader(buffer),
            csv.ReadOptions(
                use_threads=False, block_size=len(data) + 1, column_names=list(map(str, range(len(kinds))))
            ),
            csv.ParseOptions(delimiter=delimiter, quote_char='"' if b'"' in data else False),
            csv.ConvertOptions(
                column_types=types,
                include_columns=list(types),
                decimal_point=mark,
                null_values=[""],
                strings_can_be_null=True,
                quoted_strings_can_be_null=False,
            ),
        )
        values = np.empty((len(types), table.num_rows))
        blank: Any = True
        for row, number, column in zip(values, self.numbers, table.columns, strict=True):
            cells = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
            if not len(cells):
                break
            is_stamp = kinds[number] == "stamp"
            row[:] = self._stamps(number, cells) if is_stamp else floats(cells)
            blank &= nulls(cells) if cells.null_count else False
        return values[:, ~blank] if isinstance(blank, np.ndarray) and blank.any() else values

    def _tidied(self, line: bytes) -> str:
        """The row with tabs and decimal points, as wide as the table. Empty if it is to be skipped."""
        layout = self._layout
        cells, width = layout.cells(line), len(layout.kinds)
        if not any(cells):
            return "nan\n" if width == 1 and b'"' in line else ""
        text = line.decode(layout.encoding, "replace").strip()
        if text in self._header and not layout.is_sample(cells):
            self.repeats_header = True
            return ""
        if any(cells[width:]) or "number" in layout.kinds[len(cells) :]:
            count = sum(kind != "empty" for kind in layout.kinds)
            raise BadRowError(f" has {len(cells)} cells, but the table {count}: {text[:60]!r}", line)
        tidy = [""] * width
        for number in self.numbers:
            cell = "".join(cells[number : number + 1])
            if layout.kinds[number] == "stamp":
                like, fine = "a time", not cell or cell[0].isdigit()
                cell = re.sub(r'[\t"]', " ", cell)
            else:
                cell = _WORDS.get(cell.lower(), cell).replace("\u2212", "-")
                marks = set(cell) & set(".,")
                like, fine = "a number", not cell or (is_number(cell) and marks <= set(layout.decimal_marks))
                cell = cell.replace(",", ".")
            if not fine:
                message = f", column {number + 1}: {cells[number][:40]!r} is not {like} like those around it"
                raise BadRowError(message, line)
            tidy[number] = cell
        return "\t".join(tidy) + "\n"


def _single_spaced(data: bytes) -> bytes:
    """With one space between cells, and none at either end of a line."""
    text = np.frombuffer(b"\n" + data.replace(b"\t", b" "), np.uint8)
    if not (text == ord(" ")).any():
        return data
    spare = (text[1:] == ord(" ")) & (text[:-1] <= ord(" "))
    return bytes(text[1:][~spare].data).replace(b" \n", b"\n").replace(b" \r", b"\r")
