"""The trip and the digital lines that follow it. Nothing here waits for the model, the disk or the broker."""

import math
import threading
import time
from collections import deque
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from daqd.config.settings import Settings
from daqd.errors import DaqdError
from daqd.monitor.breach import Breach
from daqd.monitor.trip import LimitCheck, no_signal
from daqd.signals import Block, Snapshot, Stream

if TYPE_CHECKING:
    from daqd.acquisition.lines import DigitalLines

BEAT_S = 0.5
FRESH_S = 1.0
"""Samples older than this are too old to show that the rig is within its limits."""
SETTLING_BLOCKS = 50
"""How many blocks of the settling time are held for a trip's capture: ten seconds."""


class Tripped(NamedTuple):
    time: float
    breach: Breach
    settling: Snapshot | None
    """The samples behind a trip in the settling time, which never reach the ring."""


class Trip:
    def __init__(self, settings: Settings, reason: str | None, announce: Callable[[Tripped], None]) -> None:
        self.settings, self._all_settings = settings.trip, settings
        self.reason = reason
        """Why the rig is tripped; None while it may run."""
        self.checked: float | None = None
        """When a sensor's signal was last checked, on the monotonic clock."""
        self.changed = threading.Event()
        self._announce = announce
        self._firing = threading.Lock()
        self._stream: Stream | None = None
        self._limits: LimitCheck | None = None
        self._settling: deque[Block] = deque(maxlen=SETTLING_BLOCKS)

    def check(self, stream: Stream, block: Block) -> None:
        """Called by the reader thread for every block."""
        if self._limits is None or stream != self._stream:
            self._stream, self._limits = stream, LimitCheck(self._all_settings, stream)
        if not block.settling or (self._settling and abs(block.time - self._settling[-1].time) > FRESH_S):
            self._settling.clear()
        if block.settling:
            self._settling.append(block)
        settling = block.settling or block.gap is not None
        breach = self._limits.check(block.samples, block.flags, settling, block.time)
        if self._limits.has_signal:
            self.checked = time.monotonic()
        if breach and self.reason is None:
            self.fire(breach, block.time, self._settling_snapshot(stream))

    def fire(self, breach: Breach, when: float, settling: Snapshot | None = None) -> None:
        """Trip the rig, from any thread. If it is already tripped, the first reason is kept."""
        with self._firing:
            if self.reason is not None:
                return
            self.reason = breach.reason
        self.changed.set()
        self._announce(Tripped(when, breach, settling))

    def release(self) -> None:
        """Raises `DaqdError` unless the latest second shows that the rig is within the limits."""
        if self._limits and self._limits.exceeded:
            raise DaqdError("the vibration is still over the limit, so the trip stays. Stop the rig first")
        if problem := self._limits and self._limits.process_problem:
            raise DaqdError(f"{problem}, so the trip stays. See `daqd status`")
        if self._all_settings.criteria and not self._known_calm():
            raise DaqdError(
                "the trip stays until the sensors have shown a second of vibration within the limits. "
                "See `daqd status`, and try again"
            )
        self.reason = None
        self.changed.set()

    def _known_calm(self) -> bool:
        if self._stream is None or self._limits is None or self.checked is None:
            return False
        stale = self._stream.source == "ni" and time.monotonic() - self.checked > FRESH_S
        return self._limits.calm and not stale

    def _settling_snapshot(self, stream: Stream) -> Snapshot | None:
        if not self._settling:
            return None
        samples = np.concatenate([block.samples for block in self._settling], axis=1)
        period_s = samples.shape[1] / stream.rate_hz
        return Snapshot(
            samples, self._settling[0].time, period_s, (), dict.fromkeys(stream.channels, "settling")
        )

    @property
    def watching(self) -> bool:
        """True while a sensor's signal is being checked, and for the grace after the last."""
        grace_s = max(self.settings.grace_s, BEAT_S)
        return self.checked is not None and time.monotonic() - self.checked <= grace_s


class LineDriver:
    """The work of the thread that writes the run line and the heartbeat."""

    def __init__(self, lines: "DigitalLines", trip: Trip) -> None:
        self.problem: str | None = None
        self._lines = lines
        self._trip = trip
        self._heartbeat = False
        self._writable_since = math.inf

    def step(self) -> bool:
        if self._runs_unchecked():
            self._trip.fire(no_signal(self._trip.settings), time.time())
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
        """Switch both lines off, since nothing watches the rig after this."""
        self._write(False, False)
        self._lines.close()

    def _runs_unchecked(self) -> bool:
        """Whether the line says "run" although no signal has come for too long.

        After an outage that took the line too, the acquisition gets that time afresh to come back.
        """
        trip = self._trip
        if trip.reason or trip.checked is None or not trip.settings.line:
            return False
        return time.monotonic() - max(trip.checked, self._writable_since) > trip.settings.signal_timeout_s

    def _write(self, run: bool, heartbeat: bool) -> None:
        try:
            self._lines.write(run, heartbeat)
            self.problem, self._writable_since = None, min(self._writable_since, time.monotonic())
        except DaqdError as error:
            self._writable_since = math.inf
            self.problem = f"the trip cannot stop the rig: {error}"
