"""Questions put to each set of a batch."""

from __future__ import annotations

import numbers

import numpy as np
from numpy.typing import ArrayLike

from randset._typing import Bools, Floats
from randset.assertions import curved, parts, regions
from randset.assertions.derived import within_outline
from randset.assertions.language import Assertion, Expression, Region, as_points, check_names
from randset.assertions.lazy import LazyBatch, OutlinedBatch, views_of
from randset.assertions.verdicts import EMPTY, INSIDE, OUTSIDE, STRADDLES, Codes
from randset.assertions.view import TOLERANCE, View
from randset.geometry import Batch, PointPieces


def bounds(
    batch: Batch | LazyBatch, expression: Expression, tolerance: float = TOLERANCE
) -> Floats:
    """The least and the greatest value on each set, ``(n, 2)``; never too narrow, never NaN.

    Points where the expression has no value are left out. A set with no others gets
    ``(-inf, inf)``, and an empty set ``(inf, -inf)``.

    >>> from randset.assertions import parse_expression
    >>> from randset.geometry import IntervalPieces
    >>> sets = Batch(IntervalPieces.from_bounds([[-1, 2]]))
    >>> bounds(sets, parse_expression("x**2", ["x"]))
    array([[0., 4.]])
    """
    check_names(expression.names, batch.dim)
    views = [View(batch)] if isinstance(batch, Batch) and expression.linear else views_of(batch)
    return parts.bounds(views, expression.node, _as_tolerance(tolerance))


def decide(
    batch: Batch | LazyBatch, assertion: Assertion | Region, tolerance: float = TOLERANCE
) -> Codes:
    """For each set as a whole: INSIDE, OUTSIDE, STRADDLES, UNDECIDED or EMPTY.

    >>> from randset.assertions import parse_assertion
    >>> from randset.geometry import IntervalPieces
    >>> sets = Batch(IntervalPieces.from_bounds([[0, 1], [1, 2]]))
    >>> decide(sets, parse_assertion("x <= 1", ["x"])).tolist() == [INSIDE, STRADDLES]
    True
    """
    check_names(assertion.names, batch.dim)
    tolerance = _as_tolerance(tolerance)
    if not isinstance(assertion, Region):
        return parts.verdicts(view.verdicts(assertion.node, tolerance) for view in views_of(batch))
    if isinstance(batch, LazyBatch):
        return parts.verdicts(curved.verdicts(view, assertion, tolerance) for view in batch.views)
    verdicts = regions.verdicts(batch, assertion)
    if isinstance(batch, OutlinedBatch):
        # A closure may meet the region with just the side that the set itself lacks.
        across = np.flatnonzero(verdicts == STRADDLES)
        inner = regions.verdicts(within_outline(batch.take(across)), assertion)
        doubtful = across[(inner == OUTSIDE) | (inner == EMPTY)]
        if len(doubtful):
            verdicts[doubtful] = decide(batch.exact.take(doubtful), assertion, tolerance)
    return verdicts


def holds(assertion: Assertion | Region, points: ArrayLike) -> Bools:
    """Whether the assertion is true at each row of ``points``.

    >>> from randset.assertions import parse_assertion
    >>> holds(parse_assertion("log(x) < 1", ["x"]), [-1, 2, 3])
    array([False,  True, False])
    """
    array = as_points(points, len(assertion.names), finite=True)
    return decide(Batch(PointPieces(array)), assertion) == INSIDE


def _as_tolerance(tolerance: float) -> float:
    if isinstance(tolerance, bool) or not isinstance(tolerance, numbers.Real):
        raise TypeError(f"tolerance must be a number, not {tolerance!r}")
    if not 0 <= tolerance < 1:
        raise ValueError(f"tolerance must be at least 0 and below 1, not {tolerance!r}")
    return float(tolerance)
