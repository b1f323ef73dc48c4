"""A change of sample rate, at any ratio."""

from scipy import fft

from daqd.signals import Doubles


def resample(signal: Doubles, length: int) -> Doubles:
    """The same stretch of time in `length` samples, with nothing left above the lower Nyquist frequency.

    The cosine transform mirrors the signal at its ends, so a short piece gains no step to ring at.
    """
    if length == len(signal):
        return signal
    resampled: Doubles = fft.idct(fft.dct(signal, norm="forward"), n=length, norm="forward")
    return resampled
