"""How often a model is right, wrong or unclear on examples that it was not trained on."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeAlias, Unpack

import numpy as np

from daqd.arrays import whole_number
from daqd.errors import InputError
from daqd.models.recipe import Method, Preset
from daqd.models.segments import SEGMENT_S, Example, shortest_s
from daqd.models.trained import UNCLEAR, Model, check_classes
from daqd.training.dataset import (
    Dataset,
    Progress,
    ReadingOptions,
    Records,
    TrainingOptions,
    listed,
    load_dataset,
    no_progress,
    training_set,
)
from daqd.training.labels import Labels
from daqd.training.splits import Split, at_random, by_bearing

SplitKind: TypeAlias = Literal["bearing", "random"]


class Score(NamedTuple):
    """The number of segments judged, and the shares of them named rightly, named wrongly and left unclear."""

    pieces: int
    right: float
    wrong: float
    unclear: float


@dataclass(frozen=True)
class Confusion:
    classes: list[str]
    counts: Counter[tuple[str, str]] = field(default_factory=Counter)
    """By the truth and the answer."""

    @property
    def tested(self) -> list[str]:
        truths = {truth for truth, _ in self.counts}
        return [name for name in self.classes if name in truths]

    @property
    def untestable(self) -> list[str]:
        """Classes that were never on both sides of a split."""
        return sorted(set(self.classes) - set(self.tested))

    def score(self, name: str | None = None) -> Score:
        """Of one tested class, or of all."""
        counts = {pair: count for pair, count in self.counts.items() if name in (None, pair[0])}
        if not (total := sum(counts.values())):
            raise InputError(f"{name or 'every class'} was not testable with this split")
        right = sum(count for (truth, answer), count in counts.items() if truth == answer)
        unclear = sum(count for (_, answer), count in counts.items() if answer == UNCLEAR.fault)
        return Score(total, right / total, (total - right - unclear) / total, unclear / total)


@dataclass(frozen=True)
class Evaluation:
    split: SplitKind
    piece_s: float
    faults: Confusion
    conditions: Confusion
    """Fault and severity together. The right fault with no severity counts as unclear here."""

    @classmethod
    def empty(cls, dataset: Dataset, split: SplitKind, piece_s: float) -> "Evaluation":
        conditions = {example.condition for example in dataset.examples}
        faults, names = sorted({each.fault for each in conditions}), sorted(map(str, conditions))
        piece_s = max(piece_s, shortest_s(dataset.recipe, dataset.rate_hz))
        return cls(split, piece_s, Confusion(faults), Confusion(names))

    def add(self, model: Model, examples: Iterable[Example]) -> None:
        """Count the model's answers. Examples of a fault that it was not trained on are left out."""
        faults = {condition.fault for condition in model.classes}
        for example in examples:
            if (truth := example.condition).fault in faults:
                answer = model.judge(example.segment)
                self.faults.counts[truth.fault, answer.fault] += 1
                if truth in model.classes:
                    vague = answer != truth and answer == (truth.fault, None)
                    self.conditions.counts[str(truth), str(UNCLEAR if vague else answer)] += 1


def evaluate(
    records: Records,
    method: Method = "hhmm",
    preset: Preset = "default",
    *,
    split: SplitKind = "bearing",
    repeats: int = 10,
    piece_s: float = SEGMENT_S,
    **options: Unpack[TrainingOptions],
) -> Evaluation:
    """Train and test on a manifest, or on `Record`s. The other keywords are those of `train`."""
    if split not in ("bearing", "random"):
        raise InputError(f"the split must be bearing or random, not {split!r}")
    repeats = whole_number(repeats, "repeats")
    dataset = training_set(records, method, preset, piece_s, **options)
    check_classes(dataset.recipe, dataset.rate_hz, dataset.examples)
    if split == "bearing":
        splits = by_bearing(dataset.examples)
    else:
        random = np.random.default_rng(options.get("seed", 0))
        splits = [at_random(dataset.examples, random) for _ in range(repeats)]
    return cross_validate(dataset, splits, split, piece_s, options.get("progress", no_progress))


def cross_validate(
    dataset: Dataset,
    splits: Sequence[Split],
    kind: SplitKind,
    piece_s: float,
    progress: Progress = no_progress,
) -> Evaluation:
    evaluation = Evaluation.empty(dataset, kind, piece_s)
    for training, test in progress(splits, "Training and testing splits", len(splits)):
        taught = {example.condition for example in training}
        if len(taught) > 1 and {each.fault for each in taught} & {e.condition.fault for e in test}:
            evaluation.add(Model.fit(dataset.recipe, dataset.rate_hz, training), test)
    return evaluation


def evaluate_model(
    model: Model,
    records: Records,
    *,
    piece_s: float = SEGMENT_S,
    **options: Unpack[ReadingOptions],
) -> Evaluation:
    """Test a trained model on those records whose bearing and samples it has not seen."""
    labels, progress = Labels(model.sources), options.get("progress", no_progress)
    dataset = load_dataset(listed(records, options), model.recipe, piece_s, model.rate_hz, labels, progress)
    bearings, hashes = {each.bearing_id for each in model.sources}, {each.sha256 for each in model.sources}
    new = [source.bearing_id not in bearings and source.sha256 not in hashes for source in dataset.sources]
    evaluation = Evaluation.empty(dataset, "bearing", piece_s)
    evaluation.add(model, (example for example in dataset.examples if new[example.record]))
    return evaluation
