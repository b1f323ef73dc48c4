"""The record of every result and event, the monitor's state, and the queue for the broker."""

import logging
import sqlite3
import threading
import time
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Self

from daqd.outcome import Outcome, Run
from daqd.payloads import Event, Result
from daqd.storage.batch import Message, Row, event_row, result_row
from daqd.storage.checkpoint import BASELINE_KEYS, write_checkpoint, write_mark
from daqd.storage.database import explain, is_damage, open_to_read, open_to_write, version
from daqd.storage.durable import set_aside
from daqd.storage.recovery import Current, recover
from daqd.storage.run import PAYLOAD, intact
from daqd.storage.upkeep import Upkeep

log = logging.getLogger(__name__)

BUFFER_MESSAGES = 10_000
"""What memory holds while the disk refuses writes: 55 hours of three channels."""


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
        """Rises whenever the stored past changes, which makes what was read from the file out of date."""
        self._current, self._number, self._batch = found.current, found.last_number, found.repairs
        self._damage, self._checkpoint_stale = found.damage, found.checkpoint_stale
        self._notices = found.notices
        self._refusal: str | None = None
        self._retry_at = 0.0
        self._just_replaced = False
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

    def current_run(self) -> Run | None:
        return self._current.run if self._current else None

    def open_events(self) -> list[Event]:
        """The current run's warnings and alarms that nobody has acknowledged."""
        return list(self._current.open_events.values()) if self._current else []

    def state(self, run: Run) -> dict[str, bytes]:
        """The state of the current run. `StoredRun` has that of any other."""
        return dict(self._current.state) if self._current and self._current.run.name == run.name else {}

    def start_run(self, run: Run, settings_json: str, time: float) -> None:
        """Begin a run under an unused name. Given the current run's name, only note its rig and settings."""
        with self._lock:
            if self._current and self._current.run.name == run.name:
                self._current.run, self._current.settings_json = run, settings_json
            else:
                self._current = Current(run, settings_json, time)
                self._write_mark(self._current)
            self._batch.runs[run.name] = (run, settings_json, self._current.started)
            self._checkpoint_stale = True
            self._flush()

    def commit(self, run: Run, outcome: Outcome) -> None:
        """Record all of the outcome in one transaction, or keep it in memory until the disk allows that."""
        with self._lock:
            self._batch.state.update({(run.name, key): value for key, value in outcome.state.items()})
            for result in outcome.results:
                self._add(result_row(self._number + 1, result, outcome))
            if outcome.measurement is not None and outcome.results:
                self._batch.measurements[run.name, outcome.results[0].seq] = outcome.measurement
            for event in outcome.events:
                self._add_event(event)
            current = self._current if self._current and self._current.run.name == run.name else None
            if current:
                current.apply(outcome)
                self._checkpoint_stale |= any(key.startswith(BASELINE_KEYS) for key in outcome.state)
            if time.monotonic() >= self._retry_at:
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
        """The next messages to publish after that number, leaving out the topics in `skip`.

        None while another thread waits for the disk, so that the caller can attend to urgent things.
        """
        with self._briefly() as held:
            if not held:
                return None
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
        """Note what the broker accepted. False, with nothing noted, while the disk is busy."""
        with self._briefly() as held:
            if held:
                self._mark_delivered(numbers)
            return held

    @contextmanager
    def connection(self) -> Iterator[sqlite3.Connection]:
        """Lend the writing connection for one short transaction. Commits wait meanwhile."""
        with self._lock:
            if self._db is None:
                raise OSError(self._refusal)
            self._db.execute(f"PRAGMA synchronous = {'FULL' if self._durable else 'OFF'}")
            yield self._db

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
    def _briefly(self) -> Iterator[bool]:
        held = self._lock.acquire(timeout=0.05)
        try:
            yield held
        finally:
            if held:
                self._lock.release()

    def _add(self, row: Row) -> None:
        self._number = row.message.number
        self._batch.rows[self._number] = row
        self.backlog += 1

    def _add_event(self, event: Event) -> None:
        self._add(event_row(self._number + 1, event))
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
            # A mark that a power cut loses costs only a duplicate, so it need not wait for the disk.
            self._flush(synced=False)

    def _stored(self, after: int, count: int, skip: Collection[str]) -> list[Message]:
        query = f"""
            SELECT {PAYLOAD} FROM outbox JOIN messages USING (number)
            WHERE number > ? AND topic NOT IN ({", ".join("?" * len(skip))}) ORDER BY number"""
        messages: list[Message] = []
        damaged: list[int] = []
        try:
            with ExitStack() as stack:
                db = self._db or stack.enter_context(closing(open_to_read(self.path)))
                for row in stack.enter_context(closing(db.execute(query, (after, *skip)))):
                    if row[0] in self._batch.delivered:
                        continue
                    if not any(intact([row])):
                        damaged.append(row[0])
                        continue
                    messages.append(Message.stored(row[0], row[2]))
                    if len(messages) == count:
                        break
        except (sqlite3.Error, OSError) as error:
            if is_damage(error) and self._db:
                self._damage = str(error)
                self._flush()
        if damaged:
            self._losses["unsent"] += len(damaged)
            self._notices.append(
                f"{len(damaged)} messages in the journal are damaged, and are not published."
            )
            self._mark_delivered(damaged)
        return messages

    def _flush(self, synced: bool = True) -> None:
        began = time.monotonic()
        try:
            try:
                self._write(synced)
            except (sqlite3.Error, UnicodeError) as error:
                if self._just_replaced or not is_damage(error):
                    if isinstance(error, sqlite3.IntegrityError) and not self._refusal:
                        self._upkeep.check_soon()
                    raise
                self._damage = str(error)
                self._write()
            if self._refusal:
                dropped = ", ".join(f"{count} {kind}" for kind, count in self._dropped.items())
                self._notices.append(f"The journal is being written again; lost: {dropped or 'nothing'}.")
                self._refusal, self._dropped, self._retry_at = None, Counter(), 0.0
                self._write()
        except (sqlite3.Error, OSError, UnicodeError) as error:
            cause = explain(error, self.path)
            if not self._refusal:
                self._notices.append(f"The journal cannot be written ({cause}). Results wait in memory.")
            self._refusal = cause
            self._disconnect()
            # Each attempt writes the whole buffer, so at speed the attempts are spaced out.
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
        self._just_replaced = False
        if self._checkpoint_stale and self._current and self._durable:
            write_checkpoint(self.path, self._current.checkpoint())
            self._checkpoint_stale = False

    def _announce(self) -> None:
        """Turn notices into events, once there is a run for them to belong to."""
        while self._current and self._notices:
            message = self._notices.pop(0)
            log.warning("%s", message)
            seq, now = max(0, self._current.next_seq - 1), self._current.last_time or time.time()
            self._add_event(self._current.run.event(seq, now, "storage", "warning", message))

    def _set_file_aside(self, cause: str) -> None:
        # Renamed while still open, since closing would fold the log into the damaged file and delete it.
        self.path.parent.mkdir(parents=True, exist_ok=True)
        aside = set_aside(self.path, ("-wal", "-shm"))
        self._disconnect()
        self.revision += 1
        batch, self._just_replaced = self._batch, True
        batch.delivered &= batch.rows.keys()
        batch.damaged_state.clear()
        waiting = len(batch.rows) - len(batch.delivered)
        unsent, self.backlog, self._damage = max(0, self.backlog - waiting), waiting, None
        self._losses += Counter(unsent=unsent)
        self._notices.insert(
            0,
            f"The journal was damaged ({cause}){f' and is kept as {aside.name}' * aside.exists()}"
            f"{f', with {unsent} messages not yet published' * bool(unsent)}. A new one is begun.",
        )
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
            self._db = None
