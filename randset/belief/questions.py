"""Masses of assertions, and lower and upper distributions of expressions."""

from __future__ import annotations

import numbers
from typing import TYPE_CHECKING

from numpy.typing import ArrayLike

from randset._checks import as_floats, refuse_rows
from randset._typing import Floats
from randset.belief import boundary
from randset.belief.results import Range
from randset.belief.sources import columns_of
from randset.belief.weights import Weights
from randset.geometry import Batch

if TYPE_CHECKING:
    from randset.belief.random_set import RandomSet


def explicit(sets: RandomSet, purpose: str) -> RandomSet:
    """The random set itself, if its sets are unions of polyhedra."""
    if not isinstance(sets.batch, Batch):
        raise ValueError(
            f"{purpose} needs sets with flat sides, and these come from a non-linear map or "
            "condition: do that step afterwards"
        )
    return sets


def as_probability(value: float, name: str) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a number, not {value!r}")
    if not 0 <= value <= 1:
        raise ValueError(f"{name} must be between 0 and 1, not {value!r}")
    return float(value)


def tails(level: float) -> tuple[float, float]:
    """The probabilities at the ends of an equal-tailed interval."""
    level = as_probability(level, "level")
    return (1 - level) / 2, (1 + level) / 2


def bounds(sets: RandomSet, expression: str) -> Floats:
    [axis] = columns_of(sets.names, [expression])
    limits = sets.domain.lower[axis], sets.domain.upper[axis]
    return boundary.within(sets.batch.box()[:, axis], *limits)


def end_quantiles(weights: Weights, ends: Floats, low: ArrayLike, high: ArrayLike) -> Range:
    """A quantile of the lower ends, and one of the upper ends."""
    lower, lower_se = weights.quantile(ends[:, 0], low)
    upper, upper_se = weights.quantile(ends[:, 1], high)
    return Range(lower, upper, (lower_se, upper_se))


def quantile(sets: RandomSet, expression: str, q: ArrayLike) -> Range:
    levels = as_floats(q, "q")
    refuse_rows((levels < 0) | (levels > 1), "q", "is not between 0 and 1", levels)
    sets = sets.normalize()
    return end_quantiles(sets.weighting, sets.bounds(expression), levels, levels)


def outer_interval(sets: RandomSet, expression: str, level: float) -> Range:
    low, high = tails(level)
    sets = sets.normalize()
    return end_quantiles(sets.weighting, sets.bounds(expression), low, high)


def expectation(sets: RandomSet, expression: str) -> Range:
    sets = sets.normalize()
    lower, upper = map(sets.weighting.mean, sets.bounds(expression).T)
    return Range(lower, upper, (lower.se, upper.se))
