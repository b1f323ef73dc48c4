"""One Fourier transform per channel, shared by band levels, velocity, shaft speed and envelope analysis."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from daqd.signals import Doubles, Floats, Samples

SEGMENT_S = 5.0
"""Longer segments gain nothing: a shaft's speed wanders by more than their resolution."""
TAPER = 0.05
"""Share of a segment that is faded at each end, so that strong tones do not leak into quiet bands."""


@dataclass(frozen=True)
class Spectrum:
    """Transforms of a signal's segments, shaped (segments, bins). Squared magnitudes sum to the variance."""

    bins: NDArray[np.complex64]
    rate_hz: float
    length: int
    """Samples in a segment."""

    @property
    def step_hz(self) -> float:
        return self.rate_hz / self.length

    @cached_property
    def power(self) -> Doubles:
        """Mean power in each bin, in g²."""
        parts = self.bins.view(np.float32)
        squares = np.einsum("sb,sb->b", parts, parts).astype(np.float64)
        power: Doubles = (squares[0::2] + squares[1::2]) / len(parts)
        return power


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
    segments = np.empty((count, length), np.float32)
    for segment, start in zip(segments, np.linspace(0, len(signal) - length, count).astype(int), strict=True):
        piece = signal[start : start + length]
        np.subtract(piece, piece.mean(), out=segment, casting="same_kind")
        segment *= taper(length)
    return Spectrum(fft.rfft(segments), rate_hz, length)
