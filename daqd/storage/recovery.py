"""Recovers the current run at start-up. The journal and the checkpoint each repair the other's losses."""

import sqlite3
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path

from daqd.errors import ConfigError, UnavailableError
from daqd.outcome import NEXT_SEQ, Outcome, RunKey
from daqd.payloads import Event, Process, Result
from daqd.storage.batch import Batch, RunRow
from daqd.storage.checkpoint import BASELINE_KEYS, Checkpoint, checkpoint_path, read_checkpoint, read_mark
from daqd.storage.database import (
    MOVED_RUN_FILE,
    awaiting_salvage,
    check_header,
    check_integrity,
    finish_setting_aside,
    is_damage,
    open_to_read,
    version,
)
from daqd.storage.durable import set_aside
from daqd.storage.outbox import backlog
from daqd.storage.pages import Pages
from daqd.storage.run import EVENTS, LATEST, intact
from daqd.storage.schema import DamageError, check_schema, checksum, state_tables
from daqd.storage.survey import Survey


@dataclass
class Current:
    """The run in progress, held in memory. It has all that is needed to begin a new journal."""

    row: RunRow
    state: dict[str, bytes] = field(default_factory=dict)
    next_seq: int = 0
    last_time: float | None = None
    latest: dict[str, Result] = field(default_factory=dict)
    open_events: dict[str, Event] = field(default_factory=dict)
    process: Process | None = None

    @property
    def run(self) -> RunKey:
        return self.row.run

    @property
    def baseline(self) -> dict[str, bytes]:
        return {key: value for key, value in self.state.items() if key.startswith(BASELINE_KEYS)}

    def apply(self, outcome: Outcome) -> None:
        for key, value in outcome.state.items():
            if value is None:
                self.state.pop(key, None)
            else:
                self.state[key] = value
        self.process = outcome.process or self.process
        for result in outcome.results:
            if result.seq + 1 >= self.next_seq or self.last_time is None:
                self.next_seq, self.last_time = max(self.next_seq, result.seq + 1), result.time.timestamp()

    def read_messages(self, db: sqlite3.Connection) -> None:
        """Take the latest results and the open events from the file."""
        run_id = db.execute("SELECT id FROM runs WHERE name = ?", (self.run.name,)).fetchone() or (0,)
        results = [Result.model_validate_json(row[2]) for row in intact(db.execute(LATEST, run_id))]
        self.apply(Outcome(tuple(results)))
        self.latest = {result.channel: result for result in results} | self.latest
        rows = db.execute(f"{EVENTS} AND open ORDER BY seq, number", run_id)
        self.open_events = {(event := Event.model_validate_json(row[2])).id: event for row in intact(rows)}

    def checkpoint(self) -> Checkpoint:
        fields = {"run": self.run, "settings_json": self.row.settings_json, "started": self.row.started}
        return Checkpoint.model_validate(fields | {"baseline": self.baseline, "next_seq": self.next_seq})

    def copy_to(self, batch: Batch) -> None:
        batch.runs[self.run.name] = self.row
        if self.next_seq:
            self.state[NEXT_SEQ] = b"%d" % self.next_seq
        batch.state.update({(self.run.name, key): value for key, value in self.state.items()})


@dataclass
class Recovered:
    """What start-up found in the journal, and the repairs to write to it."""

    current: Current | None = None
    run_names: list[str] = field(default_factory=list)
    spare_state: dict[str, bytes] = field(default_factory=dict)
    damaged_keys: list[str] = field(default_factory=list)
    last_number: int = 0
    backlog: int = 0
    repairs: Batch = field(default_factory=Batch)
    notices: list[str] = field(default_factory=list)
    damage: str | None = None
    """Why the file must be set aside."""
    state_lost: bool = False
    checkpoint_stale: bool = False


def recover(path: Path) -> Recovered:
    """Read the runs, the backlog and the current run's state, and work out any repairs.

    Of an intact file nothing else is read, so the time does not grow with its size.
    """
    if path.with_name(MOVED_RUN_FILE).exists():
        raise ConfigError(
            f"{path.parent} holds a moved run, which is only for reading: use another state_dir"
        )
    checkpoint, notice = _checkpoint(path)
    try:
        found = _from_journal(path, checkpoint)
    except (sqlite3.Error, OSError, ValueError) as error:
        raise UnavailableError(f"cannot read the journal {path}: {error}") from error
    found.notices += [notice] if notice else []
    found.state_lost |= bool(notice or found.damage) and found.current is None
    if found.current:
        _repair_state(found.current, checkpoint, found)
    if checkpoint and _is_ahead(checkpoint, found):
        _restore(checkpoint, found, checkpoint_path(path).name)
    if current := found.current:
        is_same = checkpoint is not None and checkpoint.run == current.run
        reached = checkpoint.next_seq if checkpoint and is_same else 0
        _resume_seq(current, max(reached, read_mark(path, current.run.name)), found)
        found.checkpoint_stale = not (checkpoint and is_same and checkpoint.baseline == current.baseline)
    return found


def _from_journal(path: Path, checkpoint: Checkpoint | None) -> Recovered:
    found = Recovered()
    finish_setting_aside(path)
    try:
        if path.exists():
            check_header(path)
            with closing(open_to_read(path)) as db:
                stored_format = version(db, path)
                check_schema(db, stored_format)
                if stored_format:
                    _read(db, stored_format, found)
            _check_log(path, found, checkpoint)
    except sqlite3.Error as error:
        if not is_damage(error):
            raise
        found = _from_damaged(path, checkpoint)
        found.damage = str(error)
        return found
    if not found.current and (damaged := awaiting_salvage(path)):
        # The last process ended between setting the file aside and its first commit to the new one.
        found, last_number = _from_damaged(damaged[0], checkpoint), found.last_number
        found.last_number = max(found.last_number, last_number)
        found.state_lost |= found.current is None
    return found


