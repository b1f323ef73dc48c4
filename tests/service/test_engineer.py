"""`daqd dismiss`, `condition`, `note` and `rescore`, with the daemon and without it."""

import getpass
import json
import shutil
from pathlib import Path

import pytest

from tests.daemons import SIMULATED, Daemon

ONE_SENSOR = (*SIMULATED, "channels=[{name: ch1}]", "simulator.fault.part=none")
WEAK_FAULT = (*SIMULATED, "channels=[{name: ch1}]", "machine.bearing=null", "simulator.fault.onset_minute=40")
DEAF = [f"--set=stages.{name}=50" for name in ("step_db", "creep_db")]


def life(folder, *overrides, minutes):
    daemon = Daemon(folder, *overrides, f"simulator.minutes={minutes}")
    with daemon:
        assert daemon.wait() == 0
    return daemon


def go_on(daemon, minutes, *overrides):
    return life(daemon.folder, *daemon.overrides, *overrides, minutes=minutes)


def stages(daemon):
    return [result["stage"] for result in daemon.results("ch1")]


def rescored(daemon, *options):
    done = daemon.cli("rescore", "--json", *options)
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


@pytest.fixture(scope="module")
def warned_life(tmp_path_factory):
    return life(tmp_path_factory.mktemp("warned"), *WEAK_FAULT, minutes=60)


@pytest.fixture
def warned(warned_life, tmp_path):
    shutil.copytree(warned_life.folder, tmp_path, dirs_exist_ok=True)
    return Daemon(tmp_path, *warned_life.overrides)


def test_commands_reach_a_running_daemon_and_rescoring_repeats_them(tmp_path):
    load = "simulator.incidents=[{kind: level, minute: 30, minutes: 9999, factor: 2.4}]"
    with Daemon(tmp_path, *ONE_SENSOR, load, "simulator.speed=1500") as daemon:
        daemon.until(lambda: daemon.status().get("worst_stage") in ("degraded", "failure"))
        daemon.scored(3)
        assert "no channel 'ch9'" in daemon.cli("dismiss", "Why", "--channel=ch9").stderr
        assert "dismissed the warning at ch1" in daemon.cli("dismiss", "We raised the <b>load</b>").stdout
        assert [event["kind"] for event in daemon.scored(5).status()["events"]] == []
        assert "no warning to dismiss" in daemon.cli("dismiss", "Again").stderr
        assert daemon.cli("note", "Added 2 g of grease").returncode == 0
        assert daemon.cli("condition", "8kN").returncode == 0
        daemon.scored(25).ask("condition", text="DEFAULT", user="ada")
        daemon.scored(5).ask("rescore", user="ada", settings={"stages": {"failure_db": 7.9}})
        daemon.scored(5).stop()

    commands = [event for event in daemon.stored().events() if event.user]
    assert [(event.code, event.text) for event in commands] == [
        ("dismissed", "We raised the <b>load</b>"),
        ("remark", "Added 2 g of grease"),
        ("condition", "8kN"),
        ("condition", "default"),
        ("rescored", "stages.failure_db from 8 to 7.9"),
    ]
    assert commands[0].user == getpass.getuser()
    results = daemon.results("ch1")
    dismissed, _, declared, returned, _ = (results[event.seq] for event in commands)
    assert (dismissed["stage"], dismissed["worst_stage"]) in (("normal", "degraded"), ("normal", "failure"))
    assert (declared["condition"], declared["stage"], declared["baseline_late"]) == ("8kN", "learning", True)
    assert (returned["condition"], returned["stage"]) == ("3000rpm", "normal")
    assert set(stages(daemon)[dismissed["seq"] :]) <= {"normal", "learning", "unknown"}
    assert rescored(daemon, "--set=stages.failure_db=8")[: commands[-1].seq] == results[: commands[-1].seq]


def test_rescoring_with_unchanged_settings_gives_the_live_results_also_for_whole_minutes(tmp_path):
    settings = (
        *WEAK_FAULT,
        "snapshot.samples=null",
        "baseline.snapshots=10",
        "simulator.fault.onset_minute=17",
    )
    daemon = life(tmp_path, *settings, minutes=22)
    assert stages(daemon)[-1] == "degraded"
    assert rescored(daemon) == daemon.results()
    assert "No stage would differ in 22 snapshots" in daemon.cli("rescore").stdout


