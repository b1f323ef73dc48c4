"""Checks a channel's samples for sensor faults."""

import math

import numpy as np

from daqd.dsp.levels import Levels, line_power
from daqd.dsp.shaft import MAINS_HZ
from daqd.dsp.spectrum import Spectrum
from daqd.payloads import Sensor
from daqd.signals import DriverFlag, Samples

CLIPPED_SHARE = 0.001
"""Fewer samples than this at the limit, as after one knock, change no level that we judge."""
FULL_SCALE = 0.98
"""Share of the range from which a sample counts as clipped; converters stop a count or two short."""
DRIFT_SHARE = 0.2
"""Share of the variance below about 5 Hz from which a sensor's bias is still settling."""
MOST_OFFSET = 0.1
"""Share of a known range. The inputs are AC-coupled, so a larger mean is a bias that has yet to decay."""
GRAVITY_AND_MORE_G = 2.0
NEGLIGIBLE_G = 0.01
"""Drift or hum below this is never reported, even on a standing machine."""
LARGEST_G = 1e9
"""Beyond this a value is a corrupt number, not an acceleration."""

EXPLANATIONS: dict[Sensor, str] = {
    "ok": "the signal is good again",
    "flat": "the signal is flat; check the sensor, its cable and its excitation",
    "open": "the IEPE circuit is open; check the cable and its connectors",
    "short": "the IEPE circuit is shorted; check the cable and its connectors",
    "clipping": "the signal clips: the range is too small, or the bearing is failing violently",
    "settling": "the sensor's bias is settling",
    "nonfinite": "some samples are not numbers",
    "missing": "there are too few samples to score",
}


def sensor_state(
    signal: Samples, levels: Levels, range_g: float | None, flag: DriverFlag | None = None
) -> Sensor:
    """What the driver and the samples of one channel say about its sensor, without a history."""
    if flag:
        return flag
    if not numeric(levels):
        return "nonfinite"
    if levels.rms_g == 0:
        return "open" if range_g and abs(levels.highest_g) >= FULL_SCALE * range_g else "flat"
    if _clips(signal, levels, range_g):
        return "clipping"
    if range_g and abs(levels.part_means_g.mean()) > max(MOST_OFFSET * range_g, GRAVITY_AND_MORE_G):
        return "settling"
    drift = levels.rms_g**2 - levels.part_variances.sum() / len(levels.part_variances)
    if drift > max(DRIFT_SHARE * levels.rms_g**2, NEGLIGIBLE_G**2):
        return "settling"
    return "ok"


def numeric(levels: Levels) -> bool:
    return math.isfinite(levels.rms_g) and max(levels.highest_g, -levels.lowest_g) < LARGEST_G


def _clips(signal: Samples, levels: Levels, range_g: float | None) -> bool:
    least = max(5, CLIPPED_SHARE * len(signal))
    low, high = levels.lowest_g, levels.highest_g
    if range_g and max(high, -low) >= (limit := FULL_SCALE * range_g):
        return bool(np.count_nonzero(signal >= limit) + np.count_nonzero(signal <= -limit) >= least)
    # Clipping ahead of the converter, or at an unknown range, piles samples up on the extreme value.
    # A signal of a few counts does too, but then no other value lies close to the extreme.
    for extreme in (low, high):
        if (piled := np.count_nonzero(signal == extreme)) >= least:
            beside = np.count_nonzero(np.abs(signal - extreme) <= 0.02 * (high - low)) - piled
            if piled > beside > 0 or (piled > beside and len(np.unique(signal[:4096])) > 64):
                return True
    return False


def mains_power(spectrum: Spectrum) -> dict[float, float]:
    """Power, in g², at each mains frequency; nothing when the record is too short to single them out."""
    return {hz: line_power(spectrum, hz) for hz in MAINS_HZ} if spectrum.step_hz <= 2.5 else {}
