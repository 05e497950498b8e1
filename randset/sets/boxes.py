"""The range of an expression on boxes, from two corners wherever it is monotone."""

from __future__ import annotations

import math
from functools import reduce

import numpy as np

from randset import geometry
from randset._typing import Bools, Floats
from randset.expressions import enclosure
from randset.expressions.enclosure import Box
from randset.expressions.tree import Node
from randset.geometry import Batch
from randset.sets.view import View, as_intervals

#: Holding some parameters at an end narrows the others' slopes. It is tried this many times.
_ROUNDS = 3
#: Slopes and values are found for about this many boxes at a time, which stay in the cache.
_AT_ONCE, _VALUES_AT_ONCE = 8192, 20_000


def ranges(expression: Node, box: Box, shape: tuple[int, ...], tolerance: float) -> Floats:
    """The least and greatest value on each box, ``(n, 2)``; (-inf, inf) where there is none.

    The sides broadcast to ``shape``, whose entries are the boxes in order.
    """
    return ranges_and_poles(expression, box, shape, tolerance)[0]


def ranges_and_poles(
    expression: Node, box: Box, shape: tuple[int, ...], tolerance: float | None
) -> tuple[Floats, Bools]:
    """`ranges`, and which boxes may hold a pole or a point with no value.

    Without a tolerance nothing is searched, and the ends that would need it are NaN.
    """
    ends = np.empty((*shape, 2))
    step = max(_VALUES_AT_ONCE * shape[0] // max(math.prod(shape), 1), 1)
    for part in (slice(start, start + step) for start in range(0, shape[0], step)):
        some = {
            k: (low[part], high[part]) if low.ndim == len(shape) and len(low) > 1 else (low, high)
            for k, (low, high) in box.items()
        }
        ends[part, ..., 0], ends[part, ..., 1] = enclosure.values(expression, some)
    ends = ends.reshape(-1, 2)
    is_irregular = np.zeros(len(ends), bool)
    if np.isnan(ends.min(initial=0)):
        is_irregular = np.isnan(ends[:, 0]) | np.isnan(ends[:, 1])
    counts = enclosure.occurrences(expression)
    is_exact = max(counts.values(), default=1) == 1
    if is_exact and not is_irregular.any():
        return ends, is_irregular
    rows = np.flatnonzero(is_irregular) if is_exact else np.arange(len(ends))
    places = np.unravel_index(rows, shape)
    sides = np.array([[np.broadcast_to(end, shape)[places] for end in box[k]] for k in counts])
    expression = enclosure.renumbered(expression, list(counts))
    is_odd = is_irregular[rows]
    ends[rows[is_odd]] = _searched(expression, sides[..., is_odd], tolerance)
    ends[rows[~is_odd]] = _of_regular(expression, sides[..., ~is_odd], tolerance)
    return ends, is_irregular


def _of_regular(expression: Node, sides: Floats, tolerance: float | None) -> Floats:
    """Ranges on boxes (parameters, 2, n) on which the expression is continuous."""
    ends = np.empty((sides.shape[-1], 2))
    repeated = [k for k, count in enclosure.occurrences(expression).items() if count > 1]
    for side in (0, 1) if len(ends) else ():
        parts = np.array_split(sides, -(len(ends) // -_AT_ONCE), axis=-1)
        faces = np.concatenate([_extreme_faces(expression, p, side, repeated) for p in parts], -1)
        ends[:, side] = enclosure.values(expression, _as_box(faces))[side]
        is_open = (faces[repeated, 0] < faces[repeated, 1]).any(axis=0)
        is_open |= np.isnan(ends[:, side])
        ends[is_open, side] = _searched(expression, faces[..., is_open], tolerance)[:, side]
    is_crossed = ends[:, 0] > ends[:, 1]  # by rounding, where the expression is flat
    ends[is_crossed] = ends[is_crossed, ::-1]
    return ends


def _extreme_faces(expression: Node, sides: Floats, side: int, repeated: list[int]) -> Floats:
    """The face of each box that holds the least value, or with ``side`` 1 the greatest."""
    faces, rows = sides.copy(), np.arange(sides.shape[-1])
    forms = dict.fromkeys([enclosure.cancelled(expression), expression])
    for _ in range(_ROUNDS):
        has_moved = np.zeros(sides.shape[-1], bool)
        for form in forms:
            rows = rows[(faces[repeated, 0][:, rows] < faces[repeated, 1][:, rows]).any(axis=0)]
            if not len(rows):
                return faces
            some = faces[..., rows]
            for k, (least, most) in enclosure.slopes(form, _as_box(some)).items():
                end = np.where(least >= 0, some[k, side], some[k, 1 - side])
                moves = ((least >= 0) | (most <= 0)) & np.isfinite(end) & (some[k, 0] < some[k, 1])
                faces[k, :, rows[moves]] = end[moves, None]
                has_moved[rows[moves]] = True
        rows = rows[has_moved[rows]]
    return faces


def _as_box(sides: Floats) -> Box:
    return {k: (low, high) for k, (low, high) in enumerate(sides)}


def _searched(expression: Node, sides: Floats, tolerance: float | None) -> Floats:
    """Ranges from the compiled search, which serves any expression."""
    if tolerance is None or not sides.shape[-1]:
        return np.full((sides.shape[-1], 2), np.nan)
    boxes = reduce(geometry.product, (Batch(as_intervals(ends.T)) for ends in sides))
    return View(boxes).bounds(expression, tolerance)
