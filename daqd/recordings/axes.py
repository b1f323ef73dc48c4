"""Columns that count time or samples, and the rate that they state."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from daqd.recordings.contents import Column, Numbers, Piece
from daqd.recordings.units import size_in_seconds, split_title

_TIME = re.compile(
    r"(?:(?:rel\w*|elapsed)[ _])?(?:t|time|time[ _]?stamps?|zeit|sec(?:ond)?s?)(?:[ _/]+[mun]?s)?"
)
_COUNT = re.compile(r"index|idx|samples?(?:[ _]?(?:no|number|index))?|n|no\.?|nr\.?|#|row|id|date(?:time)?")
_CLOCK_PART = re.compile(r"hours?|min(?:ute)?s?|(?:micro|milli|u|µ)[ _-]?sec(?:ond)?s?")
_YEAR_2000, _YEAR_2100 = 946_684_800, 4_102_444_800


@dataclass(frozen=True)
class Axis:
    """The time or index columns of a table, and what they say."""

    numbers: frozenset[int] = frozenset()
    rate_hz: float | None = None
    time: float | None = None
    time_of_day_s: float | None = None
    clock: tuple[int, float] | None = None
    """The evenly spaced column that would show a pause, and its unit in seconds."""


def find_axis(columns: Sequence[Column]) -> Axis:
    seconds = _time_of_day(columns)
    if seconds is not None:
        return Axis(frozenset(range(4)), _even_rate(seconds), time_of_day_s=float(seconds[0]))
    numbers = frozenset(number for number, column in enumerate(columns) if _is_axis(column))
    for number in sorted(numbers):
        column = columns[number]
        name, unit = split_title(column.title)
        if column.head is None or _COUNT.fullmatch(name.lower()):
            continue
        unit_s = size_in_seconds(column.unit) or size_in_seconds(unit)
        seconds = column.head.astype(np.float64) * (unit_s or 1.0)
        rate_hz = _even_rate(seconds)
        # With no unit, only these rates leave seconds as the one reading: milliseconds would mean megahertz.
        if rate_hz and (unit_s or 1_000 <= rate_hz < 1_000_000):
            time = float(seconds[0]) if _YEAR_2000 < seconds[0] < _YEAR_2100 else None
            return Axis(numbers, rate_hz, time, clock=None if column.refusal else (number, unit_s or 1.0))
    return Axis(numbers)


def split_at_pauses(pieces: Iterator[Piece], unit_s: float, rate_hz: float) -> Iterator[Piece]:
    """Takes pieces whose last row is the time, and gives them without it, cut wherever it jumps."""
    last = np.empty(0)
    for piece in pieces:
        times = np.concatenate([last, piece.samples[-1].astype(np.float64) * unit_s])
        steps = np.diff(times)
        start, pause_s = 0, piece.pause_s
        for jump in _jumps(steps, 1 / rate_hz):
            stop = jump + 1 - len(last)
            if stop < 0:
                continue
            if stop > start:
                yield Piece(piece.samples[:-1, start:stop], pause_s)
            start, pause_s = stop, float(steps[jump]) - 1 / rate_hz
        yield Piece(piece.samples[:-1, start:], pause_s)
        last = times[-2:]


def _jumps(steps: Numbers, step: float) -> Numbers:
    """Where time skips. A clock printed with few digits stands still and then leaps, which is no jump."""
    suspects = np.flatnonzero((steps > 1.95 * step) | (steps < 0))
    if not suspects.size:
        return suspects
    before, after = steps[np.maximum(suspects - 1, 0)], steps[np.minimum(suspects + 1, len(steps) - 1)]
    coarse = (before == 0) | (after == 0) | (suspects == 0)
    tick = np.median(np.abs(steps[suspects[coarse]])) if (steps == 0).any() and coarse.any() else np.inf
    jumps: Numbers = suspects[~coarse | (np.abs(steps[suspects]) > 20 * tick)]
    return jumps


def _is_axis(column: Column) -> bool:
    name = split_title(column.title)[0].lower()
    if name and (_TIME.fullmatch(name) or _COUNT.fullmatch(name) or _CLOCK_PART.fullmatch(name)):
        return True
    if column.head is None or len(column.head) < 8:
        return False
    if _YEAR_2000 < column.head[0] <= column.head[7] < column.head[0] + 2.0:  # A clock in whole seconds.
        return True
    # A count may wrap or be reset, but vibration falls as often as it rises.
    for values in (column.head[:256], column.head):
        falls = np.count_nonzero(values[1:] < values[:-1])
        if falls * 16 > len(values):
            return False
    return bool(np.count_nonzero(values[1:] > values[:-1]) > 16 * falls + 1)


def _time_of_day(columns: Sequence[Column]) -> Numbers | None:
    """Seconds since midnight where a table opens with hour, minute, second and microsecond, as FEMTO's do."""
    heads = [column.head for column in columns[:4] if column.head is not None and len(column.head)]
    if len(columns) < 5 or len(heads) < 4 or len({len(head) for head in heads}) > 1:
        return None
    for head, limit in zip(heads, (24, 60, 60), strict=False):
        if not all(0 <= value <= limit and value % 1 == 0 for value in (head[0], head[-1])):
            return None
    hour, minute, second, fraction = (np.asarray(head, np.float64) for head in heads)
    if hour[-1] - hour[0] not in (0, 1, -23) or not _is_axis(Column(head=fraction)):
        return None
    return hour * 3600 + minute * 60 + second + fraction * 1e-6


def _even_rate(seconds: Numbers) -> float | None:
    """The roundest rate that the times allow, or None when they are not evenly spaced."""
    steps = np.diff(seconds)
    if not len(steps) or not np.isfinite(steps).all():
        return None
    jumps = _jumps(steps, float(np.sort(steps[:255])[min(len(steps), 255) // 2]))
    if len(jumps):
        if len(jumps) > len(steps) / 100 + 1:
            return None
        seconds = max(np.split(seconds, jumps + 1), key=len)
    span = float(seconds[-1] - seconds[0])
    if span <= 0:
        return None
    rate_hz = (len(seconds) - 1) / span
    scatter = float(np.ptp(seconds - np.arange(len(seconds)) / rate_hz))
    if scatter > span / 100:
        return None
    doubt_hz = rate_hz * (scatter / span + 1e-9)
    candidates = (round(rate_hz, digits) for digits in range(-2, 9))
    return next((rounded for rounded in candidates if abs(rounded - rate_hz) <= doubt_hz), rate_hz)
