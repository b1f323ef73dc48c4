import pytest
from hypothesis import given
from hypothesis import strategies as st

from daqd.dsp.shaft import find_shaft
from daqd.dsp.spectrum import spectrum
from tests.impacts import harmonics, noise

RATE_HZ = 12_000
NARROW, WIDE = (0.94, 1.06), (0.3, 1.5)


def found(families, nominal_hz, search, seconds=1.0):
    tones = sum(harmonics(seconds, RATE_HZ, hz, sizes) for hz, sizes in families.items())
    spectra = [spectrum(tones + noise(seconds, RATE_HZ, seed), RATE_HZ) for seed in range(3)]
    shaft = find_shaft(spectra, search[0] * nominal_hz, search[1] * nominal_hz)
    return shaft and shaft.hz


@given(st.floats(15, 70), st.sampled_from([0.8, 2.0, 11.0]), st.sampled_from([NARROW, WIDE]))
def test_the_speed_is_found_to_a_fraction_of_a_bin(hz, seconds, search):
    assert found({hz: [0.6, 0.5, 0.4, 0.3]}, 1.03 * hz, search, seconds) == pytest.approx(
        hz, abs=0.1 / seconds + 0.01
    )


def test_a_lone_strong_tone_will_do():
    assert found({41.3: [1]}, 40, WIDE) == pytest.approx(41.3, abs=0.1)


def test_a_strong_second_harmonic_is_not_taken_for_the_speed():
    assert found({23.3: [0.5, 0.8, 0.3, 0.5]}, 50, WIDE) == pytest.approx(23.3, abs=0.1)


def test_weak_half_orders_do_not_halve_the_speed():
    assert found({23.3: [0.2, 2, 0.2, 1, 0.2, 1]}, 50, WIDE) == pytest.approx(46.6, abs=0.1)


@pytest.mark.parametrize("search", [NARROW, WIDE])
def test_a_defect_comb_is_not_a_shaft(search):
    comb = {3.077 * 48.5: [2, 2, 2]}
    assert found(comb, 50, search) is None
    assert found(comb | {48.5: [0.4, 0.4]}, 50, search) == pytest.approx(48.5, abs=0.1)


def test_a_slow_shaft_wins_over_its_defect_comb_in_the_range():
    assert found({16.2: [0.5, 0.4, 0.3], 3.077 * 16.2: [0.6] * 6}, 50, WIDE) == pytest.approx(16.2, abs=0.1)


@pytest.mark.parametrize("mains_hz", [50, 60])
def test_hum_is_not_a_shaft(mains_hz):
    assert found({mains_hz: [2, 0, 1, 0, 1]}, mains_hz, WIDE) is None
    both = {mains_hz: [2, 1, 1], 0.97 * mains_hz: [0.4, 0.4, 0.3]}
    assert found(both, mains_hz, NARROW, 5) == pytest.approx(0.97 * mains_hz, abs=0.05)


def test_noise_silence_and_short_records_give_none():
    assert not any(find_shaft([spectrum(noise(1, 5_000, seed), 5_000)], 10, 75) for seed in range(300))
    assert find_shaft([spectrum(0 * noise(1, 5_000), 5_000)], 10, 75) is None
    assert found({30: [1, 1, 1]}, 30, NARROW, seconds=0.1) is None
    assert find_shaft([], 10, 75) is None
