"""The manifest: a table that lists labelled records."""

import logging
import re
from dataclasses import replace
from os import PathLike
from pathlib import Path

from daqd.errors import InputError
from daqd.recordings.reader import Recording, read_recording
from daqd.recordings.tables import Row, parse_number, read_rows
from daqd.training.labels import is_blank
from daqd.training.record import Record
from daqd.training.time_ranges import archive_records

log = logging.getLogger(__name__)

COLUMNS = ("file", "channel", "rate_hz", "fault", "severity", "bearing_id")


def read_manifest(
    path: str | PathLike[str], root: str | PathLike[str] | None = None, unit: str | None = None
) -> list[Record]:
    """Relative paths start at `root`, or else at the manifest's folder. The samples are read later.

    `unit` is that of the files whose row gives none.
    """
    path = Path(path)
    records = []
    logged_notes: set[str] = set()
    for row in read_rows(path, COLUMNS):
        place = f"{path}, line {row.line}"
        try:
            records += _records(row, Path(root) if root else path.parent, place, unit, logged_notes)
        except InputError as error:
            raise InputError(f"{place}: {error}") from error
    if not records:
        raise InputError(f"{path} lists no records below its header")
    return records


def _records(
    row: Row, folder: Path, place: str, usual_unit: str | None, logged_notes: set[str]
) -> list[Record]:
    """One record for a file, and several for a run's folder in the archive.

    Each of the reader's notes is logged for the first file that has it, and added to `logged_notes`.
    """
    cells = row.cells
    file = _located(cells["file"], folder)
    channel, unit, since, until = (
        "" if is_blank(cells.get(name, "")) else cells[name] for name in ("channel", "unit", "since", "until")
    )
    # Spreadsheets write the column number 2 as 2.0, 2,00 or 2E+00.
    channel = re.sub(r"^(\d+)([.,]0+)?(E\+0+)?$", r"\1", channel)
    rate_hz = _number(cells, "rate_hz", "hz", least=100)

    def read() -> Recording:
        recording = read_recording(file, rate_hz, channel or None, unit or usual_unit)
        if len(recording.channels) > 1:
            raise InputError(f"name one channel of {file}: {', '.join(recording.channels)}")
        for note in recording.notes:
            # A note about one channel begins with its name, which may differ from file to file.
            if (key := note.removeprefix(f"{recording.channels[0]}: ")) not in logged_notes:
                logged_notes.add(key)
                log.warning("%s (and any later file like it): %s", file, note)
        return recording

    record = Record(
        lambda: read().samples[0],
        rate_hz or 0,
        fault=cells["fault"],
        severity=cells["severity"],
        bearing_id=cells["bearing_id"],
        rpm=_number(cells, "rpm", "rpm", least=1),
        file=cells["file"],
        channel=channel,
        place=place,
    )
    if file.is_dir():
        if unit not in ("", "g"):
            raise InputError(f"the archive is in g, not in {unit}: leave unit empty")
        return archive_records(file, since, until, record)
    if since or until:
        raise InputError(f"since and until choose from a run's folder in the archive, but {file} is a file")
    return [replace(record, rate_hz=rate_hz or read().rate_hz)]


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
    if re.fullmatch(r"[1-9]\d?\.\d{3}|[1-9]\d{0,2},\d{3}", text):
        whole, fraction = re.split("[.,]", text)
        other = f" or {whole}.{fraction}0" if int(whole) >= least else ""
        raise InputError(f"{column}: {cell!r} is ambiguous: write {whole}{fraction}{other}")
    try:
        number = parse_number(text)
    except InputError as error:
        raise InputError(f"{column}: {error}") from error
    if not least <= number < 1e8:
        raise InputError(f"{column} must be at least {least:g} and below 1e8, not {cell}")
    return number
