import json
import math
from dataclasses import replace
from pathlib import Path

import pytest

from daqd.acquisition.simulated import snapshots
from daqd.config.settings import Settings
from daqd.errors import ConfigError
from daqd.monitor.alarms import Streak
from daqd.monitor.measurement import Measurement
from daqd.monitor.migration import upgrade
from daqd.monitor.stored import dump, load
from tests.monitor.rigs import Bench, Recorder

FORMATS = Path(__file__).parents[1] / "formats"
SAMPLE = FORMATS / "monitor-state-1.json"
SAMPLE_SETTINGS = Settings(
    channels=[{"name": "ch1"}],
    snapshot={"samples": 20_480},
    baseline={"snapshots": 12},
    simulator={"minutes": 60, "fault": {"onset_minute": 40, "size": 2}},
)


def test_a_restart_before_every_snapshot_changes_nothing():
    stream, life = snapshots(SAMPLE_SETTINGS)
    steady, restarted = Recorder(SAMPLE_SETTINGS, stream), Recorder(SAMPLE_SETTINGS, stream)
    for snapshot in life:
        steady.step(snapshot)
        restarted.restart()
        restarted.step(snapshot)
    assert restarted.results == steady.results
    assert restarted.events == steady.events
    assert steady.column("stage")[-1] == "degraded"
    assert not any(key.startswith("sample/") for key in steady.state)


def test_the_stored_sample_of_format_1_opens_whole():
    stream, life = snapshots(SAMPLE_SETTINGS, start=30)
    recorder = Recorder(SAMPLE_SETTINGS, stream)
    recorder.state = {
        key: json.dumps(value).encode() for key, value in json.loads(SAMPLE.read_text()).items()
    }
    recorder.store(upgrade(recorder.state, SAMPLE_SETTINGS.model_dump(), recorded=None))
    recorder.restart()
    for snapshot in life:
        recorder.step(snapshot)
    assert (recorder.results[0].seq, recorder.results[0].stage) == (30, "normal")
    assert recorder.results[0].running_hours == round(31 / 60, 4)
    assert [(event.kind, event.seq) for event in recorder.events if event.level != "info"] == [("stage", 42)]


def test_the_stored_samples_of_format_2_open_whole():
    stream, life = snapshots(SAMPLE_SETTINGS, start=30)
    recorder = Recorder(SAMPLE_SETTINGS, stream)
    entries = json.loads((FORMATS / "monitor-state-2.json").read_text())
    recorder.state = {key: json.dumps(value).encode() for key, value in entries.items()}
    recorder.restart()
    for snapshot in life:
        recorder.step(snapshot)
    assert (recorder.results[0].seq, recorder.results[0].stage) == (30, "normal")
    assert [(event.kind, event.seq) for event in recorder.events if event.level != "info"] == [("stage", 42)]
    for version in (1, 2):
        [channel] = Measurement.decode((FORMATS / f"measurement-{version}.bin").read_bytes()).channels
        assert channel.envelopes[0][1].conclusion().fault == "inner"
        assert channel.features.rms_g == pytest.approx(recorder.results[-1].rms_g, rel=1e-3)


def test_a_newer_format_is_refused():
    bench = Bench().run(1)
    bench.state["monitor"] = b'{"version": 3}'
    with pytest.raises(ConfigError, match="upgrade daqd"):
        bench.restart()


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"rate_hz": 20_000}, "rate_hz from 25600.0 to 20000"),
        ({"conditioning": {"lowpass_hz": 2500.0}}, "lowpass_hz"),
    ],
)
def test_a_baseline_of_other_settings_is_not_used_and_not_lost(change, words):
    bench = Bench().run(40)
    before, bench.stream = bench.stream, replace(bench.stream, **change)
    bench.restart()
    bench.run(5, gain=3)
    assert words in bench.said("baseline")[2].message
    assert (bench.results[-1].stage, bench.results[-1].baseline_late) == ("learning", True)
    bench.stream = before
    bench.restart()
    assert bench.run(1).results[-1].stage == "normal"


def test_the_baselines_and_stages_alone_are_enough_to_go_on():
    bench = Bench().run(100).run(12, hiss=[0.05, 0])
    bench.state = {key: value for key, value in bench.state.items() if key.startswith("baseline/")}
    bench.state["next_seq"] = b"112"
    bench.restart()
    outcome = bench.feed(bench.signal())
    assert [(r.seq, r.stage, r.baseline_late) for r in outcome.results] == [
        (112, "degraded", False),
        (112, "normal", False),
    ]
    assert "history is lost" in outcome.events[0].message


def test_a_lost_baseline_is_never_relearned_silently():
    bench = Bench(baseline=100).run(40)
    bench.state = {
        key: value for key, value in bench.state.items() if not key.startswith(("baseline/0", "sample"))
    }
    bench.restart()
    outcome = bench.feed(bench.signal())
    assert outcome.results[0].baseline_late
    assert [event.code for event in outcome.events] == ["history_lost", "late"]


def test_a_score_that_is_not_finite_survives_a_restart():
    assert load(Streak, dump(Streak(scores=(0.0, math.inf, 1.0)))).scores[1] == math.inf
