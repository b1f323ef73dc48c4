"""Operating points by measured speed and load, and the faults of the sensors that measure them."""

import numpy as np
import pytest

from benchmarks import programme
from daqd.acquisition.simulated import snapshots
from daqd.config.settings import Settings
from daqd.monitor.rescore import Rescoring
from daqd.signals import ProcessChannel, Stream
from tests.monitor.rigs import RATE_HZ, RUN, Bench, Recorder
from tests.whole_rig import FORCE, OIL, TACH


def life(minutes, machine=None, channels=({"name": "ch1"}, TACH, FORCE, OIL), restart=False, **scenario):
    settings = Settings(
        channels=channels,
        snapshot={"samples": 20_480},
        baseline={"snapshots": 10},
        machine=machine or {"bearing": None, "rpm": [3000, 1800], "load": [4, 8]},
        simulator={"minutes": minutes, "fault": {"part": "none"}, **scenario},
    )
    stream, made = snapshots(settings)
    recorder = Recorder(settings, stream)
    recorder.process = []
    for snapshot in made:
        recorder.process.append(recorder.step(snapshot).process)
        if restart:
            recorder.restart()
    return recorder


def readings(recorder, name, field):
    return [getattr(process.readings[name], field) for process in recorder.process]


class Measured(Bench):
    """The bench with a logged speed and a load."""

    def __init__(self, **options):
        super().__init__(baseline=10, **options)
        process = ProcessChannel("tach", "tacho", "rpm"), ProcessChannel("force", "load", "N")
        self.stream = Stream("replay", RATE_HZ, self.stream.channels, self.stream.range_g, process=process)
        self.restart()

    def at(self, count, tach=1_770, load=100, **shape):
        for _ in range(count):
            rows = [np.broadcast_to(row, self.count) for row in (tach, load)]
            self.last = self.feed(np.vstack([self.signal(**shape), *rows], dtype=np.float32))
        return self


def test_a_load_step_is_no_fault_and_damage_at_one_is_named():
    events, onset, part = programme.life(102, damaged=True)
    assert max(programme.verdict(events, onset, part)) <= programme.WITHIN_MINUTES


def test_ten_points_are_all_learned_and_a_restart_or_a_rescore_changes_nothing():
    steps = [{"minutes": 7, "rpm": rpm, "load": load} for load in (4, 2, 6, 8, 1) for rpm in (3000, 1800)]
    scenario = {
        "machine": {"bearing": None, "rpm": [3000, 1800], "load": [4, 2, 6, 8, 1]},
        "programme": steps,
    }
    whole, restarted = life(142, **scenario), life(30, restart=True, **scenario)
    learned = {result.condition for result in whole.results if result.baseline_progress == 1}
    assert learned == {f"{step['rpm']}rpm+{step['load']}kN" for step in steps}
    assert programme.warnings_of(whole.events) == []
    assert restarted.results == whole.results[:30]
    again = Rescoring(whole.settings, RUN, {}).feed(whole.measurements, whole.events)
    assert [event for _, assessment in again for event in assessment.events] == whole.events


def test_revolutions_are_the_shafts_and_the_temperature_follows_the_work():
    steps = [{"minutes": 30}, {"minutes": 30, "load": 8}, {"minutes": 30, "rpm": 0}]
    recorder = life(90, programme=steps, speed_error_percent=-2)
    assert recorder.results[-1].revolutions == pytest.approx(61 * 2_940, rel=0.002)
    assert set(recorder.column("machine")[62:]) == {"stopped"}
    assert set(readings(recorder, "tach", "sensor")) == {"ok"}
    oil = readings(recorder, "oil", "value")
    assert oil[0] + 15 < oil[29] < oil[59] - 5 > oil[89]


