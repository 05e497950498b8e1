"""Probabilities, quantiles and restricted means: each is monotone in F, so a band bounds it."""

from __future__ import annotations

import numpy as np

from randset._typing import Bools, Floats, Ints
from randset.curves.bands import Bands
from randset.curves.observations import just_below

#: With more knots than this, a look at a few draws to see which of them matter pays for itself.
_FEW_KNOTS, _PILOT_DRAWS = 64, 64
#: F is kept this far below one, so that its cumulative hazard is finite.
_ALMOST_ONE = float(just_below(1.0))
#: Below this rise of the hazard, rounding in its quotient would exceed the rise itself.
_LEAST_RISE = 1e-8


def quantile_bounds(bands: Bands, levels: Floats) -> tuple[Floats, Floats, Bools]:
    """For levels (count, draws): the least and the greatest quantile, and if the least is missing.

    F(L) < q puts the quantile strictly above L. Only at an exact value can it equal its bound.
    """
    likely = _likely_knots(bands, levels)
    found = _quantiles_among(bands, levels, likely)
    found = found or _quantiles_among(bands, levels, np.ones_like(likely))
    assert found is not None
    return found


def _quantiles_among(
    bands: Bands, levels: Floats, chosen: Bools
) -> tuple[Floats, Floats, Bools] | None:
    """`quantile_bounds` from the chosen knots, or None if some draw needs another."""
    seen, (start, end) = bands.observations, bands.interpolated_span
    knots = seen.knots[chosen]
    skips_knots = np.diff(np.flatnonzero(np.r_[True, chosen, True])) > 1
    is_before_atom = np.isin(knots, just_below(seen.atoms))
    lefts = np.append(-np.inf, np.where(is_before_atom, np.nextafter(knots, np.inf), knots)) + 0.0
    rights = np.append(knots, np.inf)
    is_curve = (lefts >= start) & (rights <= end)
    is_open = np.append(False, ~is_before_atom) & ~is_curve

    ends, missing = np.empty((2, *levels.shape)), np.empty(levels.shape, bool)
    for draws, floor, ceiling in bands.blocks(knots):
        wanted = levels[:, draws]
        for side, (heights, times) in enumerate([(ceiling, lefts), (floor, rights)]):
            gaps = _count_below(heights, wanted)
            if skips_knots[gaps].any():
                return None
            found = times[gaps]
            if (on_curve := is_curve[gaps]).any():
                gap, column = gaps[on_curve], on_curve.nonzero()[1]
                low, high = _hazard(heights[[gap - 1, gap], column])
                rise = _hazard(wanted[on_curve]) - low
                share = np.divide(rise, high - low, out=np.zeros(len(gap)), where=high > low)
                found[on_curve] = lefts[gap] + share * (rights[gap] - lefts[gap])
            ends[side][:, draws] = found
            if side == 0:
                missing[:, draws] = is_open[gaps]
    return ends[0], ends[1], missing


def _likely_knots(bands: Bands, levels: Floats) -> Bools:
    """The knots around those at which the first draws reach their levels."""
    knots, pilot = bands.observations.knots, []
    if len(knots) <= _FEW_KNOTS or len(bands) <= 2 * _PILOT_DRAWS:
        return np.ones(len(knots), bool)
    for draws, *sides in bands.blocks(knots):
        pilot += [_count_below(heights, levels[:, draws]) for heights in sides]
        if draws.stop >= _PILOT_DRAWS:
            break
    counts, places = np.hstack(pilot), np.arange(len(knots))
    margin = np.ptp(counts, axis=1, keepdims=True) + _FEW_KNOTS // 2
    is_after = places >= counts.min(axis=1, keepdims=True) - margin
    return (is_after & (places <= counts.max(axis=1, keepdims=True) + margin)).any(axis=0)


def _count_below(heights: Floats, levels: Floats) -> Ints:
    """How many of each column's rising heights lie below each of its levels, by bisection."""
    counts, columns = np.zeros(levels.shape, np.int64), np.arange(heights.shape[1])
    for power in reversed(range(len(heights).bit_length())):
        trial = np.minimum(counts + (1 << power), len(heights))
        counts = np.where(heights[trial - 1, columns] < levels, trial, counts)
    return counts


def _hazard(heights: Floats) -> Floats:
    return -np.log1p(-np.minimum(heights, _ALMOST_ONE))


def mean_bounds(bands: Bands, start: float, limits: Floats) -> tuple[Floats, Floats]:
    """The least and the greatest mean (limits, draws) of X moved into ``[start, limit]``."""
    seen, (first, last) = bands.observations, bands.interpolated_span
    grid = np.unique(np.concatenate([seen.knots, limits, [start]]))
    grid = grid[np.isfinite(grid) & (grid >= start) & (grid <= limits.max())]
    widths = np.diff(grid) * (grid[1:] <= limits[:, np.newaxis])
    curve = slice(np.searchsorted(grid, first), max(int((grid <= last).sum()) - 1, 0))
    under = np.empty((2, len(limits), len(bands)))
    for draws, floor, ceiling in bands.blocks(grid):
        # Between two knots the ceiling is that of the later, and the floor that of the earlier.
        highest, lowest = ceiling[1:], floor[:-1]
        if curve.start < curve.stop:
            highest[curve] = lowest[curve] = _average_height(lowest[curve], highest[curve])
        under[0][:, draws], under[1][:, draws] = widths @ highest, widths @ lowest
    low, high = np.minimum(limits, grid[-1])[:, np.newaxis] - under
    np.maximum(low, grid[0], out=low)
    np.maximum(high, low, out=high)
    # However little mass lies beyond the data, it may lie arbitrarily far.
    if max(start, seen.support[0]) == -np.inf:
        low[:] = -np.inf
    high[np.minimum(limits, seen.support[1]) == np.inf] = np.inf
    return low, high


def _average_height(left: Floats, right: Floats) -> Floats:
    """The mean of F between two knots, where the hazard is constant."""
    rise = _hazard(right) - _hazard(left)
    survival = np.divide(right - left, rise, out=1 - right, where=rise > _LEAST_RISE)
    return 1 - survival
