"""Whether the machine is running steadily, and at which operating point.

No rule here suspends scoring for a rise in level alone: a failure must never pass for a change of state.
"""

from collections.abc import Mapping
from statistics import median
from typing import NamedTuple

from daqd.config.analysis import MachineSettings
from daqd.dsp.levels import decibels
from daqd.dsp.shaft import MAINS_HZ
from daqd.monitor.points import POINT_TOLERANCE, Point, likeliest, nearest, shaft_rpm
from daqd.monitor.readings import KNOCKED, Reading
from daqd.monitor.stored import Part
from daqd.payloads import Machine

STOPPED_DB = 15.0
"""Every channel this far under its running level is a stop; one channel alone is a dead sensor."""
TRANSIENT_DB = 6.0
IDLE_DB = 12.0
"""A level up to this far above `stopped_g` may turn out to have been a standing machine's."""
BLIND_LEAP_DB = 20.0
"""The leap from under `stopped_g` that is a start even though no shaft shows."""
SETTLED = 3
"""Snapshots running after which a new speed or a lower level is taken as steady."""
SPEED_EXPONENT = 3.0
"""Vibration rises with at most about this power of the speed."""
JUMP_DB = 1.0
"""A change in level of this size, at every channel at once, may be a change of speed."""
LAST_LEVELS = 7
MOST_DOUBT = 12
"""Snapshots to wait for the shaft to show after such a change."""
SUSPECTED, UNSUSPECTED = 5.0, 16.0
"""How unlikely faint harmonics must be, in nepers, to name the point: with such a change, and without."""
USUALLY, ALWAYS = 0.5, 0.9
"""Shares of the snapshots in which the shaft shows. The more often, the more its absence means."""
HUM_TOLERANCE = 0.02
MOST_POINTS = 32


class Motion(NamedTuple):
    machine: Machine
    point: int
    """Index of the operating point that the machine is at, or was last at."""
    rpm: float | None = None
    was_idle: bool = False
    """What had passed for running turns out to have been a standing machine."""


class Habit(Part):
    """How the machine sounds at one operating point."""

    snapshots: int = 0
    shaft_shown: int = 0
    turned: bool = False
    """The shaft has shown, and not just as hum might."""
    levels_db: dict[str, float] = {}  # noqa: RUF012
    """By channel: the lowest of the first levels, which then follows a fall slowly and a rise hardly."""

    @property
    def shaft_share(self) -> float:
        return (
            (self.shaft_shown + 1) / (self.snapshots + 2)
            if self.shaft_shown or self.snapshots < SETTLED
            else 0.0
        )

    def add(self, readings: Mapping[str, Reading], rpm: float | None) -> None:
        self.snapshots += 1
        self.shaft_shown += rpm is not None
        self.turned |= _turning(rpm)
        for name, reading in readings.items():
            level = self.levels_db.get(name, reading.motion_db)
            rise_db = reading.motion_db - level
            following = min(rise_db, 0) if self.snapshots <= SETTLED else max(-0.1, min(rise_db, 0.01))
            self.levels_db[name] = level + following

    def rises_db(self, readings: Mapping[str, Reading]) -> dict[str, float]:
        """How far each channel stands above its running level, where that is known."""
        known = self.levels_db if self.snapshots >= SETTLED else {}
        return {name: reading.motion_db - known[name] for name, reading in readings.items() if name in known}


