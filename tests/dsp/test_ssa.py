import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from daqd.dsp.eigenvalues import LANES
from daqd.dsp.ssa import component_correlation, reconstruct, singular_features, singular_spectrum
from daqd.errors import InputError
from tests.dsp.references import components, singular_values

STEPS = np.arange(200)
NOISE = np.random.default_rng(0).normal(size=200)
AWKWARD = {
    "noise": NOISE,
    "tone": np.sin(0.3 * STEPS),
    "two tones": np.sin(0.3 * STEPS) + 1e-4 * np.sin(2.1 * STEPS),
    "constant": np.full(200, 3.0),
    "silence": np.zeros(200),
    "large offset": 1e6 + NOISE,
    "first sample": 1.0 * (STEPS == 0),
    "middle sample": 1.0 * (STEPS == 99),
    "last sample": 1.0 * (STEPS == 199),
    "Nyquist": (-1.0) ** STEPS,
    "huge": 1e200 * NOISE,
    "tiny": 1e-200 * NOISE,
}


def assert_like_svd(values, frames, window):
    for row, frame in zip(values, frames, strict=True):
        expected = singular_values(frame, window)
        np.testing.assert_allclose(row, expected, rtol=0, atol=1e-6 * expected[0])


@pytest.mark.parametrize("copies", [1, 3], ids=["few frames", "full batch"])
@pytest.mark.parametrize("window", [1, 2, 10, 17])
def test_awkward_frames_agree_with_svd(window, copies):
    frames = np.tile(list(AWKWARD.values()), (copies, 1))
    assert_like_svd(singular_spectrum(frames, window), frames, window)


@pytest.mark.parametrize("window", [64, 130, 200])
def test_long_windows_agree_with_svd(window):
    assert_like_svd(singular_spectrum([NOISE], window), [NOISE], window)


@given(
    seed=st.integers(0, 2**32),
    count=st.sampled_from([1, 7, LANES + 1]),
    window=st.integers(1, 7),
    extra=st.integers(0, 20),
    kind=st.sampled_from([np.float32, np.float64, np.int16]),
)
def test_any_shape_type_and_stride_agrees_with_svd(seed, count, window, extra, kind):
    frames = np.random.default_rng(seed).normal(0, 2, (window + extra, count)).astype(kind).T
    assert_like_svd(singular_spectrum(frames, window), frames, window)


def test_leading_axes_are_kept():
    assert singular_spectrum(np.ones((2, 3, 50))).shape == (2, 3, 10)
    assert singular_spectrum(np.ones(50)).shape == (10,)
    assert singular_spectrum(np.ones((0, 50))).shape == (0, 10)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize("place", [0, 100, 199])
def test_a_frame_that_is_not_finite_spoils_only_itself(bad, place):
    frames = np.tile(NOISE, (12, 1))
    frames[5, place] = bad
    values = singular_spectrum(frames)
    assert np.isnan(values[5]).all()
    assert_like_svd(np.delete(values, 5, axis=0), np.delete(frames, 5, axis=0), 10)


def test_features_cut_frames_and_remove_each_mean():
    signals = (np.random.default_rng(1).normal(size=(2, 1000)) + 1000).astype(np.float32)
    frames = signals[:, :896].reshape(14, 128).astype(float)
    values = singular_features(signals, 128)
    assert values.shape == (2, 7, 10)
    assert_like_svd(values.reshape(14, 10), frames - frames.mean(axis=1, keepdims=True), 10)
    assert singular_features(signals, 1024).shape == (2, 0, 10)


def test_frames_past_the_first_chunk_are_in_order(monkeypatch):
    monkeypatch.setattr("daqd.dsp.ssa._CHUNK_ELEMENTS", 1)
    frames = np.random.default_rng(2).normal(size=(2 * LANES + 5, 20))
    assert_like_svd(singular_spectrum(frames, 3), frames, 3)


def test_components_are_the_diagonal_averages():
    np.testing.assert_allclose(reconstruct(NOISE, 6), components(NOISE, 6), atol=1e-9)


@pytest.mark.parametrize("name", AWKWARD)
@pytest.mark.parametrize("window", [10, 150])
def test_components_sum_to_the_signal(name, window):
    signal = AWKWARD[name]
    np.testing.assert_allclose(
        reconstruct(signal, window).sum(axis=0), signal, atol=1e-9 * np.abs(signal).max()
    )


def test_the_two_components_of_a_tone_correlate():
    signal = np.sin(1.2 * STEPS) + 0.1 * NOISE
    correlation = component_correlation(signal)
    np.testing.assert_allclose(correlation, np.abs(np.corrcoef(components(signal, 10))), atol=1e-8)
    assert correlation[0, 1] > 0.9 > correlation[0, 5]


def test_a_constant_has_no_correlations():
    np.testing.assert_array_equal(component_correlation(AWKWARD["constant"], 4), np.eye(4))


@pytest.mark.parametrize(
    ("frames", "window", "cause"),
    [
        (np.ones(5), 10, "at least 10 samples"),
        (np.ones(50), 0, "window must be"),
        (np.ones(50), 2.5, "window must be"),
        (np.ones(5000), 5000, "limit"),
        (np.ones(50, complex), 10, "real numbers"),
        ([[1, 2], [3]], 1, "equally long"),
    ],
)
def test_bad_input_is_refused(frames, window, cause):
    with pytest.raises(InputError, match=cause):
        singular_spectrum(frames, window)
