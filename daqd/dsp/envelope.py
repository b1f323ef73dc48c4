"""Spectra of the squared envelope, in which repeated impacts show as lines.

The unit is depth: a line's amplitude over the mean of the squared envelope. For sharp impacts it is about the
share of the band's power that they carry, whatever the gain, the rate or the length of the record.
See Randall and Antoni, "Rolling element bearing diagnostics - a tutorial".
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from daqd.dsp.lines import moving_geometric_mean
from daqd.dsp.spectrum import Spectrum, taper
from daqd.signals import Floats

TONE_LIMIT = 3.0
"""Whitening cuts every bin down to this many times the amplitude of the floor."""


class Band(NamedTuple):
    low_hz: float
    high_hz: float
    whitened: bool = True
    """Flattened, and with its tones cut down. That bares impacts under tones, but hides very regular ones."""


class Envelopes(NamedTuple):
    bands: list[Band]
    power: Floats
    """Squared depth, shaped (bands, bins), from 0 Hz in steps of `step_hz`."""
    step_hz: float
    averages: int
    kurtosis: float
    """Of the most impulsive whitened band; 0 for Gaussian noise."""


def envelopes(spectrum: Spectrum, defect_hz: float, top_hz: float) -> Envelopes:
    """Envelope spectra up to `top_hz` of bands wide enough for impacts at `defect_hz`, plain and whitened.

    No single band is chosen, since measures of impulsiveness favour knocks and interference over a bearing.
    """
    count = spectrum.bins.shape[1]
    top = min(int(top_hz / spectrum.step_hz), count // 2)
    edges = _edges(count, int(3 * defect_hz / spectrum.step_hz))
    powers, variances = [], []
    for bins in spectrum.bins:
        squares = _squared_envelopes([bins, _whitened(bins, 2 * defect_hz / spectrum.step_hz)], edges, top)
        # The sum of the whitened bands stands for their whole span, at no further cost.
        squares[-1] = squares[len(edges) : -1].sum(axis=0)
        swings = _swings(squares)
        powers.append(_power(swings, top))
        variances.append([row @ row / len(row) for row in swings[len(edges) : -1]])
    spans = [(low * spectrum.step_hz, high * spectrum.step_hz) for low, high in edges]
    bands = [Band(*span, whitened) for whitened in (False, True) for span in spans]
    bands.append(Band(min(spans)[0], max(spans)[1]))
    kurtosis = float(np.mean(variances, axis=0).max()) - 1
    return Envelopes(bands, np.mean(powers, axis=0), spectrum.step_hz, len(powers), kurtosis)


def envelope_spectrum(spectrum: Spectrum, band: Band | None = None) -> tuple[Floats, Floats]:
    """Frequencies in Hz and the depth at each, for one band: by default all but the lowest sixteenth."""
    low_hz, high_hz, whitened = Band(*band) if band else Band(spectrum.rate_hz / 32, spectrum.rate_hz / 2)
    low, high = round(low_hz / spectrum.step_hz), round(high_hz / spectrum.step_hz)
    powers = []
    for bins in spectrum.bins:
        source = _whitened(bins, len(bins) / 32) if whitened else bins
        powers.append(_power(_swings(_squared_envelopes([source], [(low, high)], high - low)[0]), high - low))
    return np.arange(high - low) * spectrum.step_hz, np.sqrt(np.mean(powers, axis=0))


def _edges(count: int, least: int) -> list[tuple[int, int]]:
    """Overlapping quarters of the spectrum, and below them narrower bands for low resonances."""
    width = min(max(count // 4, least), count - count // 8)
    steps = -(-2 * (count - width - count // 8) // width)
    edges = [
        (low, low + width) for low in np.linspace(count // 8, count - width, steps + 1, dtype=int).tolist()
    ]
    return edges + [(low, 4 * low) for low in (count // 16, count // 48) if least <= 3 * low]


def _whitened(bins: NDArray[np.complex64], floor_bins: float) -> NDArray[np.complex64]:
    size = np.abs(bins)
    size += np.float32(1e-9 * size.max() + 1e-30)
    # The geometric mean of Rayleigh amplitudes is 0.75 of their RMS.
    floor = moving_geometric_mean(np.log(size), max(36, int(floor_bins))) / 0.75
    whitened: NDArray[np.complex64] = bins * (1 / np.maximum(size / TONE_LIMIT, floor))
    return whitened


def _squared_envelopes(
    sources: Sequence[NDArray[np.complex64]], edges: Sequence[tuple[int, int]], top: int
) -> Floats:
    """Shaped (each source's bands and one spare, samples), with no aliasing below bin `top`."""
    length = fft.next_fast_len(max(top, *(high - low for low, high in edges)) + top, real=True)
    pieces = [source[low:high] for source in sources for low, high in edges]
    squares = np.empty((len(pieces) + 1, length), np.float32)
    shifted = np.zeros(squares[:-1].shape, np.complex64)
    for row, piece in zip(shifted, pieces, strict=True):
        row[: len(piece)] = piece
    np.abs(fft.ifft(shifted, norm="forward", overwrite_x=True), out=squares[:-1])
    squares[:-1] *= squares[:-1]
    return squares


def _swings(squares: Floats) -> Floats:
    """Each squared envelope about its mean and as a share of it, in place. The mean follows the taper."""
    # Whitening leaves the leakage of strong tones at the two ends, so they are faded once more.
    fade = taper(squares.shape[-1]) ** 2
    squares *= fade / fade.max()
    squares *= 1 / (squares.mean(axis=-1, keepdims=True) + 1e-30)
    shape = (fade / fade.max()) ** 2
    squares -= shape / shape.mean()
    return squares


def _power(swings: Floats, top: int) -> Floats:
    power: Floats = np.abs(fft.rfft(swings, norm="forward")[..., :top]) ** 2
    return power
