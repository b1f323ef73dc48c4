"""The shape of a table of samples, worked out from its opening: delimiter, columns and first row."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Literal, TypeAlias

from daqd.errors import InputError
from daqd.recordings.facts import facts_in
from daqd.recordings.formats.header import Header, Line, is_numbering, read_header
from daqd.recordings.tables import encoding_of, is_number, split

OPENING_BYTES = 65_536
SHORTEST_RUN = 4
"""Fewer rows of numbers than this, among words, belong to a header or a footer."""

Kind: TypeAlias = Literal["number", "stamp", "text", "empty", "remarks"]

_STAMP = re.compile(r"\d:\d\d|\d[-/.]\w+[-/.]\d")
_LIKE_A_NUMBER = re.compile(r"[-+\u2212(]?\d|#")
_LIKE_A_SAMPLE = re.compile(r"^[^:]*\d[.,\uff0e]\d|^#[A-Z]|^n/a$")
_GROUPED = re.compile(r"-?[1-9]\d{0,2}(?:[.,'\s]\d{3})+")
_MAY_BE_GROUPED = re.compile(rf"-?\d{{1,3}}|{_GROUPED.pattern}")
_ROWS_WITH_REMARKS = 40


@dataclass(frozen=True)
class Layout:
    encoding: str
    delimiter: str
    kinds: list[Kind]
    """One for each cell of a usual row."""
    model: list[str]
    """A usual row."""
    decimal_marks: str
    """One mark, or both where the opening shows neither."""
    shape: bytes
    """What is left of a usual line without its numbers."""
    start: int = 0
    """Offset in bytes of the first row of samples."""
    above: tuple[Line, ...] = ()

    def cells(self, line: bytes) -> list[str]:
        return split(line.decode(self.encoding, "replace"), self.delimiter)

    def are_usual(self, lines: Sequence[bytes]) -> bool:
        """A quick test that spares most files a closer look at their first and last lines."""
        mark = self.decimal_marks.encode()
        return len(lines) == SHORTEST_RUN and all(
            _shape(line) == self.shape and mark in line and line[:1] in b"-0123456789" for line in lines
        )

    def is_sample(self, cells: list[str]) -> bool:
        """Whether a row is like the usual one."""
        kinds = self.kinds
        if any(cells[len(kinds) :]) or "number" in kinds[len(cells) :]:
            return False
        if kinds[0] in ("stamp", "text") and cells[0][:1].isdigit() != self.model[0][:1].isdigit():
            return False
        numbers = [cell for cell, kind in zip(cells, kinds, strict=False) if kind == "number"]
        return all(not cell or is_number(cell) for cell in numbers) and (any(numbers) or kinds[0] == "stamp")


def find_layout(opening: bytes) -> tuple[Layout, Header]:
    opening = opening[:OPENING_BYTES]
    encoding = _encoding(opening)
    lower = _lower_half(opening)
    sample = _usual_lines(lower, encoding, 6)
    delimiter = _delimiter(sample)
    rows = _usual_rows(sample, delimiter)
    kinds = [_kind(cells) for cells in zip(*rows, strict=True)]
    if "number" not in kinds:
        raise InputError("it holds no table of numbers, with one row per sample and one column per channel")
    numbers = " ".join(
        cell for row in rows for cell, kind in zip(row, kinds, strict=True) if kind == "number"
    )
    if any(map(_may_be_grouped, zip(*rows, strict=True))):
        _refuse_thousands(_usual_rows([line.decode(encoding, "replace") for line in lower[-200:]], delimiter))
    marks = max(".,", key=numbers.count) if "." in numbers or "," in numbers else ".,"
    layout = _with_first_row(
        opening, Layout(encoding, delimiter, kinds, rows[0], marks, _shape(sample[0].encode()))
    )
    layout, beside = _with_remarks(opening, layout)
    filled = [kind not in ("empty", "remarks") for kind in layout.kinds]
    header = read_header(layout.above, beside, delimiter, filled)
    return layout, _shifted(header, layout)


def _encoding(opening: bytes) -> str:
    """Judged by the whole lines that are not ASCII, so that the numbers do not drown them."""
    if opening.isascii():
        return "utf-8"
    lines = opening.splitlines()
    foreign = [line for line in lines[:-1] or lines if not line.isascii() and b"\0" not in line]
    return encoding_of(b"\n".join(foreign[:100])) or "utf-8"


def _lower_half(opening: bytes) -> list[bytes]:
    """Its lines, without the very last, which may be cut."""
    if len(opening) == OPENING_BYTES and opening[-4_096:].count(b"\n") > 32:
        return opening[-4_096:].splitlines()[1:-1]
    lines = [line for line in opening.splitlines() if line.strip(b' \t;|,"\0')]
    return lines[len(lines) // 2 : -1] or lines[-1:]


def _shape(line: bytes) -> bytes:
    return line.translate(None, b"0123456789+-.eE \r\n")


def _usual_lines(lines: list[bytes], encoding: str, count: int) -> list[str]:
    """Lines that are alike but for their numbers. They show what a row of samples is, whatever the footer."""
    spread = [line for line in lines[:: max(len(lines) // 24, 1)] if line.strip(b' \t;|,"')]
    shapes = [_shape(line) for line in spread]
    usual = max(shapes, key=shapes.count, default=b"")
    alike = [line for line, shape in zip(spread, shapes, strict=True) if shape == usual]
    return [line.decode(encoding, "replace") for line in alike[-count - 1 : -1] or alike]


def _usual_rows(lines: list[str], delimiter: str) -> list[list[str]]:
    rows = [split(line, delimiter) for line in lines]
    widths = Counter(map(len, rows))
    usual = max(widths, key=widths.__getitem__, default=0)
    return [row for row in rows if len(row) == usual]


def _delimiter(sample: list[str]) -> str:
    def share(delimiter: str) -> float:
        cells = [cell for line in sample for cell in split(line, delimiter) if cell]
        return sum(map(is_number, cells)) / max(len(cells), 1)

    text = "\n".join(sample)
    for delimiter in ";\t|":
        if text.count(delimiter) * 2 > len(sample):
            return delimiter
    if "," not in text:
        return " "
    if '"' in text or "." in text or (" " in text and share(",") >= share(" ")):
        return ","
    if " " in text:
        return " "
    # Only digits and commas: whole numbers, unless some begin as only decimals do.
    if not re.search(r"(?:^|,)-0,|,0\d", text, re.M) and re.search(r",-|,.*,", text):
        return ","
    if any(line.count(",") > 1 for line in sample):
        raise InputError(f"in {sample[0][:60]!r}, commas mark both decimals and columns. Save it with ';'")
    return "," if all(re.fullmatch(r"\d{3,},\d+", line) for line in sample) else " "


def _kind(cells: tuple[str, ...]) -> Kind:
    filled = [cell for cell in cells if cell]
    if any(map(is_number, filled)):
        return "number"
    if filled and all(_STAMP.search(cell) for cell in filled):
        return "stamp" if all(cell[0].isdigit() for cell in filled) else "text"
    # What begins like a number is held to be one, so that it fails loudly.
    return "number" if any(map(_LIKE_A_NUMBER.match, filled)) else "text" if filled else "empty"


def _may_be_grouped(cells: tuple[str, ...]) -> bool:
    return all(map(_MAY_BE_GROUPED.fullmatch, cells)) and any(len(cell) > 2 for cell in cells)


def _refuse_thousands(rows: list[list[str]]) -> None:
    """Among whole numbers such as 588, `1,284` may be a thousand times more than it seems."""
    for cells in zip(*rows, strict=True):
        marked = [cell for cell in cells if not re.fullmatch(r"-?\d*", cell)]
        whole = [cell for cell in cells if re.fullmatch(r"-?\d{3}", cell)]
        if marked and whole and all(map(_GROUPED.fullmatch, marked)):
            raise InputError(
                f"{marked[0]!r} beside {whole[0]!r} is ambiguous. Save it without thousands marks"
            )


def _lines(opening: bytes, encoding: str, start: int = 0, number: int = 1) -> Iterator[tuple[int, Line]]:
    """Each line from `start` on, with its offset."""
    for count, match in enumerate(re.finditer(rb"([^\r\n]*)(?:\r*\n|\r|\Z)", opening[start:]), number):
        offset = start + match.start() + (3 if match[0].startswith(b"\xef\xbb\xbf") else 0)
        yield offset, Line(count, match[1].decode(encoding, "replace"))


def _with_first_row(opening: bytes, layout: Layout) -> Layout:
    """A damaged first row counts as one: it must not pass for titles."""
    if layout.are_usual(opening[:1_024].splitlines()[:-1][:SHORTEST_RUN]):
        return layout
    kinds, fractions = layout.kinds, len(layout.decimal_marks) == 1
    above: list[Line] = []
    start, count, clean = 0, 0, 0
    """Of the latest run of rows that may be samples: its offset, its rows, and those that are undamaged."""
    for offset, line in _lines(opening, layout.encoding):
        cells = split(line.text, layout.delimiter)
        if not any(cells):
            continue
        is_clean = layout.is_sample(cells)
        if "empty" not in kinds and re.search(r"[^\W\d_]{2}", line.text) and facts_in(line.text, ""):
            is_row = is_clean and cells[0][:1].isdigit()
        elif is_clean:
            is_row = clean > 0 or not (fractions and _is_of_the_header(cells, layout, first=not above))
        else:
            is_row = _is_damaged(cells, kinds, whole_numbers=bool(above) and not fractions)
        above.append(line)
        if not is_row:
            count = clean = 0
            continue
        start, count, clean = start if count else offset, count + 1, clean + is_clean
        if clean == SHORTEST_RUN:
            break
    if not count:
        return layout
    return replace(layout, start=start, above=tuple(above[:-count]))


def _is_damaged(cells: list[str], kinds: list[Kind], whole_numbers: bool) -> bool:
    """Whether a row that is not like the usual one is a row of samples all the same."""
    own = [cell for cell, kind in zip(cells, kinds, strict=False) if kind != "empty"]
    if any(cells[len(kinds) :]):
        return False
    if any(map(_LIKE_A_SAMPLE.search, own)):
        return all(map(is_number, own)) or (len(own) == len(kinds) - kinds.count("empty") and _is_bare(own))
    return whole_numbers and len(cells) == len(kinds) and is_number(cells[0])


def _is_of_the_header(cells: list[str], layout: Layout, first: bool) -> bool:
    """Above fractions, a row that numbers the columns is no sample, nor is a far larger whole number."""
    if first and is_numbering(cells):
        return True
    pairs = list(zip(cells, layout.model, strict=False))
    return all(not cell or cell.isdecimal() for cell in cells) and any(
        cell.isdecimal()
        and is_number(usual)
        and float(cell) > 500 * (abs(float(usual.replace(",", "."))) + 0.2)
        for cell, usual in pairs
    )


def _with_remarks(opening: bytes, layout: Layout) -> tuple[Layout, list[Line]]:
    """Columns that are empty lower down may hold keys and values at the top, as some oscilloscopes write."""
    empty = [number for number, kind in enumerate(layout.kinds) if kind == "empty"]
    if not empty:
        return layout, []
    first = opening[: layout.start].count(b"\n") + 1
    lines = [
        line for _, line in islice(_lines(opening, layout.encoding, layout.start, first), _ROWS_WITH_REMARKS)
    ]
    rows = [split(line.text, layout.delimiter) + [""] * len(layout.kinds) for line in lines]
    words = {number for row in rows for number in empty if row[number] and not is_number(row[number])}
    remarks = [number for number in empty if words & {number, number - 1}]
    kinds: list[Kind] = ["remarks" if number in remarks else kind for number, kind in enumerate(layout.kinds)]
    beside = [
        Line(line.number, "\t".join(row[number] for number in remarks).strip())
        for line, row in zip(lines, rows, strict=True)
    ]
    return replace(layout, kinds=kinds), [line for line in beside if line.text]


def _shifted(header: Header, layout: Layout) -> Header:
    """R gives no title to the numbers of the rows, so its titles stand one place too far to the left."""
    titles = header.titles
    counted = (
        layout.model[0].isdecimal() and not layout.model[-1].isdecimal() and layout.kinds[-1] == "number"
    )
    if (
        counted
        and layout.above
        and not titles[-1]
        and split(layout.above[-1].text, layout.delimiter) == titles[:-1]
    ):
        return replace(header, titles=["", *titles[:-1]])
    return header


def _is_bare(cells: list[str]) -> bool:
    """Whether a line has too few words to be a title such as `Test 3.1 of 2 May`."""
    return all(len(re.findall(r"[^\W\d]", cell)) <= 5 for cell in cells if _LIKE_A_SAMPLE.search(cell))
