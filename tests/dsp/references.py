"""Features by other people's code and by the plain formulas. Nothing here imports daqd."""

import numpy as np
import python_speech_features
from scipy import stats


def hankel(frame, window):
    return np.array([frame[row : len(frame) - window + 1 + row] for row in range(window)], dtype=float)


def singular_values(frame, window):
    values = np.linalg.svd(hankel(frame, window), compute_uv=False)
    return np.pad(values, (0, window - len(values)))


def components(signal, window):
    u, s, vt = np.linalg.svd(hankel(signal, window), full_matrices=False)
    flipped = [np.flipud(s[k] * np.outer(u[:, k], vt[k])) for k in range(len(s))]
    return np.array([[m.diagonal(t - window + 1).mean() for t in range(len(signal))] for m in flipped])


def features_by_scipy(segments, rate_hz):
    """The 45 features of (segments, n), vectorised wherever the libraries allow: it is timed, too."""
    n = segments.shape[1]
    x = (segments - segments.mean(axis=1, keepdims=True)) * np.hamming(n)
    emphasised = x - 0.97 * np.roll(x, 1, axis=1)
    cepstra = python_speech_features.mfcc(
        emphasised.ravel(),
        rate_hz,
        n / rate_hz,
        n / rate_hz,
        13,
        24,
        n,
        preemph=0,
        ceplifter=0,
        appendEnergy=False,
    )
    spectral = _frequency(np.abs(np.fft.rfft(x)) / n, np.fft.rfftfreq(n, 1 / rate_hz))
    return np.column_stack([*_time(x), *spectral, cepstra[:, 1:]])


def _time(x):
    size, std, high, low = np.abs(x), x.std(axis=1), x.max(axis=1), x.min(axis=1)
    rms, unsigned, peak = np.sqrt((x**2).mean(axis=1)), size.mean(axis=1), size.max(axis=1)
    half_step = (high - low) / (x.shape[1] - 1) / 2
    inner = x[:, 1:-1]
    return [
        x.mean(axis=1),
        std,
        stats.skew(x, axis=1),
        stats.kurtosis(x, axis=1, fisher=False),
        high,
        rms,
        rms / unsigned,
        unsigned,
        peak / np.sqrt(size).mean(axis=1) ** 2,
        peak / unsigned,
        high + half_step,
        low - half_step,
        stats.norm.entropy(scale=std),
        stats.entropy([np.histogram(row, 32)[0] for row in x], base=2, axis=1),
        np.sqrt(np.mean(inner**2, axis=1, where=(inner > x[:, :-2]) & (inner > x[:, 2:]))),
        np.std(x, axis=1, where=x > np.percentile(x, 70, axis=1, keepdims=True)),
        peak / rms,
    ]


def _frequency(s, hz):
    def deviation(weights):
        total = weights.sum(axis=1)
        return np.sqrt(weights @ hz**2 / total - (weights @ hz / total) ** 2)

    mean, skewness, kurtosis = s.mean(axis=1), stats.skew(s, axis=1), stats.kurtosis(s, axis=1, fisher=False)
    centre, square = s @ hz / s.sum(axis=1), s @ hz**2 / s.sum(axis=1)
    return [
        mean,
        s.var(axis=1),
        skewness,
        kurtosis,
        centre,
        deviation(s),
        np.sqrt(square),
        square,
        square**-0.5,
        deviation(s * (hz > centre[:, None])),
        mean / skewness,
        mean / kurtosis,
        np.sqrt((s**2).mean(axis=1)) / mean,
        np.sqrt(stats.gmean(s, axis=1)),
        np.abs(s - mean[:, None]).mean(axis=1),
        stats.iqr(s, axis=1),
    ]
