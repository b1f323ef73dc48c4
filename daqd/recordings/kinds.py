"""What each column holds, in which unit and at which rate, and where each of those is known from."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

import numpy as np

from daqd.recordings.axes import Axis, find_axes
from daqd.recordings.contents import STAMPS, Column, Fact
from daqd.recordings.facts import LOWEST_RATE_HZ, facts_of, for_all, rate_of_step
from daqd.recordings.units import kind_of, parse_unit, split_title

UNKNOWN = "unknown"
SPECTRUM = "a spectrum, not a waveform in time"

_BY_TITLE = {
    kind: re.compile(rf"(?<![a-z])(?:{words})(?![a-z])")
    for kind, words in {
        "acceleration": r"acc\w*|vib\w*|beschleunigung",
        "tacho": r"tach\w*|key ?phasor|encoder|pulses?",
        "speed": r"rpm|speed|drehzahl",
        "temperature": r"temp|temperature?|thermocouple",
        "load": r"load(?! (?:side|end|zone))|force",
        "torque": r"torque",
        "current": r"current",
        "pressure": r"pressure|mic|microphone|sound",
        "humidity": r"humidity",
        "rotation": r"gyro\w*",
        "label": r"label|class|comment|marker|status|flag",
        "velocity": r"vel|velocity",
        "displacement": r"disp|displacement",
        "voltage": r"voltage",
    }.items()
}


@dataclass(frozen=True)
class Described:
    """A column with its kind, its units and its rates."""

    column: Column
    kind: str
    kind_source: str
    units: Sequence[Fact] = ()
    """Each statement of its unit. They may disagree."""
    rates: Sequence[Fact] = ()
    """Each statement of its rate, the most exact first."""
    axis: Axis | None = None
    """The column that gives its samples' times."""
    refusal: str | None = None
    """Why it cannot be scored even if the user names it."""

    @property
    def unit(self) -> str:
        return str(self.units[0].value) if self.units else ""

    @property
    def rate_hz(self) -> float | None:
        return float(self.rates[0].value) if self.rates else None

    @property
    def time(self) -> float | None:
        """When its first sample was taken."""
        starts = self.column.stated("start")
        if self.axis and self.axis.time is not None and (not starts or starts[0].shared):
            return self.axis.time
        return float(starts[0].value) if starts else None


def describe(columns: Sequence[Column], named: Collection[int] = ()) -> list[Described]:
    """`named` are the columns that the user has called signals, whatever their values look like."""
    columns = _with_settings(columns)
    in_titles = _units_in_titles(columns)
    units = [_units(column, unit) for column, unit in zip(columns, in_titles, strict=True)]
    own_units = [next((str(fact.value) for fact in facts if not fact.shared), "") for facts in units]
    title_kinds = [_kind_by_title(column.title) for column in columns]
    signals = {number for number, kind in enumerate(title_kinds) if kind} | set(named)
    axes = find_axes(columns, own_units, signals)
    described = []
    for number, column in enumerate(columns):
        if own := axes.get(number):
            holds = "frequencies" if own.kind == "frequency" else "a time or an index"
            facts = [fact for fact in units[number] if not fact.shared]
            described.append(Described(column, own.kind, own.source, facts, refusal=holds))
            continue
        # In `acc_min` or `bearing_s` the last word is no unit, as the column is no clock.
        facts = [fact for fact in units[number] if kind_of(fact.value) != "time"]
        axis = _axis_for(number, columns, axes)
        kind, source = _kind(column, facts, title_kinds[number])
        refusal = column.refusal or (None if column.length else "no samples")
        if not refusal and (why := _spectrum(column, kind, axis, columns)):
            kind, source, refusal = "spectrum", why, f"{SPECTRUM} (by {why})"
        rates = sorted(_rates(column, axis), key=lambda fact: fact.doubt)
        described.append(Described(column, kind, source, facts, [] if refusal else rates, axis, refusal))
    return described


def _with_settings(columns: Sequence[Column]) -> Sequence[Column]:
    """A column such as `sample_rate` that repeats one value, or holds just one, states it for the others."""
    facts: list[Fact] = []
    columns = list(columns)
    for number, column in enumerate(columns):
        head = column.head
        if not column.title or column.refusal or head is None or len(head) < 2 or len(columns) < 2:
            continue
        if (
            np.isfinite(head[0])
            and not (np.abs(head[-8:] - head[0]) > 0).any()
            and np.nanstd(head - head[0]) == 0
        ):
            stated = facts_of(column.title, head[0], f"column {column.title}")
            facts += stated
            if any(fact.meaning in ("rate", "step") for fact in stated):
                columns[number] = replace(column, refusal="the sample rate or interval")
    return (
        [replace(column, facts=(*column.facts, *for_all(facts))) for column in columns] if facts else columns
    )


