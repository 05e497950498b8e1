"""Polygons around curved sets hold them, and little else."""

import numpy as np
import pytest
import shapely

import randset as rs
from randset import geometry
from randset.sets import cover
from tests.sets.shapes import (
    SQUARE,
    as_polyhedra,
    box,
    hulls,
    intervals,
    mapped,
    restricted,
    verdicts,
)

PLANE = box([-np.inf] * 2, [np.inf] * 2)


@pytest.mark.parametrize(
    ("lazy", "area"),
    [
        (restricted(SQUARE, "x**2 + y**2 < 1"), np.pi / 4),
        (restricted(PLANE, "1 <= x**2 + y**2 <= 4"), 3 * np.pi),
        (restricted(SQUARE, "x*y > 0.5 or x < 0.25"), 0.75 - np.log(2) / 2),
        (restricted(SQUARE, "y == x**2"), 0),
        (mapped(SQUARE, "x", "x*y"), 0.5),
        (mapped(as_polyhedra(SQUARE), "x * cos(pi*y)", "x * sin(pi*y)"), np.pi / 2),
        (mapped(box([-1, 0], [1, 1]), "sqrt(x)", "y"), 1),
        (mapped(box([0, 0, 0], [1, 1, 1]), "x*z", "y + z"), 1.5),
        (mapped(intervals([0, 3]), "cos(x)", "sin(x)"), 0),
    ],
)
def test_areas(lazy, area):
    polygons = lazy.outer_cover("this")
    polygons.check()
    [shape], frame = geometry.to_shapely(polygons), np.ptp(polygons.box()[0], axis=1).prod()
    assert area - 1e-9 <= shape.area <= area + 4 * cover.COVER_TOLERANCE * frame


def test_every_image_point_is_covered():
    rng = np.random.default_rng(0)
    corners = rng.normal(size=(20, 3, 2))
    lazy = mapped(restricted(hulls(corners)[1], "sin(2*x) < y + 0.5"), "x*y", "exp(x/2) - y")
    polygons = lazy.outer_cover("this")
    for shares in rng.dirichlet([0.3] * 3, 50):
        x, y = (shares @ corners).T
        is_covered = geometry.contains(polygons, np.column_stack([x * y, np.exp(x / 2) - y]))
        assert is_covered[np.sin(2 * x) < y + 0.5].all()


def test_a_curved_condition_on_a_line_leaves_intervals():
    pieces = restricted(intervals([-3, 3]), "x**2 >= 4").outer_cover("this").pieces.box()
    assert np.abs(pieces).min() == pytest.approx(2, abs=0.01)


def test_regions_about_curved_sets_match_the_mapped_region():
    triangle = np.array([[0, 0], [0.2, 0], [0, 0.2]])
    shapes, batch = hulls(np.random.default_rng(1).uniform(0.5, 2, (300, 1, 2)) + triangle)
    ring = shapely.Point(1.3, 2).buffer(0.8) - shapely.Point(1.3, 2).buffer(0.3)
    before = shapely.transform(ring.segmentize(0.002), lambda points: points ** [1, 0.5])
    meets = np.where(before.intersects(shapes), "both", "out")
    found = np.array(verdicts(mapped(batch, "x", "y**2"), ring))
    is_decided = found != "undecided"
    assert (found == np.where(before.covers(shapes), "in", meets))[is_decided].all()
    assert is_decided.mean() > 0.98


def test_curved_random_sets_can_be_discounted_joined_and_combined():
    square = rs.RandomSet.from_shapely([shapely.box(0, 0, 1, 1)])
    disc = square.condition("x**2 + y**2 < 1")
    assert disc.volumes() == pytest.approx([np.pi / 4], abs=2e-3)
    assert disc.discount(0.25).masses("x + y < 1.42").belief == 0.75
    assert rs.combine(disc, square.condition("x > 0.8")).masses("y < 0.61").belief == 1
    both = rs.joint(disc, rs.RandomSet.from_intervals([[0, 1]], name="z"))
    np.testing.assert_allclose(both.bounds("x + y + z"), [[0, 1 + 2**0.5]], atol=5e-3)


def test_rules_select_from_curved_sets():
    disc = rs.RandomSet.from_shapely([shapely.box(0, 0, 1, 1)]).condition("x**2 + y**2 < 1")
    np.testing.assert_allclose(disc.select("x", "y", rule="centroid"), 4 / (3 * np.pi), atol=2e-3)
    for rule in ("max_dispersion", "uniform", "extreme"):
        assert np.hypot(*disc.select("x", "y", rule=rule, rng=1)[0]) < 1.002
    np.testing.assert_allclose(disc.interval("x", 0.5, rule="uniform"), [0.25, 0.75], atol=2e-3)
    with pytest.raises(ValueError, match="needs vertices"):
        disc.select("x", "y", rule="random_vertex")


def test_what_cannot_be_covered_says_why(monkeypatch):
    with pytest.raises(ValueError, match=r"volumes needs .* 3 dimensions.* project on one or two"):
        mapped(SQUARE, "x", "y", "x*y").outer_cover("volumes")
    with pytest.raises(ValueError, match="set 0 is unbounded"):
        restricted(PLANE, "y > x**2").outer_cover("volumes")
    monkeypatch.setattr(cover, "MAX_POLYGONS", 3)
    with pytest.raises(ValueError, match="use fewer draws"):
        restricted(SQUARE, "y > x**2").outer_cover("volumes")
