"""The emulated driver: tasks, a sample clock that runs whether or not anyone reads, and digital lines."""

import secrets
import threading
import time
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from daqd.config.channels import ChannelSettings
from daqd.config.settings import Settings
from daqd.simulator.process import OPEN_C
from daqd.simulator.rig import Rig
from hardware.emulator.devices import MODULES, PORTS, DaqmxError, module_of, resource_of, unsupported

INDEX_PERIOD = 2**24
INDEX_SHIFT = 1_000
BIAS_MV = 12_000
COUPLING_S = 0.8


def sample_index(samples, row=0):
    """The numbers, modulo 2**24, of samples from an emulator with `indexed=True`."""
    return (np.rint(samples[row] * np.float64(INDEX_PERIOD)).astype(int) - INDEX_SHIFT * row) % INDEX_PERIOD


class Move(NamedTuple):
    line: str
    level: bool
    sample: int


@dataclass
class Input:
    physical: str
    asked_g: float
    sensitivity_mv_g: float
    excitation_a: float
    cutoff_hz: float = 20_000.0

    @property
    def range_g(self) -> float:
        volts_per_g = self.sensitivity_mv_g / 1000
        return module_of(self.physical).range_v(self.asked_g * volts_per_g) / volts_per_g


@dataclass
class ProcessInput:
    physical: str
    measures: str
    limit: float
    """Where it clips, in its own unit."""


@dataclass
class Task:
    inputs: dict[str, Input | ProcessInput] = field(default_factory=dict)
    lines: list[str] = field(default_factory=list)
    asked_hz: float = 1_000.0
    continuous: bool = False
    buffer: int = 100_000
    running: bool = False
    rig: Rig | None = None
    first: int = 0
    next: int = 0
    error: int | None = None
    flags: dict[str, set[str]] = field(default_factory=dict)
    """Raised and not yet read, then read and not yet listed."""
    listed: dict[str, set[str]] = field(default_factory=dict)

    @property
    def rate_hz(self) -> float:
        return max(module_of(physical).rate_hz(self.asked_hz, len(self.inputs)) for physical in self.inputs)

    @property
    def accelerometers(self) -> list[Input]:
        return [each for each in self.inputs.values() if isinstance(each, Input)]

    @property
    def resources(self) -> set[str]:
        return set(map(resource_of, self.inputs)) | set(self.lines)


