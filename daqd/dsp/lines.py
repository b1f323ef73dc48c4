"""Lines in power spectra: where they are, how strong, and how unlikely in noise.

A line's *significance* is minus the natural logarithm of its p-value: of the chance that noise stands so
high at one place. A significance of 7 is a chance of about one in a thousand.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from daqd.compiled import kernel
from daqd.signals import Doubles, Floats, Samples

LEAST_SIGNIFICANCE = 3.0
FLOOR_STEPS = 9
"""The noise floor is constant over a block of bins, and averages this many blocks."""


class Lines(NamedTuple):
    """One entry per line in each array, ordered by row and then by frequency."""

    row: NDArray[np.intp]
    hz: Doubles
    power: Doubles
    """What the line adds to the floor, in the spectrum's own unit."""
    height: Doubles
    """That power as a multiple of the floor."""
    significance: Doubles

    def where(self, keep: NDArray[np.bool_] | NDArray[np.intp]) -> "Lines":
        return Lines._make([column[keep] for column in self])


def noise_floor(power: Floats, averages: int, width: int) -> Samples:
    """The mean of the noise under spectra shaped (rows, bins), each the mean of `averages` periodograms.

    It is a moving geometric mean over about `width` bins, which a few lines hardly lift.
    """
    logs = np.maximum(power, 1e-30, dtype=np.float32)
    np.log(logs, out=logs)
    return _moving_mean_exp(logs, max(1, min(width, logs.shape[1]) // FLOOR_STEPS), log_bias(averages))


def find_lines(power: Floats, averages: int, step_hz: float, floor_bins: int) -> Lines:
    """The peaks of spectra shaped (rows, bins), each the mean of `averages` unwindowed periodograms.

    A line is a peak and its larger neighbour: the two hold most of its power, and their ratio says where
    between them it lies.
    """
    power = np.array(power, np.float32)
    power[:, 0] = power[:, 1]  # With the mean removed, the first bin is no sample of the floor.
    floor = noise_floor(power, averages, floor_bins)
    return Lines(*_peaks(power, floor, averages, _least_pair(averages), step_hz))


@lru_cache
def log_bias(averages: int) -> float:
    """How far the mean logarithm of averaged periodograms lies below the logarithm of their mean."""
    digamma = math.fsum(1 / k for k in range(1, averages)) - np.euler_gamma
    return math.log(averages) - digamma


@kernel
def significance(count: int, total: float) -> float:
    """That of `count` bins of noise, each of mean 1, adding up to `total`: the Erlang distribution's tail."""
    if total <= 0:
        return 0.0
    if count == 2:
        return total - math.log(1 + total)
    # The terms total**k / k! are summed outward from the largest, so that none overflows.
    largest = int(min(count - 1, total))
    term = terms = 1.0
    for k in range(largest, 0, -1):
        term *= k / total
        terms += term
    term = 1.0
    for k in range(largest + 1, count):
        term *= total / k
        terms += term
    return max(0.0, total - largest * math.log(total) + math.lgamma(largest + 1) - math.log(terms))


@lru_cache
def _least_pair(averages: int) -> float:
    """The sum of two bins, over the floor, that has LEAST_SIGNIFICANCE. It is found by bisection."""
    low, high = 2.0, 6.0
    for _ in range(30):
        middle = (low + high) / 2
        reached = significance(2 * averages, averages * middle) >= LEAST_SIGNIFICANCE
        low, high = (low, middle) if reached else (middle, high)
    return high


@kernel(reorder=True)
def _moving_mean_exp(logs: Samples, block: int, bias: float) -> Samples:
    """Overwrites `logs`. Blocks are mirrored at the two ends, and the last takes the bins that remain."""
    rows, bins = logs.shape
    blocks, reach = bins // block, FLOOR_STEPS // 2
    padded, scale = np.empty(blocks + 2 * reach, np.float32), np.float32(1 / (FLOOR_STEPS * block))
    sums, means = padded[reach : reach + blocks], np.empty(blocks, np.float32)
    for row in range(rows):
        values = logs[row]
        for index in range(blocks):
            total = np.float32(0)
            for at in range(np.uint64(index * block), np.uint64((index + 1) * block)):
                total += values[at]
            sums[index] = total
        for beyond in range(reach):
            padded[reach - 1 - beyond] = sums[min(beyond, blocks - 1)]
            padded[reach + blocks + beyond] = sums[max(blocks - 1 - beyond, 0)]
        for index in range(blocks):
            total = np.float32(0)
            for other in range(FLOOR_STEPS):
                total += padded[index + other]
            means[index] = total * scale + np.float32(bias)
        for index in range(blocks):
            floor = np.exp(means[index])
            for at in range(
                np.uint64(index * block), np.uint64(bins if index == blocks - 1 else (index + 1) * block)
            ):
                values[at] = floor
    return logs


@kernel
def _peaks(
    power: Samples, floor: Samples, averages: int, least: float, step_hz: float
) -> tuple[NDArray[np.intp], Doubles, Doubles, Doubles, Doubles]:
    rows, bins = power.shape
    places, count = np.empty(rows * bins // 2 + 2, np.int32), 0
    is_line = np.empty(bins, np.bool_)
    for row in range(rows):
        left, peaks, right, noise = power[row, :-2], power[row, 1:-1], power[row, 2:], floor[row, 1:-1]
        for at in range(bins - 2):
            beside = max(left[at], right[at])
            is_line[at] = (peaks[at] > beside) & (peaks[at] + beside > np.float32(least) * noise[at])
        for at in range(bins - 2):
            places[np.uint64(count)] = row * bins + at + 1
            count += is_line[at]
    row_of, figures = np.empty(count, np.intp), np.empty((4, count))
    for index in range(count):
        row, at = divmod(places[index], bins)
        under, below, above = float(floor[row, at]), power[row, at - 1], power[row, at + 1]
        main, other = power[row, at] / under, max(below, above) / under
        larger, smaller = math.sqrt(main - 1), math.sqrt(max(other - 1, 0))
        height = larger**2 + smaller**2
        row_of[index] = row
        figures[0, index] = (at + math.copysign(smaller / (larger + smaller), above - below)) * step_hz
        figures[1, index], figures[2, index] = height * under, height
        figures[3, index] = significance(2 * averages, averages * (main + other))
    return row_of, figures[0], figures[1], figures[2], figures[3]
