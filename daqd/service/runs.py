"""Beginning and resuming runs."""

import os
import time
from contextlib import suppress
from itertools import chain, count

from daqd.config.loading import archive_path, journal_path
from daqd.config.settings import Settings
from daqd.errors import InputError, UnavailableError
from daqd.names import checked_name
from daqd.outcome import Outcome, RunKey
from daqd.payloads import Event, EventKind, Level
from daqd.service.folder import hold_folder
from daqd.storage.database import moved_note
from daqd.storage.journal import Journal
from daqd.storage.run import list_runs


def event_now(journal: Journal, run: RunKey, kind: EventKind, level: Level, message: str) -> Event:
    """An event between snapshots. Simulation and replay keep their own time, so it is dated by theirs."""
    newest = max(journal.latest.values(), key=lambda result: result.seq, default=None)
    when = newest.time.timestamp() if newest and run.source != "ni" else time.time()
    return run.event(newest.seq if newest else 0, when, kind, level, message)


def unused_name(settings: Settings, journal: Journal, wanted: str | None = None) -> str:
    """`wanted`, or else the time in UTC."""
    runs = [*(run.record for run in list_runs(settings.state_dir)), journal.current_run()]
    taken = {run.name.lower() for run in runs if run}

    def is_free(name: str) -> bool:
        traces = (archive_path(settings) / name, moved_note(settings.state_dir, name))
        return name.lower() not in taken and not any(path.exists() for path in traces)

    if wanted is None:
        stamp = time.strftime("%Y%m%d-%H%M%S", time.gmtime())
        return next(filter(is_free, chain([stamp], (f"{stamp}-{number}" for number in count(2)))))
    if not is_free(checked_name(wanted)):
        raise InputError(f"there is already a run named {wanted}. Choose another name")
    return wanted


def begin_run(settings: Settings, journal: Journal, name: str) -> RunKey:
    """Close the current run, whose results and waveforms stay where they are, and begin the next."""
    run, now = RunKey(name, settings.rig, settings.source), time.time()
    events = [run.event(0, now, "run", "info", f"Run {name} began.")]
    if old := journal.current_run():
        events.insert(0, event_now(journal, old, "run", "info", f"Run {old.name} ended. The next is {name}."))
    journal.start_run(run, settings.model_dump_json(), now, events)
    return run


def resume_run(settings: Settings, journal: Journal) -> RunKey:
    current = journal.current_run()
    if current is None or _replays_another_life(settings, current):
        return begin_run(settings, journal, unused_name(settings, journal))
    run = RunKey(current.name, settings.rig, settings.source)
    upgrade_state(settings, journal, current)
    journal.start_run(run, settings.model_dump_json(), time.time())
    return run


def upgrade_state(settings: Settings, journal: Journal, run: RunKey) -> None:
    """Convert the monitor's state from an earlier format, in one transaction."""
    from daqd.monitor.migration import upgrade

    stored = next((each for each in list_runs(settings.state_dir) if each.name == run.name), None)
    last_settings = (stored and stored.settings) or settings.model_dump(mode="json")
    if changes := upgrade(journal.state(run), last_settings, stored):
        journal.commit(run, Outcome(state=changes))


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
        if old is None:  # A first run is begun even if it has to wait in memory.
            journal.check_writable()
    return {"ended": old.name if old else None, "run": run.name}


def _replays_another_life(settings: Settings, current: RunKey) -> bool:
    if settings.source != "replay":
        return False
    stored = [run.settings for run in list_runs(settings.state_dir) if run.name == current.name]
    return any(each["replay"]["path"] != str(settings.replay.path) for each in stored if each)
