"""Long work on the journal's file, on a thread of its own so that recording never waits for it."""

import errno
import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import CancelledError
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from daqd.storage.database import (
    SALVAGED,
    awaiting_salvage,
    check_integrity,
    explain,
    is_damage,
    open_beside_writer,
    version,
)
from daqd.storage.durable import has_room, write_atomically
from daqd.storage.migrations import VERSION, make_safety_copy, migrate
from daqd.storage.pages import Pages
from daqd.storage.salvage import Salvage

if TYPE_CHECKING:
    from daqd.storage.journal import Journal

log = logging.getLogger(__name__)

START_WAIT_S = 10.0
"""How long start-up waits for a migration or a salvage. After that it continues in the background."""
STOP_WAIT_S = 1.0
QUICK_CHECK_BYTES = 20_000_000
"""Start-up also waits for the integrity check of a file up to this size."""
RETRY_S = 60.0
CHECK_INTERVAL_S = 86_400.0


class Upkeep:
    """Migrates an older format, salvages damaged files and, if `checking`, checks the file once a day."""

    def __init__(self, journal: "Journal", checking: bool) -> None:
        self.problem: str | None = None
        self._journal, self._path = journal, journal.path
        self._check_at = 0.0 if checking else float("inf")
        self._safety_copy: Path | None = None
        self._told: set[str] = set()
        self._stopping = False
        self._wake, self._attempted = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._work, name="journal-upkeep", daemon=True)

    def start(self) -> None:
        self._thread.start()
        self._attempted.wait(START_WAIT_S)

    def wake(self, check: bool = False) -> None:
        """Look for work now. `check` asks for an integrity check too."""
        if check:
            self._check_at = 0.0
        self._wake.set()

    def stop(self) -> None:
        """Stop the thread. Unfinished work begins again at the next start."""
        self._stopping = True
        self._wake.set()
        self._thread.join(STOP_WAIT_S)

    def _work(self) -> None:
        while not self._stopping:
            self._wake.clear()
            self.problem = self._attempt(
                self._migrate,
                f"The journal cannot be migrated to format {VERSION} ({{}}). Results are recorded in its "
                "old format until it can, and measurements wait in memory.",
            ) or self._attempt(
                self._salvage,
                "The damaged journal cannot be salvaged yet ({}). Reports lack its results until it can.",
            )
            self._attempt(self._check, None)
            if not (self._stopping or self._wake.is_set()):
                self._attempted.set()
                self._wake.wait(RETRY_S)

    def _attempt(self, job: Callable[[], None], failure: str | None) -> str | None:
        """Run a job.

        If it fails, return `failure` with the cause filled in, and warn of it the first time.
        """
        revision = self._journal.revision
        try:
            job()
        except CancelledError:
            pass
        except Exception as error:
            if is_damage(error):
                self._journal.replace_file(str(error), revision)
            elif failure:
                problem = failure.format(explain(error, self._path))
                if failure not in self._told:
                    self._told.add(failure)
                    self._journal.notify(problem)
                return problem
            elif not self._stopping:
                log.warning("The journal could not be checked: %s", explain(error, self._path))
        return None

    def _cancel_if_stopping(self) -> None:
        if self._stopping:
            raise CancelledError

    def _migrate(self) -> None:
        with self._journal.connection() as db:
            found = version(db, self._path)
        if found == VERSION:
            return
        if self._safety_copy is None:
            with closing(open_beside_writer(self._path)) as db:
                self._safety_copy = make_safety_copy(db, self._path, found, self._cancel_if_stopping)
        with self._journal.connection() as db:
            migrate(db, version(db, self._path))
        log.info("The journal now has format %d. Its safety copy is %s", VERSION, self._safety_copy)

    def _salvage(self) -> None:
        for damaged in awaiting_salvage(self._path):
            size = max(0, damaged.stat().st_size - self._path.stat().st_size)
            if not has_room(self._path.parent, size):
                raise OSError(errno.ENOSPC, f"the disk has no room for another {size / 1e6:,.1f} MB")
            self.problem = f"{damaged.name} is being salvaged. Reports lack its results until that is done."
            with Pages(damaged, self._cancel_if_stopping) as pages:
                salvage = Salvage(self._journal, pages)
                salvage.run()
            summary = f"{salvage.saved:,} results and events were salvaged from {damaged.name}."
            if salvage.lost:
                summary += f" At least {salvage.lost:,} could not be read."
            self._journal.take_in_salvage(salvage.lost_unsent)
            self._journal.notify(summary)
            write_atomically(Path(f"{damaged}{SALVAGED}"), f"{summary}\n".encode())

    def _check(self) -> None:
        if time.monotonic() >= self._check_at:
            self._check_at = time.monotonic() + CHECK_INTERVAL_S
            if self._path.stat().st_size > QUICK_CHECK_BYTES:
                self._attempted.set()
            with closing(open_beside_writer(self._path)) as db:
                db.set_progress_handler(lambda: self._stopping, 10_000)
                check_integrity(db)
