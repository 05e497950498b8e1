"""The pignistic law: a set drawn by its mass, then a point drawn uniformly from that set."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from randset import assertions, geometry
from randset._checks import refuse_rows
from randset._typing import Bools, Floats, Ints, Seed
from randset.belief import questions
from randset.belief.results import Estimate
from randset.geometry import Batch

if TYPE_CHECKING:
    from randset.belief.random_set import RandomSet

#: The random points that are shared out among the sets whose answer has no closed form.
POINTS = 200_000
#: In more dimensions than this, volumes cost more than random points.
_MOST_EXACT_DIMENSIONS = 4


def probability(sets: RandomSet, assertion: Any, on: Sequence[str] | None, rng: Seed) -> Estimate:
    parsed = assertions.parse_assertion(assertion, sets.names, on)
    sets = questions.explicit(sets, "pignistic").normalize()
    verdicts = assertions.decide(sets.inner, parsed)
    shares = (verdicts == assertions.INSIDE).astype(np.float64)
    waiting = np.isin(verdicts, (assertions.STRADDLES, assertions.UNDECIDED))
    _refuse_unbounded(sets, waiting)
    dims = np.zeros(len(sets), np.int64)
    dims[waiting] = geometry.dimensions(sets.batch.take(waiting))
    for dim in range(1, _MOST_EXACT_DIMENSIONS + 1):
        rows = np.flatnonzero(dims == dim)
        if len(rows):
            whole = sets.batch.take(rows)
            part = assertions.restricted(whole, parsed)
            if isinstance(part, Batch):
                shares[rows] = np.minimum(geometry.volumes(part, dim) / geometry.volumes(whole), 1)
                waiting[rows] = False
    rows = np.flatnonzero(waiting)
    return _with_points(sets, shares, rows, lambda points: assertions.holds(parsed, points), rng)


def expectation(sets: RandomSet, expression: str, rng: Seed) -> Estimate:
    parsed = assertions.parse_expression(expression, sets.names)
    sets = questions.explicit(sets, "pignistic").normalize()
    ends = sets.bounds(expression)
    values, varies = ends[:, 0].copy(), ends[:, 0] < ends[:, 1]
    _refuse_unbounded(sets, varies)
    rows = np.flatnonzero(varies)
    if parsed.linear is None:
        return _with_points(sets, values, rows, parsed.evaluate, rng)
    if len(rows):
        values[rows] = parsed.evaluate(geometry.centroids(sets.batch.take(rows)))
    return sets.weighting.mean(values)


def _refuse_unbounded(sets: RandomSet, needed: Bools) -> None:
    unbounded = needed & np.isinf(sets.batch.box()).any(axis=(1, 2))
    try:
        refuse_rows(unbounded, "no law is uniform on the set", "that is unbounded")
    except ValueError as error:
        raise ValueError(f"{error}; give the sets a domain=, or condition on limits") from None


def _with_points(
    sets: RandomSet, values: Floats, rows: Ints, function: Callable[[Floats], Any], rng: Seed
) -> Estimate:
    """The mean of ``values``, after filling in ``rows`` with the function's mean on those sets."""
    if not len(rows):
        return sets.weighting.mean(values)
    count = max(POINTS // len(rows), 2)
    points = geometry.uniform_points(sets.batch.take(rows), np.random.default_rng(rng), count)
    found = function(points.reshape(-1, len(sets.names))).reshape(-1, count).astype(np.float64)
    values[rows] = found.mean(axis=1)
    mean = sets.weighting.mean(values)
    # For a drawn set the points' noise is already part of the spread between draws.
    known = (sets.weighting.runs_behind[rows] == 0) & np.isfinite(values[rows])
    noise = sets.weights[rows[known]] ** 2 @ found[known].var(axis=1, ddof=1) / count
    return Estimate(mean, np.sqrt(mean.se**2 + noise))
