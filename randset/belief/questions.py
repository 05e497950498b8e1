"""Masses of assertions, and lower and upper distributions of expressions."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from randset import assertions, geometry
from randset._checks import as_floats, as_probability, refuse_rows
from randset._typing import Bools, Floats
from randset.assertions import EMPTY, INSIDE, OUTSIDE, STRADDLES, UNDECIDED
from randset.belief import boundary
from randset.finite import MassFunction
from randset.geometry import Batch
from randset.montecarlo.results import Masses, Range
from randset.montecarlo.weights import Weights

if TYPE_CHECKING:
    from randset.belief.random_set import RandomSet


def explicit(
    sets: RandomSet, purpose: str, window: Floats | None = None, pixel: float = 0.0
) -> RandomSet:
    """The random set with convex pieces just around its sets, if those are curved.

    Unbounded curved sets need a ``window``, and may end outside it; see `LazyBatch.covered`.
    """
    return sets.derive(
        lambda batch: batch if isinstance(batch, Batch) else batch.covered(purpose, window, pixel)
    )


def diameters(sets: RandomSet) -> Floats:
    if isinstance(sets.batch, Batch):
        return geometry.diameters(sets.batch)
    bounded = np.isfinite(sets.batch.box()).all(axis=(1, 2))
    found = np.where(sets.batch.is_empty, 0, np.inf)
    found[bounded] = geometry.diameters(sets.batch.take(bounded).covered("diameters"))
    return found


def solid(sets: RandomSet) -> RandomSet:
    """With inner sets that geometry can use: none that has flat sides lacks its boundary."""
    inner = assertions.within_outline(sets.inner)
    if inner is sets.inner:
        return sets
    return type(sets)(sets.batch, sets.names, sets.weighting, sets.domain, inner, sets.conflict)


def tails(level: float) -> tuple[float, float]:
    """The probabilities at the ends of an equal-tailed interval."""
    level = as_probability(level, "level")
    return (1 - level) / 2, (1 + level) / 2


def bounds(sets: RandomSet, expression: str, tolerance: float) -> Floats:
    parsed = assertions.parse_expression(expression, sets.names)
    if expression in sets.names and tolerance == assertions.TOLERANCE:
        ends = sets.batch.box()[:, sets.names.index(expression)]
    else:
        batch = boundary.for_expressions(sets.batch, sets.domain, [parsed])
        ends = assertions.bounds(batch, parsed, tolerance)
    if parsed.linear is None:
        return ends
    slopes, constant = parsed.linear
    low, high = np.add(sets.domain.reach(slopes), constant).tolist()
    if np.isinf([low, high]).all():
        return np.array(ends)
    scale = 0.0  # stands for the width of sets that are unbounded
    if isinstance(sets.batch, Batch) and not sets.weighting.is_exact and np.isinf(ends).any():
        scale = float(boundary.typical_sizes(sets.batch.pieces) @ np.abs(slopes))

    def within(ends: Floats, widths: Floats) -> Floats:
        widths = np.broadcast_to(np.where(np.isfinite(widths), widths, scale), ends.shape)
        return boundary.within(ends, low, high, widths)

    found = within(ends, ends[:, 1:] - ends[:, :1])
    if not isinstance(sets.batch, Batch) or sets.batch.starts is None:
        return found
    # A union can span many powers of ten, and an end is rounded only as its own piece is.
    if len(moved := np.flatnonzero((found != ends).any(axis=1))):
        found[moved] = within(ends[moved], boundary.outer_widths(sets.batch.take(moved), slopes))
    return found


def masses(sets: RandomSet, assertion: Any, on: Sequence[str] | None, tolerance: float) -> Masses:
    parsed = assertions.parse_assertion(assertion, sets.names, on)
    verdicts = assertions.decide(sets.inner, parsed, tolerance)
    undecided = verdicts == UNDECIDED
    kinds = [verdicts == INSIDE, verdicts == OUTSIDE, (verdicts == STRADDLES) | undecided]
    shares, errors = sets.weighting.shares(np.stack([*kinds, verdicts == EMPTY, undecided]))
    belief, disbelief, dont_know, empty, unresolved = shares.tolist()
    return Masses(belief, disbelief, dont_know, empty, unresolved, tuple(errors[:3].tolist()))


def coarsen(sets: RandomSet, labels: Mapping[Any, Any], on: Sequence[str] | None) -> MassFunction:
    if not isinstance(labels, Mapping) or not labels:
        raise TypeError("labels must be a dict that gives each label's assertion")
    parsed = [
        assertions.parse_assertion(
            assertion, sets.names, None if isinstance(assertion, str) else on
        )
        for assertion in labels.values()
    ]
    verdicts = np.column_stack([assertions.decide(sets.inner, each) for each in parsed])
    members = (verdicts != OUTSIDE) & (verdicts != EMPTY)
    # Only a set that lies within no one label can reach outside them all.
    doubtful = np.flatnonzero(~np.isin(verdicts, (INSIDE, EMPTY)).any(axis=1) & (sets.weights > 0))
    uncovered = np.zeros(len(sets), bool)
    uncovered[doubtful] = _leaves_all(sets.inner.take(doubtful), parsed)
    advice = "add a label for the rest"
    refuse_rows(uncovered, f"labels must cover every set ({advice}), and miss part of", "the set")
    return MassFunction.from_membership(members, sets.weights, frame=list(labels))


def _leaves_all(batch: Any, parsed: Sequence[assertions.Assertion | assertions.Region]) -> Bools:
    """Which sets certainly have a point in none of the assertions."""
    regions = [each for each in parsed if isinstance(each, assertions.Region)]
    texts = [f"({each.text})" for each in parsed if isinstance(each, assertions.Assertion)]
    names = parsed[0].names
    union: Any = " or ".join(texts)
    if regions:
        import shapely

        if texts:
            batch = assertions.restricted(
                batch, assertions.parse_assertion(f"not ({union})", names)
            )
        # A geometry with a precision grid would round the others to it.
        shapes = shapely.set_precision([region.geometry for region in regions], 0)
        union = replace(regions[0], geometry=shapely.union_all(shapes))
    verdicts = assertions.decide(batch, assertions.parse_assertion(union, names))
    return np.isin(verdicts, (OUTSIDE, STRADDLES))


def cdf(sets: RandomSet, expression: str, x: ArrayLike) -> Range:
    points = as_floats(x, "x", finite=False)
    sets = sets.normalize()
    parsed = assertions.parse_expression(expression, sets.names)
    ends = np.array(assertions.bounds(sets.inner, parsed))
    _settle_ties(sets, parsed.text, ends, np.unique(points[np.isfinite(points)]))
    np.maximum(ends, -np.finfo(float).max, out=ends)  # no set holds the value -inf itself
    (upper, upper_se), (lower, lower_se) = (sets.weighting.cdf(end, points) for end in ends.T)
    return Range(lower, upper, (lower_se, upper_se))


def _settle_ties(sets: RandomSet, text: str, ends: Floats, points: Floats) -> None:
    """Move ends that are within rounding of a point to the side on which `masses` puts them."""
    if not len(points):
        return
    width = np.nan_to_num(ends[:, 1] - ends[:, 0], posinf=0, neginf=0)
    term = assertions.quote(text) if text in sets.names else f"({text})"
    for side, end in enumerate(ends.T):
        nearest = points[np.searchsorted(points[:-1] / 2 + points[1:] / 2, end)]
        rounding = assertions.TOLERANCE * width + 16 * np.spacing(np.abs(nearest))
        doubtful = np.abs(end - nearest) <= rounding
        if type(sets.inner) is Batch:  # a closed set holds its end
            doubtful &= end != nearest
        tied = np.flatnonzero(doubtful)
        tied = tied[np.argsort(nearest[tied], kind="stable")]
        values, starts = np.unique(nearest[tied], return_index=True)
        for point, rows in zip(values.tolist(), np.split(tied, starts)[1:], strict=True):
            at_most = assertions.parse_assertion(f"{term} <= {point!r}", sets.names)
            verdicts = assertions.decide(sets.inner.take(rows), at_most)
            below = verdicts == INSIDE if side else verdicts != OUTSIDE
            end[rows] = np.where(below, point, np.nextafter(point, np.inf))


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
