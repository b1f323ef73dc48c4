"""The manifest: a table that lists labelled records."""

import re
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from os import PathLike
from pathlib import Path

from numpy.typing import ArrayLike

from daqd.errors import InputError
from daqd.recordings.reader import Recording, read_recording
from daqd.recordings.tables import Row, parse_number, read_rows
from daqd.training.labels import is_blank

COLUMNS = ("file", "channel", "rate_hz", "fault", "severity", "bearing_id")


@dataclass(frozen=True)
class Record:
    """One channel of vibration, and what was wrong with the bearing."""

    signal: ArrayLike | Callable[[], ArrayLike]
    """Samples in g, or a function that fetches them when they are needed."""
    rate_hz: float
    _: KW_ONLY
    fault: str
    severity: str | None = None
    bearing_id: str
    rpm: float | None = None
    file: str = ""
    channel: str = ""
    place: str = ""
    """Where it is listed, for messages."""


def read_manifest(path: str | PathLike[str], root: str | PathLike[str] | None = None) -> list[Record]:
    """Relative paths start at `root`, or else at the manifest's folder. The samples are read later."""
    path = Path(path)
    records = []
    for row in read_rows(path, COLUMNS):
        place = f"{path}, line {row.line}"
        try:
            records.append(_record(row, Path(root) if root else path.parent, place))
        except InputError as error:
            raise InputError(f"{place}: {error}") from error
    if not records:
        raise InputError(f"{path} lists no records below its header")
    return records


def _record(row: Row, folder: Path, place: str) -> Record:
    cells = row.cells
    file = _located(cells["file"], folder)
    # Spreadsheets write the column number 2 as 2.0, 2,00 or 2E+00.
    channel = (
        "" if is_blank(cells["channel"]) else re.sub(r"^(\d+)([.,]0+)?(E\+0+)?$", r"\1", cells["channel"])
    )
    rate_hz = _number(cells, "rate_hz", "hz", least=100)

    def read() -> Recording:
        recording = read_recording(file, rate_hz, channel or None)
        if len(recording.channels) > 1:
            raise InputError(f"name one channel of {file}: {', '.join(recording.channels)}")
        return recording

    return Record(
        lambda: read().samples[0],
        rate_hz or read().rate_hz,
        fault=cells["fault"],
        severity=cells["severity"],
        bearing_id=cells["bearing_id"],
        rpm=_number(cells, "rpm", "rpm", least=1),
        file=cells["file"],
        channel=channel,
        place=place,
    )


def _located(name: str, folder: Path) -> Path:
    if not name:
        raise InputError("file is empty")
    file = folder / name.replace("\\", "/")
    try:
        file.stat()
    except OSError as error:
        raise InputError(f"{file}: {error.strerror}. Relative paths start at {folder}; see --root") from error
    return file


def _number(cells: dict[str, str], column: str, unit: str, least: float) -> float | None:
    if is_blank(cell := cells.get(column, "")):
        return None
    text = "".join(cell.lower().split()).removesuffix(unit)
    if re.fullmatch(r"[1-9]\d?\.\d{3}", text):
        raise InputError(f"{column}: {cell!r} is ambiguous: write {text.replace('.', '')} or {text}0")
    try:
        number = parse_number(text)
    except InputError as error:
        raise InputError(f"{column}: {error}") from error
    if not least <= number < 1e8:
        raise InputError(f"{column} must be at least {least:g} and below 1e8, not {cell}")
    return number
