import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from daqd.config.settings import Settings
from daqd.config.simulator import Incident
from daqd.monitor.trip import LimitCheck
from daqd.signals import Stream
from daqd.simulator.sensors import apply_incident, convert

RATE_HZ = 25_608.19
STREAM = Stream("ni", RATE_HZ, ("a", "b"), (50.0, 50.0))
SECOND = 25_600


def quiet(seconds=2):
    return np.random.default_rng(0).normal(0, 0.5, (2, seconds * SECOND)).astype(np.float32)


def bursts(per_s, amplitude_g, seconds=6):
    """Each lasts 10 ms."""
    samples, index = quiet(seconds), np.arange(seconds * SECOND)
    samples[0] += amplitude_g * np.sin(index) * (index % (SECOND // per_s) < 256)
    return samples.clip(-50, 50)


def first_breach(samples, block=5120, **limits):
    """Seconds of samples until the trip, its channel and its reason."""
    check = LimitCheck(Settings(trip=limits), STREAM)
    for first in range(0, samples.shape[1], block):
        if breach := check.check(samples[:, first : first + block]):
            return (first + block) / RATE_HZ, breach.channel, breach.reason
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
    samples = quiet(4)
    ringing = np.arange(1500)
    samples[0, at : at + 1500] += 50 * np.exp(-ringing / 400) * np.cos(ringing)
    assert first_breach(samples, rms_g=2, peak_g=10) is None


def test_repeated_peaks_trip_although_the_rms_is_low():
    samples = quiet()
    samples[0, ::1000] = 30
    assert "g peak" in first_breach(samples, rms_g=5, peak_g=25)[2]


@pytest.mark.parametrize(
    ("per_s", "amplitude_g", "limits", "within_s", "words"),
    [
        (8, 60, {"rms_g": 4, "peak_g": 40}, 0.8, "g peak"),
        (2, 45, {"peak_g": 40}, 2.3, "g peak"),
        (1, 60, {"rms_g": 30}, 4.3, "clipping"),
        (8, 30, {"rms_g": 4, "peak_g": 40}, 2.0, "g RMS over a second"),
    ],
)
def test_bursts_with_quiet_between_them_trip(per_s, amplitude_g, limits, within_s, words):
    time, channel, reason = first_breach(bursts(per_s, amplitude_g), **limits)
    assert (time <= within_s, channel, words in reason) == (True, "a", True)


def test_bursts_within_both_limits_do_not_trip():
    assert first_breach(bursts(4, 20), rms_g=4, peak_g=40) is None


@pytest.mark.parametrize("coupling_s", [0.3, 0.8])
def test_a_decaying_bias_neither_trips_nor_hides_vibration(coupling_s):
    bias = 120 * np.exp(-np.arange(4 * SECOND, dtype=np.float32) / SECOND / coupling_s)
    assert first_breach((quiet(4) + bias).clip(-50, 50), rms_g=0.7, peak_g=4) is None
    assert first_breach((20 * quiet(4) + bias).clip(-50, 50), rms_g=4)[0] < 1.1


@pytest.mark.parametrize("kind", ["open", "short", "flat"])
@pytest.mark.parametrize("broken", [1, 2])
def test_the_rig_trips_when_the_last_sensor_is_lost(kind, broken):
    samples, range_g = quiet(10), np.float32([[50]] * broken)
    apply_incident(samples[:broken, SECOND:], Incident(kind=kind, minute=0), 0, RATE_HZ, range_g)
    samples += quiet(10) / 50 * (kind != "flat")
    convert(samples, np.float32(50))
    breach = first_breach(samples, rms_g=4, peak_g=40, grace_s=7)
    if broken == 1:
        assert breach is None
    else:
        assert 7.9 < breach[0] < 9.3
        assert "no sensor has given a signal" in breach[2]


def test_a_machine_that_stops_does_not_trip():
    samples = quiet(8)
    samples[:, SECOND:] /= 170  # Most windows then stay within one count.
    convert(samples, np.float32(50))
    assert first_breach(samples, rms_g=4, grace_s=3) is None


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
