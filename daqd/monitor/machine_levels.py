"""How loud a running machine usually is, which tells a stop, a dead sensor and a change of speed apart."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from statistics import median

from daqd.monitor.measurement import Features

FIRST_SNAPSHOTS = 3
"""The usual level starts as the lowest of this many, so that one loud start does not make the rest a stop."""
FALL_DB, RISE_DB = 0.1, 0.01
"""The most that the usual level moves in a snapshot. It hardly rises, so that damage does not lift it."""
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
    """Harmonics have shown that cannot have been mains hum."""
    usual_db: dict[str, float] = field(default_factory=dict)

    @property
    def located_share(self) -> float:
        """By Laplace's rule of succession; 0 once it is clear that this machine never shows its speed."""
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
        """The mean change in level since then; 0 unless it is large and every channel shares in it."""
        known = self.levels_db
        jumps = [each.running_db - median(known[key]) for key, each in channels.items() if key in known]
        mean = sum(jumps) / len(jumps) if jumps else 0.0
        return mean if abs(mean) >= JUMP_DB and all(jump / mean > 1 / 3 for jump in jumps) else 0.0
