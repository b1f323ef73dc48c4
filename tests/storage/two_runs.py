"""A journal with a finished run and a current one, and everything that a reader can get from it."""

from dataclasses import replace

from daqd.outcome import RunKey
from daqd.storage.journal import Journal
from daqd.storage.run import list_runs
from tests.outcomes import RUN, START, outcome, warning

SECOND = RunKey("second", "rig", "simulated")
SETTINGS = '{"machine": {"bearing": "6205"}}'


def snapshot(seq, run):
    """Snapshots 1 and 2 raise a warning. The baseline is long enough to overflow its page."""
    events = [warning(seq, run=run)] if seq in (1, 2) else []
    state = {"baseline/x": b"learned" * 1000} if seq == 0 else {}
    made = outcome(seq, run, events, state, running_hours=seq / 60)
    return replace(made, measurement=f"{run.name} {seq};".encode() * 300)


def write_two_runs(folder, snapshots=12):
    """The first run is delivered and the second is not. In each, one of the two warnings is acknowledged."""
    with Journal(folder / "journal.sqlite") as journal:
        for run in (RUN, SECOND):
            journal.delivered(range(1, journal.backlog + 1))
            journal.start_run(run, SETTINGS, START)
            for seq in range(snapshots):
                journal.commit(run, snapshot(seq, run))
            journal.acknowledge({warning(1, run=run).id})
    return journal.path


def rows_of(state_dir):
    """As a set, without the journal's own notices."""
    rows = set()
    for run in list_runs(state_dir):
        found = [("run", run.record.started, run.record.settings_json)]
        found += [("result", payload) for payload in run.results()]
        found += [("event", event) for event in run.events() if event.kind != "storage"]
        found += [("measurement", *each) for each in run.measurements()]
        found += [("state", *entry) for entry in run.state().items() if entry[0] != "next_seq"]
        for channel in run.channels():
            found += [("trend", channel, *row) for row in zip(*run.trend(channel).values(), strict=True)]
            spectra = zip(*run.spectra(channel), strict=True)
            found += [("spectrum", channel, seq, top, bands.tobytes()) for seq, top, bands in spectra]
        rows |= {(run.name, *row) for row in found}
    return rows
