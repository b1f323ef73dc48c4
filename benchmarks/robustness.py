"""Whether the first warnings on the real lives survive other baselines, intervals, constants and detectors.

Usage: python -m benchmarks.robustness     Needs DAQD_DATA.
"""

import math
import sys
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from itertools import product
from unittest.mock import patch

from benchmarks.lives import LIVES, first_warning, measured_life, settings_for, verdict
from daqd.config.analysis import StageSettings
from daqd.monitor import alarms, assess, baseline, changes, channel_baseline, detectors, running_level
from daqd.monitor.windows import Window

FACTORS = (0.75, 1.25)
CONSTANTS = {
    alarms: ["START_SCORE"],
    assess: ["RUN_IN"],
    baseline: ["SIGMAS", "LEVEL_SHARE"],
    changes: ["MOST_LOAD_DB", "LOAD_TOLERANCE", "FLOOR_SHARE", "MOST_TONE_DB", "CHANCE_SHARE"],
    channel_baseline: ["FIRST_FIT", "RETURN_SHARE"],
    detectors: ["PERSISTENCE", "LONG_PERSISTENCE", "PLAIN_STRENGTH"],
    running_level: ["RECENT", "LAG"],
}
"""Those that bear on a first warning. The rest could not make one wrong, and would flatter the score."""
GRID = list(product((2 / 3, 1, 3 / 2), repeat=3))
"""Factors on the thresholds of steps, of a band's growth and of the overall levels."""
DEFAULTS = StageSettings().model_dump()


@contextmanager
def scaled(module, name, factor):
    """Scale a constant wherever the monitor has imported it."""
    old = getattr(module, name)
    if isinstance(old, Window):
        new = Window(old.seconds * factor, round(old.snapshots * factor))
    else:
        new = round(old * factor) if isinstance(old, int) else old * factor
    users = [each for key, each in sys.modules.items() if key.startswith("daqd.monitor.")]
    with ExitStack() as stack:
        for user in users:
            if getattr(user, name, None) is old:
                stack.enter_context(patch.object(user, name, new))
        yield


def variations(row, life):
    """Each variation's name and verdict."""
    usual, length, interval_s = settings_for(row), int(row["baseline"]), float(row["interval_s"])
    for factor in (0.5, 2):
        if length * factor <= int(row["quiet_until"]):
            warning = first_warning(settings_for(row, round(length * factor)), life)
            yield f"baseline x {factor}", verdict(row, warning)
    dropped = math.ceil(300 / interval_s)
    warning = first_warning(usual, life[dropped:])
    yield "first 5 minutes dropped", verdict(row, warning and warning + dropped)
    thinned = [replace(measurement, period_s=3 * interval_s) for measurement in life[::3]]
    warning = first_warning(settings_for(row, round(length / 3)), thinned)
    widened = 2 * detectors.PERSISTENCE.snapshots
    yield "every third snapshot", verdict(row, warning and 3 * warning, widened)
    for (name, value), factor in product(DEFAULTS.items(), FACTORS):
        warning = first_warning(settings_for(row, **{name: value * factor}), life)
        yield f"stages.{name} x {factor}", verdict(row, warning)
    for module, names in CONSTANTS.items():
        for name, factor in product(names, FACTORS):
            with scaled(module, name, factor):
                yield f"{name} x {factor}", verdict(row, first_warning(usual, life))


def without_each_detector(row, life):
    for left_out in detectors.WARNING_DETECTORS:
        rest = tuple(each for each in detectors.WARNING_DETECTORS if each is not left_out)
        with patch.object(detectors, "WARNING_DETECTORS", rest):
            yield left_out.name, first_warning(settings_for(row), life)


def on_the_grid(row, life):
    for step, growth, level in GRID:
        factors = {
            "step_db": step,
            "step_sigmas": step,
            "feature_db": growth,
            "level_db": level,
            "creep_db": level,
        }
        stages = {name: DEFAULTS[name] * factor for name, factor in factors.items()}
        yield first_warning(settings_for(row, **stages), life)


def trial(row):
    life = measured_life(row)[: int(row["warn_by"]) + 10]
    usual = first_warning(settings_for(row), life)
    return (
        dict(variations(row, life)),
        dict(without_each_detector(row, life)),
        list(on_the_grid(row, life)),
        usual,
    )


def left_out_verdict(left_out, grid_warnings):
    """Choose the grid's point by the other lives alone: the most right, and among those the earliest."""

    def merit(point):
        others = [
            (row, found[point])
            for row, found in zip(LIVES, grid_warnings, strict=True)
            if row is not left_out
        ]
        right = [(row, warning) for row, warning in others if verdict(row, warning) == "right"]
        return len(right), sum(1 - warning / int(row["warn_by"]) for row, warning in right)

    return verdict(left_out, grid_warnings[LIVES.index(left_out)][max(range(len(GRID)), key=merit)])


def report(name, verdicts):
    wrong = [f"{life} {what}" for life, what in verdicts.items() if what != "right"]
    print(f"{name}: right on {len(verdicts) - len(wrong)} of {len(verdicts)}", *wrong, sep="; ")


def main():
    with ProcessPoolExecutor(2) as pool:
        varied, removed, grid_warnings, usual = zip(*pool.map(trial, LIVES), strict=True)
    for name in dict.fromkeys(name for found in varied for name in found):
        report(
            name,
            {row["life"]: found[name] for row, found in zip(LIVES, varied, strict=True) if name in found},
        )
    verdicts = [what for found in varied for what in found.values()]
    print(f"All variations: {verdicts.count('right')} of {len(verdicts)} right\n")
    report(
        "Thresholds chosen without the life",
        {row["life"]: left_out_verdict(row, grid_warnings) for row in LIVES},
    )
    for name in removed[0]:
        later = sum(found[name] != warning for found, warning in zip(removed, usual, strict=True))
        verdicts = {row["life"]: verdict(row, found[name]) for row, found in zip(LIVES, removed, strict=True)}
        report(f"Without {name} (later on {later})", verdicts)


if __name__ == "__main__":
    main()
