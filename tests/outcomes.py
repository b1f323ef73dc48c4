"""Made-up outcomes, for tests of what stores and publishes them."""

import sqlite3
import time
from contextlib import closing

import numpy as np

from daqd.outcome import Outcome, RunKey
from daqd.payloads import Result, moment

RUN = RunKey("first", "rig", "simulated")
CHANNELS = ("x", "y", "z")
START = 1_700_000_000.0


def result(seq, channel="x", run=RUN, **fields):
    usual = {"machine": "steady", "sensor": "ok", "stage": "normal", "stage_code": 1, "worst_stage": "normal"}
    levels = {"rms_g": 0.1 + seq / 1e4, "health": 99.0, "pi": -3.5, "samples": 20_480}
    place = {"rig": run.rig, "run": run.name, "source": run.source, "channel": channel}
    return Result(seq=seq, time=moment(START + 60 * seq), **place | usual | levels | fields).sealed()


def warning(seq, message="Vibration rose.", run=RUN, kind="stage", level="warning"):
    return run.event(seq, START + 60 * seq, kind, level, message)


def outcome(seq, run=RUN, events=(), state=None, channels=CHANNELS, **fields):
    return Outcome(
        results=tuple(result(seq, channel, run, **fields) for channel in channels),
        events=tuple(events),
        spectra_db={channel: np.linspace(-90, -40, 128) + seq % 7 for channel in channels},
        top_hz=12_800.0,
        state={"progress": b"%d" % seq} | (state or {}),
    )


def fill(journal, seqs, run=RUN):
    for seq in seqs:
        journal.commit(run, outcome(seq, run))


def run_sql(path, statement):
    with closing(sqlite3.connect(path)) as db, db:
        return db.execute(statement).fetchall()


def stored_backlog(path):
    return run_sql(path, "SELECT count(*) FROM outbox")[0][0]


def until(condition, timeout_s=20.0):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.005)
    return value
