import json
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp

from daqd.errors import InputError
from daqd.models.chmm import CHMM
from tests.models.references import as_hmmlearn, every_path, log_emissions, random_parameters

KINDS = ["full", "shared", "diagonal"]
LEFT_TO_RIGHT = {"start": [1, 0, 0], "transitions": [[0.5, 0.5, 0], [0, 0.5, 0.5], [0, 0, 1]]}


def drawn(seed, **changes):
    return CHMM(**{**random_parameters(np.random.default_rng(seed)), **changes})


def sequences_of(model, count, length):
    hmm = as_hmmlearn(model)
    return [hmm.sample(length, random_state=seed)[0] for seed in range(count)]


@given(st.integers(0, 2**32), st.integers(1, 4), st.integers(1, 3), st.integers(1, 5), st.integers(1, 60))
def test_scores_and_paths_agree_with_hmmlearn(seed, states, mixtures, size, length):
    random = np.random.default_rng(seed)
    model = CHMM(**random_parameters(random, states, mixtures, size))
    observations, reference = 3 * random.normal(size=(length, size)), as_hmmlearn(model)
    assert model.log_likelihood(observations) == pytest.approx(
        reference.score(observations), rel=1e-12, abs=1e-9
    )
    (score, path), (expected_score, expected_path) = (
        model.viterbi(observations),
        reference.decode(observations),
    )
    assert score == pytest.approx(expected_score, rel=1e-12, abs=1e-9)
    np.testing.assert_array_equal(path, expected_path)


@pytest.mark.parametrize("sigmas", [1, 1e6])
@pytest.mark.parametrize("chain", [{}, LEFT_TO_RIGHT], ids=["ergodic", "left to right"])
def test_scores_agree_with_every_path_even_a_million_sigma_away(chain, sigmas):
    model, observations = drawn(1, **chain), sigmas * np.random.default_rng(2).normal(size=(5, 2))
    paths = every_path(model.start, model.transitions, log_emissions(model, observations))
    assert model.log_likelihood(observations) == pytest.approx(logsumexp(list(paths.values())), rel=1e-12)
    score, path = model.viterbi(observations)
    assert score == pytest.approx(max(paths.values()), rel=1e-12)
    assert tuple(path) == max(paths, key=paths.get)


def test_a_long_sequence_does_not_underflow():
    model, observations = drawn(3), 5 * np.random.default_rng(4).normal(size=(1500, 2))
    assert model.log_likelihood(observations) == pytest.approx(
        as_hmmlearn(model).score(observations), rel=1e-12
    )


def test_a_distance_past_float64_is_impossible_rather_than_nan():
    assert drawn(0).log_likelihood(np.full((3, 2), 1e200)) == -np.inf


def test_one_state_is_a_gaussian_mixture():
    random = np.random.default_rng(5)
    model, observations = CHMM(**random_parameters(random, states=1)), random.normal(size=(30, 2))
    assert model.log_likelihood(observations) == pytest.approx(log_emissions(model, observations).sum())


def test_an_update_agrees_with_hmmlearn():
    sequences = sequences_of(drawn(6), 6, 30)
    before, after = (CHMM.fit(sequences, max_iterations=count) for count in (0, 1))
    reference = as_hmmlearn(before, n_iter=1).fit(np.concatenate(sequences), [30] * 6)
    np.testing.assert_allclose(after.start, reference.startprob_, atol=1e-9)
    np.testing.assert_allclose(after.transitions, reference.transmat_, atol=1e-9)
    np.testing.assert_allclose(after.weights, reference.weights_, atol=1e-9)
    np.testing.assert_allclose(after.means, reference.means_, atol=1e-9)
    moved = after.means - before.means  # hmmlearn takes the scatter about the old means.
    np.testing.assert_allclose(
        after.covariances + moved[..., None] * moved[..., None, :], reference.covars_, atol=1e-5
    )


@pytest.mark.parametrize("covariance", KINDS)
@pytest.mark.parametrize("floor", [1e-6, 0.2])
def test_training_never_lowers_the_likelihood(covariance, floor):
    sequences = [rows[: 5 + 7 * k] for k, rows in enumerate(sequences_of(drawn(7), 5, 40))]
    model = CHMM.fit(sequences, covariance=covariance, floor=floor, max_iterations=25, tolerance=0)
    history = model.training.log_likelihoods
    assert all(later >= earlier - 1e-9 for earlier, later in pairwise(history))
    assert history[0] < history[-1] == pytest.approx(sum(map(model.log_likelihood, sequences)))
    spread = np.concatenate(sequences).std(axis=0)
    assert np.linalg.eigvalsh(model.covariances / np.outer(spread, spread)).min() >= floor * 0.999
    assert (model.covariances[..., 0, 1] == 0).all() == (covariance == "diagonal")
    assert np.allclose(model.covariances, model.covariances[0, 0]) == (covariance == "shared")


