"""Masses of assertions, and lower and upper distributions of expressions."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from randset import geometry
from randset._checks import as_floats, refuse_rows
from randset._typing import Bools, Floats
from randset.belief import reach
from randset.belief.subsample import SubsampledEnds
from randset.belief.weighted import WeightedSets
from randset.expressions import (
    Assertion,
    AssertionLike,
    Region,
    parse_assertion,
    parse_expression,
    quote,
    tree,
)
from randset.finite import MassFunction
from randset.geometry.tolerances import TOLERANCE
from randset.montecarlo.results import Masses, Range
from randset.sets import (
    EMPTY,
    INSIDE,
    OUTSIDE,
    STRADDLES,
    UNDECIDED,
    Sets,
)

#: More quantiles than this depend on most of the sets.
_FEW_LEVELS = 9


def diameters(sets: WeightedSets) -> Floats:
    closures = sets.closures
    bounded = np.isfinite(closures.box()).all(axis=(1, 2))
    found = np.where(closures.is_empty, 0, np.inf)
    some = closures if bounded.all() else closures.take(bounded)
    found[bounded] = geometry.diameters(some.outer_cover("diameters"))
    return found


def masses(
    sets: WeightedSets, assertion: AssertionLike, on: Sequence[str] | None, tolerance: float
) -> Masses:
    parsed = parse_assertion(assertion, sets.names, on)
    node = parsed.node if isinstance(parsed, Assertion) else tree.TRUE
    if node.op in (">", ">=") and (ends := SubsampledEnds.of(sets, node.args[0])):
        (belief, disbelief, dont_know), errors = (part.tolist() for part in ends.signs())
        return Masses(belief, disbelief, dont_know, 0.0, 0.0, tuple(errors))
    verdicts = sets.focal_sets.decide(parsed, tolerance)
    undecided = verdicts == UNDECIDED
    kinds = [verdicts == INSIDE, verdicts == OUTSIDE, (verdicts == STRADDLES) | undecided]
    shares, errors = sets.weighting.shares(np.stack([*kinds, verdicts == EMPTY, undecided]))
    belief, disbelief, dont_know, empty, unresolved = shares.tolist()
    return Masses(belief, disbelief, dont_know, empty, unresolved, tuple(errors[:3].tolist()))


def coarsen(
    sets: WeightedSets, labels: Mapping[Any, Any], on: Sequence[str] | None
) -> MassFunction:
    if not isinstance(labels, Mapping) or not labels:
        raise TypeError("labels must be a dict that gives each label's assertion")
    parsed = [
        parse_assertion(assertion, sets.names, None if isinstance(assertion, str) else on)
        for assertion in labels.values()
    ]
    verdicts = np.column_stack([sets.focal_sets.decide(each) for each in parsed])
    members = (verdicts != OUTSIDE) & (verdicts != EMPTY)
    # Only a set that lies within no one label can reach outside them all.
    doubtful = np.flatnonzero(~np.isin(verdicts, (INSIDE, EMPTY)).any(axis=1) & (sets.weights > 0))
    uncovered = np.zeros(len(sets), bool)
    uncovered[doubtful] = _leaves_all(sets.focal_sets.take(doubtful), parsed)
    advice = "add a label for the rest"
    refuse_rows(uncovered, f"labels must cover every set ({advice}), and miss part of", "the set")
    return MassFunction.from_membership(members, sets.weights, frame=list(labels))


def _leaves_all(sets: Sets, parsed: Sequence[Assertion | Region]) -> Bools:
    """Which sets certainly have a point in none of the assertions."""
    regions = [each for each in parsed if isinstance(each, Region)]
    texts = [f"({each.text})" for each in parsed if isinstance(each, Assertion)]
    names = parsed[0].names
    union: Any = " or ".join(texts)
    if regions:
        import shapely

        if texts:
            sets = sets.restrict(parse_assertion(f"not ({union})", names))
        # A geometry with a precision grid would round the others to it.
        shapes = shapely.set_precision([region.geometry for region in regions], 0)
        union = replace(regions[0], geometry=shapely.union_all(shapes))
    verdicts = sets.decide(parse_assertion(union, names))
    return np.isin(verdicts, (OUTSIDE, STRADDLES))


def cdf(sets: WeightedSets, expression: str, x: ArrayLike) -> Range:
    points = as_floats(x, "x", finite=False)
    sets = sets.normalize()
    parsed = parse_expression(expression, sets.names)
    ends = sets.bounds(expression)
    _settle_ties(sets, parsed.text, ends, np.unique(points[np.isfinite(points)]))
    np.maximum(ends, -np.finfo(float).max, out=ends)  # no set holds the value -inf itself
    (upper, upper_se), (lower, lower_se) = (sets.weighting.cdf(end, points) for end in ends.T)
    return Range(lower, upper, (lower_se, upper_se))


def _settle_ties(sets: WeightedSets, text: str, ends: Floats, points: Floats) -> None:
    """Move ends that are within rounding of a point to the side on which `masses` puts them."""
    if not len(points):
        return
    width = np.nan_to_num(ends[:, 1] - ends[:, 0], posinf=0, neginf=0)
    term = quote(text) if text in sets.names else f"({text})"
    for side, end in enumerate(ends.T):
        nearest = points[np.searchsorted(points[:-1] / 2 + points[1:] / 2, end)]
        rounding = TOLERANCE * width + 16 * np.spacing(np.abs(nearest))
        doubtful = np.abs(end - nearest) <= rounding
        if sets.focal_sets.is_closed:  # each set holds its ends
            doubtful &= end != nearest
        tied = np.flatnonzero(doubtful)
        tied = tied[np.argsort(nearest[tied], kind="stable")]
        values, starts = np.unique(nearest[tied], return_index=True)
        for point, rows in zip(values.tolist(), np.split(tied, starts)[1:], strict=True):
            at_most = parse_assertion(f"{term} <= {point!r}", sets.names)
            verdicts = sets.focal_sets.take(rows).decide(at_most)
            below = verdicts == INSIDE if side else verdicts != OUTSIDE
            end[rows] = np.where(below, point, np.nextafter(point, np.inf))


def subsampled(sets: WeightedSets, expression: str) -> SubsampledEnds | None:
    """The expression's ends, if it is better to find only those that a quantile needs."""
    return SubsampledEnds.of(sets, parse_expression(expression, sets.names).node)


