"""The table of lives as text and as CSV, and what its reader should know."""

import csv
from collections.abc import Iterator, Sequence
from typing import TextIO

from daqd.bearings import PART_NAMES
from daqd.outputs.campaign.lives import Campaign, Life
from daqd.outputs.export.tables import spreadsheet_cells
from daqd.outputs.words import SOURCE_LABELS, listed

NUMBER_COLUMNS = ("Warning", "Failure", "End", "Life", "Unobserved")
NOTABLE_SHARE = 0.05
"""A caution is given when more than this share of a life was not observed."""
_MOST_NAMES = 6


def figure(value: float) -> str:
    """A number to three significant digits, or as a whole number from 100 to 1e9."""
    if 100 <= value < 1e9:
        return f"{value:,.0f}"
    return f"{value:#.3g}".rstrip(".") if value else "0"


def some_runs(lives: Sequence[Life]) -> str:
    names = [life.run for life in lives]
    shown = names if len(names) <= _MOST_NAMES else [*names[:4], f"{len(names) - 4} more"]
    return f"run{'s' * (len(names) > 1)} {listed(shown)}"


def source_labels(lives: Sequence[Life]) -> list[str]:
    return [
        label for source, label in SOURCE_LABELS.items() if label and source in {it.source for it in lives}
    ]


def table_cells(lives: Sequence[Life]) -> list[dict[str, str]]:
    """The rows by the columns' titles. A column that is empty in every row is left out."""
    is_mixed = len({life.source for life in lives if life.source}) > 1
    rows = [
        {
            "Run": life.run + " (moved)" * bool(life.moved_to),
            "Source": (life.source or "") * is_mixed,
            "Serial": life.serial or "",
            "Outcome": life.outcome + "*" * (life.outcome_by == "user"),
            "Warning": _age(life.warning_hours, life.warning_revolutions),
            "Failure": _age(life.failure_hours, life.failure_revolutions),
            "End": _age(life.running_hours, life.revolutions),
            "Life": f"{_age(life.life_hours, life.life_revolutions)}*" if life.life_by == "user" else "",
            "Part": PART_NAMES.get(life.part, life.part) if life.part else "-",
            "Unobserved": _unobserved(life),
            "Remarks": life.remarks or "",
        }
        for life in lives
    ]
    filled = {title for row in rows for title, cell in row.items() if cell}
    return [{title: cell for title, cell in row.items() if title in filled} for row in rows]


def legend(lives: Sequence[Life]) -> str:
    is_set = any("user" in (life.outcome_by, life.life_by) for life in lives)
    return "Ages are in running hours (h) and millions of revolutions (M)." + " * Set by a user." * is_set


def cautions(campaign: Campaign) -> Iterator[str]:
    """What may make the outcomes or the lives wrong."""
    yield from campaign.problems
    assumed = [it for it in campaign.lives if (it.outcome, it.outcome_by) == ("suspended", "daqd")]
    for doubt in dict.fromkeys(filter(None, (campaign.measured[life.run].doubt for life in assumed))):
        lives = [life for life in assumed if campaign.measured[life.run].doubt == doubt]
        yield (
            f"Counted as suspended, but ended with {doubt}: {some_runs(lives)}. If a bearing was damaged, "
            "the campaign looks better than it is until you set `daqd runs RUN --outcome failed`."
        )
    counted = (life for life in campaign.lives if life.outcome != "excluded" and life.life_by == "daqd")
    if blind := [life for life in counted if (life.unobserved_share or 0) > NOTABLE_SHARE]:
        yield (
            f"Over {NOTABLE_SHARE:.0%} of the time was unobserved in {some_runs(blind)}. If the rig ran "
            "meanwhile, the life is longer than shown: give it with `daqd runs RUN --life-hours H`."
        )


def write_csv(file: TextIO, lives: Sequence[Life]) -> None:
    writer = csv.writer(file)
    writer.writerow(Life.model_fields)
    for life in lives:
        writer.writerow(spreadsheet_cells(life.model_dump(mode="json").values()))


def _age(hours: float | None, revolutions: int | None) -> str:
    if hours is None:
        return "-"
    return f"{figure(hours)} h" + (f", {figure(revolutions / 1e6)} M" if revolutions else "")


def _unobserved(life: Life) -> str:
    if not life.unobserved_hours:
        return "-" if life.unobserved_hours is None else "0"
    return f"{figure(life.unobserved_hours)} h, {life.unobserved_share:.1%}"
