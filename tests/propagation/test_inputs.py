"""The ways in hold every law that they describe, and little more."""

import itertools

import numpy as np
import pytest
from scipy import optimize, stats

import randset as rs
from randset import RandomSet
from tests.propagation.cases import intervals, law, normal
from tests.support import assert_same_law, same_law


@pytest.mark.parametrize("z", [3, 4.25, 4.75, 5.5])
def test_tails_are_followed_to_within_a_factor(z):
    x = normal("x", 9, 10)
    for text in (f"x > {10 + z}", f"x < {9 - z}"):
        found = x.masses(text)
        assert 1 <= found.plausibility / stats.norm.sf(z) < 1.34
        assert found.belief <= stats.norm.sf(z + 1)
    assert x.masses("x > 14.25").belief > 7.60e-8 / 1.34


FAMILIES = [
    (stats.norm, {"loc": (-1e6, -1e6 + 1e-3), "scale": (1e-3, 2e-3)}),
    (stats.lognorm, {"s": (0.2, 1), "scale": (1, 2)}),
    (stats.weibull_min, {"c": (0.7, 3), "scale": 1e-9}),
    (stats.gamma, {"a": (0.5, 4), "loc": (0, 1)}),
    (stats.beta, {"a": (0.5, 2), "b": (1, 3)}),
    (stats.t, {"df": (3, 30)}),
    (stats.cauchy, {"loc": (0, 1)}),
    (stats.uniform, {"loc": (1, 2), "scale": 1}),
    (stats.genextreme, {"c": (-0.2, 0.2)}),
    (stats.tukeylambda, {"lam": (-0.2, 0.5)}),
    (stats.gennorm, {"beta": (1, 8)}),  # its quantiles are not monotone in the shape
    (stats.poisson, {"mu": (2, 4)}),
    (stats.binom, {"n": (10, 12), "p": (0.2, 0.3)}),
]


