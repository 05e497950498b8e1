"""Inputs on which a sampler once lost mass in silence, and batteries of their kind."""

from itertools import combinations

import numpy as np
import pytest
from scipy import integrate, special, stats

import randset as rs
from randset.models import Family, LocationScale
from randset.models.shapes import shape_ranges
from tests.family.test_against_others import general
from tests.support import assert_same_law, assert_share, same_law

INF = np.inf
LOGNORMAL, WEIBULL = Family(stats.lognorm, loc=0), Family(stats.weibull_min, loc=0)
SHARED_POINT = rs.Intervals([0, 0, 0, 0.55], [1, 5, 10, 0.65])
ONE_FAILURE = rs.survival([10, 9.9, 1], [1, 0, 0])


@pytest.mark.parametrize(
    "draw", [lambda *both: general(*both, 600), lambda *both: rs.sample(*both, 600, rng=1)]
)
def test_cells_that_share_a_point(draw):
    def traced(model, data):
        return draw(Family(model.distribution, loc=0, tolerance=0.2), data)

    assert_share(traced(LOGNORMAL, SHARED_POINT).bounds("s")[:, 1] < 0.5, 0.199, 10**5)
    assert_share(traced(WEIBULL, ONE_FAILURE).bounds("c")[:, 0] > 5, 0.488, 10**5)


def tiny_censored_data(rng):
    """Edges of very different sizes, and often a point that all the cells share."""
    edges = np.sort(np.exp(rng.normal(0, rng.choice([0.1, 1, 3]), 5)))
    edges = np.r_[0, edges, INF]
    rows = rng.integers(3, 6)
    lower = rng.integers(0, rng.choice([3, 5]), rows)
    upper = np.maximum(lower + 1, rng.integers(rng.choice([1, 4]), 7, rows))
    lower, upper = edges[np.r_[lower, 2]], edges[np.r_[upper, 4]]
    if rng.random() < 0.3:
        lower[-1] = upper[-1] = edges[3]
    return rs.Intervals(np.r_[lower, edges[1]], np.r_[upper, INF])


@pytest.mark.parametrize(
    "seed", [*range(3), *(pytest.param(seed, marks=pytest.mark.long) for seed in range(3, 48))]
)
def test_the_traced_sets_are_those_of_location_scale_on_tiny_censored_data(seed):
    """The two samplers share no code. The shape's ends are corners, and so are not widened."""
    rng = np.random.default_rng(seed)
    data = tiny_censored_data(rng)
    family, law = [
        (stats.lognorm, "normal"),
        (stats.weibull_min, "gumbel_l"),
        (stats.fisk, "logistic"),
    ][seed % 3]
    traced = general(Family(family, loc=0, tolerance=0.1), data, 1000)
    affine = rs.sample(LocationScale(law, log=True), data, 4000, rng=rng)
    sigma = traced.bounds("s" if law == "normal" else "1 / c")
    for ours, theirs in zip(sigma.T, affine.bounds("sigma").T, strict=True):
        assert_same_law(ours.clip(1e-3, 1e3), theirs.clip(1e-3, 1e3))


def test_sets_that_run_to_a_limit_are_not_cut_off():
    sets = rs.sample(Family(stats.gamma, loc=0), rs.rounded([5] * 4, 1), 300, rng=1)
    for assertion in ("a > 1e8", "a > 1e200", "scale < 1e-200"):
        assert sets.masses(assertion).dont_know == 1
    assert sets.masses("a * scale > 0.1").belief == 1
    assert_share(sets.bounds("a * scale")[:, 0] > 4.5 - 1e-9, 0.9, 100)
    assert sets.masses("a * scale > 4.5").belief > 0.8
    censored = rs.sample(Family(stats.expon, loc=0), rs.survival([1000] * 10, [0] * 10), rng=1)
    assert (censored.bounds("scale")[:, 1] == INF).all()
    assert_same_law(1e4 / censored.bounds("scale")[:, 0], stats.expon.cdf)


class AnyMean(stats.rv_continuous):
    def _argcheck(self, m):
        return np.isfinite(m)

    def _pdf(self, x, m):
        return np.exp(-((x - m) ** 2) / 2) / np.sqrt(2 * np.pi)

    def _cdf(self, x, m):
        return special.ndtr(x - m)


class BoundedMean(AnyMean):
    def _argcheck(self, m):
        return (m > -1.6) & (m <= 1 / 3)


class Impostor(type(stats.lognorm)):
    """A log-logistic law under the lognormal's class and name."""

    def _logpdf(self, x, s):
        return stats.fisk.logpdf(x, 1 / s)

    def _pdf(self, x, s):
        return stats.fisk.pdf(x, 1 / s)

    def _cdf(self, x, s):
        return stats.fisk.cdf(x, 1 / s)

    def _sf(self, x, s):
        return stats.fisk.cdf(1 / x, 1 / s)

    def _ppf(self, q, s):
        return stats.fisk.ppf(q, 1 / s)

    def _isf(self, q, s):
        return 1 / stats.fisk.ppf(q, 1 / s)


VALUES = np.array([-1, -2, -1.3, -1.7])


