"""The shape of a table of samples, worked out from its opening: delimiter, columns and first row."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import Literal, TypeAlias

from daqd.errors import InputError
from daqd.recordings.formats.header import Header, is_numbering, read_header, stated_rate
from daqd.recordings.tables import decode, is_number, split

OPENING_BYTES = 65_536

Kind: TypeAlias = Literal["number", "stamp", "text", "empty"]

_STAMP = re.compile(r"\d:\d\d|\d[-/.]\w+[-/.]\d")
_LIKE_A_NUMBER = re.compile(r"[-+\u2212(]?\d|#")
_LIKE_A_SAMPLE = re.compile(r"\d[.,\uff0e]\d|^#[A-Z]|^n/a$")
_GROUPED = re.compile(r"-?[1-9]\d{0,2}(?:[.,]\d{3})+")


@dataclass(frozen=True)
class Layout:
    delimiter: str
    kinds: list[Kind]
    decimal_marks: str
    """One mark, or both where the opening shows neither."""
    start: int
    """Offset in bytes of the first row of samples."""
    header: Header


def find_layout(opening: bytes) -> Layout:
    """The last lines of the opening lie below any titles, so they show what a row of samples looks like."""
    opening = opening[:OPENING_BYTES]
    sample = _last_lines(opening[-1_024:] if opening[-1_024:].count(b"\n") > 16 else opening, 6)
    delimiter = _delimiter(sample)
    rows = _usual_rows(sample, delimiter)
    kinds = [_kind(cells) for cells in zip(*rows, strict=True)]
    if "number" not in kinds:
        raise InputError("it holds no table of numbers, with one row per sample and one column per channel")
    numbers = " ".join(
        cell for row in rows for cell, kind in zip(row, kinds, strict=True) if kind == "number"
    )
    if not re.search(r"(?<!\d)0[.,]|[.,](?!\d{3}\b)", numbers):
        _refuse_thousands(_usual_rows(_last_lines(opening, 200), delimiter))
    marks = max(".,", key=numbers.count) if "." in numbers or "," in numbers else ".,"
    start, above = _first_row(opening, delimiter, rows[0], kinds, fractions=len(marks) == 1)
    header = read_header(above, delimiter, len(kinds), len(kinds) - kinds.count("empty"))
    while kinds[-1] == "empty" and not header.titles[len(kinds) - 1]:
        kinds.pop()
    return Layout(delimiter, kinds, marks, start, header)


def _last_lines(data: bytes, count: int) -> list[str]:
    """Lines from the lower half, without the very last, which may be cut."""
    lines = [line for line in re.split(r"[\r\n]", decode(data)) if line.strip(' \t;|,"')]
    return lines[max(len(lines) // 2, len(lines) - 1 - count) : -1] or lines[-1:]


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


def _refuse_thousands(rows: list[list[str]]) -> None:
    """Among whole numbers such as 588, `1,284` may be a thousand times more than it seems."""
    for cells in zip(*rows, strict=True):
        marked = [cell for cell in cells if "." in cell or "," in cell]
        whole = [cell for cell in cells if re.fullmatch(r"-?\d{3}", cell)]
        if marked and whole and all(map(_GROUPED.fullmatch, marked)):
            raise InputError(
                f"{marked[0]!r} beside {whole[0]!r} is ambiguous. Save it without thousands marks"
            )


def _first_row(
    opening: bytes, delimiter: str, model: list[str], kinds: list[Kind], fractions: bool
) -> tuple[int, list[str]]:
    """Its offset, and the lines above it. A damaged first row counts as one: it must not pass for titles."""
    above: list[str] = []
    start = None
    damaged = 0
    for match in re.finditer(rb"[^\r\n]+", opening):
        line = decode(match[0])
        cells = split(line, delimiter)
        if not any(cells):
            continue
        offset = match.start() + (3 if match[0].startswith(b"\xef\xbb\xbf") else 0)
        fits = not any(cells[len(kinds) :]) and not stated_rate(line)
        if fits and _is_clean(cells, model, kinds) and not (fractions and not above and is_numbering(cells)):
            return offset if start is None else start, above[: len(above) - damaged]
        whole_numbers = bool(above) and not fractions and any(map(is_number, cells))
        has_samples = any(map(_LIKE_A_SAMPLE.search, cells)) and (
            all(map(is_number, cells))
            or (len(cells) >= len(kinds) - kinds.count("empty") and _is_bare(cells))
        )
        if fits and (has_samples or (whole_numbers and len(cells) == len(kinds))):
            start, damaged = offset if start is None else start, damaged + 1
        else:
            start, damaged = None, 0
        above.append(line)
    return start or 0, []


def _is_bare(cells: list[str]) -> bool:
    """Whether a line has too few words to be a title such as `Test 3.1 of 2 May`."""
    return all(len(re.findall(r"[^\W\d]", cell)) <= 5 for cell in cells if _LIKE_A_SAMPLE.search(cell))


def _is_clean(cells: list[str], model: list[str], kinds: list[Kind]) -> bool:
    if len(cells) < len(kinds) and "number" in kinds[len(cells) :]:
        return False
    if kinds[0] in ("stamp", "text") and cells[0][:1].isdigit() != model[0][:1].isdigit():
        return False
    numbers = [cell for cell, kind in zip(cells, kinds, strict=False) if kind == "number"]
    return all(not cell or is_number(cell) for cell in numbers) and (any(numbers) or kinds[0] == "stamp")
