import csv
import json
import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from daqd.errors import InputError
from daqd.models.weibull import fit_weibull
from daqd.service.latch import Latch
from daqd.storage.run_files import Details, change_details
from tests.browser import chromium, visit
from tests.campaign.rig import Rig
from tests.daemons import SIMULATED, Daemon
from tests.models.published_lives import LIEBLEIN_ZELEN
from tests.short_life import MARKUP

FORMATS = Path(__file__).parents[1] / "formats"


@pytest.fixture
def rig(tmp_path):
    rig = Rig(tmp_path).add("a", 60, "ndddff").add("b", 31).add("c", 80).add("d", 45, "nnnn")
    return rig.add("now", 20, "nn")


def test_the_table_gives_the_ages_the_part_and_the_outcome(rig):
    lives = rig.lives()
    assert [life["outcome"] for life in lives.values()] == ["failed"] * 3 + ["suspended", "running"]
    ages = [lives["a"][f"{name}_hours"] for name in ("warning", "failure", "running", "life")]
    assert ages == pytest.approx([20, 50, 60, 50])
    assert (lives["a"]["failure_revolutions"], lives["a"]["part"]) == (9_000_000, "outer")
    assert "a failed 20.0 h, 3.60 M 50.0 h, 9.00 M 60.0 h, 10.8 M outer race 0" in rig.daqd("runs").text


@pytest.mark.parametrize(
    ("stages", "trip", "outcome", "doubt"),
    [
        ("nnnn", "vibration", "failed", None),
        ("nndd", "temperature", "failed", None),
        ("nnnn", "temperature", "suspended", "a trip"),
        ("nndd", "no_signal", "suspended", "a warning"),
        ("nnnn", "hours", "suspended", None),
        ("nndd", None, "suspended", "a warning"),
        ("ndfnn", None, "suspended", None),
    ],
)
def test_how_a_run_ended_decides_its_outcome(tmp_path, stages, trip, outcome, doubt):
    rig = Rig(tmp_path).add("a", 10, stages, trip=trip)
    assert rig.lives()["a"]["outcome"] == (outcome if outcome == "failed" or trip == "hours" else "running")
    assert rig.add("b", 1, "n").lives()["a"]["outcome"] == outcome
    assert doubt is None or f"ended with {doubt}" in rig.daqd("runs").text
    assert ("ended with" in rig.daqd("runs").text) == bool(doubt)
    assert "ended with" not in rig.daqd("runs", "a", "--outcome", "suspended").text


def test_a_trip_counts_after_the_last_bearing_s_was_released_without_a_daemon(tmp_path):
    rig = Rig(tmp_path).add("a", 10, "nnnn", trip="vibration")
    Latch(rig.state).store("x shook")
    assert [rig.daqd(*words).code for words in (["new-run", "b"], ["ack", "--trip"])] == [0, 0]
    assert rig.lives()["b"]["outcome"] == "running"
    assert rig.add("b", 10, "nnnnnn", trip="vibration").lives()["b"]["outcome"] == "failed"


def test_unobserved_time_is_told_and_the_life_can_be_corrected(tmp_path):
    rig = Rig(tmp_path).add("a", 10, gap_s=36)
    life = rig.lives()["a"]
    assert (life["unobserved_hours"], life["unobserved_share"]) == pytest.approx((0.01, 0.16), rel=0.1)
    assert "unobserved in run a" in rig.daqd("runs").text
    assert "unobserved in run a" not in rig.daqd("runs", "a", "--life-hours", "12").text
    assert (rig.lives()["a"]["life_hours"], rig.lives()["a"]["life_revolutions"]) == (12, 12 * 180_000)
    rig.daqd("runs", "a", "--life-hours", "auto")
    assert rig.lives()["a"] == life


