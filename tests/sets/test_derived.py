"""Maps and conditions, flat and curved."""

import numpy as np
import pytest
import shapely

import randset as rs
from randset import geometry
from randset.sets import Curved
from tests.sets.shapes import (
    SQUARE,
    TRIANGLE,
    bounds,
    box,
    hulls,
    intervals,
    mapped,
    restricted,
    verdicts,
)

INF = np.inf


def test_linear_maps_and_closed_conditions_are_plain():
    assert type(mapped(SQUARE, "x + y", "x - y + 1")) is geometry.Batch
    corners = restricted(SQUARE, "x <= 0.25 or abs(y - 0.5) >= 0.25")
    assert type(corners) is geometry.Batch
    assert geometry.volumes(corners) == pytest.approx([0.625])


def test_a_strict_condition_stays_strict():
    cut = restricted(intervals([0, 1], [0, 2], [3, 4]), "x > 1")
    assert not cut.is_closed
    assert cut.box()[:, 0].tolist() == [[INF, -INF], [1, 2], [3, 4]]
    assert verdicts(cut, "x > 1") == verdicts(cut, "2*x > 2") == ["empty", "in", "in"]
    assert verdicts(cut.take([1]).linear_map([[-2]], [1]), "x < -1") == ["in"]
    assert restricted(cut, "x <= 1").is_empty.all()


def test_a_region_that_touches_only_an_open_side_is_missed():
    half = restricted(SQUARE, "x > 0.5")
    for right, expected in [(0.5, "out"), (0.5 + 1e-11, "both"), (0.7, "both"), (1, "in")]:
        assert verdicts(half, shapely.box(0, 0, right, 1)) == [expected]


def test_conditioning_on_a_region_matches_shapely():
    region = shapely.Point(0, 0).buffer(1.5, 4) - shapely.box(-0.5, -0.5, 0.5, 2)
    shapes, batch = hulls(np.random.default_rng(0).normal(size=(100, 4, 2)))
    cut = restricted(batch, region)
    areas = shapely.area(shapely.intersection(shapes, region))
    np.testing.assert_allclose(geometry.volumes(cut, 2), areas, atol=1e-12)
    assert verdicts(cut, region) == np.where(areas > 0, "in", "empty").tolist()


def test_one_expression_gives_intervals_apart_at_poles():
    product = mapped(box([-1, 2], [2, 3]), "x * y")
    assert isinstance(product, geometry.Batch)
    assert product.box().tolist() == [[[-3, 6]]]
    rays = mapped(intervals([-1, 2]), "1 / x")
    assert sorted(rays.pieces.box()[:, 0].tolist()) == [[-INF, -1], [0.5, INF]]
    assert verdicts(rays, "abs(x) >= 0.5") == ["in"]
    assert mapped(intervals([800, 900]), "exp(x)").box().tolist() == [[[np.finfo(float).max, INF]]]
    assert isinstance(mapped(intervals([1, 2]), "tan(x)"), Curved)
    with pytest.raises(ValueError, match="no value on the set in row 1"):
        mapped(intervals([1, 2], [-2, -1]), "log(x)")


def test_a_lazy_map_keeps_the_dependence():
    arc = mapped(intervals([0, np.pi / 2]), "cos(x)", "sin(x)")
    assert isinstance(arc, Curved) and (len(arc), arc.dim) == (1, 2)
    assert verdicts(arc, "0.99 < x**2 + y**2 < 1.01") == ["in"]
    assert verdicts(arc, shapely.box(0, 0, 0.7, 0.7)) == ["out"]
    np.testing.assert_allclose(arc.support([[1, 1], [-1, -1]]), [[2**0.5, -1]])
    np.testing.assert_allclose(arc.clip([[1, 0]], [0.6]).box(), [[[0, 0.6], [0.8, 1]]], atol=1e-8)
    total = arc.linear_map([[1, 1]])
    assert total.polyhedra is not None
    np.testing.assert_allclose(total.box(), [[[1, 2**0.5]]])
    np.testing.assert_allclose(mapped(arc, "x*y").box(), [[[0, 0.5]]], atol=1e-9)


def test_a_lazy_condition():
    squares = geometry.concatenate([SQUARE, box([2, 2], [3, 3])])
    disc = restricted(squares, "x**2 + y**2 < 0.25")
    assert disc.is_empty.tolist() == [False, True]
    np.testing.assert_allclose(bounds(disc, "x + y"), [[0, 0.5**0.5], [INF, -INF]], atol=1e-8)
    assert verdicts(disc, "x + y < 0.71") == ["in", "empty"]
    assert verdicts(disc, "x + y < 0.70") == ["both", "empty"]
    assert verdicts(disc, "x**2 + y**2 < 0.25") == verdicts(disc, "x*x + y*y <= 0.25")
    assert verdicts(disc, "x**2 + y**2 < 0.25") == ["in", "empty"]
    curve = restricted(SQUARE, "y == x**2")
    np.testing.assert_allclose(bounds(curve, "x - y"), [[0, 0.25]], atol=1e-8)
    assert verdicts(restricted(intervals([-1, 3]), "log(x) < 1"), "x >= 0") == ["in"]


@pytest.mark.parametrize(
    "use",
    [lambda lazy: lazy.generators(), lambda lazy: geometry.volumes(lazy)],
)
def test_curved_sets_say_why_they_have_no_shapes(use):
    with pytest.raises(ValueError, match="curved sides"):
        use(restricted(TRIANGLE, "x*y < 0.1"))


def test_derived_sets_survive_saving(tmp_path):
    sets = rs.RandomSet.from_shapely([shapely.box(0, 0, 1, 1)])
    curved = sets.map(u="x*y", v="x + y").condition(shapely.box(0, 0, 0.2, 2))
    for derived, assertion in [(sets.condition("x > 0.5"), "x > 0.5"), (curved, "v < 1.21")]:
        derived.save(tmp_path / "sets")
        assert rs.load(tmp_path / "sets").masses(assertion).belief == 1


def test_a_chain_of_maps_past_the_limit_is_refused():
    curved = SQUARE
    for _ in range(2100):
        curved = mapped(curved, "sin(y)", "x")
    with pytest.raises(ValueError, match="nested 1,000 deep"):
        curved.box()