def test_training_recovers_a_known_chain():
    truth = CHMM([0.5, 0.5], [[0.9, 0.1], [0.3, 0.7]], [[1], [1]], [[[0]], [[6]]], np.ones((2, 1, 1, 1)))
    model = CHMM.fit(sequences_of(truth, 10, 100), states=2, mixtures=1)
    order = np.argsort(model.means.ravel())
    np.testing.assert_allclose(model.means.ravel()[order], [0, 6], atol=0.2)
    np.testing.assert_allclose(model.transitions[np.ix_(order, order)], truth.transitions, atol=0.05)
    assert model.training.converged


def test_running_out_of_iterations_is_not_convergence():
    training = CHMM.fit(sequences_of(drawn(8), 3, 40), max_iterations=2).training
    assert not training.converged
    assert len(training.log_likelihoods) == 3


NOISE = np.random.default_rng(9).normal(size=(30, 2))
DEGENERATE = {
    "zeros": [np.zeros((30, 2))],
    "constant": [np.full((30, 2), 0.1)],
    "one constant feature": [NOISE * [1, 0]],
    "equal features": [NOISE[:, [0, 0]]],
    "two points": [np.tile(NOISE[:2], (9, 1))],
    "a point for each Gaussian": [NOISE[:6]],
    "sequences of one": NOISE[:, None],
    "an outlier": [np.vstack([NOISE, [1e12, 0]])],
    "unlike scales": [NOISE * [1e-30, 1e30]],
}


@pytest.mark.parametrize("covariance", KINDS)
@pytest.mark.parametrize("name", DEGENERATE)
def test_degenerate_data_gives_a_usable_model(name, covariance):
    model = CHMM.fit(DEGENERATE[name], covariance=covariance, max_iterations=10)
    assert np.isfinite([model.log_likelihood(DEGENERATE[name][0]), model.log_likelihood(NOISE)]).all()


@pytest.mark.parametrize(
    ("sequences", "options", "cause"),
    [
        ([], {}, "at least one sequence"),
        ([NOISE[:5]], {}, "too few"),
        ([NOISE, NOISE * np.nan], {}, "sequence 1 must be finite"),
        ([NOISE, NOISE[:, :1]], {}, "number of features"),
        ([NOISE * 1e200], {}, "scale them down"),
        ([NOISE], {"states": 0}, "states"),
        ([NOISE], {"covariance": "tied"}, "covariance"),
        ([NOISE], {"floor": 0}, "floor"),
    ],
)
def test_unusable_training_data_is_refused(sequences, options, cause):
    with pytest.raises(InputError, match=cause):
        CHMM.fit(sequences, **options)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"start": [1, 1, 1]}, "summing to 1"),
        ({"transitions": np.eye(2)}, "shape"),
        ({"covariances": np.ones((3, 2, 2, 2))}, "positive definite"),
        ({"covariances": np.tile([[1, 0.5], [0, 1]], (3, 2, 1, 1))}, "symmetric"),
        ({"covariances": np.ones((3, 2, 1, 1))}, "shape"),
    ],
)
def test_bad_parameters_are_refused(changes, cause):
    with pytest.raises(InputError, match=cause):
        drawn(0, **changes)


@pytest.mark.parametrize("method", [CHMM.log_likelihood, CHMM.viterbi])
@pytest.mark.parametrize("observations", [NOISE[:0], NOISE[:, :1], NOISE[0], NOISE * np.nan, NOISE * np.inf])
def test_bad_observations_are_refused(method, observations):
    with pytest.raises(InputError, match="observations must"):
        method(drawn(0), observations)


def test_a_seed_and_a_trip_through_json_keep_the_model():
    model = CHMM.fit([NOISE], seed=3, max_iterations=5)
    assert model.to_dict() == CHMM.fit([NOISE], seed=3, max_iterations=5).to_dict()
    copy = CHMM.from_dict(json.loads(json.dumps(model.to_dict())))
    assert copy.log_likelihood(NOISE) == model.log_likelihood(NOISE)
    with pytest.raises(InputError, match="exactly these parts"):
        CHMM.from_dict({"start": [1]})
