"""Random polyhedra, and answers about them from HiGHS."""

import numpy as np
from scipy.optimize import linprog

from randset.geometry import PolyhedronPieces


def highs_support(normals, offsets, direction):
    def solve(cost):
        return linprog(cost, normals, offsets, bounds=(None, None), options={"presolve": False})

    result = solve(-np.asarray(direction, float))
    if result.status == 0:
        return -result.fun
    return np.inf if solve(np.zeros(len(direction))).status == 0 else -np.inf


def random_rows(rng, dim, rows):
    """Small whole numbers give every degeneracy: ties, flats, points, lines, no set at all."""
    if rng.random() < 0.3:
        return rng.normal(size=(rows, dim)), rng.normal(1, 1, rows)
    return rng.integers(-1, 2, (rows, dim)) * 1.0, rng.integers(-1, 3, rows) * 1.0


def random_polytopes(rng, count, dim, rows):
    """Bounded, since a simplex is among the rows."""
    normals = rng.normal(size=(count, rows, dim))
    normals[:, : dim + 1] = np.vstack([np.eye(dim), -np.ones(dim)])
    return PolyhedronPieces(
        rng.normal(size=(count, dim)),
        np.eye(dim),
        np.arange(count + 1) * rows,
        normals.reshape(-1, dim),
        rng.uniform(0.2, 2, count * rows),
    )


def generator_support(vertices, rays, directions):
    reach = (vertices @ directions.T).max(axis=0)
    return np.where((rays @ directions.T > 1e-9).any(axis=0), np.inf, reach)


def assert_same_points(a, b, tolerance=1e-8):
    assert len(a) == len(b)
    gaps = np.abs(np.asarray(a)[:, None] - np.asarray(b)).max(axis=2)
    assert gaps.min(axis=0).max() <= tolerance and gaps.min(axis=1).max() <= tolerance