def test_details_are_set_corrected_and_stay_text(rig):
    rig.daqd("runs", "a", "--outcome", "suspended", "--serial", "007", "--remarks", "=1+1\n[red]é")
    rig.daqd("runs", "a", "--serial", "@008")
    life = rig.lives()["a"]
    assert (life["outcome"], life["outcome_by"], life["life_hours"]) == ("suspended", "user", 60)
    assert "=1+1 [red]é" in rig.daqd("runs").out
    row = next(csv.DictReader(rig.daqd("runs", "--csv").out.splitlines()))
    assert (list(row), row["serial"], row["remarks"]) == (list(life), "'@008", "'=1+1 [red]é")
    rig.daqd("runs", "a", "--outcome", "auto", "--remarks", "")
    assert [rig.lives()["a"][name] for name in ("outcome", "serial", "remarks")] == ["failed", "@008", None]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["runs", "--serial", "1"], "name the one run"),
        (["runs", "../a", "--serial", "1"], "there is no run"),
        (["runs", "z*"], "there is no run 'z*'"),
        (["runs", "a", "--life-hours", "nan"], "--life-hours cannot be used"),
        (["runs", "a", "--remarks", "\x1b[2J"], "control character"),
        (["runs", "--hours", "-1"], "above 0"),
        (["runs", "--csv", "--weibull"], "table alone"),
        (["new-run", "e", "--serial", "9" * 101], "longer than 100 characters"),
    ],
)
def test_bad_options_change_nothing(rig, words, cause):
    before, done = rig.lives(), rig.daqd(*words)
    assert (done.code, cause in done.err, rig.lives()) == (65, True, before), done.err


@given(text=st.text(max_size=40))
def test_any_remark_is_kept_or_refused(tmp_path_factory, text):
    state = tmp_path_factory.getbasetemp() / "remarks"
    state.mkdir(exist_ok=True)
    Details().store(state, "a")
    try:
        change_details(state, "a", {"remarks": text})
        assert Details.load(state, "a").remarks.split() == text.split()
    except InputError:
        assert not text.isprintable()


def test_new_run_describes_the_new_bearing_and_the_old_outcome(rig):
    assert rig.daqd("new-run", "e", "--serial", "S5", "--outcome", "failed").code == 0
    now, new = rig.lives()["now"], rig.lives()["e"]
    assert (now["outcome"], now["life_hours"], now["serial"]) == ("failed", 20, None)
    assert (new["outcome"], new["serial"], new["running_hours"]) == ("running", "S5", 0)
    assert (rig.fit()["failures"], rig.fit()["cautions"], len(rig.fit()["odds"])) == (4, [], 3)


@pytest.mark.timeout(180)
def test_a_running_daemon_writes_the_details(tmp_path):
    with Daemon(tmp_path, *SIMULATED, "simulator.speed=600") as daemon:
        first = daemon.scored(2).run()
        assert daemon.cli("new-run", "second", "--serial", "S2", "--outcome", "excluded").returncode == 0
        daemon.ask("details", text=first, details={"remarks": "A trial"})
        lives = [json.loads(line) for line in daemon.cli("runs", "--json").stdout.splitlines()]
    seen = [[life[name] for name in ("outcome", "serial", "remarks", "source")] for life in lives]
    assert seen == [["excluded", None, "A trial", "simulated"], ["running", "S2", None, "simulated"]]


def test_the_command_fits_the_bearings_of_lieblein_and_zelen(tmp_path):
    rig = Rig(tmp_path)
    for number, millions in enumerate(LIEBLEIN_ZELEN):
        rig.add(f"lz-{number}", millions * 1e6 / 120_000, "f", rpm=2000)
    fit = rig.fit()["revolutions"]
    assert (fit["slope"]["value"], fit["characteristic_life"]["value"]) == pytest.approx((2.10, 81.9e6), 2e-3)


def test_suspended_and_running_bearings_count_and_the_running_one_gets_its_odds(rig):
    expected = fit_weibull([50, 31, 80, 45, 20], [True, True, True, False, False])
    fit = rig.fit("--hours", "24")
    assert list(fit["hours"]["l10"].values()) == pytest.approx(expected.life(0.1), rel=1e-5)
    odds = fit_weibull([50, 31, 80, 45], [True, True, True, False]).survival(20, 24)
    assert fit["odds"] == [{"hours": 24, "probability": round(odds, 4)}]
    assert f"{odds:.0%} for another 24 h" in rig.daqd("runs", "--hours", "24").text
    assert "already warned" in rig.add("worn", 30, "nd").daqd("runs", "--weibull").text


def test_too_few_failures_are_said_plainly(rig):
    rig.daqd("runs", "b", "--outcome", "excluded")
    done = rig.daqd("runs", "--weibull")
    assert (done.code, "L10" in done.out, rig.fit()["hours"]) == (0, False, None)
    assert "Too few failures for a Weibull fit: it needs 3, and there are only 2" in done.text
    assert "Excluded from the fit by a user: run b" in done.text


