"""Read-only questions to the journal, from any thread or process, whether or not a daemon is writing."""

import logging
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from daqd.errors import InputError
from daqd.outcome import Run
from daqd.payloads import Event, Result
from daqd.storage.batch import Message
from daqd.storage.database import RUN_ID, TREND_COLUMNS, checksum, open_to_read, version

if TYPE_CHECKING:
    from daqd.signals import Floats

log = logging.getLogger(__name__)

BANDS = 128
PAYLOAD = "number, crc, CAST(payload AS BLOB)"
LATEST = f"""
    SELECT {PAYLOAD} FROM channels JOIN messages ON number = latest
    WHERE channels.run = {RUN_ID} ORDER BY channels.rowid"""
EVENTS = f"SELECT {PAYLOAD} FROM events JOIN messages USING (number) WHERE events.run = {RUN_ID}"


@dataclass(frozen=True)
class RunRecord(Run):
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


def intact(rows: Iterable[tuple[Any, ...]]) -> Iterator[tuple[Any, ...]]:
    """Of rows that begin with PAYLOAD, those that pass their checksum."""
    for row in rows:
        if row[2] and checksum(row[2]) == row[1]:
            yield row
        else:
            log.warning("Message %s of the journal is damaged, and is left out", row[0])


class History:
    """Holds nothing open between calls. A journal that does not exist yet has no runs."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def runs(self) -> list[RunRecord]:
        """Every run, oldest first."""
        rows = self._rows(
            """SELECT runs.name, rig, source, started, settings, coalesce(max(seq) + 1, 0), max(time)
            FROM runs LEFT JOIN channels ON channels.run = id LEFT JOIN messages ON number = latest
            GROUP BY id ORDER BY id"""
        )
        return [RunRecord(*row) for row in rows]

    def run(self, name: str | None = None) -> RunRecord:
        """The run of that name, or the current one."""
        runs = self.runs()
        if not runs:
            raise InputError(f"{self.path} holds no run yet: check state_dir, or add --simulate")
        for run in reversed(runs):
            if name in (None, run.name):
                return run
        raise InputError(f"there is no run {name!r}; the latest are {', '.join(r.name for r in runs[-10:])}")

    def latest(self, run: str) -> list[Result]:
        """The newest result of each channel, in the order of the channels."""
        return [Result.model_validate_json(row[2]) for row in intact(self._rows(LATEST, run))]

    def channels(self, run: str) -> list[str]:
        rows = self._rows(f"SELECT name FROM channels WHERE run = {RUN_ID} ORDER BY rowid", run)
        return [name for (name,) in rows]

    def events(self, run: str, only_open: bool = False) -> list[Event]:
        """In the order of their recording. Open ones are warnings and alarms not yet acknowledged."""
        rows = self._rows(f"{EVENTS} AND open >= ? ORDER BY events.number", run, only_open)
        return [Event.model_validate_json(row[2]) for row in intact(rows)]

    def results(self, run: str, span: Span = WHOLE, channel: str | None = None) -> Iterator[bytes]:
        """Results as the JSON that was published, in order, streamed."""
        return (row[2] for row in self._entries(run, span, "AND channel = coalesce(?, channel)", channel))

    def result(self, run: str, channel: str, seq: int) -> Result | None:
        found = list(self.results(run, Span(seq, seq), channel))
        return Result.model_validate_json(found[-1]) if found else None

    def messages(self, run: str, span: Span = WHOLE) -> Iterator[Message]:
        """Results and events with their topics, in order, streamed."""
        return (Message.stored(number, payload) for number, _, payload in self._entries(run, span, ""))

    def trend(
        self,
        run: str,
        channel: str,
        columns: Sequence[str] = TREND_COLUMNS,
        first_seq: int = 0,
        last_seq: int = 2**62,
    ) -> dict[str, tuple[Any, ...]]:
        """Some of TREND_COLUMNS by name, in the order of `seq`, with None for null."""
        if unknown := set(columns) - set(TREND_COLUMNS):
            raise InputError(f"no trend is kept of {', '.join(sorted(unknown))}")
        rows = self._series("trends", columns, run, channel, first_seq, last_seq)
        return dict(zip(columns, zip(*rows, strict=True) if rows else [()] * len(columns), strict=True))

    def spectra(self, run: str, channel: str, first_seq: int = 0, last_seq: int = 2**62) -> Spectra:
        import numpy as np

        rows = self._series("spectra", ("seq", "top_hz", "bands"), run, channel, first_seq, last_seq)
        rows = [row for row in rows if isinstance(row[2], bytes) and len(row[2]) == 2 * BANDS]
        bands = np.frombuffer(b"".join(row[2] for row in rows), "<f2").astype(np.float32)
        return Spectra([row[0] for row in rows], [row[1] for row in rows], bands.reshape(-1, BANDS))

    def state(self, run: str) -> dict[str, bytes]:
        """The intact entries of the run's stored state."""
        rows = self._rows(f"SELECT key, crc, CAST(value AS BLOB) FROM state WHERE run = {RUN_ID}", run)
        return {key: value for key, crc, value in rows if checksum(value or b"", str(key)) == crc}

    def backlog(self) -> int:
        """Messages that no broker has accepted yet."""
        return sum(count for (count,) in self._rows("SELECT count(*) FROM outbox"))

    def _series(self, table: str, columns: Sequence[str], *place: object) -> list[tuple[Any, ...]]:
        query = f"SELECT {', '.join(columns)} FROM {table} WHERE run = {RUN_ID} AND channel = ?"
        return list(self._rows(f"{query} AND seq BETWEEN ? AND ? ORDER BY seq", *place))

    def _entries(self, run: str, span: Span, condition: str, *values: object) -> Iterator[tuple[Any, ...]]:
        widest = (-(2**62), 2**62) * 2
        bounds = [default if bound is None else bound for bound, default in zip(span, widest, strict=True)]
        query = f"""
            SELECT {PAYLOAD} FROM messages
            WHERE run = {RUN_ID} AND seq BETWEEN ? AND ? AND time BETWEEN ? AND ? {condition}
            ORDER BY seq, number"""
        return intact(self._rows(query, run, *bounds, *values))

    def _rows(self, query: str, *values: object) -> Iterator[tuple[Any, ...]]:
        try:
            if not self.path.exists():
                return
            with closing(open_to_read(self.path)) as db:
                if version(db, self.path):
                    cursor = db.execute(query, values)
                    while rows := cursor.fetchmany(1000):
                        yield from rows
        except (sqlite3.Error, OSError, UnicodeError) as error:
            raise InputError(f"cannot read the journal {self.path}: {error}") from error
