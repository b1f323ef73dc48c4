"""First warnings on the real lives of lives.csv, beside two simple alarms, and with other settings.

Usage: python -m benchmarks.lives [--quick]     --quick leaves the variations out. Needs DAQD_DATA.
"""

import csv
import os
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.rivals import pi_alarm, rms_alarm
from daqd.config.analysis import StageSettings
from daqd.config.settings import Settings
from daqd.diagnosis.finding import LineTracker
from daqd.monitor.baseline import Baseline, Lesson
from daqd.monitor.monitor import Monitor
from daqd.monitor.readings import frame_length, read_channel
from daqd.outcome import Run
from daqd.recordings.life import open_life

with Path(__file__).with_name("lives.csv").open(newline="") as table:
    LIVES = list(csv.DictReader(table))

VARIATIONS = [("baseline", 0.5), ("baseline", 2)]
VARIATIONS += [(name, factor) for name in StageSettings.model_fields for factor in (0.75, 1.25)]


def opened(data, row):
    return open_life(data / row["life"], float(row["rate_hz"]), row["channels"], float(row["interval_s"]))


def monitor_for(row, stream, name=None, factor=1):
    baseline, stages = int(row["baseline"]), {}
    if name == "baseline":
        # A baseline that would reach into the damage is no test of its length.
        baseline = scaled if (scaled := round(baseline * factor)) <= int(row["quiet_until"]) else baseline
    elif name:
        stages = {name: getattr(StageSettings(), name) * factor}
    machine = {"rpm": row["rpm"], "bearing": row["bearing"]}
    settings = Settings(baseline={"snapshots": baseline}, stages=stages, machine=machine)
    return Monitor(settings, Run("life", "benchmark", "replay"), stream)


def first_stages(monitor, snapshots, until_code=3):
    """The first snapshot at which any channel warns, and the first at which one fails."""
    firsts = {}
    for seq, snapshot in enumerate(snapshots):
        worst = max(result.stage_code for result in monitor.step(snapshot).results)
        for code in range(2, worst + 1):
            firsts.setdefault(code, seq)
        if worst >= until_code:
            break
    return firsts.get(2), firsts.get(3)


def verdict(row, warning):
    if warning is None or warning > int(row["warn_by"]):
        return "late"
    return "false" if warning < int(row["quiet_until"]) else "right"


def simple_alarms(snapshots, rate_hz, baseline):
    frame, pi, rms_g = frame_length(snapshots[0].samples.shape[1]), [], []
    for channel in range(len(snapshots[0].samples)):
        lessons, features, levels = [], [], []
        for snapshot in snapshots:
            _, reading = read_channel(snapshot.samples[channel], rate_hz, frame, None, None)
            lessons.append(Lesson.of(reading))
            features.append(reading.features)
            levels.append(reading.levels.rms_g)
        model = Baseline.fit(lessons[:baseline], LineTracker(), complete=True)
        pi.append([model.performance_index(each) for each in features])
        rms_g.append(levels)
    return pi_alarm(np.transpose(pi), baseline), rms_alarm(np.transpose(rms_g), baseline)


def trial(data, variations, row):
    life = opened(data, row)
    snapshots = list(life.snapshots())
    warning, failure = first_stages(monitor_for(row, life.stream), snapshots)
    pi, rms = simple_alarms(snapshots, life.stream.rate_hz, int(row["baseline"]))
    in_time = snapshots[: int(row["warn_by"]) + 1]
    varied = [first_stages(monitor_for(row, life.stream, *each), in_time, 2)[0] for each in variations]
    return {"daqd": warning, "PI": pi, "RMS": rms, "failure": failure, "varied": varied}


def main():
    variations = [] if "--quick" in sys.argv else VARIATIONS
    with ProcessPoolExecutor(2) as pool:
        outcomes = pool.map(partial(trial, Path(os.environ["DAQD_DATA"]), variations), LIVES)
        trials = list(zip(LIVES, outcomes, strict=True))
    print("| Life | Quiet until | Warn by | daqd | Plain PI | RMS rule | daqd's `failure` | Snapshots |")
    print("|---" * 8 + "|")
    for row, found in trials:
        alarms = " | ".join(f"{found[rule]} {verdict(row, found[rule])}" for rule in ("daqd", "PI", "RMS"))
        marks = f"{row['life']} | {row['quiet_until']} | {row['warn_by']}"
        print(f"| {marks} | {alarms} | {found['failure']} | {row['snapshots']} |")
    print()
    for rule in ("daqd", "PI", "RMS"):
        print(f"{rule}: right on {sum(verdict(row, found[rule]) == 'right' for row, found in trials)}")
    never = float("inf")
    earlier = sum((found["daqd"] or never) < (found["RMS"] or never) for _, found in trials)
    failed = sum((found["failure"] or -1) >= int(row["quiet_until"]) for row, found in trials)
    print(f"daqd is earlier than the RMS rule on {earlier}, and reaches failure in time on {failed}")
    for index, (name, factor) in enumerate(variations):
        verdicts = [(row["life"], verdict(row, found["varied"][index])) for row, found in trials]
        wrong = [f"{life} {what}" for life, what in verdicts if what != "right"]
        print(f"{name} x {factor}: right on {len(trials) - len(wrong)}", *wrong, sep="; ")


if __name__ == "__main__":
    main()
