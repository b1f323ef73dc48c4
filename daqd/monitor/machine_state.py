"""Decides whether the machine is stopped, starting, coasting or steady, and at which operating point.

A tachometer decides while it gives pulses. Otherwise the vibration does. A rise in vibration then suspends
scoring only briefly, and only if a higher speed explains it, so that a failure is never mistaken for a change
of speed.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from daqd.dsp.levels import decibels
from daqd.dsp.shaft import MAINS_HZ
from daqd.monitor.machine_levels import JUMP_DB, LatestLevels, PointLevels
from daqd.monitor.measurement import Features, Speed
from daqd.monitor.operating_points import (
    CERTAIN_SCORE,
    LIKELY_SCORE,
    POINT_TOLERANCE,
    OperatingPoints,
    likeliest_rpm,
)
from daqd.monitor.readings import spread
from daqd.monitor.windows import NO_TIME, Elapsed, Window
from daqd.payloads import Machine, Reading

STOPPED_DB = 15.0
"""A fall this far below the usual level is a stop if it is on every channel, and else a dead sensor."""
TRANSIENT_DB = 6.0
"""A change in level of this size within a snapshot, or a fall of it between two, is a run-up or run-down."""
IDLE_DB = 12.0
"""A level up to this far above `machine.stopped_g` may later prove to be that of a standing machine."""
START_WITHOUT_SHAFT_DB = 20.0
"""A rise of this size from below `machine.stopped_g` is a start, even without the shaft's harmonics."""
LEAST_EXPONENT, MOST_EXPONENT = 0.5, 3.0
"""The level of vibration is taken to grow with the speed to a power between these two."""
SETTLING = Window(30, 3)
"""How long a lower level must last to be steady."""
NEW_SPEED = Window(300, 3)
"""How long a speed that is not listed must hold to become an operating point, rather than part of a ramp."""
NEW_MEASURED_SPEED = Window(30, 3)
"""The same for a speed from a tachometer. It is shorter, since a defect's harmonics cannot imitate it."""
SPEED_WAIT = Window(120, 12)
"""How long to wait for the shaft to show again after the speed seems to have changed."""
WARM_UP = Window(1800, 10)
"""How long a machine takes to warm up after a stop or a change of speed, and to cool while it stands."""
USUALLY, ALWAYS = 0.5, 0.9
"""If at least this share of snapshots has shown the shaft's harmonics, their absence suggests another speed.

The first applies after a jump in level, and the second without one.
"""
SAME_SPEED = 0.01
HUM_TOLERANCE = 0.02
MOST_POINTS = 64


class Running(NamedTuple):
    """The machine in one snapshot."""

    machine: Machine
    point: int
    """The operating point that it is at, or was last at."""
    rpm: float | None = None
    was_idle: bool = False
    """True if the earlier snapshots, which were taken for running, were of a standing machine."""


class _Observation(NamedTuple):
    channels: Mapping[str, Features]
    jump_db: float
    rpm: float | None
    """The shaft's speed, if it was measured."""
    point: int | None
    """The operating point that the signal shows: by default the present one, and None at a new speed."""
    located: bool
    measured: bool = False
    """`rpm` and `point` come from a tachometer."""

    @property
    def turning(self) -> bool:
        return self.measured or _is_turning(self.rpm)


