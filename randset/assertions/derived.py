"""New sets from old by a map or a condition, in the most explicit form that is right."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeVar

import numpy as np

from randset.assertions import regions
from randset.assertions.language import Assertion, Expression, Region, check_names
from randset.assertions.lazy import LazyBatch, OutlinedBatch, outlined
from randset.assertions.outline import open_sides, outline, parts_in, where
from randset.assertions.view import TOLERANCE
from randset.geometry import Batch, PointPieces

_Sets = TypeVar("_Sets", Batch, LazyBatch)


def mapped(
    batch: Batch | LazyBatch, expressions: Sequence[Expression], tolerance: float = TOLERANCE
) -> Batch | LazyBatch:
    """The image of each set under the expressions, which give its new coordinates.

    Linear images are polyhedra, and the image under one expression is a union of intervals.
    Others stay lazy.
    """
    if not expressions:
        raise ValueError("a map needs at least one expression")
    for expression in expressions:
        check_names(expression.names, batch.dim)
        if expression.node.is_number and np.isinf(expression.node.constant):
            raise ValueError(f"cannot map to {expression.text!r}, which is infinite")
    forms = [form for expression in expressions if (form := expression.linear)]
    if len(forms) == len(expressions):
        return batch.linear_map([slopes for slopes, _ in forms], [shift for _, shift in forms])
    return LazyBatch.of(batch, expressions[0].names, [e.text for e in expressions]).plainest(
        tolerance
    )


def restricted(batch: Batch | LazyBatch, assertion: Assertion | Region) -> Batch | LazyBatch:
    """Each set's part in which the assertion holds, which may be empty.

    Linear conditions and regions leave polyhedra. Others stay lazy.
    """
    check_names(assertion.names, batch.dim)
    lazy = LazyBatch.where(batch, assertion)
    if isinstance(batch, LazyBatch):
        return lazy
    if isinstance(assertion, Region):
        found = regions.findings(batch.pieces, assertion)
        closure: Batch | None = parts_in(batch, regions.convex_cases(assertion), found)
    else:
        closure = where(Batch(batch.pieces, batch.starts), assertion.node)
    if closure is None:
        return lazy.plainest() if isinstance(batch.pieces, PointPieces) else lazy
    if not isinstance(batch, OutlinedBatch):
        is_closed = isinstance(assertion, Region) or not open_sides(assertion.node)
        return closure if is_closed else outlined(closure, lazy)
    # Two closures can touch where the sets themselves do not.
    return outlined(closure.with_pieces(~lazy.is_empty[closure.owners]), lazy)


def within_outline(batch: _Sets) -> _Sets | Batch:
    """An ordinary batch that lies within the sets, for geometry that must respect open sides.

    The sides that a strict condition leaves open are moved in by about the square root of rounding.
    """
    if not isinstance(batch, OutlinedBatch):
        return batch
    views = batch.exact.views
    is_open = any(open_sides(view.condition) for view in views)
    inner = outline(views, inset=True) if is_open else None
    return Batch(batch.pieces, batch.starts) if inner is None else inner
