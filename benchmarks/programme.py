"""Simulated lives under a programme of three speeds, three loads and stops, with measured speed and load.

Usage: python -m benchmarks.programme [--healthy 50] [--damaged 20] [--first-seed 0] [--first-visit] [--blind]

--first-visit begins the damage at a point that has no baseline yet. --blind leaves out the process channels.
"""

import argparse
import itertools

import numpy as np

from daqd.acquisition.simulated import snapshots
from daqd.config.settings import Settings
from daqd.monitor.monitor import Monitor
from daqd.outcome import RunKey

SPEEDS_RPM, LOADS_KN = (3000, 2400, 1800), (4, 2, 8)
STEP_MINUTES, STOP_MINUTES, CYCLES = 20, 12, 3
BASELINE = 30
WITHIN_MINUTES = 10
PARTS = ("inner", "outer", "ball", "cage")
PROCESS_CHANNELS = (
    {"name": "tach", "kind": "tacho"},
    {"name": "force", "kind": "load", "scale": 2, "unit": "kN"},
    {"name": "oil", "kind": "temperature", "sensor": "K"},
)


def programme(seed):
    """The nine points in an order of the seed's own, with two stops among them."""
    draw = np.random.default_rng(seed)
    points = draw.permutation(list(itertools.product(SPEEDS_RPM, LOADS_KN))).tolist()
    steps = [{"minutes": STEP_MINUTES, "rpm": rpm, "load": load} for rpm, load in points]
    for place in sorted(draw.choice(range(1, 10), 2, replace=False), reverse=True):
        steps.insert(place, {"minutes": STOP_MINUTES, "rpm": 0})
    return steps


def life(seed, damaged=False, first_visit=False, blind=False):
    """The events of a life, and the minute at which its damage began. A damaged life ends soon after."""
    steps = programme(seed)
    *starts, cycle = itertools.accumulate((step["minutes"] for step in steps), initial=0)
    minutes, onset, fault = CYCLES * cycle, None, {"part": "none"}
    if damaged:
        running = [start for start, step in zip(starts, steps, strict=True) if step["rpm"]]
        onset = running[1 + seed % 8] if first_visit else cycle * (1 + seed % 2) + running[seed % 9]
        minutes, fault = onset + STEP_MINUTES, {"part": PARTS[seed % 4], "onset_minute": onset}
    settings = Settings(
        channels=[{"name": "ch1"}, {"name": "ch2"}, *(() if blind else PROCESS_CHANNELS)],
        snapshot={"samples": 20_480},
        baseline={"snapshots": BASELINE},
        machine={"rpm": SPEEDS_RPM, "load": LOADS_KN},
        simulator={"seed": seed, "minutes": minutes, "programme": steps, "fault": fault},
    )
    stream, made = snapshots(settings)
    monitor = Monitor(settings, RunKey("programme", "benchmark", "simulated"), stream)
    return (
        [event for snapshot in made for event in monitor.step(snapshot, False).events],
        onset,
        fault["part"],
    )


def warnings_of(events):
    """All but the news that the machine has stopped and is not being scored, which is true."""
    return [event for event in events if event.level != "info" and event.code not in ("stopped", "unscored")]


def verdict(events, onset, part):
    """The minutes until the warning and until the right part was named; None for a miss or a false one."""
    warnings, named = warnings_of(events), [event for event in events if event.code == "part_named"]
    stages = [event.seq + 1 - onset for event in warnings if event.kind == "stage"]
    warned = stages[0] if stages and warnings[0].seq >= onset else None
    return warned, named[0].seq + 1 - onset if {event.fault for event in named} == {part} else None


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--healthy", type=int, default=50)
    parser.add_argument("--damaged", type=int, default=20)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--first-visit", action="store_true")
    parser.add_argument("--blind", action="store_true")
    options = parser.parse_args()
    seeds, false, delays = itertools.count(options.first_seed), 0, []
    for seed in itertools.islice(seeds, options.healthy):
        warnings = warnings_of(life(seed, blind=options.blind)[0])
        if warnings := [event for event in warnings if event.kind != "baseline" or not options.blind]:
            false += 1
            print(f"seed {seed}, minute {warnings[0].seq}: {warnings[0].message}", flush=True)
    print(f"{false} of {options.healthy} healthy lives warned", flush=True)
    for seed in itertools.islice(seeds, options.damaged):
        events, onset, part = life(seed, True, options.first_visit, options.blind)
        warned, named = verdict(events, onset, part)
        if warned and named and max(warned, named) <= WITHIN_MINUTES:
            delays.append(max(warned, named))
        else:
            print(
                f"seed {seed}, {part} from minute {onset}: warned after {warned}, named after {named}",
                flush=True,
            )
    print(
        f"{len(delays)} of {options.damaged} damaged lives warned and named the part within "
        f"{WITHIN_MINUTES} minutes, the slowest after {max(delays, default=0)}"
    )


if __name__ == "__main__":
    main()
