"""A user's own focal sets: exact answers to every question."""

import copy

import numpy as np
import pytest
import shapely
from shapely import Point, Polygon, box

from randset.belief import RandomSet, combine, joint
from tests.support import Z

INF = np.inf
WEIGHTED = RandomSet.from_intervals([[0, 2], [1, 4], [3, 5]], weights=[0.5, 0.3, 0.2])
RING = box(0, 0, 3, 3) - box(1, 1, 2, 2)
ELL = Polygon([(0, 0), (2, 0), (2, 1), (1, 1), (1, 2), (0, 2)])


def triple(masses):
    return pytest.approx((masses.belief, masses.disbelief, masses.dont_know))


def random_shapes(rng, count):
    """Convex, non-convex and multi-part polygons."""
    hulls = shapely.convex_hull(
        shapely.multipoints(rng.normal(size=(2, count, 1, 2)) + rng.normal(size=(2, count, 5, 2)))
    )
    return np.where(rng.random(count) < 0.5, hulls[0], shapely.union(*hulls))


def test_every_question_respects_the_weights():
    masses = WEIGHTED.masses("x <= 2")
    assert triple(masses) == (0.5, 0.2, 0.3)
    assert (masses.plausibility, masses.se) == (pytest.approx(0.8), 0)
    lower, upper = WEIGHTED.cdf("x", [[2, -1], [4, INF]])
    np.testing.assert_allclose([lower, upper], [[[0.5, 0], [0.8, 1]], [[0.8, 0], [1, 1]]])
    np.testing.assert_equal(tuple(WEIGHTED.quantile("x", [0.5, 0.8, 0.81])), [[0, 1, 3], [2, 4, 5]])
    assert WEIGHTED.expectation("x") == pytest.approx((0.9, 3.2))
    assert WEIGHTED.outer_interval("x", 0.5) == (0, 4)
    assert WEIGHTED.interval("x", 0.4) == (1, 3)
    assert WEIGHTED.summary().loc["x", "ess"] == pytest.approx(1 / 0.38)
    assert WEIGHTED.commonality([1.5, 2]) == pytest.approx(0.8)
    assert WEIGHTED.pignistic("x > 2") == pytest.approx(0.4)
    assert WEIGHTED.volumes().tolist() == WEIGHTED.diameters().tolist() == [2, 3, 2]
    assert WEIGHTED.to_pandas(rng=0)["weight"].tolist() == pytest.approx([0.5, 0.3, 0.2])


def test_questions_about_random_shapes_agree_with_shapely():
    rng = np.random.default_rng(1)
    shapes, weights = random_shapes(rng, 60), rng.dirichlet(np.ones(60))
    sets = RandomSet.from_shapely(shapes, weights)
    np.testing.assert_allclose(sets.volumes(), shapely.area(shapes))
    grid = rng.normal(size=(5, 7, 2))
    covered = shapely.covers(shapes, shapely.points(grid)[..., None])
    np.testing.assert_allclose(sets.contour(grid), covered @ weights, atol=1e-12)
    assert not sets.contour(grid).se.any()
    for region in random_shapes(rng, 6):
        large, small = (shapely.affinity.scale(region, k, k) for k in (2.5, 0.3))
        masses = sets.masses(large)
        assert masses.belief == pytest.approx(weights @ shapely.covers(large, shapes))
        assert masses.plausibility == pytest.approx(weights @ shapely.intersects(large, shapes))
        assert sets.commonality(small) == pytest.approx(weights @ shapely.covers(shapes, small))
        shares = shapely.area(shapely.intersection(shapes, region)) / shapely.area(shapes)
        assert sets.pignistic(region) == pytest.approx(weights @ shares)
        given = sets.condition(region)
        parts = shapely.area(shapely.intersection(shapes, region))
        np.testing.assert_allclose(given.volumes(), parts[parts > 0], atol=1e-12)


