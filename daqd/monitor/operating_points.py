"""Operating points: the speeds and declared conditions that a machine runs at. Each has its own baselines."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import median

from daqd.diagnosis.evidence import SPEED_DOUBT
from daqd.monitor.measurement import Speed

DEFAULT_CONDITION = "default"
POINT_TOLERANCE = 0.03
"""How far the speed may wander within an operating point, once it has been measured."""
SPEEDS_KEPT = 9
LIKELY_SCORE, CERTAIN_SCORE = 8.0, 16.0
"""Scores of faint harmonics. Noise reaches the first in one snapshot of thousands, and never the second."""


@dataclass(slots=True)
class OperatingPoint:
    id: str
    condition: str
    nominal_rpm: float | None
    listed: bool = True
    """Its speed is one of `machine.rpm`, rather than one that the signal showed."""
    measured_rpm: list[float] = field(default_factory=list)
    """The first speeds found in the signal."""

    @property
    def tracked(self) -> bool:
        """Whether its speed has been measured often enough to replace the nominal one."""
        return len(self.measured_rpm) > SPEEDS_KEPT // 2

    @property
    def rpm(self) -> float | None:
        return median(self.measured_rpm) if self.tracked else self.nominal_rpm

    def refine(self, rpm: float) -> None:
        if len(self.measured_rpm) < SPEEDS_KEPT:
            self.measured_rpm.append(rpm)

    def includes(self, rpm: float) -> bool:
        own = self.rpm
        return own is not None and abs(rpm / own - 1) <= (POINT_TOLERANCE if self.tracked else SPEED_DOUBT)


class OperatingPoints:
    """The points of the condition in force, within the run's list. A point is known by its index in it."""

    def __init__(self, points: list[OperatingPoint], condition: str, listed_rpm: Sequence[float]) -> None:
        self.all, self.condition, self.listed_rpm = points, condition, listed_rpm
        speeds: Sequence[float | None] = listed_rpm or [None]
        self.listed = {rpm: self._listed_point(rpm) for rpm in speeds}
        """By nominal speed. With no speeds listed, one point stands for any."""

    def __getitem__(self, index: int) -> OperatingPoint:
        return self.all[index]

    def in_force(self) -> dict[int, OperatingPoint]:
        return {index: point for index, point in enumerate(self.all) if point.condition == self.condition}

    def nearest(self, rpm: float) -> int | None:
        """The point that a measured speed belongs to."""
        points = self.in_force().items()
        near = [(abs(math.log(rpm / p.rpm)), index) for index, p in points if p.rpm and p.includes(rpm)]
        return min(near)[1] if near else None

    def add(self, rpm: float | None, listed: bool) -> int:
        # A declared condition of a machine with one speed is known by its name alone.
        alone = self.condition != DEFAULT_CONDITION and len(self.listed_rpm) == 1 and not self.in_force()
        self.all.append(
            OperatingPoint(point_id(self.condition, None if alone else rpm), self.condition, rpm, listed)
        )
        return len(self.all) - 1

    def _listed_point(self, rpm: float | None) -> int:
        for index, point in self.in_force().items():
            # The signal may have shown a speed before the settings listed it.
            if point.nominal_rpm == rpm or (rpm is not None and not point.listed and point.includes(rpm)):
                return index
        return self.add(rpm, listed=True)


def point_id(condition: str, rpm: float | None) -> str:
    """Such as `1800rpm`, `heavy` or `heavy@1800rpm`."""
    if rpm is None:
        return condition
    return f"{rpm:g}rpm" if condition == DEFAULT_CONDITION else f"{condition}@{rpm:g}rpm"


def likeliest_rpm(speed: Speed, least_score: float) -> float | None:
    """The listed speed whose faint harmonics reach this score, and twice that of any other."""
    if not speed.harmonic_scores:
        return None
    *others, (score, rpm) = sorted(zip(speed.harmonic_scores, speed.listed_rpm, strict=True))
    return rpm if score >= least_score and (not others or score >= 2 * others[-1][0]) else None
