"""The work on one channel's samples: the state of its sensor, its spectrum and its features."""

import math
import operator
from itertools import accumulate
from statistics import median
from typing import NamedTuple

import numpy as np

from daqd.dsp.bands import band_floors_db, band_levels_db
from daqd.dsp.levels import Levels, decibels, density_db, levels
from daqd.dsp.spectrum import Spectrum, spectrum
from daqd.dsp.ssa import singular_features
from daqd.dsp.velocity import LOW_EDGE_HZ, velocity_mm_s
from daqd.monitor.measurement import BANDS, FLOORS, LEVELS, RMS, SINGULAR, Features
from daqd.monitor.sensors import NEGLIGIBLE_G, mains_power, numeric, sensor_state
from daqd.payloads import Sensor, significant
from daqd.signals import Doubles, DriverFlag, Samples

SSA_WINDOW = 10
FRAME = 1024
LEAST_FRAMES = 8
LEAST_SAMPLES = 512
HEALTH_FEATURES = [0, 1, 2, 3, 5]
"""SF1, SF2, SF3, SF4 and SF6, which the paper gives to the CHMM."""
STORED_FRAMES = 40
"""A longer snapshot gives the CHMM this many frames, evenly spread. The paper's snapshots have 20."""
QUIET_FRAMES = 0.8
"""Share of the frames that make a singular feature's level. Damage strikes in most frames, dirt in few."""
HUMP_DB, SLOPE_DB = 5.0, 12.0
STRONG_HUM = 0.3
"""Share of the variance from which mains hum is worth a note."""


class Analysis(NamedTuple):
    features: Features
    spectrum: Spectrum
    density_db: Samples


def frame_length(samples: int) -> int:
    """1,024 samples, halved until a snapshot of this size holds eight frames."""
    return min(FRAME, 1 << (max(samples, LEAST_SAMPLES) // LEAST_FRAMES).bit_length() - 1)


def analyse_channel(
    signal: Samples,
    rate_hz: float,
    frame: int,
    range_g: float | None = None,
    flag: DriverFlag | None = None,
    velocity_low_hz: float = LOW_EDGE_HZ,
    transform: Spectrum | None = None,
) -> tuple[Sensor, Analysis | None]:
    """The state of the sensor, and the analysis unless there are no numbers to take it from.

    `transform` is the signal's spectrum, where that is already known.
    """
    if len(signal) < LEAST_FRAMES * frame:
        return flag or "missing", None
    overall = levels(signal, rate_hz)
    if not numeric(overall):
        return flag or "nonfinite", None
    transform, singular = transform or spectrum(signal, rate_hz), singular_features(signal, frame, SSA_WINDOW)
    density, hum = density_db(transform), mains_power(transform)
    usual_variance = median(overall.part_variances.tolist())
    least_hum = max(STRONG_HUM * overall.rms_g**2, NEGLIGIBLE_G**2)
    published = _published(overall, singular, velocity_mm_s(transform, velocity_low_hz))
    chosen = singular
    if len(singular) > STORED_FRAMES:
        chosen = singular[np.linspace(0, len(singular) - 1, STORED_FRAMES).astype(int)]
    features = Features(
        published=published,
        levels_db=_levels_db(signal, transform, singular, overall.rms_g),
        frames=(chosen.take(HEALTH_FEATURES, axis=1) / (published["rms_g"] or 1)).astype("<f2"),
        running_db=round(decibels(max(usual_variance - sum(hum.values()), usual_variance / 1000) ** 0.5), 3),
        slope_db=round(_slope_db(overall), 3),
        resonant=_is_resonant(density),
        strong_hum_g={int(hz): round(power**0.5, 4) for hz, power in hum.items() if power > least_hum},
    )
    sensor = sensor_state(signal, overall, range_g, flag)
    # A flat stretch is a fault only in an otherwise strong signal. A standing machine may have one too.
    stalled = singular[:, 0].min() <= 1e-6 * overall.rms_g and overall.rms_g > NEGLIGIBLE_G
    if stalled and sensor in ("ok", "settling") and not flag:
        sensor = "flat"
    return sensor, Analysis(features, transform, density)


def _published(overall: Levels, singular: Doubles, velocity: float) -> dict[str, float | None]:
    means = (singular.sum(axis=0) / len(singular)).tolist()
    figures = {
        "rms_g": overall.rms_g,
        "peak_g": overall.peak_g,
        "crest_factor": overall.crest_factor,
        "kurtosis": overall.kurtosis,
        "velocity_mm_s": velocity,
        **{f"sf{number}": mean for number, mean in enumerate(means, 1)},
    }
    return {name: significant(value) for name, value in figures.items()}


def _levels_db(signal: Samples, transform: Spectrum, singular: Doubles, rms_g: float) -> Samples:
    quiet = np.sort(singular, axis=0)[: round(QUIET_FRAMES * len(singular))]
    levels_db = np.empty(LEVELS, "<f4")
    levels_db[BANDS] = band_levels_db(signal)
    levels_db[FLOORS] = band_floors_db(transform)
    levels_db[SINGULAR] = 20 * np.log10(np.maximum(quiet, 1e-7 * rms_g + 1e-20)).sum(axis=0) / len(quiet)
    levels_db[RMS] = decibels(rms_g)
    return levels_db


def _slope_db(overall: Levels) -> float:
    variances = overall.part_variances.tolist()
    if not (quarter := len(variances) // 4):
        return 0.0
    first, last = (sorted(part)[(quarter - 1) // 2] for part in (variances[:quarter], variances[-quarter:]))
    return 10 * math.log10((last + 1e-20) / (first + 1e-20))


def _is_resonant(density: Samples) -> bool:
    """Looks between 3% and 60% of the band: above any hum, and below an anti-alias filter's edge."""
    bands_db = [
        (second + third) / 2 for _, second, third, _ in map(sorted, density[4:80].reshape(-1, 4).tolist())
    ]
    hump_db = max(map(operator.sub, bands_db, accumulate(bands_db, min)))
    return bool(hump_db >= HUMP_DB or max(bands_db) - min(bands_db) >= SLOPE_DB)
