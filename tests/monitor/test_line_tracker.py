from functools import cache

from daqd.bearings import CATALOGUE
from daqd.diagnosis.finding import LineTracker, examine
from daqd.dsp.spectrum import spectrum
from tests.impacts import damaged

FAINT = 0.22


@cache
def evidence(size, seed, seconds=2.0):
    signal = damaged("outer", seconds, size=size, seed=seed)
    return examine(spectrum(signal, 25_600), 29.2, 29.2, CATALOGUE["6205"])


def learned(size):
    tracker = LineTracker()
    for seed in range(20):
        tracker.learn(evidence(size, seed))
    return tracker


def test_a_sound_bearing_never_rises():
    tracker = learned(0)
    assert {tracker.judge(evidence(0, seed))[::2] for seed in range(20, 120)} == {("none", 0)}
    assert tracker.note() is None


def test_a_comb_too_faint_for_one_record_is_named_when_seen_twice():
    tracker = learned(0)
    assert evidence(FAINT, 20).conclusion()[0] == "unclear"
    first, second = (tracker.judge(evidence(FAINT, seed)) for seed in (20, 21))
    assert (first.fault, first.rise_db) == ("unclear", 0)
    assert second.fault == "outer"
    assert second.rise_db > 6


def test_a_name_outlasts_a_quiet_snapshot_but_not_for_long():
    tracker = learned(0)
    answers = [tracker.judge(evidence(size, 20))[::2] for size in (1, 1, 0, 0, 0)]
    assert [fault for fault, _ in answers] == ["outer", "outer", "outer", "outer", "none"]
    assert [rise_db > 0 for _, rise_db in answers] == [True, True, False, False, False]


def test_a_line_from_the_start_is_noted_and_warns_only_when_it_grows():
    tracker = learned(FAINT)
    assert "outer race were there from the start" in tracker.note()
    assert {tracker.judge(evidence(FAINT, seed))[::2] for seed in range(20, 30)} == {("none", 0)}
    assert tracker.judge(evidence(1, 30)).rise_db > 6


def test_plain_damage_from_the_start_is_named_without_a_rise():
    assert learned(1).judge(evidence(1, 20))[::2] == ("outer", 0)


def test_a_snapshot_cut_short_is_unclear_and_spoils_no_baseline():
    tracker, short = learned(0), evidence(0, 0, seconds=0.05)
    tracker.learn(short)
    assert tracker == learned(0)
    assert tracker.judge(short).fault == "unclear"


def test_it_carries_on_from_a_small_dump():
    tracker = learned(0)
    tracker.judge(evidence(FAINT, 20))
    dump = tracker.model_dump_json()
    assert len(dump) < 1_500
    assert LineTracker.model_validate_json(dump).judge(evidence(FAINT, 21)) == tracker.judge(
        evidence(FAINT, 21)
    )
