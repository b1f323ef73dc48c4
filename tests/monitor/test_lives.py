import pytest

from benchmarks.lives import LIVES, first_stages, monitor_for, opened, verdict
from tests.monitor.rigs import Recorder

IMS, *FEMTO = LIVES


@pytest.mark.parametrize("row", FEMTO, ids=lambda row: row["life"])
def test_a_real_life_warns_in_time_and_reaches_failure(data, row):
    life = opened(data, row)
    warning, failure = first_stages(monitor_for(row, life.stream), life.snapshots())
    assert verdict(row, warning) == "right"
    assert failure >= warning


def test_the_ims_life(data):
    life = opened(data, IMS)
    recorder = Recorder(None, life.stream, monitor_for(IMS, life.stream))
    for snapshot in life.snapshots():
        recorder.step(snapshot)
    first = recorder.said("stage")[0]
    assert 532 <= first.seq <= 534
    assert {event.first_channel for event in recorder.said("stage")} == {"ch1"}
    assert recorder.column("machine") == ["steady"] * 982 + ["stopped"] * 2
    assert recorder.column("worst_stage")[-1] == "failure"
    assert recorder.column("fault")[536:951].count("outer") >= 0.95 * 415
    assert {result.fault for result in recorder.results if result.seq < 500} <= {None, "none", "unclear"}
