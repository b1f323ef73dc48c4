"""Results, process values and events as CSV or JSON Lines, a row at a time."""

import csv
import sys
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import TextIO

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
        entry = from_json(payload)
        rows = [entry | own | {"channel": name} for name, own in entry.get("readings", {}).items()]
        for row in rows or [entry]:
            values = map(row.get, columns)
            writer.writerow([_as_text(value) if isinstance(value, str) else value for value in values])
        count += 1
    return count


def _as_text(text: str) -> str:
    """A spreadsheet runs a cell that begins like a formula, unless an apostrophe comes first."""
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text
