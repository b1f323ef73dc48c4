"""How the shaft turns: its set speeds, its stops with their ramps, and the wander of a loaded motor."""

from collections.abc import Sequence

import numpy as np

from daqd.config.simulator import Incident
from daqd.signals import Doubles
from daqd.simulator.rng import RandomTable

COAST_S = 40.0
START_S = 20.0
CHANGE_S = 15.0
WANDER_TURNS = np.array([[400.0], [30_000.0]])
WANDER = np.array([0.0003, 0.0015])
"""Relative scatter of the speed over seconds and over minutes."""


class Shaft:
    def __init__(self, rpm: float, error: float, incidents: Sequence[Incident], rng: RandomTable) -> None:
        self.reference_hz = rpm / 60 * (1 + error)
        self._rng, self._streams = rng, rng.streams(2, 1)

        set_s, set_ratio = set_points(1.0, [(each.start_s, each.rpm / rpm) for each in incidents if each.rpm])
        stops = [_ramps(stop) for stop in incidents if stop.kind == "stop"]
        self._knots_s = np.unique(np.concatenate([set_s, *stops, [1e9]]))
        running = np.ones_like(self._knots_s)
        for ramps in stops:
            running = np.minimum(running, np.interp(self._knots_s, ramps, [1, 0, 0, 1]))
        self._ratios = running * np.interp(self._knots_s, set_s, set_ratio)
        areas = np.diff(self._knots_s) * (self._ratios[1:] + self._ratios[:-1]) / 2
        self._areas = np.concatenate([[0], np.cumsum(areas)])

    def motion(self, seconds: Doubles) -> tuple[Doubles, Doubles]:
        """The turns made so far, and the speed as a share of the first nominal speed."""
        ratio = np.interp(seconds, self._knots_s, self._ratios)
        knot = np.searchsorted(self._knots_s, seconds) - 1
        area = self._areas[knot] + (seconds - self._knots_s[knot]) * (self._ratios[knot] + ratio) / 2
        turns = area * self.reference_hz
        wander = (WANDER * WANDER_TURNS[:, 0] / 1.5) @ self._rng.smooth(self._streams, turns / WANDER_TURNS)
        return turns + wander + 1_000, ratio


def set_points(first: float, changes: Sequence[tuple[float, float]]) -> tuple[list[float], list[float]]:
    """The times and values between which a speed or a load ramps. Each change is a time and a value."""
    seconds, values = [-60.0], [first]
    for due_s, value in changes:
        start_s = max(due_s, seconds[-1] + 0.001)
        seconds += [start_s, start_s + CHANGE_S]
        values += [values[-1], value]
    return seconds, values


def _ramps(stop: Incident) -> list[float]:
    """The times at which the run-down begins and ends, and at which the run-up begins and ends."""
    coast_s = min(COAST_S, (stop.end_s - stop.start_s) / 2)
    return [stop.start_s - 1e-6, stop.start_s + coast_s, stop.end_s, stop.end_s + coast_s / COAST_S * START_S]
