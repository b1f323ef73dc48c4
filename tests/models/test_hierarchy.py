from itertools import product

import numpy as np
import pytest
from hmmlearn.hmm import CategoricalHMM

from daqd.models import markov
from daqd.models.codebook import build_codebook
from daqd.models.discrete import DiscreteHMM
from daqd.models.hierarchy import Layer
from daqd.models.scatter import Scatter
from daqd.models.selection import Selector


def test_the_recursions_agree_with_hmmlearn_on_the_textbook_weather():
    hmm = CategoricalHMM(2)
    hmm.startprob_, hmm.transmat_ = np.array([0.6, 0.4]), np.array([[0.7, 0.3], [0.4, 0.6]])
    hmm.emissionprob_ = np.array([[0.1, 0.4, 0.5], [0.6, 0.3, 0.1]])
    symbols, ends = np.array([0, 1, 2, 2, 0]), np.array([3, 5])
    chain = hmm.startprob_, hmm.transmat_, hmm.emissionprob_.take(symbols, axis=1), ends
    assert np.exp(markov.log_likelihoods(*chain)[0]) == pytest.approx(0.033612)
    np.testing.assert_allclose(
        markov.expectation(*chain).occupancy.T, hmm.predict_proba(symbols[:, None], [3, 2])
    )


def test_a_discrete_hmm_learns_that_states_persist():
    random = np.random.default_rng(0)
    sequences = [np.repeat(random.permutation([0, 2]), 20) + random.integers(2, size=40) for _ in range(10)]
    model = DiscreteHMM.fit(sequences, 2, 4, random)
    assert model.transitions.diagonal().min() > 0.9
    np.testing.assert_allclose(np.sort(model.emissions[:, :2].sum(axis=1)), [0, 1], atol=0.05)


@pytest.mark.parametrize("clusters", [3, 7, 12])
def test_the_jump_in_distortion_finds_the_number_of_clusters(clusters):
    random = np.random.default_rng(clusters)
    groups = np.repeat(np.arange(clusters), 100)
    points = 20 * random.normal(size=(clusters, 4))[groups] + random.normal(size=(len(groups), 4))
    assert len(build_codebook(points, groups, random)) == clusters


def layer(random, emissions):
    children = [
        DiscreteHMM(start=random.dirichlet([1, 1]), transitions=random.dirichlet([1, 1], 2), emissions=each)
        for each in emissions
    ]
    return Layer(
        labels=("inner", "outer"),
        features=("T1",),
        ranking={},
        projection=[[1]],
        codebook=[[0], [1], [2]],
        vertical=[0.3, 0.7],
        horizontal=[[0.9, 0.1], [0.2, 0.8]],
        children=children,
    )


def test_a_layer_agrees_with_every_walk_through_its_vertical_and_horizontal_transitions():
    random, symbols = np.random.default_rng(1), [0, 2, 1, 1]
    model, expected = layer(random, random.dirichlet([1, 1, 1], (2, 2))), np.zeros((2, 4))
    for walk in product(product(range(2), range(2)), repeat=4):
        chance = model.vertical[walk[0][0]]
        for t, (label, state) in enumerate(walk):
            child, (label_before, state_before) = model.children[label], walk[t - 1]
            chance *= model.horizontal[label_before, label] if t else 1
            stays = t and label == label_before
            chance *= child.transitions[state_before, state] if stays else child.start[state]
            chance *= child.emissions[state, symbols[t]]
        expected[[label for label, _ in walk], range(4)] += chance
    np.testing.assert_allclose(model.occupancy(np.array(symbols)[:, None]), expected / expected.sum(axis=0))


def test_a_layer_follows_a_change_of_label_within_a_sequence():
    model = layer(np.random.default_rng(2), [[[0.9, 0.09, 0.01]] * 2, [[0.01, 0.09, 0.9]] * 2])
    observations = np.array([0, 0, 1, 0, 0, 2, 2, 2])[:, None]
    assert model.occupancy(observations).argmax(axis=0).tolist() == [0, 0, 0, 0, 0, 1, 1, 1]
    assert model.name(observations) == "inner"


@pytest.fixture
def labelled():
    """Feature 1 tells class 0 from the others, feature 4 tells class 2; the rest are noise."""
    labels = np.repeat([0, 1, 2], 80)
    points = np.random.default_rng(3).normal(size=(240, 6))
    points[:, 1] += 9 * (labels == 0)
    points[:, 4] += 9 * (labels == 2)
    return points, labels, np.arange(240) % 4


@pytest.mark.parametrize("search", ["forward", "backward", "both"])
def test_selection_keeps_the_features_that_tell(labelled, search):
    points, labels, folds = labelled
    assert Selector(points, labels, labels, folds).select(search) == [1, 4]


def test_ranking_is_the_held_out_accuracy_of_each_feature(labelled):
    points, labels, folds = labelled
    expected = np.zeros(6)
    for fold, column in product(range(4), range(6)):
        centres = Scatter.of(points[folds != fold], labels[folds != fold]).centres[:, column]
        named = np.abs(points[folds == fold, column, None] - centres).argmin(axis=1)
        expected[column] += (named == labels[folds == fold]).mean() / 4
    np.testing.assert_allclose(Selector(points, labels, labels, folds).accuracies(), expected)
    assert set(np.argsort(expected)[-2:]) == {1, 4}
