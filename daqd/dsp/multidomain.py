"""The 45 features of a segment: T1 to T17 of time, F1 to F16 of frequency, M1 to M12 of the cepstrum.

After "Vibration-based bearing fault diagnosis using relevant multi-domain features and hierarchical
stochastics classification".
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft

from daqd.arrays import checked_rate, real_array
from daqd.dsp import frequency, mfcc, waveform
from daqd.errors import InputError
from daqd.signals import Doubles

DOMAINS = {"T": waveform.COUNT, "F": frequency.COUNT, "M": mfcc.COUNT}
NAMES = tuple(f"{domain}{number + 1}" for domain, count in DOMAINS.items() for number in range(count))
MIN_SEGMENT = 128
"""Shorter segments leave the lowest mel filters empty."""
_CHUNK_SAMPLES = 1 << 15
"""Segments are worked on this many samples at a time, which stay in cache."""


def multidomain_features(segments: ArrayLike, rate_hz: float) -> Doubles:
    """Map (..., n) to (..., 45). Each segment loses its mean and is faded by a Hamming window.

    A feature that is undefined is NaN: most are for a constant, and all for a segment that is not finite.
    """
    array, rate_hz = np.atleast_1d(real_array(segments, "segments")), checked_rate(rate_hz)
    length = array.shape[-1]
    if length < MIN_SEGMENT:
        raise InputError(f"a segment needs at least {MIN_SEGMENT} samples, not {length}")
    rows, window = array.reshape(-1, length), np.hamming(length)
    features = np.empty((len(rows), len(NAMES)))
    step = max(1, _CHUNK_SAMPLES // length)
    with np.errstate(invalid="ignore", over="ignore"):
        for first in range(0, len(rows), step):
            chunk = np.array(rows[first : first + step], np.float64, order="C")
            chunk -= chunk.mean(axis=1, keepdims=True)
            chunk *= window
            amplitudes = np.abs(fft.rfft(chunk, norm="forward"))
            features[first : first + step] = np.hstack(
                [
                    waveform.time_features(chunk),
                    frequency.frequency_features(amplitudes, rate_hz / length),
                    mfcc.mfcc(amplitudes, length, rate_hz),
                ]
            )
    features[~np.isfinite(features)] = np.nan
    features[np.isnan(features[:, 0])] = np.nan
    return features.reshape(*array.shape[:-1], len(NAMES))
