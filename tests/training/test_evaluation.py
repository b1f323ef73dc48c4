from dataclasses import replace

import numpy as np
import pytest

from daqd.models.recipe import make_recipe
from daqd.training.dataset import load_dataset
from daqd.training.evaluation import evaluate, evaluate_model
from daqd.training.splits import MOST_FOLDS, at_random, by_bearing
from daqd.training.train import train
from tests.training.bearings import records


@pytest.fixture(scope="module")
def examples():
    return load_dataset(records(), make_recipe(), segment_s=0.4).examples


@pytest.mark.parametrize("bearings", [3, 40])
def test_each_bearing_is_tested_once_and_is_never_on_both_sides(examples, bearings):
    examples = [replace(example, bearing=str(k % bearings)) for k, example in enumerate(examples)]
    splits = by_bearing(examples)
    assert len(splits) == min(bearings, MOST_FOLDS)
    assert sum(len(split.test) for split in splits) == len(examples)
    for training, test in splits:
        assert not {e.bearing for e in training} & {e.bearing for e in test}


def test_a_random_split_puts_each_example_on_one_side(examples):
    training, test = at_random(examples, np.random.default_rng(0))
    assert sorted(map(id, training + test)) == sorted(map(id, examples))
    assert len(training) == 0.6 * len(examples)


def test_classes_with_one_bearing_are_not_testable_by_bearing():
    evaluation = evaluate(records())
    assert evaluation.faults.untestable == ["none"]
    assert evaluation.faults.score().pieces == 16
    assert evaluation.faults.score().right == 1
    assert evaluation.conditions.tested == []


def test_labels_that_mean_nothing_score_well_only_on_the_random_split():
    names = {"b500": "x", "b1200": "x", "b2100": "y", "b1650": "y", "b2600": "x"}
    arbitrary = [replace(each, fault=names[each.bearing_id], severity=None) for each in records()]
    assert evaluate(arbitrary, split="random", repeats=2).faults.score().right > 0.9
    assert evaluate(arbitrary).faults.score().right < 0.3


def test_a_trained_model_is_tested_only_on_what_it_has_not_seen():
    everything = records()
    model = train([record for record in everything if record.bearing_id != "b2600"])
    everything[0] = replace(everything[0], bearing_id="renamed")
    assert evaluate_model(model, everything).faults.counts == {("outer", "outer"): 4}
