import json

import numpy as np
import pytest
from typer.testing import CliRunner

from daqd.bearings import parse_bearing
from daqd.cli.main import app
from daqd.config.loading import load_settings
from daqd.errors import ConfigError
from daqd.outputs.report import recordings
from daqd.training.manifest import Record
from daqd.training.modelfile import save_model
from daqd.training.train import train
from tests.impacts import ORDERS_6205, damaged
from tests.processes import run_daqd

MACHINE = ("--rate", "25600", "--rpm", "1750", "--bearing", "6205")


@pytest.fixture
def diagnose(tmp_path):
    np.save(tmp_path / "rig.npy", np.column_stack([damaged("inner"), damaged("none")]))

    return lambda *arguments: run_daqd("diagnose", *arguments, cwd=tmp_path)


def test_the_evidence_is_readable_and_the_report_written(diagnose, tmp_path):
    done = diagnose("rig.npy", *MACHINE, "--report", "rig.html")
    assert done.returncode == 0
    assert done.stdout.startswith("rig.npy, ch1: inner\n  Impacts show as")
    assert "the shaft turns at 1752 rpm" in done.stdout
    assert "inner race" in (tmp_path / "rig.html").read_text()


def test_a_bad_file_or_channel_loses_no_other(diagnose, tmp_path):
    np.save(tmp_path / "half.npy", np.column_stack([np.append(damaged("none")[1:], np.nan), damaged("ball")]))
    done = diagnose("missing.csv", "half.npy", "rig.npy", *MACHINE, "--json")
    objects = [json.loads(line) for line in done.stdout.splitlines()]
    assert [(each["file"], each["channel"], each["fault"]) for each in objects] == [
        ("half.npy", "ch2", "ball"),
        ("rig.npy", "ch1", "inner"),
        ("rig.npy", "ch2", "none"),
    ]
    assert objects[1]["rms_g"] == pytest.approx(damaged("inner").std())
    assert objects[1]["comb"]["hz"] == pytest.approx(5.4152 * 29.2, rel=0.001)
    assert done.returncode == 65
    assert "missing.csv: No such file" in done.stderr
    assert "half.npy, ch1: the signal holds NaN" in done.stderr


@pytest.mark.parametrize("option", MACHINE[::2])
def test_a_missing_option_is_named(diagnose, option):
    at = MACHINE.index(option)
    done = diagnose("rig.npy", *MACHINE[:at], *MACHINE[at + 2 :])
    assert (done.returncode, done.stdout) == (65, "")
    assert option in done.stderr
    assert "Traceback" not in done.stderr


def test_of_a_long_recording_the_loudest_minute_is_examined(diagnose, tmp_path):
    stopped = 0.01 * damaged("none", 60, 5_000)
    np.save(tmp_path / "long.npy", np.concatenate([stopped, damaged("outer", 60, 5_000), stopped]))
    found = json.loads(diagnose("long.npy", "--rate", "5000", *MACHINE[2:], "--json").stdout)
    assert (found["fault"], found["start_s"], found["duration_s"]) == ("outer", 60, 60)


@pytest.mark.timeout(180)
def test_a_model_adds_the_severity_and_works_without_a_bearing(diagnose, tmp_path):
    records = [
        Record(damaged(part, 8, seed=1), 25_600, fault=part, severity=severity, bearing_id=part, rpm=1752)
        for part, severity in [("inner", "deep"), ("none", None)]
    ]
    save_model(train(records, "chmm"), tmp_path / "rig.model")
    for options, envelope in (MACHINE, "inner"), (MACHINE[:2], None):
        found = json.loads(
            diagnose("rig.npy", *options, "--channels", "1", "--model", "rig.model", "--json").stdout
        )
        assert (found["fault"], found["severity"], found["envelope_fault"]) == ("inner", "deep", envelope)


def test_the_report_tells_of_a_late_fault_and_of_unreadable_files(tmp_path, monkeypatch):
    monkeypatch.setattr(recordings, "MOST_PLOTTED", 2)
    monkeypatch.chdir(tmp_path)
    np.save("many.npy", np.column_stack([*(damaged("none", seed=n) for n in range(3)), damaged("outer")]))
    done = CliRunner().invoke(app, ["diagnose", "many.npy", "lost.csv", *MACHINE, "--report", "r.html"])
    text = (tmp_path / "r.html").read_text()
    assert done.exit_code == 65
    assert "An outer race fault shows in many.npy (ch4)" in text
    assert "1 recording could not be examined" in text and "lost.csv: No such file" in text
    assert text.count("<picture>") == 2 and "<picture>" in text.partition("4. ch4 of many.npy")[2]


CATALOGUE = """Our bearings

Name;Count;Element mm;Pitch mm;Outer;Inner;Rotating
Test-1;9;7,940;39,04;;;
hub;;;;3,585;5,415;outer
odd;9;;;;;
"""


def test_a_bearing_from_the_users_own_catalogue(tmp_path, monkeypatch):
    (tmp_path / "mine.csv").write_text(CATALOGUE)
    (tmp_path / "config.yaml").write_text("machine:\n  bearing: mine.csv:hub\n")
    hub = parse_bearing(load_settings(tmp_path / "config.yaml").machine.bearing)
    assert hub.orders.cage == pytest.approx(1 - ORDERS_6205["cage"], rel=1e-3)
    monkeypatch.chdir(tmp_path)
    for name, cause in ("odd", "line 6: it needs either"), ("6309", "no bearing '6309'; it has Test-1, hub"):
        with pytest.raises(ConfigError, match=cause):
            load_settings(overrides=[f"machine.bearing=mine.csv:{name}"])
    np.save("rig.npy", damaged("inner"))
    done = CliRunner().invoke(app, ["diagnose", "rig.npy", *MACHINE[:-1], "mine.csv:TEST 1"])
    assert done.stdout.startswith("rig.npy, ch1: inner")
