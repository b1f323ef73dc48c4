"""The 17 time-domain features of a segment. docs/explanation/methods.md gives the formulas."""

import numpy as np

from daqd.compiled import kernel
from daqd.signals import Doubles

COUNT = 17
_BINS = 32


def time_features(segments: Doubles) -> Doubles:
    """Map (segments, n) to (segments, 17). A ratio that is undefined, as for silence, is NaN."""
    length = segments.shape[1]
    rank = 7 * (length - 1) // 10
    features, histograms = np.empty((len(segments), COUNT)), np.zeros((len(segments), _BINS))
    _time_features(segments, np.partition(segments, rank)[:, rank].copy(), features, histograms)
    shares = histograms / length
    features[:, 13] = -(shares * np.log2(np.maximum(shares, 1e-300))).sum(axis=1)
    return features


@kernel(reorder=True)
def moments(x: Doubles) -> tuple[float, float, float, float]:
    """Mean, variance, skewness and kurtosis (3 for a normal distribution)."""
    mean = second = third = fourth = 0.0
    for t in range(len(x)):
        mean += x[t]
    mean /= len(x)
    for t in range(len(x)):
        deviation = x[t] - mean
        square = deviation * deviation
        second += square
        third += square * deviation
        fourth += square * square
    variance = second / len(x)
    return mean, variance, third / (second * np.sqrt(variance)), fourth / (second * variance)


@kernel(reorder=True)
def _time_features(segments: Doubles, percentiles: Doubles, features: Doubles, histograms: Doubles) -> None:
    count, n = segments.shape
    for s in range(count):
        x, out = segments[s], features[s]
        mean, variance, skewness, kurtosis = moments(x)
        high = low = x[0]
        for t in range(n):
            high = x[t] if x[t] > high else high
            low = x[t] if x[t] < low else low
        if 0 < high - low < np.inf and variance < np.inf:
            per_unit = _BINS / (high - low)
            for t in range(n):
                histograms[s, np.uint64(min((x[t] - low) * per_unit, _BINS - 1.0))] += 1
        unsigned = roots = tops = top_sum = top_squares = 0.0
        for t in range(n):
            unsigned += abs(x[t])
            roots += np.sqrt(abs(x[t]))
            excess = x[t] - percentiles[s] if x[t] > percentiles[s] else 0.0
            tops += 1.0 if excess > 0 else 0.0
            top_sum += excess
            top_squares += excess * excess
        peaks = peak_squares = 0.0
        for t in range(n - 2):
            is_peak = 1.0 if (x[t + 1] > x[t]) & (x[t + 1] > x[t + 2]) else 0.0
            peaks += is_peak
            peak_squares += is_peak * x[t + 1] * x[t + 1]

        rms, peak, half_step = np.sqrt(variance + mean * mean), max(high, -low), (high - low) / (2 * (n - 1))
        out[0], out[1], out[2], out[3], out[4], out[5] = (
            mean,
            np.sqrt(variance),
            skewness,
            kurtosis,
            high,
            rms,
        )
        out[6], out[7] = rms * n / unsigned, unsigned / n
        out[8], out[9] = peak * n * n / (roots * roots), peak * n / unsigned
        out[10], out[11] = high + half_step, low - half_step
        out[12] = 0.5 * np.log(2 * np.pi * np.e * variance)
        out[14] = np.sqrt(peak_squares / peaks)
        out[15] = np.sqrt(top_squares * tops - top_sum * top_sum) / tops
        out[16] = peak / rms
