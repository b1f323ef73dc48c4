"""Copying every readable row of a journal that was set aside into the one that replaced it.

Each transaction is small and skips what is already there, so recording goes on beside it, and a salvage that
was interrupted is simply begun again.
"""

import sqlite3
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING, TypeVar

from daqd.storage.batch import Batch, Row, RunRow, insert_message, stored_row
from daqd.storage.database import moved_note, version
from daqd.storage.pages import Pages
from daqd.storage.schema import BANDS, RUN_ID, measurement_checksum
from daqd.storage.survey import Survey, intact_payload

if TYPE_CHECKING:
    from daqd.storage.journal import Journal

T = TypeVar("T")

TRANSACTION_ROWS = 500


class Salvage:
    """Copies the readable rows of one damaged file into the journal."""

    def __init__(self, journal: "Journal", pages: Pages) -> None:
        self.saved = 0
        """Results and events that were read intact."""
        self._journal, self._pages, self._revision = journal, pages, journal.revision
        self._indexed = 0
        self._names: dict[int, str] = {}
        """The runs by their ids in the damaged file."""
        self._wanted: dict[str, bool] = {}
        self._acknowledged: dict[str, float] = {}
        self._unsent: Counter[int] = Counter()
        """The message numbers in the outbox, as a bit set with 1,024 numbers in each entry."""

    @property
    def lost(self) -> int:
        """Results and events that the file's index lists and that were not read intact."""
        return max(0, self._indexed - self.saved)

    @property
    def lost_unsent(self) -> int:
        return sum(bits.bit_count() for bits in self._unsent.values())

    def run(self) -> None:
        for surveyed in reversed(Survey(self._pages).runs):
            self._copy_run(surveyed.row, surveyed.state)
        self._read_bookkeeping()
        for rows in _chunks(self._messages()):
            with self._journal.transaction(self._revision) as db:
                for row in rows:
                    self._copy_message(db, row)
        for raws in _chunks(self._pages.rows("spectra", "measurements")):
            with self._journal.transaction(self._revision) as db:
                for table, _, (run_id, *values) in raws:
                    if name := self._names.get(run_id):
                        (_copy_spectrum if table == "spectra" else _copy_measurement)(db, name, *values)

    def _copy_run(self, row: RunRow, state: dict[str, bytes]) -> None:
        """A run that the new file already has keeps its row and its state, which are newer."""
        name = row.run.name
        self._wanted[name] = not moved_note(self._journal.path.parent, name).exists()
        if not self._wanted[name]:
            return
        self._names.setdefault(row.id, name)
        with self._journal.transaction(self._revision) as db:
            ids = dict(db.execute("SELECT name, id FROM runs"))
            if name not in ids:
                # The run with the highest id is the current one, and must stay so.
                keeps_id = row.id < max(ids.values(), default=0) and row.id not in (0, *ids.values())
                run_id = row.id if keeps_id else min([0, *ids.values()]) - 1
                db.execute("INSERT INTO runs VALUES (?, ?, ?, ?, ?, ?, ?)", (run_id, *row.columns()))
                entries = Batch(state={(name, key): value for key, value in state.items()})
                entries.write_state(db, version(db, self._journal.path))

    def _read_bookkeeping(self) -> None:
        for table, rowid, values in self._pages.rows("outbox", "events", "messages_in_order"):
            if table == "outbox":
                self._unsent[rowid // 1024] |= 1 << rowid % 1024
            elif table == "messages_in_order":
                self._indexed += 1
            elif values[4] is not None:
                self._acknowledged[values[2]] = values[4]

    def _messages(self) -> Iterator[Row]:
        for raw in self._pages.rows("messages"):
            if payload := intact_payload(raw):
                self.saved += 1
                row = stored_row(raw.rowid, payload)
                if row.run not in self._wanted:
                    self._copy_run(RunRow.from_message(raw.values[1], payload), {})
                if self._wanted[row.run]:
                    yield row

    def _copy_message(self, db: sqlite3.Connection, row: Row) -> None:
        number, _, payload = row.message
        entry, bit = number // 1024, 1 << number % 1024
        is_unsent = bool(self._unsent[entry] & bit)
        self._unsent[entry] &= ~bit
        same = f"SELECT 1 FROM messages WHERE run = {RUN_ID} AND seq = ? AND payload = ?"
        if db.execute(same, (row.run, row.seq, payload.decode())).fetchone():
            return
        is_taken = db.execute("SELECT 1 FROM messages WHERE number = ?", (number,)).fetchone()
        if is_taken or not 0 < number <= self._journal.last_number:
            self._journal.last_number += 1
            row = row._replace(message=row.message._replace(number=self._journal.last_number))
        acknowledged = self._acknowledged.get(row.event.id) if row.event else None
        insert_message(db, row, version(db, self._journal.path), is_unsent, acknowledged)


def _copy_spectrum(
    db: sqlite3.Connection, run: str, channel: str, seq: int, top_hz: float, bands: bytes
) -> None:
    """A spectrum has no checksum, so only its size and its place can be checked."""
    if len(bands) == 2 * BANDS:
        db.execute(
            f"""INSERT OR IGNORE INTO spectra SELECT channels.run, name, ?, ?, ?
            FROM channels JOIN messages ON number = latest
            WHERE channels.run = {RUN_ID} AND name = ? AND ? BETWEEN 0 AND seq""",
            (seq, top_hz, bands, run, channel, seq),
        )


def _copy_measurement(db: sqlite3.Connection, run: str, seq: int, crc: int, value: bytes) -> None:
    if measurement_checksum(run, seq, value) == crc:
        db.execute(f"INSERT OR IGNORE INTO measurements VALUES ({RUN_ID}, ?, ?, ?)", (run, seq, crc, value))


def _chunks(items: Iterator[T]) -> Iterator[list[T]]:
    while chunk := list(islice(items, TRANSACTION_ROWS)):
        yield chunk
