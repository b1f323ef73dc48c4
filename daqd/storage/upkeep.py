"""Long work on the journal's file, on a thread of its own so that recording never waits for it."""

import logging
import sqlite3
import threading
import time
from concurrent.futures import CancelledError
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from daqd.storage.database import check_integrity, explain, is_damage, open_beside_writer, version
from daqd.storage.migrations import VERSION, make_safety_copy, migrate

if TYPE_CHECKING:
    from daqd.storage.journal import Journal

log = logging.getLogger(__name__)

START_WAIT_S = 10.0
"""How long start-up waits for this work before it goes on beside it."""
RETRY_S = 60.0
CHECK_INTERVAL_S = 86_400.0


class Upkeep:
    """Migrates a file of an older format and, if `checking`, checks the file at the start and once a day."""

    def __init__(self, journal: "Journal", checking: bool) -> None:
        self.problem: str | None = None
        self._journal, self._path = journal, journal.path
        self._check_at = 0.0 if checking else float("inf")
        self._safety_copy: Path | None = None
        self._stopping = False
        self._wake, self._attempted = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._work, name="journal-upkeep", daemon=True)

    def start(self) -> None:
        self._thread.start()
        self._attempted.wait(START_WAIT_S)

    def check_soon(self) -> None:
        """Ask for an integrity check, after an error that damage could explain."""
        self._check_at = 0.0
        self._wake.set()

    def stop(self) -> None:
        """What is unfinished is taken up at the next start."""
        self._stopping = True
        self._wake.set()
        self._thread.join()

    def _work(self) -> None:
        while not self._stopping:
            self._wake.clear()
            revision = self._journal.revision
            try:
                self._migrate()
                self._attempted.set()
                self._check()
            except CancelledError:
                return
            except (sqlite3.Error, OSError) as error:
                if is_damage(error):
                    self._journal.replace_file(str(error), revision)
            finally:
                self._attempted.set()
            if not self._stopping:
                self._wake.wait(RETRY_S)

    def _cancel_if_stopping(self) -> None:
        if self._stopping:
            raise CancelledError

    def _migrate(self) -> None:
        with self._journal.connection() as db:
            found = version(db, self._path)
        if found == VERSION:
            self.problem = None
            return
        try:
            if self._safety_copy is None:
                with closing(open_beside_writer(self._path)) as db:
                    self._safety_copy = make_safety_copy(db, self._path, found, self._cancel_if_stopping)
            with self._journal.connection() as db:
                migrate(db, version(db, self._path))
        except (sqlite3.Error, OSError) as error:
            if is_damage(error):
                raise
            self._report(
                f"The journal cannot be migrated to format {VERSION}: {explain(error, self._path)}. "
                f"Results are recorded in format {found} until it can, and measurements wait in memory."
            )
        else:
            log.info("The journal now has format %d. Its safety copy is %s", VERSION, self._safety_copy)
            self.problem = None

    def _check(self) -> None:
        if time.monotonic() >= self._check_at:
            with closing(open_beside_writer(self._path)) as db:
                db.set_progress_handler(lambda: self._stopping, 10_000)
                self._check_at = time.monotonic() + CHECK_INTERVAL_S
                check_integrity(db)

    def _report(self, problem: str) -> None:
        is_new, self.problem = self.problem is None, problem
        if is_new:
            self._journal.notify(problem)
