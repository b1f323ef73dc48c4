"""The usual vibration levels of the running machine, by which stops and dead sensors are recognised."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from statistics import median

from daqd.monitor.measurement import Features

FIRST_SNAPSHOTS = 3
"""The usual level starts as the lowest of this many snapshots, so a loud start does not set it too high."""
FALL_DB, RISE_DB = 0.1, 0.01
"""The most that the usual level falls and rises in one snapshot. The rise is small, to ignore damage."""
JUMP_DB = 1.0
"""A change in level of this size, on every channel at once, may be a change of speed."""
LATEST_SNAPSHOTS = 7


@dataclass(slots=True)
class PointLevels:
    """What the machine is like at one operating point. Channels are known by their keys."""

    snapshots: int = 0
    located: int = 0
    """Snapshots in which the shaft's harmonics confirmed the speed."""
    turned: bool = False
    """The shaft has been seen turning, at a speed that mains hum cannot explain."""
    usual_db: dict[str, float] = field(default_factory=dict)

    @property
    def located_share(self) -> float:
        """The probability that a snapshot shows the shaft's harmonics, by Laplace's rule of succession.

        It is 0 if none has shown them after `FIRST_SNAPSHOTS`.
        """
        if self.located or self.snapshots < FIRST_SNAPSHOTS:
            return (self.located + 1) / (self.snapshots + 2)
        return 0.0

    def add(self, channels: Mapping[str, Features], located: bool, turning: bool) -> None:
        self.snapshots += 1
        self.located += located
        self.turned |= turning
        for key, features in channels.items():
            usual = self.usual_db.get(key, features.running_db)
            rise = features.running_db - usual
            first = self.snapshots <= FIRST_SNAPSHOTS
            self.usual_db[key] = usual + (min(rise, 0) if first else max(-FALL_DB, min(rise, RISE_DB)))

    def rises_db(self, channels: Mapping[str, Features]) -> dict[str, float]:
        """How far each channel stands above its usual level, where that is known."""
        known = self.usual_db if self.snapshots >= FIRST_SNAPSHOTS else {}
        return {key: features.running_db - known[key] for key, features in channels.items() if key in known}


@dataclass(slots=True)
class LatestLevels:
    """Each channel's level in the last few steady snapshots."""

    levels_db: dict[str, list[float]] = field(default_factory=dict)

    def add(self, channels: Mapping[str, Features]) -> None:
        for key, features in channels.items():
            self.levels_db[key] = [*self.levels_db.get(key, [])[1 - LATEST_SNAPSHOTS :], features.running_db]

    def jump_db(self, channels: Mapping[str, Features]) -> float:
        """The mean change from the latest levels, or 0 unless it is large and shows on every channel."""
        known = self.levels_db
        jumps = [each.running_db - median(known[key]) for key, each in channels.items() if key in known]
        mean = sum(jumps) / len(jumps) if jumps else 0.0
        return mean if abs(mean) >= JUMP_DB and all(jump / mean > 1 / 3 for jump in jumps) else 0.0
