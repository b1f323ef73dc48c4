"""Scores each rate of impacts in a signal, without knowing the bearing or its speed."""

import numpy as np

from daqd.dsp.envelope import Band, envelopes
from daqd.dsp.spectrum import spectrum
from daqd.signals import Doubles

STEP = 0.005
"""Neighbouring rates differ by this share."""
RATES_HZ = 10 * np.exp(STEP * np.arange(920))
"""10 to 1,000 Hz."""
SHORTEST_S = 0.5
"""Less has too coarse a resolution to tell one part's rate from another's."""
BANDS = ((0.1, 0.4), (0.4, 0.7), (0.7, 1.0))
"""Shares of the Nyquist frequency. The heights that stored models hold were learned in these bands."""
PLAIN_FACTOR = 1.5
"""Whitening hides very regular impacts, so plain bands count too; but there, tones beat into lines."""
FLOOR_BINS = 40
_FINE_HZ = np.outer(RATES_HZ, np.exp(STEP * np.linspace(-0.4, 0.4, 5)))


def harmonic_scores(signal: Doubles, rate_hz: float) -> Doubles | None:
    """At each of `RATES_HZ`, the weaker of its first two envelope lines, in the band where that is highest.

    The unit is the median amplitude of the noise beside the lines.
    """
    if len(signal) < max(SHORTEST_S * rate_hz, 2048):
        return None
    transform, best = spectrum(signal, rate_hz), np.zeros(len(RATES_HZ))
    for low_hz, high_hz in np.array(BANDS) * rate_hz / 2:
        found = envelopes(transform, rate_hz / 128, high_hz - low_hz, Band(low_hz, high_hz))
        hz = np.arange(found.power.shape[1]) * found.step_hz
        whole = len(hz) // FLOOR_BINS * FLOOR_BINS
        for depth, factor in zip(np.sqrt(found.power), (PLAIN_FACTOR, 1), strict=False):
            medians = np.median(depth[:whole].reshape(-1, FLOOR_BINS), axis=1)
            heights = depth / (
                factor * np.interp(hz, hz[FLOOR_BINS // 2 : whole : FLOOR_BINS], medians) + 1e-30
            )
            first, second = (np.interp(harmonic * _FINE_HZ, hz, heights, right=0) for harmonic in (1, 2))
            best = np.maximum(best, np.minimum(first, second).max(axis=1))
    return best
