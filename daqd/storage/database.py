"""The journal's SQLite file: its tables, its version, and how to open it."""

import os
import shutil
import sqlite3
import zlib
from contextlib import ExitStack, suppress
from pathlib import Path

from daqd.errors import ConfigError

VERSION = 1

TREND_COLUMNS = (
    *("seq", "time", "machine", "sensor", "stage", "stage_code", "worst_stage", "health", "pi"),
    *("rms_g", "peak_g", "crest_factor", "kurtosis", "velocity_mm_s"),
    *(f"sf{index}" for index in range(1, 11)),
    *("fault", "rpm", "point_rpm", "running_hours", "baseline_progress"),
)
"""The fields of a result that are also kept as columns; `time` is in seconds since 1970."""

_TABLES = f"""
CREATE TABLE runs (
    id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, rig TEXT, source TEXT, settings TEXT, started REAL,
    crc INTEGER);
CREATE TABLE messages (
    number INTEGER PRIMARY KEY, run INTEGER, seq INTEGER, time REAL, channel TEXT, crc INTEGER, payload TEXT);
CREATE INDEX messages_in_order ON messages (run, seq, number, time, channel);
CREATE TABLE outbox (number INTEGER PRIMARY KEY, topic TEXT);
CREATE TABLE channels (run INTEGER, name TEXT, latest INTEGER, UNIQUE (run, name));
CREATE TABLE trends (
    run INTEGER, channel TEXT, {", ".join(TREND_COLUMNS)}, PRIMARY KEY (run, channel, seq)) WITHOUT ROWID;
CREATE TABLE spectra (
    run INTEGER, channel TEXT, seq INTEGER, top_hz REAL, bands BLOB,
    PRIMARY KEY (run, channel, seq)) WITHOUT ROWID;
CREATE TABLE events (
    run INTEGER, number INTEGER, id TEXT, open INTEGER, acknowledged REAL,
    PRIMARY KEY (run, number)) WITHOUT ROWID;
CREATE INDEX open_events ON events (id) WHERE open;
CREATE TABLE state (run INTEGER, key TEXT, crc INTEGER, value BLOB, UNIQUE (run, key));
CREATE TABLE damaged_state (run INTEGER, key TEXT, crc INTEGER, value BLOB);
PRAGMA user_version = {VERSION};
"""
RUN_ID = "coalesce((SELECT id FROM runs WHERE name = ?), 0)"
"""Rows of a run that was lost with an earlier file go under 0, and are still published."""


def checksum(value: bytes, key: str = "") -> int:
    return zlib.crc32(value, zlib.crc32(key.encode()))


def run_checksum(*fields: object) -> int:
    """Of a run's name, rig, source, settings and start."""
    return checksum(" ".join(map(str, fields)).encode())


def is_damage(error: Exception) -> bool:
    """Whether the file's content is at fault, as opposed to the disk or another process."""
    if isinstance(error, OSError):
        return False
    code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF
    return code in (
        sqlite3.SQLITE_CORRUPT,
        sqlite3.SQLITE_NOTADB,
        sqlite3.SQLITE_ERROR,
        sqlite3.SQLITE_CONSTRAINT,
    )


def explain(error: Exception, path: Path) -> str:
    """SQLite often says only "disk I/O error" or "unable to open database file"."""
    with suppress(OSError):
        if shutil.disk_usage(path.parent).free < 100_000:
            return "the disk is full"
        if not os.access(path.parent, os.W_OK):
            return "its folder is read-only"
    return str(error)


def version(db: sqlite3.Connection, path: Path) -> int:
    """The file's format, which is 0 before it has tables. A newer one is refused."""
    found: int = db.execute("PRAGMA user_version").fetchone()[0]
    if found > VERSION:
        raise ConfigError(
            f"{path} has format {found}, and this daqd knows only up to {VERSION}: "
            "upgrade daqd, or use another state_dir"
        )
    return found


def open_to_write(path: Path) -> sqlite3.Connection:
    path.parent.mkdir(parents=True, exist_ok=True)
    with ExitStack() as on_failure:
        db = sqlite3.connect(path, timeout=1.0, isolation_level=None, check_same_thread=False)
        on_failure.callback(db.close)
        is_new = not version(db, path)
        db.execute("PRAGMA journal_mode = WAL")
        db.execute("PRAGMA journal_size_limit = 8000000")
        if is_new:
            db.executescript(f"BEGIN; {_TABLES} COMMIT;")
        on_failure.pop_all()
    return db


def open_to_read(path: Path) -> sqlite3.Connection:
    """Open without changing the file, also on a full disk or in a folder that the user cannot write to."""
    try:
        return _open_read_only(path, "")
    except sqlite3.OperationalError:
        # SQLite could not make the shared index of its log, so no writer is at work: do without locks.
        has_log = Path(f"{path}-wal").exists()
        return _open_read_only(path, "&vfs=unix-none" if has_log else "&immutable=1")


def _open_read_only(path: Path, options: str) -> sqlite3.Connection:
    with ExitStack() as on_failure:
        db = sqlite3.connect(
            f"{path.absolute().as_uri()}?mode=ro{options}", uri=True, check_same_thread=False
        )
        on_failure.callback(db.close)
        if options:
            db.execute("PRAGMA locking_mode = EXCLUSIVE")
        version(db, path)
        on_failure.pop_all()
    return db