class Driver:
    """Samples are numbered from the emulator's start, so the numbers run on between tasks."""

    def __init__(self, settings: Settings, speed: float, indexed: bool, settling: bool) -> None:
        self.changed = threading.Condition()
        """Guards all state, and wakes waiting reads."""
        self.tasks: dict[str, Task] = {}
        self.lines: dict[str, bool] = {}
        self.moves: list[Move] = []
        self.reads: list[range] = []
        """The samples handed out, one range for each task that was started."""
        self.absent: int | None = None
        self.stalled = False
        self.warning = 0
        self.teds: dict[str, tuple[float, int]] = {}
        """By input, the sensitivity in mV/g and the serial number of a sensor that has a data sheet."""
        self.teds_read: set[str] = set()
        self.calibrator_mv: dict[str, float] = {}
        """By input, the RMS voltage of a sensor that is on a calibrator."""
        self.faults: dict[str, str] = {}
        self.levels: list[tuple[int, float]] = []
        self.heat_c = 0.0
        self.removed: set[str] = set()
        """Modules that have been pulled out."""
        self.rate_hz = settings.rate_hz
        self._process = Rig(settings, settings.rate_hz).process
        self.serials = {device: secrets.randbelow(2**31) + 1 for device in (*MODULES, *PORTS)}
        """Each emulator is a rig of its own."""
        self._settings, self._indexed, self._settling = settings, indexed, settling
        self._speed, self._seconds, self._since = speed, 0.0, time.monotonic()

    @property
    def sample(self) -> int:
        return self._sample_at(self.rate_hz)

    def _sample_at(self, rate_hz: float) -> int:
        return int((self._seconds + (time.monotonic() - self._since) * self._speed) * rate_hz)

    def set_clock(self, speed: float | None = None, advance_s: float = 0.0) -> None:
        now = time.monotonic()
        self._seconds += (now - self._since) * self._speed + advance_s
        self._since, self._speed = now, self._speed if speed is None else speed

    def task(self, name: str) -> Task:
        if name not in self.tasks:
            raise DaqmxError(-200088, "The task does not exist.")
        return self.tasks[name]

    def require_device(self, physical: str = "") -> None:
        if physical.partition("/")[0] in self.removed:
            raise DaqmxError(-201003, "The module is not there.")
        if self.absent:
            raise DaqmxError(self.absent, "The device is not there.")

    def start(self, task: Task) -> None:
        self.require_device()
        if any(other.running and other.resources & task.resources for other in self.tasks.values()):
            raise DaqmxError(-200587 if task.lines else -50103, "The resource is reserved.")
        for each in task.accelerometers:
            if each.excitation_a not in (0, *(offered := module_of(each.physical).excitations_a)):
                raise DaqmxError(
                    -200077, f"AI.Excit.Val cannot be {each.excitation_a}; it can be {offered[0]}."
                )
        if task.accelerometers:
            self.rate_hz = task.rate_hz
            wired = {channel.physical: channel for channel in self._settings.accelerometers}
            channels = tuple(
                wired.get(each.physical, ChannelSettings(name=f"input{row}")).model_copy(
                    update={"range_g": each.range_g}
                )
                for row, each in enumerate(task.accelerometers)
            )
            others = {channel.name for channel in self._settings.process_channels}
            scenario = self._settings.simulator
            heard = tuple(each for each in scenario.incidents if each.channel not in others)
            changes = {"channels": channels, "simulator": scenario.model_copy(update={"incidents": heard})}
            task.rig = Rig(self._settings.model_copy(update=changes), self.rate_hz)
            task.first = task.next = self.sample
            self.reads.append(range(task.first, task.first))
        elif task.inputs:
            task.first = task.next = self._sample_at(task.rate_hz)
        task.running, task.error = True, None

    def read(self, task: Task, count: int, timeout_s: float) -> np.ndarray:
        """As many of `count` samples as come in time."""
        deadline = time.monotonic() + timeout_s
        while True:
            waiting = 0 if self.stalled else self._sample_at(task.rate_hz) - task.next
            if waiting > task.buffer or not task.continuous:
                task.error = task.error or (-200279 if task.continuous else -200278)
            if task.error or not task.running:
                raise DaqmxError(task.error or -88709, "The acquisition has ended.")
            left_s = deadline - time.monotonic()
            if waiting >= count or left_s <= 0:
                break
            due_s = (count - waiting) / task.rate_hz / self._speed if self._speed else left_s
            self.changed.wait(min(left_s, due_s))
        first, count = task.next, min(count, waiting)
        task.next += count
        if task.accelerometers:
            self.reads[-1] = range(task.first, task.next)
        if not count:
            return np.empty((len(task.inputs), 0))
        vibration = iter(self._samples(task, first, count) if task.accelerometers else ())
        seconds = np.arange(first, first + count) / task.rate_hz
        return np.array(
            [
                next(vibration) if isinstance(each, Input) else self._values(task, each, seconds)
                for each in task.inputs.values()
            ]
        )

    def flagged(self, task: Task, flag: str) -> bool:
        """Reading a flag clears it, and makes the list of its channels available."""
        if not any(flag in module_of(physical).flags for physical in task.inputs):
            raise unsupported()
        task.listed[flag] = task.flags.pop(flag, set())
        return bool(task.listed[flag])

    def write(self, task: Task, levels: bytes) -> None:
        self.require_device()
        if task.error:
            raise DaqmxError(task.error)
        for line, level in zip(task.lines, map(bool, levels), strict=True):
            if self.lines.get(line) != level:
                self.lines[line] = level
                self.moves.append(Move(line, level, self.sample))

    def _values(self, task: Task, each: ProcessInput, seconds: np.ndarray) -> np.ndarray:
        """An input that the emulator's own settings do not name has nothing connected."""
        wired = (channel for channel in self._settings.process_channels if channel.physical == each.physical)
        channel = None if each.physical in self.faults else next(wired, None)
        if each.measures not in ("thermocouple", "rtd"):
            values = (
                (self._process.values(channel, seconds) - channel.offset) / channel.scale
                if channel
                else 0 * seconds
            )
            return values.clip(-each.limit, each.limit)
        values = self._process.values(channel, seconds) + self.heat_c if channel else 0 * seconds + OPEN_C
        if values.max() >= OPEN_C and each.measures == "thermocouple":
            task.flags.setdefault("thermocouple", set()).add(each.physical)
        return values

    def _samples(self, task: Task, first: int, count: int) -> np.ndarray:
        numbers, inputs = np.arange(first, first + count), task.accelerometers
        if self._indexed:
            return (numbers + INDEX_SHIFT * np.arange(len(inputs))[:, None]) % INDEX_PERIOD / INDEX_PERIOD
        samples = task.rig.samples(first, count).astype(float)
        gain = np.ones(count)
        for start, factor in self.levels:
            gain[max(start - first, 0) :] = factor
        samples *= gain
        scripted = task.rig.flags(first, count)
        names = {channel.physical: channel.name for channel in self._settings.channels}
        for row, each in zip(samples, inputs, strict=True):
            if rms_mv := self.calibrator_mv.get(each.physical):
                row[:] = 2**0.5 * rms_mv / each.sensitivity_mv_g * np.sin(1_000 * numbers / self.rate_hz)
            if self._settling:
                row += (
                    BIAS_MV
                    / each.sensitivity_mv_g
                    * np.exp((task.first - numbers) / self.rate_hz / COUPLING_S)
                )
            if each.physical in self.faults:
                row[:] = 0
            fault = self.faults.get(each.physical) or scripted.get(names.get(each.physical))
            if flag := fault or (np.abs(row).max() >= each.range_g and "clipping"):
                task.flags.setdefault(flag, set()).add(each.physical)
            row.clip(-each.range_g, each.range_g, out=row)
        return samples