class Tachometer(Part):
    """Follows the machine from snapshot to snapshot, by the channels whose sensors are sound."""

    machine: Machine = "unknown"
    point: int = 0
    habits: dict[int, Habit] = {}  # noqa: RUF012
    last_db: dict[str, list[float]] = {}  # noqa: RUF012
    """By channel, the levels of the last few steady snapshots."""
    sighted: bool = False
    """The shaft has shown at some time."""
    unsettled: int = 0
    """Snapshots running that were starting or coasting."""
    new_rpm: float | None = None
    """A speed that has no point yet."""
    sightings: int = 0

    def follow(
        self, readings: Mapping[str, Reading], points: list[Point], settings: MachineSettings
    ) -> Motion:
        """Adds to `points` when the machine settles at a speed that has none."""
        if not readings:
            return Motion("unknown", self.point)
        motion = self._motion(readings, points, settings)
        self.machine, self.point = motion.machine, motion.point
        self.unsettled = self.unsettled + 1 if motion.machine in ("starting", "coasting") else 0
        if not self.unsettled:
            self.new_rpm = None
        if motion.machine == "steady":
            dead = self.dead(readings, settings)
            heard = {name: reading for name, reading in readings.items() if name not in dead}
            self._habit(motion.point).add(heard, motion.rpm)
            for name, reading in heard.items():
                self.last_db[name] = [*self.last_db.get(name, [])[1 - LAST_LEVELS :], reading.motion_db]
            if motion.rpm:
                points[motion.point].refine(motion.rpm)
        return motion

    def dead(self, readings: Mapping[str, Reading], settings: MachineSettings) -> list[str]:
        """The channels of a running machine that hear only their own noise, as one with a cut cable does."""
        rises_db = self._habit(self.point).rises_db(readings)
        fallen_db = min(max(rises_db.values(), default=0), 0) - STOPPED_DB
        loudest_db = max(reading.motion_db for reading in readings.values())
        unheard_db = min(decibels(settings.stopped_g), loudest_db - STOPPED_DB)
        return [
            name
            for name, reading in readings.items()
            if (rises_db[name] < fallen_db if name in rises_db else reading.motion_db < unheard_db)
        ]

    def _habit(self, point: int) -> Habit:
        return self.habits.setdefault(point, Habit())

    def _motion(
        self, readings: Mapping[str, Reading], points: list[Point], settings: MachineSettings
    ) -> Motion:
        here, jump_db = self.point, self._jump_db(readings)
        rpm = self._speed(readings, points, jump_db)
        hinted = None
        if rpm:
            there = here if points[here].takes(rpm) else nearest(points, rpm)
        else:
            spectra = [reading.spectrum for reading in readings.values()]
            hinted = likeliest(spectra, points, SUSPECTED if jump_db or not self.last_db else UNSUSPECTED)
            there = here if hinted is None else hinted
        located = rpm is not None or hinted is not None
        rises_db = {} if there is None else self._habit(there).rises_db(readings)
        rise_db = max(rises_db.values(), default=None)
        expected_db = self._rise_elsewhere_db(readings, points, there) if rise_db is None else rise_db
        if _standing(readings, expected_db, rpm, settings):
            return Motion("stopped", here)
        if there == here and self._was_idle(rises_db, rpm, settings):
            points.append(Point(nominal_rpm=points[here].nominal_rpm))
            points[here] = Point(nominal_rpm=None, listed=False)
            return Motion("starting", len(points) - 1, rpm, was_idle=True)
        self.sighted |= located
        if there is not None and there != here:
            faster = (points[there].rpm or 0) > (points[here].rpm or 0)
            self.new_rpm, self.last_db = None, {}
            return Motion("starting" if faster or self.machine == "stopped" else "coasting", there, rpm)
        if rpm and there is None:
            return self._towards_unlisted(rpm, points)

        slope_db = _slope_db(readings)
        if self.machine == "stopped":  # This snapshot may hold the end of the ramp.
            return Motion("starting", here, rpm)
        if abs(slope_db) > TRANSIENT_DB and (rise_db is None or rise_db < 0) and self.unsettled < SETTLED:
            return Motion("starting" if slope_db > 0 else "coasting", here, rpm)
        # A failing bearing's level heaves, and a dip from far above the running level is no coasting.
        heaving = jump_db < 0 and rise_db is not None and rise_db > TRANSIENT_DB
        if not (located or heaving) and self._in_doubt(points, jump_db):
            return Motion("coasting" if jump_db < 0 else "starting", here)
        return Motion("steady", here, rpm)

    def _rise_elsewhere_db(
        self, readings: Mapping[str, Reading], points: list[Point], there: int | None
    ) -> float | None:
        """At a point with no running level yet: the rise over the least that the others suggest."""
        rpm, rises_db = None if there is None else points[there].rpm, []
        for point, habit in self.habits.items():
            if known_rpm := points[point].rpm:
                slower_db = SPEED_EXPONENT * min(decibels((rpm or known_rpm) / known_rpm), 0)
                rises_db += [rise_db - slower_db for rise_db in habit.rises_db(readings).values()]
        return max(rises_db, default=None)

    def _jump_db(self, readings: Mapping[str, Reading]) -> float:
        """The mean change in level since the last steady snapshots; 0 unless every channel shares in it."""
        jumps = [
            r.motion_db - median(self.last_db[name]) for name, r in readings.items() if name in self.last_db
        ]
        mean = sum(jumps) / len(jumps) if jumps else 0.0
        return mean if abs(mean) >= JUMP_DB and all(jump / mean > 1 / 3 for jump in jumps) else 0.0

    def _speed(self, readings: Mapping[str, Reading], points: list[Point], jump_db: float) -> float | None:
        here, habit = points[self.point], self._habit(self.point)
        missed = here.tracked and habit.shaft_share >= (USUALLY if jump_db else ALWAYS)
        spectra = [reading.spectrum for reading in readings.values()]
        rpm = shaft_rpm(spectra, points, here if missed else None)
        if rpm is None or here.rpm is None or nearest(points, rpm) is not None:
            return rpm
        # Louder than the new speed explains: more likely a damaged bearing's own lines than the shaft's.
        rise_db = max(habit.rises_db(readings).values(), default=0)
        return rpm if missed and _explains(rpm / here.rpm, rise_db) and len(points) < MOST_POINTS else None

    def _towards_unlisted(self, rpm: float, points: list[Point]) -> Motion:
        before_rpm = self.new_rpm or points[self.point].rpm or 0
        machine: Machine = "starting" if rpm > before_rpm or self.machine == "stopped" else "coasting"
        same = self.new_rpm is not None and abs(rpm / self.new_rpm - 1) < POINT_TOLERANCE / 2
        self.sightings, self.new_rpm = self.sightings + 1 if same else 1, rpm
        if self.sightings < SETTLED:
            return Motion(self.machine if same else machine, self.point, rpm)
        points.append(Point(nominal_rpm=float(f"{rpm:.3g}"), listed=False))
        return Motion("steady", len(points) - 1, rpm)

    def _in_doubt(self, points: list[Point], jump_db: float) -> bool:
        """No shaft shows, and the speed may have changed. Doubt lasts a few snapshots at the most."""
        here = points[self.point]
        if self.unsettled < SETTLED and jump_db < -TRANSIENT_DB:
            return True
        if self.unsettled >= MOST_DOUBT or here.rpm is None:
            return False
        if not any(known.snapshots for known in self.habits.values()):
            return len(points) > 1 and not self.sighted
        if not (self.sighted and jump_db):
            return False
        speeds = [rpm for rpm in (self.new_rpm, *(point.rpm for point in points)) if rpm and rpm != here.rpm]
        return jump_db < 0 or any(rpm > here.rpm and _explains(rpm / here.rpm, jump_db) for rpm in speeds)

    def _was_idle(self, rises_db: Mapping[str, float], rpm: float | None, settings: MachineSettings) -> bool:
        """What has been learned so far was faint and never turned, and now every channel has leapt."""
        habit = self._habit(self.point)
        leap_db = min(rises_db.values(), default=0)
        if habit.turned or leap_db < (IDLE_DB if rpm else BLIND_LEAP_DB):
            return False
        faint_db = decibels(settings.stopped_g) + (IDLE_DB if rpm else 0)
        return self._sudden(habit) and max(habit.levels_db.values()) < faint_db

    def _sudden(self, habit: Habit) -> bool:
        """The level had not been on its way up."""
        latest = {name: levels_db[-1] for name, levels_db in self.last_db.items() if name in habit.levels_db}
        return all(level_db < habit.levels_db[name] + TRANSIENT_DB for name, level_db in latest.items())


