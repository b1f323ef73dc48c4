"""The columns of a file that hold a tachometer, a load or temperatures."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from daqd.errors import InputError
from daqd.payloads import ProcessKind
from daqd.recordings import channels as choice
from daqd.recordings.contents import HEAD, Column, Contents, Numbers
from daqd.recordings.kinds import Described
from daqd.recordings.units import parse_unit
from daqd.signals import Doubles, ProcessChannel, Samples

MOST_SLOW_VALUES = 20_000_000
LOWEST_RPM = 30
"""Values that stay above this are taken as a speed in rpm, and not as pulses in volts."""
_CELSIUS = re.compile(r"(?:°|\ufffd|deg\.? ?)?c(?:elsius)?|", re.IGNORECASE)


class ProcessColumns(NamedTuple):
    """The columns as the user named them: by name or 1-based number."""

    tach: str | None = None
    pulses: int | None = None
    load: str | None = None
    temperature: str | None = None

    def find(self, columns: Sequence[Column], names: Sequence[str]) -> dict[int, ProcessKind]:
        """By 0-based column."""
        if self.pulses and not self.tach:
            raise InputError("--pulses needs the tachometer's column: add --tach")
        found: dict[int, ProcessKind] = {}
        for kind, option, text in self._asked():
            numbers = choice.asked_for(text, columns, names)
            if len(numbers) > 1 and kind != "temperature":
                raise InputError(f"{option} takes one column")
            for number in numbers:
                if number in found:
                    raise InputError(f"column {choice.listed(names, [number])} is asked for twice")
                if refusal := columns[number].refusal or (not columns[number].length and "no samples"):
                    raise InputError(f"column {choice.listed(names, [number])} holds {refusal}")
                found[number] = kind
        return found

    def _asked(self) -> Iterator[tuple[ProcessKind, str, str]]:
        if self.tach:
            yield "tacho", "--tach", self.tach
        if self.load:
            yield "load", "--load", self.load
        if self.temperature:
            yield "temperature", "--temperature", self.temperature


NO_COLUMNS = ProcessColumns()


class Timing(NamedTuple):
    """The vibration's samples, beside which a process column becomes a row."""

    rate_hz: float
    length: int
    column: Described


@dataclass(frozen=True)
class ProcessColumn:
    """A column as a process channel."""

    number: int
    channel: ProcessChannel
    size: float = 1.0
    """What its values are multiplied by."""
    in_step: bool = True
    """Whether it has a value for each sample of the vibration."""
    pulse_times_s: Doubles | None = None
    """From the first sample of the vibration, where the column lists the times of a tachometer's pulses."""
    note: str = ""


def process_column(
    contents: Contents,
    number: int,
    name: str,
    kind: ProcessKind,
    column: Described,
    pulses: int | None,
    timing: Timing,
    like: ProcessColumn | None,
) -> ProcessColumn:
    """With `like`, the same column of an earlier file, a tachometer is of the same sort as there."""
    in_step = choice.fits(column, timing.column) and column.column.length >= timing.length
    if not in_step and column.column.length > MOST_SLOW_VALUES:
        raise InputError(
            f"{name} is out of step with the vibration, and has over {MOST_SLOW_VALUES:,} values"
        )
    note = ""
    if not in_step and not _own_rate(column):
        note = f"{name} states no rate, so its values are spread over the whole file."
    if kind != "tacho":
        unit = "°C" if kind == "temperature" and _CELSIUS.fullmatch(column.unit) else column.unit[:16]
        return ProcessColumn(number, ProcessChannel(name, kind, unit), in_step=in_step, note=note)

    speed = ProcessChannel(name, kind, "rpm")
    if like and like.pulse_times_s is None:
        return ProcessColumn(number, like.channel, like.size, in_step)
    head = column.column.head
    head = next(contents.read([number])).samples[0, :HEAD] if head is None else head
    values = head[np.isfinite(head)]
    stated = parse_unit(column.unit)
    is_speed = stated is not None and stated.kind in ("speed", "frequency")
    steady = len(values) > 0 and values.min() > max(values.max() / 2, LOWEST_RPM)
    fewer = len(values) < len(head) or column.column.length < timing.length / 2
    rises = fewer and len(values) > 1 and (np.diff(values) > 0).all()
    # The speed of a run-up rises too, but by far more than the seconds that the recording lasts.
    run_up = rises and steady and not stated and np.ptp(values) > 2 * timing.length / timing.rate_hz
    if like or (rises and not (is_speed or run_up or column.kind == "speed")):
        times = _pulse_times(contents, number, name, column, timing)
        each = "" if pulses else ", one a turn; --pulses sets another number"
        note = f"{name} is read as the times of the tachometer's pulses{each}."
        return ProcessColumn(number, speed, 60 / (pulses or 1), False, times, note)
    if stated and is_speed and (steady or not pulses):
        return ProcessColumn(
            number, speed, stated.size * (1 if stated.kind == "speed" else 60), in_step, note=note
        )
    if not stated and (
        steady or (column.kind == "speed" and not pulses and values.max(initial=0) > LOWEST_RPM)
    ):
        return ProcessColumn(
            number, speed, 1, in_step, note=f"{name} is read as the speed in rpm. {note}".strip()
        )
    if not pulses:
        note = f"{name} is read as one pulse a turn; --pulses sets another number. {note}".strip()
    return ProcessColumn(
        number, ProcessChannel(name, kind, column.unit, pulses=pulses or 1), 1, in_step, note=note
    )


