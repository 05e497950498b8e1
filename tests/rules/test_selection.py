"""`select`, `interval` and `compare_rules` on random sets."""

import numpy as np
import pytest
import shapely
from scipy import optimize, stats

import randset as rs
from randset.belief import RandomSet, Weights
from randset.geometry import Batch, IntervalPieces
from randset.rules import BUILT_IN, Batched, Beta, Extreme
from randset.sets import Polyhedral
from tests.support import Z, assert_same_law, assert_share, same_law

BOTH = ("mu", "sigma")
PLANE_RULES = [name for name in BUILT_IN if name != "beta"]


@pytest.fixture(scope="module")
def coarse():
    data = rs.rounded([1, 2, 2, 3, 2], 1.0)
    return rs.sample(rs.models.LocationScale(), data, draws=8000, rng=1)


def independent(bounds):
    batch = Batch(IntervalPieces.from_bounds(bounds))
    return RandomSet(batch, ("x",), Weights.independent(len(batch)))


def test_at_fine_resolution_every_rule_gives_students_interval():
    values = np.random.default_rng(0).normal(10, 2, 8).round(4)
    sets = rs.sample(rs.models.LocationScale(), rs.rounded(values, 1e-4), draws=20_000, rng=1)
    student = stats.t.interval(0.95, 7, values.mean(), stats.sem(values))
    normal = stats.norm.interval(0.95, values.mean(), stats.sem(values))
    for name in BUILT_IN:
        for over in (None, BOTH) if name in PLANE_RULES else (None,):
            found = sets.interval("mu", rule=name, over=over)
            assert (np.abs(np.subtract(found, student)) < Z * np.array(found.se)).all()
            assert (np.abs(np.subtract(found, normal)) > Z * np.array(found.se)).all()


@pytest.mark.parametrize("name", BUILT_IN)
def test_intervals_repeat_and_are_quantiles_of_the_selected_points(coarse, name):
    for text in ("mu", "mu + sigma**2"):
        for over in (None, BOTH) if name in PLANE_RULES else (None,):
            low, high = coarse.interval(text, 0.8, rule=name, over=over)
            assert (low, high) == coarse.interval(text, 0.8, rule=name, over=over)
            points = coarse.select(text, rule=name, over=over, rng=2)[:, 0]
            assert_share(points <= low, 0.1, len(points))
            assert_share(points <= high, 0.9, len(points))
            outer = coarse.outer_interval(text, 0.8)
            assert outer.lower - 1e-3 <= low <= high <= outer.upper + 1e-3


@pytest.mark.parametrize("a", [0.3, 1, 4])
def test_continuous_rules_use_the_exact_mixture(a):
    rng = np.random.default_rng(1)
    low, width, weights = rng.normal(size=7), rng.exponential(size=7), rng.dirichlet(np.ones(7))
    sets = RandomSet.from_intervals(np.c_[low, low + width], weights)
    laws = stats.beta(a, a, low, width)
    expected = [
        optimize.brentq(lambda x, q=q: weights @ laws.cdf(x) - q, -9, 9) for q in (0.1, 0.9)
    ]
    found = sets.interval("x", 0.8, rule=Beta(a))
    assert found == pytest.approx(expected, abs=1e-9) and found.se == (0, 0)


def test_exact_quantiles_at_jumps_gaps_and_ends():
    sets = RandomSet.from_intervals([[0, 1], [0.3, 0.3], [5, 7]], [0.25, 0.5, 0.25])
    assert sets.interval("x", 0.5, rule="uniform") == (0.3, 1)
    assert sets.interval("x", 1, rule="uniform") == (0, 7)
    assert sets.interval("x", 0.75) == (0, 5)
    assert sets.interval("x", 0.9, rule="midpoint") == (0.3, 6)
    points = RandomSet.from_intervals([[1, 1], [2, 2]])
    assert points.interval("x", rule="beta") == (1, 2)


