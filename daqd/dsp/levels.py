"""Overall levels of one channel: RMS, peak, kurtosis and a coarse spectrum."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from daqd.arrays import as_samples
from daqd.compiled import kernel
from daqd.dsp.spectrum import Spectrum
from daqd.signals import Doubles, Samples

PART_S = 0.1
DENSITY_BANDS = 128


class Levels(NamedTuple):
    rms_g: float
    peak_g: float
    kurtosis: float
    lowest_g: float
    highest_g: float
    part_means_g: Doubles
    """Mean of each tenth of a second."""
    part_variances: Doubles
    """Variance within each tenth of a second, in g²."""

    @property
    def crest_factor(self) -> float:
        return self.peak_g / self.rms_g if self.rms_g else math.nan


def levels(signal: Samples, rate_hz: float) -> Levels:
    """Levels about the mean of a signal with at least one sample; NaN where it is not finite."""
    parts = max(1, int(len(signal) / max(PART_S * rate_hz, 1)))
    means, variances = np.empty(parts), np.empty(parts)
    mean, variance, fourth = _moments(as_samples(signal), means, variances)
    lowest, highest = float(signal.min()), float(signal.max())
    if lowest == highest:
        return Levels(0.0, 0.0, math.nan, lowest, highest, means, np.zeros(parts))
    peak = max(highest - mean, mean - lowest)
    return Levels(math.sqrt(variance), peak, fourth / variance**2, lowest, highest, means, variances)


@kernel(reorder=True)
def _moments(signal: Samples, means: Doubles, variances: Doubles) -> tuple[float, float, float]:
    count, parts = len(signal), len(means)
    mean = 0.0
    for i in range(count):
        mean += signal[i]
    mean /= count
    second, fourth = 0.0, 0.0
    for part in range(parts):
        piece = signal[part * count // parts : (part + 1) * count // parts]
        total, squares = 0.0, 0.0
        for i in range(len(piece)):
            value = piece[i] - mean
            total += value
            squares += value * value
            fourth += value * value * value * value
        second += squares
        means[part] = mean + total / len(piece)
        variances[part] = max(squares / len(piece) - (total / len(piece)) ** 2, 0.0)
    return mean, second / count, fourth / count


def density_db(spectrum: Spectrum, bands: int = DENSITY_BANDS) -> Samples:
    """Power density in equal bands up to half the rate, in dB re 1 g²/Hz. Each band needs a bin or more."""
    starts, widths = _equal_bands(len(spectrum.power), bands)
    density = np.add.reduceat(spectrum.power, starts) / (widths * spectrum.step_hz)
    decibels: Samples = (10 * np.log10(density + 1e-20)).astype(np.float32)
    return decibels


@lru_cache(maxsize=8)
def _equal_bands(bins: int, bands: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    edges = np.arange(bands + 1) * bins // bands
    return edges[:-1], np.diff(edges)


def line_power(spectrum: Spectrum, hz: float) -> float:
    """Power, in g², within 1% or one bin of a frequency."""
    centre = round(hz / spectrum.step_hz)
    reach = max(1, round(0.01 * centre))
    return float(sum(spectrum.power[max(centre - reach, 0) : centre + reach + 1].tolist()))


def decibels(ratio: float) -> float:
    """A ratio of amplitudes, in dB."""
    return 20 * math.log10(max(ratio, 1e-20))