def test_rescoring_shows_what_would_differ_and_changes_nothing(warned):
    before = warned.results()
    lines = warned.cli("rescore", *DEAF).stdout.splitlines()
    assert "stages.step_db from 1 to 50" in lines[0]
    assert lines[1:] == [
        "ch1 would differ in 18 snapshots, from 42 on.",
        "  Published: learning from 0, normal from 20, degraded from 42",
        "  Rescored:  learning from 0, normal from 20",
    ]
    assert warned.results() == before
    assert set(stages(go_on(warned, 63))[60:]) == {"degraded"}


def test_applied_settings_hold_through_restarts_until_the_configured_ones_change(warned):
    before = warned.results()
    assert "Scored again, ch1 is normal" in warned.cli("rescore", "--apply", *DEAF).stderr
    later = go_on(warned, 70)
    assert later.results()[:60] == before
    assert [(r["stage"], r["worst_stage"]) for r in later.results()[60:]] == [("normal", "degraded")] * 10
    assert "Scored again, ch1 is degraded" in later.cli("rescore", "--apply", "--set=stages.step_db=1").stderr
    assert [(event.level, event.onset_seq) for event in later.events("stage")][-1] == ("warning", 40)

    later.cli("rescore", "--apply", *DEAF)
    assert "its own settings" in later.cli("rescore").stdout
    reconfigured = go_on(later, 75, "stages.feature_db=0.001")
    assert stages(reconfigured)[-1] == "degraded"
    *_, changed, lapsed = (event for event in reconfigured.events("run") if event.code == "settings_changed")
    assert changed.text == "simulator.minutes from 70 to 75; stages.feature_db from 9 to 0.001"
    assert lapsed.text == "stages.step_db from 50 to 1; stages.creep_db from 50 to 3"
    assert (changed.seq, changed.user) == (70, getpass.getuser())


def test_a_dismissal_without_the_daemon_re_arms_for_further_damage(warned):
    assert warned.cli("dismiss", "Known").returncode == 0
    later = go_on(warned, 100, "simulator.fault.failure_minute=90")
    assert set(stages(later)[60:90]) == {"normal"}
    assert stages(later)[-1] in ("degraded", "failure")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (("rescore", "--set=machine.rpm=1500"), "needs the samples"),
        (("rescore", "--run=other"), "there is no run 'other'"),
        (("condition", "8 kN/m"), "cannot be a name"),
        (("note", " "), "needs some text"),
        (("note", "two\nlines"), "one line"),
    ],
)
def test_a_bad_command_names_its_cause_and_records_nothing(warned, words, cause):
    before = warned.stored().events()
    done = warned.cli(*words)
    assert done.returncode and cause in done.stderr
    assert warned.stored().events() == before


def test_a_run_that_the_first_release_began_carries_on(tmp_path):
    """Its sample was recorded with these settings for 45 minutes. One sensor had warned, and one had not."""
    shutil.unpack_archive(Path(__file__).parents[1] / "formats" / "run-1.tar.gz", tmp_path, filter="data")
    settings = (*SIMULATED, "channels=[{name: ch1}, {name: ch2}]", "simulator.fault.onset_minute=35")
    old = Daemon(tmp_path, *settings)
    results, events = old.results(), old.stored().events()
    assert "an earlier daqd recorded it" in old.cli("rescore").stderr

    daemon = life(
        tmp_path,
        *settings,
        "simulator.fault.failure_minute=75",
        "simulator.fault.collapse_minute=80",
        minutes=90,
    )
    assert daemon.results()[:90] == results
    assert daemon.stored().events()[: len(events)] == events
    assert [(r["stage"], r["baseline_progress"], r["running_hours"]) for r in daemon.results()[90:92]] == [
        ("degraded", 1, round(46 / 60, 4)),
        ("normal", 1, round(46 / 60, 4)),
    ]
    assert daemon.results("ch2")[45]["pi"] == pytest.approx(results[-1]["pi"], abs=2)
    assert {r["stage"] for r in daemon.results("ch2")[45:75]} == {"normal"}
    assert set(stages(daemon)[45:75]) == {"degraded"}
    assert stages(daemon)[-1] == "failure"
    assert not [event for event in daemon.events("baseline") if event.seq >= 45]
    assert rescored(daemon) == daemon.results()[90:]
