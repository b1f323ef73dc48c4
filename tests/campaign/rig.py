"""A state folder of made-up lives, and `daqd` run on it in this process."""

import json
import sys
from contextlib import redirect_stderr, redirect_stdout
from io import StringIO
from typing import NamedTuple
from unittest.mock import patch

from daqd.cli.main import main
from daqd.outcome import Outcome, RunKey
from daqd.payloads import STAGE_CODES
from daqd.storage.journal import Journal
from tests.outcomes import START, result


class Done(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def text(self):
        return " ".join(self.out.split())


class Rig:
    def __init__(self, folder):
        self.state, self._started = folder / "state", START

    def add(self, name, hours, stages="nndf", rpm=3000, source="ni", trip=None, gap_s=0):
        """A run of one snapshot for each letter: normal, degraded or failure. The last is at `hours`."""
        run, count = RunKey(name, "rig", source), len(stages)
        self._started += 1000
        with Journal(self.state / "journal.sqlite", durable=False) as journal:
            journal.start_run(run, '{"machine": {"bearing": "6307"}}', self._started)
            for seq, letter in enumerate(stages):
                stage = {"n": "normal", "d": "degraded", "f": "failure"}[letter]
                age = hours * ((seq + 1) / count)
                fields = {
                    "stage": stage,
                    "stage_code": STAGE_CODES[stage],
                    "rms_g": 0.5 * STAGE_CODES[stage] ** 2,
                }
                fields |= {
                    "running_hours": age,
                    "revolutions": rpm and round(60 * rpm * age),
                    "kurtosis": 3.0,
                }
                journal.commit(
                    run,
                    Outcome((result(seq, "x", run, fault="none" if letter == "n" else "outer", **fields),)),
                )
            events = []
            if trip:
                channel = None if trip in ("hours", "no_signal") else "x"
                events += [run.event(count, START, "trip", "alarm", "Trip: why", code=trip, channel=channel)]
            if gap_s:
                events += [run.event(1, START, "gap", "warning", "No samples", duration_s=gap_s)]
            journal.commit(run, Outcome(events=tuple(events)))
        return self

    def daqd(self, *words, state=None):
        out, err = StringIO(), StringIO()
        settings = ["--set", f"state_dir={state or self.state}", "--set", "mqtt.host=null"]
        with (
            patch("sys.argv", ["daqd", *map(str, words), *settings]),
            patch("sys.excepthook", sys.excepthook),
            redirect_stdout(out),
            redirect_stderr(err),
        ):
            try:
                main()
            except SystemExit as stop:
                return Done(stop.code, out.getvalue(), err.getvalue())

    def lives(self, state=None):
        done = self.daqd("runs", "--json", state=state)
        assert done.code == 0, done.err
        return {life["run"]: life for life in map(json.loads, done.out.splitlines())}

    def fit(self, *words):
        return json.loads(self.daqd("runs", "--weibull", "--json", *words).out)
