from collections import namedtuple
from functools import cache

from daqd.bearings import CATALOGUE
from daqd.diagnosis.examination import examine
from daqd.diagnosis.line_tracker import LineTracker
from daqd.dsp.spectrum import spectrum
from tests.impacts import damaged

FAINT = 0.22
Judged = namedtuple("Judged", "fault rise_db")


@cache
def evidence(size, seed, seconds=2.0):
    signal = damaged("outer", seconds, size=size, seed=seed)
    return examine(spectrum(signal, 25_600), 29.2, 29.2, CATALOGUE["6205"]).evidence


def learned(size):
    tracker = LineTracker()
    for seed in range(20):
        tracker.learn(evidence(size, seed))
    return tracker


def judge(tracker, evidence, least_rise_db=6):
    return Judged(*tracker.judge(evidence, least_rise_db)[:3:2])


def test_a_sound_bearing_never_rises():
    tracker = learned(0)
    assert {judge(tracker, evidence(0, seed)) for seed in range(20, 120)} == {("none", 0)}
    assert tracker.note() is None


def test_a_family_too_faint_for_one_record_is_named_when_seen_twice():
    tracker = learned(0)
    assert evidence(FAINT, 20).conclusion().fault != "outer"
    first, second = (judge(tracker, evidence(FAINT, seed)) for seed in (20, 21))
    assert (first.fault, first.rise_db) == ("unclear", 0)
    assert second.fault == "outer"
    assert second.rise_db > 6


def test_a_name_outlasts_a_quiet_snapshot_but_not_for_long():
    tracker = learned(0)
    answers = [judge(tracker, evidence(size, 20)) for size in (1, 1, 0, 0, 0)]
    assert [fault for fault, _ in answers] == ["outer", "outer", "outer", "outer", "none"]
    assert [rise_db > 0 for _, rise_db in answers] == [True, True, False, False, False]


def test_a_line_from_the_start_is_noted_and_warns_only_when_it_grows():
    tracker = learned(FAINT)
    assert "outer race were there from the start" in tracker.note()
    assert {judge(tracker, evidence(FAINT, seed)) for seed in range(20, 30)} == {("none", 0)}
    assert judge(tracker, evidence(1, 30)).rise_db > 6


def test_a_smaller_rise_counts_when_the_settings_ask_for_it():
    def rise_db(least_rise_db):
        tracker = LineTracker()
        for seed in range(5):
            tracker.learn(evidence(FAINT, seed, seconds=5))
        later = (evidence(1.2 * FAINT, seed, seconds=5) for seed in (20, 21, 22))
        return max(judge(tracker, each, least_rise_db).rise_db for each in later)

    assert rise_db(6) == 0
    assert 2 <= rise_db(2) < 6


def test_plain_damage_from_the_start_is_named_without_a_rise():
    assert judge(learned(1), evidence(1, 20)) == ("outer", 0)


def test_a_snapshot_cut_short_is_unclear_and_spoils_no_baseline():
    tracker, short = learned(0), evidence(0, 0, seconds=0.05)
    tracker.learn(short)
    assert tracker == learned(0)
    assert judge(tracker, short).fault == "unclear"


def test_it_carries_on_from_a_small_dump():
    tracker = learned(0)
    judge(tracker, evidence(FAINT, 20))
    dump = tracker.model_dump_json()
    assert len(dump) < 2_000
    assert judge(LineTracker.model_validate_json(dump), evidence(FAINT, 21)) == judge(
        tracker, evidence(FAINT, 21)
    )


def test_lines_too_faint_in_any_short_snapshot_are_named_when_they_persist():
    tracker = LineTracker()
    for seed in range(60):
        tracker.learn(evidence(0, seed, 0.15))
    assert {judge(tracker, evidence(0, seed, 0.15)).fault for seed in range(60, 160)} == {"none"}
    faint = [evidence(0.24, seed, 0.15) for seed in range(160, 220)]
    answers = [judge(tracker, each).fault for each in faint]
    assert sum(each.conclusion().fault == "outer" for each in faint) < 5
    assert set(answers) <= {"outer", "unclear", "none"}
    assert answers[20:].count("outer") >= 34
