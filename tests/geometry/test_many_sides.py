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