@pytest.mark.parametrize(
    ("kind", "sensor"), [("flat", "flat"), ("dropped", "erratic"), ("doubled", "erratic")]
)
def test_with_a_faulty_tachometer_the_speed_comes_from_the_signal(kind, sensor):
    incidents = [
        {"kind": kind, "channel": "tach", "minute": 12, "minutes": 14},
        {"kind": "speed", "rpm": 1800, "minute": 17.5},
    ]
    recorder = life(30, incidents=incidents, shaft_harmonics=10)
    assert readings(recorder, "tach", "sensor") == ["ok"] * 12 + [sensor] * 14 + ["ok"] * 4
    told = [(event.seq, event.channel, event.level) for event in recorder.said("sensor")]
    assert told == [(12, "tach", "warning"), (28, "tach", "info")]
    assert recorder.column("stage")[12:18] == ["normal"] * 6
    assert recorder.column("rpm")[22] == pytest.approx(1_793, rel=0.01)
    assert recorder.column("condition")[22] == "1800rpm+4kN"


def test_broken_process_sensors_are_named_and_the_bearing_is_still_judged():
    incidents = [{"kind": "open", "channel": name, "minute": 12, "minutes": 9} for name in ("oil", "force")]
    recorder = life(16, incidents=incidents)
    assert [(event.channel, event.code) for event in recorder.said("sensor")] == [
        ("force", "process_sensor"),
        ("oil", "process_sensor"),
    ]
    assert (readings(recorder, "oil", "sensor")[-1], readings(recorder, "oil", "value")[-1]) == ("open", None)
    assert (recorder.results[-1].stage, recorder.results[-1].condition) == ("normal", "3000rpm+4kN")


def test_each_accelerometer_is_examined_for_its_own_bearings():
    channels = [{"name": "ch1", "bearing": [6205, 6307]}, {"name": "ch2"}, TACH]
    fault = {"part": "inner", "onset_minute": 14, "size": 2}
    recorder = life(20, {"bearing": None}, channels, fault=fault)
    assert (recorder.column("fault")[-1], recorder.column("fault", "ch2")[-1]) == ("inner", None)
    assert "inner race of bearing 6205" in recorder.column("evidence")[-1]


def test_speeds_and_loads_that_no_setting_lists_get_their_own_points():
    bench = Measured().at(20).at(20, load=301, gain=2, hiss=0.05).at(20, tach=900, rpm=900, gain=0.4).at(5)
    steady = [result.condition for result in bench.results if result.machine == "steady"]
    assert list(dict.fromkeys(steady)) == ["1770rpm+100N", "1770rpm+301N", "900rpm+100N"]
    assert bench.results[-1].stage == "normal"
    assert [event.code for event in programme.warnings_of(bench.events)] == ["late", "late"]


def test_a_load_channel_that_is_added_during_a_run_warns_of_the_new_baseline():
    bench = Measured(rpm=1_770)
    bench.settings = Settings(
        baseline={"snapshots": 10}, machine={"rpm": 1_770, "load": 100, "bearing": None}
    )
    bench.restart()
    bench.at(20, load=np.nan).at(5)
    assert [event.level for event in bench.events if event.code == "late"] == ["warning"]


def test_a_load_that_never_settles_does_not_end_the_scoring():
    bench = Measured().at(20).at(15, load=np.linspace(50, 150, 8_192))
    assert bench.column("machine")[20:] == ["starting"] * 9 + ["steady"] * 6
    assert [event.code for event in programme.warnings_of(bench.events)] == ["load_unsteady"]


def test_a_turning_shaft_shows_that_every_accelerometer_is_dead():
    bench = Measured().at(20).at(3, gain=0.01)
    assert [(result.machine, result.sensor) for result in bench.last.results] == [("steady", "flat")] * 2


def test_no_pulses_and_a_lower_level_are_a_stop_even_beside_a_loud_neighbour():
    bench = Measured().at(20).at(3, tach=0, rpm=0, gain=0.35)
    assert (bench.results[-1].machine, bench.last.process.readings["tach"].sensor) == ("stopped", "ok")
