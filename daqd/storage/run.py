"""The one reader of stored runs. It works from any thread or process, whether or not a daemon is writing."""

import json
import logging
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from daqd.config.places import ARCHIVE_FOLDER, JOURNAL_FILE, STAND_INS
from daqd.errors import InputError
from daqd.names import plain_name
from daqd.outcome import RunKey
from daqd.payloads import Event, Result, Sensor
from daqd.storage.batch import Message, RunRow
from daqd.storage.database import (
    MOVED_RUN_FILE,
    awaiting_salvage,
    is_damage,
    moved_note,
    open_to_read,
    version,
)
from daqd.storage.schema import (
    BANDS,
    TREND_COLUMNS,
    checksum,
    measurement_checksum,
    state_tables,
    trend_columns,
)

if TYPE_CHECKING:
    from daqd.recordings.archived import ArchivedRun
    from daqd.signals import Floats

log = logging.getLogger(__name__)

PAGE_ROWS = 1000
"""Rows that a stream reads in one transaction. No transaction is open while the caller handles them."""
FAR = 2**62
"""A `seq` or a time beyond any that is stored, for ranges with an open end."""
PAYLOAD = "number, crc, CAST(payload AS BLOB)"
LATEST = f"""
    SELECT {PAYLOAD} FROM channels JOIN messages ON number = latest
    WHERE channels.run = ? AND messages.run = channels.run AND channel = name ORDER BY channels.rowid"""
EVENTS = f"""
    SELECT {PAYLOAD} FROM events CROSS JOIN messages USING (run, number) WHERE run = ? AND channel IS NULL"""
_OWN = "trends.run = ?1 AND trends.channel = ?2 AND trends.seq <= ?3"
STRETCHES = f"""
    WITH RECURSIVE starts (seq, time, stage_code, sensor) AS (
        SELECT * FROM (SELECT seq, time, stage_code, sensor FROM trends WHERE {_OWN} ORDER BY seq LIMIT 1)
        UNION ALL
        SELECT next.seq, next.time, next.stage_code, next.sensor FROM starts CROSS JOIN trends AS next
        WHERE next.run = ?1 AND next.channel = ?2 AND next.seq = (
            SELECT seq FROM trends WHERE {_OWN} AND trends.seq > starts.seq
            AND (trends.stage_code IS NOT starts.stage_code OR trends.sensor IS NOT starts.sensor)
            ORDER BY seq LIMIT 1)),
    bounded AS (SELECT *, lead(seq, 1, ?3 + 1) OVER (ORDER BY seq) AS end_seq FROM starts)
    SELECT seq, time, stage_code, sensor,
        (SELECT max(seq) FROM trends WHERE run = ?1 AND channel = ?2 AND seq < end_seq),
        (SELECT count(*) FROM trends WHERE run = ?1 AND channel = ?2 AND seq >= bounded.seq AND seq < end_seq)
    FROM bounded"""
"""Finds each `Stretch` inside SQLite, so that the rows between two changes never become Python objects."""


@dataclass(frozen=True)
class RunRecord(RunKey):
    started: float
    settings_json: str
    """The settings in force at the daemon's latest start in this run."""
    snapshots: int
    last_time: float | None
    """Time of the latest result."""


class Span(NamedTuple):
    """A part of a run, by `seq` and by seconds since 1970. Both ends are included; None leaves one open."""

    first_seq: int | None = None
    last_seq: int | None = None
    start: float | None = None
    end: float | None = None


WHOLE = Span()


class Spectra(NamedTuple):
    seqs: list[int]
    top_hz: list[float]
    bands_db: "Floats"
    """Shaped (snapshots, bands): equal bands from 0 Hz to that snapshot's `top_hz`."""


class Stretch(NamedTuple):
    """Consecutive results of one channel that have the same stage and the same state of the sensor."""

    first_seq: int
    time: float
    """The time of the first result."""
    stage_code: int
    sensor: Sensor
    last_seq: int
    snapshots: int


