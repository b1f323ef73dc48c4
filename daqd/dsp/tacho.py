"""The speed of a shaft from a tachometer's pulses."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import median_filter

from daqd.arrays import as_samples
from daqd.compiled import kernel
from daqd.signals import Doubles, Samples

PARTS = 16
MOST_RPM = 1e6
HYSTERESIS = 0.15
"""An edge must pass from this share of the swing below its middle to this share above."""
GLITCH = 0.25
"""An interval that differs from its neighbours by this share follows a lost or an extra pulse."""
STANDING = 2.5
"""This many intervals without a pulse, at either end of the record, mean that the shaft stood there."""


class Pulses(NamedTuple):
    rpm: float
    """The mean over the whole record."""
    parts_rpm: Doubles
    """The speed in consecutive parts of the record, with a 0 at an end where the shaft stood."""
    glitch_share: float


def rising_edges(signal: Samples, least_swing: float = 0.0) -> NDArray[np.intp]:
    """The rising edges that a Schmitt trigger finds. Its levels are medians, which a spike does not move."""
    parts = np.array_split(signal, min(PARTS, len(signal)))
    lows, highs = np.array([(part.min(), part.max()) for part in parts]).T
    pulsing = highs - lows > max(least_swing, 0.2 * (highs - lows).max())
    if not pulsing.any():
        return np.empty(0, np.intp)
    low, high = np.median(lows[pulsing]), np.median(highs[pulsing])
    middle, margin = (low + high) / 2, HYSTERESIS * (high - low)
    samples, edges = as_samples(signal), np.empty(len(signal) // 2, np.intp)
    count = _trigger(samples, float(middle - margin), float(middle), float(middle + margin), edges)
    return edges[:count].copy()


@kernel
def _trigger(signal: Samples, low: float, middle: float, high: float, edges: NDArray[np.intp]) -> int:
    """Fill `edges` with each passage from below `low` to above `high`, and return their number.

    An edge lies after as many samples of the passage as are below the middle, which averages the noise.
    """
    count, edge = 0, 0
    for index in range(len(signal)):
        if signal[index] < low:
            edge = index + 1
        elif edge and signal[index] <= middle:
            edge += 1
        elif edge and signal[index] > high:
            edges[count] = edge
            count, edge = count + 1, 0
    return count


def count_pulses(signal: Samples, rate_hz: float, per_turn: int, least_swing: float = 0.0) -> Pulses | None:
    """None with fewer than three pulses. The intervals around a glitch are left out of the speed."""
    edges = rising_edges(signal, least_swing)
    if len(edges) < 3:
        return None
    intervals = np.diff(edges).astype(np.float64)
    glitches = _glitches(intervals)
    sound = intervals if glitches.all() else intervals[~glitches]
    rpm_samples = 60 * rate_hz / per_turn
    count = min(max(len(sound) // per_turn, 1), PARTS)
    parts_rpm = [rpm_samples / part.mean() for part in np.array_split(sound, count)]
    head, tail = edges[0], len(signal) - edges[-1]
    before, after = head > STANDING * sound[0], tail > STANDING * sound[-1]
    turning = 1 - (head * before + tail * after) / len(signal)
    return Pulses(
        float(turning * rpm_samples / sound.mean()),
        np.array([0.0] * int(before) + parts_rpm + [0.0] * int(after)),
        float(glitches.mean()),
    )


def pulse_times(signal: Samples, rate_hz: float, pulses_per_turn: int | None) -> Doubles:
    """Seconds from the first sample to each pulse. Of a speed in rpm, which has no pulses, to each turn."""
    if pulses_per_turn:
        return rising_edges(signal) / rate_hz
    stride = max(1, int(rate_hz / 1000))
    step_s, rpm = (
        stride / rate_hz,
        np.abs(np.nan_to_num(signal[::stride].astype(np.float64), posinf=0, neginf=0)),
    )
    turns = np.append(0, np.cumsum(np.minimum(rpm, MOST_RPM)) * step_s / 60)
    times_s: Doubles = np.interp(np.arange(0.5, turns[-1]), turns, np.arange(len(turns)) * step_s)
    return times_s


def without_glitches(times_s: Doubles) -> Doubles:
    """Pulse times with extra pulses removed and up to three lost ones in a row put back."""
    if len(times_s) < 8:
        return times_s
    intervals = np.diff(times_s)
    # Unevenly spaced marks alternate, so the usual interval is a median of the means of two.
    usual = median_filter((intervals + np.append(intervals[1:], intervals[-2])) / 2, 15, mode="mirror")
    kept = np.append(True, intervals > usual / 3)
    times_s, usual = times_s[kept], usual[kept[1:]]
    steps = np.rint(np.diff(times_s) / usual)
    # The interval after a removed pulse is whole again. One that is half as long as usual is an extra pulse.
    steps = np.where(steps > 4, 1, steps)
    halves = np.diff(times_s) < 0.7 * usual
    split = halves & np.append(halves[1:], False)
    split &= ~np.append(False, split[:-1])
    steps = np.where(split, 0, np.maximum(steps, 1))
    counts, keep = np.append(0, np.cumsum(steps)), np.append(True, steps > 0)
    repaired: Doubles = np.interp(np.arange(counts[-1] + 1), counts[keep], times_s[keep])
    return repaired


def _glitches(intervals: Doubles) -> NDArray[np.bool_]:
    """A median of three finds intervals that alternate, and one of five finds an interval cut in two.

    Neither changes a run-up. The long interval of a stop lies among slow ones, and is no glitch.
    """
    found = np.zeros(len(intervals), bool)
    for width in (3, 5):
        usual = median_filter(intervals, width, mode="nearest")
        odd = np.abs(intervals - usual) > GLITCH * usual + 1
        found |= odd & ((usual < 2 * np.median(intervals)) | (intervals < usual))
    return found
