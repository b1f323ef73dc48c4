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
        """(N, M, T): the logarithm of each component's weight times its density."""
        length = observations.shape[1]
        logs = np.empty((*self.weights.shape, length))
        _component_logs(observations, self.means, self._whiteners, self._peaks, logs, np.empty(length))
        return logs

    def densities(self, observations: Doubles) -> tuple[Doubles, Doubles, float]:
        """Of components (N, M, T) and states (N, T), over each step's largest; and those divisors' log."""
        components = self.logs(observations)
        states = np.empty(components.shape[::2])
        return components, states, _exponentiate(components, states)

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
) -> None:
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


@kernel
def _exponentiate(components: Doubles, sums: Doubles) -> float:
    states, mixtures, length = components.shape
    taken = 0.0
    for t in range(length):
        top = -np.inf
        for n in range(states):
            for m in range(mixtures):
                top = components[n, m, t] if components[n, m, t] > top else top
        taken += top
        for n in range(states):
            total = 0.0
            for m in range(mixtures):
                below = components[n, m, t] - top
                components[n, m, t] = 0.0 if below < -400 else np.exp(below)  # Subnormal numbers are slow.
                total += components[n, m, t]
            sums[n, t] = total
    return taken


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
