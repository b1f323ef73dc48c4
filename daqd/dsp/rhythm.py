"""How strongly a signal is struck at each rate, with no knowledge of the bearing or its speed."""

from itertools import product

import numpy as np

from daqd.dsp.envelope import Band, envelope_spectrum
from daqd.dsp.spectrum import spectrum
from daqd.signals import Doubles

STEP = 0.005
"""Neighbouring rates differ by this share."""
RATES_HZ = 10 * np.exp(STEP * np.arange(920))
"""10 to 1,000 Hz."""
SHORTEST_S = 0.5
"""Less has too coarse a resolution to tell one part's rate from another's."""
_BANDS = ((0.1, 0.4), (0.4, 0.7), (0.7, 1.0))
"""Shares of the Nyquist frequency."""
_PLAIN_DOUBT = 1.5
"""Whitening hides very regular impacts, so plain bands count too; but there, tones beat into lines."""
_FINE = 5
_FLOOR_BINS = 40


def rhythm(signal: Doubles, rate_hz: float) -> Doubles | None:
    """At each of `RATES_HZ`: the weaker of its first two envelope lines over the floor, in the best band."""
    if len(signal) < max(SHORTEST_S * rate_hz, 2048):
        return None
    transform = spectrum(signal, rate_hz)
    fine_hz = np.outer(RATES_HZ, np.exp(STEP * (np.arange(_FINE) - _FINE // 2) / _FINE))
    best = np.zeros(len(RATES_HZ))
    for (low, high), whitened in product(_BANDS, (True, False)):
        hz, depth = envelope_spectrum(transform, Band(low * rate_hz / 2, high * rate_hz / 2, whitened))
        whole = len(hz) // _FLOOR_BINS * _FLOOR_BINS
        floors = np.median(depth[:whole].reshape(-1, _FLOOR_BINS), axis=1)
        lines = depth / (np.interp(hz, hz[_FLOOR_BINS // 2 : whole : _FLOOR_BINS], floors) + 1e-30)
        first, second = (np.interp(harmonic * fine_hz, hz, lines, right=0) for harmonic in (1, 2))
        best = np.maximum(best, np.minimum(first, second).max(axis=1) / (1 if whitened else _PLAIN_DOUBT))
    return best
