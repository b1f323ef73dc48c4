"""Beginning and resuming runs."""

import time
from itertools import chain, count
from typing import Any

from daqd.config.loading import archive_path
from daqd.config.settings import Settings
from daqd.errors import InputError
from daqd.names import checked_name
from daqd.outcome import Outcome, RunKey
from daqd.payloads import Event, EventKind, Level
from daqd.service.client import user_name
from daqd.storage.journal import Journal
from daqd.storage.run import Run, list_runs
from daqd.storage.run_files import runs_with_files


def time_now(journal: Journal, run: RunKey) -> float:
    """The time for an event between snapshots. A simulation or a replay uses that of its latest result."""
    newest = max(journal.latest.values(), key=lambda result: result.seq, default=None)
    return newest.time.timestamp() if newest and run.source != "ni" else time.time()


def event_now(
    journal: Journal, run: RunKey, kind: EventKind, level: Level, message: str, **details: Any
) -> Event:
    seq = max((result.seq for result in journal.latest.values()), default=0)
    return run.event(seq, time_now(journal, run), kind, level, message, **details)


def unused_name(settings: Settings, journal: Journal, wanted: str | None = None) -> str:
    """`wanted`, or else the time in UTC."""
    runs = [*(run.record for run in list_runs(settings.state_dir)), journal.current_run()]
    taken = {name.lower() for name in runs_with_files(settings.state_dir) | {run.name for run in runs if run}}

    def is_free(name: str) -> bool:
        return name.lower() not in taken and not (archive_path(settings) / name).exists()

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
    journal.start_run(run, settings.model_dump_json(), time.time(), _settings_events(settings, journal, run))
    return run


def upgrade_state(settings: Settings, journal: Journal, run: RunKey) -> None:
    """Convert the monitor's state from an earlier format, in one transaction."""
    from daqd.monitor.migration import upgrade

    stored = _stored(settings, run)
    last_settings = (stored and stored.settings) or settings.model_dump(mode="json")
    if changes := upgrade(journal.state(run), last_settings, stored):
        journal.commit(run, Outcome(state=changes))


def _settings_events(settings: Settings, journal: Journal, run: RunKey) -> list[Event]:
    """An event that tells how the settings differ from those of the last start, if they do."""
    from daqd.monitor.events import make_event
    from daqd.monitor.scoring_settings import differences
    from daqd.monitor.state import Progress

    stored = _stored(settings, run)
    if not (
        text := "; ".join(differences(stored.settings if stored else {}, settings.model_dump(mode="json")))
    ):
        return []
    seq = Progress.of(journal.state(run)).seq
    return [make_event(run, seq, time_now(journal, run), "settings_changed", user=user_name(), text=text)]


def _stored(settings: Settings, run: RunKey) -> Run | None:
    """None while the disk has refused to record the run."""
    return next((each for each in list_runs(settings.state_dir) if each.name == run.name), None)


def _replays_another_life(settings: Settings, current: RunKey) -> bool:
    if settings.source != "replay" or not (stored := _stored(settings, current)) or not stored.settings:
        return False
    return bool(stored.settings["replay"]["path"] != str(settings.replay.path))
