"""The summary of a run and its words, for every way in which a run can end."""

import shutil
import subprocess
import sys
from itertools import groupby
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from daqd.monitor.events import make_event
from daqd.outcome import Outcome, RunKey
from daqd.outputs.summary import Moment, summarise
from daqd.outputs.summary.wording import channel_reason, conclusion, headline, reason, remarks
from daqd.payloads import STAGE_CODES, moment
from daqd.storage.journal import Journal
from daqd.storage.run import Run
from tests.outcomes import START, result
from tests.short_life import MARKUP, ShortLife

RUN = RunKey("first", "rig", "ni")
NORMAL = {"stage": "normal", "fault": "none"}
STOPPED = {"stage": "unknown", "machine": "stopped"}
DEAD = {"stage": "unknown", "sensor": "flat"}
OPEN = {"stage": "unknown", "sensor": "open"}
CLIPPING = {"stage": "unknown", "sensor": "clipping"}
FAILURE = {"stage": "failure", "worst_stage": "failure", "fault": "outer"}


def degraded(fault="none"):
    return {"stage": "degraded", "worst_stage": "degraded", "fault": fault}


def warned(seq, channel, first):
    details = {"channel": channel, "stage": "degraded", "onset_seq": seq - 2, "first_channel": first}
    band = {"detector": "band_step", "band_low_hz": 8_000, "band_high_hz": 10_000}
    levels = {"value": -20, "reference": -26, "reference_age_s": 7_000}
    return make_event(RUN, seq, START + 60 * seq, "warning", {"seen": ""}, **details, **band, **levels)


def tripped(seq, channel="x", code="vibration"):
    fields = {"channel": channel, "code": code, "text": "x reached 12.5 g RMS, over the limit of 10 g"}
    return RUN.event(seq, START + 60 * seq + 20, "trip", "alarm", "Trip.", **fields)


def released(seq):
    return RUN.event(seq, START + 60 * seq + 50, "trip", "info", "The trip was released.")


def stored(folder, *events, settings="{}", **channels):
    """Each channel's life is a list of its results' fields, a minute apart unless they give a time."""
    results = []
    for name, life in channels.items():
        for seq, fields in enumerate(life):
            own = {"running_hours": seq / 60, "revolutions": 3000 * seq} | fields
            time = moment(own.pop("time", START + 60 * seq))
            made = result(seq, name, RUN, stage_code=STAGE_CODES[fields["stage"]], **own)
            results.append(made.model_copy(update={"time": time}))
    with Journal(folder / "journal.sqlite", durable=False) as journal:
        journal.start_run(RUN, settings, START)
        journal.commit(RUN, Outcome(tuple(results), events))
    return Run.open(folder)


@pytest.fixture
def summarised(tmp_path):
    return lambda *events, **channels: summarise(stored(tmp_path, *events, **channels))


@pytest.fixture
def concluded(summarised):
    return lambda *events, **channels: conclusion(summarised(*events, **channels))


def test_a_simulated_life_through_the_monitor(tmp_path):
    said = conclusion(summarise(ShortLife(tmp_path).stored))
    opening = (
        f"In this simulation, sensor ch1 ({MARKUP}) has shown an outer race fault since 2026-03-04 00:40 UTC"
    )
    assert said.startswith(opening)
    assert "reached failure" in said and "at the warning" in said and ". " not in said


def test_the_sensor_that_warned_first_is_the_source(concluded):
    x, y = [NORMAL] * 30 + [degraded("inner")] * 10, [NORMAL] * 20 + [degraded("outer")] * 19 + [degraded()]
    assert concluded(warned(20, "y", "y"), warned(30, "x", "y"), x=x, y=y) == (
        "Sensor y has shown an outer race fault since 2023-11-14 22:31 UTC (snapshot 18) and is degraded: "
        "at the warning the 8-10 kHz band was 6.0 dB above its level 117 min earlier, "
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
        "is degraded; naming the part takes a bearing and a speed; "
        "failure was first reached at 2023-11-14 22:20 UTC (snapshot 7), at sensor y."
    )


def test_a_second_part_that_was_announced_is_not_outvoted(concluded):
    named = make_event(RUN, 27, START, "part_named", {"evidence": ""}, channel="x", fault="outer")
    life = [NORMAL] * 5 + [degraded("inner")] * 20 + [degraded("outer")] * 5 + [degraded("ball")] * 3
    said = concluded(named, x=life)
    assert "has shown an inner race fault" in said
    assert said.endswith("; an outer race fault is named too, in 5 snapshots from snapshot 25.")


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
        (
            [DEAD] * 8 + [NORMAL] * 2,
            "sensor y could not be judged for part of the 10 min (flat line for 8 min)",
        ),
        ([STOPPED] * 8 + [NORMAL] * 2, "most snapshots could not be judged at sensor y"),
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


