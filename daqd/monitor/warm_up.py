"""Calls every kernel that monitoring can reach, so that none is compiled in the middle of a run.

numba compiles a kernel, or loads it from its cache, at the first call with each combination of argument
types. The signals here are made to take each branch that leads to a kernel, and a test checks that they do.
"""

from typing import TYPE_CHECKING

import numpy as np

from daqd.bearings import parse_bearing
from daqd.config.settings import Settings
from daqd.monitor.monitor import Monitor
from daqd.outcome import RunKey
from daqd.signals import ProcessChannel, Samples, Snapshot, Stream

if TYPE_CHECKING:
    from daqd.models.trained import Model

RATE_HZ = 12_800
SHORT_S, LONG_S = 2, 8
"""A snapshot of several spectral segments takes other branches than one of a single segment."""
RPM = 3000
BEARING = "6307"
RESONANCE_HZ = 3000


def warm_up(model: "Model | None" = None) -> None:
    """Learn a baseline, and then score a damaged bearing at a changing speed, with and without pulses."""
    machine = {"rpm": [RPM], "bearing": BEARING}
    settings = Settings.model_validate({"baseline": {"snapshots": 3}, "machine": machine})
    tacho = ProcessChannel("tach", "tacho", "V", pulses=1)
    stream = Stream("replay", RATE_HZ, ("a",), (None,), process=(tacho,))
    monitor = Monitor(settings, RunKey("warm", "up", "replay"), stream)
    healthy, damaged = _samples(SHORT_S, impact_g=0, sweep=0), _samples(LONG_S, impact_g=10, sweep=0.04)
    without_pulses = damaged * np.array([[1], [np.nan]], np.float32)
    for number, samples in enumerate([healthy] * 4 + [damaged, without_pulses]):
        monitor.step(Snapshot(samples, number * LONG_S, LONG_S))
    if model:  # It consults its recogniser only at a level like those that it was trained on.
        noise = np.random.default_rng(0).standard_normal(round(SHORT_S * model.rate_hz))
        model.classify(noise * 10 ** (np.mean(model.familiarity.levels_db) / 20), model.rate_hz)


def _samples(seconds: int, impact_g: float, sweep: float) -> Samples:
    """The rows of an accelerometer and a tachometer. The speed rises by the share `sweep`."""
    times_s = np.arange(seconds * RATE_HZ) / RATE_HZ
    turns = RPM / 60 * times_s * (1 + sweep * (times_s / seconds - 1) / 2)
    noise = np.random.default_rng(0).standard_normal(len(times_s))
    shaft = sum(np.sin(2 * np.pi * order * turns) for order in range(1, 6))
    since_impact = turns * parse_bearing(BEARING).orders.inner % 1
    impacts = impact_g * np.exp(-8 * since_impact) * np.sin(2 * np.pi * RESONANCE_HZ * times_s)
    return np.array([noise + shaft + impacts, turns % 1 < 0.5], np.float32)
