"""Many monotone equations solved in lockstep.

scipy's element-wise solver spends more per iteration on its own accounts than these equations
cost, and here one solver runs inside another.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from randset._typing import Floats, Ints

MAX_ITERATIONS = 200
TINY = float(np.finfo(np.float64).tiny)
#: Until the root is bracketed, a step is at most this many times the one before.
GROWTH = 8.0

#: A function's values at ``x`` for the problems ``which``.
Equations = Callable[[Floats, Ints], Floats]


@np.errstate(all="ignore")
def solve(
    function: Equations,
    first: tuple[Floats, Floats],
    second: tuple[Floats, Floats],
    limits: tuple[float, float],
    tolerance: Floats | float,
) -> Floats:
    """Where each function rises through zero, or the limit beyond which it does.

    Secant steps from two (x, value) pairs, with bisection where they fail. ``tolerance`` is on
    the value.
    """
    (previous, before), (x, value) = first, second
    low = np.maximum(np.where(before < 0, previous, -np.inf), np.where(value < 0, x, -np.inf))
    high = np.minimum(np.where(before > 0, previous, np.inf), np.where(value > 0, x, np.inf))
    allowed = np.broadcast_to(tolerance, x.shape)
    roots, which, slow = x.copy(), np.arange(len(x)), np.zeros(len(x), dtype=bool)
    for _ in range(MAX_ITERATIONS):
        trial = x - value * (x - previous) / (value - before)
        useful = (low < trial) & (trial < high)
        reach = GROWTH * np.abs(x - previous)
        outward = np.where(value < 0, low + reach, high - reach)
        trial = np.where(
            np.isfinite(high - low),
            np.where(useful & ~slow, trial, _middle(low, high)),
            np.where(useful & (np.abs(trial - x) < reach), trial, outward).clip(*limits),
        )
        going = (np.abs(value) > allowed) & (low < trial) & (trial < high)
        roots[which] = np.where(going | ~(np.abs(value) > allowed), x, trial)
        if not going.any():
            break
        which, allowed, low, high = which[going], allowed[going], low[going], high[going]
        older, previous, before, x = before[going], x[going], value[going], trial[going]
        value = function(x, which)
        low, high = np.where(value < 0, x, low), np.where(value > 0, x, high)
        slow = np.abs(value) > 0.5 * np.minimum(np.abs(older), np.abs(before))
    return roots


def _middle(low: Floats, high: Floats) -> Floats:
    """Geometric for a bracket that spans many powers of ten on one side of zero."""
    middle, ratio = low / 2 + high / 2, np.abs(np.log(high / low))
    vast = (ratio > 10) & (ratio < np.inf)
    if vast.any():
        middle[vast] = (np.sign(low) * np.sqrt(np.abs(low)) * np.sqrt(np.abs(high)))[vast]
    return middle


def solve_between(
    function: Equations, low: Floats, high: Floats, tolerance: Floats | float
) -> Floats:
    """As `solve`, for functions that rise through zero between ``low`` and ``high``."""
    everyone = np.arange(len(low))
    below, above = function(low, everyone).clip(max=-TINY), function(high, everyone).clip(min=0)
    return solve(function, (low, below), (high, above), (-np.inf, np.inf), tolerance)


def solve_near(
    function: Equations, guess: Floats, limits: tuple[float, float], tolerance: float
) -> Floats:
    """As `solve`, from one guess."""
    everyone = np.arange(len(guess))
    value = function(guess, everyone)
    other = guess - np.copysign(0.25, value)
    return solve(function, (guess, value), (other, function(other, everyone)), limits, tolerance)
