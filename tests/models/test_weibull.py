import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import stats

from benchmarks.weibull_coverage import campaigns, misses
from daqd.errors import InputError
from daqd.models.weibull import fit_weibull, median_ranks
from tests.models.published_lives import BEARING_CAGES, LIEBLEIN_ZELEN


def test_the_23_bearings_of_lieblein_and_zelen():
    fit = fit_weibull(LIEBLEIN_ZELEN)
    assert (round(fit.slope.value, 2), round(fit.characteristic_life.value, 1)) == (2.10, 81.9)
    assert fit.life(0.1).value == pytest.approx(81.9 * 0.10536 ** (1 / 2.102), rel=1e-3)


def test_heavily_censored_bearing_cages_give_the_answer_of_survreg():
    fit = fit_weibull(*BEARING_CAGES)
    assert (fit.failures, fit.suspensions) == (6, 1697)
    assert (fit.slope.value, fit.characteristic_life.value) == pytest.approx((2.035319, 11792.178), rel=1e-6)
    assert round(fit.life(0.1).value) == 3903


def test_a_censored_sample_gives_the_answer_of_scipy_stats():
    lives = np.array(LIEBLEIN_ZELEN)
    failed = np.arange(23) % 3 > 0
    slope, _, scale = stats.weibull_min.fit(stats.CensoredData.right_censored(lives, ~failed), floc=0)
    fit = fit_weibull(lives, failed)
    assert (fit.slope.value, fit.characteristic_life.value) == pytest.approx((slope, scale), rel=1e-4)


def test_bounds_and_odds_agree_with_a_sum_over_a_grid_of_both_parameters():
    lives, failed = np.array([31.0, 45, 52, 80, 60, 90]), np.array([1, 1, 1, 1, 0, 0], bool)
    slopes, scales = np.meshgrid(np.geomspace(0.1, 20, 400), np.geomspace(10, 20_000, 1500))
    weibull = stats.weibull_min(slopes, scale=scales)
    terms = [
        weibull.logpdf(it) if failure else weibull.logsf(it)
        for it, failure in zip(lives, failed, strict=True)
    ]
    weights = np.exp(np.sum(terms, axis=0))
    fit = fit_weibull(lives, failed)
    for estimate, values in [(fit.slope, slopes), (fit.life(0.1), weibull.ppf(0.1))]:
        tails = [np.average(values < bound, weights=weights) for bound in estimate[1:]]
        assert tails == pytest.approx([0.05, 0.95], abs=0.003)
    odds = (weights * weibull.sf(100)).sum() / (weights * weibull.sf(70)).sum()
    assert fit.survival(70, 30) == pytest.approx(odds, abs=0.001)


def test_the_bounds_hold_nine_times_in_ten_with_three_failures():
    shares = misses(list(campaigns("10 bearings, stopped at the third failure", 250)))
    assert shares.sum(axis=1) == pytest.approx([0.1] * 3, abs=0.045)


@given(
    st.lists(st.tuples(st.floats(1e-3, 1e9), st.booleans()), min_size=3, max_size=30), st.floats(1e-6, 1e6)
)
def test_any_lives_give_ordered_figures_that_follow_the_unit(rows, factor):
    lives, failed = map(np.array, zip(*rows, strict=True))
    failed[:3] = True
    assume(lives[failed].min() < 0.9 * lives.max())
    fit, scaled = fit_weibull(lives, failed), fit_weibull(lives * factor, failed)
    assert fit.slope.low < fit.slope.high
    assert 0 < fit.life(0.1).low <= fit.life(0.5).low <= fit.life(0.5).high < np.inf
    assert scaled.life(0.1) == pytest.approx(np.array(fit.life(0.1)) * factor, rel=1e-5)
    odds = np.round([fit.survival(lives[0], more) for more in (0, 1, 1e3)], 9)
    assert 1 == odds[0] >= odds[1] >= odds[2] >= 0


def test_suspensions_raise_the_ranks_of_later_failures():
    lives, shares = median_ranks([40, 10, 20, 30], [True, True, False, True])
    ranks = np.array([1, 1 + 4 / 3, 1 + 8 / 3])
    assert (lives.tolist(), shares) == ([10, 30, 40], pytest.approx((ranks - 0.3) / 4.4))


@pytest.mark.parametrize(
    ("lives", "failed", "cause"),
    [
        ([], [], "too few failures .* there are none"),
        ([1, 2, 3], [True, True, False], "it needs 3, and there are only 2"),
        ([5, 5, 5, 2], [True, True, True, False], "same life"),
        ([1, 2, 0], None, "greater than 0"),
        ([1, 2, np.nan], None, "finite"),
        ([1, 2, 3], ["failed"] * 3, "True or False"),
        ([1, 2, 3], [True], "each of the 3"),
    ],
)
def test_what_cannot_be_fitted_is_said(lives, failed, cause):
    with pytest.raises(InputError, match=cause):
        fit_weibull(lives, failed)
