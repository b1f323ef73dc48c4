"""Changes on their way into the journal: one transaction's worth, or a buffer while the disk refuses them."""

import json
import sqlite3
from collections import Counter
from dataclasses import dataclass, field
from itertools import product
from typing import NamedTuple

from daqd.outcome import Outcome, Run
from daqd.payloads import Event, Result
from daqd.storage.schema import (
    RUN_ID,
    TREND_COLUMNS,
    checksum,
    measurement_checksum,
    run_checksum,
    state_tables,
    trend_columns,
)


class Message(NamedTuple):
    """A result or an event as it is published."""

    number: int
    """Its place in the journal."""
    topic: str
    """Without the configured prefix."""
    payload: bytes

    @classmethod
    def stored(cls, number: int, payload: bytes) -> "Message":
        """The topic is made from the payload, since only that has a checksum."""
        fields = json.loads(payload)
        return cls(number, topic_of(fields["rig"], None if "kind" in fields else fields["channel"]), payload)


def topic_of(rig: str, channel: str | None) -> str:
    """Where a channel's results go, or with no channel the rig's events."""
    return f"{rig}/event" if channel is None else f"{rig}/{channel}/result"


class Row(NamedTuple):
    message: Message
    run: str
    seq: int
    time: float
    channel: str | None = None
    trend: tuple[object, ...] = ()
    spectrum: tuple[float, bytes] | None = None
    event: Event | None = None


def result_row(number: int, result: Result, outcome: Outcome) -> Row:
    time, bands = result.time.timestamp(), outcome.spectra_db.get(result.channel)
    return Row(
        Message(number, topic_of(result.rig, result.channel), result.model_dump_json().encode()),
        result.run,
        result.seq,
        time,
        result.channel,
        tuple(time if name == "time" else getattr(result, name) for name in TREND_COLUMNS),
        None if bands is None else (outcome.top_hz, bands.astype("<f2").tobytes()),
    )


def event_row(number: int, event: Event) -> Row:
    message = Message(number, topic_of(event.rig, None), event.model_dump_json().encode())
    return Row(message, event.run, event.seq, event.time.timestamp(), event=event)


@dataclass
class Batch:
    runs: dict[str, tuple[Run, str, float]] = field(default_factory=dict)
    """By name: the run, its settings and its start."""
    rows: dict[int, Row] = field(default_factory=dict)
    state: dict[tuple[str, str], bytes | None] = field(default_factory=dict)
    """By run and key. Only the newest value counts, so this never has to be cut."""
    measurements: dict[tuple[str, int], bytes] = field(default_factory=dict)
    """By run and `seq`."""
    damaged_state: list[int] = field(default_factory=list)
    """Row ids of entries that failed their checksum."""
    acknowledged: dict[str, float] = field(default_factory=dict)
    delivered: set[int] = field(default_factory=set)

    def shed(self, limit: int) -> tuple[Counter[str], int]:
        """Drop the oldest results, then events, down to `limit`. Counts them by kind, and the unsent."""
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
        """Store all of it, or nothing. Returns what has to wait because the file's format is too old."""
        with db:
            db.execute("BEGIN IMMEDIATE")
            for run, settings_json, started in self.runs.values():
                fields = (run.name, run.rig, run.source, settings_json, float(started))
                db.execute(
                    f"REPLACE INTO runs VALUES (nullif({RUN_ID}, 0), ?, ?, ?, ?, ?, ?)",
                    (run.name, *fields, run_checksum(*fields)),
                )
            for row in self.rows.values():
                _insert(db, row, version)
            if version > 1:
                for (name, seq), value in self.measurements.items():
                    db.execute(
                        f"REPLACE INTO measurements VALUES ({RUN_ID}, ?, ?, ?)",
                        (name, seq, measurement_checksum(name, seq, value), value),
                    )
            self._write_state(db, version)
            db.executemany(
                "UPDATE events SET open = 0, acknowledged = ? WHERE open AND id = ?",
                [(time, event_id) for event_id, time in self.acknowledged.items()],
            )
            db.executemany("DELETE FROM outbox WHERE number = ?", [(number,) for number in self.delivered])
        return Batch() if version > 1 else Batch(measurements=self.measurements)

    def _write_state(self, db: sqlite3.Connection, version: int) -> None:
        for rowid in self.damaged_state:
            db.execute("INSERT INTO damaged_state SELECT * FROM state WHERE rowid = ?", (rowid,))
            db.execute("DELETE FROM state WHERE rowid = ?", (rowid,))
        for table, ((run, key), value) in product(state_tables(version), self.state.items()):
            if value is None:
                db.execute(f"DELETE FROM {table} WHERE run = {RUN_ID} AND key = ?", (run, key))
            else:
                db.execute(
                    f"REPLACE INTO {table} VALUES ({RUN_ID}, ?, ?, ?)",
                    (run, key, checksum(value, key), value),
                )


def _insert(db: sqlite3.Connection, row: Row, version: int) -> None:
    number, topic, payload = row.message
    db.execute(
        f"INSERT INTO messages VALUES (?, {RUN_ID}, ?, ?, ?, ?, ?)",
        (number, row.run, row.seq, row.time, row.channel, checksum(payload), payload.decode()),
    )
    db.execute("INSERT INTO outbox VALUES (?, ?)", (number, topic))
    if row.event:
        is_open = row.event.level != "info"
        db.execute(
            f"INSERT INTO events VALUES ({RUN_ID}, ?, ?, ?, NULL)", (row.run, number, row.event.id, is_open)
        )
        return
    place = (row.run, row.channel)
    trend = row.trend[: len(trend_columns(version))]
    db.execute(f"REPLACE INTO trends VALUES ({RUN_ID}, ?{', ?' * len(trend)})", (*place, *trend))
    db.execute(
        f"INSERT INTO channels VALUES ({RUN_ID}, ?, ?) "
        "ON CONFLICT (run, name) DO UPDATE SET latest = excluded.latest",
        (*place, number),
    )
    if row.spectrum:
        db.execute(f"REPLACE INTO spectra VALUES ({RUN_ID}, ?, ?, ?, ?)", (*place, row.seq, *row.spectrum))
