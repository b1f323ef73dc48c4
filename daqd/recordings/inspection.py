"""What daqd sees in a file or a folder before anything is scored, as plain data."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from daqd.errors import InputError
from daqd.payloads import moment
from daqd.recordings.channels import names_of
from daqd.recordings.contents import Fact
from daqd.recordings.formats import OpenedFile
from daqd.recordings.kinds import Described, describe
from daqd.recordings.life import open_life
from daqd.recordings.process_columns import ProcessColumns
from daqd.recordings.rates import NoRateError
from daqd.recordings.reader import WaveformFile, blaming
from daqd.recordings.series import Series
from daqd.recordings.unpacking import is_folder

_STAND_IN_HZ = 10_000.0
"""A file with no rate is opened at this one, and whatever depends on it is not shown."""


def inspect(
    path: Path, rate_hz: float | None, channels: str | None, unit: str | None, process: ProcessColumns
) -> dict[str, Any]:
    """Its `problem` is what would stop `replay` or `diagnose`, other than a missing rate."""
    with blaming(path):
        folder = is_folder(path)
    if not folder:
        return _file(path, rate_hz, channels, unit, process)
    opener = partial(open_life, path, channels=channels, process=process, unit=unit)
    try:
        life = opener(rate_hz)
    except NoRateError:
        life = opener(_STAND_IN_HZ)
    if not isinstance(life, Series):
        stream = life.stream
        archive = {"format": "waveform archive", "files": life.count, "rate_hz": stream.rate_hz}
        return {"path": str(path), **archive, "channels": list(stream.channels), "notes": list(life.notes)}
    listing, seen = life.listing, _file(life.model.path, rate_hz, channels, unit, process)
    own_notes = [note for note in life.notes if note not in life.model.notes]
    return seen | {
        "path": str(path),
        "examined": life.model.path.name,
        "files": len(listing.entries),
        "order_from": listing.order,
        "interval_s": life.interval_s,
        "series": [{"file": entry.path.name, "time": _iso(entry.time)} for entry in listing.entries],
        "missing": sum(entry.missing_before for entry in listing.entries),
        "left_out": listing.left_out,
        "notes": [*(own_notes if seen["rate_hz"] else listing.notes), *seen["notes"]],
    }


def _file(
    path: Path, rate_hz: float | None, channels: str | None, unit: str | None, process: ProcessColumns
) -> dict[str, Any]:
    opener = partial(WaveformFile, path, channels=channels, process=process, unit=unit)
    try:
        try:
            return _readable(opener(rate_hz), None)
        except NoRateError as error:
            return _readable(opener(_STAND_IN_HZ), _cause(error, path))
    except InputError as error:
        with blaming(path):
            opened = OpenedFile(path)
            columns = opened.contents.columns
            described = zip(names_of(columns), describe(columns), strict=True)
        return {
            "path": str(path),
            "format": opened.format,
            "rate_hz": None,
            "channels": [],
            "columns": [_column(number, *each) for number, each in enumerate(described)],
            "notes": opened.contents.notes,
            "problem": _cause(error, path),
        }


def _readable(file: WaveformFile, no_rate: str | None) -> dict[str, Any]:
    columns = [
        _column(number, name, column) | {"use": file.use_of(number)}
        for number, (name, column) in enumerate(zip(file.names, file.columns, strict=True))
    ]
    first = next(file.pieces()).samples
    for number, calibration, samples in zip(file.chosen, file.calibrations, first, strict=False):
        finite = samples[np.isfinite(samples)]
        columns[number] |= {
            "unit": calibration.unit,
            "unit_from": calibration.source,
            "in_g": calibration.in_g,
            "rms": float(f"{finite.std(dtype=np.float64):.4g}") if len(finite) else None,
        }
        columns[number] |= {} if no_rate else _stated("rate", "rate_hz", file.rate)
    notes = [note for note in file.notes if not (no_rate and f"{_STAND_IN_HZ:g} Hz" in note)]
    return {
        "path": str(file.path),
        "format": file.format,
        **_stated("rate", "rate_hz", None if no_rate else file.rate),
        "samples": file.length,
        "duration_s": None if no_rate else file.length / file.rate_hz,
        "time": _iso(file.time),
        **_stated("rpm", "rpm", file.stated_speed),
        "channels": list(file.channels),
        "columns": columns,
        "notes": [f"{no_rate[0].upper()}{no_rate[1:]}.", *notes] if no_rate else notes,
        "problem": None,
    }


def _column(number: int, name: str, column: Described) -> dict[str, Any]:
    return {
        "number": number + 1,
        "name": name,
        "title": column.column.title,
        "kind": column.kind,
        "kind_from": column.kind_source,
        **_stated("unit", "unit", column.units[0] if column.units else None),
        **_stated("rate", "rate_hz", column.rates[0] if column.rates else None),
        "samples": column.column.length,
        "use": f"holds {column.refusal}" if column.refusal else None,
        "in_g": None,
        "rms": None,
    }


def _stated(what: str, key: str, fact: Fact | None) -> dict[str, Any]:
    return {key: fact and fact.value, f"{what}_from": fact and fact.source}


def _cause(error: InputError, path: Path) -> str:
    return str(error).removeprefix(f"{path}: ")


def _iso(time: float | None) -> str | None:
    return None if time is None else moment(time).isoformat().replace("+00:00", "Z")
