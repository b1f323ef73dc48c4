"""The state of a run apart from its tracks."""

import math
from collections.abc import Mapping, Sequence

from daqd.monitor.machine import Tachometer
from daqd.monitor.points import Point
from daqd.monitor.stages import Standing
from daqd.monitor.stored import Part, Stored
from daqd.outcome import NEXT_SEQ
from daqd.payloads import Sensor
from daqd.signals import Stream

PROGRESS_KEY = "monitor"
LANDMARKS_KEY = "baseline/run"
RATE_TOLERANCE = 1e-3


class Setup(Part):
    """How the signal is measured. Baselines belong to one setup and are never scored against another."""

    source: str
    rate_hz: float
    conditioning: dict[str, float | str]
    frame: int | None = None
    points: list[Point] = []  # noqa: RUF012

    @classmethod
    def of(cls, stream: Stream) -> "Setup":
        return cls(source=stream.source, rate_hz=stream.rate_hz, conditioning=dict(stream.conditioning))

    def differences(self, other: "Setup") -> list[str]:
        """What changed from this setup to the other, in words."""
        old, new = ({"source": s.source, **s.conditioning} for s in (self, other))
        if not math.isclose(self.rate_hz, other.rate_hz, rel_tol=RATE_TOLERANCE):
            old["rate_hz"], new["rate_hz"] = self.rate_hz, other.rate_hz
        if self.frame and other.frame:
            old["frame"], new["frame"] = self.frame, other.frame
        changed = [key for key in sorted(old | new) if old.get(key) != new.get(key)]
        return [f"{key} from {old.get(key, 'unset')} to {new.get(key, 'unset')}" for key in changed]

    def list_points(self, nominal_rpm: Sequence[float]) -> list[int]:
        """The point of each nominal speed, added if it is new. With no speeds, one point stands for any."""
        speeds: Sequence[float | None] = nominal_rpm or [None]
        indices = []
        for rpm in speeds:
            known = (i for i, p in enumerate(self.points) if p.stands_for(rpm))
            indices.append(next(known, len(self.points)))
            if indices[-1] == len(self.points):
                self.points.append(Point(nominal_rpm=rpm))
        return indices


class Landmarks(Stored):
    """What changes rarely. The journal keeps a second copy of it, as it does of the baselines."""

    setups: list[Setup] = []  # noqa: RUF012
    setup: int = 0
    standings: dict[str, Standing] = {}  # noqa: RUF012
    doubtful: bool = False
    """Some of the run's history was lost, so a baseline begun from now on may be of a worn bearing."""


class Watch(Part):
    """What has been said about one channel, so that it is said once."""

    sensor: Sensor = "ok"
    mended: int = 0
    unscored: int = 0
    judged: list[int] = []  # noqa: RUF012
    """The last three snapshots that were judged."""
    fault: str | None = None
    streak: int = 0
    announced: list[str] = []  # noqa: RUF012
    hum: bool = False


class Progress(Stored):
    """What changes with every snapshot."""

    seq: int = 0
    end_time: float | None = None
    running_s: float = 0.0
    steady: int = 0
    """Steady snapshots so far."""
    tachometer: Tachometer = Tachometer()
    watches: dict[str, Watch] = {}  # noqa: RUF012

    @classmethod
    def of(cls, state: Mapping[str, bytes]) -> "Progress":
        """How far a stored run has come."""
        progress = cls.load(state.get(PROGRESS_KEY)) or cls()
        progress.seq = max(progress.seq, int(state.get(NEXT_SEQ, 0)))
        return progress
