"""Every rule on every shape of set."""

import numpy as np
import pytest
from scipy import stats

from randset import rules
from randset.geometry import Batch, IntervalPieces, PointPieces, from_halfspaces
from randset.rules import BUILT_IN, Extreme, as_rule
from tests.rules.shapes import box, copies, hull_of, union
from tests.support import assert_same_law, assert_share, same_law

INF = np.inf
INSIDE = ["max_dispersion", "random_vertex", "uniform", "centroid", "extreme"]


def pick(rule, batch, count=1, seed=0):
    return as_rule(rule).select(copies(batch, count), np.random.default_rng(seed))


def intervals(*bounds):
    return Batch(IntervalPieces.from_bounds(bounds))


@pytest.mark.parametrize("name", INSIDE)
@pytest.mark.parametrize("dim", [2, 3, 4])
def test_the_point_is_in_the_set(name, dim):
    rng = np.random.default_rng(dim)
    for _ in range(5):
        batch, _, rows = hull_of(rng.normal(size=(dim + 5, dim)))
        assert (pick(name, batch, 40) @ rows[:, :-1].T + rows[:, -1]).max() < 1e-9


@pytest.mark.parametrize("name", INSIDE)
@pytest.mark.parametrize("dim", [1, 2, 3])
def test_a_flat_set_gives_its_own_points(name, dim):
    rng = np.random.default_rng(dim)
    embedding, shift = rng.normal(size=(dim + 1, dim)), rng.normal(size=dim + 1)
    points = pick(name, box(np.zeros(dim), np.ones(dim)).linear_map(embedding, shift), 2000) - shift
    local = np.linalg.lstsq(embedding, points.T)[0].T
    np.testing.assert_allclose(local @ embedding.T, points, atol=1e-9)
    assert local.min() > -1e-9 and local.max() < 1 + 1e-9
    if name == "centroid":
        np.testing.assert_allclose(local, 0.5)
    elif name == "uniform":
        assert_same_law(local[:, 0], stats.uniform.cdf)
    elif name != "extreme":
        assert_share(local[:, 0] > 0.5, 0.5)


@pytest.mark.parametrize("name", BUILT_IN)
@pytest.mark.parametrize("dim", [1, 2, 3, 7])
def test_a_single_point_is_itself(name, dim):
    point = np.arange(dim) + 0.1
    for batch in (Batch(PointPieces(point[None])), box(point, point)):
        if name == "beta" and dim > 1:
            with pytest.raises(ValueError, match="one dimension"):
                pick(name, batch)
        else:
            np.testing.assert_allclose(pick(name, batch, 3), [point] * 3, rtol=1e-15)


@pytest.mark.parametrize("name", INSIDE)
def test_a_tiny_set_far_away_gets_the_same_points(name):
    batch = hull_of(np.random.default_rng(0).normal(size=(12, 2)))[0]
    tiny = batch.linear_map(np.eye(2) * 2.0**-20, [1e6, -1e6])
    moved_back = (pick(name, tiny, 200) - [1e6, -1e6]) * 2.0**20
    np.testing.assert_allclose(moved_back, pick(name, batch, 200), atol=2e-4)


@pytest.mark.parametrize("dim", [2, 3])
def test_uniform_and_centroid_agree_with_rejection(dim):
    rng = np.random.default_rng(dim)
    batch, vertices, rows = hull_of(rng.exponential(size=(12, dim)))
    tried = rng.uniform(vertices.min(axis=0), vertices.max(axis=0), (60_000, dim))
    kept = tried[(tried @ rows[:, :-1].T + rows[:, -1]).max(axis=1) < 0]
    points = pick("uniform", batch, 4000)
    control = rng.dirichlet(np.ones(len(vertices)), 4000) @ vertices
    for direction in rng.normal(size=(3, dim)):
        assert_same_law(points @ direction, kept @ direction)
        assert not same_law(control @ direction, kept @ direction)
    gap = np.abs(pick("centroid", batch)[0] - kept.mean(axis=0))
    assert (gap < 5.5 * kept.std(axis=0) / np.sqrt(len(kept))).all()


def test_rules_on_the_line():
    batch = intervals([1, 3])
    for name in ("max_dispersion", "random_vertex", "coordinate_ends"):
        points = pick(name, batch, 4000)[:, 0]
        assert set(points) == {1, 3}
        assert_share(points == 1, 0.5)
    for rule, point in (("midpoint", 2), ("centroid", 2), ("extreme", 3), (Extreme(-2), 1)):
        assert pick(rule, batch) == point
    assert_same_law(pick("uniform", batch, 4000)[:, 0], stats.uniform(1, 2).cdf)
    assert_same_law(pick(rules.Beta(3), batch, 4000)[:, 0], stats.beta(3, 3, 1, 2).cdf)
    assert not same_law(pick("beta", batch, 4000)[:, 0], stats.uniform(1, 2).cdf)


@pytest.mark.parametrize("dim", [2, 5])
def test_box_rules(dim):
    simplex = hull_of(np.r_[np.eye(dim), np.zeros((1, dim))])[0]
    np.testing.assert_allclose(pick("midpoint", simplex), 0.5)
    assert_share((pick("coordinate_ends", simplex, 4000) > 0.5).all(axis=1), 2.0**-dim)


