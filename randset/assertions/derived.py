"""New sets from old by a map or a condition, in the most explicit form that is right."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from randset._checks import refuse_rows
from randset.assertions import regions, rewrite, tree, view
from randset.assertions.language import Assertion, Expression, Region, check_names
from randset.assertions.lazy import LazyBatch, OutlinedBatch, outlined
from randset.assertions.tree import Node
from randset.assertions.verdicts import LEAVES, MAY_LEAVE, MAY_MEET, MEETS, Codes
from randset.assertions.view import TOLERANCE
from randset.geometry import Batch, IntervalPieces, Pieces

#: A linear condition with more convex cases than this is applied lazily.
MAX_CASES = 256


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
    lazy = LazyBatch.of(batch, expressions[0].names, [e.text for e in expressions])
    if isinstance(batch, Batch) and len(expressions) == 1:
        image = _intervals(batch, expressions[0], tolerance)
        return lazy if image is None else outlined(image, lazy)
    return lazy


def restricted(batch: Batch | LazyBatch, assertion: Assertion | Region) -> Batch | LazyBatch:
    """Each set's part in which the assertion holds, which may be empty.

    Linear conditions and regions leave polyhedra. Others stay lazy.
    """
    check_names(assertion.names, batch.dim)
    lazy = LazyBatch.where(batch, assertion)
    if isinstance(batch, LazyBatch):
        return lazy
    if isinstance(assertion, Region):
        cases, is_closed = regions.convex_cases(assertion), True
        closure = _parts(batch, cases, regions.findings(batch.pieces, assertion))
    else:
        linear = rewrite.linearised(assertion.node, MAX_CASES)
        is_closed = all(part.op in (">=", "==") for part in rewrite.comparisons(linear))
        if (found := _where(batch, linear)) is None:
            return lazy
        closure = found
    if not isinstance(batch, OutlinedBatch):
        return closure if is_closed else outlined(closure, lazy)
    # Two closures can touch where the sets themselves do not.
    is_kept = ~lazy.is_empty[closure.owners]
    kept = Batch.from_owners(closure.pieces.take(is_kept), closure.owners[is_kept], len(closure))
    return outlined(kept, lazy)


def _where(batch: Batch, linear: Node) -> Batch | None:
    """The closure of each set's part where an assertion holds, if it has few linear cases."""
    cases = rewrite.convex_cases(linear, MAX_CASES)
    if cases is None:
        return None
    return _parts(batch, cases, view.findings(batch.pieces, linear, tree.TRUE, TOLERANCE))


def _parts(batch: Batch, cases: list[list[Node]], findings: Codes) -> Batch:
    """Pieces that never leave the cases stay whole; those that straddle are cut by each."""
    meets, leaves = (findings & flags != 0 for flags in (MEETS | MAY_MEET, LEAVES | MAY_LEAVE))
    whole, straddling = np.flatnonzero(meets & ~leaves), np.flatnonzero(meets & leaves)
    parts, sources = [batch.pieces.take(whole)], [whole]
    pieces = batch.pieces.take(straddling)
    for case in cases if len(straddling) else ():
        found = view.findings(pieces, tree.connect("and", case), tree.TRUE, TOLERANCE)
        met = np.flatnonzero(found & (MEETS | MAY_MEET))
        if len(met):
            part = _clipped(pieces.take(met), case)
            parts.append(part.pieces)
            sources.append(straddling[met][part.owners])
    owners = batch.owners[np.concatenate(sources)]
    return Batch.from_owners(Pieces.concatenate(parts), owners, len(batch))


def _clipped(pieces: Pieces, case: list[Node]) -> Batch:
    sides = [part.args[0] for part in case]
    sides += [tree.negative(part.args[0]) for part in case if part.op == "=="]
    slopes, constants = zip(*(tree.coefficients(side, pieces.dim) for side in sides), strict=True)
    return pieces.clip(np.negative(slopes), constants)


def _intervals(batch: Batch, expression: Expression, tolerance: float) -> Batch | None:
    """A continuous image of a convex piece is an interval, so cut the pieces at the poles first."""
    poles = rewrite.denominators(expression.node)
    straight = [tree.compare("!=", pole) for pole in poles if pole.is_linear]
    parts = _where(batch, tree.connect("and", straight)) if straight else batch
    if parts is None:
        return None
    ends = view.ranges(parts.pieces, expression.node, tree.TRUE, tolerance)
    if len(straight) < len(poles) and np.isinf(ends).any():
        return None
    has_value = (ends[:, 0] <= ends[:, 1]) & (ends[:, 0] < np.inf) & (ends[:, 1] > -np.inf)
    pieces = IntervalPieces.from_bounds(ends[has_value])
    image = Batch.from_owners(pieces, parts.owners[has_value], len(batch))
    refuse_rows(image.is_empty & ~batch.is_empty, repr(expression.text), "has no value on the set")
    return image
