"""The shape of a table of samples, worked out from its opening: delimiter, columns, titles and first row."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import zip_longest
from typing import Literal, TypeAlias

from daqd.errors import InputError
from daqd.recordings.tables import decode, is_number, split
from daqd.recordings.units import is_unit, size_in_seconds

OPENING_BYTES = 65_536

Kind: TypeAlias = Literal["number", "text", "empty"]

_RATE = re.compile(
    r"(?:\bsampl\w*[ _-]?(?:rate|freq\w*)|\bfs\b|\brate_hz)\W*(k?hz)?\W*?"
    r"(\d[\d.]*(?:,\d+)?(?:e\+?\d+)?) ?(k?hz)?",
    re.I,
)
_UNIT = re.compile(r"\bunits?\b[\s:=,;\"]+([^\s,;\"]+)[\s,;\"]*$", re.I)


@dataclass(frozen=True)
class Layout:
    delimiter: str
    kinds: list[Kind]
    decimal_marks: str
    """One mark, or both where the opening shows neither."""
    start: int
    """Offset in bytes of the first row of samples."""
    titles: list[str]
    units: list[str]
    rate_hz: float | None
    """As stated in a title row."""


def find_layout(opening: bytes) -> Layout:
    """The last lines of the opening lie below any titles, so they show what a row of samples looks like."""
    opening = opening[:OPENING_BYTES]
    if b"\0" in opening:
        decode(opening)
    tail = decode(opening[-2_048:] if opening[-2_048:].count(b"\n") > 16 else opening).splitlines()
    tail = [line for line in tail if line.strip(' \t;|,"')]
    sample = tail[max(len(tail) // 2, len(tail) - 7) : -1] or tail[-1:]
    delimiter = _delimiter(sample)
    rows = [split(line, delimiter) for line in sample]
    width = Counter(map(len, rows)).most_common(1)[0][0] if rows else 0
    rows = [row for row in rows if len(row) == width]
    kinds = [_kind(cells) for cells in zip(*rows, strict=True)]
    if "number" not in kinds:
        raise InputError("it holds no table of numbers, with one row per sample and one column per channel")
    numbers = "".join(cell for row in rows for cell, kind in zip(row, kinds, strict=True) if kind == "number")
    marks = "." if "." in numbers else "," if "," in numbers else "." if delimiter == "," else ".,"

    above: list[str] = []
    for match in re.finditer(rb"[^\r\n]+", opening):
        line = decode(match[0])
        cells = split(line, delimiter)
        if _is_row(cells, rows[0], kinds) and not (marks in numbers and _is_numbering(cells) and not above):
            break
        if any(cells):
            above.append(line)
    start = match.start() + (3 if match[0].startswith(b"\xef\xbb\xbf") else 0)
    titles, units = _titles(above, delimiter, kinds)
    while kinds[-1] == "empty" and not titles[len(kinds) - 1]:
        kinds.pop()
    return Layout(delimiter, kinds, marks, start, titles, units, _stated_rate(above))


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
    # Anything that begins like a signed or fractional number is held to be one, so that it fails loudly.
    if any(is_number(cell) or re.match(r"[-+\u2212(]\d|\d+[.,]\d+(?:$|[^.\d])|#", cell) for cell in filled):
        return "number"
    return "text" if filled else "empty"


def _is_row(cells: list[str], model: list[str], kinds: list[Kind]) -> bool:
    """A line with some numbers counts as one, so that a damaged first row is not taken for titles."""
    if any(cells[len(kinds) :]) or not any(map(is_number, cells)):
        return False
    if len(cells) < len(kinds) and kinds[len(cells)] != "empty":
        return all(map(is_number, cells)) and any("." in cell for cell in cells)
    if kinds[0] == "text":
        return cells[0][:1].isdigit() == model[0][:1].isdigit()
    if is_number(cells[0]):
        return True
    # Otherwise it may be `time,1,2`, or `Gain,1.5` above two columns.
    return (len(cells) > 2 or not cells[0]) and all(
        re.fullmatch(r"|.*\d[.,]\d.*", cell) for cell in cells[1:]
    )


def _is_numbering(cells: list[str]) -> bool:
    """Whether a row only numbers the columns, as the header that pandas writes by default."""
    numbers = cells[1:] if not cells[0] else cells
    return any(numbers == [str(n + first) for n in range(len(numbers))] for first in (0, 1))


def _titles(above: list[str], delimiter: str, kinds: list[Kind]) -> tuple[list[str], list[str]]:
    width = len(kinds)
    titles, units = [""] * width, [""] * width
    for line in reversed(above[-3:]):
        line = line.lstrip("#% ")
        if delimiter == " ":  # Columns of numbers are parted by any space, titles not before a unit.
            ways = [[line], re.split(r"\s{2,}|\t", line.strip()), re.split(r"\s+(?![\s(\[])", line.strip())]
            cells = next((way for way in ways if len(way) == width), split(line, " "))
        else:
            cells = split(line, delimiter)
        filled = [cell.strip('" ') for cell in cells if cell]
        if any(cells[width:]) or _stated_rate([line]) or _is_numbering(cells):
            continue
        cells = [cell.strip('" ') for cell, _ in zip_longest(cells[:width], kinds, fillvalue="")]
        if filled and all(map(is_unit, filled)) and not _are_letters(filled) and not any(units):
            units = [cell.strip("()[]") for cell in cells]
        elif 2 * len(filled) > width - kinds.count("empty") or (filled and not cells[0]):
            titles = cells
            break
    for line in above:
        if (match := _UNIT.search(line)) and is_unit(match[1]) and not size_in_seconds(match[1]):
            units = [unit or match[1] for unit in units]
    return titles, units


def _are_letters(cells: list[str]) -> bool:
    return all(cell.lower() in "abc" for cell in cells)


def _stated_rate(lines: list[str]) -> float | None:
    for line in lines:
        if match := _RATE.search(line):
            in_khz = (match[3] or match[1] or "").lower() == "khz"
            if in_khz or not re.fullmatch(r"\d{1,3}[.,]\d{3}", match[2]):  # 25,600 has two readings.
                rate_hz = float(match[2].replace(",", ".")) if is_number(match[2]) else 0.0
                rate_hz *= 1_000 if in_khz else 1
                if rate_hz >= 1_000 or (rate_hz and (match[1] or match[3])):
                    return rate_hz
    return None
