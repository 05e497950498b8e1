"""Which interval of a selected value to report: equal-tailed, shortest or one-sided."""

from __future__ import annotations

from typing import Literal, get_args

import numpy as np

from randset._typing import Bools, Floats
from randset.belief import reach
from randset.belief.mixture import Mixture
from randset.belief.subsample import SubsampledEnds
from randset.belief.weighted import WeightedSets
from randset.expressions import parse_expression
from randset.montecarlo import shortest
from randset.montecarlo.results import Range

Kind = Literal["equal_tailed", "shortest"]


def interval(
    sets: WeightedSets,
    expression: str,
    law: Mixture | SubsampledEnds,
    level: float,
    side: reach.Side = "both",
    kind: Kind | None = None,
    refuse: bool = True,
) -> Range:
    """An interval of ``law``, which is that of the points selected for ``expression``."""
    if kind is not None and kind not in get_args(Kind):
        raise ValueError(f"kind must be one of {get_args(Kind)}, or left out, not {kind!r}")
    levels = np.array(reach.tails(level, side))
    ends, errors = found = law.estimate(levels)
    errors = reach.checked_errors(sets, law.weights, expression, levels, found, refuse)
    usual = reach.to_side(sets, expression, Range(ends[0], ends[1], errors), side)
    if side != "both" or kind == "equal_tailed" or isinstance(law, SubsampledEnds):
        return usual
    if kind == "shortest":
        return _shortest(law, level, reach.limits(sets, expression), usual)
    if not has_component(sets, expression):
        return usual
    # No draw of a component lies below zero, so equal tails miss one that is zero, and put a sum
    # of small ones too high. The shortest interval does neither.
    limits = reach.limits(sets, expression)
    wider = hull(usual, _shortest(law, level, limits, usual))
    if len(parse_expression(expression, sets.names).used) > 1:
        return wider
    return _either(np.array(wider) == limits, wider, usual)


def has_component(sets: WeightedSets, expression: str) -> bool:
    """Whether it uses a drawn variance component: a ``sigma_NAME`` that may be zero."""
    may_be_zero = (sets.domain.lower == 0) & ~sets.domain.open & (not sets.weighting.is_exact)
    components = {k for k in np.flatnonzero(may_be_zero) if sets.names[k].startswith("sigma_")}
    return bool(components and components & set(parse_expression(expression, sets.names).used))


def hull(a: Range, b: Range) -> Range:
    """The least interval that holds both."""
    return _either(np.array([b.lower < a.lower, b.upper > a.upper]), b, a)


def _either(is_first: Bools, first: Range, second: Range) -> Range:
    low, high = np.where(is_first, first, second)
    return Range(low, high, np.where(is_first, first.se, second.se))


def _shortest(law: Mixture, level: float, limits: Floats, usual: Range) -> Range:
    if law.weights.is_exact:
        below = shortest.lower_tail_of_exact(law.quantile, level, law.steps())
        low, high = shortest.ends_above(law.quantile, np.array([below]), level)
        return Range(low[0], high[0])
    noise = np.array(usual.se)
    if np.isinf(noise).all() or level in (0, 1):
        return usual
    candidates = shortest.DrawnIntervals(law.quantile, level, limits, law.weights.resolution)
    place = candidates.shortest(noise)
    tails = np.array(reach.tails(level))
    variances = law.cdf_errors(np.array(usual)) ** 2
    effective = (tails * (1 - tails)).sum() / max(variances.sum(), law.weights.resolution**2)
    errors = candidates.errors(noise, effective)
    return Range(candidates.lows[place], candidates.highs[place], errors)
