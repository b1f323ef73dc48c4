"""The trained models on the CWRU trial set: the first five trials of the diagnosis table.

Run alone with `python -m benchmarks.classifiers`, with DAQD_DATA set. `unclear` never counts as right.
"""

import os
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.rows import Row
from daqd.diagnosis.finding import diagnose
from daqd.models.recipe import make_recipe
from daqd.models.segments import SAMPLE, SEGMENT_S, cut
from daqd.models.trained import Model
from daqd.recordings.tables import read_rows
from daqd.training.dataset import load_dataset
from daqd.training.evaluation import Confusion, cross_validate
from daqd.training.manifest import read_manifest
from daqd.training.splits import Split, at_random, by_bearing, shuffled_classes

MANIFEST = Path(__file__).with_name("cwru.csv")
RATE_HZ = 12_000
SEED = 0
METHODS = ("hhmm", "chmm")


def rows(data):
    records, loads = trial_set(data)
    yield from first_paper(records)
    yield from second_paper(records)
    yield from unseen_load(records, loads)
    yield from unseen_size(records)
    yield from unseen_bearing(data)


def trial_set(data):
    """The healthy record and sizes L1 to L3, with outer faults at 6 o'clock; and the load of each."""
    chosen = [
        (replace(record, signal=record.signal()), int(row.cells["load_hp"]))
        for record, row in zip(read_manifest(MANIFEST, data), read_rows(MANIFEST, ["file"]), strict=True)
        if record.severity != "L4" and row.cells["position"] in ("", "6")
    ]
    return zip(*chosen, strict=True)


def first_paper(records):
    records = [replace(record, severity=None) for record in records]

    def score(preset, features=None):
        dataset = load_dataset(records, make_recipe("chmm", preset, features), SAMPLE / RATE_HZ)
        random, splits = np.random.default_rng(SEED), []
        for _ in range(10):
            classes = shuffled_classes(dataset.examples, random)
            splits.append(
                Split([e for c in classes for e in c[:30]], [e for c in classes for e in c[30:100]])
            )
        faults = cross_validate(dataset, splits, "random", SAMPLE / RATE_HZ).faults
        return np.mean([faults.score(name).right for name in faults.classes])  # The paper averages classes.

    right = score("default")
    trial = "First paper: 4 classes, 1,000 points (2 frames), 30 to train, 10 random splits"
    yield Row(trial, "98.08%", "99.5%", f"{right:.2%}", bool(right >= 0.995))
    for features, published in ("1", "86.22%"), ("1,4,5,6,7", "98.08%"), ("1,2,4,5,6,7", "98.22%"):
        names = ",".join(f"SF{number}" for number in features.split(","))
        yield Row(f"  paper's preset, SF {features}", published, "", f"{score('paper', names):.2%}")


def second_paper(records):
    def trial(preset, segment_s, **changes):
        dataset = load_dataset(records, make_recipe("hhmm", preset, **changes), segment_s)
        random = np.random.default_rng(SEED)
        splits = [at_random(dataset.examples, random) for _ in range(30)]
        evaluation = cross_validate(dataset, splits, "random", segment_s)
        conditions = evaluation.conditions
        worst = min(conditions.score(name).right for name in conditions.classes)
        right, types = conditions.score().right, evaluation.faults.score().right
        text = f"{right:.2%}, worst class {worst:.3f}, type {types:.2%}"
        return text, conditions, right >= 0.995 and worst >= 0.97

    text, _, met = trial("default", 0.2)
    name = "Second paper: 10 classes, one 200 ms segment, 60% to train, 30 random splits"
    yield Row(name, "98.1%, worst class 0.87", "99.5%, worst class 0.97", text, met)
    yield Row("  default, 5 segments (0.6 s)", "", "", trial("default", 0.6)[0])
    yield Row("  paper's preset, its features, 1 segment", "", "", trial("paper", 0.2)[0])
    text, conditions, _ = trial("paper", 0.6)
    yield Row("  paper's preset, its features, 5 segments", "98.1%, worst class 0.87", "", text)
    by_class = ", ".join(f"{name} {conditions.score(name).right:.2f}" for name in conditions.classes)
    yield Row("    by class", "", "", by_class)
    for label, published, changes in [
        ("selected on the training data", "", {"select": "both"}),
        ("all 45", "97.5%, worst class 0.84", {"features": "T,F,M"}),
        ("time", "", {"features": "T"}),
        ("frequency", "", {"features": "F"}),
        ("MFCC", "", {"features": "M"}),
    ]:
        yield Row(f"  paper's preset, {label}, 5 segments", published, "", trial("paper", 0.6, **changes)[0])


def unseen_load(records, loads):
    for method in METHODS:
        dataset = load_dataset(records, make_recipe(method))
        healthy = [example for example in dataset.examples if example.condition.fault == "none"]
        folds = [(e, loads[e.record]) for e in dataset.examples if e.condition.fault != "none"]
        folds += [(example, 4 * k // len(healthy)) for k, example in enumerate(healthy)]
        splits = [
            Split([e for e, its in folds if its != load], [e for e, its in folds if its == load])
            for load in range(4)
        ]
        score = cross_validate(dataset, splits, "random", SEGMENT_S).conditions.score()
        if method == METHODS[0]:
            trial = "10 classes, each load left out, 1 s (9 segments), hhmm"
            yield Row(trial, "prototype 96%", "98%", _shares(score), score.right >= 0.98)
        else:
            yield Row(f"  {method} (24 frames)", "", "", _shares(score))


def unseen_size(records):
    for method in METHODS:
        dataset = load_dataset(records, make_recipe(method))
        together, alone, envelope = (Confusion([], Counter()) for _ in range(3))
        for size in ("L1", "L2", "L3"):
            training = [example for example in dataset.examples if example.condition.severity != size]
            model = Model.fit(dataset.recipe, dataset.rate_hz, training)
            for record in (record for record in records if record.severity == size):
                for second in cut(record.signal, RATE_HZ, 60):
                    finding = diagnose(second, RATE_HZ, record.rpm, "6205", model)
                    together.counts[record.fault, finding.fault] += 1
                    alone.counts[record.fault, finding.model_fault] += 1
                    envelope.counts[record.fault, finding.envelope_fault] += 1
        score = together.score()
        trial = f"Fault type on 1 s, each fault size left out: {method} and envelope"
        target, met = "82% right, at most 10% wrong", score.right >= 0.82 and score.wrong <= 0.1
        yield Row(trial, "SSA 31%; random forest 64%", target, _shares(score), met)
        yield Row(f"  {method} alone", "", "", _shares(alone.score()))
    yield Row("  envelope alone (`none` is wrong here)", "", "", _shares(envelope.score()))


def unseen_bearing(data):
    for method in METHODS:
        dataset = load_dataset(read_manifest(MANIFEST, data), make_recipe(method))
        score = cross_validate(dataset, by_bearing(dataset.examples), "bearing", SEGMENT_S).faults.score()
        if method == METHODS[0]:
            trial = "Fault type on 1 s, all 61 records, each bearing left out: hhmm alone"
            yield Row(trial, "", "at most 5% wrong", _shares(score), score.wrong <= 0.05)
        else:
            yield Row(f"  {method} alone", "", "", _shares(score))


def _shares(score):
    return f"{score.right:.1%} right, {score.wrong:.1%} wrong, {score.unclear:.1%} unclear"


if __name__ == "__main__":
    for row in rows(Path(os.environ["DAQD_DATA"])):
        print(
            *(cell for cell in row[:4] if cell), {True: "met", False: "MISSED", None: ""}[row.met], sep=" | "
        )
