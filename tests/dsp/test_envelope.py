import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage, special
from scipy import signal as reference

from daqd.bearings import CATALOGUE
from daqd.diagnosis.envelope_spectrum import envelope_spectrum
from daqd.dsp.envelope import Band
from daqd.dsp.families import find_families
from daqd.dsp.lines import Lines, find_lines, noise_floor, significance
from daqd.dsp.segment_selection import loudest_stretches
from tests.impacts import damaged, noise, tones


def test_depths_match_a_band_pass_and_a_hilbert_transform():
    signal, rate_hz = damaged("outer", 2, 25_600, shaft_hz=107.5 / 3.5848, jitter=0), 25_600
    band_pass = reference.butter(12, (4_000, 7_000), "bandpass", fs=rate_hz, output="sos")
    lines = np.abs(np.fft.rfft(np.abs(reference.hilbert(reference.sosfiltfilt(band_pass, signal))) ** 2))
    found = envelope_spectrum(signal, rate_hz, band=Band(4_000, 7_000, whitened=False))
    hz, depth = found.hz, found.depth
    harmonics = 215 * np.arange(1, 4)
    assert hz[harmonics] == pytest.approx([107.5, 215, 322.5])
    assert depth[harmonics] == pytest.approx(lines[harmonics] / lines[0], rel=0.05)


def test_whitening_removes_the_beat_of_two_tones():
    signal = noise(2, 12_000) + tones(2, 12_000, {3_000: 5, 3_100: 5})
    plain, whitened = (
        envelope_spectrum(signal, 12_000, band=Band(2_000, 4_000, each)).depth[200] for each in (False, True)
    )
    assert plain > 0.45
    assert whitened < 0.1


@given(st.floats(100, 101))
def test_a_line_between_bins_keeps_its_frequency_and_power(hz):
    samples = tones(1, 2_000, {hz: 1}) + 0.05 * noise(1, 2_000)
    lines = find_lines(np.abs(np.fft.rfft(samples, norm="forward"))[None] ** 2, 1, 1.0, 300)
    highest = lines.power.argmax()
    assert lines.hz[highest] == pytest.approx(hz, abs=0.03)
    assert 0.8 <= lines.power[highest] / 0.25 <= 1.02


@pytest.mark.parametrize("averages", [1, 4, 12])
def test_significance_is_calibrated_on_noise(averages):
    power = np.random.default_rng(0).exponential(size=(averages, 1, 200_000)).mean(axis=0)
    lines = find_lines(power, averages, 1.0, 900)
    assert 0.5 < np.sum(lines.significance > 6) / (200_000 * np.exp(-6)) < 1.3


@given(st.lists(st.integers(0, 200_000), max_size=5))
def test_the_loudest_minute_of_each_channel_is_found_however_it_arrives(cuts):
    samples = noise(400, 1_000).reshape(2, -1)
    samples[0, 70_000:71_000] *= 9
    samples[1, :1_000] = np.nan
    samples[1, 140_000:141_000] *= 9
    stretches = loudest_stretches(
        [(piece, False) for piece in np.split(samples, sorted(cuts), axis=1)], 1_000
    )
    assert [stretch.first for stretch in stretches] == [65_536, 131_072]
    assert np.array_equal(stretches[0].samples, samples[0, 65_536:131_072])


def test_a_stretch_ends_at_a_pause():
    quiet, loud = noise(1, 1_000)[None], 3 * noise(1, 1_000)[None]
    [stretch] = loudest_stretches([(quiet, False), (loud, True), (quiet, True)], 1_000)
    assert (stretch.first, len(stretch.samples)) == (1_000, 1_000)


@given(st.integers(1, 300), st.floats(0.01, 600))
def test_significance_is_the_tail_of_the_gamma_distribution(count, total):
    assert significance(count, total) == pytest.approx(-np.log(special.gammaincc(count, total)), abs=1e-8)


@given(st.integers(1, 400), st.integers(1, 200))
def test_the_floor_is_a_moving_geometric_mean_of_blocks(bins, width):
    power = np.random.default_rng(bins).exponential(size=(2, bins))
    block = max(1, min(width, bins) // 9)
    means = np.log(power[:, : bins // block * block]).reshape(2, -1, block).mean(axis=2)
    expected = np.exp(ndimage.uniform_filter1d(means, 9) + np.euler_gamma).repeat(block, axis=1)
    if bins >= 4:
        assert noise_floor(power, 1, width)[:, : expected.shape[1]] == pytest.approx(expected, rel=1e-4)


@given(st.floats(-0.02, 0.03), st.floats(0.05, 0.5))
def test_a_family_of_known_lines_is_found_with_its_rate_and_depth(slip, depth):
    orders, shaft_hz = CATALOGUE["6205"].orders, 30
    rate_hz = orders.inner * (1 + slip) * shaft_hz
    hz = np.sort([h * rate_hz + side * shaft_hz for h in range(1, 6) for side in (-1, 0, 1)])
    lines = Lines(np.ones(15, np.intp), hz, np.full(15, depth**2), np.full(15, 100.0), np.full(15, 100.0))
    found = find_families(lines, np.zeros((2, 5_000)), 0.2, shaft_hz, orders, shaft_found=True)
    inner = [column[1, 1] for column in found]
    assert inner == pytest.approx([rate_hz, 15 * 9, depth, 5, 10])
    assert not found.score[:, 0].any()