def test_masses_sum_to_one_are_dual_and_grow_with_the_assertion():
    rng = np.random.default_rng(2)
    a, b = (RandomSet.from_shapely(random_shapes(rng, 12)) for _ in range(2))
    for sets in (a, combine(a, b, rule="conjunctive")):
        for first, second in [("x > 0", "y < x"), ("x*y < 1", "abs(x) + y > 0.5")]:
            both, one, either = map(
                sets.masses, (f"{first} and {second}", first, f"{first} or {second}")
            )
            assert one.belief + one.disbelief + one.dont_know + one.empty == pytest.approx(1)
            assert one.belief == sets.masses(f"not ({first})").disbelief
            assert both.belief <= one.belief <= either.belief
            assert both.plausibility <= one.plausibility <= either.plausibility
    assert one.empty > 0


def test_each_set_is_decided_as_a_whole():
    diagonal = RandomSet.from_shapely([shapely.LineString([(-1, 2), (2, -1)])])
    assert diagonal.masses("x > 1 and y > 1").disbelief == 1
    assert diagonal.masses("x > 0 or y > 0").belief == 1
    assert RandomSet.from_shapely([box(0.5, 0.5, 2.5, 2.5)]).masses(RING).dont_know == 1


def test_images_of_expressions():
    sets = RandomSet.from_intervals([[-1, 2]])
    assert sets.bounds("x**2")[0] == pytest.approx([0, 4], abs=1e-5)
    assert sets.bounds("x - x").tolist() == [[0, 0]]
    assert sets.bounds("sin(x)")[0] == pytest.approx([np.sin(-1), 1], abs=1e-5)
    assert sets.bounds("1/x").tolist() == [[-INF, INF]]
    squared = sets.map(y="x**2")
    assert squared.expectation("y + 1") == pytest.approx((1, 5), abs=1e-5)
    assert squared.masses("y >= -0.1").belief == 1


def test_a_users_sets_are_closed():
    unit = RandomSet.from_intervals([[0, 1]])
    assert [triple(unit.masses(a)) for a in ("x <= 1", "x < 1", "x > 1", "x >= 1")] == [
        (1, 0, 0),
        (0, 0, 1),
        (0, 1, 0),
        (0, 0, 1),
    ]
    assert unit.condition("x >= 1").bounds("x").tolist() == [[1, 1]]
    assert unit.contour([0, 1]).tolist() == [1, 1]
    assert RandomSet.from_intervals([[0.1, 0.3]]).cdf("x", 0.3).lower == 1
    assert RandomSet.from_intervals([[0, 0.1]]).cdf("x + 0.2", 0.3).lower == 1
    assert RandomSet.from_intervals([[2, 2]]).masses("x == 2").belief == 1
    with pytest.raises(ValueError, match="total conflict"):
        unit.condition("x > 1")


@pytest.mark.parametrize(
    "assertion", ["x > 1", "x >= 1", "x < 0.5 or x > 3", "x != 1", "x**2 < 2", "x == 1.5"]
)
def test_what_is_conditioned_on_is_then_certain(assertion):
    given = WEIGHTED.condition(assertion)
    assert given.masses(assertion).belief == 1
    assert given.conflict == pytest.approx(WEIGHTED.masses(assertion).disbelief)


def test_tiny_sets_far_from_zero():
    left = 1e6 + np.array([0, 2e-9, 4e-9])
    sets = RandomSet.from_shapely(shapely.box(left, 0, left + 1e-9, 1e-9))
    assert triple(sets.masses("x < 1000000.0000000025")) == (1 / 3, 1 / 3, 1 / 3)
    assert sets.cdf("x", 1e6 + 2.5e-9) == pytest.approx((1 / 3, 2 / 3))


