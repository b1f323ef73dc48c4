"""Tables of samples in delimited text, one row per sample, read a few megabytes at a time."""

import re
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from pathlib import Path

from daqd.errors import InputError
from daqd.recordings.contents import (
    HEAD,
    MOST_COLUMNS,
    STAMPS,
    STAMPS_UNIT,
    Column,
    Contents,
    Numbers,
    Piece,
)
from daqd.recordings.formats.layout import OPENING_BYTES, SHORTEST_RUN, Layout, find_layout
from daqd.recordings.formats.rows import BadRowError, RowParser
from daqd.recordings.formats.stamps import StampReader
from daqd.recordings.tables import is_number
from daqd.recordings.unpacking import Scratch

CHUNK_BYTES = 4 << 20
LARGEST_ACROSS_MB = 32
"""The limit for a file whose samples run along its rows, which is turned in memory."""
_SHORTEST_ACROSS = 256
_MOST_FOOTER_LINES = 200
_REPEATED = "Its header occurs again among the samples, so it may be several recordings. They were joined."


class _Table:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._scratch = Scratch()
        self.notes: list[str] = []
        opening = self._read(0, CHUNK_BYTES)
        if turned := _turned(opening, path):
            self._path = self._scratch.new_file()
            self._path.write_bytes(turned)
            self.notes.append("Its samples run along its rows, so each row is a channel.")
            opening = self._read(0, CHUNK_BYTES)
        self.layout, self.header = find_layout(opening)
        if len(self.layout.kinds) > MOST_COLUMNS:
            raise InputError(f"it has more than {MOST_COLUMNS:,} columns. Samples must run down the rows")
        self._parser = RowParser(self.layout, StampReader())
        self.numbers = self._parser.numbers
        size = self._path.stat().st_size
        tail = max(size - OPENING_BYTES, self.layout.start)
        self._end = tail + self._samples_in(
            opening[tail:] if size == len(opening) else self._read(tail, size - tail)
        )
        self.first, used = self._parse(opening[self.layout.start : self._end], self.layout.start)
        self._rest = self.layout.start + used
        self.length = round(self.first.shape[1] * max(1.0, (self._end - self.layout.start) / max(used, 1)))

    def pieces(self, wanted: Sequence[int]) -> Iterator[Piece]:
        places = [self.numbers.index(number) for number in wanted]
        adjacent = places == [*range(places[0], places[0] + len(places))]
        rows = slice(places[0], places[-1] + 1) if adjacent else places
        yield Piece(self.first[rows, :])
        offset = self._rest
        while offset < self._end:
            values, used = self._parse(self._read(offset, min(CHUNK_BYTES, self._end - offset)), offset)
            yield Piece(values[rows, :])
            offset += used

    def _read(self, offset: int, count: int) -> bytes:
        with self._path.open("rb") as file:
            count = min(count, file.seek(0, 2) - offset)
            file.seek(offset)
            return file.read(max(count, 0))

    def _samples_in(self, tail: bytes) -> int:
        """How many bytes of the file's end are samples, and not a footer or a last row that is cut short."""
        if tail.endswith(b"\n") and self.layout.are_usual(tail[-1_024:].splitlines()[1:][-SHORTEST_RUN:]):
            return len(tail)
        lines = tail.splitlines(keepends=True)
        footer = lines[len(lines) - (_footer(lines, self.layout) or 0) :]
        if words := [line for line in footer if line.strip(b' \t\r\n;|,"\0\x1a')]:
            text = words[0].decode(self.layout.encoding, "replace").strip()[:40]
            if len(words) == 1 and not words[0].endswith((b"\n", b"\r")) and re.match(r'"?[-+\d]', text):
                self.notes.append(f"Its last row is cut short, and was left out: {text!r}.")
            else:
                self.notes.append(
                    f"A footer was left out: the last {len(words)} of its lines, from {text!r} on."
                )
        return len(tail) - sum(map(len, footer))

    def _parse(self, data: bytes, offset: int) -> tuple[Numbers, int]:
        """The values in the whole lines of `data`, and how many bytes they took."""
        if offset + len(data) < self._end:
            data = data[: max(data.rfind(b"\n"), data.rfind(b"\r")) + 1]
            if not data:
                raise InputError("its lines are too long, or it was cut short while it was read")
        try:
            values = self._parser.parse(data)
        except BadRowError as error:
            place = re.search(rb"(?:^|(?<=[\r\n]))" + re.escape(error.line) + rb"(?=[\r\n]|$)", data)
            raise InputError(
                f"line {self._line_number(offset + (place.start() if place else 0))}{error}"
            ) from None
        if self._parser.repeats_header and _REPEATED not in self.notes:
            self.notes.append(_REPEATED)
        return values, len(data)

    def _line_number(self, offset: int) -> int:
        feeds = returns = 0
        for start in range(0, offset, CHUNK_BYTES):
            data = self._read(start, min(CHUNK_BYTES, offset - start))
            feeds, returns = feeds + data.count(b"\n"), returns + data.count(b"\r")
        return (feeds or returns) + 1


