"""Aggregation, outer simplification, moments and pinching."""

import itertools

import numpy as np
import pytest
import shapely
from scipy import optimize, stats

import randset as rs
from tests.propagation.cases import intervals, law, normal, scattered


def sets_of_every_kind(rng):
    discs = shapely.buffer(shapely.points(rng.normal(size=(60, 2))), rng.random(60), quad_segs=2)
    return {
        "intervals": scattered(rng, 300),
        "unbounded": scattered(rng, 300, equal=True).discount(0.1),
        "nested": rs.RandomSet.from_possibility([-2, 0, 1]),
        "draws": normal("x", 0, 1, draws=300, rng=rng),
        "gaps": scattered(rng, 100).condition("x < 0 or x > 0.3"),
        "conflict": rs.combine(scattered(rng, 9), scattered(rng, 9), rule="conjunctive"),
        "plane": rs.RandomSet.from_shapely(discs, names=["x", "z"]),
    }


@pytest.mark.parametrize("count", [2, 3, 10, 41])
def test_simplify_never_raises_a_belief(count):
    rng = np.random.default_rng(count)
    for sets in sets_of_every_kind(rng).values():
        simple, last = sets.simplify(count), sets.names[-1]
        assert len(simple) <= count and simple.weighting.is_exact == sets.weighting.is_exact
        for a, b, c in np.sort(rng.normal(0, 1.5, (4, 3))):
            for text in (f"{a} < x < {c}", f"x + {last} < {b}", f"x < {a} or {b} < {last} < {c}"):
                before, after = sets.masses(text), simple.masses(text)
                assert after.belief <= before.belief + 1e-12
                assert after.disbelief <= before.disbelief + 1e-12


def test_simplify_loses_little_and_keeps_the_tails():
    y = rs.propagate("a + b", normal("a", 9, 10), normal("b", 4, 5))
    simple, points = y.simplify(200), np.linspace(8, 20, 50)
    assert np.abs(np.subtract(simple.cdf("y", points), y.cdf("y", points))).max() < 2 / 200
    assert 1.10e-5 < simple.masses("y > 21").plausibility < 2.5e-5
    assert y.simplify(1).masses("-30 < y < 60").dont_know == 1


def test_mixtures_average_and_envelopes_bound():
    rng, points = np.random.default_rng(0), np.linspace(-4, 4, 50)
    sources = [scattered(rng, count) for count in (3, 8, 20)]
    each = np.array([source.cdf("x", points) for source in sources])
    mixed = rs.mixture(*sources, weights=[1, 2, 5]).cdf("x", points)
    np.testing.assert_allclose(mixed, np.average(each, 0, [1, 2, 5]), atol=1e-12)
    around = rs.envelope(*sources).cdf("x", points)
    np.testing.assert_allclose(around, [each[:, 0].min(0), each[:, 1].max(0)], atol=1e-12)
    with pytest.raises(ValueError, match="same names"):
        rs.mixture(sources[0], sources[1].rename(x="z"))
    with pytest.raises(ValueError, match="2 weights for 3"):
        rs.mixture(*sources, weights=[1, 1])


@pytest.mark.parametrize("seed", range(4))
def test_variance_bounds_are_those_of_an_optimiser(seed):
    sets = scattered(np.random.default_rng(seed), 4)
    ends, weights = sets.bounds("x"), sets.weights

    def of_points(x):
        return weights @ x**2 - (weights @ x) ** 2

    def of_splits(shares):
        masses = np.column_stack([1 - shares, shares]) * weights[:, None]
        return (masses * ends).sum() ** 2 - (masses * ends**2).sum()

    least = optimize.minimize(of_points, ends.mean(axis=1), bounds=ends, tol=1e-13).fun
    most = -optimize.minimize(of_splits, np.full(4, 0.5), bounds=[(0, 1)] * 4, tol=1e-13).fun
    assert sets.variance("x") == pytest.approx((least, most), abs=1e-6)
    assert sets.variance("1e9 + 1000*x") == pytest.approx((1e6 * least, 1e6 * most), abs=1)


def test_variances_of_laws():
    low, high = law(stats.norm(5, 2)).variance("x")
    assert 3.7 < low < 4 < high < 4.3
    assert intervals([[0, 1], [3, np.inf]]).variance("x") == (1, np.inf)


def test_the_aumann_mean_is_the_hull_of_all_means():
    rng = np.random.default_rng(0)
    shapes = [
        shapely.MultiPoint(rng.normal(size=(n, 2)) * [1e3, 1]).convex_hull for n in (1, 2, 3, 7)
    ]
    weights = rng.dirichlet(np.ones(4))
    means = weights @ np.array(list(itertools.product(*map(shapely.get_coordinates, shapes))))
    expected = shapely.MultiPoint(means).convex_hull
    found = rs.RandomSet.from_shapely(shapes, weights).aumann_mean()
    assert (found ^ expected).area < 1e-9 * expected.area


def test_the_vorobev_mean_of_shifted_discs_is_a_disc():
    centres = np.random.default_rng(0).normal(0, 0.2, (500, 2))
    discs = shapely.buffer(shapely.points(np.vstack([centres, -centres])), 1, quad_segs=8)
    found = rs.RandomSet.from_shapely(discs).vorobev_mean(100)
    assert (found ^ shapely.Point(0, 0).buffer(1)).area < 0.05 * np.pi


@pytest.mark.parametrize("function", ["3*a + b - c", lambda a, b, c: 3 * a + b - c])
def test_pinching_gives_the_budget_of_a_linear_equation(function):
    a, b = rs.RandomSet.from_summary(5, 1, name="a"), rs.RandomSet.from_summary(1, 4, name="b")
    table = rs.pinching(function, a, b, intervals([[-3, 3]], name="c"), draws=8192)
    np.testing.assert_allclose(table["estimate"], [5, 1, 0, 16], atol=0.02)
    np.testing.assert_allclose(table["sensitivity"], [3, 1, -1, 1])
    np.testing.assert_allclose(table["contribution"], [3, 4, 3**0.5, 28**0.5], rtol=0.01)
    np.testing.assert_allclose(
        table["spread"], np.array([4, 3, 5, 5]) * 3.92 + [6, 6, 0, 6], rtol=0.04
    )
    assert table["dont_know_share"]["c"] > 0.95 > 0.03 > table["dont_know_share"]["a"]


def test_pinching_an_assertion_and_one_name_of_a_source():
    box = rs.RandomSet.from_boxes([[[0, 4], [0, 1]]], names=["a", "b"])
    table = rs.pinching("a + b", box, assertion="y > 4")
    assert table["dont_know"].tolist() == [0, 1, 1]


def test_a_plot_of_a_p_box_leaves_out_its_far_steps():
    figure = pytest.importorskip("matplotlib.figure").Figure()
    low, high = rs.plots.belief_curves(normal("x", 9, 10), ax=figure.add_subplot()).get_xlim()
    assert 4 < low < 6 and 13 < high < 15
