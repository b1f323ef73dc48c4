"""A user's own table of bearings. `FILE:NAME` stands for one of its rows wherever a bearing is given."""

import re
from collections.abc import Callable
from pathlib import Path

from daqd.bearings import PART_NAMES, designation, parse_bearing
from daqd.errors import InputError
from daqd.recordings.tables import Row, parse_number, read_rows

GEOMETRY = ("count", "element_mm", "pitch_mm")
RATES = (*PART_NAMES, "spin", "bpfo", "bpfi", "bsf", "ftf")
_REFERENCE = re.compile(r"(.+\.(?:csv|tsv|txt))\s*:(.+)", re.IGNORECASE)


def resolved_bearing(text: str, locate: Callable[[Path], Path] = Path) -> str:
    """The figures that `FILE:NAME` stands for, so that a stored run needs no file. Other text is kept."""
    if not (reference := _REFERENCE.fullmatch(text.strip())):
        return text
    path, name = locate(Path(reference[1])), reference[2].strip()
    rows = read_rows(path, ["name"])
    matching = [row for row in rows if designation(row.cells["name"]) == designation(name)]
    if not matching:
        names = ", ".join(row.cells["name"][:30] for row in rows[:12]) + " and more" * (len(rows) > 12)
        raise InputError(f"{path} has no bearing {name[:80]!r}; it has {names or 'none'}")
    figures = {_figures(path, row) for row in matching}
    if len(figures) > 1:
        lines = " and ".join(str(row.line) for row in matching[:4])
        raise InputError(f"{path} gives different figures for {name!r} on lines {lines}")
    return figures.pop()


def _figures(path: Path, row: Row) -> str:
    def number(title: str) -> str:
        # Neither a rate per turn nor a diameter in millimetres reaches the thousands, so a comma is decimal.
        return f"{parse_number(row.cells.get(title, '').replace(',', '.') or '0'):.10g}"

    try:
        if all(row.cells.get(title) for title in GEOMETRY):
            text = ",".join(map(number, (*GEOMETRY, "angle_deg")))
        elif not (text := ",".join(f"{title}={number(title)}" for title in RATES if row.cells.get(title))):
            raise InputError(f"it needs either {', '.join(GEOMETRY)}, or outer and inner")
        if ring := row.cells.get("rotating"):
            text += f",rotating={ring}"
        parse_bearing(text)
    except InputError as error:
        raise InputError(f"{path}, line {row.line}: {error}") from None
    return text
