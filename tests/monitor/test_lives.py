from functools import cache
from itertools import islice

import pytest

from benchmarks import splices
from benchmarks.lives import (
    LIVES,
    failure_verdict,
    measured,
    measured_life,
    opened,
    settings_for,
    stage_events,
    verdict,
)
from daqd.config.settings import Settings
from daqd.recordings.life import open_life
from tests.monitor.rigs import Recorder

IMS, *OTHERS = LIVES


@pytest.mark.parametrize("row", OTHERS, ids=lambda row: row["life"])
def test_a_real_life_warns_in_time_and_fails_no_sooner_than_it_does(data, row):
    events = list(stage_events(settings_for(row), measured_life(row, data)))
    assert verdict(row, events[0].seq) == "right"
    assert failure_verdict(row, next(event.seq for event in events if event.stage == "failure")) == "right"


def test_the_ims_life(data):
    life = opened(IMS, data)
    recorder = Recorder(settings_for(IMS), life.stream)
    for snapshot in life.snapshots():
        recorder.step(snapshot)
    first = recorder.said("stage")[0]
    assert 532 <= first.seq <= 534
    assert {event.first_channel for event in recorder.said("stage")} == {"ch1"}
    assert recorder.column("machine") == ["steady"] * 982 + ["stopped"] * 2
    assert set(recorder.column("stage")[534:900]) == {"degraded"}
    assert recorder.column("worst_stage")[-1] == "failure"
    assert recorder.column("fault")[536:951].count("outer") >= 0.95 * 415
    assert {result.fault for result in recorder.results if result.seq < 500} <= {None, "none", "unclear"}
    assert (recorder.said("note")[0].code, recorder.said("note")[0].channel) == ("lines_from_start", "ch1")


@cache
def ims_from_200_to_560(data):
    life = opened(IMS, data)
    snapshots = list(islice(life.snapshots(200), 360))
    return life.stream, snapshots, list(measured(IMS, life.stream, snapshots))


@pytest.mark.parametrize("incident", splices.INCIDENTS)
def test_a_harmless_incident_in_the_ims_life_raises_no_warning_and_hides_no_onset(data, incident):
    stream, snapshots, clean = ims_from_200_to_560(data)
    change, length = splices.INCIDENTS[incident]
    end = 180 + (length or 180)
    changed = measured(IMS, stream, splices.spliced(snapshots[180:end], change, stream.rate_hz))
    first = next(stage_events(settings_for(IMS, baseline=100), [*clean[:180], *changed, *clean[end:]]))
    assert (first.channel, verdict(IMS, 200 + first.seq)) == ("ch1", "right")


def test_a_real_record_that_is_damaged_throughout_is_degraded(data):
    life = open_life(next((data / "cwru").rglob("130.mat")), 12_000, None, 0.4)
    settings = Settings(baseline={"snapshots": 10}, machine={"rpm": 1_797, "bearing": "6205"})
    recorder = Recorder(settings, life.stream)
    for snapshot in life.snapshots():
        recorder.step(snapshot)
    channel = life.stream.channels[0]
    assert set(recorder.column("stage", channel)[5:-1]) == {"degraded"}
    assert recorder.column("fault", channel)[-2] == "outer"
