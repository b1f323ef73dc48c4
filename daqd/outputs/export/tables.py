"""Results, process values and events as CSV or JSON Lines, a row at a time."""

import csv
import sys
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any, TextIO

from pydantic_core import from_json

from daqd.outputs.destination import TABLES, replacing_file
from daqd.payloads import Entry, Process, Reading

_LEADING = ("time", "seq", "channel")
_TRAILING = ("rig", "run", "source", "id", "schema")
_FORMULA_STARTS = ("=", "+", "-", "@")


def write_table(path: Path | None, payloads: Iterable[bytes], kind: type[Entry], form: str) -> int:
    """Write as `csv` or `jsonl` to a file, or to standard output. Returns the number of payloads."""
    write = partial(_write_csv, kind=kind) if form == "csv" else _write_json_lines
    if path is None:
        return write(sys.stdout, payloads)
    with (
        replacing_file(path, TABLES[form]) as temporary,
        temporary.open("w", encoding="utf-8", newline="") as file,
    ):
        return write(file, payloads)


def _write_json_lines(file: TextIO, payloads: Iterable[bytes]) -> int:
    """Each payload exactly as it was published."""
    count = 0
    for payload in payloads:
        file.write(f"{payload.decode()}\n")
        count += 1
    return count


def _write_csv(file: TextIO, payloads: Iterable[bytes], kind: type[Entry]) -> int:
    """One column for each field of `kind`, with null left empty. Each process channel has its own row."""
    fields = [field.alias or name for name, field in kind.model_fields.items() if name != "readings"]
    fields += Reading.model_fields if kind is Process else ()
    columns = [*_LEADING, *(name for name in fields if name not in _LEADING + _TRAILING), *_TRAILING]
    writer = csv.writer(file)
    writer.writerow(columns)
    count = 0
    for payload in payloads:
        writer.writerows(spreadsheet_cells(map(row.get, columns)) for row in rows_of(payload))
        count += 1
    return count


def rows_of(payload: bytes) -> list[dict[str, Any]]:
    """A payload as rows of a table. Process values give one row for each channel, and others one in all."""
    entry = from_json(payload)
    return [entry | own | {"channel": name} for name, own in entry.get("readings", {}).items()] or [entry]


def spreadsheet_cells(values: Iterable[object]) -> list[object]:
    """Put an apostrophe before any text that a spreadsheet would otherwise run as a formula."""
    return [
        f"'{value}" if isinstance(value, str) and value.lstrip().startswith(_FORMULA_STARTS) else value
        for value in values
    ]
