"""Any slope along an endless axis counts, but rounding must not make a bounded form endless."""

import numpy as np
import pytest
import shapely

import randset as rs
from randset import geometry


def quarter_turns(count, dim):
    """With cos(pi / 2) where a zero belongs."""
    turn, (cos, sin) = np.eye(dim), (f(count * np.pi / 2) for f in (np.cos, np.sin))
    turn[:2, :2] = [[cos, -sin], [sin, cos]]
    return turn


def test_a_set_is_bounded_along_its_own_rows():
    for seed in range(300):
        rng = np.random.default_rng(seed)
        dim = rng.integers(2, 6)
        shape = rng.integers(1, 2 * dim + 2), dim
        rows = rng.integers(-2, 3, shape) * (rng.random(shape) < 0.6) / 3
        rows, offsets = rows @ quarter_turns(rng.integers(1, 8), dim), rng.random(len(rows))
        sets = rs.RandomSet.from_halfspaces(rows, [offsets])
        assert (sets.batch.support(rows)[0] <= offsets + 1e-12).all(), seed
        assert sets.batch.linear_map(rows[[0, -1]]).box()[0, 0, 1] <= offsets[0] + 1e-12, seed
        form = " + ".join(f"{float(a)!r} * x{k}" for k, a in enumerate(rows[0]))
        assert sets.masses(f"max({form}, 0) < 2").belief == 1, seed


def test_a_faint_slope_to_a_far_corner_costs_no_digits():
    rows = np.array([[1, 1e-10], [-1, 1e-10], [0.3, -1]])
    wedge = geometry.PolyhedronPieces(
        np.zeros((1, 2)), np.eye(2), np.array([0, 3]), rows, np.array([0.7, 0.9, 0.1])
    )
    assert wedge.support(rows)[0] == pytest.approx([0.7, 0.9, 0.1], abs=1e-12)


@pytest.mark.parametrize("quarters", [1, 2, 3])
def test_the_whole_plane_stays_sharp_when_it_is_turned_and_cut(quarters):
    doubted = rs.RandomSet.from_shapely([shapely.box(0, 0, 1, 1)]).discount(0.5)
    half = doubted.linear_map(quarter_turns(quarters, 2), ["a", "b"]).condition("a <= 0.5")
    for window in ("4 < b < 5", "a + b > 3 and b - a < 4 and a > 0"):
        assert half.masses(window).plausibility == pytest.approx(0.5)


def test_a_slope_too_faint_to_stretch_for_is_level():
    strip = geometry.from_halfspaces([[-1, 0], [0, 1], [0, -1]], [0, 1, 0])
    assert strip.clip([1e-320, 1], 0.5).box()[0].tolist() == [[0, np.inf], [0, 0.5]]
