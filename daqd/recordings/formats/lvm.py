"""LabVIEW measurement files.

lvm_read is given the text a batch at a time. That bounds the memory, and avoids its `read`, which
unpickles any `.pkl` file that lies beside the recording.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import lvm_read
import numpy as np

from daqd.errors import InputError
from daqd.recordings.contents import HEAD, Column, Contents, Fact, Piece
from daqd.recordings.facts import rate_of_step, rounding
from daqd.recordings.tables import encoding_of
from daqd.recordings.times import certain_time

_END = "***End_of_Header***"


def contents(path: Path) -> Contents:
    notes: list[str] = []
    first = next(_batches(path, notes), None)
    if first is None:
        raise InputError("it holds no samples")
    batch, _, size = first
    columns = _columns(batch, max(1.0, path.stat().st_size / size))

    def read(wanted: Sequence[int]) -> Iterator[Piece]:
        expected = None
        timed = any(columns[number].title == "X_Value" for number in wanted)
        rate_hz = next((fact.value for fact in columns[wanted[0]].stated("rate")), None)
        last_x = None
        for batch, new_header, _ in _batches(path, notes):
            if batch["Channel names"] != first[0]["Channel names"]:
                raise InputError("its segments have different channels")
            samples = _values(batch)[list(wanted)]
            pause_s = 0.0
            if rate_hz and new_header and (time := _start(batch, wanted[0])) is not None:
                # The host stamps each segment, so small differences are jitter.
                if expected is not None and abs(time - expected) > samples.shape[1] / rate_hz / 2:
                    pause_s = time - expected
                expected = time
            if rate_hz and expected is not None:
                expected += samples.shape[1] / rate_hz
            if timed and rate_hz:
                # Each segment may count its times from 0 again, which is no jump.
                if last_x is not None and samples[-1, 0] <= last_x:
                    samples[-1] += last_x + 1 / rate_hz - samples[-1, 0]
                last_x = samples[-1, -1]
            yield Piece(samples, pause_s)

    return Contents(columns, read, notes)


def _batches(path: Path, notes: list[str]) -> Iterator[tuple[dict[str, Any], bool, int]]:
    """Runs of rows as lvm_read's segments; with each, whether a header came just before, and its bytes."""
    with path.open("rb") as stream:
        encoding = encoding_of(b"".join(stream.readlines(4_096)))
    with path.open(encoding=encoding, errors="replace") as file:
        top: list[str] = []
        for line in file:
            top += [line] if line.strip() else []
            if line.startswith(_END):
                break
        separator = "," if any(line.startswith("Separator,") for line in top) else "\t"
        header: list[str] = []
        rows: list[str] = []
        fresh = True

        def parsed() -> tuple[dict[str, Any], bool, int]:
            text = "".join([*top, "\n", *header, *rows])
            return lvm_read.read_str(text, separator)[0], fresh, len(text) + 2 * text.count("\n")

        for line in file:
            if not line.strip(f"{separator} \n"):
                continue
            is_row = line[0] in f"{separator}-0123456789"
            if (
                rows
                and line[-1] != "\n"
                and len(line.strip().split(separator)) < len(rows[-1].strip().split(separator))
            ):
                notes[:] = [f"Its last row is cut short, and was left out: {line[:40]!r}."]
                break
            if rows and (not is_row or len(rows) == HEAD):
                yield parsed()
                rows, fresh = [], not is_row
                header = header if is_row else []
            (rows if is_row else header).append(line)
        if rows:
            yield parsed()


def _values(batch: dict[str, Any]) -> np.ndarray[Any, Any]:
    values = np.full((len(batch["Channel names"]), len(batch["data"])), np.nan)
    values[: batch["data"].shape[1]] = batch["data"].T
    return values


def _start(batch: dict[str, Any], number: int) -> float | None:
    """When a segment's channel begins."""
    cells = _header_cells(batch, number)
    time = certain_time(f"{cells.get('Date')} {str(cells.get('Time'))[:15]}")
    return time + float(np.nan_to_num(cells.get("X0", 0.0))) if time and time > 0 else None


def _header_cells(batch: dict[str, Any], number: int) -> dict[str, Any]:
    """A channel's header cells stand above it, and those of the first channel beside the keys."""
    cell = number - (batch["Channel names"][0] == "X_Value")
    return {key: row[cell] for key, row in batch.items() if isinstance(row, list) and 0 <= cell < len(row)}


def _columns(batch: dict[str, Any], batches: float) -> list[Column]:
    columns = []
    for number, (title, values) in enumerate(zip(batch["Channel names"], _values(batch), strict=True)):
        length, cells = round(len(values) * batches), _header_cells(batch, number)
        if title == "X_Value":
            # LabVIEW counts in steps of 1 where it does not know the interval.
            counts = len(values) > 1 and values[1] == values[0] + 1
            unit = () if counts else (Fact("unit", "s", "its format"),)
            columns.append(Column(title, values, length, unit, "an index" if counts else None))
            continue
        refusal = None
        if np.isnan(values).all():
            refusal = "empty cells"
        elif (dimension := cells.get("X_Dimension", "Time")) not in ("Time", ""):
            refusal = "a spectrum" if dimension == "Frequency" else f"a function of {dimension.lower()}"
        facts = []
        if unit_label := cells.get("Y_Unit_Label"):
            facts.append(Fact("unit", unit_label, "Y_Unit_Label"))
        if 0 < (step_s := cells.get("Delta_X", 1.0)) != 1:
            # LabVIEW prints six decimals, or seven digits and an exponent.
            printed = f"{step_s:.6f}" if round(step_s, 6) == step_s else f"{step_s:.6e}"
            facts.append(rate_of_step(step_s, rounding(printed), "Delta_X"))
        if (time := _start(batch, number)) is not None:
            facts.append(Fact("start", time, "its header"))
        columns.append(Column(title, values, length, tuple(facts), refusal))
    return columns
