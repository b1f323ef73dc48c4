import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal, stats

from daqd.dsp.faint_harmonics import harmonics_significance
from daqd.dsp.levels import density_db, levels
from daqd.dsp.spectrum import spectrum

RATE_HZ = 25_608.19


def tone(hz, count):
    return np.sin(2 * np.pi * hz * np.arange(count) / RATE_HZ)


@given(st.integers(0, 99), st.integers(20, 9_000), st.floats(-1e3, 1e3), st.floats(0.1, 50))
def test_levels_agree_with_numpy_and_scipy(seed, count, offset, scale):
    samples = (offset + scale * np.random.default_rng(seed).standard_t(5, count)).astype(np.float32)
    exact, found = samples.astype(float), levels(samples, RATE_HZ)
    assert found.rms_g == pytest.approx(exact.std())
    assert found.crest_factor == pytest.approx(np.abs(exact - exact.mean()).max() / exact.std())
    assert found.kurtosis == pytest.approx(stats.kurtosis(exact, fisher=False))


def test_density_agrees_with_welch():
    samples = signal.lfilter([1], [1, -0.7], np.random.default_rng(0).standard_normal(400_000))
    _, density = signal.welch(samples, RATE_HZ, nperseg=4_096)
    expected = 10 * np.log10(density[:-1].reshape(128, -1).mean(axis=1))
    assert density_db(spectrum(samples, RATE_HZ))[1:] == pytest.approx(expected[1:], abs=0.4)


def test_harmonics_significance_is_calibrated_on_noise_and_finds_faint_harmonics():
    noise = np.random.default_rng(0).standard_normal((300, 3, 20_480))
    comb = 0.04 * sum(tone(40.3 * h, 20_480) for h in (1, 2, 3))
    alone = np.array(
        [harmonics_significance([spectrum(x, RATE_HZ) for x in each], 40, 0.03) for each in noise]
    )
    mixed = [
        harmonics_significance([spectrum(x + comb, RATE_HZ) for x in each], 40, 0.03) for each in noise[:20]
    ]
    assert (alone > np.log(20)).mean() < 0.07
    assert min(mixed) > alone.max()
