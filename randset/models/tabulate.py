"""A scipy distribution as a table that the C core can use without calling Python.

The log density is made linear between knots. Both tails are then sums of positive terms, so they
stay accurate far beyond the point at which a distribution's own ``sf`` rounds to zero.
"""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np

from randset._typing import Floats

#: The error allowed in the log density near its peak. It grows slowly in the tails.
TOLERANCE = 1e-7
#: Far out, the error allowed is this share of the log density's depth.
_TAIL_TOLERANCE = 1e-5
#: The table may lack this much mass, beside a pole that floats cannot resolve.
_MASS_TOLERANCE = 1e-4
#: Knots come this near an end, and go its inverse out, in spreads: squares then stay finite.
_NEAREST = 1e-150
MAX_KNOTS = 400_000
#: Stands for log 0 in a gap of the support.
_GAP = -1e13


def tabulate(distribution: Any, centre: float, spread: float) -> Floats:
    """Four rows: the knots, and the logarithms of the density and of both tails there."""

    def log_density(points: Floats) -> Floats:
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.simplefilter("ignore")  # the knots go far beyond where formulas overflow
            values = distribution.logpdf(points)
        return np.where(np.isfinite(values), np.maximum(values, _GAP), _GAP)

    knots = _first_knots(distribution, centre, spread)
    heights = log_density(knots)
    # Keep one knot beyond each end of the useful range, so that refinement finds the end.
    alive = np.flatnonzero(heights > _GAP)
    useful = slice(max(alive[0] - 1, 0), alive[-1] + 2)
    knots, heights = knots[useful], heights[useful]
    rough = np.arange(len(knots) - 1)
    while len(rough) and len(knots) < MAX_KNOTS:
        left, right = knots[rough], knots[rough + 1]
        middle = left + (right - left) / 2
        found = log_density(middle)
        ends = heights[rough], heights[rough + 1]
        # How little mass lies about here, as a logarithm: tails and slivers need less care.
        reach = np.minimum(np.abs(middle - centre) + spread, 1e3 * (right - left))
        depth = np.maximum(-np.maximum(found, np.maximum(*ends)) - np.log(reach), 0)
        allowed = np.minimum(TOLERANCE * (1 + depth**2), _TAIL_TOLERANCE * (1 + depth))
        split = np.abs(found - (ends[0] + ends[1]) / 2) > allowed
        split &= right - left > 4 * np.spacing(np.abs(middle)) + _NEAREST * spread
        places = rough[split] + 1
        knots, heights = (
            np.insert(knots, places, middle[split]),
            np.insert(heights, places, found[split]),
        )
        added = places + np.arange(len(places))
        rough = np.stack([added - 1, added], axis=1).ravel()
    alive = np.flatnonzero(heights > _GAP)
    return _integrate(knots[alive[0] : alive[-1] + 1], heights[alive[0] : alive[-1] + 1])


def _first_knots(distribution: Any, centre: float, spread: float) -> Floats:
    """Even near the centre, then geometric towards infinity or an end of the support."""
    low, high = distribution.support()
    outwards = spread * np.concatenate(
        [np.arange(1, 640) / 64, np.geomspace(10, 1 / _NEAREST, 700)]
    )
    inwards = spread * np.geomspace(_NEAREST, 1, 500)
    knots = np.concatenate(
        [[centre], centre - outwards, centre + outwards, low + inwards, high - inwards]
    )
    return np.unique(knots[(knots > low) & (knots < high)])


def _integrate(knots: Floats, heights: Floats) -> Floats:
    rise = np.maximum(np.abs(np.diff(heights)), np.finfo(float).tiny)
    pieces = (
        np.maximum(heights[1:], heights[:-1])
        + np.log(np.diff(knots))
        + np.log(-np.expm1(-rise) / rise)
    )
    below = np.logaddexp.accumulate(np.r_[-np.inf, pieces])
    above = np.logaddexp.accumulate(np.r_[-np.inf, pieces[::-1]])[::-1]
    if abs(below[-1]) > _MASS_TOLERANCE:
        raise ValueError(
            f"error's density integrates to {np.exp(below[-1]):.6f} over the numbers that floats "
            "can tell apart, not to 1"
        )
    return np.stack([knots, heights - below[-1], below - below[-1], above - above[0]])