def test_empty_mass_is_counted_by_masses_and_left_out_of_values():
    sets = RandomSet.from_halfspaces([[-1], [1]], [[0, 2], [-3, 1]], [0.25, 0.75], ["x"])
    masses = sets.masses("x < 1")
    assert (masses.empty, masses.dont_know, masses.plausibility) == (0.75, 0.25, 0.25)
    assert sets.bounds("x").tolist() == [[0, 2], [INF, -INF]]
    assert (sets.contour(1), sets.commonality([1])) == (0.25, 0.25)
    assert sets.expectation("x") == sets.interval("x") == sets.quantile("x", 0.5) == (0, 2)
    assert (sets.cdf("x", 1), sets.pignistic("x < 1")) == ((0, 1), 0.5)
    assert not sets.summary().isna().any(axis=None)
    with pytest.raises(ValueError, match="all the mass is on the empty set"):
        sets[1:].expectation("x")


def test_commonality_of_unions_and_unbounded_regions():
    sets = RandomSet.from_shapely([RING, box(0, 0, 3, 3), ELL], [0.5, 0.3, 0.2])
    assert sets.commonality(box(0.5, 0.5, 2.5, 2.5)) == pytest.approx(0.3)
    assert sets.commonality(shapely.LineString([(0.2, 1.9), (1.9, 0.2)])) == pytest.approx(0.3)
    assert sets.commonality(ELL) == 1
    assert sets.commonality(Point(1.5, 1.5)) == pytest.approx(0.3)
    rays = RandomSet.from_intervals([[0, INF], [-INF, INF], [0, 1e9]], [0.5, 0.3, 0.2])
    assert [rays.commonality(a) for a in ("x >= 1", "x <= 1")] == pytest.approx([0.8, 0.3])
    pieces = [RandomSet.from_intervals([ends]) for ends in ([0, 2], [3, INF])]
    gapped = combine(*pieces, rule="disjunctive")
    assert [gapped.commonality(a) for a in ("x >= 1", "x >= 3", "x > 1 and x < 0")] == [0, 1, 1]


def test_pignistic_probability_of_curved_and_flat_sets():
    share = RandomSet.from_shapely([box(-1, -1, 1, 1)]).pignistic("x**2 + y**2 < 1")
    assert 0 < share.se < 0.002
    assert abs(share - np.pi / 4) < Z * share.se
    flat = [shapely.LineString([(0, 0), (4, 4)]), Point(1, 0), shapely.MultiPoint([(0, 0), (1, 0)])]
    share = RandomSet.from_shapely(flat).pignistic("x < 1")
    assert abs(share - (0.25 + 0 + 0.5) / 3) <= Z * share.se + 1e-12
    with pytest.raises(ValueError, match="row 3.*domain="):
        WEIGHTED.discount(0.1).pignistic("x < 1")


def test_decision_table():
    table = WEIGHTED.decision_table({"sell": "x", "keep": 2, "bet": "x**2"}, optimism=0.25)
    assert table.loc["sell"].tolist() == pytest.approx([0.9, 3.2, 1.475, 2.05, 0, 0, 0, 0])
    assert table.loc["keep"].tolist()[:4] == pytest.approx([2] * 4)
    exact = 0.5 * 4 / 3 + 0.3 * 7 + 0.2 * 49 / 3
    assert abs(table.loc["bet", "pignistic"] - exact) < Z * table.loc["bet", "pignistic_se"]
    doubted = WEIGHTED.discount(0.1)
    with pytest.raises(ValueError, match="leave 'hurwicz' out"):
        doubted.decision_table({"sell": "x"})
    assert doubted.decision_table({"sell": "x"}, criteria=["lower"])["lower"].item() == -INF


def test_discounting_falls_back_on_the_domain():
    sets = RandomSet.from_intervals([[1, 2]], domain=(0, 10)).discount(0.2)
    assert sets.expectation("x") == pytest.approx((0.8, 3.6))
    assert sets.map(y="1 - x").discount(1).expectation("y") == (-9, 1)
    assert sets.discount(0) is sets


