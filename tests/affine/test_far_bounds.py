"""Bounds far from the other data stay finite, and corners with σ = 0 stay on the cells' edges."""

from fractions import Fraction

import numpy as np
import pytest

import randset as rs
from randset.models import Linear, Location, LocationScale
from tests.affine.cases import line
from tests.support import assert_same_law

#: Each makes a model and the cells' ends from the size of its far bounds.
CASES = {
    "all broad": lambda far: (LocationScale(), [0, 0, 0.01], [far, 2 * far, 3 * far], [3] * 3),
    "both ways": lambda far: (LocationScale(), [0, -far, 1], [far, 2, far], 1),
    "one narrow": lambda far: (LocationScale(), [-far, 1, 2, 3], [1, far, far, 4], 1),
    "two far ends": lambda far: (LocationScale(), [0, 2, 1, -far], [1] + [far] * 3, [1, 1, 3, 2]),
    "known scale": lambda far: (Location(), [0, 1], [far, far], [2, 1]),
    "a far group": lambda far: (Linear(line([0, 0, 0, 1])), [0, 1, 3, 5], [1, 2, 4, far], 1),
}


def both_scales(case, far, unit=1.0, **options):
    """Every end as it looks from near the readings, and from as far away as the bounds."""
    model, lower, upper, counts = CASES[case](far)
    data = rs.Intervals(unit * np.array(lower), unit * np.array(upper), counts)
    sets = rs.sample(model, data, 2000, **options)
    ends = sets.batch.box().reshape(len(sets), -1) / unit
    assert np.isfinite(ends).all()
    return np.hstack([ends.clip(-50, 50).round(4), (ends / far).round(2)]).T


@pytest.mark.parametrize("case", CASES)
def test_far_bounds_act_as_nearer_ones_do(case):
    right = both_scales(case, 1e5, rng=0, method="rejection")
    for far in (3e6, 1e9, 1e16, 1e300):
        for ours, theirs in zip(both_scales(case, far, rng=1), right, strict=True):
            assert_same_law(ours, theirs, f"at {far:g}")
    for ours, theirs in zip(both_scales(case, 1e14, rng=2, method="rejection"), right, strict=True):
        assert_same_law(ours, theirs, "by rejection")


@pytest.mark.parametrize("unit", [1e-13, 1e9])
def test_far_bounds_in_any_units(unit):
    right = both_scales("both ways", 1e11, rng=0)
    for ours, theirs in zip(both_scales("both ways", 1e11, unit, rng=1), right, strict=True):
        assert_same_law(ours, theirs)


def test_a_finite_bound_is_never_reported_as_infinite():
    data = rs.Intervals([0, 0, 0.01], [1e6, 2e6, 3e6], [10] * 3)
    assert 1e6 <= rs.sample(LocationScale(), data, 2000, rng=1).outer_interval("mu").upper < 2e6


def test_a_far_bound_that_conflicts_with_the_other_rows_is_obeyed():
    model = Linear(np.array([[1.0], [1e9]]), scale=1)
    sets = rs.sample(model, rs.Intervals([5, 2], [np.inf, 1e8]), 400, rng=1)
    assert sets.bounds("b0").max() == pytest.approx(0.1, rel=1e-6)


@pytest.mark.parametrize("offset", [0, 1e12])
@pytest.mark.parametrize("x", [None, [0, 1, 2, 3, 4]], ids=["one sample", "regression"])
def test_corners_without_scatter_lie_on_the_edges(offset, x):
    model = LocationScale() if x is None else Linear(line(x))
    sets = rs.sample(model, rs.rounded(np.full(5, offset + 3), 1), 200, rng=1)
    for k in range(len(sets)):
        corners = sets.batch.take([k]).generators()
        flat = np.abs(corners.origins[0, -1] + corners.vertices[:, -1]) < 1e-12
        reach = Fraction(corners.origins[0, 0]) + Fraction(corners.vertices[flat, 0].max())
        assert abs(reach - Fraction(offset + 3.5)) < 1e-12  # the error of a simplex walk


def test_far_bounds_reach_the_likelihood_and_the_general_chain():
    data = rs.Intervals([0, 0, 0.05], [1e6, 2e6, 3e6], [10] * 3)
    contour = rs.sample(LocationScale(), data, 1000, rng=1).contour([[5e5, 1e4], [1.5e6, 1e4]])
    assert contour == pytest.approx([1, 0], abs=0.01)
    several = rs.sample(LocationScale(scale_by=list("aab")), data, 1000, rng=1)
    assert several.outer_interval("mu").upper == pytest.approx(1e6)
