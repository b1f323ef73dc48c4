import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

from daqd.dsp.bands import band_floors_db, band_levels_db, bands_from_density_db
from daqd.dsp.levels import density_db
from daqd.dsp.spectrum import spectrum

RATE_HZ = 25_600


def noise(count=20_480, seed=0):
    return signal.lfilter([1], [1, -0.6], np.random.default_rng(seed).standard_normal(count)).astype(
        np.float32
    )


@given(st.integers(0, 99), st.integers(256, 30_000))
def test_levels_agree_with_scipys_spectrogram(seed, count):
    samples = noise(count, seed)
    _, _, density = signal.spectrogram(samples, RATE_HZ, "hann", 256, 128)
    density[0] *= 2
    expected = np.median(density[:-1].reshape(16, 8, -1).sum(axis=1), axis=1) * RATE_HZ / 256
    assert band_levels_db(samples) == pytest.approx(10 * np.log10(expected), abs=0.01)


def test_a_knock_lifts_no_level():
    samples = noise()
    knocked = samples.copy()
    knocked[9_000:9_200] *= 50
    assert band_levels_db(knocked) == pytest.approx(band_levels_db(samples), abs=0.3)


@given(st.floats(100, 12_700))
def test_a_tone_lifts_its_bands_level_and_no_floor(hz):
    samples = noise()
    toned = (samples + 2 * np.sin(2 * np.pi * hz * np.arange(len(samples)) / RATE_HZ)).astype(np.float32)
    assert (band_levels_db(toned) - band_levels_db(samples)).max() > 5
    floors = [band_floors_db(spectrum(each, RATE_HZ)) for each in (toned, samples)]
    assert floors[0] == pytest.approx(floors[1], abs=0.4)


def test_levels_can_be_estimated_from_the_stored_spectrum():
    samples = noise(400_000)
    transform = spectrum(samples, RATE_HZ)
    levels_db, floors_db = bands_from_density_db(density_db(transform), RATE_HZ / 2)
    assert levels_db[1:] == pytest.approx(band_levels_db(samples)[1:], abs=0.3)
    assert (floors_db < band_floors_db(transform)).all()