def end_quantiles(
    sets: WeightedSets,
    expression: str,
    ends: Floats | SubsampledEnds,
    low: Floats,
    high: Floats,
    refuse: bool = True,
) -> Range:
    """The quantiles ``low`` of the lower ends, and ``high`` of the upper ends."""
    weights, found = sets.weighting, []
    for side, levels in enumerate((low, high)):
        if isinstance(ends, SubsampledEnds):
            values, _ = estimates = ends.quantiles([side], levels)
        else:
            values, _ = estimates = weights.quantile(ends[:, side], levels)
        errors = reach.checked_errors(sets, weights, expression, levels, estimates, refuse)
        found.append((values, errors))
    (lower, lower_se), (upper, upper_se) = found
    return Range(lower, upper, (lower_se, upper_se))


def quantile(sets: WeightedSets, expression: str, q: ArrayLike) -> Range:
    levels = as_floats(q, "q")
    refuse_rows((levels < 0) | (levels > 1), "q", "is not between 0 and 1", levels)
    sets = sets.normalize()
    some = subsampled(sets, expression) if levels.size <= _FEW_LEVELS else None
    return end_quantiles(sets, expression, some or sets.bounds(expression), levels, levels)


def expectation(sets: WeightedSets, expression: str) -> Range:
    sets = sets.normalize()
    lower, upper = map(sets.weighting.expectation, sets.bounds(expression).T)
    return Range(lower, upper, (lower.se, upper.se))
