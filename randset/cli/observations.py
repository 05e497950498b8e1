"""Continuous observations from a file's columns: rounded, exact, censored or between bounds."""

from __future__ import annotations

import warnings
from argparse import Namespace
from collections.abc import Mapping

import numpy as np

from randset._typing import Bools, Floats
from randset.cli.column import Column
from randset.data import Intervals, exact, rounded

#: A reading may miss its grid by this share of a step, as when thirds are written 0.3333.
GRID_TOLERANCE = 1e-3
#: With this many distinct readings, chance puts all on a coarser grid once in 30,000 files.
ENOUGH_TO_TELL_A_GRID = 16

Table = Mapping[str, Column]


def positive(table: Table, given: float | str) -> Floats:
    """An option that is one number for all rows, or the name of a column."""
    if not isinstance(given, str):
        return np.asarray(given, dtype=np.float64)
    values = table[given].numbers()
    table[given].refuse(values <= 0, "is not positive")
    return values


def intervals(options: Namespace, table: Table) -> Intervals:
    """What the rows say about each observation."""
    if options.lower:
        column = table[options.upper]
        lower, upper = _bounds(table[options.lower], column)
    else:
        column = table[options.time or options.column]
        lower, upper = _readings(options, table, column)
    if options.log:
        column.refuse(upper <= 0, "is not positive, so --log cannot apply")
    return Intervals(lower, upper, table[options.counts].counts() if options.counts else None)


def _bounds(low: Column, high: Column) -> tuple[Floats, Floats]:
    (lower, low_sides), (upper, high_sides) = low.readings(-np.inf), high.readings(np.inf)
    low.refuse(low_sides < 0, "is not a lower bound: leave the cell empty")
    high.refuse(high_sides > 0, "is not an upper bound: leave the cell empty")
    high.refuse(low.missing & high.missing, "leaves the row with no bound, as the other is missing")
    low.refuse(lower > upper, f"is above the bound in column {high.name!r}")
    return lower, upper


def _readings(options: Namespace, table: Table, column: Column) -> tuple[Floats, Floats]:
    limits = positive(table, options.detection_limit) if options.detection_limit else None
    values, sides = column.readings(limits=limits)
    if options.event:
        events = table[options.event].counts()
        table[options.event].refuse(events > 1, "is neither 0 (censored) nor 1 (seen)")
        column.refuse((sides < 0) & (events == 0), "is censored on both sides")
        sides = np.where(events == 0, 1, sides)
    if options.resolution is None:
        cells = exact(values)
    else:
        step = positive(table, options.resolution)
        if not options.off_grid:
            _check_grid(column, values / step, sides == 0, one_step=step.ndim == 0)
        # A limit of detection need not be on the grid, and must not disturb its shared edges.
        seen = np.where(sides == 0, values, values[np.argmax(sides == 0)])
        cells = rounded(seen, step, options.rounding or "nearest")
    lower = np.choose(sides + 1, [-np.inf, cells.lower, values])
    return lower, np.choose(sides + 1, [values, cells.upper, np.inf])


def _check_grid(column: Column, steps: Floats, seen: Bools, one_step: bool) -> None:
    """A resolution that the readings contradict is a slip in one or the other."""

    def strays(places: Floats) -> Bools:
        return seen & (
            np.abs(places - np.rint(places)) > GRID_TOLERANCE + 4 * np.spacing(np.abs(steps))
        )

    off = strays(steps)
    problem = "is not on the grid of multiples of --resolution"
    if off.any():
        if not one_step or strays(steps - steps[seen.argmax()]).any():
            column.refuse(off, f"{problem}: correct either, or pass --off-grid if both are right")
        shifted = f"{problem}; all readings are shifted from it alike, and are used as they are"
        warnings.warn(column.describe(off, shifted), stacklevel=2)
    elif one_step and np.abs(steps).max() < 2**53:
        gaps = np.diff(np.sort(np.rint(steps[seen]))).astype(np.int64)
        if np.count_nonzero(gaps) + 1 >= ENOUGH_TO_TELL_A_GRID and (k := np.gcd.reduce(gaps)) > 1:
            warnings.warn(
                f"the readings in column {column.name!r} lie on a grid {k} times as coarse as "
                "--resolution says",
                stacklevel=2,
            )