def test_the_remarks_remember_what_was_withdrawn_and_what_was_dismissed(summarised):
    back = {"stage": "normal", "channel": "x"}
    events = [
        warned(20, "x", "x"),
        make_event(RUN, 50, START, "withdrawn", {"calm": "20 minutes"}, **back),
        warned(70, "x", "x"),
        make_event(RUN, 75, START, "dismissed", user="ada", text="Loose stud", **back),
    ]
    evidence = "(the 8-10 kHz band was 6.0 dB above its level 117 min earlier)"
    assert remarks(summarised(*events)) == [
        f"A warning at sensor x from snapshot 20 {evidence} was withdrawn at snapshot 50.",
        f"A warning at sensor x from snapshot 70 {evidence} was dismissed by ada at snapshot 75: Loose stud",
    ]


def test_a_trip_before_any_warning_leads_with_its_sensor_and_level(summarised):
    x = [NORMAL] * 30 + [NORMAL | {"fault": "unclear", "envelope_fault": "outer"}] + [STOPPED] * 5
    summary = summarised(tripped(31), x=x)
    assert summary.worst == ("tripped", "x", None, "outer")
    assert headline(summary) == "Tripped at x: outer race fault"
    assert conclusion(summary) == (
        "The rig tripped at 2023-11-14 22:44 UTC (snapshot 31) because x reached 12.5 g RMS, "
        "over the limit of 10 g; the last snapshot judged at x points to an outer race fault; "
        "no warning had been raised by then, which does not rule out sudden damage."
    )


def test_a_trip_of_format_1_is_quoted_whole(summarised):
    old = RUN.event(31, START + 1880, "trip", "alarm", "Trip: x is clipping at 5 g.", channel="x")
    assert summarised(old, x=[NORMAL] * 32).trip.reason == 'daqd reported "Trip: x is clipping at 5 g"'


def test_a_release_does_not_clear_a_trip_until_the_rig_runs_on(tmp_path):
    events = tripped(5), released(4)
    ended = summarise(stored(tmp_path / "a", *events, x=[NORMAL] * 6 + [STOPPED] * 9))
    assert ended.worst.state == "tripped" and ended.trip.released
    resumed = summarise(stored(tmp_path / "b", *events, x=[NORMAL] * 15))
    assert (resumed.worst.state, resumed.trip) == ("normal", None)
    assert conclusion(resumed).endswith("; the rig tripped once before and then ran on.")
    assert "12.5 g RMS" in remarks(resumed)[0]


def test_a_trip_from_the_run_before_is_not_this_runs(summarised):
    reminder = RUN.event(0, START, "trip", "alarm", "Still tripped.", text="x reached 12.5 g RMS")
    summary = summarised(reminder, released(0), x=[NORMAL] * 9)
    assert summary.trips == [] and "trip" not in conclusion(summary)
    assert remarks(summary) == [
        "The run began with the rig still tripped from an earlier run: x reached 12.5 g RMS."
    ]


def test_the_release_of_an_earlier_runs_trip_does_not_release_this_runs(summarised):
    trip = summarised(released(0), tripped(8), x=[NORMAL] * 9).trip
    assert (trip.at.seq, trip.released) == (8, False)


def test_a_trip_is_placed_by_its_time_when_the_scoring_lagged(summarised):
    early = tripped(8).model_copy(update={"seq": 5})
    assert summarised(early, x=[NORMAL] * 12).trip.at == (8, START + 500, 8 / 60, 24_000)


def test_a_test_that_reaches_its_set_length_is_not_damaged(summarised):
    summary = summarised(tripped(5, None, "hours"), x=[NORMAL] * 5 + [STOPPED])
    assert summary.worst.state == "normal" and summary.trip.is_planned
    assert conclusion(summary).startswith("The rig was stopped at") and "no damage" in conclusion(summary)


def test_the_worst_channel_keeps_its_part_and_reason_through_a_stop(summarised):
    calm, worn = [NORMAL] * 20 + [STOPPED] * 5, [NORMAL] * 10 + [degraded("inner")] * 10 + [STOPPED] * 5
    summary = summarised(warned(10, "z", "z"), x=calm, y=calm, z=worn)
    assert headline(summary) == "Degraded at z: inner race fault"
    assert reason(summary) == (
        "Since 2023-11-14 22:23 UTC (snapshot 10), "
        "when the 8-10 kHz band was 6.0 dB above its level 117 min earlier."
    )
    assert channel_reason(summary, summary.channel("x")).startswith("No damage shows at sensor x")


def test_a_dismissal_counts_while_the_machine_stands(summarised):
    dismissed = make_event(RUN, 12, START, "dismissed", user="ada", text="Stud", stage="normal", channel="x")
    summary = summarised(dismissed, x=[NORMAL] * 5 + [degraded("outer")] * 5 + [STOPPED] * 2)
    assert (summary.worst, summary.first_warning) == (("normal", "x", None, None), None)


def test_the_first_failure_of_any_channel_is_the_runs(summarised):
    x = [NORMAL] * 5 + [degraded("outer")] * 10 + [FAILURE] * 5
    y = [degraded()] * 2 + [NORMAL] * 6 + [degraded()] * 2 + [FAILURE] * 10
    summary = summarised(x=x, y=y)
    assert summary.first_warning == Moment(5, START + 300, 5 / 60, 15_000)
    assert summary.first_failure == summary.channel("y").first_failure == (10, START + 600, 10 / 60, 30_000)
    assert summary.end == Moment(19, START + 19 * 60, 19 / 60, 57_000)
    assert "(snapshot 10), at sensor y" in conclusion(summary) and "snapshot 15" not in conclusion(summary)


