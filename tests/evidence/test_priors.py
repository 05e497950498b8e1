"""Sampled sources with the user's own sets: guards near and far, many sets, and points."""

import numpy as np
import pytest
from scipy import stats

import randset as rs
from randset import models
from tests.evidence.sources import (
    NORMAL,
    assert_close,
    largest_cdf_gap,
    michelson_runs,
    paired,
    readings,
)
from tests.support import assert_same_law, assert_share, effective_size

INTERVALS = rs.RandomSet.from_intervals
PRIORS = {
    "an interval": lambda: INTERVALS([[1.5, 4]], name="mu"),
    "a tail": lambda: INTERVALS([[5, 9]], name="mu"),
    "a point": lambda: INTERVALS([[4, 4]], name="mu"),
    "a polygon": lambda: rs.RandomSet.from_halfspaces([[-1, 1]], [[-1.5]], names=["mu", "sigma"]),
    "several": lambda: INTERVALS([[0, 1], [0.5, 3], [2, 9]], [0.2, 0.5, 0.3], "mu"),
    "discounted": lambda: INTERVALS([[2, 3]], name="sigma", domain=(0, np.inf)).discount(0.1),
    "sampled": lambda: rs.sample(models.Location(), readings(2), 3000, rng=7)[:],
    "another parameter": lambda: rs.RandomSet.from_halfspaces(
        [[1, -1], [0, 1]], [[0, 1]], names=["mu", "limit"]
    ),
}


@pytest.mark.parametrize("case", PRIORS)
def test_a_prior_agrees_with_pairing(case):
    sets, prior = rs.sample(NORMAL, readings(0, 1, 2), 3000, rng=1), PRIORS[case]()
    pooled = rs.combine(sets, prior)
    pairs = paired(rs.sample(NORMAL, readings(0, 1, 2), 30_000, rng=2), prior)
    assert largest_cdf_gap(pooled, pairs) < 1
    assert_close(pooled.weight_of_conflict, pairs.weight_of_conflict)


def test_a_prior_stays_through_later_batches():
    prior = PRIORS["several"]()
    first, second = (rs.sample(NORMAL, readings(*each), 4000, rng=1) for each in ([0, 1], [1, 3]))
    updated = rs.combine(rs.combine(prior, first), second)
    whole = paired(prior, rs.sample(NORMAL, readings(0, 1, 1, 3), 8000, rng=2))
    assert largest_cdf_gap(updated, whole) < 1
    assert_close(updated.conflict, paired(rs.combine(prior, first), second).conflict)


def test_a_guard_ten_deviations_out():
    sets = rs.sample(models.Location(), readings(0, step=1e-6), 4000, rng=1)
    for far in (
        rs.combine(sets, INTERVALS([[10, 11]], name="mu")),
        sets.condition("10 <= mu <= 11"),
    ):
        assert_same_law(far.bounds("mu")[:, 1], stats.truncnorm(10, 11).cdf)
        assert effective_size(far.bounds("mu")[:, 1]) > 400
        assert_close(far.weight_of_conflict, -np.log(stats.norm.sf(10) - stats.norm.sf(11)))


def test_counts_far_from_their_prior():
    """With no success the set is [0, U], and given that U > 0.3 it is a shrunken copy."""
    sets = rs.sample(models.Binomial(100), 0, 4000, rng=1)
    both = rs.combine(sets, INTERVALS([[0.3, 0.9]], name="p"))
    low, high = both.bounds("p").T
    assert low == pytest.approx(0.3) and both.masses("p >= 0.3").belief == 1
    assert_same_law(high, stats.beta(1, 100, 0.3, 0.7).cdf)
    assert_close(both.weight_of_conflict, -100 * np.log(0.7))


@pytest.mark.parametrize(
    ("bounds", "weights"),
    [([[-9, -6], [6.1, 9]], [0.5, 0.5]), ([[6, 9], [-50, 50]], [1 - 1e-9, 1e-9])],
)
def test_a_prior_that_lies_away_from_the_data_on_several_sides(bounds, weights):
    sets = rs.sample(models.Location(), readings(0, step=1e-6), 4000, rng=1)
    both = rs.combine(sets, INTERVALS(bounds, weights, "mu"))
    masses = weights * np.diff(stats.norm.cdf(bounds)).ravel()
    found = both.masses("mu > 5.9")
    assert_close(
        rs.belief.Estimate(found.belief, found.se), masses[np.argmax(bounds, 0)[0]] / masses.sum()
    )
    assert_close(both.weight_of_conflict, -np.log(masses.sum()))
    assert found.se < 0.02


def test_a_poisson_regression_far_from_its_guard():
    """With b1 = 0 the two counts merge, and it fits them with a binomial's probability."""
    sets = rs.sample(models.PoissonRegression([[1, 0], [1, 1]]), [20, 120], 4000, rng=1)
    given = sets.condition("b1 <= 0")
    assert_close(given.weight_of_conflict, -stats.binom.logsf(119, 140, 0.5))
    assert np.median(np.exp(given.bounds("b0"))) == pytest.approx(70, rel=0.05)


def test_a_prior_of_points_gives_bayes_rule():
    grid = np.linspace(0.005, 0.995, 100)
    prior = INTERVALS(np.column_stack([grid, grid]), name="p")
    posterior = rs.combine(rs.sample(models.Binomial(1000), 300, rng=1), prior)
    likelihood = stats.binom.pmf(300, 1000, grid)
    assert posterior.weighting.is_exact
    assert posterior.masses("p < 0.29").belief == pytest.approx(
        likelihood[:29].sum() / likelihood.sum()
    )
    assert 1 - posterior.conflict == pytest.approx(likelihood.mean())


def test_drawn_points_and_exact_values_give_bayes_rule():
    prior = rs.sample(models.Location(), rs.exact([0]), rng=1)[:]
    posterior = rs.combine(prior, rs.sample(models.Location(), rs.exact([1, 2]), rng=2))
    assert_close(
        posterior.weighting.share(posterior.bounds("mu")[:, 0] < 1.5), stats.norm.cdf(0.75**0.5)
    )


def test_a_known_mean_leaves_the_chi_square_law():
    values = np.array([0.3, -1.2, 0.8, 2.1, -0.4])
    for data in (rs.exact(values), rs.rounded(values, 1e-4)):
        both = rs.combine(rs.sample(NORMAL, data, 4000, rng=1), INTERVALS([[1, 1]], name="mu"))
        squares = np.sum((values - 1) ** 2) / both.bounds("sigma")[:, 0] ** 2
        assert_share(squares < 5, stats.chi2.cdf(5, 5))


@pytest.mark.parametrize(
    "priors",
    [
        lambda: [INTERVALS([[-2, -1]], name="sigma")],
        lambda: [INTERVALS([[0, 1]], name="mu"), INTERVALS([[2, 3]], name="mu")],
    ],
)
def test_priors_that_cannot_meet_are_a_clear_error(priors):
    with pytest.raises(ValueError, match="total conflict"):
        rs.combine(michelson_runs()[0], *priors())
