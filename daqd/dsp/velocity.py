"""RMS velocity through the band-pass of ISO 2954: a third-order Butterworth filter at each edge."""

import math
from functools import lru_cache

import numpy as np
from scipy import fft

from daqd.dsp.spectrum import Spectrum, hann, taper
from daqd.gravity import G_M_S2
from daqd.signals import Doubles

LOW_EDGE_HZ, HIGH_EDGE_HZ = 10.0, 1000.0
ORDER = 3
CURVED_DRIFT_S = 0.4
"""Over a shorter segment a sensor's drift is straight, and a parabola would take some of the vibration."""


def velocity_mm_s(spectrum: Spectrum, low_hz: float = LOW_EDGE_HZ) -> float:
    """Integrate in the frequency domain, under a Hann window and with each segment's drift removed.

    A settled filter of this order passes nothing of an offset, a slope or a parabola. In a finite segment
    they would leak into the lowest bins, which integration amplifies most.
    """
    count = spectrum.low_bins.shape[1]
    drifts, weights = _filter(spectrum.length, count, spectrum.step_hz, low_hz)
    bins = hann(spectrum.low_bins).view(np.float32).astype(np.float64)
    bins -= bins @ drifts @ drifts.T
    return math.sqrt(float((bins**2 @ weights).sum()) / len(bins))


@lru_cache(maxsize=8)
def _filter(length: int, count: int, step_hz: float, low_hz: float) -> tuple[Doubles, Doubles]:
    """An orthonormal basis of the drifts' transforms, and the weight of each real and imaginary part."""
    window, time = taper(length).astype(np.float64), np.linspace(-1, 1, length)
    degree = 2 if 1 / step_hz >= CURVED_DRIFT_S else 1
    drifts = hann(fft.rfft(window * time ** np.arange(degree + 1)[:, None])[:, :count].astype(np.complex64))
    hz = np.arange(count - 1) * step_hz
    high_pass = (hz / low_hz) ** (2 * ORDER - 2) / (1 + (hz / low_hz) ** (2 * ORDER))
    low_pass = 1 / (1 + (hz / HIGH_EDGE_HZ) ** (2 * ORDER))
    # The window spreads a sixth of a tone's power to each neighbouring bin, where the weight differs.
    weights = high_pass * low_pass
    weights[1:-1] = np.maximum(weights[1:-1] - np.diff(weights, 2) / 6, 0)
    bell = np.sin(np.pi * np.arange(length) / length) ** 2
    gain = (1000 * G_M_S2 / (2 * np.pi * low_hz)) ** 2 * (window @ window) / (window**2 @ bell**2)
    return np.linalg.qr(drifts.view(np.float32).astype(np.float64).T).Q, np.repeat(gain * weights, 2)
