"""Recovering a converter's integer codes from samples in g, which halves a file and loses nothing."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from daqd.signals import Doubles, Samples

PIECE = 1 << 16
"""Samples coded at a time, so that no copy of a whole minute is made in float64."""


@dataclass(frozen=True)
class Codes:
    """`codes * slope + intercept`, rounded to float32, is exactly the signal."""

    codes: NDArray[np.int16]
    slope: float
    intercept: float


def as_codes(signal: Samples) -> Codes | None:
    """None unless the signal lies on an even grid of at most 16 bits."""
    levels = signal[:0]
    for start in range(0, len(signal), 2 * PIECE):
        levels = np.union1d(levels, signal[start : start + 2 * PIECE])
        if len(levels) > 1 << 16:
            return None
    if len(levels) < 2 or not np.isfinite(levels).all():
        return None
    values = levels.astype(np.float64)
    rises = np.diff(values)
    if values[-1] - values[0] > 1.1 * rises.min() * (1 << 16):
        return None
    step = rises[rises < 1.5 * rises.min()].mean()
    counts = np.concatenate([[0], np.cumsum(np.rint(rises / step))])
    counts -= counts[np.argmin(np.abs(values))]
    slope, intercept = _line_through(counts, levels, (values[-1] - values[0]) / (counts[-1] - counts[0]))
    if max(-counts[0], counts[-1] + 1) > 1 << 15:
        shift = counts[0] + (1 << 15)
        counts, intercept = counts - shift, intercept + shift * slope
    if counts[-1] >= 1 << 15 or not np.array_equal((counts * slope + intercept).astype(np.float32), levels):
        return None
    codes = np.empty(len(signal), np.int16)
    for start in range(0, len(signal), PIECE):
        piece, coded = signal[start : start + PIECE], codes[start : start + PIECE]
        coded[:] = np.clip(
            np.rint((piece - np.float32(intercept)) / np.float32(slope)), counts[0], counts[-1]
        )
        if not np.array_equal((coded * slope + intercept).astype(np.float32), piece):
            return None
    return Codes(codes, slope, intercept)


def _line_through(counts: Doubles, levels: Samples, guess: float) -> tuple[float, float]:
    """The line that passes within half a float32 step of every level, if there is one.

    The room left for the intercept is concave in the slope, so bisection finds the most of it.
    """
    half_step = np.spacing(np.abs(levels)).astype(np.float64) / 2
    lows, highs = levels - half_step, levels + half_step
    below, above = guess * (1 - 1e-3), guess * (1 + 1e-3)
    for _ in range(45):
        slope = (below + above) / 2
        floors, ceilings = lows - counts * slope, highs - counts * slope
        floor, ceiling = np.argmax(floors), np.argmin(ceilings)
        if floor == ceiling:
            break
        below, above = (slope, above) if floor > ceiling else (below, slope)
    return float(slope), float(floors[floor] + ceilings[ceiling]) / 2
