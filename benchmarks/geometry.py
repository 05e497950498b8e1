"""Supports, projections, intersections and searches on batches of random sets."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import shapely

from benchmarks.harness import Row, seconds
from randset import geometry


def polygons(rng: np.random.Generator, count: int) -> np.ndarray:
    """Hulls of seven normal points, which have about five vertices."""
    return shapely.convex_hull(shapely.multipoints(rng.normal(size=(count, 7, 2))))


def polyhedra(rng: np.random.Generator, count: int, dim: int, rows: int) -> geometry.Pieces:
    normals = rng.normal(size=(count, rows, dim))
    normals[:, -1] = -normals[:, :dim].sum(axis=1)  # this closes the set
    return geometry.PolyhedronPieces(
        np.zeros((count, dim)),
        np.eye(dim),
        np.arange(count + 1) * rows,
        normals.reshape(-1, dim),
        rng.exponential(size=count * rows),
    )


def rows() -> Iterator[Row]:
    rng = np.random.default_rng(0)
    a, b = polygons(rng, 20_000), polygons(rng, 20_000)
    first, second = geometry.from_shapely(a), geometry.from_shapely(b)
    ours = seconds(lambda: geometry.intersect(first, second))
    peer = seconds(lambda: shapely.intersection(a, b), repeats=1)
    note = f"{ours / len(a) * 1e6:.2f} µs a pair against {peer / len(a) * 1e6:.1f}"
    yield Row("intersect convex polygons", peer / ours, "× shapely", at_least=20, note=note)

    million = geometry.concatenate([first] * 50)
    spent = seconds(lambda: million.support([[1, 2], [-1, -2]]))
    yield Row("support of a million polygons, two directions", 1e3 * spent, "ms", at_most=20)

    for dim, count, most in [(3, 10, 1), (5, 25, 5)]:
        sets = polyhedra(rng, 20_000, dim, count)
        spent = seconds(lambda sets=sets: replace(sets).box()) / len(sets)
        yield Row(f"box, {dim} dimensions and {count} rows", 1e6 * spent, "µs", at_most=most)

    large = polyhedra(rng, 200, 11, 100)
    spent = seconds(lambda: large.linear_map(np.eye(11)[:2])) / len(large)
    yield Row("project 11 dimensions and 100 rows on two", 1e6 * spent, "µs")

    normals, offsets = rng.normal(size=(10, 3)), rng.normal(size=(100_000, 10)) - 0.5
    spent = seconds(lambda: geometry.from_halfspaces(normals, offsets)) / len(offsets)
    yield Row("mostly empty sets from 10 rows in 3 dimensions", 1e6 * spent, "µs")
