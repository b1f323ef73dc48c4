"""What one channel of one snapshot shows, before any history is consulted."""

import math
from dataclasses import dataclass
from functools import cached_property
from statistics import median

import numpy as np

from daqd.dsp.levels import Levels, decibels, density_db, levels, velocity_mm_s
from daqd.dsp.spectrum import Spectrum, spectrum
from daqd.dsp.ssa import singular_features
from daqd.monitor.sensors import NEGLIGIBLE_G, mains_power, numeric, sensor_state
from daqd.payloads import Sensor
from daqd.signals import Doubles, DriverFlag, Samples

WINDOW = 10
FRAME = 1024
LEAST_FRAMES = 8
LEAST_SAMPLES = 512
HUMP_DB, SLOPE_DB = 5.0, 12.0
KNOCKED = 10.0
"""From this kurtosis on, what rings may be a knock on a standing machine."""
USUAL_FRAMES = 0.8
RMS = WINDOW
"""Index of the RMS in a profile, after the singular features."""


def frame_length(samples: int) -> int:
    """1,024 samples, halved until a snapshot of this size holds eight frames."""
    return min(FRAME, 1 << (max(samples, LEAST_SAMPLES) // LEAST_FRAMES).bit_length() - 1)


@dataclass(frozen=True)
class Reading:
    signal: Samples
    levels: Levels
    spectrum: Spectrum
    features: Doubles
    """Singular features, (frames, 10), in g."""

    @cached_property
    def profile_db(self) -> Doubles:
        """The ten singular features and the RMS, in dB re 1 g.

        A feature's loudest frames are left out: damage strikes in most frames, a grain of dirt in few.
        """
        floor = 1e-7 * self.levels.rms_g + 1e-20
        profile = np.empty(WINDOW + 1)
        usual = np.sort(self.features, axis=0)[: round(USUAL_FRAMES * len(self.features))]
        profile[:WINDOW] = 20 * np.log10(np.maximum(usual, floor)).sum(axis=0) / len(usual)
        profile[RMS] = decibels(self.levels.rms_g)
        return profile

    @cached_property
    def hum(self) -> dict[float, float]:
        return mains_power(self.spectrum)

    @cached_property
    def motion_db(self) -> float:
        """The usual RMS without mains hum and knocks, which go on when the machine stops, in dB re 1 g."""
        usual = median(self.levels.part_variances.tolist())
        return decibels(math.sqrt(max(usual - sum(self.hum.values()), usual / 1000)))

    @cached_property
    def density_db(self) -> Samples:
        return density_db(self.spectrum)

    @property
    def resonant(self) -> bool:
        """Whether a structure rings steadily. Electronic noise is level or falls gently, but for lone tones.

        It looks between 3% and 60% of the band: above any hum, and below an anti-alias filter's edge.
        """
        bands_db = np.median(self.density_db[4:80].reshape(-1, 4), axis=1)
        hump_db = (bands_db - np.minimum.accumulate(bands_db)).max()
        return self.levels.kurtosis < KNOCKED and bool(hump_db >= HUMP_DB or np.ptp(bands_db) >= SLOPE_DB)

    def figures(self) -> dict[str, float]:
        """The fields of a result that need no baseline."""
        means = (self.features.sum(axis=0) / len(self.features)).tolist()
        return {
            "rms_g": self.levels.rms_g,
            "peak_g": self.levels.peak_g,
            "crest_factor": self.levels.crest_factor,
            "kurtosis": self.levels.kurtosis,
            "velocity_mm_s": velocity_mm_s(self.spectrum),
            **{f"sf{number}": mean for number, mean in enumerate(means, 1)},
        }


def read_channel(
    signal: Samples, rate_hz: float, frame: int, range_g: float | None, flag: DriverFlag | None
) -> tuple[Sensor, Reading | None]:
    """The state of the sensor, and the reading unless there are no numbers to take it from."""
    if len(signal) < LEAST_FRAMES * frame:
        return flag or "missing", None
    overall = levels(signal, rate_hz)
    if not numeric(overall):
        return flag or "nonfinite", None
    reading = Reading(signal, overall, spectrum(signal, rate_hz), singular_features(signal, frame, WINDOW))
    sensor = sensor_state(signal, overall, range_g, flag)
    # A flat stretch in a lively signal. A standing machine may have one honestly, within a single count.
    stalled = reading.features[:, 0].min() <= 1e-6 * overall.rms_g and overall.rms_g > NEGLIGIBLE_G
    return "flat" if stalled and sensor in ("ok", "settling") and not flag else sensor, reading
