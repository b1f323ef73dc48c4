"""Spectra of the squared envelope, in which repeated impacts show as lines."""

import numpy as np
from scipy import fft

from daqd.features.spectrum import Spectrum
from daqd.signals import Floats


def envelope_spectrum(
    spectrum: Spectrum, band_hz: tuple[float, float] | None = None
) -> tuple[Floats, Floats]:
    """Frequencies in Hz and the depth of modulation at each, for one band (by default the upper 7/8)."""
    low_hz, high_hz = band_hz or (spectrum.rate_hz / 16, spectrum.rate_hz / 2)
    band = spectrum.bins[:, int(low_hz / spectrum.step_hz) : int(high_hz / spectrum.step_hz)]
    lines = np.abs(fft.rfft(np.abs(fft.ifft(band)) ** 2)).mean(axis=0)
    return np.arange(1, len(lines)) * spectrum.step_hz, lines[1:] / (lines[0] + 1e-30)
