"""What the lines above a table of samples say: the columns' titles, their units and the sample rate."""

import re
from dataclasses import dataclass

from daqd.recordings.tables import is_number, split
from daqd.recordings.units import is_unit, size_in_seconds

_RATE = re.compile(
    r"(?:\bsampl\w*[ _-]?(?:rate|freq\w*)|\bfs\b|\brate_hz)\W*(k?hz)?\W*?"
    r"(\d[\d.]*(?:,\d+)?(?:e\+?\d+)?)[\s,;]*(k?hz)?(?![\s']?\d)",
    re.I,
)
_UNIT = re.compile(r"\bunits?\b[\s:=,;\"]+([^\s,;\"]+)[\s,;\"]*$", re.I)


@dataclass(frozen=True)
class Header:
    titles: list[str]
    units: list[str]
    rate_hz: float | None


def read_header(lines: list[str], delimiter: str, width: int, filled: int) -> Header:
    """For a table of `width` columns, of which `filled` hold something."""
    rows = []
    for line in lines[-3:]:
        cells = _cells(line, delimiter, width)
        enough = 2 * sum(map(bool, cells)) > filled or not cells[0]
        if enough and not any(cells[width:]) and not stated_rate(line) and not is_numbering(cells):
            rows.append((cells + [""] * width)[:width])
    units = [""] * width
    if rows and _are_units(rows[-1], below_titles=len(rows) > 1):
        units = [cell.strip("()[]") if cell.strip("()[]-") else "" for cell in rows.pop()]
    for line in lines:
        if (match := _UNIT.search(line[:200])) and is_unit(match[1]) and not size_in_seconds(match[1]):
            units = [unit or match[1] for unit in units]
    rate_hz = next(filter(None, map(stated_rate, lines)), None)
    return Header(rows[-1] if rows else [""] * width, units, rate_hz)


def stated_rate(line: str) -> float | None:
    """The rate in a line such as `Sample rate: 25.6 kHz`. `25,600` has two readings, and so states none."""
    match = _RATE.search(line[:200])
    if not match or not is_number(match[2]):
        return None
    unit = (match[3] or match[1] or "").lower()
    value = float(match[2].replace(",", "."))
    if unit == "khz":
        return value * 1_000
    return value if not re.fullmatch(r"\d{1,3}[.,]\d{3}", match[2]) and (unit or value >= 1_000) else None


def is_numbering(cells: list[str]) -> bool:
    """Whether a row only numbers the columns, as the header that pandas writes by default."""
    numbers = cells if cells[0] else cells[1:]
    return any(numbers == [str(n + first) for n in range(len(numbers))] for first in (0, 1))


def _cells(line: str, delimiter: str, width: int) -> list[str]:
    line = re.sub(r"^[#%] *(?=[^,;\t|])", "", line)
    if delimiter != " ":
        return split(line, delimiter)
    # Any space parts numbers, but titles may hold spaces.
    line = line.strip()
    ways = ([line], re.split(r"\s{2,}|\t", line), re.split(r"\s+(?![\s(\[])", line))
    return [cell.strip('"') for cell in next((way for way in ways if len(way) == width), split(line, " "))]


def _are_units(cells: list[str], below_titles: bool) -> bool:
    filled = [cell for cell in cells if cell.strip("-")]
    if below_titles and all(cell[0] in "([" for cell in filled):
        return True
    known = [cell for cell in filled if is_unit(cell) and cell.lower() not in ("a", "c", "n")]
    return bool(known) and len(known) * (2 if below_titles else 1) >= len(filled)
