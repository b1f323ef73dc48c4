"""LabVIEW measurement files.

lvm_read is given the text a batch at a time. That bounds the memory, and avoids its `read`, which
unpickles any `.pkl` file that lies beside the recording.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import lvm_read
import numpy as np

from daqd.errors import InputError
from daqd.recordings.contents import HEAD, Column, Contents, Piece

_END = "***End_of_Header***"


def contents(path: Path) -> Contents:
    first = next(_batches(path), None)
    if first is None:
        raise InputError("it holds no samples")
    batch, _, size = first
    columns = _columns(batch, max(1.0, path.stat().st_size / size))

    def read(wanted: Sequence[int]) -> Iterator[Piece]:
        expected = None
        rate_hz = columns[wanted[0]].rate_hz
        for batch, new_header, _ in _batches(path):
            if batch["Channel names"] != first[0]["Channel names"]:
                raise InputError("its segments have different channels")
            samples = _values(batch)[list(wanted)]
            pause_s = 0.0
            if rate_hz and new_header and (time := _columns(batch, 1.0)[wanted[0]].time) is not None:
                # The host stamps each segment, so small differences are jitter.
                if expected is not None and abs(time - expected) > samples.shape[1] / rate_hz / 2:
                    pause_s = time - expected
                expected = time
            if rate_hz and expected is not None:
                expected += samples.shape[1] / rate_hz
            yield Piece(samples, pause_s)

    return Contents(columns, read)


def _batches(path: Path) -> Iterator[tuple[dict[str, Any], bool, int]]:
    """Runs of rows as lvm_read's segments; with each, whether a header came just before, and its bytes."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        opening = file.readlines(100)
        if not opening[0].startswith("LabVIEW Measurement"):
            raise InputError("it has no LabVIEW header. If it is a plain table, name it .txt")
        file.seek(0)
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


def _columns(batch: dict[str, Any], batches: float) -> list[Column]:
    titles = batch["Channel names"]
    columns = []
    for number, (title, values) in enumerate(zip(titles, _values(batch), strict=True)):
        # A channel's header cells stand above it, and those of the first channel beside the keys.
        cell = number - (titles[0] == "X_Value")
        facts = {
            key: row[cell] for key, row in batch.items() if isinstance(row, list) and 0 <= cell < len(row)
        }
        refusal = None
        if title == "X_Value":
            refusal = "a time or an index"
        elif np.isnan(values).all():
            refusal = "empty cells"
        elif facts.get("X_Dimension", "Time") not in ("Time", ""):
            refusal = f"a function of {facts['X_Dimension'].lower()}"
        step_s = facts.get("Delta_X", 1.0)  # LabVIEW writes 1 where it does not know.
        time = None
        with suppress(KeyError, ValueError):
            stamp = f"{facts['Date'].replace('/', '-')}T{facts['Time']}"
            time = datetime.fromisoformat(stamp).replace(tzinfo=UTC).timestamp()
            time = time + float(np.nan_to_num(facts.get("X0", 0.0))) if time > 0 else None
        rate_hz = 1 / step_s if 0 < step_s != 1 else None
        unit = "s" if title == "X_Value" else facts.get("Y_Unit_Label", "")
        head = values if rate_hz is None and (title != "X_Value" or values[1:2] != values[0] + 1) else None
        columns.append(Column(title, unit, head, round(len(values) * batches), rate_hz, time, refusal))
    return columns
