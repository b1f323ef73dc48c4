"""Spectra of the squared envelope, in which repeated impacts show as lines.

The unit is modulation depth: a line's amplitude over the mean of the squared envelope. For sharp impacts it
is about the share of the band's power that they carry, whatever the gain, the rate or the record's length.
See Randall and Antoni, "Rolling element bearing diagnostics - a tutorial".
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from daqd.compiled import kernel
from daqd.dsp.lines import noise_floor
from daqd.dsp.spectrum import Spectrum, add_power, taper
from daqd.signals import Doubles, Samples

TONE_LIMIT = 3.0
"""Whitening cuts every bin down to this many times the amplitude of the floor."""


class Band(NamedTuple):
    low_hz: float
    high_hz: float
    whitened: bool = True
    """Whether the spectrum is flattened and its tones limited.

    That reveals most impacts, but not very regular ones.
    """

    def __str__(self) -> str:
        return f"{self.low_hz / 1000:.1f}-{self.high_hz / 1000:.1f} kHz"


class Envelopes(NamedTuple):
    bands: list[Band]
    power: Samples
    """Squared depth, shaped (bands, bins), from 0 Hz in steps of `step_hz`."""
    step_hz: float
    averages: int
    kurtosis: float
    """Of the most impulsive whitened band; 0 for Gaussian noise."""


def envelopes(spectrum: Spectrum, defect_hz: float, top_hz: float, band: Band | None = None) -> Envelopes:
    """Envelope spectra up to `top_hz` of bands wide enough for impacts at `defect_hz`, or of the one given.

    The rows are the plain bands, the whitened bands, and the sum of the whitened bands' envelopes. No single
    band is chosen, since measures of impulsiveness favour knocks and interference over a bearing.
    """
    count, step_hz = spectrum.bins.shape[1], spectrum.step_hz
    top = min(int(top_hz / step_hz), count // 2)
    if band:
        low = min(int(band.low_hz / step_hz), count - 1)
        edges = np.array([[low, min(max(round(band.high_hz / step_hz), low + 1), count)]])
    else:
        edges = _edges(count, int(3 * defect_hz / step_hz))
    # At this length, squaring folds nothing back below the top.
    length = fft.next_fast_len(max(top, int((edges[:, 1] - edges[:, 0]).max())) + top, real=True)
    usable_edges = np.minimum(edges, int(spectrum.usable_share * count))
    power, variances = np.zeros((2 * len(edges) + 1, top), np.float32), np.zeros(2 * len(edges) + 1)
    for bins in spectrum.bins:
        shifted = _shifted(
            bins.view(np.float32), *_whitening(bins, 2 * defect_hz / step_hz), usable_edges, length
        )
        analytic = fft.ifft(shifted.view(np.complex64), norm="forward", overwrite_x=True)
        modulation = _modulation(analytic.view(np.float32), len(edges), *_fade(length), variances)
        add_power(fft.rfft(modulation, norm="forward").view(np.float32), power)
        del shifted, analytic, modulation  # Several megabytes, which the next segment can use again.
    averages, spans = len(spectrum.bins), (edges * step_hz).tolist()
    bands = [Band(low, high, whitened) for whitened in (False, True) for low, high in spans]
    bands.append(Band(min(spans)[0], max(spans)[1]))
    kurtosis = max(variances[len(edges) : -1].tolist()) / averages - 1
    power /= averages
    return Envelopes(bands, power, step_hz, averages, kurtosis)


@lru_cache(maxsize=64)
def _edges(count: int, least: int) -> NDArray[np.intp]:
    """Overlapping quarters of the spectrum, and below them wider-spaced bands for low resonances."""
    width = min(max(count // 4, least), count - count // 8)
    steps = -(-2 * (count - width - count // 8) // width)
    edges = [(low, low + width) for low in np.linspace(count // 8, count - width, steps + 1, dtype=int)]
    return np.array(edges + [(low, 4 * low) for low in (count // 16, count // 48) if least <= 3 * low])


def _whitening(bins: NDArray[np.complex64], floor_bins: float) -> tuple[Samples, Samples]:
    """The power of each bin, and the floor under it."""
    power = np.zeros((1, len(bins)), np.float32)
    add_power(bins.view(np.float32)[None], power)
    power += np.float32(1e-18 * power.max() + 1e-30)
    return power[0], noise_floor(power, 1, max(36, int(floor_bins)))[0]


@lru_cache(maxsize=8)
def _fade(length: int) -> tuple[Samples, Samples]:
    """A window for a squared envelope, and the envelope of steady noise under it as a share of its mean.

    Whitening leaves the leakage of strong tones at the two ends of a segment, so they are faded once more.
    """
    fade = (taper(length) / taper(length).max()) ** 2
    return fade, fade**2 / (fade**2).mean()


@kernel
def _shifted(parts: Samples, power: Samples, floor: Samples, edges: NDArray[np.intp], length: int) -> Samples:
    """The bins of each band moved down to 0 Hz, plain and then whitened, as real and imaginary parts."""
    shifted, whitened = np.zeros((_padded(2 * len(edges)), 2 * length), np.float32), np.empty_like(parts)
    for at in range(len(power)):
        gain = np.float32(1) / np.sqrt(max(floor[at], power[at] * np.float32(TONE_LIMIT**-2)))
        whitened[2 * at], whitened[2 * at + 1] = gain * parts[2 * at], gain * parts[2 * at + 1]
    for row in range(2 * len(edges)):
        low, high = edges[row % len(edges)]
        source = (parts if row < len(edges) else whitened)[2 * low : 2 * high]
        for at in range(len(source)):
            shifted[row, at] = source[at]
    return shifted


@kernel(reorder=True)
def _modulation(parts: Samples, bands: int, fade: Samples, steady: Samples, variances: Doubles) -> Samples:
    """Each squared envelope about its mean and as a share of it, from real and imaginary parts in turn.

    A further row has the sum of the whitened bands. The variance of each row is added to `variances`.
    """
    rows, length = 2 * bands, len(fade)
    squares = np.empty((_padded(rows + 1), length), np.float32)
    squares[rows:] = 0
    summed = squares[rows]
    for row in range(rows + 1):
        values, total, variance = squares[row], np.float32(0), np.float32(0)
        if row < rows:
            for at in range(length):
                values[at] = (parts[row, 2 * at] ** 2 + parts[row, 2 * at + 1] ** 2) * fade[at]
        if bands <= row < rows:
            for at in range(length):
                summed[at] += values[at]
        for at in range(length):
            total += values[at]
        scale = np.float32(length / (total + 1e-30))
        for at in range(length):
            values[at] = values[at] * scale - steady[at]
            variance += values[at] * values[at]
        variances[row] += variance / length
    return squares


@kernel
def _padded(rows: int) -> int:
    """SciPy transforms four rows at once in less time than two alone, so empty rows fill up the last four."""
    return (rows + 2) // 4 * 4 if rows % 4 > 1 else rows
