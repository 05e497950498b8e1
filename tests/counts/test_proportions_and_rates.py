"""Binomial and Poisson sets against their closed forms, and against rejection."""

import numpy as np
import pytest
from scipy import stats

import randset as rs
from randset.models import Binomial, Poisson
from tests.support import Z, assert_same_law, assert_share, same_law

DRAWS = 20_000


@pytest.mark.parametrize(("x", "n"), [(1, 2), (7, 20), (19, 20), (3, 1e12), (4e11, 1e12)])
def test_binomial_ends_are_order_statistics(x, n):
    sets = rs.sample(Binomial(n), x, DRAWS, rng=1)
    low, high = sets.bounds("p").T
    assert_same_law(low, stats.beta.rvs(x, n - x + 1, size=5 * DRAWS, random_state=2))
    assert_same_law(high, stats.beta.rvs(x + 1, n - x, size=5 * DRAWS, random_state=2))
    assert_same_law(np.ptp(sets.batch.local_box(), axis=2)[:, 0], stats.beta(1, n).cdf)


def test_jeffreys_law_is_neither_end():
    for end in rs.sample(Binomial(20), 7, DRAWS, rng=1).bounds("p").T:
        assert not same_law(end, stats.beta(7.5, 13.5).cdf)


def test_outer_intervals_are_clopper_pearson_and_garwood():
    error = Z * np.sqrt(0.025 * 0.975 / 200_000)
    low, high = rs.sample(Binomial(20), 7, 200_000, rng=2).outer_interval("p")
    assert [stats.binom.sf(6, 20, low), stats.binom.cdf(7, 20, high)] == pytest.approx(
        [0.025] * 2, abs=error
    )
    low, high = rs.sample(Poisson(2.5), 4, 200_000, rng=2).outer_interval("rate")
    tails = [stats.poisson.sf(3, 2.5 * low), stats.poisson.cdf(4, 2.5 * high)]
    assert tails == pytest.approx([0.025] * 2, abs=error)


@pytest.mark.parametrize(("x", "exposure"), [(1, 1.0), (12, 1e-9), (1e12, 3.0)])
def test_poisson_ends_are_arrival_times(x, exposure):
    low, high = rs.sample(Poisson(exposure), x, DRAWS, rng=1).bounds("rate").T * exposure
    assert_same_law(low, stats.gamma(x).cdf)
    assert_same_law(high, stats.gamma(x + 1).cdf)


def test_extreme_counts_reach_the_ends_of_the_range_exactly():
    assert (rs.sample(Binomial(9), 0, 500).batch.box()[..., 0] == 0).all()
    assert (rs.sample(Binomial(9), 9, 500).batch.box()[..., 1] == 1).all()
    assert (rs.sample(Binomial(0), 0, 500).bounds("p") == (0, 1)).all()
    assert (rs.sample(Poisson(), 0, 500).batch.box()[..., 0] == 0).all()


@pytest.mark.parametrize(("model", "data"), [(Binomial(6), 2), (Binomial(3), 3), (Poisson(2.0), 3)])
def test_agrees_with_rejection(model, data):
    drawn, kept = (
        rs.sample(model, data, 4000, rng=3, method=method).bounds(*model.names)
        for method in ("auto", "rejection")
    )
    for weights in ((1, 0), (0, 1), (-1, 1)):
        assert_same_law(drawn @ weights, kept @ weights)


def test_dont_know_is_the_likelihood():
    masses = rs.sample(Binomial(20), 7, DRAWS, rng=4).masses("p > 0.3")
    assert masses.dont_know == pytest.approx(stats.binom.pmf(7, 20, 0.3), abs=Z * masses.se)
    assert masses.belief == pytest.approx(stats.binom.cdf(6, 20, 0.3), abs=Z * masses.se)