def _own_rate(column: Described) -> float | None:
    """The rate stated for this column alone.

    The whole file's rate does not fit a column of another length.
    """
    return next((float(fact.value) for fact in column.rates if not fact.shared), None)


def _values(contents: Contents, number: int) -> Numbers:
    return np.concatenate([piece.samples[0] for piece in contents.read([number])], dtype=np.float64)


def _pulse_times(contents: Contents, number: int, name: str, column: Described, timing: Timing) -> Doubles:
    pieces = (piece.samples[0] for piece in contents.read([number]))
    values = np.concatenate([piece[np.isfinite(piece)] for piece in pieces], dtype=np.float64)
    unit, axis = parse_unit(column.unit), timing.column.axis
    times: Doubles = values * (unit.size if unit and unit.kind == "time" else 1.0)
    start_s = axis.first_s if axis and axis.rate else 0.0
    if len(times) and timing.column.time and times[0] > timing.column.time / 2:
        start_s = timing.column.time
    times -= start_s
    duration_s = timing.length / timing.rate_hz
    if (np.diff(times) <= 0).any():
        raise InputError(f"the pulse times in {name} do not rise throughout")
    if np.count_nonzero((times >= 0) & (times <= duration_s)) < 3:
        raise InputError(
            f"{name} lists fewer than three pulse times within the {duration_s:.3g} s of the recording. "
            "Give them in seconds from its first sample"
        )
    return times


class HeldColumn:
    """A column with a rate or a length of its own, as a row beside the vibration. Each value is held.

    One that states no rate is taken to cover the same time as the vibration. Pulse times become the speed
    between each pulse and the next.
    """

    def __init__(self, contents: Contents, process: ProcessColumn, column: Described, timing: Timing) -> None:
        if process.pulse_times_s is not None:
            intervals = np.diff(process.pulse_times_s)
            self._values = process.size / intervals
            self._edges = process.pulse_times_s * timing.rate_hz
            # The speed holds for two intervals before the first pulse and after the last.
            self._edges[[0, -1]] += 2 * timing.rate_hz * intervals[[0, -1]] * (-1, 1)
            return
        self._values = process.size * _values(contents, process.number)
        own_hz = _own_rate(column) or timing.rate_hz * len(self._values) / timing.length
        times = column.time, timing.column.time
        delay_s = 0.0 if times[0] is None or times[1] is None else times[0] - times[1]
        self._edges = (delay_s + np.arange(len(self._values) + 1) / own_hz) * timing.rate_hz

    def row(self, first: int, count: int) -> Samples:
        """Beside these samples of the vibration. It is NaN where the column has no values."""
        places = np.searchsorted(self._edges, np.arange(first, first + count) + 1e-6, side="right") - 1
        within = (places >= 0) & (places < len(self._values))
        return np.where(within, self._values.take(places, mode="clip"), np.nan).astype(np.float32)
