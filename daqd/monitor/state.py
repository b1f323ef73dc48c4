"""The state of a run, apart from that of each channel at each operating point."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from daqd.monitor.alarms import Alarm, AlarmTimers, Debouncer
from daqd.monitor.load_state import LoadState
from daqd.monitor.machine_state import MachineState
from daqd.monitor.measurement import Setup
from daqd.monitor.operating_points import DEFAULT_CONDITION, OperatingPoint
from daqd.monitor.scoring_settings import Values
from daqd.monitor.stored import load
from daqd.monitor.windows import NO_TIME, Elapsed
from daqd.outcome import NEXT_SEQ
from daqd.payloads import ProcessSensor, Sensor

PROGRESS_KEY = "monitor"
RUN_KEY = "baseline/run"
FORMAT_1_KEYS = "format1/"
"""Begins the keys of the safety copy of a state that had format 1."""
UPGRADE_KEYS = "upgrade/"
"""Begins the keys of a copy of the state as it was when it was converted from format 1."""


@dataclass(slots=True)
class Channel:
    """One sensor through the run. It keeps its number when it is renamed."""

    number: int
    name: str
    setups: list[Setup]
    """Every way that it has been measured. It is empty until a snapshot has had enough samples."""
    setup: int = 0
    alarm: Alarm = field(default_factory=Alarm)

    @property
    def key(self) -> str:
        """Names this sensor as it is measured now."""
        return f"{self.number}.{self.setup}"

    def baseline_key(self, point: int) -> str:
        return f"{self.key}/{point}"


@dataclass(frozen=True, slots=True)
class AppliedSettings:
    """Settings that `daqd rescore --apply` put in place of the configured ones."""

    configured: Values
    applied: Values


@dataclass(slots=True)
class RunState:
    """What changes rarely. The journal keeps a second copy of it, as it does of the baselines."""

    channels: list[Channel] = field(default_factory=list)
    points: list[OperatingPoint] = field(default_factory=list)
    condition: str = DEFAULT_CONDITION
    late: list[str] = field(default_factory=list)
    """Keys of the baselines that were begun late."""
    doubtful: bool = False
    """Some of the run's history was lost, so a baseline begun from now on may be of a worn bearing."""
    applied: AppliedSettings | None = None


@dataclass(slots=True)
class ChannelState:
    """One channel's counters, and what has been announced about it so that it is said once."""

    debouncer: Debouncer = field(default_factory=Debouncer)
    timers: AlarmTimers = field(default_factory=AlarmTimers)
    evidence_db: tuple[float, float, float] = (0.0, 0.0, 0.0)
    """The strongest evidence of damage in each of the latest snapshots."""
    harmless: Elapsed = NO_TIME
    """For how long there has been a step with a harmless explanation."""
    advised: bool = False
    sensor: Sensor = "ok"
    mended: Elapsed = NO_TIME
    unscored: Elapsed = NO_TIME
    fault: str | None = None
    named: Elapsed = NO_TIME
    announced: list[str] = field(default_factory=list)
    hum: bool = False


@dataclass(slots=True)
class ProcessState:
    """What has been announced about a process channel's sensor."""

    sensor: ProcessSensor = "ok"
    mended: Elapsed = NO_TIME


@dataclass(slots=True)
class Progress:
    """What changes with every snapshot."""

    seq: int = 0
    end_time: float | None = None
    running_s: float = 0.0
    steady: Elapsed = NO_TIME
    run_in_until: int = -1
    """The last snapshot of the run-in so far."""
    machine: MachineState = field(default_factory=MachineState)
    channels: dict[int, ChannelState] = field(default_factory=dict)
    revolutions: float | None = None
    """None until a speed is known."""
    load: LoadState = field(default_factory=LoadState)
    process: dict[str, ProcessState] = field(default_factory=dict)

    def add_running(self, period_s: float, rpm: float | None) -> None:
        """Count a snapshot's running time and revolutions.

        Time before the first known speed counts at that speed.
        """
        self.running_s += period_s
        if rpm:
            counted_s = self.running_s if self.revolutions is None else period_s
            self.revolutions = (self.revolutions or 0) + rpm / 60 * counted_s

    @classmethod
    def of(cls, state: Mapping[str, bytes]) -> "Progress":
        """How far a stored run has come."""
        progress = load(cls, state.get(PROGRESS_KEY)) or cls()
        progress.seq = max(progress.seq, int(state.get(NEXT_SEQ, 0)))
        return progress
