"""Polygons around curved sets of the plane, for whatever needs shapes."""

from __future__ import annotations

import numpy as np

from randset._native import assertions as native
from randset.assertions import kernel, rewrite, tree
from randset.assertions.program import Program
from randset.assertions.view import View
from randset.geometry import Batch, PolygonPieces

#: How far the polygons may reach beyond a set, as a share of its width and of its height.
COVER_TOLERANCE = 1e-3
MAX_POLYGONS = 2_000_000


class NoCover(ValueError):
    """Curved sets that polygons cannot stand for."""


def cover(view: View, tolerance: float = COVER_TOLERANCE) -> Batch:
    """Each set of one or two dimensions as a union of convex polygons that holds it."""
    axes = view.outputs or tuple(map(tree.parameter, range(view.source.dim)))
    if len(axes) > 2:
        raise NoCover(f"they are curved and have {len(axes)} dimensions: project on two first")
    x, y = (*axes, tree.number(0))[:2]
    own = View(view.source, view.condition)
    boxes = np.stack([own.bounds(axis, tolerance) for axis in (x, y)], axis=1)
    is_filled = boxes[:, 0, 0] <= boxes[:, 0, 1]
    if (unbounded := np.flatnonzero(is_filled & np.isinf(boxes).any(axis=(1, 2)))).size:
        raise NoCover(f"they are curved and set {unbounded[0]} is unbounded: condition on a box")
    kept = np.flatnonzero(is_filled[view.source.owners])
    owners = view.source.owners[kept]
    program = Program()
    condition = program.clause(rewrite.without_equations(kernel.as_condition(view.condition)))
    steps = program.step(x), program.step(y), condition
    arrays = kernel.arrays_of(view.source.pieces.take(kept))
    found = native.cover(arrays, program.tables(), *steps, boxes[owners], tolerance, MAX_POLYGONS)
    if found is None:
        raise NoCover(
            f"their curves are too intricate for {MAX_POLYGONS:,} polygons: use fewer draws"
        )
    (pieces, ends), vertices = found[0].T, found[1]
    polygons = PolygonPieces(boxes[owners[pieces], :, 0], np.append(0, ends), vertices)
    plane = Batch.from_owners(polygons, owners[pieces], len(view.source))
    return plane if len(axes) == 2 else plane.linear_map([[1.0, 0.0]])