def test_simulated_runs_and_other_speeds_do_not_pass_unnoticed(rig):
    real = rig.fit("?")["hours"]
    rig.add("sim", 1, source="simulated")
    assert rig.fit("?", "sim")["hours"] == real
    assert "sources never mix: the simulated run sim" in rig.daqd("runs", "--weibull").text
    assert "Simulated data" in rig.daqd("runs", "sim").out
    assert "differ in their mean speed" in rig.add("slow", 70, rpm=1500).daqd("runs", "--weibull").text
    assert rig.add("no-speed", 70, rpm=None).fit()["revolutions"] is None


def test_a_moved_run_stays_in_its_campaign_and_takes_its_details_along(rig, tmp_path):
    rig.daqd("runs", "d", "--serial", "S4")
    lives, fit, away = rig.lives(), rig.fit(), tmp_path / "away"
    for name in "cd":
        assert rig.daqd("move", name, away / name).code == 0
    assert rig.lives(away / "d") == {"d": lives["d"]}
    shutil.rmtree(away)
    assert [life | {"moved_to": None} for life in rig.lives().values()] == list(lives.values())
    assert (rig.fit(), rig.lives()["c"]["moved_to"]) == (fit, str(away / "c"))
    rig.daqd("runs", "d", "--outcome", "failed")
    assert rig.fit()["failures"] == 4


def test_a_moved_run_without_its_figures_is_read_from_its_folder_or_missed_aloud(rig, tmp_path):
    rig.add("e", 70).add("f", 1, "n")
    fit = rig.fit()
    rig.daqd("move", "c", tmp_path / "away")
    (rig.state / "moved-lives/c.json").unlink()
    assert rig.fit() == fit
    shutil.rmtree(tmp_path / "away")
    assert rig.lives()["c"]["outcome"] == "unknown"
    assert "may be biased, because it lacks the outcome or the life of run c" in rig.fit()["cautions"][-1]
    rig.daqd("runs", "c", "--outcome", "failed", "--life-hours", "80")
    assert (rig.fit()["hours"], rig.fit()["cautions"]) == (fit["hours"], [])


def test_damaged_details_are_told_and_kept_and_newer_ones_are_refused(rig):
    rig.daqd("runs", "d", "--outcome", "failed")
    path = rig.state / "details/d.json"
    path.write_text(path.read_text()[:20])
    assert (rig.lives()["d"]["outcome"], "d.json is damaged" in rig.daqd("runs").text) == ("unknown", True)
    assert "now d.json.damaged-1" in rig.daqd("runs", "d", "--outcome", "failed").err
    assert rig.fit()["failures"] == 4
    path.write_text('{"version": 2, "novelty": 1}')
    assert [rig.daqd("runs", "d", *words).code for words in ([], ["--serial", "1"])] == [78, 78]
    assert "novelty" in path.read_text()


def test_the_files_of_format_1_open(rig):
    for folder, sample in {"details": "run-details-1.json", "moved-lives": "moved-life-1.json"}.items():
        (rig.state / folder).mkdir()
        shutil.copy(FORMATS / sample, rig.state / folder / "old.json")
    life = rig.lives()["old"]
    assert [life[name] for name in ("serial", "part", "failure_hours", "life_hours")] == [
        "SN-0004",
        "ball",
        10.5,
        11.5,
    ]
    assert "already a run" in rig.daqd("new-run", "OLD").err


def test_the_report_fits_a_phone_and_a_desk_and_keeps_remarks_as_text(rig, tmp_path):
    rig.daqd("runs", "a", "--remarks", MARKUP)
    rig.daqd("move", "c", tmp_path / "away")
    assert rig.daqd("runs", "--report", tmp_path / "c.html").code == 0
    with chromium() as browser:
        for width in (360, 1280):
            with visit(browser, (tmp_path / "c.html").as_uri(), width) as page:
                assert page.inner_text(".conclusion").split() == rig.fit()["conclusion"].split()
                assert (MARKUP in page.inner_text(".lives"), page.complaints) == (True, [])
                assert page.evaluate("document.documentElement.scrollWidth") <= width
                scales = page.evaluate("[...document.images].map(it => it.width / it.naturalWidth)")
                assert scales == pytest.approx([1, 1], abs=0.25)
