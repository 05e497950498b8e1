"""Which sets hold a point, or all of a region."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from randset import geometry
from randset._typing import Bools, Floats, Ints
from randset.expressions import tree
from randset.expressions.tree import Node
from randset.geometry import Batch, OpenPieces, Pieces
from randset.geometry.tolerances import ROUGH, TOLERANCE, VERTEX_ROUNDING
from randset.sets.protocol import Sets
from randset.sets.verdicts import INSIDE
from randset.sets.view import View

#: At most this many pairs of a point and a set are held at once.
_PAIRS = 4_000_000


def holders(sets: Sets, points: Floats) -> Iterator[tuple[slice, Ints, Ints]]:
    """For one slice of the points after another: each pair of a point and a set that holds it."""
    step = int(np.clip(_PAIRS // len(sets), 1, 4096))
    for start in range(0, len(points), step):
        part = slice(start, start + step)
        yield part, *sets.holders(points[part], step * len(sets))


def covering_weight(sets: Sets, points: Floats, weights: Floats) -> Floats:
    """For each point, the total weight of the sets that hold it."""
    if sets.polyhedra is not None:
        return geometry.covering_weight(sets.polyhedra, points, weights)
    totals = np.zeros(len(points))
    for part, places, rows in holders(sets, points):
        totals[part] = np.bincount(places, weights[rows], len(totals[part]))
    return totals


def hold_region(sets: Sets, region: Batch) -> Bools:
    """Which sets hold all of a region, which is a batch of one set that is not empty."""
    points, held = np.unique(region.generators().points, axis=0), np.zeros(len(sets), np.int64)
    points = points if region.is_closed else _own_points(region, points)
    for _, _, rows in holders(sets, points):
        held += np.bincount(rows, minlength=len(sets))
    covers = held == len(points)
    if covers.any() and geometry.dimensions(region)[0] > 0:
        box = region.box()[0]
        window = (
            box + np.diff(box).max() * np.array([-0.1, 0.1]) if np.isfinite(box).all() else None
        )
        covers[covers] = _hold_the_rest(
            sets.take(covers).outer_cover("commonality", window), region
        )
    return covers


def _own_points(region: Batch, corners: Floats) -> Floats:
    return corners[geometry.covering_weight(region, corners, [1.0]) > 0]


def _hold_the_rest(batch: Batch, region: Batch) -> Bools:
    """Which of these sets, which hold the corners that a region has, hold all of it."""
    corners, closure = region.generators(), batch.closure
    covers = np.ones(len(batch), bool)
    for point in () if region.is_closed else np.unique(corners.points, axis=0):
        covers[covers] = geometry.contains(closure.take(covers), point)
    for ray in np.unique(corners.rays, axis=0):
        covers[covers] = _runs_along(closure.take(covers), ray)
    # That settles it for a closed convex set. A union may have a gap between the corners.
    unions = np.flatnonzero(covers & (np.diff(batch.piece_starts) > 1))
    if len(unions):
        covers[unions] = _fills(closure.take(unions), region.closure)
    for row in _may_lack_points(batch, region, np.flatnonzero(covers)):
        covers[row] = View(region).verdicts(_as_tree(batch.take([row]).pieces), TOLERANCE) == INSIDE
    return covers


def _may_lack_points(batch: Batch, region: Batch, rows: Ints) -> Ints:
    """Those of these sets that have a missing face which meets the region."""
    some = batch.take(rows)
    if not isinstance(some.pieces, OpenPieces):
        return rows[:0]
    faces, pieces = some.pieces.missing_faces()
    return rows[
        np.unique(some.owners[pieces[geometry.meeting_pairs(Batch(faces), region.closure)[0]]])
    ]


def _as_tree(pieces: Pieces) -> Node:
    """The assertion that a point is in one of the pieces."""
    sides, cases = pieces.halfspaces(), []
    assert sides.spans is not None and sides.anchors is not None
    for piece, (start, stop) in enumerate(sides.spans):
        normals, strict = sides.normals[start:stop], pieces.strict_rows[piece, :, :-1]
        strict = strict[strict.any(axis=1)]
        offsets = sides.offsets[start:stop] + normals @ sides.anchors[piece]
        faces = pieces.take([piece]).support(strict)[0] if len(strict) else ()
        within = [tree.compare(">=", form) for form in map(tree.affine, -normals, offsets)]
        within += [tree.compare(">", form) for form in map(tree.affine, -strict, faces)]
        cases.append(tree.connect("and", within))
    return tree.connect("or", cases)


def _runs_along(batch: Batch, ray: Floats) -> Bools:
    """Which sets have a piece that goes on for ever in this direction."""
    if not len(batch):
        return np.zeros(0, bool)
    sides = batch.pieces.halfspaces()
    assert sides.spans is not None
    blocks = sides.normals @ ray > VERTEX_ROUNDING * (np.abs(sides.normals) @ np.abs(ray))
    blocked = np.append(0, np.cumsum(blocks))[sides.spans]
    return batch.reduce(np.logical_or, blocked[:, 0] == blocked[:, 1], False)


def _fills(unions: Batch, region: Batch) -> Bools:
    """Which unions cover each piece of the region, by volume in that piece's own dimension."""
    if not np.isfinite(region.box()).all():  # beyond all the corners, only directions matter
        corners = np.vstack([unions.generators().points, region.generators().points])
        margin = np.ptp(corners, axis=0) + np.abs(corners).max(axis=0) * ROUGH
        margin = np.where(margin > 0, margin, 1)
        limits = np.append(corners.max(axis=0) + margin, margin - corners.min(axis=0))
        region = region.clip(np.vstack([np.eye(region.dim), -np.eye(region.dim)]), limits)
    pieces = Batch(region.pieces)
    dims, volumes = geometry.dimensions(pieces), geometry.volumes(pieces)
    covers = np.ones(len(unions), bool)
    for piece in np.flatnonzero(dims > 0):
        if covers.any():
            shared = geometry.intersect(
                pieces.take(np.full(covers.sum(), piece)), unions.take(covers)
            )
            covers[covers] = (
                geometry.volumes(shared, dims[piece]) >= (1 - TOLERANCE) * volumes[piece]
            )
    return covers
