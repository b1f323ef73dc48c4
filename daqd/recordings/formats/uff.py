"""Universal files: the time responses among their data sets of type 58, as text or binary."""

from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np
import pyuff

from daqd.errors import InputError
from daqd.recordings.contents import Column, Contents, held

_GENERAL, _TIME_RESPONSE = 0, 1
_ACCELERATION, _TIME = 12, 17


def contents(path: Path) -> Contents:
    file = pyuff.UFF(str(path))
    kinds = list(file.get_set_types())
    if 58 not in kinds:
        raise InputError("it holds no data set of type 58")
    # Set 164 gives the file's units of length per metre, for records that name no unit themselves.
    per_metre = file.read_sets(kinds.index(164))["length"] if 164 in kinds else None
    unit = {1.0: "m/s^2", 1000.0: "mm/s^2"}.get(per_metre or 0.0, "")
    records = [file.read_sets(number) for number, kind in enumerate(kinds) if kind == 58]
    return held([_column(record, unit) for record in records], [record["data"] for record in records])


def _column(record: dict[str, Any], acceleration_unit: str) -> Column:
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
    if not record["abscissa_spacing"]:
        steps = np.diff(record["x"])
        step_s = steps.mean()
        if np.ptp(steps) > step_s / 2:
            return replace(column, refusal="unevenly spaced samples")
    is_acceleration = record["ordinate_spec_data_type"] == _ACCELERATION
    unit = text("ordinate_axis_units_lab") or (acceleration_unit if is_acceleration else "")
    with suppress(ValueError):
        time = datetime.strptime(text("id3"), "%d-%b-%y %H:%M:%S").replace(tzinfo=UTC)
        column = replace(column, time=time.timestamp())
    return replace(column, unit=unit, rate_hz=float(1 / step_s) if step_s > 0 else None)
