"""The vibration level of a healthy bearing. It varies with run-in, warm-up, time of day and restarts."""

from collections.abc import Sequence

import numpy as np

from daqd.config.simulator import Incident
from daqd.signals import Doubles
from daqd.simulator.rng import RandomTable

MODES_G = np.array([0.2, 0.4, 0.4, 0.2, 0.06, 0.03])
SPEED_POWERS = np.array([0.7, 0.8, 1.0, 1.2, 1.4, 1.5])
"""High modes gain more from speed than low ones."""
LOAD_POWERS = np.array([0.1, 0.15, 0.25, 0.35, 0.45, 0.5])
"""High modes also gain more from load, which is why a step in load can look like damage."""
FILM = np.array([0.3, 0.4, 0.6, 0.8, 1.0, 1.0])
"""How strongly each mode follows the state of the surfaces and the oil film."""
FLOOR = 0.004
"""The vibration of a stopped rig, as a share of that of a running one."""
FLICKER = ((2.0, 0.15), (400.0, 0.15), (9_000.0, 0.25))
"""Seconds and decibels by which each mode of each housing varies on its own."""
DAY_S = 86_400
WARMING_S = 1_500
RESTART_S = 400
NEPERS_PER_DB = np.log(10) / 20


class Rolling:
    def __init__(self, channels: int, incidents: Sequence[Incident], rng: RandomTable) -> None:
        generator, shape = rng.generator, (channels, 1, 1)
        self._rng, self._streams = rng, rng.streams(len(FLICKER), channels, 1, 6)
        self._modes_g = MODES_G * np.exp(generator.normal(0, 0.08, (channels, 1, 6)))
        self._run_in_db, self._run_in_s = (
            generator.uniform(0, 3, shape),
            generator.uniform(3_000, 15_000, shape),
        )
        self._warming_db = generator.uniform(-1, 2, shape)
        self._daily_db, self._day_phase = generator.uniform(0.3, 0.8, shape), generator.uniform(0, 2 * np.pi)
        self._seat_streams = rng.streams(channels, 1, 6)
        self._starts_s = np.sort([-1e9, *(stop.end_s for stop in incidents if stop.kind == "stop")])

    def levels_g(self, seconds: Doubles, speed: Doubles, effects: tuple[Doubles, Doubles] | None) -> Doubles:
        """RMS of every mode, shaped (channels, moments, modes). `effects` are those of `Process`."""
        t = seconds[:, None]
        starts = np.searchsorted(self._starts_s, t) - 1
        film_db = (
            self._run_in_db * np.exp(-t / self._run_in_s)
            - self._warming_db * np.exp(-t / WARMING_S)
            + self._daily_db * np.sin(2 * np.pi * t / DAY_S + self._day_phase)
            + np.exp((self._starts_s[starts] - t) / RESTART_S)
        )
        db = film_db * FILM + 0.2 * self._rng.at(self._seat_streams, starts)
        if effects:
            load, warmth_db = (effect[:, None] for effect in effects)
            db += 20 * np.log10(load) * LOAD_POWERS + warmth_db * FILM
        for streams, (period_s, size_db) in zip(self._streams, FLICKER, strict=True):
            db += size_db * self._rng.smooth(streams, t / period_s)
        levels: Doubles = self._modes_g * (
            np.exp(db * NEPERS_PER_DB) * speed[:, None] ** SPEED_POWERS + FLOOR
        )
        return levels

    def stiffness(self, seconds: float) -> float:
        """Factor on the resonant frequencies, which sag as the housing warms."""
        daily = np.sin(2 * np.pi * seconds / DAY_S + self._day_phase)
        return float(1 + 0.006 * np.exp(-seconds / WARMING_S) - 0.002 * daily)
