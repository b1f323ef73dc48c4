"""Envelope diagnosis with no training: the last four trials of the diagnosis table, and some beside them."""

from collections import Counter
from pathlib import Path

import numpy as np

from benchmarks.lives import LIVES, RUN, opened, settings_for
from benchmarks.rows import Row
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
        "Envelope alone, the 44 clear CWRU records", published, target, _listed(clear), clear["wrong"] <= 1
    )
    trial = "Envelope alone, the other 16"
    yield Row(trial, "no clear diagnosis", "at most 3 wrong", _listed(others), others["wrong"] <= 3)
    yield Row(
        "  all 60, speed stated 4% high", "", "", _listed(sum(cwru_outcomes(data, 1.04).values(), Counter()))
    )

    healthy = {
        "CWRU 97": Counter(answer for _, answer in cwru_answers(data, "")),
        "Harbin, three records": Counter(harbin[name] for name, fault in HARBIN.items() if fault == "none"),
        "IMS channels 2-4 before 500, in a run": Counter(f for fs in ims[:500] for f in fs[1:] if f),
        "simulated 6307, shaft harmonics x 10, speed 3% wrong": simulated_answers("none", 10, (-3, 3)),
    }
    named = sum(answers[part] for answers in healthy.values() for part in PART_NAMES)
    yield Row("Healthy", "", "no fault named", f"{named} named", named == 0)
    for name, answers in healthy.items():
        yield Row(f"  {name}", "", "", _listed(answers))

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
        yield Row(trial, "", "all named", _listed(answers), set(answers) == {part})
    counts = noise_alarms(20_000)
    measured = f"{counts['family']} families, {counts['shaft']} shafts"
    yield Row(f"Gaussian noise, {counts['records']:,} records of 0.1 to 60 s", "", "", measured)


def cwru_answers(data, clear, speed_factor=1):
    """Answers for the records with this grade, as (truth, answer)."""
    for row in read_rows(MANIFEST, ["file"]):
        cells = row.cells
        if cells["clear"] == clear:
            record = read_recording(data / cells["file"], float(cells["rate_hz"]), cells["channel"])
            finding = diagnose(record.samples, record.rate_hz, float(cells["rpm"]) * speed_factor, "6205")
            yield cells["fault"], finding.fault


def cwru_outcomes(data, speed_factor=1):
    """By grade. Calling a damaged bearing sound counts as wrong."""

    def outcome(truth, answer):
        return "right" if answer == truth else "unclear" if answer == "unclear" else "wrong"

    return {
        clear: Counter(outcome(*pair) for pair in cwru_answers(data, clear, speed_factor))
        for clear in ("yes", "no")
    }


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


def _listed(counts):
    return ", ".join(f"{count:,} {name}" for name, count in counts.most_common())
