"""The trip and the digital lines that follow it. Nothing here waits for the model, the disk or the broker."""

import threading
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from daqd.config.trip import TripSettings
from daqd.errors import DaqdError
from daqd.monitor.trip import LimitCheck
from daqd.signals import Block, Stream

if TYPE_CHECKING:
    from daqd.acquisition.lines import DigitalLines

BEAT_S = 0.5


class Breach(NamedTuple):
    time: float
    channel: str
    reason: str


class Trip:
    def __init__(
        self, settings: TripSettings, reason: str | None, announce: Callable[[Breach], None]
    ) -> None:
        self.settings = settings
        self.reason = reason
        """Why the rig is tripped; None while it may run."""
        self.checked: float | None = None
        """When samples were last checked, on the monotonic clock."""
        self.changed = threading.Event()
        self._announce = announce
        self._stream: Stream | None = None
        self._limits: LimitCheck | None = None

    def check(self, stream: Stream, block: Block) -> None:
        """Called by the reader thread for every block."""
        if self._limits is None or stream is not self._stream:
            self._stream, self._limits = stream, LimitCheck(self.settings, stream)
        breach = self._limits.check(block.samples)
        self.checked = time.monotonic()
        if breach and self.reason is None:
            self.reason = breach[1]
            self.changed.set()
            self._announce(Breach(block.time, *breach))

    def release(self) -> None:
        if self._limits and self._limits.exceeded:
            raise DaqdError("the vibration is still over the limit, so the trip stays. Stop the rig first")
        self.reason = None
        self.changed.set()

    @property
    def watching(self) -> bool:
        """True while samples are being checked, and for the grace after the last."""
        grace_s = max(self.settings.grace_s, BEAT_S)
        return self.checked is not None and time.monotonic() - self.checked <= grace_s


class LineDriver:
    """The work of the thread that writes the run line and the heartbeat."""

    def __init__(self, lines: "DigitalLines", trip: Trip) -> None:
        self.problem: str | None = None
        self._lines = lines
        self._trip = trip
        self._heartbeat = False

    def step(self) -> bool:
        self._trip.changed.clear()
        run = self._trip.reason is None
        # Until samples are checked the line is left as it is: a restart after a crash does not stop the test,
        # and a rig that nobody watches is not started.
        if self._trip.checked is not None or not run:
            self._heartbeat ^= self._trip.watching
            self._write(run, self._heartbeat)
        self._trip.changed.wait(BEAT_S)
        return True

    def finish(self) -> None:
        """Nothing will watch the rig from here on, so it may not run."""
        self._write(False, False)
        self._lines.close()

    def _write(self, run: bool, heartbeat: bool) -> None:
        try:
            self._lines.write(run, heartbeat)
            self.problem = None
        except DaqdError as error:
            self.problem = f"the trip cannot stop the rig: {error}"
