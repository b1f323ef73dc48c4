"""Tables of samples in delimited text, one row per sample, read a few megabytes at a time."""

import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from daqd.errors import InputError
from daqd.recordings.contents import HEAD, PIECE, Column, Contents, Numbers, Piece
from daqd.recordings.formats import digits
from daqd.recordings.formats.layout import OPENING_BYTES, Layout, find_layout
from daqd.recordings.tables import decode, split

CHUNK_BYTES = 4 << 20

_ROLES = {"number": digits.NUMBER, "empty": digits.OPTIONAL, "text": digits.SKIPPED, "stamp": digits.STAMP}


def contents(path: Path) -> Contents:
    size = path.stat().st_size
    with path.open("rb", buffering=0) as file:
        opening = file.read(min(size, CHUNK_BYTES))
    layout = find_layout(opening)
    first, used = _parse(path, layout, opening[layout.start :], layout.start, last=len(opening) == size)
    rest = layout.start + used

    def read(wanted: Sequence[int]) -> Iterator[Piece]:
        low = wanted[0]
        rows = slice(low, low + len(wanted)) if list(wanted) == [*range(low, low + len(wanted))] else wanted
        yield Piece(first[rows, :])
        offset = rest
        while offset < size:
            with path.open("rb") as file:
                file.seek(offset)
                data = file.read(CHUNK_BYTES)
            values, used = _parse(path, layout, data, offset, last=len(data) < CHUNK_BYTES)
            yield Piece(values[rows, :])
            offset += used

    length = round(first.shape[1] * max(1.0, (size - layout.start) / used))
    columns = []
    for number, kind in enumerate(layout.kinds):
        title, unit, head = layout.header.titles[number], layout.header.units[number], first[number, :HEAD]
        if kind == "text":
            columns.append(Column(title, refusal="text"))
        elif kind == "stamp":
            times = _stamps(opening[layout.start : OPENING_BYTES], layout.delimiter, number)
            columns.append(Column(title, "s", times, refusal="dates or times"))
        else:
            refusal = "empty cells" if kind == "empty" and not title and np.isnan(head).all() else None
            columns.append(Column(title, unit, head, length, layout.header.rate_hz, refusal=refusal))
    return Contents(columns, read)


def _parse(path: Path, layout: Layout, data: bytes, offset: int, last: bool) -> tuple[Numbers, int]:
    """The values in the first whole lines of `data`, and how many bytes they took."""
    if not data.endswith(b"\n"):
        end = len(data) if last else max(data.rfind(b"\n"), data.rfind(b"\r"))
        if end < 0:
            raise InputError("its lines are too long. Samples must run down the rows, one column per channel")
        data = data[:end] + b"\n"
    text = np.frombuffer(data, np.uint8)
    roles = np.array([_ROLES[kind] for kind in layout.kinds], np.uint8)
    marks = ord(layout.decimal_marks[0]), ord(layout.decimal_marks[-1])
    lines = int(np.count_nonzero(text == ord("\n" if data.find(b"\n") < len(data) - 1 else "\r")))
    out = np.empty((len(roles), min(lines, 2 * PIECE // len(roles)) + 1))
    rows, used, fault, column = digits.parse_rows(text, ord(layout.delimiter), marks, roles, out)
    if not fault:
        return out[:, :rows], used
    line = decode(re.split(rb"[\r\n]", data[used : used + OPENING_BYTES], maxsplit=1)[0])
    cells = split(line, layout.delimiter)
    where = f"line {_line_number(path, offset + used)}"
    if fault != digits.BAD_CELL:
        raise InputError(f"{where} has {len(cells)} cells, but the table {len(roles)}: {line[:60]!r}")
    cell, like = cells[min(column, len(cells) - 1)], "a time" if roles[column] == digits.STAMP else "a number"
    raise InputError(f"{where}, column {column + 1}: {cell[:40]!r} is not {like} like those around it")


def _line_number(path: Path, offset: int) -> int:
    feeds = returns = 0
    with path.open("rb") as file:
        while offset > 0 and (data := file.read(min(offset, CHUNK_BYTES))):
            feeds += data.count(b"\n")
            returns += data.count(b"\r")
            offset -= len(data)
    return (feeds or returns) + 1


def _stamps(rows: bytes, delimiter: str, number: int) -> Numbers | None:
    """Seconds since 1970 for ISO 8601 stamps. Other dates are ambiguous: only their time of day counts."""
    seconds = []
    for line in decode(rows).splitlines()[:-1]:
        cell = "".join(split(line, delimiter)[number : number + 1])
        try:
            time = datetime.fromisoformat(cell)
            seconds.append(time.replace(tzinfo=time.tzinfo or UTC).timestamp())
        except ValueError:
            if match := re.search(r"(\d\d?):(\d\d):(\d\d(?:\.\d+)?)", cell.replace(",", ".")):
                seconds.append(int(match[1]) * 3600 + int(match[2]) * 60 + float(match[3]))
            elif cell:
                return None
    return np.array(seconds)
