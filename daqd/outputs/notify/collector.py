"""Finds what people should be told: new events in the journal, an absence of samples, the daily summary."""

import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import datetime, timedelta

from daqd.config.settings import Settings
from daqd.errors import InputError
from daqd.outputs.notify.cursor import CURSOR_FILE, Cursor, read_cursor
from daqd.outputs.notify.messages import (
    Notice,
    data_again_notice,
    event_notice,
    no_data_notice,
    summary_notice,
)
from daqd.outputs.summary import RunSummary, current_summary
from daqd.payloads import Event, Result, Status
from daqd.storage.durable import write_atomically
from daqd.storage.journal import Journal
from daqd.storage.run import list_runs

RETRY_S = 10.0
"""The time between attempts to read the journal or to store the cursor."""


class Collector:
    """Queues notices for each destination.

    Create it before scoring starts. Without a stored cursor, all events already in the journal count as seen.
    """

    def __init__(
        self,
        settings: Settings,
        journal: Journal,
        status: Callable[[], Status],
        results: Callable[[], Mapping[str, Result]],
    ) -> None:
        self._settings, self._journal, self._status, self._results = settings, journal, status, results
        self._path = settings.state_dir / CURSOR_FILE
        self._offered: deque[Event] = deque()
        self._read_state: tuple[str, int] | None = None
        """The current run and the journal's revision when the file was last read."""
        self._read_problem: str | None = None
        self._store_problem: str | None = None
        self._read_at = self._store_at = 0.0
        self._silent_since: float | None = None
        self._is_stored = False
        is_first = not self._path.exists()
        stored = None if is_first else read_cursor(self._path)
        self.cursor = stored or Cursor(run=self._run_name())
        if not stored:
            again = set() if is_first else {event.id for event in journal.open_events()}
            history = (*self._stored_events(), *journal.open_events())
            self.cursor.take_new(event for event in history if event.id not in again)
        self.store()

    @property
    def problems(self) -> list[str]:
        return [problem for problem in (self._read_problem, self._store_problem) if problem]

    def summary(self) -> RunSummary | None:
        return current_summary(self._journal)

    def offer(self, events: Iterable[Event]) -> None:
        """Pass on new events, from any thread. They are notified even while the journal cannot be written."""
        self._offered.extend(events)

    def collect(self) -> bool:
        """Add what is new to every destination's queue. True if there was something."""
        before = self._marks()
        events = [*self._stored_events(), *(self._offered.popleft() for _ in range(len(self._offered)))]
        # The journal's own warnings never pass through `offer`, so they are taken from here.
        events += self._journal.open_events()
        notices = [*map(event_notice, self.cursor.take_new(events)), *self._status_notices()]
        for queue in self.cursor.queues.values():
            for notice in notices:
                queue.add(notice)
        if notices or before != self._marks() or not (self._is_stored or time.monotonic() < self._store_at):
            self.store()
        return bool(notices)

    def store(self) -> None:
        try:
            write_atomically(self._path, self.cursor.model_dump_json().encode())
            self._is_stored, self._store_problem = True, None
        except OSError as error:
            self._is_stored, self._store_at = False, time.monotonic() + RETRY_S
            self._store_problem = (
                f"cannot write {self._path}: {error.strerror}. A restart may repeat messages"
            )

    def _marks(self) -> tuple[str, str | None]:
        return self.cursor.run, self.cursor.summary_date

    def _run_name(self) -> str:
        run = self._journal.current_run()
        return run.name if run else ""

    def _stored_events(self) -> list[Event]:
        """The events of the cursor's run and later runs.

        They are read at the start, a salvage or a new run.
        """
        cursor, current = self.cursor, self._run_name()
        state = current, self._journal.revision
        if state == self._read_state or time.monotonic() < self._read_at:
            return []
        try:
            runs = list_runs(self._settings.state_dir)
            names = [run.name for run in runs]
            if cursor.run in names:
                runs = runs[names.index(cursor.run) :]
            else:  # It was moved away, so the runs that followed it cannot be told from older ones.
                runs = [run for run in runs if run.name == current]
            events = [event for run in runs for event in run.events()]
        except InputError as error:
            self._read_problem, self._read_at = str(error), time.monotonic() + RETRY_S
            return []
        for name in cursor.seen.keys() - {cursor.run, current, *(run.name for run in runs)}:
            del cursor.seen[name]
        cursor.run, self._read_state, self._read_problem = current, state, None
        return events

    def _status_notices(self) -> Iterator[Notice]:
        status, cursor, now = self._status(), self.cursor, time.monotonic()
        self._silent_since = (self._silent_since or now) if status.no_data_since else None
        if self._silent_since is None and cursor.no_data:
            cursor.no_data = False
            yield data_again_notice(status)
        if self._silent_since is not None:
            if now - self._silent_since < self._settings.notify.no_data_s:
                return  # The summary waits too, so that it does not take a start for an outage.
            if not cursor.no_data:
                cursor.no_data = True
                yield no_data_notice(status)
        hour, previous = self._settings.notify.summary_hour, cursor.summary_date
        cursor.summary_date = None if hour is None else f"{datetime.now() - timedelta(hours=hour):%F}"
        if previous and cursor.summary_date not in (None, previous):
            yield summary_notice(status, self._results().values(), self.summary())
