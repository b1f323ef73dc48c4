"""`daqd view`, as a process."""

import json
import re
import socket
import subprocess
import sys
import urllib.request
from contextlib import contextmanager

import numpy as np
import pytest

from daqd.cli.view import view
from daqd.errors import InputError, UnavailableError
from daqd.storage.journal import Journal
from tests.outcomes import RUN, START, fill

NOT_POSIX = """
import os, select, signal, socket, sys
import ctypes, numpy, scipy.fft, numba, pint, subprocess
for module, names in ((os, "EX_IOERR getuid geteuid O_DIRECTORY statvfs fork"), (select, "poll"),
                      (signal, "SIGHUP pause"), (socket, "AF_UNIX")):
    for name in names.split():
        delattr(module, name)
sys.modules.update(dict.fromkeys(["fcntl", "pwd", "grp", "resource", "termios"]))
from daqd.cli.main import main
main()
"""
"""The command, without what Python has only on Unix. Libraries that choose by the platform load first."""


@contextmanager
def viewing(*words, env=None):
    command = [sys.executable, "-c", NOT_POSIX, "view", "--port=0", *map(str, words)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=env) as process:
        try:
            url = re.search(r"http\S+", process.stdout.readline())[0]

            def ask(path):
                with urllib.request.urlopen(f"{url}api/{path}") as answer:
                    return json.load(answer)

            yield ask
        finally:
            process.terminate()
    assert process.returncode == 0


@pytest.fixture
def state(tmp_path):
    with Journal(tmp_path / "state" / "simulated" / "journal.sqlite", durable=False) as journal:
        journal.start_run(RUN, "{}", START)
        fill(journal, range(5))
    return tmp_path / "state"


def test_stored_runs_are_served_from_the_settings_and_left_unchanged(state):
    before = (state / "simulated" / "journal.sqlite").read_bytes()
    with viewing("--simulate", "--set", f"state_dir={state}", "--set", "web.host=null") as ask:
        assert (ask("now")["live"], ask("run")["summary"]["headline"]) == (False, "Normal")
        assert ask("trends?channel=x")["seq"] == [0, 1, 2, 3, 4]
    assert (state / "simulated" / "journal.sqlite").read_bytes() == before


def test_a_recording_is_scored_with_replay_s_options_and_leaves_nothing(tmp_path):
    samples = np.random.default_rng(0).normal(0, 9.80665, (12 * 8192, 2))
    np.save(tmp_path / "life.npy", samples)
    (temporary := tmp_path / "temporary").mkdir()
    options = ("--rate=8192", "--interval=1", "--baseline=5", "--channels=2", "--unit=m/s2")
    with viewing(tmp_path / "life.npy", *options, env={"TMPDIR": str(temporary)}) as ask:
        run, snapshot = ask("run"), ask("snapshot?seq=7&waveform=0,0.01")
        assert (run["snapshots"], run["is_dated"], len(run["channels"])) == (12, False, 1)
        assert snapshot["waveform"]["values"][:50] == pytest.approx(
            samples[7 * 8192 :][:50, 1] / 9.80665, rel=1e-3
        )
        assert snapshot["baseline_seq"] < 5
    assert not list(temporary.iterdir())


def test_what_cannot_be_viewed_is_refused_with_the_reason(state, monkeypatch):
    monkeypatch.setattr("signal.signal", lambda *_: None)
    with socket.create_server(("127.0.0.1", 0)) as other, pytest.raises(UnavailableError, match="is in use"):
        view(state, port=other.getsockname()[1])
    with pytest.raises(InputError, match="already scored, so leave out --rpm"):
        view(state, rpm=3000)
    with pytest.raises(InputError, match="holds no run yet"):
        view(overrides=[f"state_dir={state / 'other'}"])
