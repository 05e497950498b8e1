"""What the draws can and cannot say about a tail: its quantiles, and whether it has a mean."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from randset._typing import Floats

#: A quantile needs this many draws beyond it. With fewer it is just the most extreme draw.
FEWEST_BEYOND = 2
#: With a tail index above the first, a mean converges too slowly for its error to be estimated.
#: From an index of one on there is no mean, and the second allows for noise in estimating it.
NO_ERROR_INDEX, NO_MEAN_INDEX = 0.7, 0.85

#: Sums of weights are trusted to this relative precision, so that 0.7 + 0.1 reaches 0.8.
ROUNDING = 1e-12
#: A quantile's error is read from its neighbours this many standard errors to either side.
_REACH = 1.5
#: A tail whose mass has a larger relative error than this holds too few draws to show its slope.
_THIN = 0.25
#: A tail index is estimated from at least this many values.
_FEWEST_IN_TAIL = 20


class Steps:
    """The quantile function of values with these masses, or with equal ones."""

    def __init__(self, values: Floats, masses: Floats | None) -> None:
        if masses is None:
            self.values, self._cumulative = np.sort(values), None
        else:
            order = np.argsort(values)
            order = order[masses[order] > 0]
            self.values, self._cumulative = values[order], np.cumsum(masses[order])

    def __call__(self, levels: Floats) -> Floats:
        """The least values at which the CDF reaches ``levels``."""
        reached, count = levels * (1 - ROUNDING), len(self.values)
        if self._cumulative is None:
            ranks = np.ceil(reached * count).astype(np.int64) - 1
        else:
            ranks = np.where(levels < 1, np.searchsorted(self._cumulative, reached), count)
        return self.values.take(ranks, mode="clip")

    def estimate(
        self, levels: Floats, cdf_error: Callable[[Floats], Floats], grain: float
    ) -> tuple[Floats, Floats]:
        """Quantiles of draws that each weigh about ``grain``, and their errors.

        The error is Woodruff's: that of the CDF, carried through the quantile function.
        """
        found = self(levels)
        # At the largest value the CDF is one whatever was drawn, so look just below it.
        measured = cdf_error(
            np.where(found == self.values[-1], np.nextafter(found, -np.inf), found)
        )
        spread = np.where(measured > 0, measured, grain)
        errors = gap(self(levels - _REACH * spread), self(levels + _REACH * spread)) / (2 * _REACH)

        # A thin tail is taken to fall off exponentially, at the rate that its inner part shows.
        tail = np.maximum(np.minimum(levels, 1 - levels), spread / 2)
        inner = np.minimum(tail * math.e**2, 0.5)
        thin = (spread > _THIN * tail) & (inner > 2 * tail)
        rate = gap(found, self(np.where(levels < 0.5, inner, 1 - inner)))[thin]
        rate /= np.log(inner[thin] / tail[thin])
        errors[thin] = np.maximum(errors[thin], rate * (spread / tail)[thin])

        # Where a part of known mass ends, such as all that is not at infinity, the CDF has no
        # error. The level is then reached not at that part's last draw, but where the next begins.
        following = self(levels + min(grain / 2, 1e3 * ROUNDING))
        at_jump = (measured == 0) & (following > found)
        is_shared = self(levels - FEWEST_BEYOND * grain) == found
        moves = at_jump & ~is_shared
        errors[at_jump] = np.where(moves & np.isfinite(following), gap(found, following), 0)[
            at_jump
        ]
        return np.where(moves, following, found), errors


def gap(first: Floats, second: Floats) -> Floats:
    """``abs(second - first)``, in which equal infinities differ by nothing."""
    with np.errstate(over="ignore"):
        return np.abs(np.subtract(second, first, out=np.zeros(first.shape), where=first != second))


def tail_index(excesses: Floats) -> float:
    """Hill's estimate of k for the positive ``excesses``, whose survival falls like x^(-1/k).

    It is zero if they are too few to tell, or if the largest are not spread as such a tail's are.
    """
    positive = excesses[excesses > 0]
    count = int(min(len(positive) / 10, 4 * math.sqrt(len(positive))))
    if count < _FEWEST_IN_TAIL:
        return 0.0
    # A chain or a resample repeats values, which say nothing new of the tail.
    logs = np.log(np.unique(np.partition(positive, -count)[-count:]))[::-1]
    if len(logs) < _FEWEST_IN_TAIL / 2:
        return 0.0
    # A rare second mode also lies far out, but its own values are close together. These limits
    # are missed by about one tail of index one in a thousand.
    outermost = max(len(logs) // 8, 8)
    if logs[0] - logs[7] < 0.3 or logs[:outermost].mean() - logs[outermost] < 0.25:
        return 0.0
    return float(logs[:-1].mean() - logs[-1])