@pytest.mark.parametrize(("family", "ranges"), FAMILIES, ids=lambda x: getattr(x, "name", ""))
def test_a_family_is_enclosed_closely(family, ranges):
    sets = law(family, **ranges)
    axes = [
        np.unique(np.linspace(*np.resize(v, 2), 3 if k == "n" else 41)) for k, v in ranges.items()
    ]
    grid = dict(zip(ranges, np.transpose(list(itertools.product(*axes))), strict=True))
    levels = np.array([1e-7, 1e-3, 0.0512, 0.3123, 0.5001, 0.7777, 0.99, 1 - 1e-7])[:, None]
    points = family.ppf(levels, **grid)[:, :: max(len(grid[next(iter(grid))]) // 9, 1)].ravel()
    truth, (lower, upper) = family.cdf(points[:, None], **grid), sets.cdf("x", points)
    assert (lower <= truth.min(axis=1) * (1 + 1e-6)).all()
    assert (upper >= truth.max(axis=1) * (1 - 1e-6)).all()
    assert max((truth.min(axis=1) - lower).max(), (upper - truth.max(axis=1)).max()) < 0.008


@pytest.mark.parametrize(
    "known",
    [stats.binom(5, 0.3), stats.poisson(2), stats.rv_discrete(values=([0.5, 2], [0.123, 0.877]))],
)
def test_a_discrete_law_keeps_its_atoms(known):
    points = np.arange(-1, 8.0)
    np.testing.assert_allclose(law(known).cdf("x", points), [known.cdf(points)] * 2, atol=1e-8)


def test_every_form_of_a_law_gives_the_same_steps():
    expected = law(stats.norm, loc=2, scale=3).bounds("x")
    for other in (
        law(stats.norm(2, 3)),
        law(stats.Normal(mu=2, sigma=3)),
        law(stats.Normal, mu=2, sigma=3),
        RandomSet.from_summary(2, 3),
        RandomSet.from_cdf_bounds(stats.norm(2, 3), stats.norm(2, 3)),
    ):
        np.testing.assert_allclose(other.bounds("x"), expected, rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize("dof", [3, 5, np.inf])
def test_means_stay_finite_and_close(dof):
    low, high = RandomSet.from_summary(10, 2, dof).expectation("x")
    assert 9.9 < low < 10 < high < 10.1


@pytest.mark.parametrize("steps", [1, 2, 7, 200])
def test_equal_steps(steps):
    edges = np.linspace(1, 3, steps + 1)
    found = law(stats.uniform(1, 2), steps=steps).bounds("x")
    np.testing.assert_allclose(found, np.column_stack([edges[:-1], edges[1:]]))


def test_draws_are_marked_as_draws():
    drawn = normal("x", 9, 10, sampled=True, rng=1)
    assert_same_law(drawn.bounds("x")[:, 0], stats.norm(9).cdf)
    assert not same_law(drawn.bounds("x")[:, 1], stats.norm(9).cdf)
    assert drawn.expectation("x").se[0] == pytest.approx(0.01, rel=0.1)
    for own in (
        intervals([[0, 1], [2, 3]], sampled=True),
        RandomSet.from_boxes([[[0, 1]], [[2, 3]]], names=["x"], sampled=True),
        RandomSet.from_possibility([0, 1, 3], draws=50, rng=1),
    ):
        assert own.expectation("x").se[0] > 0


@pytest.mark.parametrize(("mean", "variance"), [(3, 4), (1, 0.5), (8, 10), (3, None)])
def test_moment_bounds_are_those_of_a_linear_program(mean, variance):
    sets, grid = RandomSet.from_moments(mean, variance, low=0, high=10), np.linspace(0, 10, 401)
    rows = [np.ones(401), grid, (grid - mean) ** 2][: 2 + (variance is not None)]
    for x in (0.5, 2, 3.5, 6, 9):
        for text, event in (f"x >= {x}", grid >= x - 1e-9), (f"x <= {x}", grid <= x + 1e-9):
            most = -optimize.linprog(
                -1.0 * event, A_eq=rows, b_eq=[1, mean, variance][: len(rows)]
            ).fun
            assert -1e-9 <= sets.masses(text).plausibility - most < 0.007


def test_cdf_bounds_as_functions_and_as_a_table():
    lower, upper, x = stats.norm(1).cdf, stats.norm(0).cdf, np.linspace(-4, 5, 1001)
    points = np.array([-3.3, -1.01, 0.123, 2.2, 4.4])
    for sets in (
        RandomSet.from_cdf_bounds(lower, upper),
        RandomSet.from_cdf_bounds(lower(x), upper(x), x),
    ):
        least, most = sets.cdf("x", points)
        gaps = np.append(lower(points) - least, most - upper(points))
        assert gaps.min() >= 0 and gaps.max() <= 0.005


def test_possibility_is_the_contour():
    x, points = [0, 2, 3, 7], np.linspace(-1, 8, 91)
    gaps = RandomSet.from_possibility(x).contour(points) - np.interp(points, x, [0, 1, 1, 0])
    assert gaps.min() >= -1e-12 and gaps.max() <= 0.005 + 1e-12
    assert RandomSet.from_possibility([1, 1, 2], steps=2).bounds("x").tolist() == [[1, 2], [1, 1.5]]


def test_the_band_of_a_sample():
    values, points = np.random.default_rng(0).normal(size=40).round(1), np.linspace(-3, 3, 40)
    band, distance = RandomSet.from_sample(rs.rounded(values, 0.1), 0.9), stats.kstwo.ppf(0.9, 40)
    least, most = band.cdf("x", points)
    np.testing.assert_allclose(
        least, ((values + 0.05 <= points[:, None]).mean(1) - distance).clip(0)
    )
    np.testing.assert_allclose(
        most, ((values - 0.05 <= points[:, None]).mean(1) + distance).clip(0, 1)
    )
    assert RandomSet.from_sample([3, 1], None).bounds("x").tolist() == [[1, 1], [3, 3]]


BAD = {
    "low end above": lambda: law(stats.norm, loc=(2, 1)),
    "does not allow": lambda: law(stats.norm, scale=(-1, 1)),
    "takes a": lambda: law(stats.gamma),
    "scipy.stats": lambda: law("norm"),
    "frozen": lambda: law(stats.norm(), loc=1),
    "loc is NaN": lambda: law(stats.norm, loc=np.nan),
    "limit": lambda: law(stats.norm, steps=10**9),
    "tail": lambda: law(stats.norm, tail=0.7),
    "dof": lambda: RandomSet.from_summary(0, 1, 0),
    "uncertainty": lambda: RandomSet.from_summary(0, -1),
    "allow at most": lambda: RandomSet.from_moments(0.5, 1, low=0, high=1),
    "outside": lambda: RandomSet.from_moments(2, low=0, high=1),
    "envelope": lambda: RandomSet.from_cdf_bounds(stats.norm(0), stats.norm(1)),
    "above upper in row 1": lambda: RandomSet.from_cdf_bounds([0, 0.6], [0, 0.5], [0, 1]),
    "give a probability": lambda: RandomSet.from_cdf_bounds(np.cosh, lambda x: x - 1),
    "greatest possibility": lambda: RandomSet.from_possibility([0, 1], [0, 0.5]),
    "falls": lambda: RandomSet.from_possibility([0, 2, 1]),
    "outside the range in row 1": lambda: RandomSet.from_sample([1, -1], low=0),
    "shape": lambda: RandomSet.from_boxes([1, 2]),
}


@pytest.mark.parametrize("message", BAD)
def test_bad_input_is_named(message):
    with pytest.raises((ValueError, TypeError), match=message):
        BAD[message]()
