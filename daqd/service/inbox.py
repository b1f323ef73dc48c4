"""How signals and other threads reach the main thread."""

import signal
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any

from daqd.errors import DaqdError, UnavailableError


class Inbox:
    """A queue of jobs for the main thread, and the flag that tells it to stop."""

    def __init__(self) -> None:
        self.stopping = False
        self._jobs: SimpleQueue[Callable[[], None]] = SimpleQueue()  # Safe to use in a signal handler.

    def catch_signals(self) -> None:
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # As under nohup.
                signal.signal(number, lambda *_: self.stop())

    def stop(self) -> None:
        self.stopping = True
        self.post(lambda: None)

    def post(self, job: Callable[[], None]) -> None:
        self._jobs.put(job)

    def call(self, job: Callable[[], Any], timeout_s: float = 15.0) -> Any:
        """Have the main thread do a job, and wait for its result. A job not begun in time is never done."""
        future: Future[Any] = Future()

        def run() -> None:
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(job())
                except DaqdError as error:
                    future.set_exception(error)

        self.post(run)
        try:
            return future.result(timeout_s)
        except TimeoutError:
            outcome = "nothing was done" if future.cancel() else "see `daqd status` for the outcome"
            raise UnavailableError(f"the daemon is too slow to answer: {outcome}") from None

    def work(self, wait_s: float) -> None:
        """Do what has been posted, waiting a while for the first job."""
        with suppress(Empty):
            self._jobs.get(timeout=wait_s)()
            while True:
                self._jobs.get_nowait()()
