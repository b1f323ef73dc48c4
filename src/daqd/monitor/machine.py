"""Whether the machine is running steadily, and at which operating point.

No rule here suspends scoring for a rise in level: a failure must never pass for a change of state.
"""

import math
import statistics
from collections.abc import Mapping
from typing import NamedTuple

from daqd.config.analysis import MachineSettings
from daqd.features.levels import decibels
from daqd.features.shaft import find_shaft
from daqd.monitor.readings import Reading
from daqd.monitor.stored import Part
from daqd.payloads import Machine

NOMINAL_TOLERANCE = 0.06
"""How far the true speed may lie from a nominal one."""
POINT_TOLERANCE = 0.03
"""How far the speed may wander within an operating point, once it is known."""
SEARCH = (0.3, 1.5)
"""Where, as a multiple of the present speed, to look for a speed that the settings do not list."""
SPEEDS_KEPT = 9
STOPPED_DB = 15.0
"""Every channel this far under its running level is a stop."""
TRANSIENT_DB = 6.0
SETTLED = 3
"""Snapshots running after which a new speed or a lower level is taken as steady."""
SPEED_EXPONENT = 3.0
"""Vibration rises with at most about this power of the speed."""
MOST_POINTS = 32
FOLLOWING = 0.1


class Point(Part):
    """An operating point: one speed, with a baseline for each channel."""

    nominal_rpm: float | None
    listed: bool = True
    found_rpm: list[float] = []  # noqa: RUF012
    """The first speeds found in the signal."""
    late: bool = False

    @property
    def rpm(self) -> float | None:
        return statistics.median(self.found_rpm) if self.tracked else self.nominal_rpm

    @property
    def tracked(self) -> bool:
        """The shaft's line shows at this point, so its absence means something."""
        return len(self.found_rpm) >= SETTLED

    def stands_for(self, nominal_rpm: float | None) -> bool:
        """A speed that was found in the signal first, and is listed in the settings only now."""
        return not self.listed and nominal_rpm is not None and self.takes(nominal_rpm)

    def takes(self, rpm: float) -> bool:
        tolerance = POINT_TOLERANCE if self.tracked else NOMINAL_TOLERANCE
        return self.rpm is not None and abs(rpm / self.rpm - 1) <= tolerance


class Motion(NamedTuple):
    machine: Machine
    point: int
    """Index of the operating point that the machine is at, or was last at."""
    rpm: float | None = None


