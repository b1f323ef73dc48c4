"""Beginning and resuming runs."""

import os
import time
from contextlib import suppress
from itertools import chain, count

from daqd.config.loading import archive_path, journal_path
from daqd.config.settings import Settings
from daqd.errors import InputError, UnavailableError
from daqd.names import checked_name
from daqd.outcome import Outcome, Run
from daqd.payloads import Event, EventKind, Level
from daqd.service.folder import hold_folder
from daqd.storage.journal import Journal
from daqd.storage.run import list_runs


def event_now(journal: Journal, run: Run, kind: EventKind, level: Level, message: str) -> Event:
    """An event between snapshots. Simulation and replay keep their own time, so it is dated by theirs."""
    newest = max(journal.latest.values(), key=lambda result: result.seq, default=None)
    when = newest.time.timestamp() if newest and run.source != "ni" else time.time()
    return run.event(newest.seq if newest else 0, when, kind, level, message)


def unused_name(settings: Settings, journal: Journal, wanted: str | None = None) -> str:
    """`wanted`, or else the time in UTC."""
    runs = [*(run.record for run in list_runs(settings.state_dir)), journal.current_run()]
    taken = {run.name.lower() for run in runs if run}

    def is_free(name: str) -> bool:
        return name.lower() not in taken and not (archive_path(settings) / name).exists()

    if wanted is None:
        stamp = time.strftime("%Y%m%d-%H%M%S", time.gmtime())
        return next(filter(is_free, chain([stamp], (f"{stamp}-{number}" for number in count(2)))))
    if not is_free(checked_name(wanted)):
        raise InputError(f"there is already a run named {wanted}. Choose another name")
    return wanted


def begin_run(settings: Settings, journal: Journal, name: str) -> Run:
    """Close the current run, whose results and waveforms stay where they are, and begin the next."""
    if old := journal.current_run():
        ended = event_now(journal, old, "run", "info", f"Run {old.name} ended. The next is {name}.")
        journal.commit(old, Outcome(events=(ended,)))
    run = Run(name, settings.rig, settings.source)
    journal.start_run(run, settings.model_dump_json(), time.time())
    journal.commit(run, Outcome(events=(event_now(journal, run, "run", "info", f"Run {name} began."),)))
    return run


def resume_run(settings: Settings, journal: Journal) -> Run:
    current = journal.current_run()
    if current is None or _replays_another_life(settings, current):
        return begin_run(settings, journal, unused_name(settings, journal))
    run = Run(current.name, settings.rig, settings.source)
    journal.start_run(run, settings.model_dump_json(), time.time())
    return run


def begin_run_without_daemon(settings: Settings, wanted: str | None) -> dict[str, str | None]:
    with suppress(OSError, KeyError):
        if settings.state_dir.stat().st_uid != os.geteuid():  # Our files would shut the daemon out.
            owner = settings.state_dir.owner()
            raise UnavailableError(
                f"the daemon is not running. Start it, or use `sudo -u {owner} daqd new-run`"
            )
    with hold_folder(settings.state_dir), Journal(journal_path(settings)) as journal:
        old = journal.current_run()
        run = begin_run(settings, journal, unused_name(settings, journal, wanted))
        if journal.problem:
            raise InputError(f"the new run is not recorded: {journal.problem}")
    return {"ended": old.name if old else None, "run": run.name}


def _replays_another_life(settings: Settings, current: Run) -> bool:
    if settings.source != "replay":
        return False
    stored = [run.settings for run in list_runs(settings.state_dir) if run.name == current.name]
    return any(each["replay"]["path"] != str(settings.replay.path) for each in stored if each)
