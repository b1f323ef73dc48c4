"""The peak memory of the report of a 90-day run, and the time that the summary of a long run takes.

Run alone with `python -m benchmarks.speed_report`. It takes a minute, and 0.7 GB in the temporary folder.
"""

import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.rows import Row
from benchmarks.speed_daemon import budget
from benchmarks.speed_history import stretched
from daqd.config.loading import archive_path
from daqd.outputs.report.conditions import conditions
from daqd.outputs.summary import summarise
from daqd.storage.archive import Archive
from daqd.storage.journal import Journal
from daqd.storage.run import Run
from tests.short_life import START, ShortLife

DAYS = 90
MINUTE_SAMPLES = 60 * 25_600
RIG = (
    "channels=[{name: ch1}, {name: ch2}, {name: ch3}]",
    "simulator.incidents=[]",
    "archive.continuous=true",
)
REPORT = """
import sys, time
from daqd.cli.main import app
app(sys.argv[1:], standalone_mode=False)
print(open("/proc/self/status").read().partition("VmHWM:")[2].split()[0], time.process_time())
"""
"""The child reports its own peak, since the figure that its parent could ask for includes the parent's."""


def rows(days=DAYS):
    with tempfile.TemporaryDirectory() as name:
        life = ShortLife(Path(name), *RIG)
        run = long_run(life, days * 1440)
        began = time.process_time()
        summary = summarise(run)
        summary_s = time.process_time() - began
        keep_whole_minutes(life, run, summary.lead)
        command = [sys.executable, "-c", REPORT, "report", "-c", life.config, "-o", f"{name}/report.html"]
        peak_kb, report_s = subprocess.check_output(command, text=True).split()[-2:]
        assert Path(name, "report.html").read_text().count("Waveform, spectrum and envelope spectrum") >= 3
    return [
        budget(f"Peak memory of the report of a {days}-day run", int(peak_kb) * 1024 / 1e6, 400, "MB"),
        Row("That report's processor time", "", "", f"{float(report_s):.3g} s", True),
        Row("That run's summary", "", "", f"{summary_s:.2g} s", True),
    ]


def long_run(life, minutes):
    """The short life drawn out, as if every sample of each minute had been scored."""
    life.outcomes = [
        replace(
            each, results=[result.model_copy(update={"samples": MINUTE_SAMPLES}) for result in each.results]
        )
        for each in life.outcomes
    ]
    key = replace(life.run, name="long")
    with Journal(life.journal_path, durable=False) as journal:
        journal.start_run(key, life.settings.model_dump_json(), START)
        for outcome in stretched(life, key, START, minutes):
            journal.commit(key, outcome)
    return Run.open(life.settings.state_dir)


def keep_whole_minutes(life, run, channel):
    """Archive the waveforms that the report will show."""
    archive = Archive(archive_path(life.settings), life.settings, run.record, life.stream)
    for (seq,) in conditions(run, channel, 1).values():
        short = life.snapshots[seq * len(life.snapshots) // run.record.snapshots]
        samples = np.tile(short.samples, MINUTE_SAMPLES // short.samples.shape[1])
        archive.keep(seq, replace(short, samples=samples, time=START + 60 * seq))


if __name__ == "__main__":
    for row in rows():
        print(
            f"{row.trial}: {row.measured}"
            + f", budget {row.target}" * bool(row.target)
            + " MISSED" * (not row.met)
        )