def test_coarsening_keeps_belief_and_plausibility():
    grades = WEIGHTED.coarsen({"low": "x <= 2", "fair": "2 < x <= 4", "high": "x > 4"})
    assert triple(grades.masses({"low", "fair"})) == (0.8, 0, 0.2)
    assert triple(grades.masses({"low"})) == (0.5, 0.2, 0.3)
    with pytest.raises(ValueError, match="cover.*row 1"):
        WEIGHTED.coarsen({"low": "x <= 2", "high": "x > 4"})


def test_names_that_are_not_identifiers():
    name = "<b>C(site)[T.x]</b> & `y`"
    sets = WEIGHTED.rename(x=name)
    assert sets.bounds(name).tolist() == WEIGHTED.bounds("x").tolist()
    assert sets.cdf(name, 2) == WEIGHTED.cdf("x", 2)
    assert sets.map(name).names == (name,)
    assert sets.summary().index.tolist() == [name]
    assert name in repr(sets)
    assert "<b>" not in sets._repr_html_()
    assert "&lt;b&gt;C(site)" in sets._repr_html_()


def test_polyhedra_with_different_numbers_of_rows():
    corner, slab = np.vstack([-np.eye(3), np.ones(3)]), [[0, 0, 1], [0, 0, -1]]
    sets = RandomSet.from_halfspaces([corner, slab], [[0, 0, 0, 1], [1, 0]])
    assert sets.volumes() == pytest.approx([1 / 6, INF])
    assert triple(sets.masses("x0 + x1 <= 1")) == (0.5, 0, 0.5)
    assert len(sets[0].vertices) == 4
    assert len(sets[1].rays) > 0
    assert sets.masses(box(0, 0, 1, 1), on=("x1", "x2")).belief == 0.5
    assert copy.deepcopy(sets.project("x2")).bounds("x2").tolist() == [[0, 1], [0, 1]]


