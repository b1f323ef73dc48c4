"""Mel-frequency cepstral coefficients: the shape of a spectrum, whatever its level."""

from functools import lru_cache

import numpy as np
from scipy import fft

from daqd.signals import Doubles

COUNT = 12
FILTERS = 24
PRE_EMPHASIS = 0.97


def mfcc(amplitudes: Doubles, length: int, rate_hz: float) -> Doubles:
    """Map the amplitude spectra of segments of `length` samples to coefficients 1 to 12."""
    energies = (amplitudes * amplitudes) @ _filters(length, rate_hz)
    coefficients: Doubles = fft.dct(np.log(energies + 1e-300), norm="ortho")[:, 1 : COUNT + 1]
    return coefficients


@lru_cache(maxsize=8)
def _filters(length: int, rate_hz: float) -> Doubles:
    """(bins, filters): triangles evenly spaced in mels, times the power gain of the pre-emphasis."""
    edges_hz = 700 * (np.geomspace(1, 1 + rate_hz / 1400, FILTERS + 2) - 1)
    edges = np.floor((length + 1) * edges_hz / rate_hz)
    bins = np.arange(length // 2 + 1)
    triangles = np.array([np.interp(bins, edges[k : k + 3], [0, 1, 0]) for k in range(FILTERS)])
    gain = 1 + PRE_EMPHASIS**2 - 2 * PRE_EMPHASIS * np.cos(2 * np.pi * bins / length)
    filters: Doubles = np.ascontiguousarray((triangles * gain).T)
    return filters
