"""The columns of a file that hold a tachometer, a load or temperatures."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from daqd.errors import InputError
from daqd.payloads import ProcessKind
from daqd.recordings import channels as choice
from daqd.recordings.contents import Column, Contents
from daqd.signals import ProcessChannel, Samples

MOST_SLOW_VALUES = 20_000_000
_CELSIUS = re.compile(r"(?:°|\ufffd|deg\.? ?)?c(?:elsius)?|", re.IGNORECASE)
_RPM = re.compile(r"(?:^|[\W_])(?:rpm|1/min)(?:$|[\W_])", re.IGNORECASE)


class ProcessColumns(NamedTuple):
    """The columns as the user named them: by name or 1-based number."""

    tach: str | None = None
    pulses: int | None = None
    load: str | None = None
    temperature: str | None = None

    def find(self, columns: Sequence[Column], names: Sequence[str]) -> dict[int, ProcessChannel]:
        """By 0-based column."""
        if self.pulses and not self.tach:
            raise InputError("--pulses needs the tachometer's column: add --tach")
        found: dict[int, ProcessChannel] = {}
        for kind, option, text in self._asked():
            numbers = choice.asked_for(text, columns, names)
            if len(numbers) > 1 and kind != "temperature":
                raise InputError(f"{option} takes one column")
            for number in numbers:
                if number in found:
                    raise InputError(f"column {choice.listed(names, [number])} is asked for twice")
                if refusal := columns[number].refusal or (not columns[number].length and "no samples"):
                    raise InputError(f"column {choice.listed(names, [number])} holds {refusal}")
                found[number] = self._channel(kind, names[number], columns[number])
        return found

    def _asked(self) -> Iterator[tuple[ProcessKind, str, str]]:
        if self.tach:
            yield "tacho", "--tach", self.tach
        if self.load:
            yield "load", "--load", self.load
        if self.temperature:
            yield "temperature", "--temperature", self.temperature

    def _channel(self, kind: ProcessKind, name: str, column: Column) -> ProcessChannel:
        unit = choice.unit_of(column)
        if kind == "temperature" and _CELSIUS.fullmatch(unit):
            unit = "°C"
        if kind == "tacho" and (self.pulses or not _RPM.search(f"{column.title} {unit}")):
            return ProcessChannel(name, kind, unit, pulses=self.pulses or 1)
        return ProcessChannel(name, kind, "rpm" if kind == "tacho" else unit[:16])


NO_COLUMNS = ProcessColumns()


class HeldColumn:
    """A column with a rate or a length of its own, as a row beside the vibration. Each value is held.

    One that states no rate is taken to cover the same time as the vibration.
    """

    def __init__(
        self, contents: Contents, number: int, rate_hz: float, length: int, start_time: float | None
    ) -> None:
        column = contents.columns[number]
        self._values = np.concatenate(
            [piece.samples[0] for piece in contents.read([number])], dtype=np.float32
        )
        own_hz = column.rate_hz or rate_hz * column.length / length
        self._step = own_hz / rate_hz
        self._first = (
            0.0 if start_time is None or column.time is None else (start_time - column.time) * own_hz
        )

    def row(self, first: int, count: int) -> Samples:
        """Beside these samples of the vibration. It is NaN where the column has no values."""
        places = np.floor(self._first + self._step * np.arange(first, first + count) + 1e-9).astype(np.intp)
        within = (places >= 0) & (places < len(self._values))
        return np.where(within, self._values.take(places, mode="clip"), np.float32(np.nan))


def is_held(column: Column, vibration: Column) -> bool:
    """Whether the column is out of step with the vibration."""
    if column.rate_hz == vibration.rate_hz and column.length >= vibration.length:
        return False
    if column.length > MOST_SLOW_VALUES:
        raise InputError(
            f"{column.title} is out of step with the vibration, and has over {MOST_SLOW_VALUES:,} values"
        )
    return True
