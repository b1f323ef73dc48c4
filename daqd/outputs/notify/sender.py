"""Sends messages through a child process that exists only while there is something to send.

That keeps Apprise's memory and log out of the daemon, and lets a delivery that hangs be ended.
"""

import subprocess
import sys
import time
from contextlib import suppress
from itertools import count
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from typing import Any, NamedTuple

from daqd.outputs.notify.messages import Message

TIMEOUT_S = 60.0
"""How long one attempt may take. Apprise's own limits, of 4 to 15 s for each step, usually come first."""


class Reply(NamedTuple):
    url: str
    delivered: bool
    problem: str | None
    """Never quotes the URL."""


class Sender:
    """For one thread. Every `submit` leads to exactly one reply, unless `close` comes first."""

    def __init__(self) -> None:
        self._child: tuple[subprocess.Popen[bytes], Connection[Any, Any]] | None = None
        self._numbers = count()
        self._pending: dict[int, tuple[str, float]] = {}
        """The URL and the deadline of each request."""
        self._failure: str | None = None

    def submit(self, url: str, message: Message | None) -> None:
        """Begin to send the message. With None, only check that Apprise can use the URL."""
        number = next(self._numbers)
        self._pending[number] = url, time.monotonic() + TIMEOUT_S
        try:
            self._child = self._child or _start_child()
            self._child[1].send((number, url, message and tuple(message)))
        except OSError as error:
            self._failure = f"the process that runs Apprise cannot be started: {error.strerror}"

    def replies(self, wait_s: float) -> list[Reply]:
        """Those that have arrived, after waiting this long at most for the first."""
        replies: list[Reply] = []
        try:
            while self._child and self._child[1].poll(0 if replies else wait_s):
                number, delivered, problem = self._child[1].recv()
                if request := self._pending.pop(number, None):
                    replies.append(Reply(request[0], delivered, problem))
        except (EOFError, OSError):
            self._failure = "the process that runs Apprise ended unexpectedly"
        for number, (url, deadline) in list(self._pending.items()):
            if self._failure or time.monotonic() > deadline:
                del self._pending[number]
                replies.append(Reply(url, False, self._failure or f"no answer came in {TIMEOUT_S:g} s"))
        if not self._pending:
            self.close()
        return replies

    @property
    def busy(self) -> bool:
        return bool(self._pending)

    def close(self) -> None:
        if self._child:
            process, connection = self._child
            connection.close()
            process.kill()
            with suppress(subprocess.TimeoutExpired):
                process.wait(0.5)
        self._child, self._failure = None, None
        self._pending.clear()


def _start_child() -> "tuple[subprocess.Popen[bytes], Connection[Any, Any]]":
    """URLs travel over the connection, since a process's arguments are visible to every user."""
    ours, theirs = Pipe()
    with theirs:
        command = [sys.executable, "-P", str(Path(__file__).with_name("apprise_process.py"))]
        silent = subprocess.DEVNULL
        return subprocess.Popen(command, stdin=theirs.fileno(), stdout=silent, stderr=silent), ours
