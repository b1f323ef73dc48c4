import numpy as np
import pytest

from daqd.dsp.harmonic_score import RATES_HZ, harmonic_scores
from daqd.dsp.multidomain import NAMES, multidomain_features
from daqd.dsp.resampling import resample
from daqd.errors import InputError
from tests.dsp.references import features_by_scipy


@pytest.mark.parametrize(("length", "rate_hz"), [(2400, 12_000), (1001, 5005), (512, 25_600)])
def test_each_feature_agrees_with_scipy_and_python_speech_features(length, rate_hz):
    random = np.random.default_rng(length)
    noise = random.normal(size=(3, length))
    segments = np.array([noise[0], noise[1] ** 3 + 5, 1e-4 * (noise[2] + 9 * np.sin(np.arange(length)))])
    ours, reference = multidomain_features(segments, rate_hz), features_by_scipy(segments, rate_hz)
    assert len(NAMES) == 45
    for name, column, expected in zip(NAMES, ours.T, reference.T, strict=True):
        np.testing.assert_allclose(column, expected, rtol=1e-7, err_msg=name)


def test_undefined_features_are_nan_and_spoil_no_other_segment():
    segments = np.random.default_rng(0).normal(size=(4, 256))
    segments[0], segments[1, 9], segments[2, 9] = 2.0, np.nan, np.inf
    features = multidomain_features(segments, 1000)
    assert features[0, NAMES.index("T6")] == 0
    assert np.isnan(features[0, NAMES.index("T4")])
    assert np.isnan(features[1:3]).all()
    np.testing.assert_allclose(features[3], multidomain_features(segments[3], 1000))


@pytest.mark.parametrize(("length", "rate_hz", "cause"), [(50, 1000, "128 samples"), (256, 0, "sample rate")])
def test_bad_input_is_refused(length, rate_hz, cause):
    with pytest.raises(InputError, match=cause):
        multidomain_features(np.ones(length), rate_hz)


def test_resampling_keeps_low_tones_and_removes_high_ones():
    def tone(hz, rate_hz):
        return np.sin(2 * np.pi * hz * (np.arange(rate_hz) + 0.5) / rate_hz)

    resampled = resample(tone(1000, 25_600) + tone(9000, 25_600), 12_000)
    np.testing.assert_allclose(resampled[100:-100], tone(1000, 12_000)[100:-100], atol=0.01)


def test_harmonic_scores_find_the_rate_of_impacts_and_none_in_noise():
    noise = np.random.default_rng(0).normal(size=12_000)
    bursts = noise * (1 + 4 * np.exp(-(np.arange(12_000) / 12_000 * 137 % 1) * 10))
    assert RATES_HZ[harmonic_scores(bursts, 12_000).argmax()] == pytest.approx(137, rel=0.01)
    assert harmonic_scores(noise, 12_000).max() < 4
    assert harmonic_scores(noise[:3000], 12_000) is None