@dataclass(slots=True)
class MachineState:
    """Follows the machine from snapshot to snapshot, by the channels whose sensors are sound."""

    machine: Machine = "unknown"
    point: int = 0
    levels: dict[int, PointLevels] = field(default_factory=dict)
    latest: LatestLevels = field(default_factory=LatestLevels)
    ever_located: bool = False
    unsettled: Elapsed = NO_TIME
    """Time spent starting or coasting since the speed last showed."""
    new_rpm: float | None = None
    """A speed that has no operating point yet."""
    at_new_rpm: Elapsed = NO_TIME
    coldness: float = 0.0
    """1 after a long stop or a change of speed, falling to 0 as the machine warms up."""

    def update(
        self,
        channels: Mapping[str, Features],
        speed: Speed,
        period_s: float,
        points: OperatingPoints,
        stopped_db: float,
        tacho: Reading | None = None,
        load_change: int = 0,
    ) -> Running:
        """Take in a snapshot. It adds to `points` when the machine settles at a speed that has none.

        `tacho` is the reading of a sound tachometer, and `load_change` the sign of a change of load.
        """
        if not (channels or (tacho and tacho.value)):
            return Running("unknown", self.point)
        seen = self._observe(channels, speed, points)
        if tacho and tacho.value:
            seen = seen._replace(rpm=tacho.value, point=points.nearest(tacho.value), measured=True)
            now = self._next_measured(seen, tacho, period_s, points, stopped_db)
        elif tacho and self._has_stopped_without_pulses(seen):
            now = Running("stopped", self.point)
        else:
            now = self._next(seen, period_s, points, stopped_db)
        if now.machine == "steady" and load_change:
            now = now._replace(machine="starting" if load_change > 0 else "coasting")
        if now.machine == "stopped":
            self.coldness = min(self.coldness + period_s / WARM_UP.seconds, 1)
        else:
            self.coldness = max(self.coldness - WARM_UP.share(period_s), 0)
        self.move_to(now.point)
        self.machine = now.machine
        if now.machine in ("starting", "coasting"):
            self.unsettled = (NO_TIME if seen.point is None else self.unsettled).plus(period_s)
        else:
            if SPEED_WAIT.has_passed(
                self.unsettled
            ):  # Accept the new level, so that it does not start another wait.
                self.latest = LatestLevels()
            self.unsettled, self.new_rpm = NO_TIME, None
        if now.machine == "steady":
            self._learn(seen, points, stopped_db)
        return now

    def move_to(self, point: int) -> None:
        if point != self.point:
            self.point, self.latest, self.new_rpm = point, LatestLevels(), None
            self.coldness = 1.0 if any(known.snapshots for known in self.levels.values()) else 0.0

    def dead_channels(
        self, channels: Mapping[str, Features], stopped_db: float, measured: bool = False
    ) -> list[str]:
        """The channels that carry only their own noise while the machine runs, as after a cable is cut.

        They are found by comparison with the other channels. If a tachometer has `measured` the speed, all
        channels may be dead.
        """
        rises_db = self._levels(self.point).rises_db(channels)
        fallen_db = (0 if measured else min(max(rises_db.values(), default=0), 0)) - STOPPED_DB
        loudest_db = max((each.running_db for each in channels.values()), default=0)
        dead_below_db = min(stopped_db, loudest_db - STOPPED_DB)
        return [
            key
            for key, features in channels.items()
            if (rises_db[key] < fallen_db if key in rises_db else features.running_db < dead_below_db)
        ]

    def _levels(self, point: int) -> PointLevels:
        if point not in self.levels:
            self.levels[point] = PointLevels()
        return self.levels[point]

    def _learn(self, seen: _Observation, points: OperatingPoints, stopped_db: float) -> None:
        dead = self.dead_channels(seen.channels, stopped_db, seen.measured)
        alive = {key: features for key, features in seen.channels.items() if key not in dead}
        self._levels(self.point).add(alive, seen.located, seen.turning)
        self.latest.add(alive)
        if seen.rpm:
            points[self.point].refine(seen.rpm)

    def _observe(
        self, channels: Mapping[str, Features], speed: Speed, points: OperatingPoints
    ) -> _Observation:
        """Find the speed and the operating point in the vibration.

        The evidence, in order of preference, is clear harmonics near a listed speed, faint harmonics near
        one, and clear harmonics elsewhere.
        """
        jump_db, here = self.latest.jump_db(channels), points[self.point]
        if speed.shaft_rpm is None and (faint_rpm := likeliest_rpm(speed, LIKELY_SCORE)):
            point = points.listed[faint_rpm]
            expected = point == self.point or jump_db or not self.latest.levels_db
            if expected or likeliest_rpm(speed, CERTAIN_SCORE):
                return _Observation(channels, jump_db, None, point, True)
        if rpm := speed.shaft_rpm or speed.other_rpm:
            known = self.point if here.includes(rpm) else points.nearest(rpm)
            is_known_point = known == self.point or (known is not None and speed.shaft_rpm)
            if is_known_point or self._may_have_moved(rpm, known, channels, jump_db, points):
                return _Observation(channels, jump_db, rpm, known, True)
        return _Observation(channels, jump_db, None, self.point, False)

    def _expects_harmonics(self, jump_db: float) -> bool:
        """Whether this operating point shows its harmonics so often that their absence is evidence."""
        levels = self._levels(self.point)
        return levels.located > 0 and levels.located_share >= (USUALLY if jump_db else ALWAYS)

    def _may_have_moved(
        self,
        rpm: float,
        known: int | None,
        channels: Mapping[str, Features],
        jump_db: float,
        points: OperatingPoints,
    ) -> bool:
        """Whether the machine may have changed to `rpm`.

        Harmonics at a speed that is not listed may come from a damaged part, so the change in level must fit
        the change in speed too.
        """
        here = points[self.point]
        if (
            here.rpm is None
            or not self._expects_harmonics(jump_db)
            or (known is None and len(points.all) >= MOST_POINTS)
        ):
            return False
        speed_db = decibels(rpm / here.rpm)
        rise_db = max(self._levels(self.point).rises_db(channels).values(), default=0)
        changed = (
            here.tracked or jump_db * math.copysign(1, speed_db) >= LEAST_EXPONENT * abs(speed_db) - JUMP_DB
        )
        return changed and _speed_explains(speed_db, rise_db)

    def _next(
        self, seen: _Observation, period_s: float, points: OperatingPoints, stopped_db: float
    ) -> Running:
        """The next state without a tachometer. The first rule that applies decides."""
        here = self.point
        if self._is_stopped(seen, points, stopped_db):
            return Running("stopped", here)
        if seen.point == here and self._was_idle(seen, stopped_db):
            return self._start_afresh(seen)
        self.ever_located |= seen.located
        if seen.point is None:
            return self._at_new_speed(seen.rpm or 0, period_s, points, NEW_SPEED)
        if seen.point != here:
            faster = (points[seen.point].rpm or 0) > (points[here].rpm or 0)
            return Running(
                "starting" if faster or self.machine == "stopped" else "coasting", seen.point, seen.rpm
            )
        if self.machine == "stopped":  # This snapshot may hold the end of the run-up.
            return Running("starting", here, seen.rpm)
        if change_db := self._transient_db(seen, points):
            return Running("starting" if change_db > 0 else "coasting", here, seen.rpm)
        return Running("steady", here, seen.rpm)

    def _next_measured(
        self, seen: _Observation, tacho: Reading, period_s: float, points: OperatingPoints, stopped_db: float
    ) -> Running:
        """The next state while a tachometer gives pulses."""
        rpm, self.ever_located = seen.rpm or 0, self.ever_located or seen.located
        if self._was_idle(seen, stopped_db):
            return self._start_afresh(seen)
        if spread(tacho) > 2 * POINT_TOLERANCE * rpm:
            self.new_rpm = None
            return Running("coasting" if (tacho.change or 0) < 0 else "starting", self.point, rpm)
        if seen.point is not None:
            return Running("steady", seen.point, rpm)
        if sum(not point.listed for point in points.all) >= MOST_POINTS:
            return Running("starting", self.point, rpm)
        return self._at_new_speed(rpm, period_s, points, NEW_MEASURED_SPEED)

    def _has_stopped_without_pulses(self, seen: _Observation) -> bool:
        """With no pulses, a fall of `TRANSIENT_DB` below every point's usual level counts as a stop."""
        rises_db = [db for levels in self.levels.values() for db in levels.rises_db(seen.channels).values()]
        return not _is_turning(seen.rpm) and max(rises_db, default=0) < -TRANSIENT_DB

    def _start_afresh(self, seen: _Observation) -> Running:
        self.levels[self.point], self.latest = PointLevels(), LatestLevels()
        return Running("starting", self.point, seen.rpm, was_idle=True)

    def _is_stopped(self, seen: _Observation, points: OperatingPoints, stopped_db: float) -> bool:
        channels = seen.channels.values()
        rise_db = self._rise_db(seen, points)
        quiet = all(each.running_db < stopped_db and (each.knocked or not each.resonant) for each in channels)
        # Knocks, and sometimes noise, can look like a shaft's harmonics, so those alone do not rule out a
        # stop.
        silent = quiet and rise_db is not None and rise_db < -STOPPED_DB
        if _is_turning(seen.rpm) and not (silent or any(each.knocked for each in channels)):
            return False
        return quiet if rise_db is None else rise_db < -(TRANSIENT_DB if quiet else STOPPED_DB)

    def _rise_db(self, seen: _Observation, points: OperatingPoints) -> float | None:
        """The largest rise of any channel over its usual level, or None if no usual level is known.

        At a new operating point, the usual level is the lowest that the other points' levels and speeds
        allow.
        """
        if seen.point is not None and (rises_db := self._levels(seen.point).rises_db(seen.channels)):
            return max(rises_db.values())
        rpm, elsewhere_db = None if seen.point is None else points[seen.point].rpm, []
        for point, levels in self.levels.items():
            known_rpm = points[point].rpm
            slower_db = MOST_EXPONENT * min(decibels(rpm / known_rpm), 0) if rpm and known_rpm else 0
            elsewhere_db += [rise_db - slower_db for rise_db in levels.rises_db(seen.channels).values()]
        return max(elsewhere_db, default=None)

    def _was_idle(self, seen: _Observation, stopped_db: float) -> bool:
        """Whether the machine was standing until now.

        That is so if the level was low, the shaft was never seen turning, and every channel has now risen
        suddenly.
        """
        levels = self._levels(self.point)
        if levels.turned:
            return False
        if min(levels.rises_db(seen.channels).values(), default=0) < (
            IDLE_DB if seen.rpm else START_WITHOUT_SHAFT_DB
        ):
            return False
        latest = self.latest.levels_db
        sudden = all(
            latest[key][-1] < db + TRANSIENT_DB for key, db in levels.usual_db.items() if key in latest
        )
        return sudden and max(levels.usual_db.values()) < stopped_db + (IDLE_DB if seen.rpm else 0)

    def _at_new_speed(self, rpm: float, period_s: float, points: OperatingPoints, hold: Window) -> Running:
        before_rpm = self.new_rpm or points[self.point].rpm or 0
        if self.new_rpm is None or abs(rpm / self.new_rpm - 1) > SAME_SPEED:
            self.new_rpm, self.at_new_rpm = rpm, NO_TIME.plus(period_s)
            return Running(
                "starting" if rpm > before_rpm or self.machine == "stopped" else "coasting", self.point, rpm
            )
        self.at_new_rpm = self.at_new_rpm.plus(period_s)
        if hold.has_passed(self.at_new_rpm):
            return Running("steady", points.add(float(f"{rpm:.3g}"), listed=False), rpm)
        return Running(self.machine, self.point, rpm)

    def _transient_db(self, seen: _Observation, points: OperatingPoints) -> float:
        """A change in level that is taken for a change of speed, for a limited time; 0 if there is none."""
        rise_db = max(self._levels(self.point).rises_db(seen.channels).values(), default=None)
        slope_db = min((each.slope_db for each in seen.channels.values()), key=abs)
        settling = not SETTLING.has_passed(self.unsettled)
        if settling and abs(slope_db) > TRANSIENT_DB and (rise_db is None or rise_db < 0):
            return slope_db
        # A failing bearing's level fluctuates, so a dip that stays far above the usual level is not coasting.
        if seen.located or (seen.jump_db < 0 and rise_db is not None and rise_db > TRANSIENT_DB):
            return 0.0
        if settling and seen.jump_db < -TRANSIENT_DB:
            return seen.jump_db
        if SPEED_WAIT.has_passed(self.unsettled) or not self._is_speed_in_doubt(seen.jump_db, points):
            return 0.0
        return seen.jump_db or JUMP_DB

    def _is_speed_in_doubt(self, jump_db: float, points: OperatingPoints) -> bool:
        """Whether the speed may have changed, in a snapshot that shows no harmonics."""
        here_rpm = points[self.point].rpm
        if here_rpm is None:
            return False
        if not any(known.snapshots for known in self.levels.values()):
            return len(points.listed) > 1 and not self.ever_located
        if self.new_rpm is not None:
            return True
        if not (self.ever_located and jump_db):
            return False
        faster = [rpm for point in points.in_force().values() if (rpm := point.rpm) and rpm > here_rpm]
        return jump_db < 0 or any(_speed_explains(decibels(rpm / here_rpm), jump_db) for rpm in faster)


def _speed_explains(speed_db: float, rise_db: float) -> bool:
    return rise_db <= MOST_EXPONENT * max(speed_db, 0) + JUMP_DB


def _is_turning(rpm: float | None) -> bool:
    """Whether a speed was found that mains hum cannot explain."""
    hums_hz = (mains / order for mains in MAINS_HZ for order in (1, 2, 3))
    return rpm is not None and all(abs(rpm / 60 / hz - 1) > HUM_TOLERANCE for hz in hums_hz)
