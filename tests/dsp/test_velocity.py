import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, signal

from daqd.dsp.spectrum import spectrum
from daqd.dsp.velocity import velocity_mm_s

RATE_HZ = 25_600
G_MM_S2 = 9_806.65


def tone(hz, count, mm_s=1.0, phase=0.3):
    """Acceleration, in g, of this RMS velocity."""
    return (
        mm_s * 2**0.5 * 2 * np.pi * hz / G_MM_S2 * np.sin(2 * np.pi * hz * np.arange(count) / RATE_HZ + phase)
    )


def measured(samples, low_hz=10):
    return velocity_mm_s(spectrum(samples.astype(np.float32), RATE_HZ), low_hz)


@pytest.mark.parametrize("count", [20_480, 1_536_492])
def test_a_tone_within_the_band_is_measured_beside_those_outside(count):
    assert measured(tone(159.155, count) + tone(5_000, count, 0.3) + 3) == pytest.approx(1, rel=0.005)


@given(st.floats(-0.3, 0.3), st.floats(-0.1, 0.1), st.floats(25, 300), st.floats(0, 6))
def test_a_sensors_drift_adds_nothing_to_a_short_snapshot(slope_g, curve_g, hz, phase):
    time = np.linspace(-1, 1, 20_480)
    drift = slope_g * time + curve_g * time**2
    assert measured(tone(hz, 20_480, 2, phase) + drift) == pytest.approx(2, rel=0.02)


@pytest.mark.parametrize(("low_hz", "hz"), [(10, 10), (10, 1_000), (2, 2)])
def test_each_edge_is_3_db_down(low_hz, hz):
    assert measured(tone(hz, 20 * RATE_HZ), low_hz) == pytest.approx(0.5**0.5, rel=0.02)


def test_a_slow_shaft_shows_in_part_at_10_hz_and_whole_at_2():
    slow = tone(8, 20 * RATE_HZ)
    assert measured(slow) == pytest.approx((1 + (10 / 8) ** 6) ** -0.5, rel=0.02)
    assert measured(slow, 2) == pytest.approx(1, rel=0.01)


def test_noise_agrees_with_filtering_and_integrating_in_time():
    noise = np.random.default_rng(0).standard_normal(62 * RATE_HZ)
    filters = [
        signal.butter(3, hz, kind, fs=RATE_HZ, output="sos") for hz, kind in ((10, "high"), (1_000, "low"))
    ]
    velocity = integrate.cumulative_trapezoid(signal.sosfilt(np.vstack(filters), noise), dx=G_MM_S2 / RATE_HZ)
    assert measured(noise[2 * RATE_HZ :]) == pytest.approx(velocity[2 * RATE_HZ :].std(), rel=0.03)


def test_a_settling_bias_adds_nothing_to_a_tenth_of_a_second():
    bias = np.exp(-np.arange(2_560) / RATE_HZ)
    assert measured(tone(50, 2_560, 2) + bias) == pytest.approx(2, rel=0.01)
