"""The journal's SQLite file: how to open it, and what its errors mean."""

import os
import shutil
import sqlite3
import sys
from contextlib import ExitStack, suppress
from pathlib import Path

from daqd.errors import ConfigError
from daqd.storage.migrations import VERSION, migrate
from daqd.storage.pages import PAGE_BYTES
from daqd.storage.schema import DamageError, check_schema

MOVED_RUN_FILE = "moved-run.txt"
"""Beside a journal that `daqd move` wrote."""
SALVAGED = ".salvaged"
"""The suffix of the marker file that is written when a damaged journal has been fully salvaged."""
COMPANIONS = ("-wal", "-shm", SALVAGED)


def moved_note(state_dir: Path, run: str) -> Path:
    """The file that says where a run was moved to. It keeps the run's name from being used again."""
    return state_dir / "moved" / run


def awaiting_salvage(path: Path) -> list[Path]:
    """The journals that were set aside and are not yet salvaged, newest first."""
    numbered = {}
    for damaged in path.parent.glob(f"{path.name}.damaged-*"):
        number = damaged.suffix.removeprefix(".damaged-")
        if number.isdecimal() and not Path(f"{damaged}{SALVAGED}").exists():
            numbered[int(number)] = damaged
    return [numbered[number] for number in sorted(numbered, reverse=True)]


def finish_setting_aside(path: Path) -> None:
    """Rename a damaged file's write-ahead log too, if the last process ended after renaming only the file."""
    if not path.exists() and (damaged := awaiting_salvage(path)) and not Path(f"{damaged[0]}-wal").exists():
        with suppress(OSError):
            Path(f"{path}-wal").rename(f"{damaged[0]}-wal")


def is_damage(error: Exception) -> bool:
    """Whether the file's content is at fault, as opposed to the disk, another process or daqd's own SQL."""
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    return isinstance(error, DamageError) or code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def check_header(path: Path) -> None:
    """Raise `DamageError` if the header's write version is damaged.

    SQLite would take such a file for one from a later SQLite, and open it read-only. Call this before
    connecting, because closing any descriptor of the file drops this process's locks on it.
    """
    with path.open("rb") as file:
        if file.read(19)[18:] > b"\2":
            raise DamageError("its header is not that of an SQLite file")


def check_integrity(db: sqlite3.Connection, table: str | None = None) -> None:
    """Raise `DamageError` if SQLite finds a fault in this table and its indexes, or in the whole file."""
    (verdict,) = db.execute(f"PRAGMA integrity_check({table or 1})").fetchone()
    if verdict != "ok":
        raise DamageError(f"it fails SQLite's integrity check: {verdict.splitlines()[-1]}")


def explain(error: Exception, path: Path) -> str:
    """The cause of an error in plain words. SQLite itself often says only "disk I/O error"."""
    with suppress(OSError):
        if shutil.disk_usage(path.parent).free < 100_000:
            return "the disk is full"
        if not os.access(path.parent, os.W_OK):
            return "its folder is read-only"
    return getattr(error, "strerror", None) or str(error)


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
    """A new file gets the current format. An older file keeps its format until `migrate` is called."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with ExitStack() as on_failure:
        db = _connect(path, "mode=rwc", timeout_s=1.0)
        on_failure.callback(db.close)
        found = version(db, path)
        check_schema(db, found)
        if not found:
            db.execute(f"PRAGMA page_size = {PAGE_BYTES}")
            db.execute("PRAGMA auto_vacuum = INCREMENTAL")
        db.execute("PRAGMA journal_mode = WAL")
        db.execute("PRAGMA journal_size_limit = 8000000")
        if not found:
            migrate(db, found)
        on_failure.pop_all()
    return db


def open_to_read(path: Path) -> sqlite3.Connection:
    """Open without changing the file, also on a full disk or in a folder that the user cannot write to."""
    try:
        return open_beside_writer(path)
    except sqlite3.OperationalError:
        # SQLite could not make the shared index of its log, so no writer is at work: do without locks.
        has_log = Path(f"{path}-wal").exists()
        without_locks = "win32-none" if sys.platform == "win32" else "unix-none"
        return _open_read_only(path, f"&vfs={without_locks}" if has_log else "&immutable=1")


def open_beside_writer(path: Path) -> sqlite3.Connection:
    """Open to read, with the locks that keep a long read consistent while the file is written."""
    return _open_read_only(path, "")


def _connect(path: Path, options: str, timeout_s: float = 5.0) -> sqlite3.Connection:
    address = f"{path.absolute().as_uri()}?{options}"
    db = sqlite3.connect(address, timeout_s, isolation_level=None, check_same_thread=False, uri=True)
    # Decode damaged text too, so that its checksum fails and not the whole query.
    db.text_factory = lambda text: text.decode(errors="replace")
    return db


def _open_read_only(path: Path, options: str) -> sqlite3.Connection:
    with ExitStack() as on_failure:
        db = _connect(path, f"mode=ro{options}")
        on_failure.callback(db.close)
        if options:
            db.execute("PRAGMA locking_mode = EXCLUSIVE")
        version(db, path)
        on_failure.pop_all()
    return db
