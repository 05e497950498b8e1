"""What all kinds of pieces have in common."""

import _thread
import threading
from dataclasses import dataclass, replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from randset import geometry as g
from tests.geometry.references import generator_support, random_polytopes


@dataclass(frozen=True, eq=False)
class Cubes(g.Pieces):
    """A kind that has only what a subclass must."""

    origins: np.ndarray

    def check(self):
        assert self.origins.ndim == 2

    def as_polyhedra(self):
        count, axes = len(self), np.eye(self.dim)
        normals = np.tile(np.vstack([axes, -axes]), (count, 1))
        slacks = np.tile(np.repeat([0.0, 2.0], self.dim), count)
        starts = 2 * self.dim * np.arange(count + 1)
        return g.PolyhedronPieces(self.origins + 1, axes, starts, normals, slacks)


def kinds(dim):
    rng = np.random.default_rng(dim)
    solid = random_polytopes(rng, 5, dim, 4 * dim)
    return [
        g.PointPieces(rng.normal(size=(5, dim))),
        Cubes(rng.normal(size=(5, dim))),
        solid,
        solid.simplified(),
        random_polytopes(rng, 5, 4, 9).linear_map(rng.normal(size=(5, dim, 4))),
        g.from_halfspaces(rng.normal(size=(5, dim, dim)), np.ones(dim)).pieces,
        g.IntervalPieces.from_bounds(
            [[0, 1], [2, 2], [-np.inf, 1], [1, np.inf], [-np.inf, np.inf]]
        ).linear_map(rng.normal(size=(dim, 1))),
    ]


@pytest.mark.parametrize("dim", [1, 2, 3])
@pytest.mark.parametrize("kind", range(7))
def test_operations_agree_with_the_support_function(dim, kind):
    rng, pieces = np.random.default_rng(0), kinds(dim)[kind]
    directions = np.vstack([rng.normal(size=(12, dim)), np.zeros(dim)])
    reach, local = pieces.support(directions), pieces.local_support(directions)
    pieces.check()
    assert_allclose(local + pieces.origins @ directions.T, reach)
    assert_allclose(pieces.as_polyhedra().support(directions), reach)
    assert_allclose(pieces.support(np.tile(directions, (5, 1, 1))), reach)
    assert_allclose(pieces.box()[..., 1], pieces.support(np.eye(dim)))
    assert_allclose(pieces.box()[..., 0], -pieces.support(-np.eye(dim)))
    assert_allclose(pieces.take([-1, 0, 0]).support(directions), reach[[-1, 0, 0]])
    ends = (pieces.furthest(directions) * directions).sum(axis=2)
    assert_allclose(np.where(np.isnan(ends), np.inf, ends), local, atol=1e-12)
    for one, expected in zip(g.Batch(pieces), reach, strict=True):
        assert_allclose(generator_support(one.vertices, one.rays, directions), expected)
        assert g.contains(one.batch, one.vertices.mean(axis=0) + one.rays.sum(axis=0))
    for image_dim in [1, 2, 3]:
        matrix, shift = rng.normal(size=(5, image_dim, dim)), rng.normal(size=image_dim)
        along = rng.normal(size=(6, image_dim))
        expected = pieces.support(along @ matrix) + along @ shift
        assert_allclose(pieces.linear_map(matrix, shift).support(along), expected)
    lowest = -pieces.support(-directions[:1])[:, 0]
    cut = pieces.clip(directions[:1], [0.1])
    assert_array_equal(cut.is_empty, lowest > 0.1)
    expected = np.where(cut.is_empty, -np.inf, np.minimum(reach[:, 0], 0.1))
    assert_allclose(cut.support(directions[:1])[:, 0], expected)
    assert pieces.clip(directions[:1], [-np.inf]).is_empty.all()
    assert_allclose(pieces.clip(directions[:1], [np.inf]).support(directions), reach)
    cut = pieces.clip(directions[:1], 0.1 - pieces.origins @ directions[:1].T, local=True)
    assert_allclose(cut.support(directions[:1])[:, 0], expected)


@pytest.mark.parametrize("dim", [1, 2, 3])
def test_any_two_kinds_join_multiply_and_meet(dim):
    directions = np.random.default_rng(1).normal(size=(10, dim))
    for a in map(g.Batch, kinds(dim)):
        for b in map(g.Batch, kinds(dim)):
            reach = a.support(directions), b.support(directions)
            joined = g.concatenate([a, b])
            joined.check()
            assert_allclose(joined.support(directions), np.vstack(reach))
            assert_allclose(g.volumes(joined), np.r_[g.volumes(a), g.volumes(b)])
            assert_allclose(g.unite(a, b).support(directions), np.maximum(*reach))
            assert_allclose(g.product(a, b).support(np.tile(directions, 2)), np.add(*reach))
            gaps = g.product(a, b).linear_map(np.hstack([np.eye(dim), -np.eye(dim)]))
            if a.pieces.origins.tolist() != b.pieces.origins.tolist():
                assert_array_equal(g.intersect(a, b).is_empty, ~g.contains(gaps, np.zeros(dim)))
        assert_allclose(g.intersect(a, a).support(directions), a.support(directions))


