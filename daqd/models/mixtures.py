"""Gaussian mixtures, one for each state: their densities and their re-estimation.

Observations are shaped (D, T) here, so that the loops run along time.
"""

from typing import Literal, TypeAlias

import numpy as np

from daqd.compiled import kernel
from daqd.models.markov import probabilities
from daqd.signals import Doubles

Covariance: TypeAlias = Literal["full", "shared", "diagonal"]


class Mixtures:
    """Weights (N, M), means (N, M, D) and positive definite covariances (N, M, D, D)."""

    def __init__(self, weights: Doubles, means: Doubles, covariances: Doubles) -> None:
        self.weights, self.means, self.covariances = weights, means, covariances
        roots = np.linalg.cholesky(covariances)
        self._whiteners = np.ascontiguousarray(np.linalg.inv(roots))
        volumes = np.log(np.diagonal(roots, axis1=2, axis2=3) * np.sqrt(2 * np.pi)).sum(axis=2)
        with np.errstate(divide="ignore"):
            self._peaks = np.log(weights) - volumes

    def logs(self, observations: Doubles) -> Doubles:
        """(N, T): the logarithm of each state's density."""
        relative, maxima, _ = self._components(observations)
        # Distances past the range of float64 come out as NaN, and mean a density of zero.
        logs: Doubles = np.logaddexp.reduce(np.fmax(relative + maxima, -np.inf), axis=1)
        return logs

    def densities(self, observations: Doubles) -> tuple[Doubles, Doubles, float]:
        """The densities of the components (N, M, T) and of the states (N, T), and a log scale.

        To avoid underflow, each step's densities are divided by its largest component. The log scale is the
        sum of the logarithms of those divisors.
        """
        relative, _, log_scale = self._components(observations)
        components = np.exp(relative, out=relative)
        return components, np.add.reduce(components, 1), log_scale

    def _components(self, observations: Doubles) -> tuple[Doubles, Doubles, float]:
        length = observations.shape[1]
        relative, maxima = np.empty((*self.weights.shape, length)), np.empty(length)
        return (
            relative,
            maxima,
            _component_logs(observations, self.means, self._whiteners, self._peaks, relative, maxima),
        )

    @classmethod
    def estimate(cls, observations: Doubles, shares: Doubles, kind: Covariance, floor: float) -> "Mixtures":
        """The likeliest mixtures, given each component's share (N, M, T) in each standardised observation.

        Raising eigenvalues to the floor is the exact maximum under that constraint, so the likelihood
        still cannot fall. A component with no share gets the mean of all the data, which is zero.
        """
        counts = shares.sum(axis=2)
        divisors = np.maximum(counts, 1e-200)[..., None]
        means = shares @ observations.T / divisors
        scatter = np.empty((*means.shape, len(observations)))
        _scatter(observations, shares, means, scatter)
        if kind == "shared":
            covariances = np.broadcast_to(scatter.sum(axis=(0, 1)) / counts.sum(), scatter.shape)
        else:
            covariances = scatter / divisors[..., None]
        if kind == "diagonal":
            covariances = np.maximum(covariances, floor) * np.eye(len(observations))
        else:
            variances, axes = np.linalg.eigh(covariances)
            covariances = (axes * np.maximum(variances, floor)[..., None, :]) @ axes.swapaxes(2, 3)
        return cls(probabilities(counts), means, (covariances + covariances.swapaxes(2, 3)) / 2)


@kernel
def _component_logs(
    x: Doubles, means: Doubles, whiteners: Doubles, peaks: Doubles, logs: Doubles, z: Doubles
) -> float:
    """Fill `logs` with log(weight x density) minus each step's maximum, and `z` with those maxima.

    Returns the sum of the maxima.
    """
    states, mixtures, length = logs.shape
    for n in range(states):
        for m in range(mixtures):
            peak = peaks[n, m]
            for t in range(length):
                logs[n, m, t], z[t] = peak, 0.0
            for i in range(len(x)):
                for j in range(i):
                    factor, mean = whiteners[n, m, i, j], means[n, m, j]
                    for t in range(length):
                        z[t] += factor * (x[j, t] - mean)
                factor, mean = whiteners[n, m, i, i], means[n, m, i]
                for t in range(length):
                    distance = z[t] + factor * (x[i, t] - mean)
                    logs[n, m, t] -= 0.5 * distance * distance
                    z[t] = 0.0
    for t in range(length):
        z[t] = -np.inf
    for n in range(states):
        for m in range(mixtures):
            for t in range(length):
                z[t] = logs[n, m, t] if logs[n, m, t] > z[t] else z[t]
    for n in range(states):
        for m in range(mixtures):
            for t in range(length):
                logs[n, m, t] -= z[t]
    log_scale = 0.0
    for t in range(length):
        log_scale += z[t]
    return log_scale


@kernel(reorder=True)
def _scatter(x: Doubles, shares: Doubles, means: Doubles, scatter: Doubles) -> None:
    states, mixtures, length = shares.shape
    for n in range(states):
        for m in range(mixtures):
            for i in range(len(x)):
                for j in range(i + 1):
                    total = 0.0
                    for t in range(length):
                        total += shares[n, m, t] * (x[i, t] - means[n, m, i]) * (x[j, t] - means[n, m, j])
                    scatter[n, m, i, j] = scatter[n, m, j, i] = total
