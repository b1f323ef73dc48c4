"""First warnings and failures on the real lives of lives.csv, beside two simple alarms.

Usage: python -m benchmarks.lives     Needs DAQD_DATA.
"""

import csv
import os
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

from benchmarks.rivals import pi_alarm, rms_alarm
from daqd.config.settings import Settings
from daqd.monitor.assess import Assessor
from daqd.monitor.baseline import HealthModel, observations
from daqd.monitor.extract import Extractor
from daqd.monitor.features import frame_length
from daqd.outcome import RunKey
from daqd.recordings.life import open_life

with Path(__file__).with_name("lives.csv").open(newline="") as table:
    LIVES = list(csv.DictReader(table))
RUN = RunKey("life", "benchmark", "replay")


def opened(row, data=None):
    folder = Path(data or os.environ["DAQD_DATA"]) / row["life"]
    return open_life(folder, float(row["rate_hz"]), row["channels"], float(row["interval_s"]))


def settings_for(row, baseline=None, **stages):
    machine = {"rpm": row["rpm"], "bearing": row["bearing"]}
    return Settings(baseline={"snapshots": baseline or row["baseline"]}, stages=stages, machine=machine)


def measured(row, stream, snapshots):
    """The measurement of each snapshot."""
    extractor = None
    for snapshot in snapshots:
        extractor = extractor or Extractor(settings_for(row), stream, frame_length(snapshot.samples.shape[1]))
        yield extractor.extract(snapshot)[0]


def measured_life(row, data=None):
    life = opened(row, data)
    return list(measured(row, life.stream, life.snapshots()))


def stage_events(settings, measurements):
    assessor = Assessor(settings, RUN, {})
    for measurement in measurements:
        yield from (event for event in assessor.assess(measurement).events if event.kind == "stage")


def first_warning(settings, measurements):
    return next((event.seq for event in stage_events(settings, measurements)), None)


def first_failure(settings, measurements):
    return next((e.seq for e in stage_events(settings, measurements) if e.stage == "failure"), None)


def verdict(row, warning, widened=0):
    if warning is None or warning > int(row["warn_by"]) + widened:
        return "late"
    return "false" if warning < int(row["quiet_until"]) else "right"


def failure_verdict(row, failure):
    return "missed" if failure is None else "too soon" if failure < int(row["failure_from"]) else "right"


def simple_alarms(measurements, baseline):
    """The first alarm of the paper's performance index alone, and of the RMS rule."""
    pi, rms_g = [], []
    for channel in zip(*(measurement.channels for measurement in measurements), strict=True):
        frames = [observations(each.features) for each in channel]
        model = HealthModel.fit(frames[:baseline])
        pi.append([model.performance_index(each) for each in frames])
        rms_g.append([each.features.rms_g for each in channel])
    return pi_alarm(np.transpose(pi), baseline), rms_alarm(np.transpose(rms_g), baseline)


def trial(row):
    measurements, settings = measured_life(row), settings_for(row)
    pi, rms = simple_alarms(measurements, int(row["baseline"]))
    warning, failure = first_warning(settings, measurements), first_failure(settings, measurements)
    return {"daqd": warning, "PI": pi, "RMS": rms, "failure": failure}


def main():
    with ProcessPoolExecutor(2) as pool:
        trials = list(zip(LIVES, pool.map(trial, LIVES), strict=True))
    print("| Life | Quiet until | Warn by | daqd | Plain PI | RMS rule | Failure from | daqd's `failure` |")
    print("|---" * 8 + "|")
    for row, found in trials:
        alarms = " | ".join(f"{found[rule]} {verdict(row, found[rule])}" for rule in ("daqd", "PI", "RMS"))
        failure = f"{row['failure_from']} | {found['failure']} {failure_verdict(row, found['failure'])}"
        print(f"| {row['life']} | {row['quiet_until']} | {row['warn_by']} | {alarms} | {failure} |")
    print()
    for rule in ("daqd", "PI", "RMS"):
        print(f"{rule}: right on {sum(verdict(row, found[rule]) == 'right' for row, found in trials)}")
    leads = [(found["RMS"] or np.inf) - (found["daqd"] or np.inf) for _, found in trials]
    print(f"daqd is ahead of the RMS rule on {sum(lead > 0 for lead in leads)},", end=" ")
    print(f"and behind it on {sum(lead < 0 for lead in leads)}")
    failures = [failure_verdict(row, found["failure"]) for row, found in trials]
    print(f"failure is right on {failures.count('right')}, and too soon on {failures.count('too soon')}")


if __name__ == "__main__":
    main()
