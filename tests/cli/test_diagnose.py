import json
import subprocess
import sys

import numpy as np
import pytest

from daqd.training.manifest import Record
from daqd.training.modelfile import save_model
from daqd.training.train import train
from tests.impacts import damaged

MACHINE = ("--rate", "25600", "--rpm", "1750", "--bearing", "6205")


@pytest.fixture
def diagnose(tmp_path):
    np.save(tmp_path / "rig.npy", np.column_stack([damaged("inner"), damaged("none")]))

    def run(*arguments):
        command = [sys.executable, "-m", "daqd", "diagnose", *arguments]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)

    return run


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
