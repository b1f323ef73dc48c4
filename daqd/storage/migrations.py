"""The steps from an empty file to the journal's current format, and the copy that is made before them."""

import errno
import sqlite3
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from daqd.storage.durable import has_room, replacing
from daqd.storage.schema import FORMAT_1_TREND_COLUMNS, schema_checksums

_COLUMNS = ", ".join(FORMAT_1_TREND_COLUMNS)

_FORMAT_1 = f"""
CREATE TABLE runs (
    id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, rig TEXT, source TEXT, settings TEXT, started REAL,
    crc INTEGER);
CREATE TABLE messages (
    number INTEGER PRIMARY KEY, run INTEGER, seq INTEGER, time REAL, channel TEXT, crc INTEGER, payload TEXT);
CREATE INDEX messages_in_order ON messages (run, seq, number, time, channel);
CREATE TABLE outbox (number INTEGER PRIMARY KEY, topic TEXT);
CREATE TABLE channels (run INTEGER, name TEXT, latest INTEGER, UNIQUE (run, name));
CREATE TABLE trends (
    run INTEGER, channel TEXT, {_COLUMNS}, PRIMARY KEY (run, channel, seq)) WITHOUT ROWID;
CREATE TABLE spectra (
    run INTEGER, channel TEXT, seq INTEGER, top_hz REAL, bands BLOB,
    PRIMARY KEY (run, channel, seq)) WITHOUT ROWID;
CREATE TABLE events (
    run INTEGER, number INTEGER, id TEXT, open INTEGER, acknowledged REAL,
    PRIMARY KEY (run, number)) WITHOUT ROWID;
CREATE INDEX open_events ON events (id) WHERE open;
CREATE TABLE state (run INTEGER, key TEXT, crc INTEGER, value BLOB, UNIQUE (run, key));
CREATE TABLE damaged_state (run INTEGER, key TEXT, crc INTEGER, value BLOB);
"""

# The last statement covers the results that this daqd wrote in format 1 while the migration had to wait.
_FORMAT_2 = """
CREATE TABLE schema_checksums (crc INTEGER);
CREATE TABLE measurements (run INTEGER, seq INTEGER, crc INTEGER, value BLOB, UNIQUE (run, seq));
CREATE TABLE spare_state (run INTEGER, key TEXT, crc INTEGER, value BLOB, UNIQUE (run, key));
INSERT INTO spare_state (rowid, run, key, crc, value) SELECT rowid, * FROM state;
ALTER TABLE trends ADD COLUMN condition;
ALTER TABLE trends ADD COLUMN growth_db_per_hour;
REPLACE INTO trends SELECT {columns},
    json_extract(payload, '$.condition'), json_extract(payload, '$.growth_db_per_hour')
FROM messages CROSS JOIN trends USING (run, channel, seq)
WHERE json_valid(payload) AND number > coalesce((
    SELECT number FROM messages WHERE channel IS NOT NULL AND NOT instr(payload, '"growth_db_per_hour"')
    ORDER BY number DESC LIMIT 1), 0);
""".format(columns=", ".join(f"trends.{name}" for name in ("run", "channel", *FORMAT_1_TREND_COLUMNS)))

STEPS = (_FORMAT_1, _FORMAT_2)
"""Step N turns format N - 1 into format N. A step that has been released is never edited."""

VERSION = len(STEPS)


def migrate(db: sqlite3.Connection, version: int) -> None:
    """Bring a file from that format to the current one, in one transaction."""
    with db:
        db.executescript("BEGIN IMMEDIATE;" + "".join(STEPS[version:]))
        db.execute("DELETE FROM schema_checksums")
        db.executemany("INSERT INTO schema_checksums VALUES (?)", [(crc,) for crc in schema_checksums(db)])
        db.execute(f"PRAGMA user_version = {len(STEPS)}")


def make_safety_copy(
    db: sqlite3.Connection, path: Path, version: int, on_progress: Callable[[], None]
) -> Path:
    """Copy the journal at `path` as it is now, while it may be written. `on_progress` may raise."""
    copy = path.with_suffix(f".format{version}.db")
    with db, replacing(copy) as partial:
        partial.unlink(missing_ok=True)
        db.execute("BEGIN")
        (size,) = db.execute(
            "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
        ).fetchone()
        if not has_room(path.parent, size):
            raise OSError(errno.ENOSPC, f"the disk has no room for a safety copy of {size / 1e6:,.1f} MB")
        with closing(sqlite3.connect(partial)) as target:
            target.execute("PRAGMA journal_mode = OFF")
            db.backup(target, pages=1024, progress=lambda *_: on_progress())
    return copy
