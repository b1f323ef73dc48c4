"""Temperatures, loads and voltages on modules of their own: a second task, read by a thread of its own."""

import logging
import threading
import time
from collections.abc import Sequence

from daqd.acquisition.ni_driver import ProcessTask
from daqd.acquisition.ni_errors import DriverError
from daqd.config.channels import ChannelSettings
from daqd.config.settings import Settings
from daqd.errors import DaqdError
from daqd.signals import Samples, Stream

log = logging.getLogger(__name__)

STALE_S = 2.0
"""An older value is no value, since a temperature that stands still would look healthy."""
RETRY_S = 3.0
CLOSE_S = 1.0


class ProcessReader:
    """Whatever happens to its task, the accelerometers go on, and these channels read as NaN."""

    def __init__(self, settings: Settings, channels: Sequence[ChannelSettings]) -> None:
        self.failures: dict[str, DaqdError] = {}
        """Why channels give no values, by name."""
        self.started = threading.Event()
        """Set once the first attempt to read has ended, however it went."""
        self._settings, self._channels = settings, channels
        self._latest: tuple[float, dict[str, float]] = (0.0, {})
        self._logged: dict[str, str] = {}
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name="ni-process", daemon=True)
        self._thread.start()

    def fill(self, stream: Stream, samples: Samples) -> None:
        """Put the latest values into their rows of a block."""
        taken, values = self._latest
        if time.monotonic() - taken <= STALE_S:
            for name, row in zip(stream.units, samples, strict=True):
                if name in values:
                    row[:] = values[name]

    def close(self) -> None:
        self._closing.set()
        self._thread.join(CLOSE_S)

    def _run(self) -> None:
        while not self._closing.is_set():
            try:
                self._acquire()
            except DaqdError as error:
                self.failures = {channel.name: error for channel in self._channels} | self.failures
                self._report()
                # A module that failed while it was read is left out at once, so the others lose little.
                fresh = time.monotonic() - self._latest[0] < STALE_S
                self._closing.wait(RETRY_S / 10 if fresh else RETRY_S)

    def _report(self) -> None:
        """Log each cause once. Those of the first attempt are for the source to tell."""
        causes = {name: str(error) for name, error in self.failures.items()}
        for name, cause in causes.items():
            if self.started.is_set() and cause != self._logged.get(name):
                log.warning("%s: %s", name, cause)
        self._logged = causes
        self.started.set()

    def _acquire(self) -> None:
        """Read until the end, or until a module that was absent is back."""
        self.failures = {}
        task = ProcessTask(self._settings, self._channels, self.failures)
        try:
            retry_at = time.monotonic() + RETRY_S
            while not self._closing.is_set():
                if values := task.read():
                    self._latest = time.monotonic(), values
                elif time.monotonic() > max(self._latest[0], retry_at - RETRY_S) + STALE_S:
                    raise DriverError(
                        "transient", "the module delivers no values. Check its power and its seat"
                    )
                self._report()
                if time.monotonic() > retry_at:
                    if task.could_be_completed():
                        return
                    retry_at = time.monotonic() + RETRY_S
        finally:
            task.close()