def test_a_union_has_an_exact_mixture_too():
    apart = shapely.MultiPolygon([shapely.box(0, 0, 1, 1), shapely.box(2, 0, 5, 9)])
    sets = RandomSet.from_shapely([apart])
    assert sets.interval("x", 0.6, rule="uniform") == pytest.approx((0.8, 4.2))
    low, high = stats.beta(2, 2, 0, 4).interval(0.9)
    assert sets.interval("x", 0.9, rule=Beta(2)) == pytest.approx((low, high + 1))
    # x**2 takes the set to [0, 1] and [4, 25].
    assert sets.interval("x**2", 0.5, rule="uniform") == pytest.approx((8.5, 19.5), abs=0.05)


@pytest.mark.parametrize("name", ["max_dispersion", "uniform", "beta", "midpoint"])
def test_standard_errors_match_the_spread_over_runs(name):
    rng = np.random.default_rng(1)
    runs = [
        independent(rng.normal(size=(1000, 1)) + rng.exponential(size=(1000, 1)) * [-1, 1])
        for _ in range(300)
    ]
    found = [sets.interval("x", 0.9, rule=name) for sets in runs]
    ratio = np.mean([each.se for each in found], axis=0) / np.std(found, axis=0)
    assert np.abs(np.log(ratio)).max() < Z / np.sqrt(2 * len(runs))


def test_few_exact_sets_are_simulated_finely_with_an_honest_error():
    sets = RandomSet.from_shapely([shapely.Polygon([(0, 0), (1, 0), (0, 1)])])
    found = sets.interval("x", 0.9, rule="uniform", over=("x", "y"))
    assert max(found.se) < 0.003
    assert (
        np.abs(np.subtract(found, stats.beta(1, 2).interval(0.9))) < Z * np.array(found.se)
    ).all()
    assert sets.interval("x", 0.9, rule="uniform") == pytest.approx((0.05, 0.95))
    by_function = sets.interval("x", 0.9, rule=lambda one, rng: rng.random())
    assert by_function == pytest.approx((0.05, 0.95), abs=Z * max(by_function.se))


def test_a_rule_projects_first_unless_over_says_otherwise():
    sets = RandomSet.from_shapely([shapely.Polygon([(0, 0), (1, 0), (0, 1)])] * 3000)
    assert_share(sets.select("x", rng=1)[:, 0] == 1, 1 / 2)
    assert_share(sets.select("x", over=("x", "y"), rng=1)[:, 0] == 1, 1 / 3)
    assert sets.select("y", "x", "y", rule=Extreme([1, 0]))[0].tolist() == [1, 0, 1]
    assert sets.select("x - y", "x + y", rule=Extreme([-1, 0]))[0].tolist() == [-1, 1]
    assert sets.select("x*y", rule="extreme")[0] == pytest.approx(0.25, abs=1e-2)
    assert sets.select("x*y", rule="extreme", over=("x", "y"))[0] == 0
    assert sets.select(rule="centroid")[0] == pytest.approx([1 / 3, 1 / 3])


def test_selection_is_seeded_and_rules_differ_on_coarse_data(coarse):
    np.testing.assert_array_equal(coarse.select(rng=3), coarse.select("mu", "sigma", rng=3))
    assert not same_law(
        *(coarse.select("mu", rule=rule)[:, 0] for rule in (Extreme(1), Extreme(-1)))
    )
    own = Batched(lambda batch, rng: rng.uniform(batch.box()[..., 0], batch.box()[..., 1]))
    assert_same_law(*(coarse.select("mu", rule=rule, rng=4)[:, 0] for rule in (own, "uniform")))


def test_points_on_sigma_zero_are_exactly_there():
    sets = rs.sample(rs.models.LocationScale(), rs.rounded([3] * 5, 1.0), draws=2000, rng=1)
    sigma = sets.select(rng=1)[:, 1]
    assert (sigma == 0).any() and not ((sigma != 0) & (sigma < 1e-9)).any()
    assert sets.interval("mu / sigma", over=BOTH).upper == np.inf
    assert sets.interval("sigma").lower == 0


