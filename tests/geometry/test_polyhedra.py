import itertools
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial import ConvexHull, HalfspaceIntersection

from randset import geometry as g
from tests.geometry.references import (
    assert_same_points,
    generator_support,
    highs_support,
    random_polytopes,
    random_rows,
)


def qhull_vertices(piece):
    rows = np.column_stack([piece.normals, -piece.slacks])
    return HalfspaceIntersection(rows, np.zeros(piece.dim)).intersections + piece.origins


def random_sets(seed, dim, count):
    """Each with some directions, whole ones among them since those tie."""
    rng = np.random.default_rng([seed, dim])
    for _ in range(count):
        normals, offsets = random_rows(rng, dim, rng.integers(1, 4 * dim + 1))
        directions = np.vstack([rng.integers(-1, 2, (8, dim)), rng.normal(size=(8, dim))])
        yield rng, normals, offsets, np.vstack([directions, normals])


@pytest.mark.parametrize("dim", [1, 2, 3, 5])
def test_support_agrees_with_highs(dim):
    for _, normals, offsets, directions in random_sets(0, dim, 40):
        directions = directions[[0, 1, 8, -1]]
        expected = [highs_support(normals, offsets, direction) for direction in directions]
        found = g.from_halfspaces(normals, offsets).support(directions)[0]
        assert_allclose(found, expected, atol=1e-7)


@pytest.mark.parametrize("dim", [1, 2, 3, 4, 6])
def test_every_description_of_a_set_has_the_same_support(dim):
    for rng, normals, offsets, directions in random_sets(1, dim, 120):
        whole = g.from_halfspaces(normals, offsets)
        half = len(offsets) // 2
        in_two_steps = g.from_halfspaces(normals[:half], offsets[:half])
        in_two_steps = in_two_steps.clip(normals[half:], offsets[half:])
        assert_allclose(in_two_steps.support(directions), whole.support(directions), atol=1e-8)
        if whole.is_empty[0]:
            continue
        matrix = rng.integers(-1, 2, (rng.integers(1, dim + 2), dim))
        image_directions = rng.integers(-2, 3, (30, len(matrix)))
        for batch, along, expected in [
            (whole, directions, whole.support(directions)[0]),
            (
                whole.linear_map(matrix),
                image_directions,
                whole.support(image_directions @ matrix)[0],
            ),
        ]:
            rows = batch.pieces.halfspaces()
            space = g.from_halfspaces(np.zeros((0, batch.dim)), []).pieces
            for reach in [
                batch.support(along)[0],
                batch.pieces.as_polyhedra().pruned().support(along)[0],
                generator_support(batch[0].vertices, batch[0].rays, along),
                space.cut(rows)[0].support(along)[0],
            ]:
                assert_allclose(reach, expected, atol=1e-8)


@pytest.mark.parametrize(("dim", "rows"), [(2, 12), (3, 15), (5, 25), (3, 300)])
def test_vertices_and_needed_rows_agree_with_qhull(dim, rows):
    pieces = random_polytopes(np.random.default_rng(dim), 15, dim, rows)
    pruned = pieces.pruned()
    for i in range(len(pieces)):
        piece = pieces.take([i])
        assert_same_points(g.Batch(pieces)[i].vertices, qhull_vertices(piece))
        needed = ConvexHull(piece.normals / piece.slacks[:, None]).vertices
        assert pruned.take([i]).slacks.tolist() == piece.slacks[np.sort(needed)].tolist()


@pytest.mark.parametrize("dim", [2, 3, 4])
def test_a_projection_has_only_its_own_extreme_points(dim):
    rng = np.random.default_rng(dim)
    pieces = random_polytopes(rng, 10, 5, 16)
    matrix = np.vstack([np.eye(5)[: dim - 1], rng.normal(size=5)])
    for i, image in enumerate(g.Batch(pieces).linear_map(matrix)):
        points = qhull_vertices(pieces.take([i])) @ matrix.T
        points = np.unique(points.round(11), axis=0)
        assert_same_points(image.vertices, points[ConvexHull(points).vertices])


def test_a_grazing_pivot_does_not_spoil_later_directions():
    rows = np.loadtxt(Path(__file__).parent / "grazing_rows.csv", delimiter=",")
    starts = np.array([0, len(rows)])
    piece = g.PolyhedronPieces(np.zeros((1, 5)), np.eye(5), starts, rows[:, :5], rows[:, 5])
    directions = np.random.default_rng(0).integers(-2, 3, (2000, 5))
    each_afresh = piece.take([0] * len(directions)).support(directions[:, None])[:, 0]
    assert_allclose(piece.support(directions)[0], each_afresh, atol=1e-8)


def test_degenerate_polytopes_list_each_vertex_once():
    signs = np.array(list(itertools.product([-1, 1], repeat=5)))
    cross = g.from_halfspaces(signs, np.ones(32))
    axes = np.vstack([np.eye(5), -np.eye(5)])
    cube = g.from_halfspaces(np.vstack([axes, signs]), np.r_[np.ones(10), np.full(32, 5)])
    assert_same_points(cross[0].vertices, axes)
    assert_same_points(cube[0].vertices, signs)
    assert len(cube.pieces.pruned().slacks) == 10
    assert_same_points(cube.linear_map(np.eye(5)[:3])[0].vertices, signs[:8, 2:])
    assert_same_points(cube.linear_map(np.eye(5)[:2])[0].vertices, signs[:4, 3:])


