"""Excel workbooks. Each sheet is written out as text, and so is understood as any table is."""

import csv
import re
from dataclasses import replace
from datetime import datetime, time
from operator import itemgetter
from pathlib import Path
from typing import Any
from zipfile import ZipFile, is_zipfile

import numpy as np
from python_calamine import CalamineWorkbook

from daqd.errors import InputError
from daqd.recordings.contents import Column, Contents, Fact, Numbers, held
from daqd.recordings.facts import facts_in, for_all
from daqd.recordings.formats import text
from daqd.recordings.unpacking import Scratch

LARGEST_UNPACKED_MB = 500
MOST_CELLS = 10_000_000
"""In the rectangles that the sheets' cells span, since the library keeps those whole."""
MOST_SHEETS = 100
LAST_ROW = 1_048_576
_LONGEST_REMARKS = 64
"""Beside a longer sheet, one of up to this many rows describes the recording."""
_CELL = re.compile(rb"""r=["']([A-Z]{1,7})(\d{1,10})["'][^>/]*>""")


def contents(path: Path) -> Contents:
    if is_zipfile(path):
        _check_size(path)
    scratch = Scratch()
    with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
        if len(book.sheet_names) > MOST_SHEETS:
            raise InputError(f"the Excel workbook has more than the limit of {MOST_SHEETS} sheets")
        sheets = {
            name: _written(book.get_sheet_by_name(name, load_merged_cells=False), scratch.new_file())
            for name in book.sheet_names
        }
    longest = max((rows for _, rows in sheets.values()), default=0)
    if not longest:
        raise InputError("the Excel workbook is empty")
    tables = {name: each for name, each in sheets.items() if each[1] > _LONGEST_REMARKS or each[1] == longest}
    common = [
        fact for name, (copy, _) in sheets.items() if name not in tables for fact in _remarks(name, copy)
    ]
    columns: list[Column] = []
    arrays: list[Numbers] = []
    notes = []
    for name, (copy, rows) in tables.items():
        try:
            own_columns, own_arrays, own_notes = _loaded(copy)
        except InputError as error:
            if rows == longest:
                raise InputError(f"in the Excel sheet {name!r}, {error}") from error
            own_columns, own_arrays, own_notes = [], [], [f"The sheet {name!r} was left out: {error}."]
        for number, column in enumerate(own_columns, 1):
            title = f"{name}.{column.title or number}" if len(tables) > 1 else column.title
            columns.append(replace(column, title=title, facts=(*column.facts, *common)))
        arrays += own_arrays
        notes += own_notes
        if rows >= LAST_ROW:
            notes.append(f"The sheet {name!r} is full, so Excel may have cut the recording short.")
    return replace(held(columns, arrays), notes=notes)


def _check_size(path: Path) -> None:
    with ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > LARGEST_UNPACKED_MB * 1e6:
            raise InputError(
                f"the Excel workbook unpacks to more than {LARGEST_UNPACKED_MB} MB. Save it as CSV"
            )
        cells = 0
        for name in archive.namelist():
            letters, height, before = {b""}, 0, b""
            with archive.open(name) as member:
                while "sheet" in name.lower() and (data := member.read(1 << 20)):
                    found = _CELL.findall(before + data)
                    letters.update(map(itemgetter(0), found))
                    height = max([height, *map(int, set(map(itemgetter(1), found)))])
                    before = data[-200:]
            last = max(letters, key=lambda column: (len(column), column))
            cells += height * sum((letter - 64) * 26**place for place, letter in enumerate(reversed(last)))
            if cells > MOST_CELLS:
                raise InputError(f"the Excel workbook spans more than {MOST_CELLS:,} cells. Save it as CSV")


def _written(sheet: Any, copy: Path) -> tuple[Path, int]:
    """The sheet as text, and its number of rows."""
    count = 0
    with copy.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, delimiter="\t")
        for count, row in enumerate(sheet.iter_rows() if sheet.height else (), 1):
            is_samples = count > _LONGEST_REMARKS and set(map(type, row)) == {float}
            writer.writerow(row if is_samples else map(_spelled, row))
    return copy, count


def _spelled(cell: Any) -> Any:
    if isinstance(cell, float):
        return int(cell) if cell.is_integer() else cell
    if isinstance(cell, datetime | time):
        return cell.isoformat()
    return " ".join(cell.split()) if isinstance(cell, str) else cell


def _remarks(name: str, copy: Path) -> list[Fact]:
    lines = enumerate(copy.read_text("utf-8").splitlines(), 1)
    return for_all(
        [fact for number, line in lines for fact in facts_in(line, f"row {number} of sheet {name}")]
    )


def _loaded(copy: Path) -> tuple[list[Column], list[Numbers], list[str]]:
    table = text.contents(copy)
    numbers = [number for number, column in enumerate(table.columns) if column.head is not None]
    values = dict(zip(numbers, np.hstack([piece.samples for piece in table.read(numbers)]), strict=True))
    arrays = [values.get(number, np.empty(0)) for number in range(len(table.columns))]
    columns = [
        replace(column, length=len(array)) for column, array in zip(table.columns, arrays, strict=True)
    ]
    return columns, arrays, table.notes
