"""Expressions and assertions, put to each set of a bare batch of `randset.geometry`."""

from __future__ import annotations

from collections.abc import Sequence

from numpy.typing import ArrayLike

from randset._typing import Bools, Floats
from randset.expressions import (
    Assertion,
    Expression,
    ParseError,
    Region,
    parse_assertion,
    parse_expression,
    quote,
)
from randset.expressions.language import as_points
from randset.geometry import Batch, PointPieces
from randset.geometry.tolerances import TOLERANCE
from randset.sets import EMPTY, INSIDE, OUTSIDE, STRADDLES, UNDECIDED, Sets, as_sets
from randset.sets.protocol import as_batch
from randset.sets.verdicts import Codes

__all__ = [
    "EMPTY",
    "INSIDE",
    "OUTSIDE",
    "STRADDLES",
    "UNDECIDED",
    "Assertion",
    "Expression",
    "ParseError",
    "Region",
    "bounds",
    "decide",
    "holds",
    "mapped",
    "parse_assertion",
    "parse_expression",
    "quote",
    "restricted",
]


def bounds(batch: Batch | Sets, expression: Expression, tolerance: float = TOLERANCE) -> Floats:
    """The least and the greatest value on each set; never too narrow, and never NaN.

    Parameters
    ----------
    batch : Batch or Sets
        The sets.
    expression : Expression
        From `parse_expression`. Points where it has no value are left out.
    tolerance : float
        The share of its range on a set to which a non-linear expression is enclosed.

    Returns
    -------
    numpy.ndarray
        A row of (low, high) for each set: (-inf, inf) if it has no value, (inf, -inf) if empty.

    Examples
    --------
    >>> from randset.geometry import IntervalPieces
    >>> sets = Batch(IntervalPieces.from_bounds([[-1, 2]]))
    >>> bounds(sets, parse_expression("x**2", ["x"]))
    array([[0., 4.]])
    """
    return _over(expression.names, batch).bounds(expression.node, tolerance)


def decide(
    batch: Batch | Sets, assertion: Assertion | Region, tolerance: float = TOLERANCE
) -> Codes:
    """Where each set, as a whole, lies against an assertion.

    Parameters
    ----------
    batch : Batch or Sets
        The sets.
    assertion : Assertion or Region
        From `parse_assertion`.
    tolerance : float
        How far a non-linear assertion is refined before a set is left undecided.

    Returns
    -------
    numpy.ndarray
        INSIDE, OUTSIDE, STRADDLES, UNDECIDED or EMPTY for each set.

    Examples
    --------
    >>> from randset.geometry import IntervalPieces
    >>> sets = Batch(IntervalPieces.from_bounds([[0, 1], [1, 2]]))
    >>> decide(sets, parse_assertion("x <= 1", ["x"])).tolist() == [INSIDE, STRADDLES]
    True
    """
    return _over(assertion.names, batch).decide(assertion, tolerance)


def holds(assertion: Assertion | Region, points: ArrayLike) -> Bools:
    """Whether an assertion is true at each of some points.

    Parameters
    ----------
    assertion : Assertion or Region
        From `parse_assertion`.
    points : array_like
        A row for each point, and a column for each name.

    Returns
    -------
    numpy.ndarray
        A boolean for each point, which is false where the assertion has no value.

    Examples
    --------
    >>> holds(parse_assertion("log(x) < 1", ["x"]), [-1, 2, 3])
    array([False,  True, False])
    """
    array = as_points(points, len(assertion.names), finite=True)
    return decide(Batch(PointPieces(array)), assertion) == INSIDE


def mapped(
    batch: Batch | Sets, expressions: Sequence[Expression], tolerance: float = TOLERANCE
) -> Batch | Sets:
    """The image of each set under expressions, which give its new coordinates.

    Parameters
    ----------
    batch : Batch or Sets
        The sets.
    expressions : sequence of Expression
        From `parse_expression`.
    tolerance : float
        The share of its length to which an image under one non-linear expression is enclosed.

    Returns
    -------
    Batch or Sets
        A batch after a linear map or a map to one coordinate, and otherwise curved sets.
    """
    for expression in expressions:
        _over(expression.names, batch)
    return as_batch(as_sets(batch).map([each.node for each in expressions], tolerance))


def restricted(batch: Batch | Sets, assertion: Assertion | Region) -> Batch | Sets:
    """Each set's part in which an assertion holds, which may be empty.

    Parameters
    ----------
    batch : Batch or Sets
        The sets.
    assertion : Assertion or Region
        From `parse_assertion`.

    Returns
    -------
    Batch or Sets
        A batch after a linear condition or a region, and otherwise curved sets.
    """
    return as_batch(_over(assertion.names, batch).restrict(assertion))


def _over(names: Sequence[str], batch: Batch | Sets) -> Sets:
    if len(names) != batch.dim:
        listed = ", ".join(names)
        raise ValueError(f"the sets have {batch.dim} dimensions, but the names are {listed}")
    return as_sets(batch)
