"""Changes that wait to be written to the journal in one transaction.

While the disk cannot be written, they accumulate here.
"""

import json
import sqlite3
from collections import Counter
from dataclasses import dataclass, field
from itertools import product
from typing import Any, NamedTuple

from pydantic_core import from_json

from daqd.outcome import Outcome, RunKey
from daqd.payloads import Entry, Event, Process, Result
from daqd.storage.schema import (
    RUN_ID,
    TREND_COLUMNS,
    checksum,
    measurement_checksum,
    state_tables,
    trend_columns,
)


class Message(NamedTuple):
    """A result, a snapshot's process values or an event, as it is published."""

    number: int
    """Its place in the journal."""
    topic: str
    """Without the configured prefix."""
    payload: bytes

    @classmethod
    def stored(cls, number: int, payload: bytes) -> "Message":
        """The topic is made from the payload, since only that has a checksum."""
        fields = json.loads(payload)
        return cls(number, topic_of(_type_of(fields), fields["rig"], fields.get("channel")), payload)


@dataclass(frozen=True)
class RunRow:
    """A row of the table `runs`."""

    id: int
    """A new run gets at least this id, so that lower ids stay free for runs that are salvaged later."""
    run: RunKey
    settings_json: str
    started: float

    @classmethod
    def verified(cls, run_id: int, *columns: Any) -> "RunRow | None":
        """From the stored columns; None if they fail their checksum."""
        name, rig, source, settings_json, started, crc = columns
        if not isinstance(started, int | float):
            return None
        row = cls(run_id, RunKey(name, rig, source), settings_json, float(started))
        return row if row.columns()[-1] == crc else None

    @classmethod
    def from_message(cls, run_id: int, payload: bytes) -> "RunRow":
        """Rebuild the row from the run's first message, which gives everything but the settings."""
        entry = Entry.model_validate_json(payload)
        return cls(run_id, RunKey(entry.run, entry.rig, entry.source), "{}", entry.time.timestamp())

    def columns(self) -> tuple[object, ...]:
        """The values of the columns after `id`. The last is the checksum of the others."""
        fields = (self.run.name, self.run.rig, self.run.source, self.settings_json, float(self.started))
        return (*fields, checksum(" ".join(map(str, fields)).encode()))


def topic_of(kind: type[Entry], rig: str, channel: str | None = None) -> str:
    """Where entries of this type go. Only results have a topic for each channel."""
    return f"{rig}/{channel}/result" if kind is Result else f"{rig}/{'event' if kind is Event else 'process'}"


def _type_of(fields: dict[str, Any]) -> type[Entry]:
    return Event if "kind" in fields else Process if "readings" in fields else Result


class Row(NamedTuple):
    """A message with the values that the journal's other tables need of it."""

    message: Message
    run: str
    seq: int
    time: float
    channel: str | None = None
    trend: tuple[object, ...] = ()
    spectrum: tuple[float, bytes] | None = None
    event: Event | None = None


def new_row(number: int, entry: Entry, spectrum: tuple[float, bytes] | None = None) -> Row:
    return _row(number, entry, entry.model_dump_json().encode(), spectrum)


def stored_row(number: int, payload: bytes) -> Row:
    """The row of a payload that was stored before, which stays as it is to the byte."""
    return _row(number, _type_of(from_json(payload)).model_validate_json(payload), payload, None)


def _row(number: int, entry: Entry, payload: bytes, spectrum: tuple[float, bytes] | None) -> Row:
    time = entry.time.timestamp()
    place = (entry.run, entry.seq, time)
    message = Message(number, topic_of(type(entry), entry.rig, getattr(entry, "channel", None)), payload)
    if not isinstance(entry, Result):
        return Row(message, *place, event=entry if isinstance(entry, Event) else None)
    trend = tuple(time if name == "time" else getattr(entry, name) for name in TREND_COLUMNS)
    return Row(message, *place, entry.channel, trend, spectrum)


def spectrum_of(outcome: Outcome, channel: str) -> tuple[float, bytes] | None:
    bands = outcome.spectra_db.get(channel)
    return None if bands is None else (outcome.top_hz, bands.astype("<f2").tobytes())


