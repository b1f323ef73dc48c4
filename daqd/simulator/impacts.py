"""The impacts on the housings: from a damaged part, from dirt in the oil, and from knocks."""

import numpy as np

from daqd.bearings import Bearing
from daqd.config.simulator import FaultSettings
from daqd.signals import Doubles
from daqd.simulator.rng import RandomTable

STAGES_G = np.array(
    [
        [0.0, 0.0, 0.0, 0.0, 0.0, 0.0],
        [0.0, 0.02, 0.04, 0.09, 0.12, 0.08],
        [0.5, -0.95, 0.55, -0.14, 0.05, -0.03],
        [1.3, -2.2, 1.1, -0.22, 0.06, -0.03],
    ]
)
"""RMS that the damage adds to each mode: none, weak, failing, collapsing. Signs are the modes' phases.

A fresh pit has sharp edges, so its short impacts ring the high modes. Once it has spread and its edges are
rolled flat, the impacts are heavy and long, and ring the low ones.
"""
GROWTH_PER_MINUTE = np.array([0.0, 0.0002, 0.003, 0.003])
UNSTEADINESS = np.array([0.0, 0.03, 0.06, 0.08])
DIRT_G = np.array([0.0, 0.0, 0.1, 0.15, 0.12, 0.07])
TURNS_PER_DIRT = 6
KNOCK = np.array([0.45, 0.45, 0.3, 0.15, 0.05, 0.02])
"""Peak of each mode after a knock of about 1 g."""


class Damage:
    """A train of impacts that slips and jitters, and swells as the flaw passes through the load zone."""

    def __init__(self, fault: FaultSettings, bearing: Bearing, shaft_hz: float, rng: RandomTable) -> None:
        self._rng, self._streams = rng, rng.streams(5, 1)
        no_slip_share = 1 - rng.generator.uniform(0.001, 0.006)
        orders = bearing.orders
        cage = orders.cage * no_slip_share
        # Impacts, and passes through the load zone, per turn of the shaft.
        self._order, self._zone_order = {
            "inner": (bearing.count * (1 - cage), 1.0),
            "outer": (bearing.count * cage, 0.0),
            "ball": (orders.ball * no_slip_share, cage),
        }.get(fault.part, (cage, 0.0))
        self._second_race = 0.75 if fault.part == "ball" else 1.0
        loads = _load(np.arange(64) / 64 * (self._zone_order > 0))
        power = np.mean(loads**2) * (1 + self._second_race**2) / 2 * self._order * shaft_hz
        self._size = fault.size / np.sqrt(power)
        self._stages_minute = np.array(fault.stages_minute)

    def impacts(self, seconds: Doubles, turns: Doubles, speed: Doubles) -> tuple[Doubles, Doubles]:
        """The times of those within `seconds`, and the root of the energy that each gives to each mode."""
        if seconds[-1] / 60 < self._stages_minute[1]:
            return np.empty(0), np.empty((0, 6))
        count = np.arange(int(turns[0] * self._order) - 8, int(turns[-1] * self._order) + 8)
        jitter, strength = self._rng.at(self._streams[:2], count)
        slip, creep = self._rng.smooth(self._streams[2:4], count / np.array([[100], [5_000]]))
        struck = (count + 0.01 * jitter + 0.05 * slip + creep) / self._order
        times = np.interp(struck, turns, seconds)
        stage = np.searchsorted(self._stages_minute, times / 60) - 1
        age = np.minimum(times / 60 - self._stages_minute[stage], 1_500)
        unsteady = UNSTEADINESS[stage] * self._rng.smooth(self._streams[4], times / 150)
        size = self._size * (1 + GROWTH_PER_MINUTE[stage] * age) * np.exp(0.2 * strength + unsteady)
        size *= _load(struck * self._zone_order) * np.where(count % 2, self._second_race, 1)
        size *= np.interp(times, seconds, speed)
        within = (struck > turns[0]) & (struck < turns[-1])
        return times[within], (size[:, None] * STAGES_G[stage])[within]


def _load(turns: Doubles) -> Doubles:
    """Stribeck's load on a ball, this many turns from the middle of the load zone, over a light preload."""
    load: Doubles = 0.15 + np.maximum(1 - (1 - np.cos(2 * np.pi * turns)) / 1.3, 0) ** 1.5
    return load


class Dirt:
    """Particles rolled over at random, which keep a healthy bearing's signal from being Gaussian."""

    def __init__(self, channels: int, rng: RandomTable) -> None:
        self._rng, self._streams = rng, rng.streams(2, channels, 1)

    def impacts(self, seconds: Doubles, turns: Doubles, speed: Doubles) -> tuple[Doubles, Doubles]:
        """Times, shaped (channels, count), and the peak of each mode; zero for those outside `seconds`."""
        count = np.arange(int(turns[0] / TURNS_PER_DIRT) - 6, int(turns[-1] / TURNS_PER_DIRT) + 6)
        delay, strength = self._rng.at(self._streams, count)
        struck = (count + delay) * TURNS_PER_DIRT
        times = np.interp(struck, turns, seconds)
        size = np.exp(0.5 * strength) * np.interp(times, seconds, speed)
        size *= (struck > turns[0]) & (struck < turns[-1])
        return times, size[..., None] * DIRT_G