@pytest.mark.parametrize("dim", [1, 2, 3])
@pytest.mark.parametrize("kind", range(7))
def test_no_pieces_at_all(dim, kind):
    pieces, rng = kinds(dim)[kind].take([]), np.random.default_rng(0)
    for sets in [g.Batch(pieces), g.Batch(pieces, np.zeros(3, np.int64))]:
        count = len(sets)
        for result in [
            sets,
            sets.clip(np.eye(dim), np.ones(dim)),
            sets.linear_map(np.ones((2, dim))),
            *(operation(sets, sets) for operation in (g.intersect, g.unite, g.product)),
        ]:
            result.check()
            assert result.box().shape == result.local_box().shape == (count, result.dim, 2)
            assert result.is_empty.sum() == count
            assert g.volumes(result).tolist() == g.diameters(result).tolist() == [0] * count
        assert len(g.meeting_pairs(sets, sets)[0]) == 0
        assert g.covering_weight(sets, np.ones((1, dim)), np.ones(count)) == 0
    assert g.uniform_points(g.Batch(pieces), rng).shape == (0, dim)


def test_a_users_interval_ends_come_back_exactly():
    rng = np.random.default_rng(0)
    bounds = np.sort(rng.normal(size=(2000, 2)) + 10.0 ** rng.integers(-3, 9, (2000, 1)), axis=1)
    sets = g.Batch(g.IntervalPieces.from_bounds(bounds))
    assert_array_equal(sets.box()[:, 0], bounds)
    assert g.contains(sets, bounds[:, :1]).all() and g.contains(sets, bounds[:, 1:]).all()
    with pytest.raises(ValueError, match="bounds has its low end above its high end in row 1"):
        g.IntervalPieces.from_bounds([[0, 1], [1, 0]])


def test_factors_of_very_different_sizes_keep_their_shapes():
    rng = np.random.default_rng(0)
    unit = random_polytopes(rng, 20, 3, 8)
    unit = replace(unit, origins=0 * unit.origins)
    sizes = 10.0 ** rng.integers(-14, 14, 20)
    scaled = replace(unit, slacks=unit.slacks * np.repeat(sizes, 8))
    both = g.product(g.Batch(unit), g.Batch(scaled)).linear_map(np.eye(6)[[0, 3]])
    assert_allclose(g.volumes(both), sizes * np.diff(unit.box())[:, 0, 0] ** 2)


@pytest.mark.parametrize("width", [1e-15, 1, 1e15])
def test_a_half_line_is_not_lost_in_a_sum(width):
    a = g.Batch(g.IntervalPieces.from_bounds([[0, width], [0, np.inf]]))
    b = g.Batch(g.IntervalPieces.from_bounds([[0, np.inf], [0, width]]))
    differences = g.product(a, b).linear_map([[1, -1]])
    assert_allclose(differences.box()[:, 0], [[-np.inf, width], [-width, np.inf]])


def test_arrays_of_any_layout_are_accepted_and_damaged_ones_are_refused():
    pieces = kinds(3)[2]
    strided = replace(pieces, normals=np.asfortranarray(pieces.normals), basis=np.eye(3, dtype=int))
    assert_array_equal(strided.box(), pieces.box())
    for damage in [
        {"starts": pieces.starts[::-1]},
        {"starts": pieces.starts + np.array([0, 0, 10**9, 0, 0, 0])},
        {"slacks": pieces.slacks[1:]},
        {"basis": np.eye(2)},
        {"remainders": np.zeros((1, 3))},
    ]:
        for use in [g.PolyhedronPieces.check, g.PolyhedronPieces.box]:
            with pytest.raises(ValueError):
                use(replace(pieces, **damage))
    with pytest.raises(ValueError, match="directions has shape"):
        pieces.support([[1, 0]])
    with pytest.raises(IndexError, match="5 is outside 5 sets"):
        pieces.take([5])


def test_a_long_kernel_can_be_interrupted():
    large = random_polytopes(np.random.default_rng(0), 1, 9, 60).take(np.zeros(20_000, int))
    timer = threading.Timer(0.05, _thread.interrupt_main)
    with pytest.raises(KeyboardInterrupt):
        timer.start()
        large.linear_map(np.eye(9)[:5]).halfspaces()


def test_pairs_are_indexed_by_the_coordinates_that_both_sides_speak_of(monkeypatch):
    rng = np.random.default_rng(0)
    centres = rng.normal(size=(2, 300, 1)) + 0.1 * rng.normal(size=(2, 300, 3))
    lows, highs = centres - 0.02, centres + 0.02
    lows[1, :, 2], highs[1, :, 2] = -9, 9
    cube = np.vstack([np.eye(3), -np.eye(3)])
    a, b = (g.from_halfspaces(cube, np.hstack(ends)) for ends in zip(highs, -lows, strict=True))
    expected = ((lows[0, :, None] <= highs[1]) & (lows[1] <= highs[0, :, None])).all(axis=2)
    tried, meet = [], g.pairs.meet
    monkeypatch.setattr(g.pairs, "meet", lambda *of: tried.append(len(of[1])) or meet(*of))
    np.testing.assert_array_equal(g.meeting_pairs(a, b), np.nonzero(expected))
    assert 0 < sum(tried) < 5 * expected.sum()