def contents(path: Path) -> Contents:
    table = _Table(path)
    kinds, titles = table.layout.kinds, table.header.titles
    heads = dict(zip(table.numbers, table.first[:, :HEAD], strict=True))
    columns = []
    for number, (kind, title, facts) in enumerate(zip(kinds, titles, table.header.facts, strict=True)):
        if kind in ("text", "remarks"):
            columns.append(Column(title, refusal=kind))
        elif kind == "stamp":
            columns.append(
                Column(title.partition("(")[0], heads[number], table.length, (STAMPS_UNIT,), STAMPS)
            )
        else:
            blank = kind == "empty" and not title and (heads[number] != heads[number]).all()
            columns.append(
                Column(title, heads[number], table.length, tuple(facts), "empty cells" if blank else None)
            )
    while columns[-1].refusal == "empty cells":
        columns.pop()
    return Contents(columns, table.pieces, table.notes)


def _footer(lines: list[bytes], layout: Layout) -> int | None:
    """How many lines follow the last run of samples; None if there is no such run."""
    run: list[list[str]] = []
    count = 0
    for seen, line in enumerate(reversed(lines)):
        cells = layout.cells(line.rstrip(b"\r\n"))
        if not any(cells):
            continue
        if layout.is_sample(cells):
            count = count if run else seen
            run.append(cells)
        elif (seen > _MOST_FOOTER_LINES and any(map(is_number, cells))) or (
            run and _has_fractions(run[-1], layout) and len(run) > 1
        ):
            return None  # These are samples with a bad row among them, which is named when it is met.
        else:
            run = []
        if len(run) == SHORTEST_RUN:
            unfinished = count == 0 and not lines[-1].endswith((b"\n", b"\r"))
            return count + _is_no_sample(run[0], run[1:], unfinished)
    return None


def _has_fractions(cells: list[str], layout: Layout) -> bool:
    return any(layout.decimal_marks[0] in cell for cell in cells)


def _is_no_sample(last: list[str], before: list[list[str]], unfinished: bool) -> bool:
    """A row of totals has no time. An unfinished row may end before its last number or its exponent."""
    if not last[0] and all(row[0] for row in before) and len(last) > 1:
        return True
    ends = [row[-1].lower() for row in (last, *before)]
    lacks_exponent = all("e" in end for end in ends[1:]) and len(ends[0].partition("e")[2]) < len(
        ends[1].partition("e")[2]
    )
    return unfinished and all(ends[1:]) and (not ends[0] or lacks_exponent)


def _turned(opening: bytes, path: Path) -> bytes | None:
    """The table of a file that has a row for each channel, as MATLAB and LabVIEW write a 1-D array."""
    lines = opening[:OPENING_BYTES].split(b"\n", 200)
    if len(lines) > 200 or b"\r" in lines[-1].rstrip():
        return None
    longest = max(lines, key=len)
    delimiter = next((mark for mark in (b"\t", b";", b",") if longest.count(mark) >= _SHORTEST_ACROSS), None)
    if len(longest.split(delimiter)) <= _SHORTEST_ACROSS:
        return None
    if path.stat().st_size > LARGEST_ACROSS_MB << 20:
        raise InputError(
            f"its lines are so long that it is read only up to {LARGEST_ACROSS_MB} MB. "
            "Samples should run down the rows, one column per channel"
        )
    rows = [line.split(delimiter) for line in path.read_bytes().splitlines()]
    channels = [row for row in rows if len(row) > _SHORTEST_ACROSS]
    if len(channels) >= len(channels[0]):
        return None
    remarks = [(delimiter or b" ").join(row) for row in rows[: rows.index(channels[0])]]
    return b"\n".join([*remarks, *map(b"\t".join, zip_longest(*channels, fillvalue=b"")), b""])
