"""False alarms on simulated healthy lives with run-in, drift, stops, changes of speed and knocks.

Usage: python -m benchmarks.healthy [--lives 100] [--whole-minute-lives 2] [--first-seed 0]
"""

import argparse
from concurrent.futures import ProcessPoolExecutor

from benchmarks.rivals import rms_alarm
from daqd.acquisition.simulated import snapshots
from daqd.config.settings import Settings
from daqd.monitor.monitor import Monitor
from daqd.outcome import RunKey

SPEEDS_RPM = [3000, 2400, 1800]


def healthy_life(seed, samples, minutes=2469):
    """daqd's false warnings, the RMS rule's first, and the share of results that daqd judged.

    The lives take turns in the speed that they begin at. The RMS rule is spared the stops and ramps.
    """
    settings = Settings(
        snapshot={"samples": samples},
        machine={"rpm": SPEEDS_RPM[seed % 3 :] + SPEEDS_RPM[: seed % 3]},
        simulator={"seed": seed, "minutes": minutes, "eventful": True, "fault": {"part": "none"}},
    )
    stream, life = snapshots(settings)
    monitor = Monitor(settings, RunKey("healthy", "benchmark", "simulated"), stream)
    warnings, rms_g, judged = [], [], 0
    for snapshot in life:
        outcome = monitor.step(snapshot, resumable=False)
        warnings += [e for e in outcome.events if e.kind in ("stage", "fault") and e.level != "info"]
        if outcome.results[0].machine == "steady":
            rms_g.append([result.rms_g for result in outcome.results])
        judged += sum(result.stage != "unknown" for result in outcome.results) / len(outcome.results)
    return warnings, rms_alarm(rms_g, settings.baseline.snapshots), judged / monitor.position[0]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lives", type=int, default=100)
    parser.add_argument("--whole-minute-lives", type=int, default=2)
    parser.add_argument("--first-seed", type=int, default=0)
    options = parser.parse_args()
    kinds = (("20,480 samples", 20_480, options.lives), ("whole minutes", None, options.whole_minute_lives))
    with ProcessPoolExecutor(2) as pool:
        for name, samples, count in kinds:
            seeds = range(options.first_seed, options.first_seed + count)
            ours = theirs = judged = 0
            for seed, (warnings, rms, share) in zip(
                seeds, pool.map(healthy_life, seeds, [samples] * count), strict=True
            ):
                ours, theirs, judged = ours + bool(warnings), theirs + (rms is not None), judged + share
                if warnings:
                    print(f"seed {seed}, snapshot {warnings[0].seq}: {warnings[0].message}", flush=True)
            if count:
                print(
                    f"{count} lives in {name}: daqd warned in {ours}, the RMS rule in {theirs}; "
                    f"daqd judged {judged / count:.1%} of the snapshots",
                    flush=True,
                )


if __name__ == "__main__":
    main()
