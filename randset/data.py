"""Observations: each is known only to lie in an interval."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from randset._checks import as_counts, as_floats, as_positive, as_vector, per_row, refuse_rows
from randset._typing import Bools, Floats

if TYPE_CHECKING:
    import pandas as pd
    from scipy.stats import CensoredData

#: What `as_intervals` takes.
IntervalsLike: TypeAlias = "Intervals | CensoredData | pd.Series | pd.IntervalIndex"

#: How far a value lies above its cell's lower edge, in steps.
_PLACE_IN_CELL = {"nearest": 0.5, "down": 0.0, "up": 1.0}


class Intervals:
    """Values in ``(lower, upper]``. Infinite ends are censoring, and equal ends are exact.

    ``counts`` says how often each row was seen. ``widths`` are the relative precisions of exact
    rows (see `exact`).

    >>> Intervals([0, 1, 2], [1, 2, np.inf], counts=[3, 5, 1])
    <Intervals: 9 observations in 3 rows, 1 censored>
    """

    def __init__(
        self,
        lower: ArrayLike,
        upper: ArrayLike,
        counts: ArrayLike | None = None,
        *,
        widths: ArrayLike | None = None,
    ) -> None:
        low, high = as_vector(lower, "lower", finite=False), as_vector(upper, "upper", finite=False)
        if np.isscalar(lower) or np.isscalar(upper):
            low, high = (np.array(ends) for ends in np.broadcast_arrays(low, high))
        self.lower, self.upper = _frozen(low), _frozen(high)
        rows = len(self.lower)
        if len(self.upper) != rows:
            raise ValueError(f"lower has {rows} rows, but upper has {len(self.upper)}")
        refuse_rows(self.lower > self.upper, "lower", "is above upper", self.lower)
        refuse_rows(self.lower == np.inf, "lower", "is +inf")
        refuse_rows(self.upper == -np.inf, "upper", "is -inf")
        self.counts = per_row(as_counts(1 if counts is None else counts, "counts"), rows, "counts")
        self.widths = per_row(
            as_positive(1 if widths is None else widths, "widths"), rows, "widths"
        )
        if counts is not None and not self.counts.any():
            raise ValueError("counts are all zero: there are no data")

    @property
    def is_exact(self) -> Bools:
        """Which rows have equal ends."""
        return self.lower == self.upper

    def __len__(self) -> int:
        return len(self.lower)

    def __repr__(self) -> str:
        censored = np.isinf(self.lower) | np.isinf(self.upper)
        kinds = {"censored": self.counts @ censored, "exact": self.counts @ self.is_exact}
        notes = "".join(f", {count:,.0f} {kind}" for kind, count in kinds.items() if count)
        return f"<Intervals: {self.counts.sum():,.0f} observations in {len(self):,} rows{notes}>"


def _frozen(array: Floats) -> Floats:
    """An array that no later change by the caller can reach."""
    if array.flags.writeable or not array.flags.owndata:
        array = array.copy()
        array.flags.writeable = False
    return array


def rounded(
    values: ArrayLike,
    resolution: ArrayLike,
    mode: Literal["nearest", "down", "up"] = "nearest",
    counts: ArrayLike | None = None,
) -> Intervals:
    """Readings that were rounded to a step of ``resolution`` (one for all, or one per row).

    Each reading keeps its own place: it is not moved to a multiple of the step. Neighbouring
    cells share their edge exactly, and for decimal readings it is the decimal that one would type.

    >>> data = rounded([0.3, 0.4], resolution=0.1)
    >>> data.lower, data.upper
    (array([0.25, 0.35]), array([0.35, 0.45]))
    """
    if mode not in _PLACE_IN_CELL:
        raise ValueError(f"mode must be one of {tuple(_PLACE_IN_CELL)}, not {mode!r}")
    readings = as_vector(values, "values")
    step = as_positive(resolution, "resolution")
    per_row(step, len(readings), "resolution")
    lower, upper = _cell_edges(readings, step, _PLACE_IN_CELL[mode])
    refuse_rows(
        lower >= upper, "resolution", "is finer than a float can hold at the value", readings
    )
    return Intervals(lower, upper, counts)


def _cell_edges(readings: Floats, step: Floats, place: float) -> tuple[Floats, Floats]:
    """Edges as (index ± a half) × step, so that equal edges are equal floats."""
    position = readings / step
    index = np.rint(position)
    stray = np.abs(position - index) > 4e-16 * np.abs(index) + 1e-9
    if stray.any():
        index[stray] = _shared_positions(position[stray])
    numerator, denominator = _as_decimal(step)
    lower, upper = index - place, index + (1 - place)
    for edge in (lower, upper):
        edge *= numerator
        edge /= denominator
        edge.flags.writeable = False
    return lower, upper


def _shared_positions(position: Floats) -> Floats:
    """Positions on a shifted grid, with the float noise in their common shift removed."""
    shift = position - np.floor(position)
    lattice = 2.0 ** np.ceil(np.log2(64 * np.spacing(np.abs(position).max() + 1)))
    if np.ptp(shift) > lattice or lattice > 1e-3:
        return position
    fine = lattice / 32
    return np.floor(position) + np.rint(np.median(shift) / fine) * fine


def _as_decimal(step: Floats) -> tuple[Floats, Floats]:
    """0.1 as 1 / 10: a division by a whole number rounds as the typed decimal does."""
    # A double tells apart all decimals of 15 digits, and an int64 holds 10**18.
    power = 10 ** np.clip(14 - np.floor(np.log10(step)), 0, 18).astype(np.int64)
    digits = np.rint(np.minimum(step * power, 2.0**53))
    is_short = digits / power == step
    common = np.gcd(np.where(is_short, digits, 0).astype(np.int64), power)
    is_short &= power // common < 2**53
    return np.where(is_short, digits / common, step), np.where(is_short, power // common, 1.0)


def binned(edges: ArrayLike, counts: ArrayLike) -> Intervals:
    """A histogram: ``counts[i]`` values in ``(edges[i], edges[i + 1]]``.

    >>> binned([0, 1, 2, np.inf], [4, 7, 2])
    <Intervals: 13 observations in 3 rows, 2 censored>
    """
    limits = as_vector(edges, "edges", finite=False)
    seen = as_vector(counts, "counts")
    if len(limits) != len(seen) + 1:
        raise ValueError(f"{len(seen)} counts need {len(seen) + 1} edges, not {len(limits)}")
    refuse_rows(np.r_[False, limits[1:] <= limits[:-1]], "edges", "does not increase", limits)
    return Intervals(limits[:-1], limits[1:], seen)


def exact(values: ArrayLike, widths: ArrayLike | None = None) -> Intervals:
    """Values with no rounding: the limit of ever finer cells (Hannig 2013, Theorem 1).

    ``widths`` are the cells' relative sizes on the way to that limit, not noise levels.

    >>> exact([1.3, 2.9])
    <Intervals: 2 observations in 2 rows, 2 exact>
    """
    readings = as_vector(values, "values")
    return Intervals(readings, readings, widths=widths)


def survival(time: ArrayLike, event: ArrayLike) -> Intervals:
    """Lifetimes: exact where ``event`` is 1, and only known to exceed ``time`` where it is 0.

    >>> survival([5.0, 8.0, 12.0], [1, 1, 0])
    <Intervals: 3 observations in 3 rows, 1 censored, 2 exact>
    """
    times = as_vector(time, "time")
    seen = per_row(as_floats(event, "event"), len(times), "event")
    refuse_rows((seen != 0) & (seen != 1), "event", "is neither 0 nor 1", seen)
    return Intervals(times, np.where(seen == 1, times, np.inf))


def as_intervals(data: Any, *, in_order: bool = False) -> Intervals:
    """`Intervals` from themselves, `scipy.stats.CensoredData` or pandas intervals.

    ``in_order`` says that the rows will be matched with others, such as those of a design.
    """
    if isinstance(data, Intervals):
        return data
    # Such objects exist only once their library is imported, and importing it is slow.
    stats, pandas = sys.modules.get("scipy.stats"), sys.modules.get("pandas")
    if stats and isinstance(data, stats.CensoredData):
        return _from_censored(data, in_order)
    if pandas and np.iterable(data) and getattr(data, "ndim", 1) == 1:
        rows = list(data)
        is_cell = np.array([isinstance(row, pandas.Interval) for row in rows])
        if is_cell.any():
            refuse_rows(~is_cell, "data", "is missing")
            # Which side is closed makes no difference under a continuous law.
            return Intervals([row.left for row in rows], [row.right for row in rows])
    raise TypeError(
        "data must say how precisely each value is known, and printed digits are not a "
        "resolution: use randset.rounded(values, resolution), randset.exact(values) or "
        "randset.Intervals(lower, upper)"
    )


def _from_censored(data: Any, in_order: bool) -> Intervals:
    """In scipy's order: uncensored, left-censored, right-censored, then interval-censored."""
    # CensoredData has no public accessor for its values.
    seen, left, right, between = data._uncensored, data._left, data._right, data._interval
    if in_order and max(map(len, (seen, left, right, between))) < len(data):
        raise ValueError(
            "data are a CensoredData, which sorts its values by kind of censoring, so they no "
            "longer match the model's rows: use randset.survival(time, event) or "
            "randset.Intervals(lower, upper)"
        )
    return Intervals(
        np.concatenate([seen, np.full(len(left), -np.inf), right, between[:, 0]]),
        np.concatenate([seen, left, np.full(len(right), np.inf), between[:, 1]]),
    )
