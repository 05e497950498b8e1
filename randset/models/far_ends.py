"""Huge bounds, such as 1e9, that are written where there is no bound."""

from __future__ import annotations

import numpy as np

from randset._typing import Floats

#: A cell that is this many times wider than the data's scatter loses a set's small features.
ENDLESS_BREADTH = 1e7
#: Rounding in bins that meet at zero also makes them broad, but a stand-in for infinity is huge.
HUGE = 1e5


def open_far_ends(
    lower: Floats, upper: Floats, scales: Floats | float = 1
) -> tuple[Floats, Floats]:
    """The cells' ends, with infinity for each number that stands for it."""
    widths, huge = upper - lower, HUGE * scales
    is_huge = (widths > huge) & (widths < np.inf)
    if not is_huge.any():
        return lower, upper
    is_blank = is_huge & (-lower > huge) & (upper > huge)  # perhaps neither end is a reading
    telling = lower[~is_blank | is_blank.all()], upper[~is_blank | is_blank.all()]
    far = np.maximum(ENDLESS_BREADTH * scatter(*telling), huge)
    far += np.abs(_nearer(*telling)).max(initial=0)
    return np.where(lower < -far, -np.inf, lower), np.where(upper > far, np.inf, upper)


def scatter(lower: Floats, upper: Floats) -> float:
    """The range of the cells' ends nearer zero; if they are all one number, the least width."""
    nearer, widths = _nearer(lower, upper), upper - lower
    spread = np.ptp(nearer) if len(nearer) else 0
    if spread <= 1e-14 * np.abs(nearer).max(initial=0):
        spread = widths[widths > 0].min(initial=1e290)
    return float(spread)


def _nearer(lower: Floats, upper: Floats) -> Floats:
    ends = np.where(np.abs(lower) < np.abs(upper), lower, upper)
    return ends[np.isfinite(ends)]
