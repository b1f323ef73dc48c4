"""What `daqd check` works out from its samples: a sensor's sensitivity, and trip limits to start from."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from scipy import signal

from daqd.errors import InputError
from daqd.signals import Samples

CALIBRATOR_HZ = 159.2
TOLERANCE = 0.05
"""How far a calibrator's frequency may lie from 1,000 rad/s."""
LEAST_PURITY = 0.95
"""Share of the signal's power that the calibrator's tone must have."""
RMS_FACTOR = 5.0
"""14 dB: above the failure threshold, so that the rig stops after daqd has called the failure."""
PEAK_FACTOR = 10.0
"""Times the RMS limit. A spalled bearing's crest factor seldom passes it."""
PEAK_MARGIN = 3.0
MOST_OF_RANGE = 0.9


class Tone(NamedTuple):
    hz: float
    rms_g: float


def calibrator_tone(samples: Samples, rate_hz: float) -> Tone:
    """Raises `InputError` unless the signal is a calibrator's tone and little else."""
    hz, density = signal.periodogram(samples.astype(float), rate_hz, "hann", detrend="linear")
    near = abs(hz / CALIBRATOR_HZ - 1) <= TOLERANCE
    power, total = (float(part.sum() * hz[1]) for part in (density[near], density))
    if not power > LEAST_PURITY * total:
        share = f"only {power / total:.0%} of the signal is" if total else "the signal is flat, with nothing"
        raise InputError(
            f"{share} near {CALIBRATOR_HZ} Hz. Fix the sensor on the calibrator, and switch it on"
        )
    return Tone(float(hz[near] @ density[near] / density[near].sum()), math.sqrt(power))


def suggested_limits(levels: Iterable[tuple[float, float, float | None]]) -> tuple[float, float]:
    """The RMS and peak limits, in g, from each healthy channel's RMS, peak and range."""
    rms_g, peaks_g, ranges_g = zip(*levels, strict=True)
    most_g = MOST_OF_RANGE * min((each for each in ranges_g if each), default=math.inf)
    rms_limit_g = RMS_FACTOR * max(rms_g)
    peak_limit_g = min(max(PEAK_FACTOR * rms_limit_g, PEAK_MARGIN * max(peaks_g)), most_g)
    return float(f"{min(rms_limit_g, peak_limit_g / 2):.2g}"), float(f"{peak_limit_g:.2g}")