@pytest.mark.parametrize("data", [rs.exact(VALUES), rs.rounded(VALUES, 0.001)], ids=repr)
def test_a_subclass_has_the_range_that_it_accepts(data):
    sets = rs.sample(Family(AnyMean(), loc=0, scale=1), data, 3000, rng=1)
    assert_same_law(sets.bounds("m")[:, 0], stats.norm(-1.5, 0.5).cdf)
    bounded = Family(BoundedMean(), loc=0, scale=1)
    assert bounded.limits.tolist() == [[-1.6, 1 / 3]]
    sets = rs.sample(bounded, data, 3000, rng=1)
    assert_same_law(sets.bounds("m")[:, 1], stats.truncnorm(-0.2, 11 / 3, -1.5, 0.5).cdf)


def test_a_subclass_is_not_taken_for_its_parent():
    data = rs.rounded([1, 2, 2, 3, 5, 9, 14], 1)
    ours = rs.sample(Family(Impostor(a=0, name="lognorm"), loc=0), data, 1000, rng=1).bounds("s")
    for law, is_same in (("logistic", True), ("normal", False)):
        theirs = rs.sample(LocationScale(law, log=True), data, rng=2).bounds("sigma")
        assert same_law(ours[:, 0], theirs[:, 0]) == is_same


def test_every_shape_has_the_range_in_scipys_own_table():
    families = [each for each in vars(stats).values() if isinstance(each, stats.rv_continuous)]
    assert len(families) > 100
    for family in families:
        table = family._shape_info()
        if any(shape.integrality for shape in table):
            with pytest.raises(ValueError, match="whole numbers"):
                Family(family)
        else:
            assert shape_ranges(family, {}) == {shape.name: shape.endpoints for shape in table}
    assert Family(stats.truncnorm, a=-2).limits[0].tolist() == [-2, INF]


def test_the_ridge_of_a_three_parameter_weibull():
    """0.104 is by quadrature, in the extreme-value law's parameters."""
    x = stats.weibull_min(5).rvs(15, random_state=3)
    c = rs.sample(Family(stats.weibull_min), rs.exact(x), rng=1).bounds("c")[:, 0]
    assert_share(c > 20, 0.104, 10**5)
    assert_share(c > 78, 0.025, 10**5)


@pytest.mark.long
def test_the_ridge_of_a_three_parameter_lognormal():
    """Given loc, the rest is a normal sample of logarithms, and integrates out."""
    x = 10 + np.random.default_rng(2).gamma(30, size=12)
    gaps = np.geomspace(1e-3, 1e6, 900)
    moved = x - x.min() + gaps[:, None]
    logs = np.log(moved)
    triples = np.array(list(combinations(range(12), 3)))
    centred = logs - logs.mean(axis=1, keepdims=True)
    rows = np.stack([np.expm1(-centred), np.ones_like(logs), centred], axis=2) * moved[..., None]
    jacobian = np.abs(np.linalg.det(rows[:, triples])).sum(axis=1) / np.exp(logs.mean(axis=1))
    heights = np.log(jacobian * gaps) - logs.sum(axis=1) - 11 * np.log(logs.std(axis=1))
    area = integrate.cumulative_trapezoid(np.exp(heights - heights.max()), initial=0)
    found = x.min() - rs.sample(Family(stats.lognorm), rs.exact(x), 6000, rng=1).bounds("loc")[:, 0]
    assert_same_law(found, lambda gap: np.interp(gap, gaps, area / area[-1]))
    assert np.mean(found > 100) > 0.005


def test_a_support_that_moves_with_one_parameter():
    """The set of a uniform's scale is (max(a / u), min(b / u)), where that is not empty."""
    data = rs.rounded([1, 2, 4], 1)
    noise = np.random.default_rng(0).random((200_000, 3))
    low, high = (data.lower / noise).max(axis=1), (data.upper / noise).min(axis=1)
    found = rs.sample(Family(stats.uniform, loc=0), data, 4000, rng=1).bounds("scale")
    assert_same_law(found[:, 0], low[low < high])
    assert_same_law(found[:, 1], high[low < high])
    assert not same_law(found[:, 0], low)


@pytest.mark.parametrize(
    ("model", "data"),
    [
        (Family(stats.uniform), rs.rounded([1, 2, 4], 1)),
        (Family(stats.expon), rs.rounded([1, 2, 4], 1)),
        (Family(stats.pareto, loc=0), rs.rounded([1, 2, 4], 1)),
    ],
    ids=repr,
)
def test_a_support_that_moves_with_location_and_scale(model, data):
    """A point is in as many sets as it makes the data likely."""
    sets = rs.sample(model, data, 6000, rng=1)
    points = np.array([[0.2, 5.0], [0.9, 3.5]] if model.names[0] == "loc" else [[1, 0.8], [2, 1.1]])
    law = model.distribution(**model.columns(points), **model.fixed)
    likelihood = (law.cdf(data.upper) - law.cdf(data.lower)).prod(axis=1)
    found = sets.contour(points)
    errors = np.hypot(*found.se / np.asarray(found))
    assert abs(np.diff(np.log(np.asarray(found) / likelihood))[0]) < 5.4 * errors + 1e-6


@pytest.mark.parametrize(
    "draw", [lambda *both: general(*both, 300), lambda *both: rs.sample(*both, 2000, rng=1)]
)
def test_survivors_at_the_time_of_the_only_failure(draw):
    """Their noise exceeds the failure's, so no set collapses to a point of no spread."""
    model = Family(stats.weibull_min, loc=0, tolerance=0.2)
    c = draw(model, rs.survival([10, 10, 5], [1, 0, 0], counts=[1, 3, 1])).bounds("c")
    assert (c[:, 1] > 100).mean() > 0.99
    assert_share(c[:, 0] == 0, 0.8)  # the early survivor's noise is not the least of the five
