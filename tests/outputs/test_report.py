"""Reports of runs and of recordings. test_page.py opens one in a browser."""

import html
import re

import numpy as np
import pytest

from daqd.diagnosis.finding import diagnose
from daqd.errors import InputError
from daqd.outcome import RunKey
from daqd.outputs.report.recordings import DiagnosisReport
from daqd.outputs.report.run import write_run_report
from daqd.storage.journal import Journal
from daqd.storage.run import Run
from tests.short_life import MARKUP, ShortLife

pytestmark = pytest.mark.timeout(180)


def text_of(path):
    body = path.read_text(encoding="utf-8").partition("<body>")[2]
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", body)).split())


@pytest.fixture(scope="module")
def life(tmp_path_factory):
    return ShortLife(tmp_path_factory.mktemp("life"), "mqtt.host=127.0.0.1", "mqtt.username=operator7")


def test_the_command_uses_what_the_archive_still_has(life):
    done = life.archive([15, 44]).cli("report")
    assert (done.returncode, done.stderr) == (0, "")
    text = text_of(life.config.with_name("report-life.html"))
    assert text.startswith(done.stdout.splitlines()[0])
    for expected in ("Simulated data", "(snapshot 15)", "(snapshot 44)", "baseline.snapshots 20", "numba"):
        assert expected in text
    assert re.search(r"Gaps .*2026-03-04 00:30:00 2 min 3,072,000", text)
    assert "Latest, failure" not in text and "operator7" not in text


def test_an_unknown_run_is_refused_with_those_that_exist(life):
    done = life.cli("report", "--run", "other")
    assert (done.returncode, done.stderr) == (65, "daqd: there is no run 'other'; the latest are life\n")


@pytest.mark.parametrize(
    ("overrides", "opening"),
    [
        (["simulator.minutes=1"], "it is too early to conclude"),
        (["simulator.minutes=5", "machine.bearing=null"], "it is too early to conclude"),
        (
            ["simulator.minutes=5", "simulator.incidents=[{kind: flat, minute: 0, minutes: 9}]"],
            "nothing could",
        ),
        (["simulator.minutes=25"], "no damage shows at sensors ch1 and ch2"),
    ],
)
def test_short_and_unjudged_runs(tmp_path, overrides, opening):
    life = ShortLife(tmp_path, *overrides)
    write_run_report(tmp_path / "r.html", life.stored, life.waveform)
    assert text_of(tmp_path / "r.html").startswith(f"In this simulation, {opening}")


def test_an_empty_run_and_a_bad_path(tmp_path):
    life = ShortLife(tmp_path, "simulator.minutes=1")
    with Journal(life.journal_path, durable=False) as journal:
        journal.start_run(RunKey("empty", "rig", "ni"), "{}", 0)
    empty = Run.open(life.settings.state_dir, "empty")
    write_run_report(tmp_path / "r.html", empty, life.waveform, features=True)
    assert text_of(tmp_path / "r.html").startswith("Nothing can be concluded")
    for path, cause in ((tmp_path / "no" / "r.html", "no folder"), (tmp_path, "is a folder")):
        with pytest.raises(InputError, match=cause):
            write_run_report(path, empty, life.waveform)


def write_diagnoses(path, signals, settings, features=False):
    report = DiagnosisReport(settings)
    for file, signal in signals.items():
        report.add(file, "ch1", diagnose(signal, 25_600, 3000, "6307"), signal, 25_600, 3000, "6307")
    report.write(path, features=features)


def test_one_recording_opens_with_its_evidence(life, tmp_path):
    write_diagnoses(tmp_path / "r.html", {"worn.wav": life.snapshots[-1].samples[0]}, {"rpm": 3000})
    assert text_of(tmp_path / "r.html").startswith("An outer race fault shows in worn.wav (ch1): impacts")


def test_several_recordings_with_awkward_names_and_signals(life, tmp_path):
    name = "<img src=x> $a_b_c$ 轴承.csv"
    signals = {"flat.csv": np.zeros(4096), name: life.snapshots[-1].samples[0]}
    write_diagnoses(tmp_path / "r.html", signals, {"model": MARKUP}, features=True)
    text = text_of(tmp_path / "r.html")
    assert text.startswith(f"An outer race fault shows in {name} (ch1); the evidence is unclear in flat")
    assert MARKUP in text and "Choosing singular features" in text
