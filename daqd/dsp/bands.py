"""Levels in 16 equal frequency bands, in two forms: one ignores knocks, and the other ignores tones."""

from functools import lru_cache

import numpy as np
from scipy import fft

from daqd.arrays import as_samples
from daqd.compiled import kernel
from daqd.dsp.spectrum import Spectrum, add_power, hann, windowed
from daqd.signals import Floats, Samples

BANDS = 16
FRAME = 256
HANN_POWER = 3 / 8
HANN_LEAKAGE = (0.04, 0.46, 0.46, 0.04)
"""The shares that a frame's bin takes of the four bin-wide stretches of spectrum around it."""
MEDIAN_SHARE = 0.92
"""The median power of a band of noise in one frame, over its mean."""
LEAST_FLOOR = 0.6
"""Share of the power of noise that is left in the floor of a short snapshot."""
TONE_BINS, TONE_SHARE = 12, 0.03
"""Left out of a band's floor: room for three steady tones or, in a fine spectrum, for wandering ones."""
MOST_FRAMES = 1024
"""A longer signal is sampled evenly. This many frames give a band's level to about 0.1 dB."""


def band_levels_db(signal: Floats) -> Samples:
    """Each band's power in dB re 1 g², as the median over short frames. Needs 256 finite samples or more."""
    hop = max(FRAME // 2, -(-(len(signal) - FRAME) // (MOST_FRAMES - 1)))
    frames = windowed(as_samples(signal), np.arange(0, len(signal) - FRAME + 1, hop), _window())
    power = _band_powers(fft.rfft(frames).view(np.float32))
    power.sort(axis=1)
    median = (power[:, len(frames) // 2] + power[:, (len(frames) - 1) // 2]) / 2
    levels: Samples = 10 * np.log10(median + np.float32(1e-20))
    return levels


def band_floors_db(spectrum: Spectrum) -> Samples:
    """Each band's power without its tones, which is without its strongest bins, in dB re 1 g²."""
    width = (spectrum.bins.shape[1] - 1) // BANDS
    power = np.zeros((1, BANDS * width), np.float32)
    for parts in hann(spectrum.bins).view(np.float32):
        add_power(parts[None], power)
    power = power.reshape(BANDS, width)
    kept = width - min(max(TONE_BINS, int(TONE_SHARE * width)), width // 2)
    power.partition(kept - 1, axis=1)
    rest = power[:, :kept].sum(axis=1)
    floors: Samples = 10 * np.log10(rest / np.float32(HANN_POWER * len(spectrum.bins)) + np.float32(1e-20))
    return floors


def bands_from_density_db(density_db: Floats, top_hz: float) -> tuple[Floats, Floats]:
    """Estimates of the levels and the floors from 128 bands of power density, where no samples are left.

    The levels of impulsive bands err high, and the floors err low, so that they cause and veto no warning.
    """
    power = 10 ** (density_db.astype(np.float64) / 10) * top_hz / len(density_db)
    leaked = np.convolve(np.pad(power, 2, "symmetric"), HANN_LEAKAGE, "valid")[:-1]
    within = power.reshape(BANDS, -1)
    floors = np.minimum(within.mean(axis=1), np.median(within, axis=1)) * within.shape[1] * LEAST_FLOOR
    return 10 * np.log10(MEDIAN_SHARE * leaked.reshape(BANDS, -1).sum(axis=1)), 10 * np.log10(floors)


def band_edges_hz(bands: range, rate_hz: float) -> tuple[float, float]:
    width_hz = rate_hz / 2 / BANDS
    return bands.start * width_hz, bands.stop * width_hz


@lru_cache(maxsize=1)
def _window() -> Samples:
    """A Hann window, scaled so that the squared magnitudes of a frame's transform sum to its variance."""
    window = np.sin(np.pi * np.arange(FRAME) / FRAME) ** 2
    scaled: Samples = (window * np.sqrt(2 / (FRAME * (window @ window)))).astype(np.float32)
    return scaled


@kernel(reorder=True)
def _band_powers(parts: Samples) -> Samples:
    """Shaped (bands, frames), from each frame's transform as real and imaginary parts in turn."""
    power, width = np.empty((BANDS, len(parts)), np.float32), FRAME // BANDS
    for frame in range(len(parts)):
        for band in range(BANDS):
            total = np.float32(0)
            for at in range(width):
                total += parts[frame, band * width + at] ** 2
            power[band, frame] = total
    return power