@dataclass
class Batch:
    runs: dict[str, RunRow] = field(default_factory=dict)
    rows: dict[int, Row] = field(default_factory=dict)
    state: dict[tuple[str, str], bytes | None] = field(default_factory=dict)
    """By run and key. Only the newest value of each is held, so its size is bounded."""
    measurements: dict[tuple[str, int], bytes] = field(default_factory=dict)
    """By run and `seq`."""
    damaged_state: list[tuple[str, int]] = field(default_factory=list)
    """The table and row id of entries that failed their checksum."""
    acknowledged: dict[str, float] = field(default_factory=dict)
    delivered: set[int] = field(default_factory=set)

    def shed(self, limit: int) -> tuple[Counter[str], int]:
        """Drop the oldest results, and then events, until `limit` rows remain.

        Returns the number dropped of each kind, and how many of them had not been published.
        """
        lost: Counter[str] = Counter()
        unsent = 0
        while len(self.rows) > limit:
            results = (number for number, row in self.rows.items() if not row.event)
            number = next(results, next(iter(self.rows)))
            lost["events" if self.rows.pop(number).event else "results"] += 1
            unsent += number not in self.delivered
            self.delivered.discard(number)
        while len(self.measurements) > limit:
            del self.measurements[next(iter(self.measurements))]
            lost["measurements"] += 1
        return lost, unsent

    def write(self, db: sqlite3.Connection, version: int) -> "Batch":
        """Store everything in one transaction. Returns what the file's older format cannot hold yet."""
        with db:
            db.execute("BEGIN IMMEDIATE")
            for name, run in self.runs.items():
                new_id = "max(?, (SELECT coalesce(max(id), 0) + 1 FROM runs))"
                db.execute(
                    f"REPLACE INTO runs VALUES (coalesce(nullif({RUN_ID}, 0), {new_id}), ?, ?, ?, ?, ?, ?)",
                    (name, run.id, *run.columns()),
                )
            for row in self.rows.values():
                insert_message(db, row, version)
            if version > 1:
                for (name, seq), value in self.measurements.items():
                    db.execute(
                        f"REPLACE INTO measurements VALUES ({RUN_ID}, ?, ?, ?)",
                        (name, seq, measurement_checksum(name, seq, value), value),
                    )
            self.write_state(db, version)
            db.executemany(
                "UPDATE events SET open = 0, acknowledged = ? WHERE open AND id = ?",
                [(time, event_id) for event_id, time in self.acknowledged.items()],
            )
            db.executemany("DELETE FROM outbox WHERE number = ?", [(number,) for number in self.delivered])
        return Batch() if version > 1 else Batch(measurements=self.measurements)

    def write_state(self, db: sqlite3.Connection, version: int) -> None:
        for table, rowid in self.damaged_state:
            db.execute(f"INSERT INTO damaged_state SELECT * FROM {table} WHERE rowid = ?", (rowid,))
            db.execute(f"DELETE FROM {table} WHERE rowid = ?", (rowid,))
        for table, ((run, key), value) in product(state_tables(version), self.state.items()):
            if value is None:
                db.execute(f"DELETE FROM {table} WHERE run = {RUN_ID} AND key = ?", (run, key))
            else:
                db.execute(
                    f"REPLACE INTO {table} VALUES ({RUN_ID}, ?, ?, ?)",
                    (run, key, checksum(value, key), value),
                )


def insert_message(
    db: sqlite3.Connection, row: Row, version: int, is_unsent: bool = True, acknowledged: float | None = None
) -> None:
    number, topic, payload = row.message
    db.execute(
        f"INSERT INTO messages VALUES (?, {RUN_ID}, ?, ?, ?, ?, ?)",
        (number, row.run, row.seq, row.time, row.channel, checksum(payload), payload.decode()),
    )
    if is_unsent:
        db.execute("INSERT INTO outbox VALUES (?, ?)", (number, topic))
    if row.event:
        is_open = row.event.level != "info" and acknowledged is None
        db.execute(
            f"INSERT INTO events VALUES ({RUN_ID}, ?, ?, ?, ?)",
            (row.run, number, row.event.id, is_open, acknowledged),
        )
    if row.channel is None:
        return
    place = (row.run, row.channel)
    trend = row.trend[: len(trend_columns(version))]
    db.execute(f"REPLACE INTO trends VALUES ({RUN_ID}, ?{', ?' * len(trend)})", (*place, *trend))
    db.execute(
        f"INSERT INTO channels VALUES ({RUN_ID}, ?, ?) "
        "ON CONFLICT (run, name) DO UPDATE SET latest = excluded.latest "
        "WHERE NOT EXISTS (SELECT 1 FROM messages WHERE number = channels.latest AND seq > ?)",
        (*place, number, row.seq),
    )
    if row.spectrum:
        db.execute(f"REPLACE INTO spectra VALUES ({RUN_ID}, ?, ?, ?, ?)", (*place, row.seq, *row.spectrum))
