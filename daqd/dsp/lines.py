"""Lines in power spectra: where they are, how strong, and how unlikely in noise."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage, special

from daqd.signals import Doubles, Floats

LEAST_SURPRISE = 3.0


class Lines(NamedTuple):
    """One entry per line in each array."""

    row: NDArray[np.intp]
    hz: Doubles
    power: Doubles
    """What the line adds to the floor, in the spectrum's own unit."""
    height_db: Doubles
    """How far it stands above the floor."""
    surprise: Doubles
    """Minus the natural logarithm of the chance that noise stands so high at one place."""

    def where(self, keep: NDArray[np.bool_] | NDArray[np.intp]) -> "Lines":
        return Lines._make([column[keep] for column in self])


def moving_geometric_mean(logs: Floats, width: int) -> Floats:
    """From logarithms, over about `width` bins of the last axis. It moves in steps of a ninth of that."""
    step = max(1, min(width, logs.shape[-1]) // 9)
    blocks = logs.shape[-1] // step
    means = logs[..., : blocks * step].reshape(*logs.shape[:-1], blocks, step) @ np.full(
        step, 1 / step, logs.dtype
    )
    counts = np.full(blocks, step)
    counts[-1] += logs.shape[-1] % step
    floor: Floats = np.exp(ndimage.uniform_filter1d(means, 9)).repeat(counts, axis=-1)
    return floor


def find_lines(power: Floats, averages: int, step_hz: float, floor_bins: int) -> Lines:
    """The peaks of spectra shaped (rows, bins), each the mean of `averages` unwindowed periodograms.

    A line is a peak and its larger neighbour: the two hold most of its power, and their ratio says where
    between them it lies. The floor is a moving geometric mean, which a few lines hardly lift.
    """
    power = np.maximum(power, 1e-30, dtype=np.float32)
    power[:, 0] = power[:, 1]  # With the mean removed, the first bin is no sample of the floor.
    floor = moving_geometric_mean(np.log(power), floor_bins)
    floor *= averages / np.exp(special.digamma(averages))
    left, peak, right = power[:, :-2], power[:, 1:-1], power[:, 2:]
    beside = np.maximum(left, right)
    least = float(special.gammainccinv(2 * averages, np.exp(-LEAST_SURPRISE))) / averages
    row, at = np.divmod(
        np.flatnonzero((peak > beside) & (peak + beside > least * floor[:, 1:-1])), peak.shape[1]
    )

    noise = floor[row, at + 1].astype(np.float64)
    main, other = peak[row, at] / noise, beside[row, at] / noise
    larger, smaller = np.sqrt(main - 1), np.sqrt(np.maximum(other - 1, 0))
    shift = np.copysign(smaller / (larger + smaller), right[row, at] - left[row, at])
    excess = larger**2 + smaller**2
    unlikely = surprise(2 * averages, averages * (main + other))
    return Lines(row, (at + 1 + shift) * step_hz, excess * noise, 10 * np.log10(excess), unlikely)


def surprise(count: int, total: Doubles) -> Doubles:
    """Minus the log of the chance that `count` bins of noise, each of mean 1, add up to `total` or more."""
    return np.asarray(-np.log(special.gammaincc(count, total) + 1e-300))
