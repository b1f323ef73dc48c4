"""Hidden Markov models by hmmlearn and by walking every path. Nothing here imports daqd."""

from itertools import pairwise, product

import numpy as np
from hmmlearn.hmm import GMMHMM
from scipy.special import logsumexp
from scipy.stats import multivariate_normal


def random_parameters(random, states=3, mixtures=2, size=2):
    roots = random.normal(size=(states, mixtures, size, size))
    return {
        "start": random.dirichlet(np.ones(states)),
        "transitions": random.dirichlet(np.ones(states), states),
        "weights": random.dirichlet(np.ones(mixtures), states),
        "means": 2 * random.normal(size=(states, mixtures, size)),
        "covariances": roots @ roots.swapaxes(2, 3) + 0.3 * np.eye(size),
    }


def as_hmmlearn(model, **options):
    hmm = GMMHMM(*model.weights.shape, covariance_type="full", init_params="", **options)
    hmm.startprob_, hmm.transmat_, hmm.weights_ = model.start, model.transitions, model.weights
    hmm.means_, hmm.covars_ = model.means, model.covariances
    return hmm


def log_emissions(model, observations):
    """(states, T)."""
    return np.array(
        [
            logsumexp(
                [
                    np.log(weight) + np.atleast_1d(multivariate_normal(mean, covariance).logpdf(observations))
                    for weight, mean, covariance in zip(*state, strict=True)
                ],
                axis=0,
            )
            for state in zip(model.weights, model.means, model.covariances, strict=True)
        ]
    )


def every_path(start, transitions, logs):
    """The log-probability of each path of states together with the observations."""
    with np.errstate(divide="ignore"):
        start, transitions = np.log(start), np.log(transitions)
    return {
        path: start[path[0]]
        + sum(transitions[move] for move in pairwise(path))
        + sum(logs[state, t] for t, state in enumerate(path))
        for path in product(range(len(start)), repeat=logs.shape[1])
    }