def test_an_undated_life_is_told_in_elapsed_time(concluded):
    life = [(NORMAL if seq < 60 else degraded()) | {"time": 10 * seq} for seq in range(70)]
    assert "since 10 min into the run (snapshot 60)" in concluded(x=life)


def test_a_sensor_that_was_open_for_a_while_is_mentioned(summarised):
    summary = summarised(x=[NORMAL] * 120, y=[NORMAL] * 30 + [OPEN] * 50 + [NORMAL] * 40)
    assert "sensor y could not be judged for part of the 2.0 h (open circuit for 50 min)" in conclusion(
        summary
    )
    assert summary.channel("y").sensor_faults == [("open", 30, 79, START + 1800, START + 4800, 3000)]
    assert (summary.channel("y").unobserved_s, summary.unobserved_s) == (3000, 0)


def test_a_dead_sensor_does_not_shorten_the_others(summarised):
    summary = summarised(x=[NORMAL] * 120, y=[NORMAL] * 30 + [DEAD] * 90)
    assert conclusion(summary).startswith(
        "No damage shows at sensor x up to 2023-11-15 00:12 UTC (snapshot 119)"
    )
    assert headline(summary) == "Sensor fault at y"


def test_a_sensor_that_clips_is_not_cleared_and_its_neighbour_not_blamed(summarised):
    x, y = [NORMAL] * 22 + [degraded()] * 8 + [STOPPED], [NORMAL] * 20 + [CLIPPING] * 10 + [STOPPED]
    summary = summarised(warned(22, "x", "x"), x=x, y=y)
    assert headline(summary) == "Clipping at y"
    assert conclusion(summary) == (
        "Sensor y began to clip at 2023-11-14 22:33 UTC (snapshot 20) and has not been judged since: "
        "its bearing may be failing violently; a warning stands at sensor x."
    )
    assert "same damage heard from further away" in remarks(summary)[0]


def test_a_range_that_was_always_too_small_is_a_sensor_fault(summarised):
    assert headline(summarised(x=[NORMAL] * 9, y=[CLIPPING] * 9)) == "Sensor fault at y"


def test_a_last_snapshot_cut_short_is_no_sensor_fault(summarised):
    stub = {"stage": "unknown", "sensor": "missing", "samples": 100}
    assert headline(summarised(x=[NORMAL] * 50 + [stub])) == "Normal"


def test_unobserved_time_counts_gaps_once_and_ignores_the_clock(summarised):
    def life(states):
        shifts = [3600 * (seq >= 10) - 500 * (seq >= 12) for seq in range(20)]
        return [fields | {"time": START + 60 * seq + shifts[seq]} for seq, fields in enumerate(states)]

    gap = make_event(RUN, 10, START + 600, "gap", {"cause": "down"}, duration_s=3600)
    step = RUN.event(12, START, "note", "warning", "Set back.", code="clock_step", value=-500)
    x, y = [NORMAL] * 5 + [OPEN] * 10 + [NORMAL] * 5, [NORMAL] * 13 + [DEAD] * 7
    summary = summarised(gap, step, x=life(x), y=life(y))
    assert (summary.elapsed_s, summary.gap_s, summary.unobserved_s) == (4800, 3600, 3720)
    assert [channel.unobserved_s for channel in summary.channels] == [4200, 4020]
    assert "there are no samples for 60 min of the 80 min" in conclusion(summary)


@given(st.lists(st.sampled_from([NORMAL, STOPPED, DEAD, OPEN, CLIPPING, FAILURE, degraded()]), min_size=1))
def test_any_life_is_cut_into_stretches_as_groupby_cuts_it_and_can_be_worded(tmp_path_factory, life):
    run = stored(tmp_path_factory.mktemp("life"), x=life, y=life[::-1])
    groups = groupby(life, lambda fields: (STAGE_CODES[fields["stage"]], fields.get("sensor", "ok")))
    assert [(s.stage_code, s.sensor, s.snapshots) for s in run.stretches("x")] == [
        (*key, len(list(group))) for key, group in groups
    ]
    summary = summarise(run)
    for said in (
        conclusion(summary),
        reason(summary),
        *(channel_reason(summary, c) for c in summary.channels),
    ):
        assert len(said) > 20 and "None" not in said


def test_a_journal_of_format_1_quotes_the_reason_of_its_warning(tmp_path):
    shutil.unpack_archive(Path(__file__).parents[1] / "formats" / "run-1.tar.gz", tmp_path, filter="data")
    summary = summarise(Run.open(tmp_path / "state" / "simulated"))
    assert summary.first_warning.revolutions is None
    assert f'at the warning daqd reported "{summary.lead.warning.event.message[:-1]}"' in conclusion(summary)


def test_it_needs_no_numpy():
    code = "import sys, daqd.outputs.summary.wording; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
