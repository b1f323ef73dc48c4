"""Stores the trip in a file of its own, so that it survives a new run, a damaged journal and a full disk."""

import json
import os
from contextlib import suppress
from pathlib import Path

from daqd.errors import ConfigError
from daqd.storage.durable import set_aside, write_atomically

FORMAT = 1
SIZE = 512
"""The file always has this size, one sector, and is overwritten in place: that needs no free space."""


class Latch:
    def __init__(self, folder: Path) -> None:
        self.path = folder / "trip.json"
        self.problem: str | None = None
        self._damaged = False
        self._stored: bytes | None = None

    def peek(self) -> str | None:
        """Why the rig was tripped, if it was. A record that cannot be read counts as a trip."""
        try:
            with self.path.open("rb") as file:
                content = file.read(SIZE)
            record = json.loads(content)
            if record["format"] > FORMAT:
                raise ConfigError(f"{self.path} was written by a newer daqd. Upgrade daqd")
            if not isinstance(reason := record["tripped"], str | None):
                raise ValueError(reason)
        except FileNotFoundError:
            return None
        except (OSError, ValueError, KeyError, TypeError):
            self._damaged = True
            return f"{self.path.name} was damaged, so an earlier trip cannot be ruled out"
        self._stored = content
        return reason

    def load(self) -> str | None:
        """`peek` for the daemon, which also replaces a damaged record and keeps the old one."""
        reason = self.peek()
        if self._damaged:
            with suppress(OSError):
                set_aside(self.path)
            self.store(reason)
        return reason

    def store(self, reason: str | None) -> None:
        """Store the reason.

        It does nothing if that is already stored, so call it often to retry a failed write.
        """
        content = json.dumps({"format": FORMAT, "tripped": reason}).encode().ljust(SIZE - 1) + b"\n"
        if content == self._stored:
            return
        try:
            if self.path.exists():
                with self.path.open("r+b", buffering=0) as file:
                    file.write(content)
                    os.fsync(file.fileno())
            else:
                write_atomically(self.path, content)
            self._stored, self.problem = content, None
        except OSError as error:
            self.problem = f"cannot write {self.path} ({error.strerror}), so a restart would forget the trip"