def _read(db: sqlite3.Connection, stored_format: int, found: Recovered) -> None:
    # A damaged index could hide a row, which no checksum would show.
    for table in ("runs", *state_tables(stored_format)):
        check_integrity(db, table)
    for columns in db.execute("SELECT * FROM runs ORDER BY id"):
        if not (row := RunRow.verified(*columns)):
            raise DamageError("the record of a run fails its checksum")
        found.run_names.append(row.run.name)
        found.current = Current(row)
    if current := found.current:
        for table in state_tables(stored_format):
            query = f"SELECT rowid, key, crc, CAST(value AS BLOB) FROM {table} WHERE run = ?"
            for rowid, key, crc, value in db.execute(query, (current.row.id,)):
                if checksum(value or b"", str(key)) == crc:
                    (current.state if table == "state" else found.spare_state)[key] = value
                else:
                    found.repairs.damaged_state.append((table, rowid))
                    found.damaged_keys.append(str(key))
        current.next_seq = int((found.spare_state | current.state).get(NEXT_SEQ, 0))
        current.read_messages(db)
    found.last_number = db.execute("SELECT coalesce(max(number), 0) FROM messages").fetchone()[0]
    found.backlog = backlog(db)


def _check_log(path: Path, found: Recovered, checkpoint: Checkpoint | None) -> None:
    """Raise `DamageError` if the write-ahead log holds commits that SQLite did not apply.

    SQLite silently ignores a damaged frame of the log, and every commit after it.
    """
    current = found.current
    is_behind = current and read_mark(path, current.run.name) > current.next_seq
    if is_behind or (checkpoint and checkpoint.run.name not in found.run_names):
        with Pages(path) as pages:
            if Survey(pages).last_number > found.last_number:
                raise DamageError("its write-ahead log holds commits that SQLite cannot reach")


def _from_damaged(path: Path, checkpoint: Checkpoint | None) -> Recovered:
    with Pages(path) as pages:
        survey = Survey(pages)
    found = Recovered(run_names=[run.row.run.name for run in survey.runs], last_number=survey.last_number)
    if survey.runs:
        newest = survey.runs[-1]
        next_seq = max(newest.next_seq, int(newest.state.get(NEXT_SEQ, 0)))
        current = found.current = Current(newest.row, newest.state, next_seq, newest.last_time)
        if checkpoint and checkpoint.run.name == current.run.name:
            current.row = _run_row(checkpoint, current.row.id)
            current.state = checkpoint.baseline | current.state
        found.damaged_keys = newest.damaged_keys
        found.state_lost = next_seq > 0 and current.state.keys() <= {*current.baseline, NEXT_SEQ}
        current.copy_to(found.repairs)
    return found


def _run_row(checkpoint: Checkpoint, run_id: int) -> RunRow:
    return RunRow(run_id, checkpoint.run, checkpoint.settings_json, checkpoint.started)


def _is_ahead(checkpoint: Checkpoint, found: Recovered) -> bool:
    """Whether the journal has lost the checkpoint's run, or a later baseline of it."""
    current = found.current
    if current and current.run.name == checkpoint.run.name:
        # A run that has a state but no result has lost its `seq`, so the two cannot be compared.
        is_known = bool(current.next_seq or not current.state)
        return is_known and checkpoint.next_seq > current.next_seq and checkpoint.baseline != current.baseline
    return not current or checkpoint.run.name not in found.run_names


def _restore(checkpoint: Checkpoint, found: Recovered, file_name: str) -> None:
    run_id = found.current.row.id if found.current else 0
    if found.current and found.current.run.name == checkpoint.run.name:
        found.repairs.state.update({(checkpoint.run.name, key): None for key in found.current.state})
    else:
        run_id += 1
    found.current = Current(_run_row(checkpoint, run_id), dict(checkpoint.baseline), checkpoint.next_seq)
    found.current.copy_to(found.repairs)
    found.state_lost = True
    found.notices.append(
        f"The journal has lost its record of run {checkpoint.run.name}, or the end of it. "
        f"The run{' and its baseline' * bool(checkpoint.baseline)} came back from {file_name}."
    )


def _resume_seq(current: Current, mark: int, found: Recovered) -> None:
    if mark > current.next_seq and not found.state_lost:
        found.notices.append(
            f"Snapshots {current.next_seq} to {mark - 1} were scored, but are not on record."
        )
    if mark > current.next_seq or found.state_lost:
        current.next_seq = max(mark, current.next_seq)
        current.copy_to(found.repairs)


def _checkpoint(path: Path) -> tuple[Checkpoint | None, str | None]:
    """The checkpoint, or a notice if it is damaged."""
    try:
        return read_checkpoint(path), None
    except ValueError:
        kept = checkpoint_path(path)
        with suppress(OSError):
            kept = set_aside(kept)
        return None, f"The spare copy of the baseline was damaged, and is kept as {kept.name}."


def _repair_state(current: Current, checkpoint: Checkpoint | None, found: Recovered) -> None:
    baseline = checkpoint.baseline if checkpoint and checkpoint.run.name == current.run.name else {}
    copies = baseline | found.spare_state | current.state
    for key in dict.fromkeys(found.damaged_keys):
        if key in copies:
            current.state[key] = found.repairs.state[current.run.name, key] = copies[key]
        else:
            found.state_lost = True
        outcome = "its other copy is used" if key in copies else "it is lost"
        found.notices.append(f"The stored state {key!r} was damaged and is kept aside; {outcome}.")
