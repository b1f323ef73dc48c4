"""Delimited text as people save it: any usual delimiter, title rows, blank rows and decimal commas."""

import csv
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TextIO

from daqd.errors import InputError

DELIMITERS = "\t;|,"
LARGEST_TABLE_MB = 64
MOST_ROWS, MOST_COLUMNS, MOST_CELLS = 100_000, 1_000, 2_000_000
LONGEST_LINE = 200_000
MOST_LINES = 1_100_000
"""Blank ones included: a spreadsheet may save all of its 1,048,576 rows."""

_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252", "gb18030")
"""The encodings to consider.

With more, the `²` of a unit would be mistaken for a letter of another script.
"""
_NOT_TEXT = "it is not text. Save it as CSV"
_NUMBER = re.compile(r"[+-]?(?:(?:\d+[.,]?\d*|[.,]\d+)(?:e[+-]?\d+)?|nan|inf(?:inity)?)", re.I | re.ASCII)


@dataclass(frozen=True)
class Row:
    line: int
    """1-based line number in the file."""
    cells: dict[str, str]
    """By the column's title in lower case, with `_` for spaces. Every title of the header is there."""


def encoding_of(data: bytes) -> str | None:
    """None for what is not text."""
    if data.isascii() and b"\0" not in data:
        return "utf-8"
    import chardet

    return chardet.detect(data, include_encodings=_ENCODINGS, prefer_superset=True)["encoding"]


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def parse_number(cell: str) -> float:
    """A number with a decimal point or comma. `12,000`, which has two readings, is refused."""
    if not is_number(cell):
        raise InputError(f"{cell!r} is not a number")
    if re.fullmatch(r"[+-]?[1-9]\d{0,2},\d{3}", cell):
        decimal = float(cell.replace(",", "."))
        fraction = f"{decimal:g}" if cell.endswith("0") else f"{decimal:.4f}"
        raise InputError(f"{cell!r} is ambiguous: write {cell.replace(',', '')} or {fraction}")
    return float(cell.replace(",", "."))


def split(line: str, delimiter: str) -> list[str]:
    """The cells of one line, unquoted and stripped. The delimiter " " stands for any run of white space."""
    if delimiter == " ":
        line = " ".join(line.split())
    if '"' not in line:
        return [cell.strip() for cell in line.split(delimiter)]
    return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))]


def read_rows(path: Path, required: Collection[str]) -> list[Row]:
    """The rows below the first line that has all the `required` titles."""
    try:
        if path.stat().st_size > LARGEST_TABLE_MB << 20:
            raise InputError(f"it is larger than {LARGEST_TABLE_MB} MB")
        with path.open("rb") as stream:
            opening = stream.read(1 << 20)
        if opening.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0")):
            raise InputError("it is an Excel workbook or another archive. Save it as CSV")
        with path.open(encoding=encoding_of(opening), errors="replace") as file:
            return _rows(_lines(file), required)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except (InputError, csv.Error) as error:
        raise InputError(f"{path}: {error}") from error


def _lines(file: TextIO) -> Iterator[str]:
    for number, line in enumerate(iter(lambda: file.readline(LONGEST_LINE + 1), ""), 1):
        if "\0" in line:
            raise InputError(_NOT_TEXT)
        if len(line) > LONGEST_LINE:
            raise InputError(f"line {number} is longer than the limit of {LONGEST_LINE:,} characters")
        if number > MOST_LINES:
            raise InputError(f"it has more than the limit of {MOST_LINES:,} lines")
        yield line


def _rows(lines: Iterator[str], required: Collection[str]) -> list[Row]:
    start, delimiter, titles = _header(lines, required)
    columns = {title: number for number, title in enumerate(titles)}
    if len(columns) > MOST_COLUMNS:
        raise InputError(f"it has {len(titles):,} columns, more than the limit of {MOST_COLUMNS:,}")
    most_rows = min(MOST_ROWS, MOST_CELLS // len(columns))
    rows: list[Row] = []
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    for record in reader:
        if not "".join(record).strip():
            continue
        line = start + reader.line_num
        if "".join(record[len(titles) :]).strip():
            raise InputError(f"line {line} has {len(record)} cells, but the header has {len(titles)}")
        if len(rows) == most_rows:
            raise InputError(f"it has more than the limit of {most_rows:,} rows of {len(columns):,} columns")
        cells = {title: record[at].strip() if at < len(record) else "" for title, at in columns.items()}
        rows.append(Row(line, cells))
    return rows


def _header(lines: Iterator[str], required: Collection[str]) -> tuple[int, str, list[str]]:
    fewest_missing = list(required)
    for number, line in enumerate(islice(lines, 100), 1):
        for delimiter in DELIMITERS:
            titles = ["_".join(cell.lower().split()) for cell in split(line.rstrip("\n"), delimiter)]
            missing = [title for title in required if title not in titles]
            if not missing:
                if twice := [title for title in required if titles.count(title) > 1]:
                    raise InputError(f"line {number} has the column {twice[0]} twice")
                return number, delimiter, titles
            fewest_missing = min(fewest_missing, missing, key=len)
    raise InputError(f"no column named {', '.join(fewest_missing)}; the header needs {', '.join(required)}")
