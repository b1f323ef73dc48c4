import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from daqd.config.trip import TripSettings
from daqd.monitor.trip import LimitCheck
from daqd.signals import Stream

RATE_HZ = 25_608.19
STREAM = Stream("ni", RATE_HZ, ("a", "b"), (50.0, 50.0))
SECOND = 25_600


def quiet():
    return np.random.default_rng(0).normal(0, 0.5, (2, 2 * SECOND)).astype(np.float32)


def first_breach(samples, block=5120, **limits):
    """Seconds of samples until the trip, its channel and its reason."""
    check = LimitCheck(TripSettings(**limits), STREAM)
    for first in range(0, samples.shape[1], block):
        if breach := check.check(samples[:, first : first + block]):
            return (first + block) / RATE_HZ, *breach
    return None


@given(step=st.integers(0, SECOND), block=st.integers(256, 5121))
def test_a_step_past_the_limit_trips_within_half_a_second(step, block):
    samples = quiet()
    samples[1, step:] *= 12
    time, channel, reason = first_breach(samples, block, rms_g=5)
    assert 0.15 < time - step / RATE_HZ <= 0.5
    assert channel == "b"
    assert "over the limit of 5 g" in reason


@given(at=st.integers(0, SECOND))
def test_one_knock_does_not_trip(at):
    samples = quiet()
    ringing = np.arange(1500)
    samples[0, at : at + 1500] += 50 * np.exp(-ringing / 400) * np.cos(ringing)
    assert first_breach(samples, rms_g=2, peak_g=10) is None


def test_repeated_peaks_trip_although_the_rms_is_low():
    samples = quiet()
    samples[0, ::1000] = 30
    assert "g peak" in first_breach(samples, rms_g=5, peak_g=25)[2]


def test_clipping_trips_without_a_peak_limit():
    samples = quiet()
    samples[0, ::1000], samples[0, 1::1000] = 50, -35
    assert first_breach(samples, rms_g=5)[2] == "a is clipping at 50 g"


@pytest.mark.parametrize("level", [50.0, -50.0, np.nan, np.inf])
def test_a_broken_sensor_does_not_trip(level):
    samples = quiet()
    samples[0, 5000:] = level
    assert first_breach(samples, rms_g=5, peak_g=25) is None


def test_stray_nonfinite_samples_do_not_hide_a_breach():
    samples = 20 * quiet()
    samples[:, ::500] = np.nan
    assert first_breach(samples, rms_g=5)


def test_a_long_block_is_checked_window_by_window():
    samples = quiet()
    samples[0, SECOND : SECOND + 11_000] *= 12
    assert first_breach(samples, block=2 * SECOND, rms_g=5)


def test_no_limits_means_no_trip():
    assert first_breach(np.clip(100 * quiet(), -50, 50)) is None
