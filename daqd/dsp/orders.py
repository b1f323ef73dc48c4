"""Order tracking: a signal resampled to equal steps of the shaft's angle, where lines stay sharp.

See Fyfe and Munck, "Analysis of computed order tracking", Mechanical Systems and Signal Processing 11 (1997).
"""

from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import fft

from daqd.arrays import as_samples
from daqd.compiled import kernel
from daqd.dsp.spectrum import KEPT_SEGMENTS, SEGMENT_S, Spectrum, spectrum
from daqd.signals import Doubles, Floats, Samples

TAPS = 16
PHASES = 1024
"""The interpolation filter is tabulated at this many places between two samples."""
KAISER_BETA = 6.0
USABLE_SHARE = 0.9
"""Above this share of the Nyquist frequency, interpolation would modulate the signal."""
STEADY = 0.002
"""A speed that stays within this share of its mean smears no line enough to be worth resampling."""
KNOTS_PER_SPEED = 16
AVERAGED_S = 0.1
"""Pulses are averaged over whole turns that last about this long, to even out their spacing and jitter."""


class ShaftAngle(NamedTuple):
    """The turns that a shaft has made at some times. Both rise, and lie so close that lines can join them."""

    times_s: Doubles
    turns: Doubles

    @property
    def mean_hz(self) -> float:
        return float((self.turns[-1] - self.turns[0]) / (self.times_s[-1] - self.times_s[0]))

    @property
    def variation(self) -> float:
        """The highest speed less the lowest, as a share of the mean."""
        return float(np.ptp(np.diff(self.turns) / np.diff(self.times_s))) / self.mean_hz


def angle_from_speeds(times_s: Doubles, speeds_hz: Doubles, start_s: float, end_s: float) -> ShaftAngle:
    """The speed changes linearly between the given times, and is held before and after them."""
    knots_s = np.linspace(start_s, end_s, KNOTS_PER_SPEED * (len(times_s) + 1) + 1)
    between_hz = np.interp((knots_s[1:] + knots_s[:-1]) / 2, times_s, speeds_hz)
    return ShaftAngle(knots_s, np.append(0, np.cumsum(between_hz * np.diff(knots_s))))


def angle_from_pulses(times_s: Doubles, per_turn: int, duration_s: float) -> ShaftAngle | None:
    """Over that part of a record in which a tachometer pulsed. None with less than two turns.

    `times_s` rise, and are counted from the record's first sample.
    """
    times_s = times_s[(times_s >= 0) & (times_s <= duration_s)]
    if len(times_s) < 2 * per_turn + 1:
        return None
    turn_s = float(np.median(times_s[per_turn:] - times_s[:-per_turn]))
    turns = int(np.clip(AVERAGED_S / turn_s, 1, len(times_s) // (2 * per_turn)))
    pulses = turns * per_turn
    means_s = times_s[: len(times_s) // pulses * pulses].reshape(-1, pulses).mean(axis=1)
    start_s, end_s = max(times_s[0] - turn_s, 0), min(times_s[-1] + turn_s, duration_s)
    return angle_from_speeds((means_s[1:] + means_s[:-1]) / 2, turns / np.diff(means_s), start_s, end_s)


def resample_by_angle(
    signals: Floats, rate_hz: float, angle: ShaftAngle, first: int = 0, count: int | None = None
) -> Samples:
    """Signals shaped (channels, samples) as they would be at the same rate if the shaft kept its mean speed.

    `first` and `count` select some of the new samples.
    """
    new_places = (angle.turns - angle.turns[0]) / angle.mean_hz * rate_hz
    count = int(new_places[-1]) - first if count is None else count
    old_places = np.ascontiguousarray(angle.times_s * rate_hz)
    rows = [as_samples(signal) for signal in signals]
    resampled = np.empty((len(rows), count), np.float32)
    for row, out in zip(rows, resampled, strict=True):
        _interpolate(row, new_places - first, old_places, _filters(), out)
    return resampled


def order_spectrum(signal: Floats, rate_hz: float, angle: ShaftAngle) -> Spectrum:
    """The spectrum of the resampled signal. Of a long one, only the segments for the envelope are made."""
    total = int((angle.times_s[-1] - angle.times_s[0]) * rate_hz) - 1
    length = fft.prev_fast_len(max(int(SEGMENT_S * rate_hz), 1), real=True)
    if total <= KEPT_SEGMENTS * length:
        stretches = [(0, total)]
    else:
        stretches = [(int(first), length) for first in np.linspace(0, total - length, KEPT_SEGMENTS)]
    segments = [resample_by_angle(signal[None], rate_hz, angle, *stretch)[0] for stretch in stretches]
    return replace(spectrum(np.concatenate(segments), rate_hz), usable_share=USABLE_SHARE)


@lru_cache(maxsize=1)
def _filters() -> Samples:
    """A sinc under a Kaiser window, shaped (phases, taps)."""
    distance = np.arange(TAPS) - (TAPS // 2 - 1) - (np.arange(PHASES)[:, None] + 0.5) / PHASES
    weights = np.sinc(distance) * np.i0(KAISER_BETA * np.sqrt(1 - (2 * distance / TAPS) ** 2))
    filters: Samples = (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)
    return filters


@kernel(reorder=True)
def _interpolate(signal: Samples, new: Doubles, old: Doubles, filters: Samples, out: Samples) -> None:
    """Sample `new[k]` of `out` is taken at place `old[k]` of the signal, whose end samples are held."""
    last, lead = len(signal) - 1, TAPS // 2 - 1
    taps = np.uint64(filters.shape[1])  # A loop of constant length would be unrolled, and not vectorised.
    for knot in range(len(new) - 1):
        slope = (old[knot + 1] - old[knot]) / (new[knot + 1] - new[knot])
        end = len(out) if knot == len(new) - 2 else min(int(np.ceil(new[knot + 1])), len(out))
        for index in range(max(int(np.ceil(new[knot])), 0), end):
            fine = int((old[knot] + slope * (index - new[knot])) * PHASES)
            start, phase, total = fine // PHASES - lead, np.uint64(fine % PHASES), np.float32(0)
            if start >= 0 and start + TAPS <= last:
                for tap in range(taps):
                    total += signal[np.uint64(start) + tap] * filters[phase, tap]
            else:
                for tap in range(TAPS):
                    total += signal[min(max(start + tap, 0), last)] * filters[phase, tap]
            out[index] = total
