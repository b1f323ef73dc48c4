"""Moving a finished run into a folder of its own, which opens like a state folder on any machine.

Nothing is deleted before all of it is copied and read back. Every step can be repeated, so a move that was
interrupted is finished by making it again.
"""

import filecmp
import os
import shutil
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from itertools import zip_longest
from pathlib import Path

from daqd.config.places import ARCHIVE_FOLDER, JOURNAL_FILE
from daqd.errors import InputError, UnavailableError
from daqd.names import checked_name
from daqd.payloads import moment, rfc3339
from daqd.storage.checkpoint import read_checkpoint
from daqd.storage.database import (
    MOVED_RUN_FILE,
    awaiting_salvage,
    check_integrity,
    explain,
    moved_note,
    open_to_read,
    open_to_write,
)
from daqd.storage.durable import has_room, replacing, sync, write_atomically
from daqd.storage.migrations import migrate
from daqd.storage.pages import PAGE_BYTES
from daqd.storage.run import Run, list_runs, row_from_messages
from daqd.storage.run_files import Details, MeasuredLife

_ROW_KEYS = {
    "messages": "seq, number",
    "trends": "channel, seq",
    "spectra": "channel, seq",
    "events": "number",
    "measurements": "seq",
    "channels": "rowid",
    "state": "key",
    "spare_state": "key",
    "damaged_state": "rowid",
}
"""The tables that hold rows of a run, each with the columns that order those rows and tell them apart."""
_TRANSACTION_ROWS = 1000
_QUICK_VACUUM_BYTES = 10_000_000
"""A journal of this size is rewritten well within the second that a daemon's commit waits."""


def move_run(
    state_dir: Path,
    name: str,
    folder: Path,
    with_unsent: bool,
    is_recording: bool,
    measure: Callable[[Run], MeasuredLife],
) -> int:
    """Returns the bytes that stay in the journal's file as free pages, for later results to fill.

    `with_unsent` allows a run with messages that no broker has accepted.
    `is_recording` says that a daemon is running.
    `measure` gives the figures that stay behind with the run's details, so that its campaign keeps its life.
    """
    path, note = state_dir / JOURNAL_FILE, moved_note(state_dir, checked_name(name))
    folder = folder.resolve()
    run_id = None
    try:
        is_listed = any(run.name == name for run in list_runs(state_dir))
        if is_listed or not (note.exists() and note.read_text(encoding="utf-8") == f"{folder}\n"):
            run = Run.open(state_dir, name)
            run_id = run.id
            _check_movable(run, with_unsent)
            _claim(folder, run)
            _copy_rows(run, folder / JOURNAL_FILE)
            measure(run).store(state_dir, name)
            if (details := Details.path(state_dir, name)).exists():
                _make_folder(Details.path(folder, name).parent)
                _copy_file(details, Details.path(folder, name))
            _move_waveforms(run.waveform_folder, folder / ARCHIVE_FOLDER / name)
            note.parent.mkdir(exist_ok=True)
            write_atomically(note, f"{folder}\n".encode())
        with closing(open_to_write(path)) as db:
            db.execute("PRAGMA busy_timeout = 60000")
            db.execute("DELETE FROM runs WHERE id = ?", (run_id,))
            _delete_rows(db, name)
            return _shrink(db, path, is_recording)
    except (sqlite3.Error, OSError) as error:
        cause = error if isinstance(error, OSError) else explain(error, folder / JOURNAL_FILE)
        raise UnavailableError(
            f"run {name} could not be moved: {cause}. Nothing is lost, and the same command goes on from here"
        ) from error


def _check_movable(run: Run, with_unsent: bool) -> None:
    path = run.state_dir / JOURNAL_FILE
    checkpoint = None
    with suppress(ValueError):
        checkpoint = read_checkpoint(path)
    if run == Run.open(run.state_dir) or (checkpoint and checkpoint.run.name == run.name):
        raise InputError(
            f"{run.name} is the current run. Only one that `daqd new-run` has ended can be moved"
        )
    if damaged := awaiting_salvage(path):
        raise UnavailableError(f"{damaged[0]} may hold rows of this run. Let the daemon salvage it first")
    with closing(open_to_read(path)) as db:
        query = "SELECT count(*) FROM messages CROSS JOIN outbox USING (number) WHERE run = ?"
        (unsent,) = db.execute(query, (run.id,)).fetchone()
    if unsent and not with_unsent:
        raise InputError(
            f"the broker has not yet accepted {unsent:,} of the messages of run {run.name}. Let the daemon "
            "deliver them, or add --unsent and send them later with `daqd republish`"
        )


def _claim(folder: Path, run: Run) -> None:
    """Mark the folder as this run's, unless an earlier attempt has."""
    if folder.is_relative_to(run.state_dir.resolve()):
        raise InputError(f"{folder} is inside the state folder. Choose one outside it, best on another disk")
    marker, record = folder / MOVED_RUN_FILE, run.record
    text = (
        f"Run {run.name} of rig {record.rig}, begun {rfc3339(moment(record.started))}. From this folder:\n"
        '  daqd report --set state_dir="$PWD"\n'
        '  daqd export --set state_dir="$PWD"\n'
        f"  daqd replay {ARCHIVE_FOLDER}/{run.name}\n"
    )
    if marker.exists() and marker.read_text(encoding="utf-8") == text:
        return
    if any((folder / name).exists() for name in (MOVED_RUN_FILE, JOURNAL_FILE, ARCHIVE_FOLDER)):
        raise InputError(f"{folder} already holds another run. Give each run a folder of its own")
    _make_folder(folder)
    write_atomically(marker, text.encode())


