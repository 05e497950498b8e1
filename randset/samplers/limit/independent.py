"""What equations of independent observations share: rows that are intervals are plain factors."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from randset._typing import Floats

Tail = Callable[[Floats], Floats]


def log_cell_masses(cdf: Tail, sf: Tail, lower: Floats, upper: Floats) -> Floats:
    """log P(lower < X <= upper), from the tail in which the difference keeps its digits."""
    below = cdf(lower)
    return np.log(np.where(below < 0.5, cdf(upper) - below, sf(lower) - sf(upper)))
