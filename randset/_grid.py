"""The edges of rounded readings' cells, such that neighbours share theirs exactly.

Cells that overlap by a sliver could all be met with no noise at all, which would put σ near zero.
"""

from __future__ import annotations

import numpy as np

from randset._typing import Floats

#: A reading over its step is off by two roundings, and by what arithmetic on readings adds.
_RELATIVE_NOISE, _ABSOLUTE_NOISE = 4e-16, 1e-9
#: Float noise of over this share of a step could hide a real difference between two shifts.
_COARSEST_NOISE = 1e-3
#: A step that is written to two digits, after a change of units, can be too long by this share.
_STEP_ERROR = 0.05
#: The readings' last printed digit may explain an overlap of up to this share of a step.
_PRINTING_ERROR = 0.3
#: So many readings show what kind the rest are.
_GLANCE = 1000


def cell_edges(readings: Floats, step: Floats, place: float) -> tuple[Floats, Floats]:
    """Edges as (index ± a half) × step, so that equal edges are equal floats.

    ``place`` is how far a reading lies above its cell's lower edge, in steps.
    """
    position = readings / step
    index = np.rint(position)
    stray = np.abs(position - index) > _RELATIVE_NOISE * np.abs(index) + _ABSOLUTE_NOISE
    may_overlap = bool(stray.any())
    if may_overlap and step.ndim == 0 and len(readings) > _GLANCE:
        # Sorting millions of rows is slow. Either they overlap widely, or they have few values.
        gaps = np.diff(np.unique(position[:_GLANCE]))
        may_overlap = not ((gaps > _ABSOLUTE_NOISE) & (gaps < 1 - _PRINTING_ERROR)).any()
        if may_overlap and len(distinct := np.unique(readings)) < len(readings):
            cell = np.searchsorted(distinct, readings)
            lower, upper = cell_edges(distinct, step, place)
            return lower[cell], upper[cell]
    if stray.any():
        index[stray] = _shared_positions(position[stray])
    numerator, denominator = _as_decimal(step)
    lower, upper = index - place, index + (1 - place)
    for edge in (lower, upper):
        edge *= numerator
        edge /= denominator
    if may_overlap:
        _share_edges(readings, np.broadcast_to(step, readings.shape), lower, upper)
    lower.flags.writeable = upper.flags.writeable = False
    return lower, upper


def _share_edges(readings: Floats, steps: Floats, lower: Floats, upper: Floats) -> None:
    """Split each overlap in two, where all the overlaps at one step are slivers.

    Such readings lie on one grid, which a change of units and few printed digits have blurred.
    """
    order = np.lexsort((readings, steps)) if np.ptp(steps) else np.argsort(readings)
    values, step, low, high = (array[order] for array in (readings, steps, lower, upper))
    is_first = np.r_[True, (np.diff(values) > _ABSOLUTE_NOISE * step[1:]) | (np.diff(step) != 0)]
    values, step, low, high = (array[is_first] for array in (values, step, low, high))
    overlap = np.where(step[1:] == step[:-1], (high[:-1] - low[1:]) / step[1:], 0)
    explained = np.full(len(overlap), _STEP_ERROR)
    if overlap.max(initial=0) > _STEP_ERROR:
        explained += np.minimum(_last_digit(values) / step[1:], _PRINTING_ERROR - _STEP_ERROR)
    shared = (overlap > 0) & ~np.isin(step[1:], step[1:][overlap > explained])
    high[:-1][shared] = low[1:][shared] = (high[:-1] / 2 + low[1:] / 2)[shared]
    cell = np.cumsum(is_first) - 1
    lower[order], upper[order] = low[cell], high[cell]


def _last_digit(values: Floats) -> float:
    """The unit of the last decimal place that any value needs, or zero if they are not decimals."""
    some = values[:: len(values) // _GLANCE + 1]
    return next((10.0**-k for k in range(16) if np.array_equal(some.round(k), some)), 0.0)


def _shared_positions(position: Floats) -> Floats:
    """Positions on a shifted grid, with the float noise in their common shift removed."""
    shift = position - np.floor(position)
    lattice = 2.0 ** np.ceil(np.log2(64 * np.spacing(np.abs(position).max() + 1)))
    if np.ptp(shift) > lattice or lattice > _COARSEST_NOISE:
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
