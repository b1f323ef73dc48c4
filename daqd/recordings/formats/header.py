"""What the lines above a table of samples say: the columns' titles, and the facts of each and of all."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from daqd.recordings.contents import Fact
from daqd.recordings.facts import facts_in, for_all
from daqd.recordings.tables import is_number, split
from daqd.recordings.units import kind_of, split_title

_ROWS_EXAMINED = 100
_NAMES = re.compile(
    r"legends?|(?:channel|signal|column|trace)[ _]?(?:names?|labels?|titles?)?s?"
    r"|names?|labels?|source|headers?"
)
_UNITS = re.compile(r"(?:(?:[yv]|vertical|engineering|channel)[ _-]?)?(?:units?|einheit)|eu")


class Line(NamedTuple):
    number: int
    text: str

    @property
    def source(self) -> str:
        return f"line {self.number}"


@dataclass(frozen=True)
class Header:
    titles: list[str]
    facts: list[list[Fact]]
    """For each column."""


class _Row(NamedTuple):
    line: Line
    cells: list[str]


def read_header(
    lines: Sequence[Line], beside: Sequence[Line], delimiter: str, filled: Sequence[bool]
) -> Header:
    """For a table whose `filled` columns hold samples. `beside` are remarks in its other columns."""
    width = len(filled)
    facts: list[list[Fact]] = [[] for _ in filled]
    if not lines and not beside:
        return Header([""] * width, facts)
    rows = [_Row(line, _cells(line.text, delimiter, width)) for line in lines[-_ROWS_EXAMINED:]]
    common = for_all(_under_keys(rows))
    names: list[str] | None = None
    candidates: list[_Row] = []
    per_column: set[Line] = set()
    for row in rows:
        label, values = _labelled(row.cells, filled)
        if own := _facts_by_column(row, label, values, width):
            per_column.add(row.line)
            facts = [[*earlier, *more] for earlier, more in zip(facts, own, strict=True)]
        elif values and _NAMES.fullmatch(label) and not all(is_number(cell) for cell in values if cell):
            names = values
        elif _is_as_wide(row.cells, filled, last=row in rows[-2:]):
            candidates.append(_Row(row.line, (row.cells + [""] * width)[:width]))
        elif sum(map(bool, row.cells)) > 1 and row not in rows[-3:] and not values:
            candidates.clear()  # What stands above other remarks does not belong to the table.

    titles, units = _titles_and_units(candidates, filled)
    if units:
        for own_facts, cell in zip(facts, units.cells, strict=True):
            cell = cell[1:-1].strip() if cell[:1] in "([" and cell[-1:] in ")]" else cell
            if cell.strip("-") and not is_number(cell):
                own_facts.append(Fact("unit", cell, units.line.source))
    remarks = [line for line in (*lines, *beside) if line not in per_column]
    common += _common_facts(remarks, facts)
    chosen = (
        titles.cells
        if titles and not (names and (titles.line != lines[-1] or any(map(is_number, titles.cells))))
        else names or [""] * width
    )
    if not any(fact.meaning == "unit" for each in (*facts, common) for fact in each):
        common += _mentioned_units([line for line in remarks if not titles or line != titles.line])
    # Beside the samples, a number and a key that stands before or above one are no titles.
    below = units.cells if units else [""] * width
    neighbours = zip(chosen, [*chosen[1:], ""], below, filled, strict=True)
    chosen = [cells[0] if used or not any(map(is_number, cells)) else "" for *cells, used in neighbours]
    return Header(chosen, [[*own_facts, *common] for own_facts in facts])


def is_numbering(cells: list[str]) -> bool:
    """Whether a row only numbers the columns, as the header that pandas writes by default."""
    numbers = cells if cells[0] else cells[1:]
    return any(numbers == [str(n + first) for n in range(len(numbers))] for first in (0, 1))


def _cells(line: str, delimiter: str, width: int) -> list[str]:
    line = re.sub(r"^(?:[#%]|//) *(?=[^,;\t|])", "", line if delimiter == ";" else line.removeprefix(";"))
    if delimiter != " ":
        return split(line, delimiter)
    # Any space parts numbers, but titles may hold spaces, or be parted by something else.
    line = line.strip()
    ways = (
        [line],
        re.split(r"\s{2,}|\t", line),
        re.split(r"\s+(?![\s(\[])", line),
        re.split(r"(?<=[)\]])\s+", line),
        re.split(r"\s*[,;]\s*", line),
    )
    return [cell.strip('"') for cell in next((way for way in ways if len(way) == width), split(line, " "))]


def _trimmed(cells: Sequence[object]) -> int:
    """How many cells there are without the empty ones at the end."""
    return max((number for number, cell in enumerate(cells, 1) if cell), default=0)


def _labelled(cells: list[str], filled: Sequence[bool]) -> tuple[str, list[str]]:
    """A row that may be a label and a value for each column, as the label and those values.

    The label stands either before the first column or in it, above the times.
    """
    count, columns = _trimmed(cells) - 1, _trimmed(filled)
    if count not in (columns, columns - 1) or count < 1:
        return "", []
    values = [""] * (columns - count) + cells[1 : count + 1]
    return cells[0].lower().rstrip(":= "), values + [""] * (len(filled) - columns)


def _facts_by_column(row: _Row, label: str, values: list[str], width: int) -> list[list[Fact]]:
    """For rows such as `Unit,g,V` and `dt=0.1 ms,dt=0.1 ms`. Empty for any other."""
    if sum(map(bool, values)) > 1 and not re.search("[:=]", label):
        found = [facts_in(f"{label}={cell}", row.line.source) if cell else [] for cell in values]
        if _UNITS.fullmatch(label):
            found = [[Fact("unit", cell.strip("[]"), row.line.source)] if cell else [] for cell in values]
        if sum(map(bool, found)) > 1:
            return found
    if _trimmed(row.cells) <= width > 1:
        found = [facts_in(cell, row.line.source) for cell in (row.cells + [""] * width)[:width]]
        if sum(map(bool, found)) > 1 and len({each[0].meaning for each in found if each}) == 1:
            return found
    return []


def _under_keys(rows: list[_Row]) -> list[Fact]:
    """Facts whose value stands below its key, such as the `Increment` of some oscilloscopes."""
    return [
        fact
        for above, below in pairwise(rows)
        if not any(map(is_number, above.cells))
        for key, value in zip(above.cells, below.cells, strict=False)
        if key and is_number(value) and not re.search(r"[:=]", key)
        for fact in facts_in(f"{key}={value}", below.line.source)
    ]


def _is_as_wide(cells: list[str], filled: Sequence[bool], last: bool) -> bool:
    """Whether a row could be the titles or the units. The last rows may go on beyond the samples."""
    own = [cell for cell, used in zip(cells, filled, strict=False) if used]
    if not any(own) or is_numbering(cells) or (any(cells[len(filled) :]) and not last):
        return False
    if not re.search(r"[^\W_]", "".join(own)) or own[0].endswith((":", "=")) or own[0].startswith("sep="):
        return False
    if all(re.search(r"[:=]\s*[-+\d]", cell) for cell in own if cell):
        return False
    if any(is_number(cell) and not re.fullmatch(r"\d\d?", cell) for cell in own):
        return False
    enough = (
        2 * sum(map(bool, own)) > sum(filled)
        or not own[0]
        or (last and bool(split_title(own[0])[1]) and len(cells) == len(filled))
    )
    stated = [
        fact
        for cell in own
        for fact in facts_in(cell, "")
        if fact.meaning != "unit" or ":" in cell or "=" in cell
    ]
    return enough and not stated and not (_trimmed(own) == 2 and _UNITS.fullmatch(own[0].lower()))


def _titles_and_units(rows: list[_Row], filled: Sequence[bool]) -> tuple[_Row | None, _Row | None]:
    """The titles are the row above the units, else the last row whose cells differ."""
    for place in reversed(range(len(rows))):
        if _are_units(
            [cell for cell, used in zip(rows[place].cells, filled, strict=True) if used], place > 0
        ):
            others = [*reversed(rows[:place]), *rows[place + 1 :]]
            return _distinct(others), rows[place]
    return _distinct(rows[::-1]), None


def _distinct(rows: list[_Row]) -> _Row | None:
    alike = (row for row in rows if len(set(row.cells) - {""}) > 1 or sum(map(bool, row.cells)) == 1)
    return next(alike, rows[0] if rows else None)


def _are_units(cells: list[str], below_titles: bool) -> bool:
    filled = [cell for cell in cells if cell.strip("-")]
    if below_titles and filled and all(cell[0] in "([" for cell in filled):
        return True
    known = [cell for cell in filled if kind_of(cell)]
    if all(cell.lower() in ("a", "c", "n", "m") for cell in known):
        return False
    if not below_titles:  # `micros,ax` are titles, but `s,g` are units.
        return len(known) == len(filled) > 0
    has_signal = any(kind_of(cell) in ("acceleration", "voltage") for cell in known)
    return has_signal or (2 * len(known) > len(filled))


def _common_facts(lines: Sequence[Line], facts: list[list[Fact]]) -> list[Fact]:
    """Units that differ, one for each column or each but the first, are added to `facts` in their order."""
    found = [fact for line in lines for fact in facts_in(line.text, line.source)]
    for meaning in ("unit", "sensitivity"):
        stated = [fact for fact in found if fact.meaning == meaning]
        if len({fact.value for fact in stated}) > 1 and len(facts) - len(stated) in (0, 1):
            for own, fact in zip(facts[-len(stated) :], stated, strict=True):
                own.append(fact)
            found = [fact for fact in found if fact.meaning != meaning]
    return for_all(found)


def _mentioned_units(lines: Sequence[Line]) -> list[Fact]:
    """A unit in a remark such as `All values in m/s2`, where nothing else gives one."""
    mentions = (
        (line, split_title(part.strip(' ."#'))[1])
        for line in lines
        for part in re.split(r"[\t;,|]", line.text[:200])
    )
    return [
        Fact("unit", unit, line.source, assumption="which mentions it", shared=True)
        for line, unit in mentions
        if (kind_of(unit) == "acceleration" or (kind_of(unit) == "voltage" and f" in {unit}" in line.text))
        and not re.search(rf"\d\s*{re.escape(unit)}", line.text)
    ]
