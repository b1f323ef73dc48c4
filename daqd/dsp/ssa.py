"""Singular spectrum analysis: the singular values of a frame's Hankel matrix, and its components.

The singular values are the roots of the eigenvalues of H H'. Its first column is L lag products, and
each later element differs from its upper-left neighbour by two terms, so H is never built.
"""

import numpy as np
from numpy.typing import ArrayLike

from daqd.arrays import finite_array, real_array, whole_number
from daqd.compiled import kernel
from daqd.dsp.eigenvalues import LANES, eigenvalues
from daqd.errors import InputError
from daqd.signals import Doubles, Floats

MAX_WINDOW = 4096
"""Its matrix takes 134 MB."""
_MAX_SIDE_BY_SIDE = 128
"""Above this window a batch leaves the cache, and LAPACK is faster."""
_CHUNK_ELEMENTS = 1 << 17
_LAGS = 5
"""Lag products taken in one pass over a frame."""


def singular_spectrum(frames: ArrayLike, window: int = 10) -> Doubles:
    """Map (..., n) to (..., window): the singular values of each frame as given, largest first.

    A frame that holds NaN or infinity gives NaN, and leaves the others as they are.
    """
    array = np.atleast_1d(real_array(frames, "frames"))
    window = _checked_window(window, array.shape[-1])
    rows = array.reshape(-1, array.shape[-1])
    values = _singular_values(rows, rows.shape[1], window, centre=False)
    if rows.dtype == np.float64:
        # Squares of such samples leave the range of float64.
        extreme = np.flatnonzero(~(values[:, 0] > 1e-140))
        if len(extreme):
            peaks = np.abs(rows[extreme]).max(axis=1, keepdims=True)
            peaks[(peaks == 0) | np.isinf(peaks)] = 1
            values[extreme] = peaks * _singular_values(rows[extreme] / peaks, rows.shape[1], window, False)
    return values.reshape(*array.shape[:-1], window)


def singular_features(signals: Floats, frame: int, window: int = 10) -> Doubles:
    """Map (..., n) to (..., n // frame, window): singular values of consecutive frames, means removed."""
    window = _checked_window(window, frame)
    *leading, length = signals.shape
    if length < frame:
        return np.empty((*leading, 0, window))
    values = _singular_values(signals.reshape(-1, length), frame, window, centre=True)
    return values.reshape(*leading, length // frame, window)


def reconstruct(signal: ArrayLike, window: int = 10) -> Doubles:
    """Split (n,) into (window, n): one series per singular value, largest first. They sum to the signal."""
    samples = finite_array(signal, "the signal", 1)
    window = _checked_window(window, len(samples))
    gram = np.zeros((1, window, window, 1))
    scaled = samples[None] / (np.abs(samples).max() or 1.0)
    _gram_matrices(scaled, len(samples), False, 0, gram, np.empty(1), np.zeros(len(samples) + _LAGS))
    vectors = np.linalg.eigh(gram[0, :, :, 0]).eigenvectors.T[::-1]
    # Summing the anti-diagonals of u (u' H) is a convolution of its two factors.
    sums = [np.convolve(np.correlate(samples, vector), vector) for vector in vectors]
    components: Doubles = np.array(sums) / np.convolve(np.ones(len(samples) - window + 1), np.ones(window))
    return components


def component_correlation(signal: ArrayLike, window: int = 10) -> Doubles:
    """Absolute correlations (window, window) between components. Near 1, two singular values say the same.

    A component that does not vary correlates with no other.
    """
    components = reconstruct(signal, window)
    components /= np.abs(components).max() or 1.0
    components -= components.mean(axis=1, keepdims=True)
    norms = np.linalg.norm(components, axis=1, keepdims=True)
    units = components / np.where(norms > 1e-10, norms, np.inf)
    correlation: Doubles = np.minimum(np.abs(units @ units.T), 1)
    np.fill_diagonal(correlation, 1)
    return correlation


def _checked_window(window: int, frame: int) -> int:
    window = whole_number(window, "window")
    if window > frame:
        raise InputError(f"a window of {window} needs frames of at least {window} samples, not {frame}")
    if window > MAX_WINDOW:
        raise InputError(f"a window of {window} is past the limit of {MAX_WINDOW}")
    return window


def _singular_values(rows: Floats, frame: int, window: int, centre: bool) -> Doubles:
    rows = np.ascontiguousarray(rows).view()
    rows.flags.writeable = False  # One compiled signature serves writable and read-only input.
    count = len(rows) * (rows.shape[1] // frame)
    lanes = 1 if window > _MAX_SIDE_BY_SIDE else max(1, min(count, LANES))
    step = lanes * max(1, _CHUNK_ELEMENTS // (window * window * lanes))
    values, traces, buffer = np.empty((count, window)), np.empty((count, 1)), np.zeros(frame + _LAGS)
    for first in range(0, count, step):
        size = min(step, count - first)
        grams = np.zeros((-(-size // lanes), window, window, lanes))
        _gram_matrices(rows, frame, centre, first, grams, traces[first : first + size, 0], buffer)
        values[first : first + size] = eigenvalues(grams)[:size, ::-1]
    np.maximum(values, 0, out=values)
    values *= traces
    return np.sqrt(values, out=values)


@kernel(reorder=True)
def _gram_matrices(
    rows: Floats, frame: int, centre: bool, first: int, grams: Doubles, traces: Doubles, x: Doubles
) -> None:
    """Lower triangles of H H' over its trace, for `len(traces)` frames from number `first` on.

    A frame that is not finite gets a zero matrix and a NaN trace. `x` has room for a frame and `_LAGS` more.
    """
    _, window, _, lanes = grams.shape
    per_row, columns = rows.shape[1] // frame, frame - window + 1
    for index in range(len(traces)):
        row, place = divmod(first + index, per_row)
        samples = rows[row, place * frame : (place + 1) * frame]
        mean = 0.0
        if centre:
            for t in range(frame):
                mean += np.float64(samples[t])
            mean /= frame
        for t in range(frame):
            x[t] = np.float64(samples[t]) - mean

        square = 0.0
        for t in range(window - 1):
            square += (window - 1 - t) * (x[columns + t] * x[columns + t] - x[t] * x[t])
        b, n = divmod(index, lanes)
        scale = 0.0
        for lag in range(0, window, _LAGS):
            later = x[lag:]
            s0 = s1 = s2 = s3 = s4 = 0.0
            for t in range(columns):
                s0 += x[t] * later[t]
                s1 += x[t] * later[t + 1]
                s2 += x[t] * later[t + 2]
                s3 += x[t] * later[t + 3]
                s4 += x[t] * later[t + 4]
            if lag == 0:
                trace = window * s0 + square
                traces[index] = trace if trace < np.inf else np.nan
                if not 1e-300 < trace < np.inf:
                    break
                scale = 1.0 / trace
            sums = (s0, s1, s2, s3, s4)
            for i in range(lag, min(lag + _LAGS, window)):
                product = sums[i - lag]
                grams[b, i, 0, n] = product * scale
                for j in range(window - 1 - i):
                    product += x[columns + j] * x[columns + i + j] - x[j] * x[i + j]
                    grams[b, i + j + 1, j + 1, n] = product * scale
