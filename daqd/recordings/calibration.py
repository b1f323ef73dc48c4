"""Converts a column's values to g, by the user's `--unit`, else the file's unit, else by assuming g."""

import math
import re
from typing import NamedTuple

from daqd.errors import InputError
from daqd.recordings.kinds import Described
from daqd.recordings.units import Unit, parse_quantity

_ADVICE = "such as g, mg or m/s2, or a sensitivity such as 100mV/g or 2048counts/g"


class Calibration(NamedTuple):
    unit: str
    source: str
    size: float = 1.0
    """What the values are multiplied by."""
    in_g: bool = True
    """Whether that gives g. If not, they are scored in their own unit."""
    note: str = ""


def given_units(text: str | None) -> list[str]:
    """The entries of `--unit`: one for all channels, or one for each. `10,2mV/g` has a decimal comma."""
    if text is None:
        return []
    units = [unit.strip() for unit in re.findall(r"(?:\s*\d+,(?=\d))?[^,]+", text)] or [text]
    for unit in units:
        parsed = parse_quantity(unit)
        if parsed and parsed.kind == "voltage":
            raise InputError(f"--unit {unit} needs the sensor's sensitivity: write it like --unit 100mV/g")
        if (
            not parsed
            or not 1e-12 < parsed.size < 1e12
            or not (is_sensitivity(unit) or parsed.kind == "acceleration")
        ):
            raise InputError(f"--unit cannot be {unit!r}: give a unit of acceleration, {_ADVICE}")
    return units


def is_sensitivity(text: str) -> bool:
    unit = parse_quantity(text)
    return unit is not None and " per " in unit.kind


def calibrate(column: Described, given: str | None) -> Calibration:
    if given:
        return _by_the_user(column, given)
    if not column.units:
        volts = column.kind == "voltage"
        note = (
            "the title says voltage, so levels shown in g are in volts. --unit 100mV/g gives a sensitivity"
            if volts
            else f"no unit was found, so the values are taken as g{_unapplied(column)}. --unit sets another"
        )
        return Calibration("V" if volts else "g", "assumed", in_g=not volts, note=note)
    first, unit = column.units[0], parse_quantity(column.unit)
    for other in column.units[1:]:
        if not _same(unit, parse_quantity(other.value)):
            raise InputError(
                f"{first.source} gives the unit as {first.value!r}, but {other.source} as {other.value!r}. "
                "Say which holds with --unit"
            )
    if unit and unit.kind == "acceleration":
        note = ""
        if first.assumption or _unapplied(column):
            because = f", {first.assumption}" if first.assumption else ""
            because += _unapplied(column)
            note = f"the unit is {column.unit}, from {first.source}{because}. --unit sets another"
        return Calibration(column.unit, first.source, unit.size, note=note)
    sensitivities = column.column.stated("sensitivity")
    if unit and unit.kind == "voltage" and len({fact.value for fact in sensitivities}) == 1:
        stated = sensitivities[0]
        note = (
            f"{column.unit} became g at {stated.value}, from {stated.source}. --unit sets another sensitivity"
        )
        return Calibration(stated.value, stated.source, _size(stated.value, unit), note=note)
    advice = {
        "voltage": "--unit 100mV/g gives a sensitivity",
        "counts": "--unit 2048counts/g gives a sensitivity",
    }.get(unit.kind if unit else "", "If they are accelerations, --unit gives their scale, such as 50g")
    note = f"the unit is {column.unit!r}, so levels shown in g are in that unit. {advice}"
    return Calibration(column.unit, first.source, in_g=False, note=note)


def _by_the_user(column: Described, given: str) -> Calibration:
    stated, unit = parse_quantity(column.unit), parse_quantity(given)
    assert unit is not None
    expected = "voltage" if "volt" in unit.kind else "counts" if "count" in unit.kind else None
    note = ""
    if expected == "voltage" and not (stated and stated.kind == expected):
        note = f"the values are taken as volts, for --unit {given}"
    agrees = stated is None or (stated.kind == expected if expected else _same(stated, unit))
    if not agrees:
        note = f"{column.units[0].source} gives the unit as {column.unit!r}, but --unit {given} is used"
    return Calibration(given, "--unit", _size(given, stated), note=note)


def _size(calibration: str, stated: Unit | None) -> float:
    unit = parse_quantity(calibration)
    assert unit is not None
    volts = stated.size if stated and stated.kind == "voltage" and "volt" in unit.kind else 1.0
    return volts / unit.size if unit.kind.endswith("per g") else volts * unit.size


def _same(one: Unit | None, other: Unit | None) -> bool:
    if one is None or other is None:
        return one is other
    return one.kind == other.kind and math.isclose(one.size, other.size, rel_tol=1e-3)


def _unapplied(column: Described) -> str:
    scales = column.column.stated("scale")
    return f", without the factor {scales[0].value:g} of {scales[0].source}" if scales else ""
