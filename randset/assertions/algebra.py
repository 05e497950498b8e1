"""Unions, products and set-by-set maps of batches that may be lazy. No shape is needed for them."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import reduce

import numpy as np

from randset import geometry
from randset._typing import Floats
from randset.assertions import parts, tree
from randset.assertions.cover import NoCover
from randset.assertions.lazy import LazyBatch, axis_names
from randset.assertions.parser import ParseError
from randset.assertions.view import View, with_values
from randset.assertions.writing import as_text
from randset.geometry import Batch
from randset.geometry.arrays import as_rows


def unite(a: Batch | LazyBatch, b: Batch | LazyBatch) -> Batch | LazyBatch:
    """``a[i] ∪ b[i]`` for each i."""
    if isinstance(a, Batch) and isinstance(b, Batch):
        return geometry.unite(a, b)
    return assembled(lambda left, right: [*left, *right], [a, b], "a union")


def concatenate(a: Batch | LazyBatch, b: Batch | LazyBatch) -> Batch | LazyBatch:
    """The sets of both, end to end."""
    if isinstance(a, Batch) and isinstance(b, Batch):
        return Batch.concatenate([a, b])

    def padded(view: View, before: int, after: int) -> View:
        starts = np.pad(view.source.piece_starts, (before, after), mode="edge")
        return replace(view, source=Batch(view.source.pieces, starts))

    def both(left: Sequence[View], right: Sequence[View]) -> list[View]:
        return [padded(v, 0, len(b)) for v in left] + [padded(w, len(a), 0) for w in right]

    return assembled(both, [a, b], "adding a set")


def product(a: Batch | LazyBatch, b: Batch | LazyBatch) -> Batch | LazyBatch:
    """``a[i] × b[i]`` for each i."""
    if isinstance(a, Batch) and isinstance(b, Batch):
        return geometry.product(a, b)

    def beside(v: View, w: View) -> View:
        moved = [tree.parameter(v.source.dim + k) for k in range(w.source.dim)]
        condition, *axes = (tree.substitute(node, moved) for node in (w.condition, *w.axes))
        both = tree.connect("and", [v.condition, condition])
        return View(geometry.product(v.source, w.source), both, (*v.axes, *axes))

    return assembled(
        lambda left, right: [beside(v, w) for v in left for w in right], [a, b], "joint"
    )


def mapped_each(batch: LazyBatch, matrices: Floats, shifts: Floats) -> Batch | LazyBatch:
    """Set i's image under ``matrices[i] @ x + shifts[i]``. Either may be shared."""
    matrices = as_rows(matrices, "matrix", len(batch), batch.dim)
    shape = len(batch), matrices.shape[-2]
    if not shape[1] or shifts.shape not in ((), shape[1:], shape):
        raise ValueError(f"shift has shape {shifts.shape}, and matrix has {shape[1]} rows")
    matrices = np.broadcast_to(matrices, (*shape, batch.dim))
    shifts = np.broadcast_to(shifts, shape)

    def image(view: View) -> View:
        source, width = view.source, view.source.dim
        matrix, shift = matrices[source.owners], shifts[source.owners]
        count, dim = shift.shape
        if view.linear is None:  # the coefficients become coordinates
            values = np.concatenate([matrix, shift[..., None]], axis=2)
            source, rows = with_values(source, values)
            return View(source, view.condition, tuple(map(view.affine, rows)))
        slopes, constants = view.linear
        kept = np.broadcast_to(np.eye(width), (count, width, width))
        moves = np.pad(shift + matrix @ constants, [(0, 0), (width, 0)])
        graph = source.linear_map(np.concatenate([kept, matrix @ slopes], axis=1), moves)
        return View(graph, view.condition, tuple(map(tree.parameter, range(width, width + dim))))

    found = assembled(lambda views: map(image, views), [batch], "a map for each set")
    return found.plainest() if isinstance(found, LazyBatch) else found


def assembled(
    operation: Callable[..., Iterable[View]], batches: Sequence[Batch | LazyBatch], purpose: str
) -> Batch | LazyBatch:
    """The unions of the views that ``operation`` makes of each batch's views.

    If their formula is too long to keep, it works on the batches' covers instead.
    """
    try:
        return _as_batch(list(operation(*map(closed_views, batches))))
    except ParseError:
        covers = [b.covered(purpose) if isinstance(b, LazyBatch) else b for b in batches]
        return _as_batch(list(operation(*map(closed_views, covers))))


def flattened(batch: Batch | LazyBatch) -> Batch | LazyBatch:
    """Polygons around images under a non-linear map, where there are some.

    Unlike a condition, such a map leaves no way to the shapes of a product or an intersection.
    """
    if isinstance(batch, LazyBatch) and batch.dim <= 2 and not all(v.linear for v in batch.views):
        with contextlib.suppress(NoCover):
            return batch.covered("")
    return batch


def closed_views(batch: Batch | LazyBatch) -> tuple[View, ...]:
    """A lazy batch's views. Any other is taken as geometry sees it."""
    return (
        batch.views if isinstance(batch, LazyBatch) else (View(Batch(batch.pieces, batch.starts)),)
    )


def _as_batch(views: list[View]) -> Batch | LazyBatch:
    alike: dict[tuple, list[Batch]] = {}
    for view in [view for view in views if len(view.source.pieces)] or views[:1]:
        simple = view.direct or view
        key = simple.condition, simple.outputs, simple.source.dim
        alike.setdefault(key, []).append(simple.source)
    views = [View(reduce(geometry.unite, sources), *key[:2]) for key, sources in alike.items()]
    if len(views) > parts.MAX_PARTS:
        raise ParseError(f"the sets would have over {parts.MAX_PARTS} kinds of curved parts")
    view = views[0] if len(views) == 1 else parts.switched(views)
    names = axis_names(view.source.dim)
    if len(views) > 1:
        names = (*names[:-1], parts.SWITCH)
    batch: Batch | LazyBatch = view.source
    if view.condition != tree.TRUE:
        batch = LazyBatch(batch, names, condition=as_text(view.condition, names))
    if view.outputs is not None:
        batch = LazyBatch(batch, names, tuple(as_text(node, names) for node in view.outputs))
    if isinstance(batch, LazyBatch):
        _ = batch.views  # so that text which is nested too deeply is refused now
    return batch
