"""The compact forms against their written-out inequalities, and against HiGHS."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import linprog

import randset as rs
from randset.geometry import Pieces
from randset.geometry.ratios import RatioPieces
from randset.models import Categorical


def pieces_of(counts, draws, kind="simplex"):
    return rs.sample(Categorical(kind), counts, draws, rng=1).batch.pieces


def ratio_bounds(pieces, i):
    """eta from the documented rule, in Python's own integers. Saved files depend on this rule."""
    size, origin, mask = pieces.dim, pieces.origins[i], 2**64 - 1
    eta = np.full((size, size), np.inf)
    for k, other in np.ndindex(size, size):
        bits = (int(pieces.seeds[i]) + (k * size + other + 1) * 0x9E3779B97F4A7C15) & mask
        bits = ((bits ^ bits >> 30) * 0xBF58476D1CE4E5B9) & mask
        bits = ((bits ^ bits >> 27) * 0x94D049BB133111EB) & mask
        noise = -np.log((((bits ^ bits >> 31) >> 12) + 0.5) / 2**52) * (
            pieces.parents[i, other] != k
        )
        if pieces.scales[i, k] and k != other:
            eta[k, other] = (origin[other] + noise / pieces.scales[i, k]) / origin[k]
    return eta


@pytest.mark.parametrize("seed", range(12))
def test_supports_match_highs(seed):
    rng = np.random.default_rng(seed)
    size = rng.integers(2, 9)
    pieces = pieces_of(rng.poisson(1.5, size) + np.eye(size)[seed % size], 3)
    directions = rng.integers(-2, 3, size=(3, 2, size)).astype(float)
    balanced = directions - directions.mean(axis=2, keepdims=True)
    linear, logs, axes = pieces.support(directions), pieces.log_support(balanced), np.eye(size)
    for i, j in np.ndindex(3, 2):
        eta = ratio_bounds(pieces, i)
        k, other = np.nonzero(np.isfinite(eta))
        rows = axes[other] - eta[k, other, None] * axes[k]
        best = linprog(-directions[i, j], rows, 0 * k, np.ones((1, size)), [1])
        assert linear[i, j] == pytest.approx(-best.fun, abs=1e-8)
        limits = [(0, 0)] + [(None, None)] * (size - 1)
        best = linprog(-balanced[i, j], axes[other] - axes[k], np.log(eta[k, other]), bounds=limits)
        assert logs[i, j] == pytest.approx(-best.fun if best.success else np.inf, abs=1e-8)


@pytest.mark.parametrize("kind", ["simplex", "ordered"])
@pytest.mark.parametrize("counts", [[5, 1], [0, 0, 4], [1e12, 2, 0, 1e12, 7], [3, 0, 1] * 6])
def test_written_out_sets_are_the_same(kind, counts):
    pieces = pieces_of(counts, 50, kind)
    pieces.check()
    general, size = pieces.as_polyhedra(), np.ptp(pieces.local_box(), axis=2).max()
    directions = np.random.default_rng(2).normal(size=(50, 3, len(counts)))
    close = {"atol": 1e-7 * size, "rtol": 0}
    assert np.allclose(pieces.local_box(), general.local_box(), **close)
    assert np.allclose(pieces.local_support(directions), general.local_support(directions), **close)
    shadows = pieces.linear_map(directions[:, :2])
    assert np.allclose(shadows.box()[..., 1], pieces.support(directions[:, :2]), rtol=1e-12)


@pytest.mark.parametrize("kind", ["simplex", "ordered"])
def test_taking_joining_and_empty_collections(kind):
    first, second = pieces_of([2, 0, 1], 4, kind), pieces_of([1, 1, 1], 3, kind)
    joined = Pieces.concatenate([first, second, first])
    assert np.allclose(joined.take([5, 7]).box(), [second.box()[1], first.box()[0]])
    nothing = first.take([])
    assert nothing.box().shape == (0, 3, 2) and nothing.support([[1, 2, 3]]).shape == (0, 1)
    assert len(nothing.as_polyhedra()) == 0


@pytest.mark.parametrize("kind", ["simplex", "ordered"])
def test_many_categories_stay_compact(kind):
    pieces = pieces_of([5] * 100, 20_000, kind)
    assert sum(array.nbytes for array in vars(pieces).values()) < 20_000 * 100 * 25
    with pytest.raises(ValueError, match="use fewer draws"):
        pieces.as_polyhedra()


def test_exponents_must_cancel():
    with pytest.raises(ValueError, match="directions does not sum to zero in row 1"):
        pieces_of([1, 2, 3], 2).log_support([[1, -1, 0], [1, 1, 0]])


@pytest.mark.parametrize(
    "damage",
    [
        {"parents": np.array([[-1, 2, 1]])},
        {"parents": np.array([[-1, 0, 3]])},
        {"parents": np.array([[-1, -1, 0]])},
        {"parents": np.array([[-1.0, 0, 0]])},
        {"seeds": np.array([1, 2])},
        {"scales": np.array([[0.0, 1, 1]])},
        {"scales": np.array([[1.0, -1, 1]])},
        {"origins": np.array([[0.5, 0.5, 0.0]])},
        {"origins": np.array([[0.5, 0.5, 0.5]])},
    ],
)
def test_damaged_fields_are_refused(damage):
    whole = RatioPieces(
        np.array([[0.5, 0.3, 0.2]]), np.ones((1, 3)), np.array([[-1, 0, 0]]), np.array([7])
    )
    whole.check()
    with pytest.raises(ValueError, match=next(iter(damage))):
        replace(whole, **damage).check()