def intact(rows: Iterable[tuple[Any, ...]]) -> Iterator[tuple[Any, ...]]:
    """Of rows that begin with PAYLOAD, those that pass their checksum."""
    for row in rows:
        if row[2] and checksum(row[2]) == row[1]:
            yield row
        else:
            log.warning("Message %s of the journal is damaged, and is left out", row[0])


def list_runs(state_dir: Path) -> "list[Run]":
    """Every run in a state folder, oldest first. A folder without a journal has none."""
    if state_dir.name in STAND_INS and state_dir.with_name(MOVED_RUN_FILE).exists():
        state_dir = state_dir.parent  # A moved run opens with or without `--simulate`.
    path = state_dir / JOURNAL_FILE
    for damaged in awaiting_salvage(path):
        _warn_once(f"{damaged} is not yet salvaged, so results may be missing. The daemon salvages it")
    if not path.exists():
        return []
    with _reading(path) as db:
        if not version(db, path):
            return []
        rows = db.execute(
            """SELECT runs.*, coalesce(max(seq) + 1, 0), max(time)
            FROM runs LEFT JOIN channels ON channels.run = id LEFT JOIN messages ON number = latest
            GROUP BY id ORDER BY id"""
        )
        runs = []
        for run_id, *columns, snapshots, last_time in rows:
            if not (row := RunRow.verified(run_id, *columns)):
                _warn_once(f"The record of run number {run_id} is damaged, so its settings are not known")
                row = row_from_messages(db, run_id)
            if row:
                fields = (row.run.name, row.run.rig, row.run.source, row.started, row.settings_json)
                record = RunRecord(*fields, snapshots, last_time)
                runs.append(Run(state_dir, run_id, record))
        return runs


@contextmanager
def connected_runs(state_dir: Path) -> "Iterator[list[Run]]":
    """Like `list_runs`, but within the block all runs read through one connection and one transaction.

    Use it to read many runs, since connecting for each query would then take most of the time.
    """
    if not (runs := list_runs(state_dir)):
        yield []
        return
    with closing(open_to_read(runs[0].state_dir / JOURNAL_FILE)) as db:
        db.execute("BEGIN")
        present = {run_id for (run_id,) in db.execute("SELECT id FROM runs")}
        yield [replace(run, connection=db) for run in runs if run.id in present]


def row_from_messages(db: sqlite3.Connection, run_id: int) -> RunRow | None:
    """A run as its first intact message describes it."""
    query = f"SELECT {PAYLOAD} FROM messages WHERE run = ? ORDER BY seq, number"
    with closing(db.execute(query, (run_id,))) as rows:
        return next((RunRow.from_message(run_id, row[2]) for row in intact(rows)), None)


@cache
def _warn_once(message: str) -> None:
    log.warning("%s", message)