def test_unbounded_sets_give_infinite_ends_or_an_error():
    sets = rs.sample(rs.models.LocationScale(), rs.rounded([3], 1.0), draws=400, rng=1)
    assert sets.interval("mu") == (-np.inf, np.inf)
    assert sets.interval("sigma") == (0, np.inf)
    with pytest.raises(ValueError, match="unbounded"):
        sets.select()
    table = sets.compare_rules("sigma").set_index("rule")
    assert "unbounded" in table.loc["uniform", "note"]
    assert table.loc["max_dispersion", "distance_to_outer"] == 0
    with pytest.raises(ValueError, match="unbounded"):
        sets.compare_rules("sigma", rules=["uniform"])


def test_empty_sets_are_never_dropped_from_a_selection():
    sets = RandomSet.from_halfspaces([[-1], [1]], [[0, 1], [0, 2]], names=["x"])
    sets = sets.derive(Polyhedral(sets.batch.clip([[-1.0]], [-1.5])))
    with pytest.raises(ValueError, match="normalize.*row 0"):
        sets.select()
    assert sets.interval("x") == (1.5, 2)


def test_curved_sets(coarse):
    mapped = coarse.map(ratio="mu / (1 + sigma)", square="mu**2")
    for name in BUILT_IN:
        expected = coarse.interval("mu**2", rule=name)
        assert mapped.interval("square", rule=name) == pytest.approx(expected, rel=1e-3)
    assert mapped.select(rule="coordinate_ends").shape == (len(coarse), 2)
    mu, sigma = coarse.select(rule="random_vertex", rng=1).T
    images = np.column_stack([mu / (1 + sigma), mu**2])
    np.testing.assert_allclose(mapped.select(rule="random_vertex", rng=1), images, atol=1e-12)
    with pytest.raises(ValueError, match="over="):
        coarse.condition("mu**2 + sigma**2 < 9").select(rule="random_vertex")
    rim = RandomSet.from_intervals([[-2, 3]]).condition("x**2 >= 1")
    assert rim.interval("x") == pytest.approx((-2, 3), abs=1e-2)


def test_compare_rules(coarse):
    table = coarse.compare_rules("mu", level=0.9).set_index("rule")
    assert list(table.index) == [*BUILT_IN, "outer"]
    for name in BUILT_IN:
        assert tuple(table.loc[name, ["low", "high"]]) == coarse.interval("mu", 0.9, rule=name)
    assert tuple(table.loc["outer", ["low", "high"]]) == coarse.outer_interval("mu", 0.9)
    gaps = (table.loc["midpoint", ["low", "high"]] - table.loc["outer", ["low", "high"]]).abs()
    assert table.loc["midpoint", "distance_to_outer"] == gaps.max() > 0
    assert table.loc["outer", "distance_to_midpoint"] == gaps.max()
    named = coarse.compare_rules(rules={"wide": Beta(0.1), "narrow": Beta(9)})
    assert list(named["rule"]) == ["wide", "narrow", "outer"] * 2


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda sets: sets.select("nu"), ValueError, "sigma"),
        (lambda sets: sets.select("mu", Beta()), TypeError, "rule="),
        (lambda sets: sets.select("mu", over=("sigma",)), ValueError, "mu"),
        (lambda sets: sets.select("mu", over=("mu", "mu")), ValueError, "mu"),
        (lambda sets: sets.select("mu", over=()), ValueError, "over"),
        (lambda sets: sets.interval("mu", level=95), ValueError, "level"),
        (lambda sets: sets.interval("sqrt(mu - 2)", over=BOTH), ValueError, "no value"),
    ],
)
def test_bad_input(coarse, call, error, message):
    with pytest.raises(error, match=message):
        call(coarse)


def test_too_many_vertices_point_to_a_rule_that_works():
    cube = rs.RandomSet.from_halfspaces(np.vstack([np.eye(17), -np.eye(17)]), [np.ones(34)])
    with pytest.raises(ValueError, match="50,000 vertices.*rule='coordinate_ends'"):
        cube.to_pandas()
    assert (cube.to_pandas(rule="coordinate_ends", rng=1).abs() == 1).all(axis=None)