def _copy_rows(run: Run, copy: Path) -> None:
    with closing(open_to_read(run.state_dir / JOURNAL_FILE)) as source:
        with replacing(copy) as partial:
            partial.unlink(missing_ok=True)
            with closing(sqlite3.connect(partial, isolation_level=None)) as target, target:
                # Without a write-ahead log the copy is one file, which opens on read-only media too.
                target.execute("PRAGMA journal_mode = OFF")
                migrate(target, 0)
                target.execute("BEGIN")
                for table, columns, query in _selections(source):
                    insert = (
                        f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))})"
                    )
                    target.executemany(insert, source.execute(query, (run.id,)))
        _drop_from_cache(copy)
        with closing(open_to_read(copy)) as target:
            check_integrity(target)
            for table, _, query in _selections(source):
                pairs = zip_longest(source.execute(query, (run.id,)), target.execute(query, (run.id,)))
                if any(original != copied for original, copied in pairs):
                    raise OSError(f"the table {table} in {copy} differs from the original")


def _selections(db: sqlite3.Connection) -> Iterator[tuple[str, list[str], str]]:
    """Each table of this file with rows of a run, its columns, and the query for the rows of one run."""
    for table, key in {"runs": "id", **_ROW_KEYS}.items():
        if columns := [name for (name,) in db.execute("SELECT name FROM pragma_table_info(?)", (table,))]:
            run = "id" if table == "runs" else "run"
            yield table, columns, f"SELECT {', '.join(columns)} FROM {table} WHERE {run} = ? ORDER BY {key}"


def _move_waveforms(source: Path, target: Path) -> None:
    """A running daemon may thin the folder meanwhile, which removes files and adds shorter ones."""
    while source.exists():
        _make_folder(target)
        verified = []
        for file in source.iterdir():
            try:
                _copy_file(file, target / file.name)
                verified.append(file)
            except FileNotFoundError:
                if os.path.lexists(file):
                    raise
        for file in verified:
            file.unlink(missing_ok=True)
        if not any(source.iterdir()):
            source.unlink() if source.is_symlink() else source.rmdir()


def _copy_file(file: Path, copy: Path) -> None:
    with replacing(copy) as partial:
        shutil.copyfile(file, partial)
    _drop_from_cache(copy)
    if not filecmp.cmp(file, copy, shallow=False):
        raise OSError(f"{copy} differs from the original")


def _make_folder(folder: Path) -> None:
    if not folder.is_dir():
        _make_folder(folder.parent)
        folder.mkdir()
        sync(folder.parent)


def _drop_from_cache(path: Path) -> None:
    """Make the next read of a synced file come from the disk."""
    with path.open("rb") as file:
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def _delete_rows(db: sqlite3.Connection, name: str) -> None:
    """Delete the rows of a run that is no longer in `runs`.

    Its messages are deleted last, because they are the only rows that give its name if this is interrupted.
    """
    tables = [table for table, _, _ in _selections(db) if table != "runs"]
    orphans = "SELECT DISTINCT run FROM messages WHERE run NOT IN (SELECT id FROM runs)"
    for (run_id,) in db.execute(orphans).fetchall():
        row = row_from_messages(db, run_id)
        if row is None or row.run.name != name:
            continue
        unsent = "SELECT number FROM outbox CROSS JOIN messages USING (number) WHERE run = ?"
        _repeat(db, f"DELETE FROM outbox WHERE number IN ({unsent} LIMIT {_TRANSACTION_ROWS})", run_id)
        for table in reversed(tables):
            key = "number" if table == "messages" else f"run, {_ROW_KEYS[table]}"
            some = f"SELECT {key} FROM {table} WHERE run = ? LIMIT {_TRANSACTION_ROWS}"
            _repeat(db, f"DELETE FROM {table} WHERE ({key}) IN ({some})", run_id)


def _repeat(db: sqlite3.Connection, statement: str, run_id: int) -> None:
    """Execute the statement again and again until it changes no row."""
    while True:
        with _pausing_after():
            if not db.execute(statement, (run_id,)).rowcount:
                return


@contextmanager
def _pausing_after() -> Iterator[None]:
    """Pause for as long as the transaction took, so that the daemon's commits get the lock."""
    began = time.monotonic()
    yield
    time.sleep(time.monotonic() - began)


def _shrink(db: sqlite3.Connection, path: Path, is_recording: bool) -> int:
    """Give free pages back to the disk. A file begun in format 1 must be rewritten once to allow that."""

    def pragma(name: str) -> int:
        return int(db.execute(f"PRAGMA {name}").fetchone()[0])

    used = (pragma("page_count") - pragma("freelist_count")) * PAGE_BYTES
    if pragma("auto_vacuum"):
        for _ in range(0, pragma("freelist_count"), _TRANSACTION_ROWS):
            with _pausing_after():
                db.executescript(f"PRAGMA incremental_vacuum({_TRANSACTION_ROWS})")
    elif (used < _QUICK_VACUUM_BYTES or not is_recording) and has_room(path.parent, 2 * used):
        db.execute("PRAGMA auto_vacuum = INCREMENTAL")
        db.execute("VACUUM")
    db.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()
    return pragma("freelist_count") * PAGE_BYTES
