"""Reading many runs in turn. A `Run` connects for each query, which would then take most of the time."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from daqd.config.places import JOURNAL_FILE
from daqd.storage.database import open_to_read
from daqd.storage.run import Run, list_runs


@dataclass(frozen=True)
class _ConnectedRun(Run):
    db: sqlite3.Connection

    def _rows(self, query: str, *values: object) -> list[tuple[Any, ...]]:
        try:
            return self.db.execute(query, (self.id, *values)).fetchall()
        except sqlite3.Error:
            return super()._rows(query, *values)  # It explains the failure.


@contextmanager
def connected_runs(state_dir: Path) -> Iterator[list[Run]]:
    """As `list_runs`, but within the block the runs share one connection and one state of the journal."""
    if not (runs := list_runs(state_dir)):
        yield []
        return
    with closing(open_to_read(runs[0].state_dir / JOURNAL_FILE)) as db:
        db.execute("BEGIN")
        present = {run_id for (run_id,) in db.execute("SELECT id FROM runs")}
        yield [_ConnectedRun(run.state_dir, run.id, run.record, db) for run in runs if run.id in present]
