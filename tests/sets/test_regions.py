"""Shapely geometries as assertions, against shapely's own predicates."""

import numpy as np
import pytest
import shapely

from randset import assertions, geometry
from randset.sets import Curved, View
from tests.sets.shapes import SQUARE, box, hulls, mapped, polygon, polyhedron, verdicts

RING = shapely.box(0, 0, 8, 8) - shapely.box(3, 3, 5, 5)
REGIONS = {
    "ring": RING,
    "comb": shapely.Polygon([(0, 0), (8, 0), (8, 8), (6, 2), (4, 8), (2, 2), (0, 8)]),
    "kissing": shapely.MultiPolygon([shapely.box(0, 0, 4, 4), shapely.box(4, 4, 8, 8)]),
    "line": shapely.LineString([(0, 0), (4, 4), (6, 6), (6, 0)]),
    "points": shapely.MultiPoint([(1, 1), (4, 5)]),
    "mixed": shapely.GeometryCollection(
        [shapely.box(0, 0, 4, 4), shapely.box(2, 2, 6, 4), shapely.LineString([(4, 4), (8, 8)])]
    ),
}


def by_shapely(region, shapes):
    region = shapely.union_all(shapely.get_parts(region))
    meets = np.where(shapely.intersects(region, shapes), "both", "out")
    return np.where(shapely.covers(region, shapes), "in", meets).tolist()


@pytest.mark.parametrize("corners", [1, 2, 4])
@pytest.mark.parametrize("name", REGIONS)
def test_touching_sets_on_a_lattice(name, corners):
    rng = np.random.default_rng(corners)
    points = rng.integers(-1, 9, (600, 1, 2)) + rng.integers(-1, 3, (600, corners, 2))
    shapes, batch = hulls(points.astype(float))
    expected = by_shapely(REGIONS[name], shapes)
    assert verdicts(batch, REGIONS[name]) == expected
    # Lazy sets take another route: the region as a union of convex cases.
    assert verdicts(Curved((View(batch),)), REGIONS[name]) == expected


def test_many_small_sets_against_a_curved_region():
    rng = np.random.default_rng(0)
    region = shapely.MultiPoint(rng.uniform(0, 8, (12, 2))).buffer(1.5) - RING.boundary.buffer(0.1)
    corners = rng.uniform(-2, 10, (20_000, 1, 2)) + 0.05 * rng.normal(size=(20_000, 3, 2))
    triangles = shapely.orient_polygons(shapely.polygons(corners))
    shapely.prepare(region)
    meets = np.where(shapely.intersects(region, triangles), "both", "out")
    expected = np.where(shapely.covers(region, triangles), "in", meets).tolist()
    assert verdicts(geometry.from_shapely(triangles), region) == expected


def test_vertices_in_a_ring_are_not_enough():
    assert verdicts(polygon((1, 1), (7, 1), (7, 7), (1, 7)), RING) == ["both"]
    assert verdicts(polygon((3, 3), (5, 3), (5, 5), (3, 5)), RING) == ["both"]


def test_tiny_sets_far_from_zero():
    tiny = polygon((0, 0), (1e-9, 0), (0, 1e-9), origin=(1e6, 1e6))
    for left, expected in [(0, "in"), (5e-10, "both"), (1.5e-9, "out")]:
        assert verdicts(tiny, shapely.box(1e6 + left, 0, 2e6, 2e6)) == [expected]


def test_unbounded_sets_and_chosen_planes():
    assert verdicts(polyhedron([[1, 1]], [0]), RING) == ["both"]
    assert verdicts(polyhedron([[1, 1]], [-0.1]), RING) == ["out"]
    assert verdicts(polyhedron([[1, 1]], [0]), shapely.Point(0, 0)) == ["both"]
    column = box([0, -np.inf, 2], [1, np.inf, 3])
    assert verdicts(column, shapely.box(2, 0, 3, 1), on=("z", "x")) == ["in"]
    assert verdicts(column, shapely.box(2, 0, 3, 1), on=("x", "z")) == ["out"]
    assert verdicts(column, RING, on=("x", "y")) == ["both"]
    assert verdicts(SQUARE, shapely.Polygon()) == ["out"]
    assert verdicts(mapped(SQUARE, "x*y", "y"), shapely.Polygon()) == ["out"]


def test_holds_at_points():
    region = assertions.parse_assertion(RING, ["x", "y"])
    assert assertions.holds(region, [[1, 1], [4, 4], [3, 4]]).tolist() == [True, False, True]


@pytest.mark.parametrize(
    ("assertion", "names", "on", "message"),
    [
        (RING, "xyz", None, r"pass on=\(x, y\)"),
        (RING, "xyz", ("x", "w"), "on must be two different names from x, y, z"),
        (RING, "xyz", ("x", "x"), "on must be"),
        (RING, "xyz", "xy", "on must be"),
        ("x > 0", "xyz", ("x", "y"), "on is for shapely"),
        (shapely.Polygon([(0, 0), (1, 1), (1, 0), (0, 1)]), "xy", None, "Self-intersection"),
        (shapely.box(0, 0, np.inf, 1), "xy", None, "not finite"),
        (3, "xy", None, "assertion must be text"),
    ],
)
def test_bad_regions_are_named(assertion, names, on, message):
    with pytest.raises((ValueError, TypeError), match=message):
        assertions.parse_assertion(assertion, names, on)


@pytest.mark.parametrize("sides", [40, 1000])
def test_sets_with_many_vertices(sides):
    rng = np.random.default_rng(sides)
    disc = shapely.Point(0, 0).buffer(1, quad_segs=sides // 4)
    corners = shapely.get_coordinates(disc)
    regions = [
        disc,
        disc.exterior,
        shapely.Polygon(corners[1:-1]),
        shapely.Polygon(corners[: sides // 2]),
        disc.envelope - disc,
        disc.envelope - shapely.Point(0.9, 0.3).buffer(1e-3),
        shapely.Point(corners[7]),
        *shapely.buffer(shapely.points(rng.normal(size=(60, 2))), rng.exponential(1.5, 60)),
    ]
    found = [verdicts(geometry.from_shapely(disc), region)[0] for region in regions]
    assert found == [by_shapely(region, [disc])[0] for region in regions]
    assert set(found) == {"in", "out", "both"}
