"""Start-up, page, report and export on the usual run, on one ten times as long, and after a year of runs.

Run alone with `python -m benchmarks.speed_history`. It takes a few minutes, and 2 GB in the temporary folder.
Times are CPU time, with imports done and nothing cached by daqd. A past snapshot is timed by the clock, from
the change of address until Chromium has drawn it.
"""

import os
import statistics
import tempfile
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
from pydantic_core import to_json

from benchmarks.speed_daemon import budget
from benchmarks.speed_kernels import MINUTE, Ratio, race
from daqd.outcome import Outcome, RunKey
from daqd.outputs.export.selection import Selection
from daqd.outputs.export.tables import write_table
from daqd.outputs.report.run import write_run_report
from daqd.outputs.web.baseline import baseline_snapshots
from daqd.outputs.web.stored import StoredPage
from daqd.outputs.web.views import Views
from daqd.outputs.web.waveforms import ArchivedWaveforms
from daqd.payloads import Result, moment
from daqd.recordings.archivefile import ROUTINE_SAMPLES, ArchiveEntry, Label, write_waveform
from daqd.storage.journal import Journal
from daqd.storage.run import Run
from tests.browser import chromium, visit
from tests.short_life import START, ShortLife

USUAL_MINUTES = 2500
YEAR_RUNS = 210
LINEAR = 0.8
"""Ten times the work in at most 12.5 times the time: linear, with room for the noise of timing."""
OPENING = """async (seq) => {
    const began = performance.now();
    location.hash = `?view=snapshot&seq=${seq}`;
    const heading = `Snapshot ${seq.toLocaleString("en")} `;
    while (!document.querySelector("#about h2")?.textContent.startsWith(heading)) {
        await new Promise(requestAnimationFrame);
    }
    return (performance.now() - began) / 1000;
}"""


def rows(year_runs=YEAR_RUNS):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        life = ShortLife(folder, "channels=[{name: ch1}, {name: ch2}, {name: ch3}]", "simulator.incidents=[]")
        usual = jobs(life, folder / "usual", [USUAL_MINUTES])
        long = jobs(life, folder / "long", [10 * USUAL_MINUTES])
        year = jobs(life, folder / "year", [USUAL_MINUTES] * year_runs)
        table = []
        for work in usual:
            long_s, usual_s = race(long[work], usual[work], rounds=3)
            table.append(Ratio(f"{work}, 25,000 minutes", "ten times 2,500", long_s, 10 * usual_s, LINEAR))
            times = race(year[work], usual[work], rounds=3)
            table.append(
                Ratio(f"{work}, the last of {year_runs} runs of 2,500", "that run alone", *times, None)
            )
        return table + past_snapshots(life, folder / "past")


def past_snapshots(life, folder, minutes=10 * USUAL_MINUTES):
    """Each opening has a new server, and also reads a whole minute of the baseline."""
    run = RunKey("past", life.run.rig, "simulated")
    with Journal(folder / "journal.sqlite", durable=False) as journal:
        journal.start_run(run, life.settings.model_dump_json(), START)
        for outcome in stretched(life, run, START, minutes):
            results = tuple(result.model_copy(update={"samples": MINUTE}) for result in outcome.results)
            journal.commit(run, replace(outcome, results=results))
    stored, seqs = Run.open(folder), {"routine": minutes - 2000, "capture": minutes - 1000}
    [baseline, *_] = baseline_snapshots(stored, stored.result("ch1", minutes - 1))
    stored.waveform_folder.mkdir(parents=True)
    for kind, seq in (*seqs.items(), ("baseline", baseline.seq)):
        snapshot, time = life.snapshots[seq * len(life.snapshots) // minutes], START + 60 * seq
        samples = np.tile(snapshot.samples, 76)[:, : ROUTINE_SAMPLES if kind == "routine" else MINUTE]
        place = {"rig": run.rig, "run": run.name, "seq": seq, "time": time, "period_s": 60}
        with ArchiveEntry(seq, time, kind, stored.waveform_folder).path.open("wb") as file:
            write_waveform(file, Label(stream=life.stream, gaps=(), flags={}, settings={}, **place), samples)

    def opening_s(browser, seq):
        with (
            closing(StoredPage(life.settings.web, folder, ArchivedWaveforms())) as served,
            visit(browser, served.url) as page,
        ):
            page.locator("#health canvas").wait_for()
            taken_s = page.evaluate(OPENING, seq)
            assert "baseline (snapshot" in page.locator("#card-envelope .legend").inner_text()
            return taken_s

    with chromium() as browser:
        times_s = [statistics.median(opening_s(browser, seq) for _ in range(5)) for seq in seqs.values()]
    return [
        budget(f"Opening a past snapshot, {minutes:,} minutes: {what}", taken_s, 0.5, "s")
        for what, taken_s in zip(("its routine part", "a whole minute"), times_s, strict=True)
    ]


def jobs(life, folder, runs_minutes):
    """Store runs of these lengths, and give the work to time on the last."""
    path, start = folder / "journal.sqlite", START
    with Journal(path, durable=False) as journal:
        for number, minutes in enumerate(runs_minutes):
            run = RunKey(f"run-{number}", life.run.rig, "simulated")
            journal.start_run(run, life.settings.model_dump_json(), start)
            for outcome in stretched(life, run, start, minutes):
                journal.commit(run, outcome)
            start += 60 * minutes
    stored, watched = Run.open(folder), Views(folder, ArchivedWaveforms())

    def page(views):
        return to_json([views.run(run.name), views.trends(run.name, "ch1", None)])

    page(watched)

    def waveform(seq):
        return life.waveform(seq * len(life.snapshots) // minutes)

    def export(form):
        return write_table(Path(os.devnull), Selection(folder, None, None, None).results(), Result, form)

    return {
        "Opening the journal at start-up": lambda: Journal(path, durable=False).close(),
        "The page's first visit": lambda: page(Views(folder, ArchivedWaveforms())),
        "The page's later refreshes": lambda: page(watched),
        "The report": lambda: write_run_report(folder / "report.html", stored, waveform),
        "Export to CSV": lambda: export("csv"),
        "Export to JSON Lines": lambda: export("jsonl"),
    }


def stretched(life, run, start, minutes):
    """The short life with each snapshot repeated, so that it lasts this long."""
    count = len(life.outcomes)
    for index, outcome in enumerate(life.outcomes):
        seqs = range(-(-index * minutes // count), -(-(index + 1) * minutes // count))
        places = [{"run": run.name, "seq": seq, "time": moment(start + 60 * seq)} for seq in seqs]
        results = tuple(result.model_copy(update=place) for place in places for result in outcome.results)
        events = tuple(event.model_copy(update=places[0]).sealed() for event in outcome.events)
        yield Outcome(results, events, outcome.spectra_db, outcome.top_hz, outcome.state)


if __name__ == "__main__":
    for row in rows():
        if isinstance(row, Ratio):
            print(
                f"{row.work}: {1e3 * row.ours_s:,.0f} ms against {1e3 * row.rival_s:,.0f} ms for {row.rival}"
            )
        else:
            print(f"{row.trial}: {row.measured}, budget {row.target}")
