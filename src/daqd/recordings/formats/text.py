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

_ROLES = {"number": digits.NUMBER, "text": digits.SKIPPED, "empty": digits.OPTIONAL}


def contents(path: Path) -> Contents:
    size = path.stat().st_size
    with path.open("rb") as file:
        opening = file.read(min(size, CHUNK_BYTES))
    layout = find_layout(opening)
    first, used = _parse(path, layout, opening[layout.start :], layout.start, last=len(opening) == size)
    rest = layout.start + used

    def read(wanted: Sequence[int]) -> Iterator[Piece]:
        yield Piece(first[list(wanted)])
        offset = rest
        while offset < size:
            with path.open("rb") as file:
                file.seek(offset)
                data = file.read(CHUNK_BYTES)
            values, used = _parse(path, layout, data, offset, last=len(data) < CHUNK_BYTES)
            yield Piece(values[list(wanted)])
            offset += used

    length = round(first.shape[1] * max(1.0, (size - layout.start) / used))
    columns = []
    for number, kind in enumerate(layout.kinds):
        title, unit, head = layout.titles[number], layout.units[number], first[number, :HEAD]
        if kind == "text":
            times = _stamps(opening[layout.start : OPENING_BYTES], layout.delimiter, number)
            columns.append(Column(title, "s", times, refusal="text"))
        else:
            refusal = "empty cells" if kind == "empty" and not title and np.isnan(head).all() else None
            columns.append(Column(title, unit, head, length, layout.rate_hz, refusal=refusal))
    return Contents(columns, read)


def _parse(path: Path, layout: Layout, data: bytes, offset: int, last: bool) -> tuple[Numbers, int]:
    """The values in the first whole lines of `data`, and how many bytes they took."""
    if last and not data.endswith(b"\n"):
        data += b"\n"
    elif not last:
        end = max(data.rfind(b"\n"), data.rfind(b"\r"))
        if end < 0:
            raise InputError("its lines are too long. Samples must run down the rows, one column per channel")
        data = data[:end] + b"\n"
    text = np.frombuffer(data, np.uint8)
    roles = np.array([_ROLES[kind] for kind in layout.kinds], np.uint8)
    marks = layout.decimal_marks
    lines = np.count_nonzero(text == ord("\n" if data.find(b"\n") < len(data) - 1 else "\r")) + 1
    out = np.empty((len(roles), min(int(lines), 2 * PIECE // len(roles) + 1)))
    rows, used, fault, column = digits.parse_rows(
        text, ord(layout.delimiter), ord(marks[0]), ord(marks[-1]), roles, out
    )
    if fault:
        line = decode(re.split(rb"[\r\n]", data[used : used + OPENING_BYTES], maxsplit=1)[0])
        cells = split(line, layout.delimiter)
        where = f"line {_line_number(path, offset + used)}"
        if fault == digits.NOT_A_NUMBER:
            cell = cells[min(column, len(cells) - 1)]
            raise InputError(
                f"{where}, column {column + 1}: {cell[:40]!r} is not a number like those around it"
            )
        raise InputError(f"{where} has {len(cells)} cells where the table has {len(roles)}: {line[:60]!r}")
    return out[:, :rows], used


def _line_number(path: Path, offset: int) -> int:
    feeds = returns = 0
    with path.open("rb") as file:
        while offset > 0 and (data := file.read(min(offset, CHUNK_BYTES))):
            feeds, returns, offset = (
                feeds + data.count(b"\n"),
                returns + data.count(b"\r"),
                offset - len(data),
            )
    return (feeds or returns) + 1


def _stamps(rows: bytes, delimiter: str, number: int) -> Numbers | None:
    """The times in a column of ISO 8601 dates and times, or of times of day."""
    seconds = []
    try:
        for line in filter(str.strip, decode(rows).splitlines()[:-1]):
            cell = split(line, delimiter)[number]
            time = datetime.fromisoformat(f"1970-01-01T{cell}" if cell[2:3] == ":" else cell)
            seconds.append(time.replace(tzinfo=time.tzinfo or UTC).timestamp())
    except (ValueError, IndexError):
        return None
    return np.array(seconds)
