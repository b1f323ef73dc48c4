import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from daqd.monitor.measurement import Measurement
from daqd.signals import Gap, Stream
from tests.monitor.rigs import RATE_HZ, Bench, simulated


@pytest.mark.parametrize("kind", ["flat", "open", "short", "clipping", "settling", "nonfinite"])
def test_each_simulated_sensor_fault_is_named_at_once_and_is_no_bearing_fault(kind):
    life = simulated(60, incidents=[{"kind": kind, "minute": 45, "minutes": 5, "channel": "ch2"}])
    assert life.column("sensor", "ch2")[44:46] == ["ok", kind]
    assert life.column("stage", "ch2")[45] == "unknown"
    assert life.column("stage", "ch2")[-1] == "normal"
    assert set(life.column("stage")[40:]) == {"normal"}
    assert next((event.channel, event.seq) for event in life.said("sensor")) == ("ch2", 45)
    assert not life.said("stage")


SPOILS = {
    "a cut cable's noise": (lambda x: x * 0.01, "flat"),
    "a dropout": (lambda x: np.where(np.arange(len(x)) < 5000, x, 0), "flat"),
    "a rail": (lambda x: np.full_like(x, 50), "open"),
    "clipping under the range": (lambda x: np.clip(3 * x, -1, 1), "clipping"),
    "one-sided clipping": (lambda x: np.minimum(x, 0.3), "clipping"),
    "a decaying bias": (lambda x: x + 9 * np.exp(-np.arange(len(x)) / RATE_HZ / 0.8), "settling"),
    "infinity": (lambda x: np.where(np.arange(len(x)) == 7, np.inf, x), "nonfinite"),
    "a steady offset": (lambda x: x + 1, "ok"),
    "coarse steps": (lambda x: np.round(x / 0.2) * 0.2, "ok"),
}


@pytest.mark.parametrize("name", SPOILS)
def test_faults_are_found_without_the_driver(name):
    spoil, expected = SPOILS[name]
    bench = Bench().run(12)
    samples = bench.signal()
    samples[0] = spoil(samples[0])
    assert [result.sensor for result in bench.feed(samples).results] == [expected, "ok"]


def test_a_sensor_dead_from_the_start_is_not_learned():
    bench = Bench().run(40, gain=[0.01, 1])
    assert set(bench.column("sensor")) == {"flat"}
    assert bench.column("baseline_progress")[-1] == 0


def test_missing_data_is_a_gap_and_never_normal():
    bench = Bench().run(35)
    outcome = bench.feed(np.empty((2, 0), np.float32), gaps=(Gap(2_000, 3.5, "overrun", 89_600),))
    assert {(r.sensor, r.stage, r.worst_stage, r.rms_g) for r in outcome.results} == {
        ("missing", "unknown", "normal", None)
    }
    [gap] = bench.said("gap")
    assert (gap.time.timestamp(), gap.duration_s, gap.samples_lost) == (2_000, 3.5, 89_600)


def test_a_flickering_fault_is_announced_once_and_does_not_hide_a_failure():
    bench = Bench().run(100)
    for _ in range(4):
        bench.feed(bench.signal(gain=200).clip(-50, 50))
        bench.run(1, gain=20)
    assert len(bench.said("sensor")) == 2
    assert bench.column("stage")[-1] == "failure"


@given(
    st.lists(
        st.tuples(st.sampled_from([0, 1, 700, 8_192]), arrays.arrays(np.float32, (2, 5)), st.booleans()),
        max_size=6,
    )
)
def test_any_samples_give_strict_json_in_order(spoils):
    bench = Bench(baseline=3)
    bench.stream = Stream("replay", RATE_HZ, ("ch1", "ch2"), (None, None))
    bench.restart()
    for length, values, tiled in spoils:
        samples = np.tile(values, 2_000) if tiled else np.concatenate((values, bench.signal()), axis=1)
        Measurement.decode(bench.feed(samples[:, :length]).measurement)
        bench.restart()
    bench.run(2)
    assert bench.column("seq") == list(range(len(spoils) + 2))
    for result in bench.results:
        assert json.loads(result.model_dump_json(), parse_constant=pytest.fail)["id"] == result.id
        assert result.sensor == "ok" or result.stage == "unknown"
