"""Polygons with many sides, which take other paths than small ones, against shapely and scipy."""

import numpy as np
import pytest
import shapely
from scipy.spatial.distance import pdist

from randset import geometry


def ovals(rng, count, sides):
    """Convex polygons, some thin, with corners that are spread very unevenly."""
    shapes = []
    for _ in range(count):
        angles = 2 * np.pi * rng.random(sides) ** rng.choice([1, 4])
        points = np.column_stack([np.cos(angles), np.sin(angles)]) * [1, rng.choice([1, 1e-3])]
        points = points @ rng.normal(size=(2, 2)) + rng.normal(size=2) / 2
        shapes.append(shapely.multipoints(points).convex_hull)
    return np.array(shapes)


@pytest.mark.parametrize("sides", [1, 2, 3, 60, 500])
def test_intersections(sides):
    rng = np.random.default_rng(sides)
    a, b = ovals(rng, 150, sides), ovals(rng, 150, 200)
    expected = shapely.intersection(a, b)
    found = geometry.intersect(geometry.from_shapely(a), geometry.from_shapely(b))
    met = ~shapely.is_empty(expected)
    assert 0 < met.sum() < len(met)
    assert (found.is_empty == ~met).all()
    gaps = shapely.hausdorff_distance(geometry.to_shapely(found)[met], expected[met])
    assert gaps.max() < 1e-9


def test_a_polygon_meets_itself_whole_and_its_neighbour_in_a_point():
    disc = shapely.Point(0, 0).buffer(1, quad_segs=500)
    one, moved = (geometry.from_shapely(shapely.affinity.translate(disc, x)) for x in (0, 2))
    assert geometry.volumes(geometry.intersect(one, one)) == pytest.approx([disc.area], rel=1e-13)
    assert geometry.intersect(one, moved).box()[0] == pytest.approx(np.array([[1, 1], [0, 0]]))


def test_rows_in_any_order():
    rng = np.random.default_rng(0)
    sets = geometry.from_shapely(ovals(rng, 50, 100))
    angles = rng.permutation(100) * (2 * np.pi / 100)
    normals, one_by_one = np.column_stack([np.cos(angles), np.sin(angles)]), sets
    for normal in normals:
        one_by_one = one_by_one.clip(normal, 0.5)
    at_once = sets.clip(normals, np.full(100, 0.5))
    assert geometry.volumes(at_once) == pytest.approx(geometry.volumes(one_by_one), abs=1e-13)


def test_diameters():
    rng = np.random.default_rng(0)
    shapes = [
        *ovals(rng, 60, 300),
        *shapely.multipoints(rng.integers(5, size=(30, 100, 2))),
        shapely.multipoints(np.outer(np.arange(100), [0, 1])),
        shapely.multipoints(np.ones((100, 2))),
        shapely.Point(0, 0).buffer(1, quad_segs=50),
    ]
    expected = [pdist(shapely.get_coordinates(shape)).max() for shape in shapes]
    assert geometry.diameters(geometry.from_shapely(shapes)) == pytest.approx(expected, rel=1e-13)


def ragged_polygons(rng):
    """With holes, rings that touch, straight corners, equal coordinates and thousands of sides."""
    for size in (4, 8, 25):
        for _ in range(12):
            x, y = np.nonzero(rng.random((size, size)) < 0.7)
            yield shapely.union_all(shapely.box(x, y, x + 1, y + 1))
            corners = rng.integers(size, size=(size, 3, 2))
            triangles = shapely.convex_hull(shapely.multipoints(corners))
            yield shapely.union_all(triangles[shapely.area(triangles) > 0])
            discs = shapely.buffer(shapely.points(rng.random((size, 2)) * 5), 0.6, quad_segs=4)
            yield shapely.segmentize(shapely.union_all(discs), 0.1)
    angles = np.linspace(0, 2 * np.pi, 3000, endpoint=False)
    yield shapely.Polygon(((2 + np.sin(7 * angles)) * [np.cos(angles), np.sin(angles)]).T)


def test_triangles_tile_any_polygon():
    rng = np.random.default_rng(0)
    shapes = np.array([shape for shape in ragged_polygons(rng) if shape.is_valid])
    sets = geometry.from_shapely(shapes)
    areas = geometry.volumes(geometry.Batch(sets.pieces), 2)
    assert sets.reduce(np.add, areas, 0) == pytest.approx(shapely.area(shapes), rel=1e-12)
    assert geometry.volumes(sets) == pytest.approx(shapely.area(shapes), rel=1e-11)
    for row, shape in enumerate(shapes):
        points = rng.uniform(*np.reshape(shape.bounds, (2, 2)), (100, 2))
        held = geometry.covering_weight(sets.take([row]), points, [1])
        assert (held == shapely.contains_xy(shape, *points.T)).all()


def test_holes_that_touch_at_corners():
    for seed in range(20):
        x, y = np.nonzero(np.random.default_rng(seed).random((25, 25)) < 0.7)
        shape = shapely.union_all(shapely.box(x, y, x + 1, y + 1))
        assert geometry.volumes(geometry.from_shapely(shape)) == pytest.approx([len(x)])
