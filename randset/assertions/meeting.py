"""Where batches that may be lazy meet each other, or points.

Sets that the search cannot tell apart count as meeting, so no plausibility is too low.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import reduce

import numpy as np

from randset import geometry
from randset._typing import Floats, Ints
from randset.assertions import tree
from randset.assertions.algebra import assembled, closed_views
from randset.assertions.cover import NoCover
from randset.assertions.lazy import LazyBatch
from randset.assertions.parser import ParseError
from randset.assertions.view import TOLERANCE, View, with_values
from randset.geometry import Batch, Halfspaces, PointPieces, PolyhedronPieces
from randset.geometry.halfspaces import spans_of
from randset.geometry.operations import check_piece_count
from randset.geometry.pairs import distinct_keys
from randset.geometry.ragged import all_pairs, gather, owners_of

#: The most sides of a convex piece that is intersected with an image under a non-linear map.
MAX_SIDES = 64
FEW_SHAPES = 8
_PAIRS_AT_ONCE = 1 << 16


def hull(batch: Batch | LazyBatch) -> Batch:
    """Ordinary sets that hold these, and are quick to find."""
    if isinstance(batch, Batch):
        return batch
    return reduce(geometry.unite, (view.hull for view in batch.views))


def _meetable(a: Batch | LazyBatch, b: Batch | LazyBatch) -> list[Batch | LazyBatch]:
    """Both batches, one of them covered if neither is known in its own coordinates."""
    pair = [a, b]
    if any(all(view.direct for view in closed_views(batch)) for batch in pair):
        return pair
    for side, batch in enumerate(pair):
        try:
            assert isinstance(batch, LazyBatch)
            pair[side] = batch.covered("combine")
            return pair
        except NoCover:
            continue
    raise ValueError(
        "combine cannot tell in bounded time where two curved images meet, if both are unbounded "
        "or have over two dimensions: combine the sources first, and map or project afterwards"
    )


def intersect_pairs(
    a: Batch | LazyBatch, i: Ints, b: Batch | LazyBatch, j: Ints
) -> tuple[Batch | LazyBatch, Ints]:
    """Those ``a[i] ∩ b[j]`` that may not be empty, and their places in ``i``."""
    a, b = _meetable(a, b)
    if isinstance(a, Batch) and isinstance(b, Batch):
        return geometry.intersect_pairs(a, i, b, j)
    near = geometry.intersect_pairs(hull(a), i, hull(b), j)[1]

    def each_with_each(left: Sequence[View], right: Sequence[View]) -> list[View]:
        return [
            part
            for v in left
            for w in right
            for part in (_shared(v, w) if w.direct else _shared(w, v))
        ]

    shared = assembled(each_with_each, [a.take(i[near]), b.take(j[near])], "combine")
    met = np.flatnonzero(~shared.is_empty)
    return shared.take(met), near[met]


def _shared(view: View, other: View) -> list[View]:
    """Set by set, the part of ``view`` in ``other``, which is direct."""
    assert other.direct is not None
    view, other = view.direct or view, other.direct
    condition = tree.connect("and", [view.condition, view.pulled_back(other.condition)])
    if view.outputs is None:
        return [View(geometry.intersect(view.source, other.source), condition)]
    check_piece_count(int(np.diff(view.source.piece_starts) @ np.diff(other.source.piece_starts)))
    starts, i, j = all_pairs(view.source.piece_starts, other.source.piece_starts)
    source, shapes = Batch(view.source.pieces.take(i), starts), other.source.pieces
    sides = (shapes.pruned() if isinstance(shapes, PolyhedronPieces) else shapes).halfspaces()
    assert sides.spans is not None and sides.anchors is not None
    row_starts, rows = gather(np.append(sides.spans[:, 0], len(sides.offsets)), j)
    pairs, normals = owners_of(row_starts), sides.normals[rows]
    offsets = sides.offsets[rows] + (0 if sides.allowances is None else sides.allowances[rows])
    if view.linear is not None:
        slopes, constants = view.linear
        origins = source.pieces.origins
        moves = (sides.anchors[j] - constants - origins @ slopes.T)[pairs]
        offsets = offsets + (normals * moves).sum(axis=1)
        cuts = Halfspaces(normals @ slopes, offsets, spans_of(row_starts), origins)
        pieces, kept = source.pieces.cut(cuts)
        source = Batch.from_owners(pieces, source.owners[kept], len(source))
        return [View(source, condition, view.outputs)]
    most = np.diff(row_starts).max(initial=0)
    if most > MAX_SIDES:
        raise ParseError(f"a piece has over {MAX_SIDES} sides")
    offsets = offsets + (normals * sides.anchors[j][pairs]).sum(axis=1)
    values = np.tile(np.append(np.zeros(len(view.axes)), 1), (len(i), most, 1))
    sizes = np.abs(normals).max(axis=1, keepdims=True, initial=np.finfo(float).tiny)
    values[pairs, np.arange(len(rows)) - row_starts[pairs]] = (
        np.column_stack([-normals, offsets]) / sizes
    )
    return list(_within(View(source, condition, view.outputs), values))


def _within(view: View, sides: Floats) -> Iterator[View]:
    """The part of each piece whose image makes its ``sides`` (pieces, q, dim + 1) at least zero.

    A few different shapes get a view each, in which the sides are numbers and often stay linear.
    """
    shapes, which = np.unique(sides, axis=0, return_inverse=True)
    which = which.ravel() * (len(shapes) <= FEW_SHAPES)
    for shape in range(which.max(initial=0) + 1):
        source, forms = with_values(view.source.with_pieces(which == shape), sides[which == shape])
        inside = [tree.compare(">=", view.affine(form)) for form in forms]
        yield View(source, tree.connect("and", [view.condition, *inside]), view.outputs)


def holders(batch: Batch | LazyBatch, points: Floats, limit: int) -> tuple[Ints, Ints]:
    """Each pair of a point and a set that holds it, in order, of at most ``limit`` that might."""
    singles = Batch(PointPieces(points))
    if isinstance(batch, Batch):
        return geometry.meeting_pairs(singles, batch, limit)
    found = []
    for view in batch.views:
        whole, rest = view.settled
        found.append(geometry.meeting_pairs(singles, whole, limit))
        if direct := rest.direct:
            allowed = np.flatnonzero(~replace(direct, source=singles).is_empty(TOLERANCE))
            places, rows = geometry.meeting_pairs(singles.take(allowed), direct.source, limit)
            found.append((allowed[places], rows))
            continue
        places, rows = geometry.meeting_pairs(singles, rest.hull, limit)
        for start in range(0, len(rows), _PAIRS_AT_ONCE):
            at, sets = (side[start : start + _PAIRS_AT_ONCE] for side in (places, rows))
            reached = ~_at(rest, sets, points[at]).is_empty(TOLERANCE)
            found.append((at[reached], sets[reached]))
    keys = np.concatenate([i * len(batch) + j for i, j in found])
    return np.divmod(distinct_keys(keys), len(batch))


def _at(view: View, rows: Ints, points: Floats) -> View:
    """The part of each of these sets whose image is its point, to within the tolerance.

    The search can prove that a small box is reached, and stop there, as it cannot for a point.
    """
    widths = np.diff(view.hull.box()[rows])[..., 0]
    slack = TOLERANCE * np.minimum(widths, 1 + np.abs(points)) + 4 * np.spacing(np.abs(points))
    source = view.source.take(rows)
    source, ends = with_values(source, np.stack([points - slack, points + slack], 2)[source.owners])
    gaps = [
        gap
        for axis, (low, high) in zip(view.axes, ends, strict=True)
        for gap in (tree.difference(axis, low), tree.difference(high, axis))
    ]
    sides = [tree.compare(">=", gap) for gap in gaps]
    return View(source, tree.connect("and", [*sides, view.condition]))