@dataclass(frozen=True)
class Run:
    """One run in the journal and the waveform archive. It holds nothing open between calls.

    `record` is as it was when the run was opened. The methods read what is stored when they are called.
    """

    state_dir: Path
    id: int
    """The run's number in the journal's tables."""
    record: RunRecord = field(compare=False)
    connection: sqlite3.Connection | None = field(default=None, compare=False, repr=False)
    """Set by `connected_runs`. Without it, each query opens and closes a connection of its own."""

    @staticmethod
    def open(state_dir: Path, name: str | None = None) -> "Run":
        """The run of that name, or the current one."""
        runs = list_runs(state_dir)
        if not runs:
            raise InputError(
                f"{state_dir / JOURNAL_FILE} holds no run yet: check state_dir, or add --simulate"
            )
        for run in reversed(runs):
            if name in (None, run.name):
                return run
        if (note := moved_note(state_dir, plain_name(str(name), "-"))).exists():
            folder = note.read_text(encoding="utf-8").strip()
            raise InputError(f"run {name} was moved to {folder}: open it there with --set state_dir={folder}")
        raise InputError(f"there is no run {name!r}; the latest are {', '.join(r.name for r in runs[-10:])}")

    @property
    def name(self) -> str:
        return self.record.name

    @property
    def settings(self) -> dict[str, Any]:
        """The settings in force at the daemon's latest start in this run, as plain values."""
        return dict(json.loads(self.record.settings_json))

    def bearings(self, channel: str) -> list[str]:
        """The bearings that the run's settings give for an accelerometer: its own, or else the machine's."""
        settings = self.settings
        own = {each["name"]: each.get("bearing") for each in settings.get("channels", ())}.get(channel)
        return list(own or filter(None, [settings.get("machine", {}).get("bearing")]))

    @property
    def waveform_folder(self) -> Path:
        return self.state_dir / ARCHIVE_FOLDER / self.name

    def waveforms(self) -> "ArchivedRun":
        from daqd.recordings.archived import ArchivedRun

        return ArchivedRun(self.waveform_folder)

    def latest(self) -> list[Result]:
        """The newest result of each channel, in the order of the channels."""
        return [Result.model_validate_json(row[2]) for row in intact(self._rows(LATEST))]

    def channels(self) -> list[str]:
        return [name for (name,) in self._rows("SELECT name FROM channels WHERE run = ? ORDER BY rowid")]

    def events(self) -> list[Event]:
        """In the order of their snapshots, and within one in the order of their recording."""
        rows = self._rows(f"{EVENTS} ORDER BY seq, number")
        return [Event.model_validate_json(row[2]) for row in intact(rows)]

    def results(self, span: Span = WHOLE, channel: str | None = None) -> Iterator[bytes]:
        """Results as the JSON that was published, in order, streamed."""
        return (row[2] for row in self._entries(span, "AND channel = coalesce(?, channel)", channel))

    def process(self, span: Span = WHOLE) -> Iterator[bytes]:
        """Process values as the JSON that was published, in order, streamed."""
        no_event = "NOT EXISTS (SELECT 1 FROM events WHERE run = messages.run AND number = messages.number)"
        return (row[2] for row in self._entries(span, f"AND channel IS NULL AND {no_event}"))

    def result(self, channel: str, seq: int) -> Result | None:
        found = list(self.results(Span(seq, seq), channel))
        return Result.model_validate_json(found[-1]) if found else None

    def messages(self, span: Span = WHOLE) -> Iterator[Message]:
        """Every kind of message with its topic, in order, streamed."""
        return (Message.stored(row[0], row[2]) for row in self._entries(span, ""))

    def measurements(self, first_seq: int = 0) -> Iterator[tuple[int, bytes]]:
        """Each intact measurement with its `seq`, in order, streamed. Format 1 stored none."""
        query = f"""
            SELECT seq, crc, CAST(value AS BLOB) FROM measurements
            WHERE run = ? AND seq >= ? ORDER BY seq LIMIT {PAGE_ROWS}"""
        if self._version() == 1:
            return
        while rows := self._rows(query, first_seq):
            for seq, crc, value in rows:
                if value is not None and measurement_checksum(self.name, seq, value) == crc:
                    yield seq, value
                else:
                    log.warning("The measurement of snapshot %s is damaged, and is left out", seq)
            first_seq = max(first_seq, rows[-1][0]) + 1

    def trend(
        self, channel: str, columns: Sequence[str] = TREND_COLUMNS, first_seq: int = 0, last_seq: int = FAR
    ) -> dict[str, tuple[Any, ...]]:
        """Some of TREND_COLUMNS by name, in the order of `seq`, with None for null."""
        if unknown := set(columns) - set(TREND_COLUMNS):
            raise InputError(f"no trend is kept of {', '.join(sorted(unknown))}")
        stored = trend_columns(self._version())
        selected = [name if name in stored else "NULL" for name in columns]
        rows = self._series("trends", selected, channel, first_seq, last_seq)
        return dict(zip(columns, zip(*rows, strict=True) if rows else [()] * len(columns), strict=True))

    def stretches(self, channel: str, last_seq: int = FAR) -> list[Stretch]:
        return [Stretch._make(row) for row in self._rows(STRETCHES, channel, last_seq)]

    def named_parts(self, channel: str, first_seq: int, last_seq: int) -> list[tuple[str, int, int]]:
        """Each part that these results name, with how many do and the first one's `seq`; commonest first."""
        query = """
            SELECT fault, count(*), min(seq) FROM trends WHERE run = ? AND channel = ? AND seq BETWEEN ? AND ?
            AND fault NOT IN ('none', 'unclear') GROUP BY fault ORDER BY 2 DESC"""
        return self._rows(query, channel, first_seq, last_seq)

    def spectra(self, channel: str, first_seq: int = 0, last_seq: int = FAR) -> Spectra:
        import numpy as np

        rows = self._series("spectra", ("seq", "top_hz", "bands"), channel, first_seq, last_seq)
        rows = [row for row in rows if isinstance(row[2], bytes) and len(row[2]) == 2 * BANDS]
        bands = np.frombuffer(b"".join(row[2] for row in rows), "<f2").astype(np.float32)
        return Spectra([row[0] for row in rows], [row[1] for row in rows], bands.reshape(-1, BANDS))

    def state(self) -> dict[str, bytes]:
        """The intact entries of the run's stored state."""
        return {
            key: value
            for table in reversed(state_tables(self._version()))
            for key, crc, value in self._rows(
                f"SELECT key, crc, CAST(value AS BLOB) FROM {table} WHERE run = ?"
            )
            if checksum(value or b"", str(key)) == crc
        }

    def _series(self, table: str, columns: Sequence[str], *place: object) -> list[tuple[Any, ...]]:
        query = f"SELECT {', '.join(columns)} FROM {table} WHERE run = ? AND channel = ?"
        return self._rows(f"{query} AND seq BETWEEN ? AND ? ORDER BY seq", *place)

    def _entries(self, span: Span, condition: str, *values: object) -> Iterator[tuple[Any, ...]]:
        """Stream the messages that were stored at the call.

        Later ones are left out, so the stream always ends.
        """
        widest = (-FAR, FAR) * 2
        first_seq, *bounds = [
            far if bound is None else bound for bound, far in zip(span, widest, strict=True)
        ]
        [(newest,)] = self._rows("SELECT (SELECT max(number) FROM messages) FROM runs WHERE id = ?")
        query = f"""
            SELECT {PAYLOAD}, seq FROM messages
            WHERE run = ? AND (seq, number) > (?, ?) AND number <= ? AND seq <= ? AND time BETWEEN ? AND ?
            {condition} ORDER BY seq, number LIMIT {PAGE_ROWS}"""
        after = (first_seq, -FAR)
        while rows := self._rows(query, *after, newest, *bounds, *values):
            yield from intact(rows)
            # A damaged index could return earlier rows again, which would make the stream endless.
            if len(rows) < PAGE_ROWS or (rows[-1][3], rows[-1][0]) <= after:
                return
            after = (rows[-1][3], rows[-1][0])

    def _version(self) -> int:
        path = self.state_dir / JOURNAL_FILE
        with _reading(path, self.connection) as db:
            return version(db, path)

    def _rows(self, query: str, *values: object) -> list[tuple[Any, ...]]:
        """Run a query whose first parameter is the run's id."""
        with _reading(self.state_dir / JOURNAL_FILE, self.connection) as db:
            if not db.in_transaction:
                db.execute("BEGIN")
            if not db.execute("SELECT 1 FROM runs WHERE id = ?", (self.id,)).fetchone():
                raise InputError(f"run {self.name} left {self.state_dir} while it was being read")
            return db.execute(query, (self.id, *values)).fetchall()


@contextmanager
def _reading(path: Path, connection: sqlite3.Connection | None = None) -> Iterator[sqlite3.Connection]:
    """Yield the given connection or a temporary one, and turn its errors into `InputError`."""
    try:
        with nullcontext(connection) if connection else closing(open_to_read(path)) as db:
            yield db
    except (sqlite3.Error, OSError, UnicodeError) as error:
        remedy = ". The daemon salvages a damaged journal when it starts" * is_damage(error)
        raise InputError(f"cannot read the journal {path}: {error}{remedy}") from error
