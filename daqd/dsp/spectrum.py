"""One Fourier transform per channel, shared by band levels, velocity, shaft speed and envelope analysis."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from daqd.arrays import as_samples
from daqd.compiled import kernel
from daqd.signals import Doubles, Floats, Samples

SEGMENT_S = 5.0
"""Longer segments gain nothing: a shaft's speed wanders by more than their resolution."""
TAPER = 0.05
"""Share of a segment that is faded at each end, so that strong tones do not leak into quiet bands."""
LOW_HZ = 2_000.0
"""Up to this frequency the phases of every segment are kept, for the velocity."""
KEPT_SEGMENTS = 4
"""Segments whose phases are kept for the envelope. Lines that need more are too faint to name."""


@dataclass(frozen=True)
class Spectrum:
    power: Doubles
    """Mean power in each bin over all segments, in g². It sums to the variance."""
    averages: int
    """How many segments that is."""
    bins: NDArray[np.complex64]
    """Transforms of a few segments spread over the signal, shaped (segments, bins)."""
    low_bins: NDArray[np.complex64]
    """The transforms of all segments up to LOW_HZ."""
    rate_hz: float
    length: int
    """Samples in a segment."""
    usable_share: float = 1.0
    """The share of the bins, from the lowest up, that envelope analysis may use."""

    @property
    def step_hz(self) -> float:
        return self.rate_hz / self.length


@lru_cache(maxsize=8)
def taper(length: int) -> Samples:
    """The window of a segment, scaled so that squared magnitudes sum to the variance."""
    edge = np.minimum(np.arange(length), np.arange(length)[::-1]) + 0.5
    window = np.sin(np.pi / 2 * np.minimum(edge / (TAPER * length), 1)) ** 2
    scaled: Samples = (window * np.sqrt(2 / (length * np.sum(window**2)))).astype(np.float32)
    return scaled


def spectrum(signal: Floats, rate_hz: float) -> Spectrum:
    """Cut a finite signal into equal segments of a fast length, spread from its first sample to its last."""
    count = segment_count(len(signal), rate_hz)
    if count == 1:
        return short_spectra(signal[None], rate_hz)[0]
    signal, length = as_samples(signal), fft.prev_fast_len(len(signal) // count, real=True)
    starts = np.linspace(0, len(signal) - length, count).astype(np.intp)
    batches = -(-count // KEPT_SEGMENTS)
    power = np.zeros(length // 2 + 1)
    low = np.empty((count, _low_count(length, rate_hz)), np.complex64)
    for batch in reversed(range(batches)):
        bins = fft.rfft(windowed(signal, starts[batch::batches].copy(), taper(length)))
        low[batch::batches] = bins[:, : low.shape[1]]
        batch_power = np.zeros((1, len(power)), np.float32)
        for row in bins:
            add_power(row[None].view(np.float32), batch_power)
        power += batch_power[0]
    return Spectrum(power / count, count, bins, low, rate_hz, length)


def short_spectra(signals: Floats, rate_hz: float) -> list[Spectrum]:
    """Of channels that make one segment each. Several rows are transformed much faster than each alone."""
    (channels, samples), length = signals.shape, fft.prev_fast_len(signals.shape[1], real=True)
    starts = np.arange(0, channels * samples, samples)
    bins = fft.rfft(windowed(as_samples(signals).ravel(), starts, taper(length)))
    power, low = np.zeros(bins.shape, np.float32), _low_count(length, rate_hz)
    add_power(bins.view(np.float32), power)
    return [
        Spectrum(own, 1, bins[row : row + 1], bins[row : row + 1, :low], rate_hz, length)
        for row, own in enumerate(power.astype(np.float64))
    ]


def segment_count(samples: int, rate_hz: float) -> int:
    return max(1, round(samples / (SEGMENT_S * rate_hz)))


def hann(bins: NDArray[np.complex64]) -> NDArray[np.complex64]:
    """Apply a Hann window to transforms of real signals, shaped (rows, bins). The last bin is used up."""
    return _hann(np.ascontiguousarray(bins).view(np.float32)).view(np.complex64)


@kernel(reorder=True)
def windowed(signal: Samples, starts: NDArray[np.intp], window: Samples) -> Samples:
    """The stretches of a signal that begin at `starts`, each less its mean and under the window."""
    rows = np.empty((len(starts), len(window)), np.float32)
    for row in range(len(starts)):
        stretch, total = signal[starts[row] : starts[row] + len(window)], 0.0
        for at in range(len(window)):
            total += stretch[at]
        mean = np.float32(total / len(window))
        for at in range(len(window)):
            rows[row, at] = (stretch[at] - mean) * window[at]
    return rows


@kernel
def add_power(parts: Samples, power: Samples) -> None:
    """Add the squared magnitudes of the first bins, which are given as real and imaginary parts in turn."""
    for row in range(len(power)):
        for at in range(power.shape[1]):
            power[row, at] += parts[row, 2 * at] ** 2 + parts[row, 2 * at + 1] ** 2


@kernel
def _hann(parts: Samples) -> Samples:
    out = np.empty((len(parts), parts.shape[1] - 2), np.float32)
    half, quarter = np.float32(0.5), np.float32(0.25)
    for row in range(len(parts)):
        # The bin below the first is the conjugate of the one above it.
        out[row, 0], out[row, 1] = half * (parts[row, 0] - parts[row, 2]), half * parts[row, 1]
        for at in range(out.shape[1] - 2):
            out[row, at + 2] = half * parts[row, at + 2] - quarter * (parts[row, at] + parts[row, at + 4])
    return out


def _low_count(length: int, rate_hz: float) -> int:
    return min(int(LOW_HZ * length / rate_hz) + 2, length // 2 + 1)