def _units_in_titles(columns: Sequence[Column]) -> list[str]:
    """The unit in each column's title, or "".

    The other titles are considered too. Beside `Acc (H)`, the V of `Acc (V)` is a direction. Beside `ch_b`,
    the g of `ch_g` is only a letter.
    """
    units = [split_title(column.title)[1] if column.title else "" for column in columns]
    unitless = [column.title for column, unit in zip(columns, units, strict=True) if not unit]
    in_brackets = any(kind_of(unit) not in (None, "time") for unit in units)
    for number, unit in enumerate(units):
        # Where other titles end in a unit, so does this one, even if daqd does not know it.
        other = not unit and re.search(r"[(\[]([^\s()\[\]]{2,12})[)\]]$", columns[number].title)
        if other and (in_brackets or re.search(r"[/%°^]", other[1])):
            units[number] = other[1]
        if len(unit) == 1 and unitless:
            before, _, after = columns[number].title.rpartition(unit)
            sibling = re.compile(f"{re.escape(before)}[A-Za-z]{re.escape(after)}")
            units[number] = "" if any(map(sibling.fullmatch, unitless)) else unit
    return units


def _units(column: Column, in_title: str) -> list[Fact]:
    if in_title:
        column = replace(column, facts=(*column.facts, Fact("unit", in_title, "its title")))
    facts = column.stated("unit")
    return [fact for fact in facts if parse_unit(fact.value)] or facts


def _kind_by_title(title: str) -> str | None:
    if not title:
        return None
    # In a path such as `load_0.acc` the last name that says anything counts.
    names = [name for name in title.split(".") if name.lower() not in ("data", "values", "value")]
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", "".join(names[-1:])[:200]).lower()
    return next((kind for kind, pattern in _BY_TITLE.items() if pattern.search(words)), None)


def _kind(column: Column, units: Sequence[Fact], by_title: str | None) -> tuple[str, str]:
    if column.refusal:
        return "time" if column.refusal == STAMPS else "other", "its values"
    if (
        column.head is not None
        and len(column.head)
        and np.isnan(column.head[-1])
        and np.isnan(column.head).mean() > 0.5
    ):
        return "empty", "its first values"
    by_unit = kind_of(units[0].value) if units else None
    # The title overrules volts, which any sensor may give, and a unit that is stated for the whole file.
    weak = by_unit in (None, "voltage", "counts") or units[0].shared
    if by_title and by_title != "acceleration" and weak:
        return by_title, "its title"
    if by_unit:
        return by_unit, "its unit"
    if stated := column.stated("kind"):
        return stated[0].value, stated[0].source
    if units:
        return "uncalibrated", "its unit"
    return (by_title, "its title") if by_title else (UNKNOWN, "nothing")


def _axis_for(number: int, columns: Sequence[Column], axes: dict[int, Axis]) -> Axis | None:
    """Of the axes that are as long as this column: one in the same struct, and the nearest to its left."""
    column = columns[number]

    def nearness(axis: Axis) -> tuple[int, ...]:
        homes = zip(column.title.split(".")[:-1], columns[axis.number].title.split(".")[:-1], strict=False)
        home = len(list(takewhile(lambda names: names[0] == names[1], homes)))
        rank = 3 if axis.rate else {"time": 2, "frequency": 1}.get(axis.kind, 0)
        return home, rank, axis.number < number, -abs(axis.number - number)

    fitting = [axis for axis in axes.values() if columns[axis.number].length == column.length]
    return max(fitting, key=nearness, default=None)


def _spectrum(column: Column, kind: str, axis: Axis | None, columns: Sequence[Column]) -> str | None:
    """What shows that the column is a spectrum."""
    if kind == "spectrum":
        return "its unit"
    if axis and axis.kind == "frequency":
        return f"the frequencies in column {columns[axis.number].title or axis.number + 1}"
    stated = column.stated("axis_unit")
    return next((fact.source for fact in stated if kind_of(fact.value) == "frequency"), None)


def _rates(column: Column, axis: Axis | None) -> Iterator[Fact]:
    units = [unit for fact in column.stated("axis_unit") if (unit := parse_unit(fact.value))]
    for fact in column.stated("rate", "step"):
        if fact.meaning == "rate":
            yield fact
        elif (step_s := fact.value * (units[0].size if units else 1)) <= 1 / LOWEST_RATE_HZ:
            rate = rate_of_step(step_s, fact.doubt, fact.source)
            yield rate if units else replace(rate, assumption=rate.assumption or "taken to be in seconds")
    if axis and axis.rate:
        yield axis.rate
