"""Operating points: the speeds, loads and declared conditions of a machine. Each has its own baselines."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import median
from typing import NamedTuple

from daqd.dsp.shaft import SPEED_TOLERANCE
from daqd.monitor.measurement import Speed

DEFAULT_CONDITION = "default"
POINT_TOLERANCE = 0.03
"""How far the speed may wander within an operating point, once it has been measured."""
SPEEDS_KEPT = 9
LIKELY_SCORE, CERTAIN_SCORE = 8.0, 16.0
"""Thresholds for faint harmonics. Noise passes the first once in thousands of snapshots, the second never."""


class Load(NamedTuple):
    value: float
    unit: str


@dataclass(slots=True)
class OperatingPoint:
    id: str
    condition: str
    nominal_rpm: float | None
    listed: bool = True
    """Its speed is one of `machine.rpm`, rather than one that the signal showed."""
    measured_rpm: list[float] = field(default_factory=list)
    """The first speeds that were measured, or found in the signal."""
    load: Load | None = None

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
        return own is not None and abs(rpm / own - 1) <= (
            POINT_TOLERANCE if self.tracked else SPEED_TOLERANCE
        )


class OperatingPoints:
    """The points of the condition and load in force. A point is known by its index in the run's list."""

    def __init__(
        self,
        points: list[OperatingPoint],
        condition: str,
        listed_rpm: Sequence[float],
        load: Load | None = None,
    ) -> None:
        self.all, self.condition, self.listed_rpm, self.load = points, condition, listed_rpm, load
        speeds: Sequence[float | None] = listed_rpm or [None]
        self.listed = {rpm: self._listed_point(rpm) for rpm in speeds}
        """By nominal speed. With no speeds listed, one point stands for any."""

    def __getitem__(self, index: int) -> OperatingPoint:
        return self.all[index]

    def in_force(self) -> dict[int, OperatingPoint]:
        return {index: point for index, point in enumerate(self.all) if self.applies(point)}

    def applies(self, point: OperatingPoint) -> bool:
        return point.condition == self.condition and point.load == self.load

    def nearest(self, rpm: float) -> int | None:
        """The point that a measured speed belongs to."""
        points = self.in_force().items()
        near = [(abs(math.log(rpm / p.rpm)), index) for index, p in points if p.rpm and p.includes(rpm)]
        return min(near)[1] if near else None

    def add(self, rpm: float | None, listed: bool) -> int:
        # A declared condition of a machine with one speed is known by its name alone.
        alone = self.condition != DEFAULT_CONDITION and len(self.listed_rpm) == 1 and not self.in_force()
        name = point_id(self.condition, None if alone else rpm, self.load)
        self.all.append(OperatingPoint(name, self.condition, rpm, listed, load=self.load))
        return len(self.all) - 1

    def _listed_point(self, rpm: float | None) -> int:
        for index, point in self.in_force().items():
            # The signal may have shown a speed before the settings listed it.
            if point.nominal_rpm == rpm or (rpm is not None and not point.listed and point.includes(rpm)):
                return index
        return self.add(rpm, listed=True)


def point_id(condition: str, rpm: float | None, load: Load | None = None) -> str:
    """Such as `1800rpm`, `1800rpm+4kN`, `heavy` or `heavy@1800rpm`."""
    parts = [f"{rpm:g}rpm" if rpm else "", f"{load.value:g}{load.unit}" if load else ""]
    measured = "+".join(filter(None, parts))
    if not measured:
        return condition
    return measured if condition == DEFAULT_CONDITION else f"{condition}@{measured}"


def likeliest_rpm(speed: Speed, least_score: float) -> float | None:
    """The listed speed whose faint harmonics reach this score, and twice that of any other."""
    if not speed.harmonic_scores:
        return None
    *others, (score, rpm) = sorted(zip(speed.harmonic_scores, speed.listed_rpm, strict=True))
    return rpm if score >= least_score and (not others or score >= 2 * others[-1][0]) else None
