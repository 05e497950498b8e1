"""How some data were recorded, so that simulated values can be recorded in the same way."""

from __future__ import annotations

import numpy as np

from randset._typing import Bools, Floats
from randset.data import Intervals

#: Edges that are closer than this share of a cell are one edge.
_SAME_EDGE = 1e-6


class Recording:
    """The cells and the censoring that ``data`` show, for one value in each of ``rows``.

    Cells that do not overlap are one partition, which is continued by steps of the nearest cell.
    Otherwise each row keeps its own step. A censored row keeps its limit, and the others draw
    theirs from Kaplan and Meier's estimate, given that they were not censored (Davison and
    Hinkley 1997, section 3.5).
    """

    def __init__(self, data: Intervals) -> None:
        self.rows = np.repeat(np.arange(len(data)), data.counts.astype(np.int64))
        self.lower, self.upper = lower, upper = data.lower[self.rows], data.upper[self.rows]
        self._widths = data.widths[self.rows]
        self._is_open = np.isinf(lower) | np.isinf(upper)
        is_cell = np.isfinite(data.upper - data.lower) & ~data.is_exact
        self._cells = np.unique(np.column_stack([data.lower, data.upper])[is_cell], axis=0)
        low, high = self._cells.T
        self._is_partition = bool((low[1:] >= high[:-1] - _SAME_EDGE * (high - low)[1:]).all())
        self._right = _Limits(lower, upper, (upper == np.inf) & (lower > -np.inf))
        self._left = _Limits(-upper, -lower, (lower == -np.inf) & (upper < np.inf))

    def record(self, values: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """The lower and upper ends under which values (..., rows) would have been reported."""
        is_missing = np.isinf(self.lower) & np.isinf(self.upper)
        if self._is_open.all():  # each was inspected once
            left = right = np.where(self.upper == np.inf, self.lower, self.upper)
            lower = upper = values
        else:
            left, right = -self._left.draw(values.shape, rng), self._right.draw(values.shape, rng)
            lower, upper = self._rounded(values, rng)
            lower, upper = np.maximum(lower, left), np.minimum(upper, right)
        is_above = values > right
        is_below = (values <= left) & ~is_above
        lower = np.where(is_below | is_missing, -np.inf, np.where(is_above, right, lower))
        upper = np.where(is_above | is_missing, np.inf, np.where(is_below, left, upper))
        return lower, upper

    def data(self, lower: Floats, upper: Floats) -> Intervals:
        return Intervals(lower, upper, widths=self._widths)

    def _rounded(self, values: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
        if not len(self._cells):
            return values, values
        # A censored row does not show its own precision, and borrows another's.
        lenders = rng.choice(np.flatnonzero(~self._is_open), values.shape)
        like = np.where(self._is_open, lenders, np.arange(len(self.rows)))
        low, high, limit = self.lower[like], self.upper[like], np.full(values.shape, np.inf)
        is_exact = low == high
        if self._is_partition:
            place = np.searchsorted(self._cells[:, 0], values)
            low, high = np.moveaxis(self._cells[np.maximum(place - 1, 0)], -1, 0)
            limit = np.append(self._cells[:, 0], np.inf)[place]
        step = np.where(high > low, high - low, 1)
        shift = np.ceil((values - high) / step) * step
        is_exact |= low + shift >= high + shift  # too far out for a float to hold the cell
        upper = np.minimum(high + shift, limit)
        return np.where(is_exact, values, low + shift), np.where(is_exact, values, upper)


class _Limits:
    """The law of the limits above which values are censored."""

    def __init__(self, lower: Floats, upper: Floats, is_censored: Bools) -> None:
        self._own = np.where(is_censored, lower, np.nan)
        limits, counts = np.unique(lower[is_censored], return_counts=True)
        # A row is at risk of each limit that lies below its value's upper end.
        last_seen = np.where(is_censored, np.nextafter(lower, np.inf), upper)
        at_risk = len(lower) - np.searchsorted(np.sort(last_seen), limits, side="right")
        self._limits, self._beyond = np.append(limits, np.inf), np.cumprod(1 - counts / at_risk)
        self._passed = np.append(1.0, self._beyond)[np.searchsorted(limits, last_seen)]

    def draw(self, shape: tuple[int, ...], rng: np.random.Generator) -> Floats:
        if not len(self._beyond):
            return np.full(shape, np.inf)
        drawn = self._limits[np.searchsorted(-self._beyond, -self._passed * rng.random(shape))]
        return np.where(np.isnan(self._own), drawn, self._own)
