"""The 16 frequency-domain features of a segment. docs/explanation/methods.md gives the formulas."""

import numpy as np

from daqd.compiled import kernel
from daqd.dsp.waveform import moments
from daqd.signals import Doubles

COUNT = 16


def frequency_features(amplitudes: Doubles, step_hz: float) -> Doubles:
    """Map amplitude spectra (segments, bins) to (segments, 16). A ratio that is undefined is NaN."""
    features = np.empty((len(amplitudes), COUNT))
    bins = np.arange(amplitudes.shape[1])
    _frequency_features(amplitudes, bins.astype(np.float64) * step_hz, features)
    features[:, 13] = np.exp(0.5 * np.log(amplitudes + 1e-300).mean(axis=1))
    below, part = np.divmod(np.array([1, 3]) * bins[-1], 4)
    ordered = np.sort(amplitudes)  # Vectorised sorting beats four selections.
    quartiles = ordered[:, below] * (1 - part / 4) + ordered[:, below + 1] * part / 4
    features[:, 15] = quartiles[:, 1] - quartiles[:, 0]
    return features


@kernel(reorder=True)
def _frequency_features(amplitudes: Doubles, hz: Doubles, features: Doubles) -> None:
    count, n = amplitudes.shape
    for segment in range(count):
        s, out = amplitudes[segment], features[segment]
        mean, variance, skewness, kurtosis = moments(s)
        centre = deviation = 0.0
        for k in range(n):
            centre += hz[k] * s[k]
            deviation += abs(s[k] - mean)
        centre /= n * mean
        spread = upper = upper_first = upper_second = 0.0
        for k in range(n):
            offset = hz[k] - centre
            weight = s[k] if offset > 0 else 0.0
            spread += s[k] * offset * offset
            upper += weight
            upper_first += weight * offset
            upper_second += weight * offset * offset
        spread /= n * mean
        square = spread + centre * centre

        out[0], out[1], out[2], out[3] = mean, variance, skewness, kurtosis
        out[4], out[5], out[6], out[7] = centre, np.sqrt(spread), np.sqrt(square), square
        out[8] = 1 / np.sqrt(square)
        out[9] = np.sqrt(upper_second * upper - upper_first * upper_first) / upper
        out[10], out[11] = mean / skewness, mean / kurtosis
        out[12] = np.sqrt(variance + mean * mean) / mean
        out[14] = deviation / n
