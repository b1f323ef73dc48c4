import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from daqd.dsp.orders import angle_from_pulses, angle_from_speeds, resample_by_angle
from daqd.dsp.tacho import pulse_times, without_glitches
from daqd.dsp.tacholess import follow_shaft
from tests.impacts import noise, tones

RATE_HZ = 12_000
T = np.arange(4 * RATE_HZ) / RATE_HZ


def turns_of(sweep, t=T):
    """A shaft whose speed rises steadily through 30 Hz at 2 s."""
    return 30 * (t + sweep * (t**2 / 8 - t / 2))


def times_of(sweep, per_turn):
    return np.interp(np.arange(0.3, 119, 1 / per_turn), turns_of(sweep), T)


@given(st.floats(-0.4, 0.4), st.floats(1, 120))
def test_an_order_becomes_a_steady_tone(sweep, order):
    times_s = np.linspace(0, 4, 200)
    angle = angle_from_speeds(times_s, 30 * (1 + sweep * (times_s / 4 - 0.5)), 0, 4)
    [resampled] = resample_by_angle(np.sin(2 * np.pi * order * turns_of(sweep))[None], RATE_HZ, angle)
    steady = np.sin(2 * np.pi * order * 30 * T[: len(resampled)])
    assert len(resampled) >= len(T) - 1
    assert np.abs(resampled - steady)[20:-20].max() < 0.01


def test_a_part_of_the_new_samples_is_the_same_as_in_the_whole():
    angle, signals = angle_from_pulses(times_of(0.2, 1), 1, 4), noise(8, RATE_HZ).reshape(2, -1)
    whole = resample_by_angle(signals, RATE_HZ, angle)
    assert resample_by_angle(signals, RATE_HZ, angle, 9_000, 500) == pytest.approx(
        whole[:, 9_000:9_500], abs=0.01
    )


@pytest.mark.parametrize("per_turn", [1, 2, 60])
def test_unevenly_spaced_pulses_give_the_true_angle(per_turn):
    times_s = times_of(0.4, per_turn)
    times_s[::2] += 0.1 / 30 / per_turn * (per_turn > 1)
    angle = angle_from_pulses(without_glitches(times_s), per_turn, 4)
    assert np.ptp(angle.turns - turns_of(0.4, angle.times_s)) < 0.06
    assert angle.mean_hz == pytest.approx(30, rel=0.002)


@given(st.integers(2, 50), st.integers(1, 3), st.integers(60, 110), st.floats(0.05, 0.95))
def test_lost_and_extra_pulses_are_repaired(lost_at, lost, extra_at, extra_share):
    clean = times_of(0.3, 1)
    extra = clean[extra_at] + extra_share * (clean[extra_at + 1] - clean[extra_at])
    spoiled = np.delete(np.insert(clean, extra_at + 1, extra), range(lost_at, lost_at + lost))
    assert without_glitches(spoiled) == pytest.approx(clean, abs=0.35 / 30)


def test_a_pulse_train_and_a_logged_speed_give_the_same_turns():
    train = (turns_of(0.3) % 1 < 0.2).astype(np.float32)
    rpm = (60 * np.gradient(turns_of(0.3), T)).astype(np.float32)
    for times_s in pulse_times(train, RATE_HZ, 1), pulse_times(rpm, RATE_HZ, None):
        assert np.diff(turns_of(0.3, times_s)) == pytest.approx(1, abs=0.005)


def test_less_than_two_turns_give_no_angle():
    assert angle_from_pulses(np.array([-1, 0.1, 0.2, 9]), 1, 4) is None


@pytest.mark.parametrize("sweep", [0.02, -0.1, 0.25])
def test_the_speed_is_followed_without_a_tachometer_beside_mains_hum(sweep):
    signal = sum(0.4 * np.sin(2 * np.pi * order * turns_of(sweep)) for order in (1, 2, 3, 7, 12.3, 19))
    signal += noise(4, RATE_HZ) + tones(4, RATE_HZ, dict.fromkeys((50, 100, 150, 300), 1))
    angle = follow_shaft([signal], RATE_HZ, 29)
    speeds = np.interp([0.5, 2, 3.5], angle.times_s[1:], np.diff(angle.turns) / np.diff(angle.times_s))
    assert speeds / angle.mean_hz == pytest.approx(1 + sweep * np.array([-0.375, 0, 0.375]), abs=0.003)


def test_noise_and_a_steady_shaft_are_left_as_they_are():
    steady = tones(4, RATE_HZ, dict.fromkeys((29, 58, 87, 203), 0.4))
    assert not any(follow_shaft([noise(4, RATE_HZ, n) + n % 2 * steady], RATE_HZ, 29) for n in range(12))
