"""The notifications' own file: which events were taken from the journal, and what each destination awaits.

It knows events by their ids and not by their places in the journal, which a salvage may change.
"""

import hashlib
import json
import logging
import secrets
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel, Field

from daqd.errors import ConfigError
from daqd.outputs.notify.messages import Notice, by_importance
from daqd.payloads import Event
from daqd.storage.durable import set_aside

log = logging.getLogger(__name__)

CURSOR_FILE = "notify.json"
VERSION = 1
MAX_WAITING = 100


class Queue(BaseModel):
    """What one destination has not yet accepted."""

    notices: list[Notice] = Field(default_factory=list)
    omitted: int = 0
    """Notices beyond `MAX_WAITING`. The least important are only counted."""

    def add(self, notice: Notice) -> None:
        kept = [each for each in self.notices if not each.kind == notice.kind == "summary"]
        self.notices = by_importance([*kept, notice])
        self.omitted += len(self.notices[MAX_WAITING:])
        del self.notices[MAX_WAITING:]

    def remove(self, sent: "Queue") -> None:
        self.notices = [notice for notice in self.notices if not any(notice is each for each in sent.notices)]
        self.omitted = max(0, self.omitted - sent.omitted)


class Cursor(BaseModel):
    version: int = VERSION
    run: str
    """The run that was current when the journal was last read. Earlier runs are never read again."""
    seen: dict[str, list[str]] = Field(default_factory=dict)
    """By run, the ids of the warnings and alarms that were queued, or that came before the cursor."""
    queues: dict[str, Queue] = Field(default_factory=lambda: {"": Queue()})
    """By `key_of` the URL. The empty key collects notices until the first URL is known."""
    salt: str = Field(default_factory=lambda: secrets.token_hex(16))
    no_data: bool = False
    """An absence of samples was notified, and its end was not."""
    summary_date: str | None = None

    def key_of(self, url: str) -> str:
        """A slow, salted digest, since the URL may hold a short password."""
        return hashlib.pbkdf2_hmac("sha256", url.encode(), self.salt.encode(), 100_000, 8).hex()

    def set_destinations(self, keys: Collection[str]) -> None:
        """A new URL takes over what waited for one that is gone, as when a wrong password is corrected."""
        gone = [queue for key, queue in self.queues.items() if key not in keys]
        inherited = max(gone, key=lambda queue: len(queue.notices), default=Queue())
        self.queues = {key: self.queues.get(key) or inherited.model_copy(deep=True) for key in keys}

    def take_new(self, events: Iterable[Event]) -> list[Event]:
        """The warnings and alarms among these that were not seen before. They now count as seen."""
        known = {each for ids in self.seen.values() for each in ids}
        new = {event.id: event for event in events if event.level != "info" and event.id not in known}
        for event in new.values():
            self.seen.setdefault(event.run, []).append(event.id)
        return list(new.values())


def read_cursor(path: Path) -> Cursor | None:
    """None if the file cannot be read, which is then set aside. A newer format raises `ConfigError`."""
    try:
        stored = json.loads(path.read_bytes())
        if stored["version"] > VERSION:
            raise ConfigError(
                f"{path} has format {stored['version']}, and this daqd knows only up to {VERSION}: "
                "upgrade daqd, or delete that file"
            )
        return Cursor.model_validate(stored)
    except (OSError, ValueError, LookupError, TypeError):
        with suppress(OSError):
            path = set_aside(path)
        log.warning("%s cannot be read. The current run's open warnings and alarms are notified again", path)
        return None


def discard_cursor(state_dir: Path) -> None:
    """Delete the cursor, so that turning notifications on again does not send every event since."""
    with suppress(OSError):
        (state_dir / CURSOR_FILE).unlink()
        log.warning("Notifications are now off, since neither notify.urls_file nor its credential is set")
