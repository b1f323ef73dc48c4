"""NI-DAQmx as a source: it marks the settling time, rebuilds a failed task and says what was lost."""

import logging
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future, wait
from itertools import chain

from daqd.acquisition.clock import STEP_S, SampleClock
from daqd.acquisition.ni_driver import InputTask
from daqd.acquisition.ni_errors import DriverError
from daqd.acquisition.ni_process import ProcessReader
from daqd.acquisition.source import Position, StillStartingError
from daqd.config.settings import Settings
from daqd.errors import ConfigError, DaqdError, UnavailableError
from daqd.signals import Block, DriverFlag, Gap, Samples, Stream

log = logging.getLogger(__name__)

OPEN_WAIT_S = 3.5
WAIT_S = 0.5
EMPTY_READS = 6
BACK_OFF_S = (0.5, 1.0, 2.0, 4.0, 8.0)
STABLE_S = 5.0
"""After this much data, earlier failures are forgotten."""
HARDWARE_FAILURES = 5
LOCAL_FAILURES = 20
"""A driver in our own process can go stale in a way that only a new process mends."""


class NiSource:
    """The caller holds `hold_rig`. Tasks are built in a thread, since a chassis may take many seconds."""

    live = True

    def __init__(self, settings: Settings) -> None:
        self.problem: str | None = None
        self._settings = settings
        self._began = time.monotonic()
        self._task: InputTask | None = None
        self._slow: ProcessReader | None = None
        self._building: Future[InputTask] | None = None
        self._closing = threading.Event()
        self._failures = self._empty_reads = self._count = self._flags_due = 0
        self._outage: tuple[float, str] | None = None
        """When the samples stopped, and why."""
        self._first_settled: Block | None = None
        """The rest of the read in which the settling time ended."""

    @property
    def channel_failures(self) -> dict[str, DaqdError]:
        """Why process channels give no values just now, by name."""
        parts = self._task, self._slow
        return {name: error for part in parts if part for name, error in dict(part.failures).items()}

    def open(self, position: Position) -> Stream:
        if self._slow is None and self._settings.slow_channels:
            self._slow = ProcessReader(self._settings, self._settings.slow_channels)
        try:
            if self._building is None:
                self._closing = threading.Event()
                self._rebuild(0)
            if self._slow:
                self._slow.started.wait(OPEN_WAIT_S)
            task = self._built(OPEN_WAIT_S)
            if task is None:
                raise StillStartingError("the device has not started yet")
        except UnavailableError as error:
            self.problem = str(error)
            if isinstance(error, DriverError) and error.is_refusal:
                raise ConfigError(self.problem) from None
            raise
        for caution in chain(
            self._settings.ni.cautions(self._settings.rate_hz), range_cautions(self._settings, task.stream)
        ):
            log.warning("%s", caution)
        self._stream = task.stream
        self._clock = SampleClock(task.stream.rate_hz)
        self._outage = None if position.end_time is None else (position.end_time, "daqd was not acquiring")
        self._adopt(task)
        self._check_process_channels()
        return task.stream

    def read(self) -> Block | None:
        """Raises `UnavailableError` when only a new process can help."""
        if block := self._first_settled:
            self._first_settled = None
            return block
        try:
            if self._task is not None:
                return self._block(self._task)
            if task := self._built(WAIT_S):
                self._adopt(task)
        except DriverError as error:
            self._recover(error)
        return None

    def close(self) -> None:
        self._closing.set()
        task, building, self._task, self._building = self._task, self._building, None, None
        slow, self._slow = self._slow, None
        if slow:
            slow.close()
        if task:
            task.close()
        if building:
            wait([building], 2 * WAIT_S)
            building.add_done_callback(_discard)

    def _check_process_channels(self) -> None:
        """A setting that the device refuses ends the start. Any other failure leaves the rest running."""
        failures = self.channel_failures
        for index, channel in enumerate(self._settings.channels):
            if error := failures.get(channel.name):
                problem = f"channels.{index}: {channel.name}, a {channel.kind} on {channel.physical}: {error}"
                if isinstance(error, DriverError) and error.is_refusal:
                    self.close()
                    raise ConfigError(problem)
                log.warning("%s", problem)

    def _block(self, task: InputTask) -> Block | None:
        samples, rate_hz = task.read(), self._stream.rate_hz
        if self._slow:
            self._slow.fill(self._stream, samples)
        self._empty_reads = 0 if samples.size else self._empty_reads + 1
        if self._empty_reads >= EMPTY_READS:
            raise DriverError("transient", "the device delivers no samples. Check its clock, power and cable")
        self._clock.arrived(samples.shape[1])
        unsettled = round(self._settings.ni.settle_s * rate_hz) - self._count
        self._count += samples.shape[1]
        flags = self._flags(task, samples)
        if not samples.size:
            return None
        if unsettled <= 0:
            if -unsettled > STABLE_S * rate_hz:
                self._failures = 0
            # A flag is latched, so the first one read may stem from the settling.
            return self._settled(samples, flags if unsettled else {})
        if unsettled < samples.shape[1]:
            self._first_settled = self._settled(samples[:, unsettled:], {})
        return Block(samples[:, :unsettled], time.time() - samples.shape[1] / rate_hz, settling=True)

    def _settled(self, samples: Samples, flags: dict[str, DriverFlag]) -> Block:
        rate_hz = self._stream.rate_hz
        stamp, lost, step_s = self._clock.stamp(samples.shape[1])
        gap, self.problem = None, None
        if self._outage:
            (start, cause), self._outage = self._outage, None
            if not lost and stamp - start < -STEP_S:
                step_s, least_s = stamp - start, time.monotonic() - self._began
                cause += ". The host's clock was set back, so this is only the least that the gap lasted"
                gap = Gap(stamp - least_s, least_s, cause)
            elif (lost := lost or round((stamp - start) * rate_hz)) > 0:
                gap = Gap(start + step_s, lost / rate_hz, cause, lost)
        return Block(samples, stamp, gap, flags, clock_step_s=step_s)

    def _flags(self, task: InputTask, samples: Samples) -> dict[str, DriverFlag]:
        """Asked for once a second, and once more as the settling ends."""
        if self._count < self._flags_due or not samples.size:
            return {}
        self._flags_due = self._count + round(self._stream.rate_hz)
        return task.flags(samples)

    def _adopt(self, task: InputTask) -> None:
        self._task, self._count, self._empty_reads = task, 0, 0
        self._flags_due = round(self._settings.ni.settle_s * self._stream.rate_hz) + 1
        if task.stream != self._stream:
            raise UnavailableError("the device came back with another rate, range or filter; starting afresh")
        self._clock.restart(task.started)
        self.problem = f"the sensors are settling for {self._settings.ni.settle_s:g} s"

    def _recover(self, error: DriverError) -> None:
        self.problem = str(error)
        if self._outage is None and self._clock.next_time:
            self._outage = self._clock.next_time, error.cause.partition(". ")[0]
        self._failures += 1
        stale = self._settings.ni.server is None and self._failures > LOCAL_FAILURES
        if stale or (error.kind == "hardware" and self._failures > HARDWARE_FAILURES):
            raise UnavailableError(f"gave up after {self._failures} failures in a row: {error}")
        at_once = error.kind == "overrun" and self._failures == 1
        self._rebuild(0 if at_once else BACK_OFF_S[min(self._failures, len(BACK_OFF_S)) - 1])

    def _rebuild(self, delay_s: float) -> None:
        building: Future[InputTask] = Future()
        old, closing, self._task, self._building = self._task, self._closing, None, building

        def build() -> None:
            try:
                if old:
                    old.close()
                if closing.wait(delay_s):
                    raise UnavailableError("the source was closed")
                building.set_result(InputTask(self._settings))
            except Exception as error:
                building.set_exception(error)

        threading.Thread(target=build, name="ni-task", daemon=True).start()

    def _built(self, wait_s: float) -> InputTask | None:
        building = self._building
        if building is None:
            time.sleep(wait_s)
        if building is None or wait([building], wait_s).not_done:
            return None
        self._building = None
        return building.result()


def range_cautions(settings: Settings, stream: Stream) -> Iterator[str]:
    """For each channel that got less than its `range_g`, why, and what that means for the trip."""
    for channel, range_g in zip(settings.accelerometers, stream.range_g, strict=True):
        limits = settings.limits_of(channel.name)
        limit_g = max(limits.rms_g or 0, limits.peak_g or 0)
        if range_g and range_g < 0.999 * channel.range_g:
            caution = (
                f"{channel.name} clips at {range_g:.4g} g, not at {channel.range_g:g} g: at "
                f"{channel.sensitivity_mv_g:g} mV/g, that is the device's whole voltage range"
            )
            trips = f". Its clipping trips the rig in place of the limit of {limit_g:g} g"
            yield caution + trips * (limit_g >= range_g)


def _discard(building: Future[InputTask]) -> None:
    if building.exception() is None:
        building.result().close()