@pytest.mark.parametrize(
    ("rows", "total"),
    [
        ((Binomial(1), [1, 0, 0, 1, 0]), (Binomial(5), 2)),
        ((Binomial([4, 6]), [1, 2]), (Binomial(10), 3)),
        ((Poisson([0.5, 1.5]), [0, 4]), (Poisson(2), 4)),
    ],
)
def test_grouped_and_ungrouped_data_give_the_same_sets(rows, total):
    first, second = (rs.sample(*pair, 100, rng=5).batch.box() for pair in (rows, total))
    assert np.array_equal(first, second)


def test_two_rates_compare_by_the_conditional_binomial_test():
    first = rs.sample(Poisson(2), 9, DRAWS, rng=6).rename(rate="a")
    second = rs.sample(Poisson(3), 5, DRAWS, rng=7).rename(rate="b")
    masses = rs.joint(first, second, rng=8).masses("a / b > 1.5")
    share = 1.5 * 2 / (1.5 * 2 + 3)
    assert masses.belief == pytest.approx(stats.binom.cdf(8, 14, share), abs=Z * masses.se)
    assert masses.disbelief == pytest.approx(stats.binom.sf(9, 14, share), abs=Z * masses.se)


def test_predictions_follow_the_mixed_laws():
    model = Binomial(20)
    low, high = model.predict(rs.sample(model, 7, DRAWS, rng=1), 10, rng=2).bounds("y").T
    assert_share(low <= 3, stats.betabinom.cdf(3, 10, 7, 14))
    assert_share(high <= 3, stats.betabinom.cdf(3, 10, 8, 13))
    model = Poisson(2.0)
    low, high = model.predict(rs.sample(model, 4, DRAWS, rng=1), rng=2).bounds("y").T
    assert_share(low <= 3, stats.nbinom.cdf(3, 4, 0.5))
    assert_share(high <= 3, stats.nbinom.cdf(3, 5, 0.5))


@pytest.mark.parametrize("model", [Binomial(1e12), Poisson()])
@pytest.mark.parametrize("count", [0, 4e11, 1e12])
def test_predictions_of_huge_and_zero_counts(model, count):
    ends = model.predict(rs.sample(model, count, 200, rng=1), rng=2).bounds("y")
    assert (ends == np.round(ends)).all() and (ends >= 0).all()
    assert np.abs(ends - count).max() < 2 * Z * np.sqrt(count) + 40


def test_simulate():
    assert_share(Binomial(3).simulate({"p": 0.2}, DRAWS, rng=1) == 0, 0.8**3)
    assert_share(Poisson(2).simulate({"rate": 0.5}, DRAWS, rng=1) == 0, np.exp(-1))
    assert Binomial([3, 4]).simulate({"p": 1}).tolist() == [3, 4]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: rs.sample(Binomial(5), [2, 6]), "data has more successes than trials in row 1"),
        (lambda: rs.sample(Binomial(5), -1), "data is negative"),
        (lambda: rs.sample(Poisson(), [1, 2.5]), "data is not a whole number in row 1"),
        (lambda: rs.sample(Poisson(), np.nan), "data is NaN"),
        (lambda: rs.sample(Poisson(), []), "data is empty"),
        (lambda: rs.sample(Poisson(), 1e17), "limit is 2"),
        (lambda: rs.sample(Poisson(1e-305), 1), "exposure puts"),
        (lambda: rs.sample(Poisson(), rs.exact([1.0])), "data must be numbers"),
        (lambda: rs.sample(Binomial([5, 5]), [1, 2, 3]), "trials has shape"),
        (lambda: rs.sample(Binomial(1e6), 5, method="rejection"), "hopeless"),
        (lambda: Binomial(2.5), "trials is not a whole number"),
        (lambda: Poisson(0), "exposure is not positive"),
        (lambda: Binomial(3).simulate({"p": 1.2}), "between 0 and 1"),
        (lambda: Poisson().simulate({"rate": -1}), "rate"),
        (lambda: Poisson().observe([1], 0.5), "resolution must be None"),
        (lambda: Poisson().predict(rs.sample(Poisson(), 1, 9), [1, 2]), "X_new must be one"),
        (lambda: Poisson().predict(rs.sample(Binomial(2), 1, 9)), "sets must be"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()
