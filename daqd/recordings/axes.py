"""Columns that count time, samples or frequency, and the rate that they state."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from daqd.recordings.contents import STAMPS, Column, Fact, Numbers, Piece
from daqd.recordings.facts import roundest
from daqd.recordings.units import parse_unit, split_title

_TIME = re.compile(r"(?:.*[ _.])?(?:t|time|time ?stamps?|zeit|temps|时间)(?:[ _/].*)?")
_COUNT = re.compile(r"index|idx|samples?(?:[ _]?(?:no|number|index))?|n|no\.?|nr\.?|#|row|id|date")
_CLOCK_PART = re.compile(
    r"years?|months?|days?|hours?|min(?:ute)?s?|(?:micro|milli|u|\u03bc)[ _-]?sec(?:ond)?s?"
)
_FREQUENCY = re.compile(r"(?:.*[ _.])?(?:f|freq\w*|orders?|频率)(?:[ _/].*)?")
_YEAR_2000, _YEAR_2100 = 946_684_800, 4_102_444_800


@dataclass(frozen=True)
class Axis:
    number: int
    kind: Literal["time", "index", "frequency"]
    source: str
    """What shows that it is one."""
    rate: Fact | None = None
    unit_s: float | None = None
    """Its unit in seconds, where it is evenly spaced and so would show a pause."""
    first_s: float = 0.0
    """Its first value, in seconds."""
    time_of_day_s: float | None = None
    uneven: bool = False

    @property
    def time(self) -> float | None:
        """The date and time of its first value, if it counts from 1970."""
        return self.first_s if _YEAR_2000 < self.first_s < _YEAR_2100 else None


def find_axes(columns: Sequence[Column], units: Sequence[str], signals: Collection[int]) -> dict[int, Axis]:
    """The columns that are axes, by their 0-based number.

    A column in `signals` is not an axis merely because its values rise, since a temperature may rise too.
    """
    axes = {}
    seconds = _time_of_day(columns)
    if seconds is not None:
        rate = _even_rate(seconds, "the clock in columns 1 to 4")
        rate = rate if rate and rate.value < 1_000_000 else None  # Else its fractions are no microseconds.
        axes = {n: Axis(n, "time", "its values", rate, time_of_day_s=float(seconds[0])) for n in range(4)}
    for number, column in enumerate(columns):
        if number not in axes and (axis := _axis(number, column, units[number], number in signals)):
            axes[number] = axis
    return axes


def _axis(number: int, column: Column, unit_text: str, is_signal: bool) -> Axis | None:
    head = column.head
    if head is None or not len(head) or column.refusal not in (None, STAMPS) or _oscillates(head):
        return None
    name, unit = split_title(column.title)[0].lower(), parse_unit(unit_text) if unit_text else None
    kind, rises = unit.kind if unit else None, _rises(head)
    if rises and (kind == "frequency" or (kind is None and _FREQUENCY.fullmatch(name))) and not is_signal:
        return Axis(number, "frequency", "its unit" if unit else "its title")
    if kind not in (None, "time"):
        return None
    if _COUNT.fullmatch(name) and not unit:
        return Axis(number, "index", "its title")
    titled = bool(unit or _TIME.fullmatch(name) or _CLOCK_PART.fullmatch(name))
    if not titled and (not rises or is_signal):
        return None
    source = "its unit" if unit else "its title" if titled else "its values, which only rise"
    stated = [unit, *(parse_unit(fact.value) for fact in column.stated("axis_unit"))]
    unit_s = next((each.size for each in stated if each and each.kind == "time"), None)
    values = _filled(head.astype(np.float64))
    since_1970 = (size for size in (1, 1e-3, 1e-6, 1e-9) if _YEAR_2000 < values[0] * size < _YEAR_2100)
    unit_s = unit_s or next(since_1970, None)
    seconds = values * (unit_s or 1.0)
    assumption = "" if unit_s else "taken to be in seconds"
    rate = _even_rate(seconds, f"column {column.title or number + 1}", assumption)
    # Without a unit, accept only rates that prove seconds: in milliseconds they would be megahertz.
    if rate and (unit_s or 1_000 <= rate.value < 1_000_000):
        return Axis(number, "time", source, rate, unit_s or 1.0, float(seconds[0]))
    if titled or unit_s:
        uneven = rate is None and _rises(values, strictly=True)
        return Axis(number, "time", source, first_s=float(seconds[0]), uneven=uneven)
    return Axis(number, "index", source)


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
    """The indices at which time jumps.

    A clock printed with few digits repeats a value and then advances by one digit. That is not counted as a
    jump.
    """
    suspects = np.flatnonzero((steps > 1.95 * step) | (steps < 0))
    if not suspects.size:
        return suspects
    before, after = steps[np.maximum(suspects - 1, 0)], steps[np.minimum(suspects + 1, len(steps) - 1)]
    coarse = (before == 0) | (after == 0) | (suspects == 0)
    tick = np.median(np.abs(steps[suspects[coarse]])) if (steps == 0).any() and coarse.any() else np.inf
    jumps: Numbers = suspects[~coarse | (np.abs(steps[suspects]) > 20 * tick)]
    return jumps


def _oscillates(values: Numbers) -> bool:
    """Whether the values fall too often to be a counter, which falls only when it wraps or is reset."""
    return any(np.count_nonzero(part[1:] < part[:-1]) * 16 > len(part) for part in (values[:256], values))


def _rises(values: Numbers, strictly: bool = False) -> bool:
    if len(values) < 8:
        return False
    rises = np.count_nonzero(values[1:] > values[:-1])
    if strictly:
        return bool(rises > 0.9 * len(values))
    whole_seconds = _YEAR_2000 < values[0] <= values[7] < values[0] + 2.0
    return bool(whole_seconds or rises > 16 * np.count_nonzero(values[1:] < values[:-1]) + 1)


def _filled(times: Numbers) -> Numbers:
    """The times, with a few empty cells among them filled in from their neighbours."""
    known = np.flatnonzero(np.isfinite(times))
    if len(known) == len(times) or len(known) < max(0.9 * len(times), 2):
        return times
    step = np.median(np.diff(times[known]) / np.diff(known))
    places = np.arange(len(times))
    filled: Numbers = np.interp(places, known, times[known] - step * known) + step * places
    return np.where(np.isfinite(times), times, filled)


def _time_of_day(columns: Sequence[Column]) -> Numbers | None:
    """Seconds since midnight where a table opens with hour, minute, second and microsecond, as FEMTO's do."""
    heads = [column.head for column in columns[:4] if column.head is not None and len(column.head)]
    if len(columns) < 5 or len(heads) < 4 or len({len(head) for head in heads}) > 1:
        return None
    for head, limit in zip(heads, (24, 60, 60), strict=False):
        if not all(0 <= value <= limit and value % 1 == 0 for value in (head[0], head[-1])):
            return None
    hour, minute, second, fraction = (np.asarray(head, np.float64) for head in heads)
    if hour[-1] - hour[0] not in (0, 1, -23) or _oscillates(fraction) or not _rises(fraction):
        return None
    unit = parse_unit(columns[3].title)
    return hour * 3600 + minute * 60 + second + fraction * (unit.size if unit else 1e-6)


def _even_rate(seconds: Numbers, source: str, assumption: str = "") -> Fact | None:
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
    doubt = float(np.ptp(seconds - np.arange(len(seconds)) / rate_hz)) / span + 1e-9
    return Fact("rate", roundest(rate_hz, doubt), source, doubt, assumption) if doubt <= 0.01 else None