class Tachometer(Part):
    """Follows the machine from snapshot to snapshot."""

    machine: Machine = "unknown"
    point: int = 0
    levels_db: dict[int, dict[str, float]] = {}  # noqa: RUF012
    """By operating point and channel, the running level: it follows a fall slowly and a rise hardly at all."""
    unsettled: int = 0
    new_rpm: float | None = None

    def follow(
        self, readings: Mapping[str, Reading], points: list[Point], settings: MachineSettings
    ) -> Motion:
        """Judge the channels whose sensors are sound. Adds a point when the machine settles at a new speed."""
        motion = self._judged(readings, points, settings) if readings else Motion("unknown", self.point)
        if motion.machine != "unknown":
            self.machine = motion.machine
        if motion.machine == "stopped":
            self.unsettled, self.new_rpm = 0, None
        if motion.machine == "steady":
            self.new_rpm = None
            self.point = motion.point
            dead = self.dead(readings, settings)
            levels = self.levels_db.setdefault(motion.point, {})
            for name in (name for name in readings if name not in dead):
                now_db = readings[name].motion_db
                level = levels.get(name, now_db)
                levels[name] = level + FOLLOWING * max(-1.0, min(now_db - level, 0.1))
            point = points[motion.point]
            if motion.rpm and len(point.found_rpm) < SPEEDS_KEPT:
                point.found_rpm.append(motion.rpm)
        return motion

    def dead(self, readings: Mapping[str, Reading], settings: MachineSettings) -> list[str]:
        """The channels of a running machine that hear only their own noise, as one with a cut cable does."""
        levels = self.levels_db.get(self.point, {})
        heard_db = max(reading.motion_db for reading in readings.values())
        unheard_db = min(decibels(settings.stopped_g), heard_db - STOPPED_DB)
        rise_db = self._rise_db(readings, self.point) or 0.0
        return [
            name
            for name, reading in readings.items()
            if reading.motion_db
            < (levels[name] + min(rise_db, 0) - STOPPED_DB if name in levels else unheard_db)
        ]

    def _judged(
        self, readings: Mapping[str, Reading], points: list[Point], settings: MachineSettings
    ) -> Motion:
        here = self.point
        rise_db = self._rise_db(readings, here)
        rpm = self._speed(readings, points, rise_db)
        there = here if rpm is None or points[here].takes(rpm) else _nearest(points, rpm)
        rise_there_db = None if there is None else self._rise_db(readings, there)

        quiet = max(reading.motion_db for reading in readings.values()) < decibels(settings.stopped_g)
        if rise_there_db is None:
            stopped = quiet
        else:
            stopped = rise_there_db < -(TRANSIENT_DB if quiet else STOPPED_DB)
        if stopped:
            return Motion("stopped", here)

        slope_db = _slope_db(readings)
        faster = rpm is not None and rpm > (self.new_rpm or points[here].rpm or 0)
        rising = self.machine == "stopped" or (faster if there != here else slope_db > 0)
        transient = Motion("starting" if rising else "coasting", here, rpm)
        if there is None:
            assert rpm is not None
            same = self.new_rpm is not None and abs(rpm / self.new_rpm - 1) < POINT_TOLERANCE / 2
            self.unsettled, self.new_rpm = self.unsettled + 1 if same else 1, rpm
            if self.unsettled < SETTLED:
                return transient._replace(machine=self.machine) if same else transient
            points.append(Point(nominal_rpm=float(f"{rpm:.3g}"), listed=False))
            return Motion("steady", len(points) - 1, rpm)
        # The snapshot in which the machine arrives may hold the end of its ramp.
        if self.machine == "stopped" or (self.machine == "steady" and there != here):
            return transient
        ramping = abs(slope_db) > TRANSIENT_DB and (rise_there_db is None or rise_there_db < 0)
        sagging = rpm is None and rise_there_db is not None and rise_there_db < -TRANSIENT_DB
        self.unsettled = self.unsettled + 1 if ramping or sagging else 0
        return transient if 0 < self.unsettled <= SETTLED else Motion("steady", there, rpm)

    def _rise_db(self, readings: Mapping[str, Reading], point: int) -> float | None:
        """How far the loudest channel stands above its running level at a point."""
        levels = self.levels_db.get(point, {})
        rises = [reading.motion_db - levels[name] for name, reading in readings.items() if name in levels]
        return max(rises, default=None)

    def _speed(
        self, readings: Mapping[str, Reading], points: list[Point], rise_db: float | None
    ) -> float | None:
        spectra = [reading.spectrum for reading in readings.values()]
        here = points[self.point]
        if here.rpm is None:
            return None

        def search(rpm: float, low: float, high: float) -> tuple[float, float] | None:
            shaft = find_shaft(spectra, low * rpm / 60, high * rpm / 60)
            return shaft and (shaft.prominence_db, 60 * shaft.hz)

        near = (1 - NOMINAL_TOLERANCE, 1 + NOMINAL_TOLERANCE)
        found = [shaft for point in points if point.rpm and (shaft := search(point.rpm, *near))]
        if not found and here.tracked and (shaft := search(here.rpm, *SEARCH)):
            found = [shaft]
        if not found:
            return None
        rpm = max(found)[1]
        if here.takes(rpm) or rise_db is None:
            return rpm
        if (other := _nearest(points, rpm)) is not None and points[other].listed:
            return rpm
        # Louder than the new speed explains: more likely a damaged bearing's own lines than the shaft's.
        explained_db = SPEED_EXPONENT * max(decibels(rpm / here.rpm), 0) + 1
        return rpm if rise_db <= explained_db and len(points) < MOST_POINTS else None


def _nearest(points: list[Point], rpm: float) -> int | None:
    takers = [(abs(math.log(rpm / p.rpm)), index) for index, p in enumerate(points) if p.rpm and p.takes(rpm)]
    return min(takers)[1] if takers else None


def _slope_db(readings: Mapping[str, Reading]) -> float:
    """The change in level from a snapshot's first quarter to its last, on the channel where it is least."""
    slopes = []
    for reading in readings.values():
        variances = reading.levels.part_variances
        if not (quarter := len(variances) // 4):
            return 0.0
        first, last = (
            sorted(v.tolist())[(quarter - 1) // 2] for v in (variances[:quarter], variances[-quarter:])
        )
        slopes.append(decibels((last + 1e-20) / (first + 1e-20)) / 2)
    return min(slopes, key=abs)
