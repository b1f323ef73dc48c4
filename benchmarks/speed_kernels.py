"""The compiled kernels against NumPy, SciPy and hmmlearn: one thread, CPU time, best of alternating runs.

Run alone with `python -m benchmarks.speed_kernels`. Each pair's results are compared before it is timed.
"""

import logging
import time
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np
from hmmlearn.hmm import GMMHMM
from numpy.lib.stride_tricks import sliding_window_view
from threadpoolctl import threadpool_limits

from daqd.dsp.multidomain import multidomain_features
from daqd.dsp.ssa import singular_features, singular_spectrum
from daqd.models.chmm import CHMM
from tests.dsp.references import features_by_scipy
from tests.models.references import as_hmmlearn

MINUTE = 1_536_492


class Ratio(NamedTuple):
    work: str
    rival: str
    ours_s: float
    rival_s: float
    target: float | None
    """The least `rival_s / ours_s`; None for a figure that is only reported."""


def rows():
    random = np.random.default_rng(0)
    with threadpool_limits(1):
        return [*_minute(random), *_other_shapes(random), *_chmm(random), _features(random)]


def race(ours, rival, rounds=5):
    """Seconds per call of each. Quick calls are timed in batches of about 10 ms."""

    def seconds(work, calls):
        start = time.process_time()
        for _ in range(calls):
            work()
        return (time.process_time() - start) / calls

    batches = [(work, 1 + int(0.01 / (seconds(work, 1) + 1e-6))) for work in (ours, rival)]
    return np.min([[seconds(*batch) for batch in batches] for _ in range(rounds)], axis=0).tolist()


def by_svd(frames, window):
    return np.linalg.svd(sliding_window_view(frames, window, axis=-1), compute_uv=False)


def by_lag_products(frames, window):
    """The best plain NumPy that we know: H H' from L dot products and corrections at the ends."""
    x = np.ascontiguousarray(frames, np.float64)
    columns = x.shape[-1] - window + 1
    gram = np.zeros((*x.shape[:-1], window, window))
    gram[..., 0, :] = np.vecdot(sliding_window_view(x, columns, axis=-1), x[..., None, :columns])
    head, tail = x[..., : window - 1], x[..., columns:]
    for i in range(window - 1):
        change = tail[..., i, None] * tail[..., i:] - head[..., i, None] * head[..., i:]
        gram[..., i + 1, i + 1 :] = gram[..., i, i:-1] + change
    return np.sqrt(np.maximum(np.linalg.eigvalsh(gram, UPLO="U")[..., ::-1], 0))


def _minute(random):
    minute = random.standard_normal((3, MINUTE), np.float32)

    def ours():
        return singular_features(minute, 1024)

    def centred():
        frames = minute[:, : MINUTE // 1024 * 1024].reshape(3, -1, 1024)
        return frames - frames.mean(axis=-1, keepdims=True)

    work = "Singular values of a three-channel minute"
    frames = centred()  # The rivals are spared this step, which our time includes.
    for name, rival, target in ("batched SVD", by_svd, 25), ("plain NumPy", by_lag_products, 3):
        np.testing.assert_allclose(ours(), rival(frames, 10), rtol=1e-4)
        yield Ratio(work, name, *race(ours, lambda rival=rival: rival(frames, 10)), target)
    yield Ratio(work, "reading its input once", *race(ours, minute.max), None)


def _other_shapes(random):
    timings = []
    for window, length, kind in product((5, 20, 64), (256, 2048, 20480), (np.float32, np.float64)):
        interleaved = random.standard_normal((300_000 // length, length, 2)).astype(kind)
        for layout, frames in ("", interleaved[..., 0].copy()), (", strided", interleaved[..., 0]):
            ours, rival = (partial(f, frames, window) for f in (singular_spectrum, by_lag_products))
            np.testing.assert_allclose(ours(), rival(), rtol=1e-6)
            ours_s, rival_s = race(ours, rival, rounds=3)
            timings.append(
                (rival_s / ours_s, f"L = {window}, {length} {kind.__name__}{layout}", ours_s, rival_s)
            )
    timings.sort()
    for label, (_, shape, *seconds), target in ("worst", timings[0], 1), ("median", timings[17], 2):
        yield Ratio(f"Singular values, {label} of 36 shapes ({shape})", "plain NumPy", *seconds, target)


def _chmm(random):
    sequences = (
        random.normal(size=(300, 20, 5)) + 3 * random.normal(size=(6, 5))[random.integers(6, size=(300, 20))]
    )
    model = CHMM.fit(sequences, max_iterations=3)
    reference, joined = as_hmmlearn(model), sequences.reshape(-1, 5)
    for length, target in (20, 100), (1500, 15):
        ours, rival = (
            partial(model.log_likelihood, joined[:length]),
            partial(reference.score, joined[:length]),
        )
        np.testing.assert_allclose(ours(), rival(), rtol=1e-9)
        yield Ratio(
            f"Forward pass, 3 x 2 full covariances, T = {length:,}", "hmmlearn", *race(ours, rival), target
        )

    def ours():
        assert len(CHMM.fit(sequences, max_iterations=10, tolerance=0).training.log_likelihoods) == 11

    def rival():
        hmm = GMMHMM(3, 2, covariance_type="full", n_iter=10, tol=-np.inf, random_state=0)
        assert hmm.fit(joined, [20] * 300).monitor_.iter == 10

    logging.getLogger("hmmlearn").setLevel(logging.ERROR)
    yield Ratio(
        "Baum-Welch, 300 sequences of 20, 10 iterations", "hmmlearn", *race(ours, rival, rounds=2), 100
    )


def _features(random):
    segments = sliding_window_view(random.standard_normal(120_000), 2400)[::1200]
    ours, rival = (partial(f, segments, 12_000) for f in (multidomain_features, features_by_scipy))
    np.testing.assert_allclose(ours(), rival(), rtol=1e-6, atol=1e-12)
    return Ratio(
        "The 45 features of 10 s at 12 kHz", "SciPy and python_speech_features", *race(ours, rival), 4
    )


if __name__ == "__main__":
    for row in rows():
        times = f"{1e3 * row.ours_s:.3g} ms against {1e3 * row.rival_s:.3g} ms for {row.rival}"
        print(f"{row.work}: {times}: {row.rival_s / row.ours_s:.3g}x, target {row.target or '-'}")
