"""One Fourier transform per channel, shared by band levels, velocity, shaft speed and envelope analysis."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy import fft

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
    count = max(1, round(len(signal) / (SEGMENT_S * rate_hz)))
    length = fft.prev_fast_len(len(signal) // count, real=True)
    starts = np.linspace(0, len(signal) - length, count).astype(int)
    batches = -(-count // KEPT_SEGMENTS)
    squares = np.zeros(2 * (length // 2 + 1))
    low = np.empty((count, min(int(LOW_HZ * length / rate_hz) + 2, length // 2 + 1)), np.complex64)
    for batch in reversed(range(batches)):
        bins = _transformed(signal, starts[batch::batches], length)
        low[batch::batches] = bins[:, : low.shape[1]]
        squares += np.einsum("sb,sb->b", bins.view(np.float32), bins.view(np.float32))
    return Spectrum((squares[0::2] + squares[1::2]) / count, count, bins, low, rate_hz, length)


def hann(bins: NDArray[np.complexfloating]) -> NDArray[np.complexfloating]:
    """Apply a Hann window to transforms of real signals, shaped (rows, bins). The last bin is used up."""
    below = np.concatenate((bins[:, 1:2].conj(), bins[:, :-2]), axis=1)
    return np.asarray(0.5 * bins[:, :-1] - 0.25 * (below + bins[:, 1:]), bins.dtype)


def _transformed(signal: Floats, starts: NDArray[np.int_], length: int) -> NDArray[np.complex64]:
    segments = np.empty((len(starts), length), np.float32)
    for segment, start in zip(segments, starts, strict=True):
        piece = signal[start : start + length]
        np.subtract(piece, piece.mean(), out=segment, casting="same_kind")
        segment *= taper(length)
    bins: NDArray[np.complex64] = fft.rfft(segments)
    return bins