def test_a_large_polyhedron_projects_but_refuses_to_list_its_vertices():
    rng = np.random.default_rng(0)
    pieces = random_polytopes(rng, 1, 14, 120)
    plane, directions = np.eye(14)[:2], rng.normal(size=(50, 2))
    polygon = pieces.linear_map(plane)
    assert isinstance(polygon, g.PolygonPieces)
    assert_allclose(polygon.support(directions), pieces.support(directions @ plane))
    with pytest.raises(ValueError, match="row 0 needs more than"):
        pieces.generators()


@pytest.mark.parametrize("dim", [2, 3, 4])
@pytest.mark.parametrize("scale_rows", [False, True])
def test_units_do_not_matter(dim, scale_rows):
    for rng, normals, offsets, directions in random_sets(2, dim, 100):
        units = 2.0 ** rng.integers(-40, 40, dim)
        factors = 2.0 ** (rng.integers(-40, 40, len(offsets)) * scale_rows)
        scaled = g.from_halfspaces(normals / units * factors[:, None], offsets * factors)
        plain = g.from_halfspaces(normals, offsets)
        # Nothing gives the unit of an unbounded coordinate that shares no row with the others.
        directions = directions[plain.support(directions)[0] < np.inf]
        assert_allclose(scaled.support(directions / units), plain.support(directions), atol=1e-7)
        assert_allclose(scaled.box() / units[:, None], plain.box(), atol=1e-7)


@pytest.mark.parametrize("dim", [1, 2, 3, 4])
def test_tiny_sets_far_away_keep_their_shape(dim):
    size = 2.0**-22
    for rng, normals, offsets, directions in random_sets(3, dim, 100):
        normals, offsets = normals.round(), offsets.round()
        centre = rng.integers(-(2**20), 2**20, dim)
        expected = g.from_halfspaces(normals, offsets).support(directions)
        tiny = g.from_halfspaces(normals, size * offsets + normals @ centre)
        moved = tiny.linear_map(np.eye(dim) / size, -centre / size)
        assert_allclose(moved.support(directions), expected, atol=0.01)


def test_nearly_parallel_rows():
    """A line through points whose x is a large offset plus a small step."""
    design = np.column_stack([np.ones(4), 1e12 + np.arange(4)])
    rows, offsets = np.vstack([design, -design]), np.r_[1, 2, 3, 4, 0, -1, -2, -3]
    assert_allclose(g.from_halfspaces(rows, offsets).box()[0, 1], [2 / 3, 4 / 3])
    assert g.from_halfspaces(rows, offsets + np.r_[0, 0, 0, 0, 0, -3, 0, 0]).is_empty[0]


def test_collinear_columns_leave_what_they_identify_bounded():
    x = np.array([0.1, 0.7, 1.3])
    design = np.column_stack([np.ones(3), x, 3 * x])
    sets = g.from_halfspaces(np.vstack([design, -design]), np.r_[x + 1, 1 - x])
    assert np.isinf(sets.box()[0, 1:]).all()
    reduced = g.from_halfspaces(np.vstack([design, -design])[:, :2], np.r_[x + 1, 1 - x])
    assert_same_points(sets.linear_map([[1, 0, 0], [0, 1, 3]])[0].vertices, reduced[0].vertices)


def test_rows_through_one_rounded_point_meet_there_and_a_real_gap_is_empty():
    rng = np.random.default_rng(0)
    normals = random_polytopes(rng, 300, 3, 9).normals.reshape(300, 9, 3)
    points = rng.normal(size=(300, 3)) * 10.0 ** rng.integers(-9, 9, (300, 1))
    offsets = np.einsum("nqd,nd->nq", normals, points)
    sizes = np.abs(points).max(axis=1)[:, None]
    assert (
        np.abs(g.from_halfspaces(normals, offsets).box()[..., 0] - points) < 1e-13 * sizes
    ).all()
    assert g.from_halfspaces(normals, offsets - 1e-14 * sizes).is_empty.all()


def test_infinite_offsets_and_ragged_rows():
    normals = [[1], [-1], [1], [1], [0], [0]]
    sets = g.from_halfspaces(normals, [0.7, -0.1, np.inf, -np.inf, 0, -1], [0, 2, 3, 4, 4, 5, 6])
    everything, nothing = [-np.inf, np.inf], [np.inf, -np.inf]
    assert_allclose(
        sets.box()[:, 0], [[0.1, 0.7], everything, nothing, everything, everything, nothing]
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([[1], [np.nan]], [1, 1]), "normals is NaN in row 1"),
        (([[1], [1]], [1, np.nan]), "offsets is NaN in row 1"),
        (([[1], [1]], [1, 2, 3]), "offsets has shape"),
        (([1, 1], [1, 2]), "normals must have a row"),
        (([[1], [1]], [1, 2], [0, 3]), "starts must run"),
        (([[1], [1]], [1, 2], [0, 2, 1, 2]), "starts rises .* row 1"),
    ],
)
def test_bad_rows_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        g.from_halfspaces(*arguments)
