"""Universal files: the time responses among their data sets of type 58, as text or binary."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyuff

from daqd.errors import InputError
from daqd.recordings.contents import Column, Contents, Fact, held
from daqd.recordings.facts import rate_of_step, rounding
from daqd.recordings.times import certain_time
from daqd.recordings.units import parse_unit

_GENERAL, _TIME_RESPONSE = 0, 1
_TIME = 17
_KINDS = {3: "strain", 5: "temperature", 8: "displacement", 9: "load", 11: "velocity", 12: "acceleration"}
_KINDS |= {13: "load", 15: "pressure", 19: "speed", 21: "pressure"}
"""By the code of the ordinate's data type."""
_LENGTHS = {1.0: "m", 100.0: "cm", 1000.0: "mm", 39.37: "in", 3.28: "ft"}


def contents(path: Path) -> Contents:
    file = pyuff.UFF(str(path))
    kinds = list(file.get_set_types())
    if 58 not in kinds:
        raise InputError("it holds no data set of type 58")
    # Set 164 gives the file's units of length per metre, for records that name no unit themselves.
    per_metre = file.read_sets(kinds.index(164))["length"] if 164 in kinds else None
    unit = per_metre and f"{_LENGTHS.get(round(per_metre, 2), f'{1 / per_metre:g} m')}/s^2"
    records = [file.read_sets(number) for number, kind in enumerate(kinds) if kind == 58]
    return held([_column(record, unit) for record in records], [record["data"] for record in records])


def _column(record: dict[str, Any], acceleration_unit: str | None) -> Column:
    def text(key: str) -> str:
        value = str(record[key]).strip()
        return "" if value.upper() == "NONE" else value

    column = Column(
        text("rsp_ent_name") or text("ordinate_axis_lab") or text("id1"), length=len(record["data"])
    )
    kind = record["func_type"]
    in_time = kind == _TIME_RESPONSE or (kind == _GENERAL and record["abscissa_spec_data_type"] == _TIME)
    if not in_time or np.iscomplexobj(record["data"]):
        return replace(column, refusal="a spectrum or another function that is no time response")
    if column.length < record["num_pts"]:
        raise InputError(f"it is cut short: {column.length} of {record['num_pts']} samples are there")
    step_s = record["abscissa_inc"]
    doubt = rounding(f"{step_s or 1:.5e}")
    if not record["abscissa_spacing"]:
        steps = np.diff(record["x"])
        step_s, doubt = steps.mean(), rounding(f"{record['x'][-1]:.5e}")
        if np.ptp(steps) > step_s / 2:
            return replace(column, refusal="unevenly spaced samples")
    facts = []
    if quantity := _KINDS.get(record["ordinate_spec_data_type"]):
        facts.append(Fact("kind", quantity, "its record's data type"))
    if unit := text("ordinate_axis_units_lab"):
        facts.append(Fact("unit", unit, "its record"))
    elif acceleration_unit and quantity == "acceleration":
        facts.append(Fact("unit", acceleration_unit, "data set 164"))
    if time := certain_time(text("id3")):
        facts.append(Fact("start", time, "its record"))
    if step_s > 0:
        axis_unit = parse_unit(text("abscissa_axis_units_lab"))
        size = axis_unit.size if axis_unit and axis_unit.kind == "time" else 1.0
        facts.append(rate_of_step(float(step_s) * size, doubt, "its record"))
    return replace(column, facts=tuple(facts))
