import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from daqd.acquisition.clock import SampleClock

RATE_HZ = 20e6 / 781
EPOCH = 1.8e9


class Host:
    """A host and a device whose crystal is off. Samples reach the host up to 30 ms late."""

    def __init__(self, error=0.0):
        self.true_s = self.now = 500.0
        self.offset, self.error = EPOCH, error
        self.clock = SampleClock(RATE_HZ, lambda: self.now + self.offset, lambda: self.now)
        self.clock.restart(self.now)
        self._draw = np.random.default_rng(0)

    def read(self, count=2560):
        """The stamp, its error against the host's calendar, and the samples said to be lost."""
        began = self.true_s
        self.true_s += count / RATE_HZ / (1 + self.error)
        self.now = self.true_s + 0.03 * self._draw.random() ** 3
        self.clock.arrived(count)
        stamp, lost, self.step_s = self.clock.stamp(count)
        return stamp, stamp - began - self.offset, lost


@pytest.mark.parametrize("error", [-150e-6, 0, 150e-6])
def test_time_follows_the_host_past_two_to_the_32_samples(error):
    host = Host(error)
    errors_s = [host.read(2**17)[1] for _ in range(2**15 + 100)]
    assert np.abs(errors_s).max() < 0.03


def test_late_reads_leave_no_jitter():
    host = Host()
    stamps = [host.read()[0] for _ in range(600)]
    np.testing.assert_allclose(np.diff(stamps), 2560 / RATE_HZ, rtol=1e-4)


@pytest.mark.parametrize("step_s", [3_600, -3_600, -2])
def test_a_step_is_followed_at_once_and_reported(step_s):
    host = Host()
    host.read()
    host.offset += step_s
    assert abs(host.read()[1]) < 0.01
    assert host.step_s == pytest.approx(step_s, abs=0.01)
    host.read()
    assert host.step_s == 0


def test_a_small_step_back_is_worked_off():
    host = Host()
    host.read()
    host.offset -= 0.9
    stamps, errors_s, _ = zip(*(host.read() for _ in range(1_000)), strict=True)
    assert np.diff(stamps).min() > 0.094
    assert abs(errors_s[-1]) < 0.01


@given(st.lists(st.tuples(st.floats(-1e6, 1e6), st.floats(0, 1e4)), max_size=20))
def test_gaps_are_counted_whatever_the_calendar_does(outages):
    host = Host()
    host.read()
    for step_s, outage_s in outages:
        host.offset += step_s
        host.true_s += outage_s
        host.clock.restart(host.true_s)
        _, error_s, lost = host.read()
        assert abs(error_s) < 1.01
        assert lost == pytest.approx(outage_s * RATE_HZ, abs=2)
