"""How far an expression can reach, and how far into its tails the draws can see."""

from __future__ import annotations

import math
from typing import Literal, get_args

import numpy as np

from randset._checks import as_probability
from randset._typing import Floats
from randset.belief.weighted import WeightedSets
from randset.montecarlo.results import Range
from randset.montecarlo.weights import Weights

Side = Literal["both", "lower", "upper"]
#: Quantiles with at least this tail are never refused, so that a few sets can still be looked at.
_USUAL_TAIL = 0.0249


def tails(level: float, side: Side = "both") -> tuple[float, float]:
    """The probabilities at the ends of an equal-tailed or a one-sided interval."""
    level = as_probability(level, "level")
    if side not in get_args(Side):
        raise ValueError(f"side must be one of {get_args(Side)}, not {side!r}")
    if side == "both":
        return (1 - level) / 2, (1 + level) / 2
    return (1 - level, 1.0) if side == "lower" else (0.0, level)


def limits(sets: WeightedSets, expression: str) -> Floats:
    """The least and the greatest value that the domain allows."""
    domain = sets.domain
    if expression in sets.names:
        column = sets.names.index(expression)
        return np.array([domain.lower[column], domain.upper[column]])
    whole = WeightedSets(domain.as_batch(), sets.names, Weights.exact(1), domain)
    return whole.bounds(expression)[0]


def to_side(sets: WeightedSets, expression: str, ends: Range, side: Side) -> Range:
    """The interval with the end that ``side`` leaves open moved to the domain's."""
    if side == "both":
        return ends
    low, high = limits(sets, expression)
    if side == "lower":
        return Range(ends.lower, high, (ends.se[0], 0.0))
    return Range(low, ends.upper, (0.0, ends.se[1]))


def checked_errors(
    sets: WeightedSets,
    weights: Weights,
    expression: str,
    levels: Floats,
    found: tuple[Floats, Floats],
    refuse: bool = True,
) -> Floats:
    """The errors of the quantiles ``found``: infinite for those that too few draws support.

    With ``refuse``, those outside a 95% interval are an error instead, if more draws would do.
    """
    values, errors = found
    shortfall = weights.shortfall(levels)
    if not (shortfall > 1).any():
        return errors
    # No further draw could go beyond the domain's end.
    unsupported = (shortfall > 1) & (
        values != limits(sets, expression)[np.greater(levels, 0.5) * 1]
    )
    is_extreme = np.minimum(levels, 1 - levels) < _USUAL_TAIL
    curable = np.where(unsupported & is_extreme & np.isfinite(shortfall), shortfall, 0)
    if refuse and curable.any():
        draws = max(line.draws.total for line in weights.lineages)
        level = np.ravel(levels)[curable.argmax()]
        raise ValueError(
            f"too few draws lie beyond the {level:.10g} quantile of {expression} to find it: "
            f"that needs at least {math.ceil(draws * curable.max()):,} draws in place "
            f"of {draws:,}, and ten times that for a small error. Or ask for a lower level"
        )
    return np.where(unsupported, np.inf, errors)
