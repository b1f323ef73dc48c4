"""Start-up: the current run as the journal and its checkpoint remember it, each mending the other."""

import sqlite3
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path

from daqd.errors import UnavailableError
from daqd.outcome import NEXT_SEQ, Outcome, Run
from daqd.payloads import Event, Result
from daqd.storage.batch import Batch
from daqd.storage.checkpoint import BASELINE_KEYS, Checkpoint, checkpoint_path, read_checkpoint, read_mark
from daqd.storage.database import check_integrity, is_damage, open_to_read, version
from daqd.storage.durable import set_aside
from daqd.storage.run import EVENTS, LATEST, intact
from daqd.storage.schema import RUN_ID, DamageError, check_schema, checksum, run_checksum


@dataclass
class Current:
    """The run in progress. Kept in memory, it is enough to begin a new journal."""

    run: Run
    settings_json: str
    started: float
    state: dict[str, bytes] = field(default_factory=dict)
    latest: dict[str, Result] = field(default_factory=dict)
    open_events: dict[str, Event] = field(default_factory=dict)
    next_seq: int = 0
    last_time: float | None = None

    def apply(self, outcome: Outcome) -> None:
        for key, value in outcome.state.items():
            if value is None:
                self.state.pop(key, None)
            else:
                self.state[key] = value
        for result in outcome.results:
            self.next_seq, self.last_time = max(self.next_seq, result.seq + 1), result.time.timestamp()

    @property
    def baseline(self) -> dict[str, bytes]:
        return {key: value for key, value in self.state.items() if key.startswith(BASELINE_KEYS)}

    def checkpoint(self) -> Checkpoint:
        fields = {"run": self.run, "settings_json": self.settings_json, "started": self.started}
        return Checkpoint.model_validate(fields | {"baseline": self.baseline, "next_seq": self.next_seq})

    def copy_to(self, batch: Batch) -> None:
        batch.runs[self.run.name] = (self.run, self.settings_json, self.started)
        if self.next_seq:
            self.state[NEXT_SEQ] = b"%d" % self.next_seq
        batch.state.update({(self.run.name, key): value for key, value in self.state.items()})


@dataclass
class Recovered:
    current: Current | None = None
    run_names: list[str] = field(default_factory=list)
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
    """Reads only the current run's state, latest results and open events, and the length of the outbox."""
    found = Recovered()
    try:
        if path.exists():
            with closing(open_to_read(path)) as db:
                check_schema(db, version(db, path))
                if version(db, path):
                    _read(db, found)
    except (sqlite3.Error, OSError, ValueError) as error:
        if not is_damage(error):
            raise UnavailableError(f"cannot read the journal {path}: {error}") from error
        found.damage = str(error)
        found.repairs.damaged_state.clear()
        found.state_lost |= found.current is None
    checkpoint = _checkpoint(path, found)
    if checkpoint and _is_ahead(checkpoint, found):
        _restore(checkpoint, found, checkpoint_path(path).name)
    if current := found.current:
        _mend_state(current, checkpoint, found)
        _resume_seq(current, read_mark(path, current.run.name), found)
        found.checkpoint_stale = not checkpoint or (checkpoint.run, checkpoint.baseline) != (
            current.run,
            current.baseline,
        )
    return found


def _is_ahead(checkpoint: Checkpoint, found: Recovered) -> bool:
    """SQLite passes over a damaged log in silence, so a journal that opens may still have lost its end."""
    if found.current and found.current.run.name == checkpoint.run.name:
        # Without any latest result, `seq` is known only if nothing was recorded.
        known = found.current.latest or not found.current.state
        return bool(known) and checkpoint.next_seq > found.current.next_seq
    return not found.current or checkpoint.run.name not in found.run_names


def _restore(checkpoint: Checkpoint, found: Recovered, file_name: str) -> None:
    if found.current and found.current.run.name == checkpoint.run.name:
        found.repairs.state.update({(checkpoint.run.name, key): None for key in found.current.state})
    found.current = Current(
        checkpoint.run, checkpoint.settings_json, checkpoint.started, dict(checkpoint.baseline)
    )
    found.current.next_seq = checkpoint.next_seq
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


def _read(db: sqlite3.Connection, found: Recovered) -> None:
    newest = db.execute(
        "SELECT name, rig, source, settings, started, crc, id FROM runs ORDER BY id DESC"
    ).fetchone()
    if newest:
        if run_checksum(*newest[:5]) != newest[5]:
            raise DamageError("the current run fails its checksum")
        # A damaged index could hide an entry, which no checksum would show.
        check_integrity(db, "state")
        current = Current(Run(*newest[:3]), *newest[3:5])
        name = (current.run.name,)
        query = f"SELECT rowid, key, crc, CAST(value AS BLOB) FROM state WHERE run = {RUN_ID}"
        for rowid, key, crc, value in db.execute(query, name):
            if checksum(value or b"", str(key)) == crc:
                current.state[key] = value
            else:
                found.repairs.damaged_state.append(rowid)
                found.damaged_keys.append(str(key))
        found.current = current
        results = [Result.model_validate_json(row[2]) for row in intact(db.execute(LATEST, newest[6:]))]
        current.last_time = max((result.time.timestamp() for result in results), default=None)
        current.latest = {result.channel: result for result in results}
        current.next_seq = max([int(current.state.get(NEXT_SEQ, 0)), *(result.seq + 1 for result in results)])
        events = [
            Event.model_validate_json(row[2]) for row in intact(db.execute(f"{EVENTS} AND open", newest[6:]))
        ]
        current.open_events = {event.id: event for event in events}
    found.run_names = [name for (name,) in db.execute("SELECT name FROM runs")]
    found.last_number = db.execute("SELECT coalesce(max(number), 0) FROM messages").fetchone()[0]
    found.backlog = db.execute("SELECT count(*) FROM outbox").fetchone()[0]


def _checkpoint(path: Path, found: Recovered) -> Checkpoint | None:
    try:
        return read_checkpoint(path)
    except ValueError:
        kept = checkpoint_path(path)
        with suppress(OSError):
            kept = set_aside(kept)
        found.state_lost |= found.current is None
        found.notices.append(f"The spare copy of the baseline was damaged, and is kept as {kept.name}.")
        return None


def _mend_state(current: Current, checkpoint: Checkpoint | None, found: Recovered) -> None:
    spares = checkpoint.baseline if checkpoint and checkpoint.run.name == current.run.name else {}
    for key in found.damaged_keys:
        if key in spares:
            current.state[key] = found.repairs.state[current.run.name, key] = spares[key]
        else:
            found.state_lost = True
        outcome = "its spare copy is used" if key in spares else "it is lost"
        found.notices.append(f"The stored state {key!r} was damaged and is kept aside; {outcome}.")
