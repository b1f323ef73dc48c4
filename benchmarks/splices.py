"""Harmless incidents spliced into the healthy part of real lives, and whether the onset is still caught.

Usage: python -m benchmarks.splices     Needs DAQD_DATA.
"""

from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from itertools import islice

import numpy as np

from benchmarks.lives import LIVES, measured, opened, settings_for, stage_events, verdict

LEAST_ROOM = 30
"""A life needs this many snapshots between its baseline and `quiet_until`."""


def stop(samples, random, rate_hz):
    return random.normal(0, 0.01 * samples.std(), samples.shape)


def dead_sensor(samples, random, rate_hz):
    return np.vstack((stop(samples[:1], random, rate_hz), samples[1:]))


def gain(factor):
    return lambda samples, random, rate_hz: factor * samples


def tone(hz, share):
    """Its RMS is this share of each channel's own."""

    def with_tone(samples, random, rate_hz):
        phase = 2 * np.pi * (hz * np.arange(samples.shape[1]) / rate_hz + random.random())
        return samples + share * 2**0.5 * samples.std(axis=1, keepdims=True) * np.sin(phase)

    return with_tone


INCIDENTS = {
    "stop": (stop, 15),
    "dead sensor": (dead_sensor, 40),
    "load x 1.5": (gain(1.5), 40),
    "load x 2": (gain(2), 40),
    "tone at 437 Hz": (tone(437, 1), 15),
    "tone at 3,110 Hz": (tone(3_110, 0.5), 15),
    "tone at 7,300 Hz": (tone(7_300, 1), 40),
    "lasting gain x 0.7": (gain(0.7), None),
}
"""What is done to the samples, and for how many snapshots."""


def spliced(snapshots, change, rate_hz):
    random = np.random.default_rng(0)
    return [
        replace(each, samples=change(each.samples, random, rate_hz).astype(np.float32)) for each in snapshots
    ]


def outcome(row, events):
    """Whether the incident raised a warning, and the verdict on the onset."""
    quiet_until, warned = int(row["quiet_until"]), set()
    for event in events:
        if event.seq < quiet_until:
            warned = warned - {event.channel} if event.stage == "normal" else warned | {event.channel}
    onset = next((e.seq for e in events if e.seq >= quiet_until and e.level != "info"), None)
    return any(event.seq < quiet_until for event in events), "not withdrawn" if warned else verdict(
        row, onset
    )


def trial(row):
    life = opened(row)
    snapshots = list(islice(life.snapshots(), int(row["warn_by"]) + 1))
    clean = list(measured(row, life.stream, snapshots))
    room = int(row["quiet_until"]) - int(row["baseline"])
    first, outcomes = int(row["baseline"]) + room // 3, {}
    for name, (change, length) in INCIDENTS.items():
        end = len(clean) if length is None else first + min(length, room // 4)
        changed = measured(row, life.stream, spliced(snapshots[first:end], change, life.stream.rate_hz))
        outcomes[name] = outcome(
            row, list(stage_events(settings_for(row), [*clean[:first], *changed, *clean[end:]]))
        )
    return outcomes


def main():
    rows = [row for row in LIVES if int(row["quiet_until"]) - int(row["baseline"]) >= LEAST_ROOM]
    with ProcessPoolExecutor(2) as pool:
        trials = list(zip(rows, pool.map(trial, rows), strict=True))
    for name in INCIDENTS:
        wrong = [f"{row['life']} {found[name][1]}" for row, found in trials if found[name][1] != "right"]
        warned = sum(found[name][0] for _, found in trials)
        print(
            f"{name}: right on {len(rows) - len(wrong)} of {len(rows)}, warned of it on {warned}",
            *wrong,
            sep="; ",
        )


if __name__ == "__main__":
    main()
