"""The record of every result and event, the monitor's state, and the queue for the broker."""

import logging
import sqlite3
import threading
import time
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Self

from daqd.errors import UnavailableError
from daqd.outcome import Outcome, RunKey
from daqd.payloads import Event, Process, Result
from daqd.storage import outbox
from daqd.storage.batch import Batch, Message, Row, RunRow, new_row, spectrum_of
from daqd.storage.checkpoint import BASELINE_KEYS, write_checkpoint, write_mark
from daqd.storage.database import COMPANIONS, explain, is_damage, open_to_read, open_to_write, version
from daqd.storage.durable import set_aside
from daqd.storage.recovery import Current, recover
from daqd.storage.upkeep import Upkeep

log = logging.getLogger(__name__)

BUFFER_MESSAGES = 10_000
"""The most messages held in memory while the disk cannot be written: 55 hours of three channels."""


class Journal:
    """One process writes; any of its threads may call. Trouble with the disk shows only in `problem`.

    Properties, `current_run` and `open_events` answer from memory and never wait for the disk.
    `durable=False` is for a temporary journal: it neither syncs nor keeps the spare files.
    """

    def __init__(self, path: Path, durable: bool = True, buffer_messages: int = BUFFER_MESSAGES) -> None:
        self.path, self._durable, self._limit = path, durable, buffer_messages
        self._lock = threading.Lock()
        self._db: sqlite3.Connection | None = None
        found = recover(path)
        self.damaged = found.state_lost
        """Some of the current run's state was lost before this start."""
        self.backlog = found.backlog
        """Messages that no broker has accepted yet."""
        self.revision = 0
        """Increases when stored rows are replaced or salvaged.

        Anything read from the file before is then stale.
        """
        self.last_number = found.last_number
        """The number of the newest message. Only the holder of `connection` may change it."""
        self._current, self._batch = found.current, found.repairs
        self._damage, self._checkpoint_stale = found.damage, found.checkpoint_stale
        self._notices = found.notices
        self._refusal: str | None = None
        self._retry_at = 0.0
        self._just_replaced = self._rewind = False
        self._data_version: int | None = None
        self._losses: Counter[str] = Counter()
        self._dropped: Counter[str] = Counter()
        self._upkeep = Upkeep(self, checking=durable)
        self._flush()
        self._upkeep.start()

    @property
    def problem(self) -> str | None:
        if self._refusal is None:
            return self._upkeep.problem
        return f"cannot write {self.path}: {self._refusal}; {len(self._batch.rows)} messages wait in memory"

    @property
    def losses(self) -> dict[str, int]:
        """Since the start: `results` and `events` never recorded, and `unsent` messages lost to damage."""
        return dict(self._losses)

    @property
    def latest(self) -> dict[str, Result]:
        """The current run's newest result, by channel."""
        return dict(self._current.latest) if self._current else {}

    @property
    def process(self) -> Process | None:
        """The current run's newest process values since the start."""
        return self._current.process if self._current else None

    def current_run(self) -> RunKey | None:
        return self._current.run if self._current else None

    def open_events(self) -> list[Event]:
        """The current run's warnings and alarms that nobody has acknowledged."""
        return list(self._current.open_events.values()) if self._current else []

    def state(self, run: RunKey) -> dict[str, bytes]:
        """The state of the current run. `Run` has that of any other."""
        return dict(self._current.state) if self._current and self._current.run.name == run.name else {}

    def start_run(self, run: RunKey, settings_json: str, time: float, events: Sequence[Event] = ()) -> None:
        """Begin a run under an unused name. Given the current run's name, only note its rig and settings.

        A run takes the place of another only once it is on the disk, together with `events`. Otherwise this
        raises `UnavailableError`, and the other run goes on.
        """
        with self._lock:
            old = self._current
            if old and old.run.name == run.name:
                old.row = self._batch.runs[run.name] = replace(old.row, run=run, settings_json=settings_json)
            else:
                row = RunRow(old.row.id + 1 if old else 1, run, settings_json, time)
                if old:
                    self._record_next_run(row, events)
                    events = ()
                self._current, self._batch.runs[run.name] = Current(row), row
                self._write_mark(self._current)
            for event in events:
                self._add_event(event)
            self._checkpoint_stale = True
            self._flush()

    def check_writable(self) -> None:
        """Write the current run's record again, and raise `UnavailableError` if the disk refuses."""
        with self._lock:
            if self._current:
                self._batch.runs[self._current.run.name], self._checkpoint_stale = self._current.row, True
            self._flush()
            if self._refusal:
                raise self._no_new_run(self._refusal)

    def commit(self, run: RunKey, outcome: Outcome, write: bool = True) -> None:
        """Record all of the outcome in one transaction, or keep it in memory until the disk allows that.

        Without `write`, it goes into the next transaction.
        """
        with self._lock:
            self._batch.state.update({(run.name, key): value for key, value in outcome.state.items()})
            for result in outcome.results:
                self._add(new_row(self.last_number + 1, result, spectrum_of(outcome, result.channel)))
            if outcome.process:
                self._add(new_row(self.last_number + 1, outcome.process))
            if outcome.measurement is not None and outcome.results:
                self._batch.measurements[run.name, outcome.results[0].seq] = outcome.measurement
            for event in outcome.events:
                self._add_event(event)
            current = self._current if self._current and self._current.run.name == run.name else None
            if current:
                current.apply(outcome)
                self._checkpoint_stale |= any(key.startswith(BASELINE_KEYS) for key in outcome.state)
            if write and time.monotonic() >= self._retry_at:
                self._flush()
            if current and outcome.results:
                self._write_mark(current)
                current.latest |= {result.channel: result for result in outcome.results}
            lost, unsent = self._batch.shed(self._limit)
            self._losses += lost
            self._dropped += lost
            self.backlog -= unsent

    def acknowledge(self, ids: Collection[str] | None = None) -> list[Event]:
        """Close the open events with these ids, or all of them, and return them."""
        with self._lock:
            events = [event for event in self.open_events() if ids is None or event.id in ids]
            if self._current and events:
                for event in events:
                    del self._current.open_events[event.id]
                    self._batch.acknowledged[event.id] = time.time()
                self._flush()
            return events

    def unsent(self, after: int, count: int, skip: Collection[str]) -> list[Message] | None:
        """Up to `count` unpublished messages with numbers above `after`, leaving out the topics in `skip`.

        Returns None while another thread is waiting for the disk, so that the caller can go on sending urgent
        events.
        """
        with self._lock_unless_busy() as held:
            if not held:
                return None
            if self._rewind:
                after, self._rewind = 0, False
            messages = [] if self._damage else self._stored(after, count, skip)
            if len(messages) < count:
                messages += [
                    message
                    for message, *_ in self._batch.rows.values()
                    if message.number > after
                    and message.number not in self._batch.delivered
                    and message.topic not in skip
                ]
            if not (messages or after or skip or self._refusal):
                self.backlog = 0
            return messages[:count]

    def delivered(self, numbers: Collection[int]) -> bool:
        """Mark these messages as accepted by the broker.

        Returns False and marks none while the disk is busy.
        """
        with self._lock_unless_busy() as held:
            if held:
                self._mark_delivered(numbers)
            return held

    @contextmanager
    def connection(self) -> Iterator[sqlite3.Connection]:
        """Yield the writing connection. Keep the block short, because commits wait for it."""
        with self._lock:
            if self._db is None:
                raise CancelledError  # `problem` already reports this, and the caller tries again later.
            self._db.execute(f"PRAGMA synchronous = {'FULL' if self._durable else 'OFF'}")
            yield self._db

    @contextmanager
    def transaction(self, revision: int) -> Iterator[sqlite3.Connection]:
        """One short transaction on the file of this revision. `CancelledError` if it has been replaced."""
        with self.connection() as db, db:
            if revision != self.revision:
                raise CancelledError
            db.execute("BEGIN IMMEDIATE")
            yield db

    def take_in_salvage(self, lost_unsent: int) -> None:
        """Bring what is held in memory up to date with the rows that a salvage has added to the file."""
        with self.connection() as db:
            if self._current:
                self._current.read_messages(db)
            self.backlog = outbox.backlog(db)
            self._losses += Counter(unsent=lost_unsent)
            self.revision, self._rewind = self.revision + 1, True

    def notify(self, message: str) -> None:
        """Raise a `storage` warning."""
        with self._lock:
            self._notices.append(message)
            self._flush()

    def replace_file(self, cause: str, revision: int) -> None:
        """Set the damaged file aside and go on in a new one, unless that has happened since this revision."""
        with self._lock:
            if revision == self.revision:
                self._damage = cause
                self._flush()

    def close(self) -> None:
        self._upkeep.stop()
        with self._lock:
            self._flush()
            if self._batch.rows:
                log.error("%d messages were never recorded: %s", len(self._batch.rows), self._refusal)
            self._disconnect()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @contextmanager
    def _lock_unless_busy(self) -> Iterator[bool]:
        held = self._lock.acquire(timeout=0.05)
        try:
            yield held
        finally:
            if held:
                self._lock.release()

    def _record_next_run(self, row: RunRow, events: Sequence[Event]) -> None:
        self._flush()
        if self._db is None:
            raise self._no_new_run(self._refusal)
        rows = {number: new_row(number, event) for number, event in enumerate(events, self.last_number + 1)}
        try:
            Batch({row.run.name: row}, rows).write(self._db, version(self._db, self.path))
        except sqlite3.Error as error:
            raise self._no_new_run(explain(error, self.path)) from error
        self.last_number += len(rows)
        self.backlog += len(rows)

    def _no_new_run(self, cause: str | None) -> UnavailableError:
        return UnavailableError(f"no run was begun or ended, because {self.path} cannot be written: {cause}")

    def _add(self, row: Row) -> None:
        self.last_number = row.message.number
        self._batch.rows[self.last_number] = row
        self.backlog += 1

    def _add_event(self, event: Event) -> None:
        self._add(new_row(self.last_number + 1, event))
        if self._current and event.run == self._current.run.name and event.level != "info":
            self._current.open_events[event.id] = event

    def _write_mark(self, current: Current) -> None:
        if self._durable:
            with suppress(OSError):
                write_mark(self.path, current.run.name, current.next_seq)

    def _mark_delivered(self, numbers: Collection[int]) -> None:
        self._batch.delivered.update(numbers)
        self.backlog = max(0, self.backlog - len(numbers))
        if not self._refusal:
            # If a power cut loses these marks, the messages are only sent twice. So there is no need to sync.
            self._flush(synced=False)

    def _stored(self, after: int, count: int, skip: Collection[str]) -> list[Message]:
        found: list[tuple[int, Message | None]] = []
        try:
            with ExitStack() as stack:
                db = self._db or stack.enter_context(closing(open_to_read(self.path)))
                found.extend(outbox.queued(db, after, count, skip, self._batch.delivered))
        except (sqlite3.Error, OSError) as error:
            if is_damage(error) and self._db:
                self._damage = str(error)
                self._flush()
        if damaged := [number for number, message in found if message is None]:
            self._losses["unsent"] += len(damaged)
            self._notices.append(f"{len(damaged)} messages in the journal are damaged, and not published.")
            self._mark_delivered(damaged)
        return [message for _, message in found if message]

    def _flush(self, synced: bool = True) -> None:
        """Write the batch.

        A damaged file is replaced, and after any other error the batch stays in memory.
        """
        began = time.monotonic()
        try:
            try:
                self._write(synced)
            except (sqlite3.Error, UnicodeError) as error:
                if self._just_replaced or not is_damage(error):
                    if isinstance(error, sqlite3.IntegrityError) and not self._refusal:
                        self._upkeep.wake(check=True)
                    raise
                self._damage = str(error)
                self._write()
            if self._refusal:
                dropped = ", ".join(f"{count} {kind}" for kind, count in self._dropped.items())
                self._notices.append(f"The journal is being written again; lost: {dropped or 'nothing'}.")
                self._refusal, self._dropped, self._retry_at = None, Counter(), 0.0
                self._write()
                self._upkeep.wake()
        except (sqlite3.Error, OSError, UnicodeError) as error:
            cause = explain(error, self.path)
            if not self._refusal:
                self._notices.append(f"The journal cannot be written ({cause}). Results wait in memory.")
            self._refusal = cause
            self._disconnect()
            # Each attempt writes the whole buffer. Once that is large, attempts are spaced out.
            if len(self._batch.rows) > 100:
                self._retry_at = time.monotonic() + min(10 * (time.monotonic() - began), 5)
            self._announce()

    def _write(self, synced: bool = True) -> None:
        if self._db and not self.path.exists():
            self._damage = "it was removed"
        if self._damage:
            self._set_file_aside(self._damage)
        self._announce()
        self._db = self._db or open_to_write(self.path)
        level = "OFF" if not self._durable else "FULL" if synced or self._batch.rows else "NORMAL"
        self._db.execute(f"PRAGMA synchronous = {level}")
        self._batch = self._batch.write(self._db, version(self._db, self.path))
        if self._just_replaced:
            self._just_replaced = False
            self._upkeep.wake()
        (data_version,) = self._db.execute("PRAGMA data_version").fetchone()
        if self._data_version not in (None, data_version):  # Another process, such as `daqd move`, wrote.
            self.backlog = outbox.backlog(self._db)
        self._data_version = data_version
        if self._checkpoint_stale and self._current and self._durable:
            write_checkpoint(self.path, self._current.checkpoint())
            self._checkpoint_stale = False

    def _announce(self) -> None:
        """Turn notices into events, once there is a run for them to belong to."""
        while self._current and self._notices:
            message = self._notices.pop(0)
            log.warning("%s", message)
            # Simulation and replay have their own clock, so their notices take the latest result's time.
            source_time = None if self._current.run.source == "ni" else self._current.last_time
            seq, now = max(0, self._current.next_seq - 1), source_time or time.time()
            self._add_event(self._current.run.event(seq, now, "storage", "warning", message))

    def _set_file_aside(self, cause: str) -> None:
        # Renamed while still open, since closing would fold the log into the damaged file and delete it.
        self.path.parent.mkdir(parents=True, exist_ok=True)
        aside = set_aside(self.path, COMPANIONS)
        self._disconnect()
        self.revision += 1
        batch, self._just_replaced = self._batch, True
        batch.delivered &= batch.rows.keys()
        batch.damaged_state.clear()
        waiting = len(batch.rows) - len(batch.delivered)
        unsent, self.backlog, self._damage = max(0, self.backlog - waiting), waiting, None
        if aside.exists():
            fate = f" and is kept as {aside.name}. Every row that can be read is salvaged into a new one"
        else:
            self._losses += Counter(unsent=unsent)
            fate = f", with {unsent} messages not yet published" * bool(unsent) + ". A new one is begun"
        self._notices.insert(0, f"The journal was damaged ({cause}){fate}.")
        if self._current:
            self._checkpoint_stale = True
            self._current.copy_to(batch)
            waiting_ids = {row.event.id for row in batch.rows.values() if row.event}
            for event in self.open_events():
                if event.id not in waiting_ids:
                    self._add_event(event)

    def _disconnect(self) -> None:
        if self._db:
            self._db.close()
            self._db, self._data_version = None, -1