def _explains(speed_ratio: float, rise_db: float) -> bool:
    return rise_db <= SPEED_EXPONENT * max(decibels(speed_ratio), 0) + JUMP_DB


def _turning(rpm: float | None) -> bool:
    """A shaft's lines prove that it turns, unless they could be mains hum."""
    hums_hz = (mains / order for mains in MAINS_HZ for order in (1, 2, 3))
    return rpm is not None and all(abs(rpm / 60 / hz - 1) > HUM_TOLERANCE for hz in hums_hz)


def _standing(
    readings: Mapping[str, Reading], rise_db: float | None, rpm: float | None, settings: MachineSettings
) -> bool:
    quiet = max(reading.motion_db for reading in readings.values()) < decibels(settings.stopped_g)
    quiet = quiet and not any(reading.resonant for reading in readings.values())
    # A few knocks can pass for a shaft's lines, and so can noise now and then.
    knocked = any(reading.levels.kurtosis >= KNOCKED for reading in readings.values())
    silent = quiet and rise_db is not None and rise_db < -STOPPED_DB
    if _turning(rpm) and not (knocked or silent):
        return False
    return quiet if rise_db is None else rise_db < -(TRANSIENT_DB if quiet else STOPPED_DB)


def _slope_db(readings: Mapping[str, Reading]) -> float:
    """The change in level from a snapshot's first quarter to its last, on the channel where it is least."""
    slopes = []
    for reading in readings.values():
        variances = reading.levels.part_variances.tolist()
        if not (quarter := len(variances) // 4):
            return 0.0
        first, last = (
            sorted(part)[(quarter - 1) // 2] for part in (variances[:quarter], variances[-quarter:])
        )
        slopes.append(decibels((last + 1e-20) / (first + 1e-20)) / 2)
    return min(slopes, key=abs)
