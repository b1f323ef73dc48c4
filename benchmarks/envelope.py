"""Envelope diagnosis with no training: its rows of the diagnosis table."""

from collections import Counter
from pathlib import Path

import numpy as np

from benchmarks import other_rigs
from benchmarks.lives import LIVES, RUN, opened, settings_for
from benchmarks.rows import Row, listed, outcomes
from daqd.acquisition.simulated import snapshots
from daqd.bearings import CATALOGUE, PART_NAMES
from daqd.config.settings import Settings
from daqd.diagnosis.examination import examine
from daqd.diagnosis.finding import diagnose
from daqd.dsp.shaft import find_shaft
from daqd.dsp.spectrum import spectrum
from daqd.monitor.monitor import Monitor
from daqd.recordings.reader import read_recording
from daqd.recordings.tables import read_rows
from tests.impacts import swept

MANIFEST = Path(__file__).with_name("cwru.csv")
HARBIN = {
    "Normal_600": "none",
    "Normal_900": "none",
    "Normal_1200": "none",
    "IR2_900": "inner",
    "OR2_900": "outer",
}
SEEDS = range(5)


def rows(data):
    cwru, harbin, ims = cwru_outcomes(data), harbin_answers(data), ims_answers(data)
    clear, others = cwru["yes"], cwru["no"]
    published = "best open tool ranks 40 first, flags 3 of 4 healthy"
    target = "at most 1 wrong, aiming at 42 named"
    yield Row(
        "Envelope alone, the 44 clear CWRU records",
        published,
        target,
        listed(clear),
        clear["wrong"] + clear["none"] <= 1,
    )
    trial = "Envelope alone, the other 16"
    target, met = "at most 3 wrong and 8 `none`", others["wrong"] <= 3 and others["none"] <= 8
    yield Row(trial, "no clear diagnosis", target, listed(others), met)
    yield Row(
        "  all 60, speed stated 4% high",
        "",
        "",
        listed(sum(cwru_outcomes(data, speed_factor=1.04).values(), Counter())),
    )

    yield from other_rigs.rows(data)
    yield from sweep_rows(data, clear["right"])

    healthy = {
        "IMS channels 2-4 before 500, in a run": Counter(f for fs in ims[:500] for f in fs[1:] if f),
        "simulated 6307, shaft harmonics x 10, speed 3% wrong": simulated_answers("none", 10, (-3, 3)),
    }
    named = sum(answers[part] for answers in healthy.values() for part in PART_NAMES)
    yield Row("Healthy, further trials", "", "no fault named", f"{named} named", named == 0)
    for name, answers in healthy.items():
        yield Row(f"  {name}", "", "", listed(answers))

    right = sum(harbin[name] == fault for name, fault in HARBIN.items() if fault != "none")
    yield Row("Harbin's two faults", "", "both named", f"{right} named", right == 2)
    first, share = ims_outer(ims)
    target = "outer by 536, and on 95% from there to 950"
    measured = f"outer from {first}, on {share:.1%}"
    yield Row(
        "IMS channel 1, in a run", "", target, measured, first is not None and first <= 536 and share >= 0.95
    )
    for part in PART_NAMES:
        answers = simulated_answers(part, 1, (-0.4, 3))
        trial = f"Simulated 6307, weak {part} fault, 0.8 s and 60 s"
        yield Row(trial, "", "all named", listed(answers), set(answers) == {part})
    counts = noise_alarms(20_000)
    measured = f"{counts['family']} families, {counts['shaft']} shafts"
    yield Row(f"Gaussian noise, {counts['records']:,} records of 0.1 to 60 s", "", "", measured)


def sweep_rows(data, unwarped):
    for sweep, tachometer, allowed in (0.4, True, 2), (0.1, False, 4):
        counts = cwru_outcomes(data, sweep=sweep, tachometer=tachometer, grades=["yes"])["yes"]
        trial = f"The 44 clear records, {sweep:.0%} sweep {'with' if tachometer else 'without'} a tachometer"
        met = counts["right"] >= unwarped - allowed and not counts["wrong"]
        yield Row(trial, "", f"at most {allowed} fewer named, none wrongly", listed(counts), met)


def cwru_answers(data, clear, speed_factor=1, sweep=0, tachometer=False):
    """Answers for the records with this grade, as (truth, answer)."""
    for row in read_rows(MANIFEST, ["file"]):
        cells = row.cells
        if cells["clear"] == clear:
            record = read_recording(data / cells["file"], float(cells["rate_hz"]), cells["channel"])
            signal, rpm, times_s = record.samples[0], float(cells["rpm"]), None
            if sweep:
                signal, times_s = swept(signal, record.rate_hz, sweep, rpm / 60)
            speed = {"pulse_times_s": times_s} if tachometer else {"rpm": rpm * speed_factor}
            yield cells["fault"], diagnose(signal, record.rate_hz, bearing="6205", **speed).fault


def cwru_outcomes(data, grades=("yes", "no"), **changes):
    return {grade: outcomes(cwru_answers(data, grade, **changes)) for grade in grades}


def harbin_answers(data):
    records = {name: read_recording(data / "harbin" / f"{name}.mat", 51_200) for name in HARBIN}
    return {
        name: diagnose(record.samples, record.rate_hz, float(name.split("_")[1]), "6205").fault
        for name, record in records.items()
    }


def ims_answers(data):
    """For every snapshot, what the monitor publishes for each channel."""
    life = opened(LIVES[0], data)
    monitor = Monitor(settings_for(LIVES[0]), RUN, life.stream)
    return [[result.fault for result in monitor.step(snapshot).results] for snapshot in life.snapshots()]


def ims_outer(answers):
    """When channel 1 is first called `outer`, and on what share of snapshots 536 to 950."""
    outer = [faults[0] == "outer" for faults in answers]
    return outer.index(True) if any(outer) else None, float(np.mean(outer[536:951]))


def simulated_answers(part, harmonics, errors_percent, lengths=(20_480, None), seeds=SEEDS):
    """Single snapshots from five minutes after the weak fault appears."""
    answers = Counter()
    for seed, error, samples in ((s, e, n) for s in seeds for e in errors_percent for n in lengths):
        simulator = {"seed": seed, "speed_error_percent": error, "shaft_harmonics": harmonics}
        settings = Settings(snapshot={"samples": samples}, simulator=simulator | {"fault": {"part": part}})
        stream, life = snapshots(settings, start=1_300)
        answers[diagnose(next(life).samples[0], stream.rate_hz, 3_000, "6307").fault] += 1
    return answers


def noise_alarms(records):
    """How often noise shows a family, even one too faint to name, or a shaft. Most records are short."""
    random, counts = np.random.default_rng(0), Counter(records=records)
    for _ in range(records):
        seconds = min(0.1 / random.random(), 60)
        rate_hz, shaft_hz = np.exp(random.uniform(np.log([5e3, 20]), np.log([1e5, 100])))
        transform = spectrum(random.standard_normal(int(seconds * rate_hz), np.float32), rate_hz)
        evidence = examine(transform, None, shaft_hz, CATALOGUE[random.choice(list(CATALOGUE))]).evidence
        counts["family"] += bool(evidence.families)
        counts["shaft"] += bool(find_shaft([transform], 0.3 * shaft_hz, 1.5 * shaft_hz))
    return counts
