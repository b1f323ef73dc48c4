"""Commands that change a state folder while no daemon is running on it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

from daqd.config.loading import journal_path
from daqd.config.settings import Settings
from daqd.errors import UnavailableError
from daqd.outcome import Outcome
from daqd.service.control import parse_request
from daqd.service.folder import hold_folder
from daqd.service.latch import Latch
from daqd.service.runs import begin_run, event_now, unused_name, upgrade_state
from daqd.storage.journal import Journal
from daqd.storage.run import Run
from daqd.storage.run_files import change_details


def begin_run_without_daemon(settings: Settings, wanted: str | None) -> dict[str, str | None]:
    with _journal(settings, "new-run") as journal:
        old = journal.current_run()
        run = begin_run(settings, journal, unused_name(settings, journal, wanted))
        if old is None:  # A first run is begun even if it has to wait in memory.
            journal.check_writable()
    return {"ended": old.name if old else None, "run": run.name}


def command_without_daemon(settings: Settings, name: str, arguments: dict[str, Any]) -> dict[str, Any]:
    """One of the engineer's commands, under the settings that the daemon last ran with."""
    from daqd.monitor.scoring_settings import with_values
    from daqd.service.engineer import Engineer

    request = parse_request({"command": name, **arguments})
    last_settings = with_values(settings, Run.open(settings.state_dir).settings)
    with _journal(settings, name) as journal:
        run = journal.current_run()
        assert run
        upgrade_state(settings, journal, run)
        reply = Engineer(last_settings, journal, run, journal.commit, nullcontext).handle(request)
        if journal.problem:
            raise UnavailableError(f"nothing was changed: {journal.problem}")
    return reply


def release_without_daemon(settings: Settings) -> str | None:
    """Returns why the rig was tripped, if it was. No line moves: the next daemon checks the limits first."""
    latch = Latch(settings.state_dir)
    if latch.peek() is None:
        return None
    with _journal(settings, "ack --trip") as journal:
        reason = latch.load()
        latch.store(None)
        if latch.problem:
            raise UnavailableError(f"the trip stays: {latch.problem}")
        if run := journal.current_run():
            message = f"The trip ({reason}) was released with `daqd ack --trip`, while no daemon was running."
            events = [event_now(journal, run, "trip", "info", message)]
            # A release without its alarm in this run would be taken for that of the run's next trip.
            if not any(event.kind == "trip" for event in journal.open_events()):
                reminder = f"The rig was still tripped: {reason}"
                events.insert(0, event_now(journal, run, "trip", "alarm", reminder, text=reason))
            journal.commit(run, Outcome(events=tuple(events)))
            journal.acknowledge({event.id for event in journal.open_events() if event.kind == "trip"})
    return reason


def change_details_without_daemon(state_dir: Path, run: str, changes: dict[str, Any]) -> list[str]:
    state_dir = Run.open(state_dir).state_dir
    with _folder(state_dir, "runs"):
        return change_details(state_dir, run, changes)


@contextmanager
def _journal(settings: Settings, command: str) -> Iterator[Journal]:
    with _folder(settings.state_dir, command), Journal(journal_path(settings)) as journal:
        yield journal


@contextmanager
def _folder(state_dir: Path, command: str) -> Iterator[None]:
    with suppress(OSError, KeyError):
        if state_dir.stat().st_uid != os.geteuid():  # Our files would shut the daemon out.
            raise UnavailableError(
                f"the daemon is not running. Start it, or use `sudo -u {state_dir.owner()} daqd {command}`"
            )
    with hold_folder(state_dir):
        yield
