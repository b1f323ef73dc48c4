"""How strongly a signal is struck at each rate, with no knowledge of the bearing or its speed."""

import math

import numpy as np

from daqd.dsp.envelope import envelopes
from daqd.dsp.lines import noise_floor
from daqd.dsp.spectrum import spectrum
from daqd.signals import Doubles

STEP = 0.005
"""Neighbouring rates differ by this share."""
RATES_HZ = 10 * np.exp(STEP * np.arange(920))
"""10 to 1,000 Hz."""
SHORTEST_S = 0.5
"""Less has too coarse a resolution to tell one part's rate from another's."""
USUAL_DEFECT_HZ = 200.0
"""The bands are made for impacts at this rate."""
PLAIN_FACTOR = 1.5
"""Whitening hides very regular impacts, so plain bands count too; but there, tones beat into lines."""
FLOOR_BINS = 60
_FINE_HZ = np.outer(RATES_HZ, np.exp(STEP * np.linspace(-0.4, 0.4, 5)))


def harmonic_scores(signal: Doubles, rate_hz: float) -> Doubles | None:
    """At each of `RATES_HZ`, the weaker of its first two envelope lines, in the band where that is highest.

    The unit is the median amplitude of the noise beside the lines.
    """
    if len(signal) < max(SHORTEST_S * rate_hz, 2048):
        return None
    found = envelopes(spectrum(signal, rate_hz), USUAL_DEFECT_HZ, 2 * RATES_HZ[-1])
    heights = np.sqrt(found.power / (math.log(2) * noise_floor(found.power, found.averages, FLOOR_BINS)))
    hz, best = np.arange(heights.shape[1]) * found.step_hz, np.zeros(len(RATES_HZ))
    for band, row in zip(found.bands, heights, strict=True):
        first, second = (np.interp(harmonic * _FINE_HZ, hz, row, right=0) for harmonic in (1, 2))
        best = np.maximum(
            best, np.minimum(first, second).max(axis=1) / (1 if band.whitened else PLAIN_FACTOR)
        )
    return best