def test_a_union_on_the_line_counts_overlaps_once_and_skips_gaps():
    batch = union(intervals([4, 5], [0, 2], [1, 3], [9, 9], [3, 3]))
    assert set(pick("max_dispersion", batch, 100)[:, 0]) == {0, 9}
    assert set(pick("random_vertex", batch, 500)[:, 0]) == {0, 3, 4, 5, 9}
    assert pick("centroid", batch) == pytest.approx(2.25)
    for a in (1, 0.4):
        points = pick(rules.Beta(a), batch, 4000)[:, 0]
        assert not ((points > 3) & (points < 4)).any()
        assert_same_law(points - (points >= 4), stats.beta(a, a, 0, 4).cdf)
    assert_share(pick("uniform", union(intervals([1, 1], [2, 2], [2, 2])), 4000)[:, 0] == 1, 0.5)


def test_a_union_in_the_plane():
    ell = union(box([0, 0], [2, 1]), box([0, 0], [1, 2]))
    np.testing.assert_allclose(pick("centroid", ell), 5 / 6)
    assert_share((pick("uniform", ell, 4000) < 1).all(axis=1), 1 / 3)
    assert_share((pick("random_vertex", ell, 20_000) == 0).all(axis=1), 1 / 7)
    np.testing.assert_allclose(pick(Extreme([0, 1]), ell), [[1, 2]])
    halves = union(box([0, 0, 0], [1, 1, 1]), box([0, 0, 0], [1, 1, 0.5]))
    np.testing.assert_allclose(rules.MaxDispersion().law(halves).shares, [1 / 8] * 8)


@pytest.mark.parametrize("dim", [2, 3, 6])
def test_extreme_is_the_lexicographic_maximum(dim):
    rng = np.random.default_rng(dim)
    for _ in range(12):
        lattice = np.r_[rng.integers(3, size=(3, dim)), np.zeros((1, dim)), 2 * np.eye(dim)]
        batch = hull_of(lattice)[0]
        for direction in rng.integers(-1, 2, size=(4, 2, dim)):
            if direction.any(axis=1).all():
                best = max(lattice.tolist(), key=lambda x, d=direction: (*(d @ x), *x))
                np.testing.assert_allclose(pick(Extreme(direction), batch)[0], best, atol=1e-7)


def test_extreme_needs_no_list_of_vertices():
    direction = np.tile([1, 0, -1], 10)
    point = pick(Extreme(direction), box(np.zeros(30), np.ones(30)))[0]
    np.testing.assert_allclose(point, direction >= 0, atol=1e-8)


def test_unbounded_intervals():
    ray, line = intervals([1, INF]), intervals([-INF, INF])
    for name in ("max_dispersion", "random_vertex", "coordinate_ends"):
        assert set(pick(name, ray, 60)[:, 0]) == {1, INF}
        assert set(pick(name, line, 60)[:, 0]) == {-INF, INF}
    assert pick("midpoint", ray) == pick("extreme", ray) == INF
    assert pick(Extreme(-1), ray) == 1
    for name in ("midpoint", "centroid", "uniform", "beta"):
        with pytest.raises(ValueError, match=f"{name}.*unbounded.*row 1"):
            as_rule(name).select(intervals([0, 1], [-INF, INF]), np.random.default_rng(0))


def test_unbounded_polygons():
    strip = from_halfspaces([[-1, 1], [0, 1], [0, -1]], [0, 1, 0])  # y <= x, 0 <= y <= 1
    for direction, point in {
        (1, 0): [INF, 1],
        (1, -1): [INF, 0],
        (0, -1): [INF, 0],
        (-1, 0): [0, 0],
        (-1, 1): [1, 1],
    }.items():
        np.testing.assert_allclose(pick(Extreme(direction), strip)[0], point, atol=1e-12)
    np.testing.assert_allclose(pick("midpoint", strip)[0], [INF, 0.5])
    for name in ("max_dispersion", "random_vertex", "centroid", "uniform"):
        with pytest.raises(ValueError, match="unbounded"):
            pick(name, strip)
    with pytest.raises(ValueError, match="either infinity"):
        pick("extreme", from_halfspaces([[-1, 1], [-1, -1]], [0, 0]))


def test_a_users_function_and_its_batched_form():
    def mean_vertex(one_set, rng):
        return one_set.vertices.mean(axis=0)

    batch = Batch.concatenate([box([0, 0], [1, 1]), box([1, 0], [3, 4])])
    for rule in (as_rule(mean_vertex), rules.Batched(lambda sets, rng: sets.box().mean(axis=2))):
        np.testing.assert_allclose(rule.select(batch, None), [[0.5, 0.5], [2, 2]])
    assert as_rule(mean_vertex).name == "mean_vertex"
    assert pick(lambda one_set, rng: 0.5, intervals([0, 1])).shape == (1, 1)
    with pytest.raises(ValueError, match="2 coordinates"):
        pick(lambda one_set, rng: 0.5, batch)
    with pytest.raises(ValueError, match="NaN in row 0"):
        pick(lambda one_set, rng: [0, np.nan], batch)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: as_rule("widest"), ValueError, "max_dispersion"),
        (lambda: as_rule(3), TypeError, "rule must be"),
        (lambda: as_rule(lambda one_set: 0), TypeError, "generator"),
        (lambda: rules.Beta(0), ValueError, "a is not positive"),
        (lambda: rules.Beta([1, 2]), TypeError, "one number"),
        (lambda: Extreme([0, 0]), ValueError, "direction is zero"),
        (lambda: Extreme([1, np.nan]), ValueError, "direction is NaN"),
        (lambda: pick(Extreme([1, 1]), intervals([0, 1])), ValueError, "over="),
        (lambda: rules.labelled(["uniform", rules.Uniform], "rules"), ValueError, "two rules"),
    ],
)
def test_bad_rules(call, error, message):
    with pytest.raises(error, match=message):
        call()