BOWTIE = Polygon([(0, 0), (1, 1), (1, 0), (0, 1)])
MISTAKES = {
    "bounds.*row 1": lambda: RandomSet.from_intervals([[0, 1], [2, 1]]),
    "bounds is NaN in row 0": lambda: RandomSet.from_intervals([[np.nan, 1]]),
    "bounds": lambda: RandomSet.from_intervals([]),
    "2 weights for 1 sets": lambda: RandomSet.from_intervals([[0, 1]], [0.5, 0.5]),
    "weights is negative in row 1": lambda: RandomSet.from_intervals([[0, 1]] * 2, [2, -1]),
    "geometries.*row 1": lambda: RandomSet.from_shapely([RING, BOWTIE]),
    "names has 'x' twice": lambda: RandomSet.from_shapely([RING], names=("x", "x")),
    "normals.*row 1": lambda: RandomSet.from_halfspaces([[[1, 0]], [[1, 0]]], [[1], [1, 2]]),
    "offsets is NaN in row 1": lambda: RandomSet.from_halfspaces([[1, 0]], [[1], [np.nan]]),
    "domain.*row 1": lambda: RandomSet.from_intervals([[0, 1], [1, 3]], domain={"x": (0, 2)}),
    "unknown name 'y'.*are x": lambda: WEIGHTED.project("y"),
    "unknown name 'z'": lambda: WEIGHTED.rename(z="y"),
    "level must be between": lambda: WEIGHTED.outer_interval("x", 95),
    "q is not between 0 and 1 in row 1": lambda: WEIGHTED.quantile("x", [0.5, 2]),
    "x is NaN": lambda: WEIGHTED.cdf("x", np.nan),
    "rate must be between": lambda: WEIGHTED.discount(-0.1),
    "points": lambda: RandomSet.from_shapely([RING]).contour([1, 2, 3]),
    "project first": lambda: WEIGHTED.to_shapely(),
    "non-linear map": lambda: WEIGHTED.map(y="x", z="x**2", w="x**3").volumes(),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_mistakes_are_named(message):
    with pytest.raises(ValueError, match=message):
        MISTAKES[message]()


def test_conditioning_on_a_region_with_nearly_straight_corners_stays_within_it():
    steps = shapely.union_all(
        [shapely.box(i, j, i + 1, j + 1) for i, j in np.ndindex(4, 4) if i or j]
    )
    for angle in (17, 40, 71):
        region = shapely.affinity.rotate(steps, angle)
        inside = RandomSet.from_shapely(region.envelope).condition(region)
        assert inside.masses(region).belief == 1
        assert inside.volumes() == pytest.approx([15])


@pytest.mark.parametrize("term", ["x", "x + y/8"])
def test_a_corner_that_rounding_lets_through_a_condition_is_within_it(term):
    triangle = RandomSet.from_shapely(shapely.Polygon([(1, 0), (1.9, 0.5), (1.5, 1)]))
    for roundings in range(1, 5):
        assertion = f"{term} <= {1 - roundings * 2**-53!r}"
        if triangle.masses(assertion).plausibility:
            assert triangle.condition(assertion).masses(assertion).belief == 1


@pytest.mark.parametrize("slope", [1e-8, 1e-10, 1e-12, 1e-30])
def test_any_slope_along_a_half_line_counts(slope):
    endless, unit = (
        RandomSet.from_intervals([[0, high]], name=name) for name, high in (("x", np.inf), ("y", 1))
    )
    sets, total = joint(endless, unit), f"(y + {slope} * x)"
    assert (
        sets.bounds(total).tolist() == sets.bounds(f"y**2 + {slope} * x").tolist() == [[0, np.inf]]
    )
    assert sets.bounds(f"y - {slope} * x").tolist() == [[-np.inf, 1]]
    for assertion in (f"{total} < 2", f"{total} < 2 or y > 5", f"{total}**2 < 4"):
        assert sets.masses(assertion).dont_know == 1
    assert sets.condition(f"{total} >= 2").bounds("x")[0] == pytest.approx([1 / slope, np.inf])
    assert sets.condition(f"{total} <= 2").bounds("x")[0] == pytest.approx([0, 2 / slope])
    three = joint(sets, unit.rename(y="z"))
    assert three.map(a=total, b="z").bounds("a").tolist() == [[0, np.inf]]
    doubted = RandomSet.from_shapely(
        [shapely.box(0, 0, 1, 1)], domain={"x": (-np.inf, np.inf), "y": (0, 1)}
    )
    assert doubted.discount(0.5).masses(f"{total} < 2").belief == 0.5


@pytest.mark.parametrize("huge", [1e6, 1e9, 1e15, 1e30])
def test_a_huge_threshold_does_not_blur_the_near_end(huge):
    wedge = RandomSet.from_halfspaces([[1, 1], [1, -1]], [[1.3, 1.3]], names=("x", "y"))
    for far in (f"x > -{huge}", f"abs(y) < {huge}"):
        assert wedge.masses(f"{far} and x > 1.3 - 1e-9").disbelief == 0
        assert wedge.masses(f"{far} and x > 1.3 + 1e-9").disbelief == 1
        assert wedge.condition(far).bounds("x")[0, 1] == pytest.approx(1.3, rel=1e-12)
    assert wedge.bounds(f"max(x, -{huge})")[0] == pytest.approx([-huge, 1.3], rel=1e-9)


def test_overflow_is_named():
    sets = RandomSet.from_intervals([[0, 1], [4, 5]])
    for question in (sets.bounds, sets.interval, sets.map):
        with pytest.raises(ValueError, match="beyond the largest float.*row 1"):
            question("1e308*x")
    assert sets.masses("1e308*x > 0").belief == 0.5


@pytest.mark.parametrize("weights", [[0.3333, 0.6666], [10, 20]])
def test_rounded_masses_and_counts_are_normalised_on_request(weights):
    with pytest.raises(ValueError, match="normalize=True"):
        RandomSet.from_intervals([[0, 1], [2, 3]], weights)
    sets = RandomSet.from_intervals([[0, 1], [2, 3]], weights, normalize=True)
    assert sets.masses("x < 2").belief == pytest.approx(1 / 3)
