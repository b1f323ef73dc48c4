"""The latch and the lines, without a daemon."""

import shutil
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from daqd.config.settings import Settings
from daqd.config.trip import TripSettings
from daqd.errors import ConfigError, DaqdError, UnavailableError
from daqd.service import trip as trip_module
from daqd.service.latch import Latch
from daqd.service.trip import LineDriver, Trip
from daqd.signals import Block, Stream

STREAM = Stream("ni", 1000.0, ("a",), (50.0,))
QUIET = Block(np.random.default_rng(0).normal(0, 0.1, (1, 1000)).astype(np.float32), 0.0)


class Lines:
    def __init__(self):
        self.written, self.broken = [], False

    def write(self, run, heartbeat):
        if self.broken:
            raise UnavailableError("no device")
        self.written.append((run, heartbeat))


@pytest.fixture
def rig(monkeypatch):
    monkeypatch.setattr(trip_module, "BEAT_S", 0)
    lines, trip = Lines(), Trip(Settings(trip={"rms_g": 1, "grace_s": 15}), None, print)
    return lines, trip, LineDriver(lines, trip)


def test_the_heartbeat_toggles_only_while_samples_are_checked_and_for_the_grace(rig):
    lines, trip, driver = rig
    driver.step()
    assert lines.written == []
    trip.check(STREAM, QUIET)
    for silence_s in (0, 0, 14, 2, 0, 0):
        trip.checked -= silence_s
        driver.step()
    assert [beat for _, beat in lines.written] == [True, False, True, True, True, True]
    assert all(run for run, _ in lines.written)


def test_a_line_that_can_be_written_drops_when_no_samples_come(rig, monkeypatch):
    lines, trip, driver = rig
    trip.settings = TripSettings(rms_g=1, grace_s=15, line="Dev1/port0/line7")
    trip.check(STREAM, QUIET)

    def step_after(seconds):
        now = time.monotonic() + seconds
        monkeypatch.setattr(trip_module, "time", SimpleNamespace(monotonic=lambda: now, time=time.time))
        driver.step()
        return lines.written[-1][0]

    assert step_after(0)
    lines.broken = True
    step_after(2)
    step_after(100)
    lines.broken = False
    assert [step_after(seconds) for seconds in (101, 115, 117)] == [True, True, False]
    assert "no sensor has given a signal for 15 s" in trip.reason


def test_a_release_needs_a_fresh_second_within_the_limits(rig):
    _, trip, _ = rig
    trip.reason = "earlier"
    with pytest.raises(DaqdError, match="until the sensors have shown"):
        trip.release()
    trip.check(STREAM, QUIET)
    trip.checked -= 5
    with pytest.raises(DaqdError, match="until the sensors have shown"):
        trip.release()
    trip.check(STREAM, QUIET)
    trip.release()
    assert trip.reason is None


def test_a_latched_trip_drops_the_line_before_any_sample(rig):
    lines, trip, driver = rig
    trip.reason = "earlier"
    driver.step()
    assert lines.written == [(False, False)]


def test_a_line_that_cannot_be_written_is_a_problem_until_it_can(rig):
    lines, trip, driver = rig
    trip.reason, lines.broken = "earlier", True
    driver.step()
    assert "cannot stop the rig" in driver.problem
    lines.broken = False
    driver.step()
    assert (driver.problem, lines.written) == (None, [(False, False)])


def test_the_first_format_of_the_latch_still_opens(tmp_path):
    shutil.copy(Path(__file__).parents[1] / "formats" / "trip-1.json", tmp_path / "trip.json")
    assert Latch(tmp_path).load() == "ch1 reached 4.21 g RMS, over the limit of 4 g"


def test_a_newer_latch_is_refused(tmp_path):
    (tmp_path / "trip.json").write_text('{"format": 2}')
    with pytest.raises(ConfigError, match="newer daqd"):
        Latch(tmp_path).load()


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.binary(max_size=600) | st.sampled_from([b"[]", b"1", b'{"format": 1}', b'{"format": "x"}', b"[" * 512])
)
def test_a_damaged_latch_is_kept_and_counts_as_a_trip(tmp_path, content):
    (tmp_path / "trip.json").write_bytes(content)
    assert "damaged" in Latch(tmp_path).load()
    assert "damaged" in Latch(tmp_path).peek()
    assert content in [path.read_bytes() for path in tmp_path.glob("trip.json.damaged-*")]
