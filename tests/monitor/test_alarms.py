"""Advisories, withdrawal and new evidence."""

import numpy as np
import pytest

from tests.impacts import damaged
from tests.monitor.rigs import Bench, healthy


def codes(bench, kind, channel="ch1"):
    return [event.code for event in bench.said(kind) if event.channel == channel]


@pytest.mark.parametrize("gain", [1.5, 2, 0.7, [1.5, 1]])
def test_a_step_in_load_or_gain_is_an_advisory_and_the_onset_is_still_caught(gain):
    bench = healthy(80).run(40, gain=gain)
    assert codes(bench, "note") == ["load"]
    assert bench.said("note")[0].value == pytest.approx(20 * np.log10(np.ravel(gain)[0]), abs=0.4)
    assert not bench.said("stage")
    bench.run(3, gain=gain, hiss=0.03 * np.array(gain))
    assert bench.said("stage")[0].seq == 122


@pytest.mark.parametrize("gain", [0.7, 1.5])
def test_a_load_that_returns_raises_nothing(gain):
    bench = healthy(80).run(100, gain=gain).run(100)
    assert (codes(bench, "note"), bench.said("stage")) == (["load", "load"], [])


def test_steps_in_load_cannot_add_up_to_hide_a_failure():
    bench = healthy(80)
    for steps in range(1, 6):
        bench.run(10, gain=1.5**steps)
    assert codes(bench, "stage") == ["warning", "failure"]


def test_a_load_that_ebbs_away_does_not_hide_later_growth():
    bench = healthy(80).run(10, gain=2)
    for gain in [*np.geomspace(2, 1, 100), *[1] * 60, *np.geomspace(1, 1.6, 100)]:
        bench.run(1, gain=gain)
    assert bench.said("stage")[0].seq > 250


def test_a_neighbours_tone_is_an_advisory_and_hides_no_onset():
    bench = healthy(80).run(100, tone=0.3)
    assert (codes(bench, "note"), bench.said("stage")) == (["tone"], [])
    assert bench.said("note")[0].band_low_hz == 4_800
    assert bench.run(3, tone=0.3, hiss=0.03).said("stage")


def test_a_change_during_run_in_is_an_advisory_and_the_baseline_goes_on():
    bench = Bench(baseline=120, period_s=10).run(60).run(140, hiss=0.05)
    assert (codes(bench, "note"), bench.said("stage")) == (["run_in"], [])
    assert bench.column("stage").index("normal") == 120
    assert codes(bench.run(3, hiss=0.1), "stage") == ["warning"]


def test_run_in_is_a_time_and_not_a_count_of_snapshots():
    assert codes(Bench(baseline=120, period_s=60).run(60).run(3, hiss=0.05), "stage") == ["warning"]


def test_a_collapse_during_run_in_is_still_a_failure():
    assert codes(Bench(baseline=120, period_s=10).run(40).run(3, gain=10), "stage") == ["failure"]


@pytest.mark.parametrize("snapshots", [4, 100])
def test_a_warning_whose_evidence_has_gone_is_withdrawn_and_remembered(snapshots):
    bench = healthy(100).run(snapshots, hiss=0.03)
    assert bench.column("stage")[-1] == "degraded"
    bench.run(25)
    assert (bench.column("stage")[-1], bench.column("worst_stage")[-1]) == ("normal", "degraded")
    assert codes(bench.run(70).run(3, hiss=0.03), "stage") == ["warning", "withdrawn", "warning"]


def test_learning_resumes_when_a_warning_is_withdrawn():
    bench = Bench(baseline=100).run(50).run(10, hiss=0.04).run(80)
    assert [bench.column("stage")[seq] for seq in (55, 90, 139)] == ["degraded", "learning", "normal"]


def test_damage_that_keeps_its_defect_lines_is_not_withdrawn():
    bench = Bench(rpm=[1_752], bearing="6205", samples=25_600)
    for seq in range(110):
        size, gain = (0, 1) if seq < 50 else (1, 1) if seq < 60 else (0.4, 0.9)
        signals = [
            gain * damaged("outer", 1.0, size=each, seed=2 * seq + n) for n, each in enumerate((size, 0))
        ]
        bench.feed(np.array(signals, np.float32))
    assert bench.column("rms_g")[-1] < np.mean(bench.column("rms_g")[:50])
    assert set(bench.column("stage")[53:]) == {"degraded"}


def test_new_evidence_on_a_channel_that_has_warned_is_a_new_warning():
    bench = healthy(100).run(100, hiss=0.02).run(3, hiss=0.035)
    first, second = (event for event in bench.said("stage") if event.channel == "ch1")
    assert (first.code, second.code) == ("warning", "new_evidence")
    assert (second.level, second.stage, second.seq, second.onset_seq) == ("warning", "degraded", 202, 200)
