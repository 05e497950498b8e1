"""The pignistic law: a set drawn by its mass, then a point drawn uniformly from that set."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from randset import assertions, geometry
from randset._checks import refuse_rows
from randset._typing import Bools, Floats, Ints, Seed
from randset.belief.weighted import WeightedSets
from randset.expressions import (
    AssertionLike,
    parse_assertion,
    parse_expression,
)
from randset.geometry import Batch
from randset.montecarlo.results import Estimate
from randset.sets import (
    INSIDE,
    STRADDLES,
    UNDECIDED,
    Polyhedral,
)

#: The random points that are shared out among the sets whose answer has no closed form.
POINTS = 200_000
#: In more dimensions than this, volumes cost more than random points.
_MOST_EXACT_DIMENSIONS = 4


def probability(
    sets: WeightedSets, assertion: AssertionLike, on: Sequence[str] | None, rng: Seed
) -> Estimate:
    parsed = parse_assertion(assertion, sets.names, on)
    sets = sets.normalize()
    verdicts = sets.focal_sets.decide(parsed)
    shares = (verdicts == INSIDE).astype(np.float64)
    waiting = np.isin(verdicts, (STRADDLES, UNDECIDED))
    rows, shapes = np.flatnonzero(waiting), _shapes(sets, waiting)
    dims, left = geometry.dimensions(shapes), np.ones(len(rows), bool)
    for dim in range(1, _MOST_EXACT_DIMENSIONS + 1):
        if (alike := dims == dim).any():
            whole = shapes.take(alike)
            part = Polyhedral(whole).restrict(parsed).polyhedra
            if part is not None:
                ratios = geometry.volumes(part, dim) / geometry.volumes(whole)
                shares[rows[alike]], left[alike] = np.minimum(ratios, 1), False
    holds = partial(assertions.holds, parsed)
    found = _with_points(sets, shares, rows[left], shapes.take(left), holds, rng)
    return Estimate(found, found.se or sets.weighting.resolution)


def expectation(sets: WeightedSets, expression: str, rng: Seed) -> Estimate:
    parsed = parse_expression(expression, sets.names)
    sets = sets.normalize()
    ends = sets.bounds(expression)
    values, varies = ends[:, 0].copy(), ends[:, 0] < ends[:, 1]
    rows, shapes = np.flatnonzero(varies), _shapes(sets, varies)
    if parsed.linear is None:
        return _with_points(sets, values, rows, shapes, parsed.evaluate, rng)
    if len(rows):
        values[rows] = parsed.evaluate(geometry.centroids(shapes))
    return sets.weighting.expectation(values)


def _shapes(sets: WeightedSets, needed: Bools) -> Batch:
    """The sets that are ``needed``, as convex pieces on which a law can be uniform."""
    unbounded = needed & np.isinf(sets.batch.box()).any(axis=(1, 2))
    try:
        refuse_rows(unbounded, "no law is uniform on the set", "that is unbounded")
    except ValueError as error:
        raise ValueError(f"{error}; give the sets a domain=, or condition on limits") from None
    return sets.closures.take(needed).outer_cover("pignistic").closure


def _with_points(
    sets: WeightedSets,
    values: Floats,
    rows: Ints,
    shapes: Batch,
    function: Callable[[Floats], Any],
    rng: Seed,
) -> Estimate:
    """The mean of ``values``, after filling in ``rows`` with the function's mean on ``shapes``."""
    if not len(rows):
        return sets.weighting.expectation(values)
    count = max(POINTS // len(rows), 2)
    points = geometry.uniform_points(shapes, np.random.default_rng(rng), count)
    found = function(points.reshape(-1, len(sets.names))).reshape(-1, count).astype(np.float64)
    values[rows] = found.mean(axis=1)
    mean = sets.weighting.expectation(values)
    # For a drawn set the points' noise is already part of the spread between draws.
    known = (sets.weighting.runs_behind[rows] == 0) & np.isfinite(values[rows])
    noise = sets.weights[rows[known]] ** 2 @ found[known].var(axis=1, ddof=1) / count
    return Estimate(mean, np.sqrt(mean.se**2 + noise))
