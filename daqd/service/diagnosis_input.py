"""What `daqd diagnose` takes from one file: each channel's loudest stretch, and the shaft's speed in it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from daqd.dsp.segment_selection import Stretch, loudest_stretches
from daqd.dsp.tacho import pulse_times
from daqd.errors import InputError
from daqd.recordings.process_columns import ProcessColumns
from daqd.recordings.rates import ShaftSpeed
from daqd.recordings.reader import WaveformFile
from daqd.signals import Doubles, Samples


@dataclass(frozen=True)
class Signal:
    channel: str
    stretch: Stretch
    rate_hz: float
    rpm: float | None
    """The nominal speed, as the user gave it or the file states it."""
    pulse_times_s: Doubles | None = None
    """From the stretch's first sample."""
    pulses: int = 1


@dataclass(frozen=True)
class InputOptions:
    """Options of `daqd diagnose`, under the same names."""

    rate: float | None = None
    channels: str | None = None
    unit: str | None = None
    rpm: float | None = None
    tach: str | None = None
    pulses: int | None = None


def read_signals(
    path: Path, options: InputOptions, needs_speed: bool, tell: Callable[[str], None]
) -> list[Signal]:
    """`tell` is given each note on how the file was read."""
    if path.is_dir():
        raise InputError(f"{path} is a folder: name files in it, or score it as a life with daqd replay")
    opened = partial(WaveformFile, path, options.rate, options.channels, unit=options.unit)
    file, speed = opened(process=ProcessColumns(options.tach, options.pulses)), ShaftSpeed(options.rpm)
    if not options.tach:
        speed = file.shaft_speed(options.rpm, needs_speed)
        file = opened(process=ProcessColumns(speed.column)) if speed.column else file
    if needs_speed and speed.rpm is None and not file.process:
        raise InputError(f"{path} states no shaft speed, which envelope diagnosis needs: add --rpm or --tach")
    count = len(file.channels)
    pieces = ((piece.samples[:count], bool(piece.pause_s)) for piece in file.pieces())
    stretches = loudest_stretches(pieces, file.rate_hz)
    for note in (*file.notes, *speed.notes):
        tell(f"{path}: {note}")
    signals = [
        Signal(name, stretch, file.rate_hz, speed.rpm)
        for name, stretch in zip(file.channels, stretches, strict=True)
    ]
    return _with_tachometer(file, signals, options) if file.process else signals


def _with_tachometer(file: WaveformFile, signals: list[Signal], options: InputOptions) -> list[Signal]:
    rate_hz, listed, per_turn = file.rate_hz, file.pulse_times_s, file.process[0].pulses
    if listed is not None:
        return [
            replace(each, pulse_times_s=listed - each.stretch.first / rate_hz, pulses=options.pulses or 1)
            for each in signals
        ]
    rows = _last_row(file, {each.stretch.first: len(each.stretch.samples) for each in signals})
    found = []
    for signal in signals:
        row = rows[signal.stretch.first]
        if (
            not options.tach and row.min() == row.max() > 0
        ):  # A set point is a nominal speed, not a measured one.
            found.append(replace(signal, rpm=float(row[0])))
        else:
            found.append(
                replace(signal, pulse_times_s=pulse_times(row, rate_hz, per_turn), pulses=per_turn or 1)
            )
    return found


def _last_row(file: WaveformFile, lengths: dict[int, int]) -> dict[int, Samples]:
    """Stretches of the tachometer, by their first sample. An empty cell holds the value before it."""
    parts: dict[int, list[Samples]] = {first: [] for first in lengths}
    position = 0
    for piece in file.pieces():
        for first, length in lengths.items():
            part = piece.samples[-1, max(first - position, 0) : max(first + length - position, 0)]
            parts[first].append(part.copy())
        position += piece.samples.shape[1]
        if position >= max(map(sum, lengths.items())):
            break
    rows = {first: np.concatenate(each) for first, each in parts.items()}
    for row in rows.values():
        known = np.isfinite(row)
        row[:] = row[np.maximum.accumulate(np.where(known, np.arange(len(row)), known.argmax()))]
    return rows
