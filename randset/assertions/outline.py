"""The polyhedra that a view's sets fill, where they have flat sides."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from functools import reduce

import numpy as np

from randset import geometry
from randset._checks import refuse_rows
from randset._typing import Floats
from randset.assertions import rewrite, tree
from randset.assertions.tree import Node
from randset.assertions.verdicts import LEAVES, MAY_LEAVE, MAY_MEET, MEETS, Codes
from randset.assertions.view import TOLERANCE, View, as_intervals, findings, ranges
from randset.geometry import Batch, Pieces, PointPieces

#: A linear condition with more convex cases than this is applied lazily.
MAX_CASES = 256


def outline(
    views: Iterable[View], tolerance: float = TOLERANCE, *, inset: bool = False
) -> Batch | None:
    """The sets' closures, or None if they may be curved.

    With ``inset``, sides that a strict condition leaves open are moved in by a hair instead.
    """
    found = []
    for view in views:
        part = _flat(view, tolerance, inset)
        part = _points(view) if part is None else part
        if part is None:
            return None
        found.append(part)
    return reduce(geometry.unite, found)


def _flat(view: View, tolerance: float, inset: bool) -> Batch | None:
    if view.linear is None and len(view.axes) > 1:
        return None
    batch = where(view.source, view.condition, inset=inset)
    if batch is None or view.outputs is None:
        return batch
    if view.linear is None:
        return _intervals(batch, view.outputs[0], tolerance)
    return batch.linear_map(*view.linear)


def _points(view: View) -> Batch | None:
    """Single points stay points, whatever the map or the condition, if they have finite images."""
    if not isinstance(view.source.pieces, PointPieces):
        return None
    is_kept = ~View(Batch(view.source.pieces), view.condition).is_empty(TOLERANCE)
    kept = view.source.pieces.take(is_kept)
    images = np.column_stack([ranges(kept, axis, tree.TRUE, TOLERANCE)[:, 0] for axis in view.axes])
    if not np.isfinite(images).all():
        return None
    return Batch.from_owners(PointPieces(images), view.source.owners[is_kept], len(view.source))


def open_sides(condition: Node) -> list[Node]:
    """The strict comparisons of a condition, in linear terms if possible."""
    parts = rewrite.comparisons(rewrite.linearised(condition, MAX_CASES))
    return [part for part in parts if part.op in (">", "!=")]


def where(batch: Batch, condition: Node, *, inset: bool = False) -> Batch | None:
    """Each set's part where a condition holds, if that has few linear cases."""
    if condition == tree.TRUE:
        return batch
    linear = rewrite.linearised(condition, MAX_CASES)
    cases = rewrite.convex_cases(linear, MAX_CASES)
    if cases is None:
        return None
    found = findings(batch.pieces, linear, tree.TRUE, TOLERANCE)
    return parts_in(batch, cases, found, open_sides(condition) if inset else ())


def parts_in(
    batch: Batch, cases: list[list[Node]], found: Codes, inset: Collection[Node] = ()
) -> Batch:
    """Pieces that never leave the cases stay whole; those that straddle are cut by each."""
    meets, leaves = (found & flags != 0 for flags in (MEETS | MAY_MEET, LEAVES | MAY_LEAVE))
    whole, straddling = np.flatnonzero(meets & ~leaves), np.flatnonzero(meets & leaves)
    parts, sources = [batch.pieces.take(whole)], [whole]
    pieces = batch.pieces.take(straddling)
    for case in cases if len(straddling) else ():
        found = findings(pieces, tree.connect("and", case), tree.TRUE, TOLERANCE)
        met = np.flatnonzero(found & (MEETS | MAY_MEET))
        if len(met):
            part = _clipped(pieces.take(met), case, inset)
            parts.append(part.pieces)
            sources.append(straddling[met][part.owners])
    owners = batch.owners[np.concatenate(sources)]
    return Batch.from_owners(Pieces.concatenate(parts), owners, len(batch))


def _clipped(pieces: Pieces, case: list[Node], inset: Collection[Node]) -> Batch:
    sides = [part.args[0] for part in case]
    sides += [tree.negative(part.args[0]) for part in case if part.op == "=="]
    slopes, constants = zip(*(tree.coefficients(side, pieces.dim) for side in sides), strict=True)
    closed = pieces.clip(np.negative(slopes), constants)
    moved = [part.args[0] for part in case if part in inset]
    if not moved:
        return closed
    slopes, constants = zip(*(tree.coefficients(side, pieces.dim) for side in moved), strict=True)
    hairs = np.column_stack([_hair(closed.pieces, side) for side in moved])
    return closed.clip(np.negative(slopes), np.subtract(constants, hairs))


def _hair(pieces: Pieces, side: Node) -> Floats:
    """Far above the rounding of ``side``, and far below its spread on each piece."""
    slopes, constant = tree.coefficients(side, pieces.dim)
    spread = ranges(pieces, side, tree.TRUE, TOLERANCE)[:, 1].clip(0)
    size = np.abs(pieces.origins) @ np.abs(slopes) + abs(constant)
    spread = np.where(np.isfinite(spread), spread, np.where(size > 0, size, 1.0))
    return np.minimum(np.sqrt(np.spacing(size + spread) * spread), spread / 4)


def _intervals(batch: Batch, expression: Node, tolerance: float) -> Batch | None:
    """A continuous image of a convex piece is an interval, so cut the pieces at the poles first."""
    poles = rewrite.denominators(expression)
    straight = [tree.compare("!=", pole) for pole in poles if pole.is_linear]
    parts = where(batch, tree.connect("and", straight))
    if parts is None:
        return None
    ends = ranges(parts.pieces, expression, tree.TRUE, tolerance)
    if len(straight) < len(poles) and np.isinf(ends).any():
        return None
    has_value = ends[:, 0] <= ends[:, 1]
    image = Batch.from_owners(as_intervals(ends[has_value]), parts.owners[has_value], len(batch))
    refuse_rows(image.is_empty & ~batch.is_empty, "the map", "has no value on the set")
    return image
