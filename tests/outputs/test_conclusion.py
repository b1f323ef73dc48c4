"""The sentence that opens a report, for every way in which a run can end."""

import pytest

from daqd.monitor.events import make_event
from daqd.outcome import Outcome, RunKey
from daqd.outputs.report.conclusion import conclusion, remarks
from daqd.payloads import STAGE_CODES
from daqd.storage.journal import Journal
from daqd.storage.run import Run
from tests.outcomes import START, result
from tests.short_life import MARKUP, ShortLife

RUN = RunKey("first", "rig", "ni")
NORMAL = {"stage": "normal", "fault": "none"}
STOPPED = {"stage": "unknown", "machine": "stopped"}
DEAD = {"stage": "unknown", "sensor": "flat"}


def degraded(fault="none"):
    return {"stage": "degraded", "worst_stage": "degraded", "fault": fault}


def warned(seq, channel, first):
    details = {"channel": channel, "stage": "degraded", "onset_seq": seq - 2, "first_channel": first}
    band = {"detector": "band_step", "band_low_hz": 8_000, "band_high_hz": 10_000}
    levels = {"value": -20, "reference": -26, "reference_age_s": 7_000}
    return make_event(RUN, seq, START + 60 * seq, "warning", {"seen": ""}, **details, **band, **levels)


@pytest.fixture
def concluded(tmp_path):
    def conclude(*events, **channels):
        results = [
            result(seq, name, RUN, stage_code=STAGE_CODES[fields["stage"]], running_hours=seq / 60, **fields)
            for name, life in channels.items()
            for seq, fields in enumerate(life)
        ]
        with Journal(tmp_path / "journal.sqlite", durable=False) as journal:
            journal.start_run(RUN, "{}", START)
            journal.commit(RUN, Outcome(tuple(results), events))
        return conclusion(Run.open(journal.path.parent))

    return conclude


def test_a_simulated_life_through_the_monitor(tmp_path):
    said = conclusion(ShortLife(tmp_path).stored)
    opening = (
        f"In this simulation, sensor ch1 ({MARKUP}) has shown an outer race fault since 2026-03-04 00:40 UTC"
    )
    assert said.startswith(opening)
    assert "reached failure" in said and "at the warning" in said and ". " not in said


def test_the_sensor_that_warned_first_is_the_source(concluded):
    x, y = [NORMAL] * 30 + [degraded("inner")] * 10, [NORMAL] * 20 + [degraded("outer")] * 19 + [degraded()]
    assert concluded(warned(20, "y", "y"), warned(30, "x", "y"), x=x, y=y) == (
        "Sensor y has shown an outer race fault since 2023-11-14 22:31 UTC (snapshot 18) and is degraded: "
        "at the warning the 8-10 kHz band was 6.0 dB above its level 2 hours earlier, "
        "and that part is named in 19 of the 20 snapshots since."
    )


def test_a_part_that_is_named_late_is_not_dated_back(concluded):
    said = concluded(warned(5, "x", "x"), x=[NORMAL] * 5 + [degraded()] * 50 + [degraded("cage")] * 5)
    assert "has shown bearing damage since" in said
    assert "a cage fault is named in 5 of the 55 snapshots since, first at snapshot 55" in said


@pytest.mark.parametrize("faults", [["none"] * 6, ["inner", "outer"] * 3, ["ball"] + ["unclear"] * 5])
def test_no_part_is_named_on_thin_or_divided_evidence(concluded, faults):
    assert "no one part can be named" in concluded(x=[NORMAL] * 5 + [degraded(fault) for fault in faults])


def test_failure_at_another_sensor_and_a_missing_bearing_are_mentioned(concluded):
    x, y = [NORMAL] + [degraded(None)] * 9, [NORMAL] * 7 + [{"stage": "failure"}] * 3
    assert concluded(x=x, y=y).endswith(
        "is degraded; naming the part takes a bearing and a speed; failure has been reached at sensor y."
    )


def test_a_stop_does_not_hide_damage(concluded):
    assert "is degraded" in concluded(x=[NORMAL] * 5 + [degraded()] * 5 + [STOPPED] * 50)


def test_a_healthy_run(concluded):
    life = [NORMAL] * 100 + [NORMAL | {"fault": "ball"}] + [NORMAL] * 80
    assert concluded(x=life, y=life) == (
        "No damage shows at sensors x and y up to 2023-11-15 01:13 UTC (snapshot 180), "
        "after 3.0 h of running: nothing has stayed above the baseline."
    )


@pytest.mark.parametrize(
    ("life", "doubt"),
    [
        ([DEAD] * 10, "nothing could be judged at sensor y (flat line)"),
        ([NORMAL] * 6 + [DEAD] * 4, "nothing was judged at sensor y after snapshot 5 (flat line)"),
        ([DEAD] * 8 + [NORMAL] * 2, "most snapshots could not be judged at sensor y"),
        ([degraded()] * 3 + [NORMAL | {"worst_stage": "degraded"}] * 7, "warning at sensor y was withdrawn"),
        ([NORMAL | {"baseline_late": True}] * 10, "the baseline of sensor y was begun late"),
        ([{"stage": "learning", "baseline_progress": 0.25}] * 10, "at sensor y: the baseline is 25% learned"),
    ],
)
def test_silence_is_not_passed_off_as_health(concluded, life, doubt):
    assert doubt in concluded(x=[NORMAL] * 10, y=life)


def test_runs_with_nothing_to_go_by(concluded):
    assert concluded() == "Nothing can be concluded, because no snapshot has been recorded."
    assert concluded(x=[STOPPED] * 3) == "Nothing could be judged at sensor x (machine stopped)."


def test_a_trip_is_always_mentioned(concluded):
    trip = RUN.event(2, START, "trip", "alarm", "Tripped.")
    assert concluded(trip, x=[NORMAL] * 3).endswith("; the rig tripped at 2023-11-14 22:13:20 UTC.")


def test_the_remarks_remember_what_was_withdrawn_and_what_was_dismissed():
    back = {"stage": "normal", "channel": "x"}
    events = [
        warned(20, "x", "x"),
        make_event(RUN, 50, START, "withdrawn", {"calm": "20 minutes"}, **back),
        warned(70, "x", "x"),
        make_event(RUN, 75, START, "dismissed", user="ada", text="Loose stud", **back),
    ]
    evidence = "(the 8-10 kHz band was 6.0 dB above its level 2 hours earlier)"
    assert remarks([], events) == [
        f"A warning at sensor x from snapshot 20 {evidence} was withdrawn at snapshot 50.",
        f"A warning at sensor x from snapshot 70 {evidence} was dismissed by ada at snapshot 75: Loose stud",
    ]
