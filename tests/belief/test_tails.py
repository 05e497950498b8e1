"""Tails, infinities and zero masses are reported as what they are, and printed to their digits."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import randset as rs
from randset.belief import Weights
from tests.belief.spread import assert_errors_match
from tests.belief.test_weights import chains
from tests.support import Z

intervals = rs.RandomSet.from_intervals
LS = rs.models.LocationScale()


def points(values, domain=None):
    exact = intervals(np.column_stack([values, values]), domain=domain)
    return exact.take(np.arange(len(values)), Weights.independent(len(values)))


def test_a_quantile_beyond_the_draws_is_refused_with_the_draws_it_needs():
    sets = rs.sample(rs.models.Binomial(20), 10, rng=1)
    for question in (sets.outer_interval, sets.interval, sets.quantile):
        with pytest.raises(ValueError, match=r"at least [24]0,000 draws in place of 10,000"):
            question("p", 0.9999)
    assert np.isinf(sets.summary(level=0.9999)[["low_se", "outer_high_se"]]).all(axis=None)
    assert sets.quantile("p", [0, 1]).se[0].tolist() == [np.inf, np.inf]
    ends = rs.sample(rs.models.Binomial(20), 10, 400_000, rng=1).outer_interval("p", 0.9999)
    assert abs(ends.lower - 0.124485) < Z * ends.se[0]


def test_the_domains_own_end_needs_no_draws_beyond_it():
    ends = rs.sample(rs.models.Binomial(5), 5, rng=1).outer_interval("p", 1 - 1e-9, side="upper")
    assert (ends, ends.se) == ((0, 1), (0, 0))


@pytest.mark.parametrize("law", [stats.norm, stats.expon, stats.t(5)])
@pytest.mark.parametrize("beyond", [2, 5, 20])
def test_a_thin_tail_has_an_honest_error(law, beyond):
    rng, weights, level = np.random.default_rng(1), Weights.independent(2000), 1 - beyond / 2000
    runs = [weights.quantile(law.ppf(rng.random(2000)), level) for _ in range(100)]
    found, errors = np.transpose(runs)
    assert np.mean(np.abs(found - law.ppf(level)) > 3 * errors) < 0.12
    assert np.median(errors) < 2 * found.std()


def test_a_median_with_half_of_the_mass_at_infinity_is_infinite():
    censored = rs.survival([1000] * 10, [0] * 10)
    table = rs.sample(rs.models.Family(stats.expon, loc=0), censored, rng=1).summary()
    assert table["median"].item() == np.inf
    doubted = points(np.random.default_rng(2).normal(size=1000)).discount(0.05)
    assert doubted.interval("x") == doubted.outer_interval("x", 0.9) == (-np.inf, np.inf)
    assert intervals([[0, 1]]).resample(500, rng=1).discount(0.05).quantile("x", 0.95).upper == 1


def test_a_mass_that_no_draw_shows_has_the_error_of_one_effective_draw():
    sets = rs.sample(LS, rs.rounded([1, 2, 4, 3, 3], 1), rng=1)
    grain = 1 / sets.summary("mu")["ess"].item()
    sets = sets[:]  # whose contour is counted
    errors = sets.masses("mu > 1e9").se, sets.cdf("mu", -1e9).se[1], sets.contour([1e9, 1]).se
    errors += (sets.pignistic("mu > 1e9").se, sets.commonality([[1e9, 1]]).se)
    assert all(grain / 3 < error < 3 * grain for error in errors)
    assert sets.discount(0.01).condition("mu > 1e9").masses("mu > 2e9").se > 30 * grain
    sticky = Weights.chains([5000] * 4)
    sticky.warn_if_unconverged(chains(np.random.default_rng(3), 0.9, 5000))
    assert 3 < sticky.share(np.zeros(20_000, bool)).se * 20_000 < 40
    assert intervals([[0, 1]]).masses("x > 2").se == 0


def test_a_mean_that_does_not_exist_has_no_trusted_error():
    two = rs.sample(LS, rs.rounded([1, 3], 0.1), rng=1)
    assert two.expectation("sigma").se == two.expectation("mu").se == (np.inf, np.inf)
    assert two.expectation("sigma**2") == (np.inf, np.inf)
    assert two.decision_table({"a": "-sigma**2"}).iloc[0, :4].tolist() == [-np.inf] * 4
    assert np.isfinite(two.expectation("log(sigma)").se).all()
    assert np.isfinite(
        rs.sample(LS, rs.rounded([1, 3, 2, 6], 0.1), rng=1).expectation("sigma").se
    ).all()


def test_light_tails_and_rare_modes_keep_their_errors():
    rng = np.random.default_rng(4)
    for size in (50, 500, 10_000):
        normal = rng.normal(size=size)
        rare = (normal + 1e3 * (rng.random(size) < share) for share in (0.0005, 0.003, 0.03))
        for values in (normal, np.exp(normal / 2), rng.poisson(0.1, size) * 1.0, *rare):
            assert np.isfinite(Weights.independent(size).expectation(values).se)


def test_tables_print_the_digits_that_the_errors_support():
    readings = rs.rounded(1e7 + np.array([1, 2, 2, 3, 5]) * 1e-3, 1e-3)
    table = rs.sample(LS, readings, rng=1).summary()
    assert isinstance(table, pd.DataFrame)
    assert (table.dtypes == np.float64).all()
    for shown in (
        table,
        table[["median", "low"]],
        table.loc[["mu"]],
        pickle.loads(pickle.dumps(table)),
    ):
        for text in (repr(shown), shown.to_string(), shown._repr_html_()):
            assert "10000000.002" in text
            assert "e+07" not in text
    assert "1e+07" in table.to_string(float_format="{:.0e}".format)
    assert "1e+07" not in repr(rs.sample(LS, rs.exact(readings.upper), rng=1))
    assert table.T.describe().to_string()


# One-sided and shortest intervals


def test_a_one_sided_interval_runs_to_the_domains_end():
    sets = rs.sample(rs.models.Binomial(20), 3, rng=1)
    ends = sets.outer_interval("p", side="upper")
    assert (ends.lower, ends.se[0]) == (0, 0)
    assert abs(ends.upper - stats.beta.ppf(0.95, 4, 17)) < Z * ends.se[1]
    assert sets.interval("p", side="lower") == (sets.interval("p", 0.9).lower, 1)
    assert sets.interval("-log(p)", side="lower").upper == np.inf
    assert sets.summary(side="upper")[["low", "outer_high"]].values.tolist() == [[0, ends.upper]]
    for mistake in ({"side": "left"}, {"kind": "hpd"}):
        with pytest.raises(ValueError, match=f"{next(iter(mistake))} must be one of"):
            sets.interval("p", **mistake)


def test_the_shortest_interval_of_exact_sets_is_the_best_of_all_that_hold_the_level():
    rng = np.random.default_rng(5)
    for _ in range(20):
        values, masses = np.sort(rng.exponential(size=12)), rng.dirichlet(np.ones(12))
        low, high = intervals(np.c_[values, values], masses).interval("x", 0.7, kind="shortest")
        held = masses.cumsum() - (masses.cumsum() - masses)[:, None]
        assert high - low == np.where(held >= 0.7, values - values[:, None], np.inf).min()
    wedge = intervals([[0, 1], [0, 3]]).interval("x", 0.8, rule="uniform", kind="shortest")
    assert wedge == pytest.approx((0, 1.8))


def test_the_shortest_interval_of_draws_has_equal_densities_and_honest_errors():
    rng = np.random.default_rng(6)
    law, below = stats.gamma(4), np.linspace(0, 0.1, 10_001)
    best = below[np.argmin(law.ppf(below + 0.9) - law.ppf(below))]
    runs = [
        points(rng.gamma(4, size=4000), (0, np.inf)).interval("x", 0.9, kind="shortest")
        for _ in range(60)
    ]
    assert_errors_match([(ends, ends.se) for ends in runs])
    assert (
        np.abs(np.mean(runs, axis=0) - law.ppf([best, best + 0.9])) < np.std(runs, axis=0)
    ).all()
    falling = points(rng.exponential(size=4000), (0, np.inf)).interval("x", kind="shortest")
    assert falling.lower == 0
    doubted = points(rng.normal(size=4000)).discount(0.1).interval("x", 0.8, kind="shortest")
    assert 0 < abs(doubted.upper - stats.norm.ppf(17 / 18)) < Z * doubted.se[1]
    assert abs(falling.upper - np.log(20)) < Z * falling.se[1]
