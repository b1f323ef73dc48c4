"""The two-parameter Weibull distribution of lives, fitted to failures and suspensions.

The estimates maximise the likelihood. Bounds and odds integrate the likelihood over both parameters, with
equal weight for equal steps in the logarithms of the slope and of the characteristic life. Unlike bounds from
the likelihood's curvature, these keep their confidence with few failures.
docs/explanation/weibull.md has the formulas.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import brentq
from scipy.special import gammaincc, logsumexp, softmax

from daqd.arrays import finite_array, real_array
from daqd.errors import InputError
from daqd.signals import Doubles

CONFIDENCE = 0.9
"""Of a pair of bounds. Each of the two is wrong in 5% of campaigns."""
LEAST_FAILURES = 3
"""With two, the bounds of L10 usually span more than four powers of ten."""
STEEPEST_SLOPE = 1000.0
"""A steeper slope means lives that are equal to within about 0.1%, which is too little scatter to fit."""
MOST_LIVES = 100_000
_TAILS = ((1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2)
_SLOPES = 241
"""Nodes of the integral over the slope."""


class Estimate(NamedTuple):
    """The likeliest value, between its bounds of 90% confidence."""

    value: float
    low: float
    high: float


@dataclass(frozen=True, repr=False)
class Weibull:
    """The result of `fit_weibull`. Lives are in the unit that it was given."""

    slope: Estimate
    failures: int
    suspensions: int
    _longest: float
    """The other lives are taken as shares of it, so that no power overflows."""
    _log_scale: float
    _slopes: Doubles
    _weights: Doubles
    """The probability of each of `_slopes`."""
    _log_sums: Doubles
    """For each of `_slopes`, the logarithm of the sum of all lives to that power."""

    def __repr__(self) -> str:
        return (
            f"<Weibull of {self.failures} failures and {self.suspensions} suspensions: "
            f"slope {self.slope.value:.3g}, characteristic life {self.characteristic_life.value:.4g}>"
        )

    @property
    def characteristic_life(self) -> Estimate:
        """The life by which 63.2% have failed."""
        return self.life(1 - 1 / np.e)

    def life(self, share: float) -> Estimate:
        """The life by which this share has failed: 0.1 gives L10."""
        if not 0 < share < 1:
            raise InputError(f"the share that has failed must lie between 0 and 1, not {share!r}")
        log_hazard = np.log(-np.log1p(-share))

        def excess(log_life: float, tail: float) -> float:
            # At a given slope, the sum of the hazards of all lives follows a gamma distribution.
            total_hazard = np.exp(np.minimum(log_hazard + self._log_sums - self._slopes * log_life, 100))
            return float(self._weights @ gammaincc(self.failures, total_hazard) - tail)

        bounds = [brentq(excess, -1e7, 1e7, (tail,), xtol=1e-9, maxiter=500) for tail in _TAILS]
        log_lives = np.clip([self._log_scale + log_hazard / self.slope.value, *bounds], -300, 300)
        return Estimate(*(self._longest * np.exp(log_lives)).tolist())

    def survival(self, age: float, more: float) -> float:
        """The probability that a bearing of this age, and not one of the fitted lives, lasts so much more.

        It allows for the uncertainty of the fit.
        """
        if not (0 <= age < np.inf and 0 <= more < np.inf):
            raise InputError(f"the age and the further life must be 0 or more, not {age!r} and {more!r}")
        # Given the slope, the gamma distribution integrates to (1 + t^slope / sum) ^ -failures.
        with np.errstate(divide="ignore"):
            exponents = np.outer(np.log([age, age + more]) - np.log(self._longest), self._slopes)
            log_terms = np.log(self._weights) - self.failures * np.logaddexp(0, exponents - self._log_sums)
        reaches_age, reaches_end = logsumexp(log_terms, axis=1)
        return float(np.exp(reaches_end - reaches_age))


def fit_weibull(lives: ArrayLike, failed: ArrayLike | None = None) -> Weibull:
    """Fit lives in any one unit. `failed` is false for a suspension, and by default all have failed.

    Raises `InputError` with a plain statement if the failures are too few or all alike.
    """
    times, is_failure = _checked(lives, failed)
    failures = int(is_failure.sum())
    logs = np.log(times) - np.log(times.max())
    mean_failure = logs[is_failure].mean()

    def score(log_slope: float) -> float:
        """The derivative of the log-likelihood by the slope, at the best characteristic life."""
        slope = np.exp(log_slope)
        return float(1 / slope + mean_failure - softmax(slope * logs) @ logs)

    if score(np.log(STEEPEST_SLOPE)) >= 0:
        raise InputError("the failures all came at the same life, which leaves no scatter to fit a slope to")
    best = brentq(score, -20, np.log(STEEPEST_SLOPE), xtol=1e-12)

    # The logarithm of the slope has a standard deviation near 1 / sqrt(failures), and a long lower tail.
    spread = 1 / np.sqrt(failures - 1)
    log_slopes = best + np.linspace(-7 * spread - 6 * spread**2, 7 * spread, _SLOPES)
    slopes = np.exp(log_slopes)
    log_sums = np.log([np.exp(slope * logs).sum() for slope in slopes])
    weights = softmax((failures - 1) * log_slopes + failures * (slopes * mean_failure - log_sums))
    low, high = np.exp(np.interp(_TAILS, np.cumsum(weights) - weights / 2, log_slopes)).tolist()
    slope = float(np.exp(best))
    log_scale = float(logsumexp(slope * logs) - np.log(failures)) / slope
    counts = (failures, len(times) - failures)
    return Weibull(Estimate(slope, low, high), *counts, times.max(), log_scale, slopes, weights, log_sums)


def median_ranks(lives: ArrayLike, failed: ArrayLike) -> tuple[Doubles, Doubles]:
    """The failures in order, and the share failed at which to plot each.

    Suspensions shift the ranks by Johnson's rule, and Benard's formula turns a rank into a share.
    """
    times, is_failure = np.asarray(lives, np.float64), np.asarray(failed, bool)
    order, count = np.lexsort((~is_failure, times)), len(times)
    at_risk = (count - np.arange(count))[is_failure[order]]
    ranks = (count + 1) * (1 - np.cumprod(at_risk / (at_risk + 1)))
    return times[order][is_failure[order]], (ranks - 0.3) / (count + 0.4)


def _checked(lives: ArrayLike, failed: ArrayLike | None) -> tuple[Doubles, NDArray[np.bool_]]:
    times = finite_array(lives, "the lives", 1) if real_array(lives, "the lives").size else np.empty(0)
    flags = np.ones(len(times)) if failed is None else np.asarray(failed)
    if flags.shape != times.shape or flags.dtype.kind not in "biuf" or not np.isin(flags, (0, 1)).all():
        raise InputError(f"`failed` must hold True or False for each of the {len(times)} lives")
    if len(times) > MOST_LIVES:
        raise InputError(f"{len(times):,} lives are more than the limit of {MOST_LIVES:,}")
    if (times <= 0).any():
        raise InputError("every life must be greater than 0")
    if (failures := int(flags.sum())) < LEAST_FAILURES:
        there = {0: "are none", 1: "is only 1"}.get(failures, f"are only {failures}")
        raise InputError(f"too few failures for a Weibull fit: it needs {LEAST_FAILURES}, and there {there}")
    return times, flags.astype(bool)
