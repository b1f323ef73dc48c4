"""Threads whose progress can be seen."""

import threading
import time
from collections.abc import Callable


class Worker:
    """Repeats `step` until it returns False or is told to stop. A step that returns is progress."""

    def __init__(
        self, name: str, step: Callable[[], bool], finish: Callable[[], None] = lambda: None
    ) -> None:
        self.name = name
        self.progressed = time.monotonic()
        self.error: BaseException | None = None
        self._stopping = False
        self._thread = threading.Thread(target=self._run, args=(step, finish), name=name, daemon=True)
        self._thread.start()

    @property
    def running(self) -> bool:
        return self._thread.is_alive()

    def stop(self) -> None:
        self._stopping = True

    def join(self, deadline: float) -> None:
        """Wait for its end, but not past a time on the monotonic clock."""
        self._thread.join(max(0.0, deadline - time.monotonic()))

    def _run(self, step: Callable[[], bool], finish: Callable[[], None]) -> None:
        try:
            try:
                while not self._stopping and step():
                    self.progressed = time.monotonic()
            finally:
                finish()
        except BaseException as error:  # The main thread raises it.
            self.error = error
