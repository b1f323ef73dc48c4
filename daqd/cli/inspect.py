"""`daqd inspect`."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit

from daqd.cli.options import Channels, Json, Load, Pulses, Rate, Tach, Temperature, Unit
from daqd.cli.terminal import table
from daqd.errors import InputError

MOST_ROWS = 80


def inspect(
    paths: Annotated[
        list[Path], Argument(metavar="FILE_OR_FOLDER...", help="Recordings, or recorded lives.")
    ],
    rate: Rate = None,
    channels: Channels = None,
    unit: Unit = None,
    tach: Tach = None,
    pulses: Pulses = None,
    load: Load = None,
    temperature: Temperature = None,
    as_json: Json = False,
) -> None:
    """Show how a recording is read, before any scoring.

    For each column it gives the kind, the unit and the rate, and where each came from. For a folder it
    also gives the order of the files, and why any is left out. The options are those of `daqd replay`.

    \b
    Examples:
      daqd inspect scope.csv --unit 100mV/g
      daqd inspect ims/2nd_test --json
    """
    from daqd.recordings import inspection
    from daqd.recordings.process_columns import ProcessColumns

    problems = 0
    for path in paths:
        try:
            seen = inspection.inspect(
                path, rate, channels, unit, ProcessColumns(tach, pulses, load, temperature)
            )
        except InputError as error:
            problem = str(error)
        else:
            print(json.dumps(seen) if as_json else "\n".join(map(_printable, _lines(seen))), flush=True)
            problem = f"{path}: {seen['problem']}" if seen.get("problem") else ""
        if problem:
            print(f"daqd: {problem}", file=sys.stderr)
            problems += 1
    if problems:
        raise Exit(InputError.exit_code)


def _lines(seen: dict[str, Any]) -> Iterator[str]:
    if "columns" not in seen:
        yield f"{seen['path']}: a run in the waveform archive, {seen['files']:,} files"
        yield f"  Channels: {', '.join(seen['channels'])}, in g at {seen['rate_hz']:g} Hz"
    else:
        yield from _folder(seen) if "series" in seen else ()
        yield from _file(seen)
    yield from (f"  Note: {note}" for note in seen["notes"])


def _folder(seen: dict[str, Any]) -> Iterator[str]:
    series = seen["series"]
    yield f"{seen['path']}: a life of {len(series):,} file{'s' * (len(series) > 1)}"
    if len(series) > 1:
        yield f"  Order: by {seen['order_from']}, {seen['interval_s']:g} s apart"
    for word, entry in (("First", series[0]), ("Last", series[-1])):
        yield f"  {word}: {entry['file']}" + (f", at {entry['time']}" if entry["time"] else "")
    if seen["missing"]:
        yield f"  Missing from the numbering: {seen['missing']:,}"


def _file(seen: dict[str, Any]) -> Iterator[str]:
    size = f", {seen['samples']:,} samples" if seen.get("samples") else ""
    size += f" over {seen['duration_s']:.4g} s" if seen.get("duration_s") else ""
    size += f" from {seen['time']}" if seen.get("time") else ""
    yield f"{seen.get('examined', seen['path'])}: {seen['format']}{size}"
    if seen["rate_hz"]:
        yield f"  Rate: {seen['rate_hz']:g} Hz, from {seen['rate_from']}"
    if seen.get("rpm"):
        yield f"  Shaft speed: {seen['rpm']:g} rpm, from {seen['rpm_from']}"
    header = ("Column", "Name", "Kind", "Unit", "Rate", "First RMS", "Use")
    yield from table(header, map(_row, seen["columns"][:MOST_ROWS]), right=("Column", "First RMS"), indent=2)
    if len(seen["columns"]) > MOST_ROWS:
        yield f"  and {len(seen['columns']) - MOST_ROWS:,} more columns, which --json lists"


def _row(column: dict[str, Any]) -> list[str]:
    return [
        str(column["number"]),
        column["name"],
        "not stated" if column["kind_from"] == "nothing" else f"{column['kind']} ({column['kind_from']})",
        f"{column['unit']} ({column['unit_from']})" if column["unit"] else "",
        f"{column['rate_hz']:g} Hz" if column["rate_hz"] else "",
        "" if column["rms"] is None else f"{column['rms']:.3g}{' g' * column['in_g']}",
        column["use"] or "",
    ]


def _printable(line: str) -> str:
    """A file's text must not steer the terminal."""
    return "".join(letter if letter.isprintable() else "?" for letter in line)
