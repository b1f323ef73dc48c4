"""How often the Weibull bounds hold the truth, and whether the odds come true, in simulated campaigns.

Usage: python -m benchmarks.weibull_coverage. It takes about two minutes.
"""

import numpy as np

from daqd.models.weibull import LEAST_FAILURES, fit_weibull

SLOPE = 1.5
TRUE_L10, TRUE_L50 = (-np.log([0.9, 0.5])) ** (1 / SLOPE)
PLANS = {
    "3 bearings, all run to failure": (3, lambda lives, rng: np.inf),
    "10 bearings, all run to failure": (10, lambda lives, rng: np.inf),
    "10 bearings, stopped at the third failure": (10, lambda lives, rng: np.sort(lives)[2]),
    "8 bearings, each suspended at L50": (8, lambda lives, rng: TRUE_L50),
    "30 bearings, each suspended at L10": (30, lambda lives, rng: TRUE_L10),
    "8 bearings, suspended at random": (8, lambda lives, rng: rng.uniform(0, 2, len(lives))),
}
"""The number of bearings, and when each is suspended unless it has failed."""


def campaigns(plan, count):
    """The fits of the first campaigns that have enough failures."""
    (bearings, suspension), rng = PLANS[plan], np.random.default_rng(0)
    while count:
        lives = rng.weibull(SLOPE, bearings)
        stops = suspension(lives, rng)
        if (lives <= stops).sum() >= LEAST_FAILURES:
            count -= 1
            yield fit_weibull(np.minimum(lives, stops), lives <= stops)


def misses(fits):
    """For the slope, L10 and L50: the shares of fits whose low bound is too high, and high bound too low."""
    estimates = np.array([[fit.slope, fit.life(0.1), fit.life(0.5)] for fit in fits])
    truths = np.array([SLOPE, TRUE_L10, TRUE_L50])
    return np.column_stack([(estimates[..., 1] > truths).mean(0), (estimates[..., 2] < truths).mean(0)])


def mean_odds(fits):
    """The mean odds given that a bearing at L10 reaches L50. The truth is 0.5 / 0.9."""
    return np.mean([fit.survival(TRUE_L10, TRUE_L50 - TRUE_L10) for fit in fits])


def main():
    print("| Campaign | Slope | L10 | L50 | Odds (true: 56%) |\n" + "|---" * 5 + "|")
    for plan in PLANS:
        fits = list(campaigns(plan, 2000))
        cells = [f"{low:.1%}, {high:.1%}" for low, high in misses(fits)]
        print(f"| {plan} | {' | '.join(cells)} | {mean_odds(fits):.0%} |", flush=True)


if __name__ == "__main__":
    main()
