"""The stop criteria beyond the rig's RMS and peak."""

import numpy as np
import pytest

from daqd.config.settings import Settings
from daqd.monitor.criteria import Criteria
from daqd.monitor.trip import LimitCheck
from daqd.signals import Stream
from tests.monitor.rigs import Bench
from tests.whole_rig import FORCE, OIL

RATE_HZ = 2_000


def first_trip(oil_c, force=4.0, level_g=0.5, own=None, **trip):
    """When, and why, 100 s of these functions of time trip the rig."""
    channels = [{"name": "ch1"}, {"name": "ch2"}, OIL, FORCE]
    channels = [channel | {"trip": (own or {}).get(channel["name"])} for channel in channels]
    settings = Settings(channels=channels, trip=trip)
    process = tuple(channel.as_process() for channel in settings.process_channels)
    check = LimitCheck(settings, Stream("ni", RATE_HZ, ("ch1", "ch2"), (50, 50), process=process))
    t = np.arange(100 * RATE_HZ) / RATE_HZ
    vibration = level_g * np.random.default_rng(0).standard_normal((2, len(t)))
    rows = [row(t) if callable(row) else np.full(len(t), row) for row in (oil_c, force)]
    for number, block in enumerate(np.hsplit(np.vstack([vibration, *rows], dtype=np.float32), 500)):
        if breach := check.check(block, time=number / 5):
            return round((number + 1) / 5, 1), breach.channel, breach.code
    return None


def test_a_temperature_trips_within_half_a_second_but_a_spike_does_not():
    assert first_trip(lambda t: 60 + 40 * (t >= 10), temperature_c=90) == (10.4, "oil", "max")
    assert first_trip(lambda t: 60 + 200 * (abs(t - 10) < 0.05), temperature_c=90) is None


def test_a_rate_of_rise_is_the_change_within_a_minute():
    assert first_trip(lambda t: 40 + t * 4.8 / 60, rise_c_per_min=5) is None
    assert first_trip(lambda t: 40 + t * 10 / 60, rise_c_per_min=5) == (30.4, "oil", "rise")


def test_a_channels_own_limit_replaces_the_rigs():
    assert first_trip(85, own={"oil": {"max": 80}}, temperature_c=90)[1:] == ("oil", "max")
    assert first_trip(95, own={"oil": {"max": 100}}, temperature_c=90) is None
    assert first_trip(40, level_g=2, own={"ch1": {"rms_g": 5}}, rms_g=1)[1:] == ("ch2", "vibration")
    assert first_trip(40, force=0.5, own={"force": {"min": 1}})[1:] == ("force", "min")


@pytest.mark.parametrize("broken", [1_400, np.nan])
def test_a_broken_thermocouple_trips_only_when_told_to_or_when_no_other_limit_is_left(broken):
    def oil(t):
        return np.where((t > 10) & (t < 50), broken, 20 + 40 * (t > 30))

    limits = {"temperature_c": 90, "rise_c_per_min": 5}
    assert first_trip(oil, rms_g=4, **limits) is None
    assert first_trip(oil, **limits) == (25, "oil", "no_reading")
    assert first_trip(oil, own={"oil": {"on_fault": True}}, rms_g=4) == (25, "oil", "no_reading")


def breaches(bench, trip, gains, **shape):
    criteria = Criteria(Settings(trip=trip))
    found = [criteria.check(bench.feed(bench.signal(gain, **shape))) for gain in gains]
    return [breach and (breach.channel, breach.code) for breach in found]


def test_a_multiple_of_the_baseline_must_last():
    found = breaches(Bench(10).run(15), {"rms_factor": 3}, [[1, 2.8], [1, 2.8], [1, 4], 1, [1, 4], [1, 4]])
    assert found == [None] * 5 + [("ch2", "rms_factor")]


def test_velocity_needs_no_baseline():
    usual = Bench().run(1).results[0].velocity_mm_s
    assert breaches(Bench(), {"velocity_mm_s": 1.5 * usual}, [1, 1, 2, 2]) == [None] * 3 + [
        ("ch1", "velocity")
    ]


@pytest.mark.parametrize(("stage", "last"), [("degraded", ("ch1", "on_stage")), ("failure", None)])
def test_a_stage_trips_when_it_is_reached(stage, last):
    bench = Bench().run(80)
    found = breaches(bench, {"on_stage": stage}, [1] * 4, hiss=[0.02, 0])
    assert (found[0], bench.column("stage")[-1], found[-1]) == (None, "degraded", last)


@pytest.mark.parametrize(("key", "limit"), [("hours", 0.1), ("revolutions", 10_000)])
def test_a_test_ends_after_its_length_and_a_standing_machine_can_be_released(key, limit):
    found = breaches(Bench(rpm=1_800), {key: limit}, [1] * 6 + [0.001])
    assert found == [None] * 5 + [(None, key), None]
