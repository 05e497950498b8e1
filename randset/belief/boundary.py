"""The rule for open faces of the domain, such as sigma = 0.

A sampled set reaches sigma = 0 exactly on bin edges, which are the thresholds that people ask about
and the points that all sets of a data set share. Those points count for bounds, but never as a
meeting or a counter-example. Cutting a hair off such sets makes every later question obey that.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np

from randset._typing import Floats
from randset.assertions import Expression
from randset.belief.domain import Domain
from randset.geometry import Batch, Pieces, PolygonPieces

#: An end this near a face, as a share of the set's size, lies on it but for rounding.
_ROUNDING = 1e-12
#: Sets nearer an open face than this share of their size are looked at closely.
_NEAR = 1e-6
#: No hair is a greater share of its set, however few digits are left to tell it by.
_THICKEST = 0.05
_ULP = np.finfo(float).eps


def trim(batch: Batch, domain: Domain, like: Batch | None = None, drawn: bool = False) -> Batch:
    """The sets, each kept a hair away from the open faces that it touches.

    A hair is the geometric mean of the set's size and the rounding in its position: far more than
    rounding, and far too little to matter. Unbounded sets take their size from ``like``, if given.
    If no set touches a face, the batch itself is returned.

    Polygons that were ``drawn`` at random have their corners on the face moved inwards instead.
    That clears a bin edge however steep the side, so a few roundings do for a hair. It also tilts
    the side, which no question can tell while sides lie at random.
    """
    for axis in np.flatnonzero(domain.open):
        for sign, limit in ((-1.0, domain.lower[axis]), (1.0, domain.upper[axis])):
            pieces = batch.pieces
            if not (np.isfinite(limit) and len(pieces)):
                continue
            if drawn and batch.starts is None and isinstance(pieces, PolygonPieces):
                lifted = pieces.lifted(sign * np.eye(2)[axis], sign * limit, _ROUNDING)
                batch = batch if lifted is pieces else Batch(lifted)
            else:
                batch = _trim_face(batch, int(axis), sign, sign * limit, like)
    return batch


def _trim_face(batch: Batch, axis: int, sign: float, limit: float, like: Batch | None) -> Batch:
    pieces = batch.pieces
    normal = sign * np.eye(batch.dim)[[axis]]
    gap = limit - pieces.support(normal)[:, 0]
    near = np.flatnonzero(gap <= _NEAR * typical_sizes(pieces, like)[axis])
    if not len(near):
        return batch
    rows = slice(None) if len(near) > len(pieces) // 2 else near
    suspects = pieces if isinstance(rows, slice) else pieces.take(rows)
    sizes = _sizes(suspects, like)
    with np.errstate(divide="ignore", invalid="ignore"):
        blurs = _ULP * (np.abs(suspects.origins) / sizes + 1)
    blurs[~(blurs < 1 / 8)] = 0  # along such an axis the set is flat
    blur = reduce(np.maximum, blurs.T)
    hairs = np.minimum(np.sqrt(blur), _THICKEST) * sizes[:, axis]
    touching = gap[rows] <= _ROUNDING * sizes[:, axis]
    if not touching.any():
        return batch
    offsets = np.full(len(pieces), np.inf)
    offsets[rows] = np.where(touching, limit - hairs, np.inf)
    # A piece that lies wholly in the face is dropped, unless nothing else is left of its set.
    in_face = offsets == limit
    if in_face.any():
        alone = batch.reduce(np.logical_and, in_face, True)[batch.owners]
        offsets[in_face] = np.where(alone[in_face], np.inf, -np.inf)
    return batch.clip(normal, offsets[:, np.newaxis])


def for_expressions(batch: Any, domain: Domain, expressions: Sequence[Expression]) -> Any:
    """The sets on which to evaluate the expressions.

    A curved set that closes in on an open face for ever ends in a ray along that face. The ray
    gives each parameter's limit, but says nothing of a product such as infinity times zero.
    """
    is_union = type(batch) is Batch and batch.starts is not None and domain.open.any()
    if not is_union or all(each.linear or len(each.used) < 2 for each in expressions):
        return batch
    box = batch.pieces.box()
    in_face = (((box[..., 1] <= domain.lower) | (box[..., 0] >= domain.upper)) & domain.open).any(1)
    return batch.with_pieces(~in_face | batch.reduce(np.logical_and, in_face, True)[batch.owners])


def outer_widths(batch: Batch, slopes: Floats) -> Floats:
    """The widths (sets, 2) along ``slopes`` of the pieces that reach lowest and highest."""
    reach = batch.pieces.support(np.stack([-slopes, slopes]))
    is_outer = reach == batch.reduce(np.maximum, reach, -np.inf)[batch.owners]
    return batch.reduce(np.maximum, np.where(is_outer, reach.sum(axis=1, keepdims=True), 0), 0)


def typical_sizes(pieces: Pieces, like: Batch | None = None) -> Floats:
    """The scale along each axis, from a few pieces, so that the others need no second pass."""
    few = pieces.take(slice(None, None, len(pieces) // 32 + 1))
    return _sizes(few, like).max(axis=0, initial=0)


def _sizes(pieces: Pieces, like: Batch | None = None) -> Floats:
    """Each piece's width along each axis; where that is infinite, the scale of its corners."""
    box = pieces.local_box()
    widths = box[..., 1] - box[..., 0]
    if np.isfinite(widths).all():
        return widths
    scales = np.abs(pieces.as_polyhedra().basis).max(axis=-1)
    if like is not None and len(like.pieces):
        typical = np.median(_sizes(like.pieces.take(slice(100))), axis=0)
        scales = np.where(typical > 0, typical, scales)
    return np.where(np.isfinite(widths), widths, scales)


def within(ends: Floats, low: float, high: float, widths: Floats) -> Floats:
    """A copy of ``ends`` (sets, 2), with those that are at a limit but for rounding put on it.

    Each end's rounding error is in proportion to its entry in ``widths``.
    """
    ends = np.array(ends)
    for column, limit, sign in ((0, low, 1), (1, high, -1)):
        if np.isfinite(limit):
            rows = np.flatnonzero(sign * (ends[:, column] - limit) <= _ROUNDING * widths[:, column])
            ends[rows] = np.clip(ends[rows], low, high)
            ends[rows, column] = limit
    return ends
