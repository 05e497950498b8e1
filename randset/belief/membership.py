"""The probability that the random set contains something: a point, or a whole region."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from randset import assertions, geometry
from randset._checks import as_points
from randset._typing import Bools, Floats, Ints
from randset.belief import questions, transform
from randset.geometry import Batch, PointPieces
from randset.montecarlo.results import Estimate, Estimates

if TYPE_CHECKING:
    from randset.belief.random_set import RandomSet

#: At most this many pairs of a point and a set are held at once.
_PAIRS = 4_000_000
#: A union covers a region if it holds its corners and misses no more than this share of its volume.
_SLIVER = 1e-9


def contour(sets: RandomSet, points: ArrayLike) -> Estimates:
    flat, shape = _as_points(points, sets)
    batch, weights = questions.solid(sets).inner, sets.weighting

    def tallied() -> Floats:
        found = np.zeros((2, len(flat)))
        for part, places, rows in _holders(batch, flat):
            found[:, part] = weights.tally(rows, places, len(flat[part]))
        return found.reshape(2, *shape)

    if not isinstance(batch, Batch):
        found = tallied()
        return Estimates(found[0, ...], lambda: found[1, ...])
    # Whole numbers add up without rounding.
    mass = np.ones(len(sets)) if weights.unequal is None else weights.unequal
    shares = np.minimum(geometry.covering_weight(batch, flat, mass) / mass.sum(), 1)
    return Estimates(
        shares.reshape(shape), lambda: np.zeros(shape) if weights.is_exact else tallied()[1, ...]
    )


def _as_points(points: ArrayLike, sets: RandomSet) -> tuple[Floats, tuple[int, ...]]:
    """The points as rows, and the shape in which they were laid out."""
    array = as_points(points, sets.names)
    return array.reshape(-1, len(sets.names)).copy(), array.shape[:-1]


def _holders(
    batch: Batch | assertions.LazyBatch, points: Floats
) -> Iterator[tuple[slice, Ints, Ints]]:
    """For one slice of the points after another: each pair of a point and a set that holds it."""
    step = int(np.clip(_PAIRS // len(batch), 1, 4096))
    for start in range(0, len(points), step):
        part = slice(start, start + step)
        yield part, *assertions.holders(batch, points[part], step * len(batch))


def commonality(sets: RandomSet, region: Any) -> Estimate:
    batch, wanted = questions.solid(sets).inner, _as_region(region, sets)
    if wanted.is_empty[0]:
        return Estimate(1.0)
    corners = wanted.generators()
    points, held = np.unique(corners.points, axis=0), np.zeros(len(batch), np.int64)
    for _, _, rows in _holders(batch, points):
        held += np.bincount(rows, minlength=len(batch))
    covers = held == len(points)
    if covers.any() and geometry.dimensions(wanted)[0] > 0:
        covers[covers] = _holds_the_rest(batch.take(covers), wanted)
    return sets.weighting.share(covers)


def _holds_the_rest(batch: Batch | assertions.LazyBatch, region: Batch) -> Bools:
    """Which of these sets, which hold a region's corners, hold all of it."""
    if not isinstance(batch, Batch):
        box = region.box()[0]
        window = box + np.diff(box).max() * np.array([-0.1, 0.1])
        batch = batch.covered("commonality", window if np.isfinite(box).all() else None)
    covers = np.ones(len(batch), bool)
    for ray in np.unique(region.generators().rays, axis=0):
        covers[covers] = _runs_along(batch.take(covers), ray)
    # That settles it for a convex set. A union may have a gap between the corners.
    unions = np.flatnonzero(covers & (np.diff(batch.piece_starts) > 1))
    if len(unions):
        covers[unions] = _fills(batch.take(unions), region)
    return covers


def _as_region(region: Any, sets: RandomSet) -> Batch:
    """The region as a batch of one set."""
    if isinstance(region, str) or hasattr(region, "geom_type"):
        parsed = assertions.parse_assertion(region, sets.names)
        if isinstance(parsed, assertions.Region):
            return geometry.from_shapely([region], "region")
        part = transform.vacuous(sets).derive(lambda batch: assertions.restricted(batch, parsed))
        if not isinstance(part.batch, Batch):
            raise ValueError(f"region must be a linear assertion, which {region!r} is not")
        return questions.solid(part).inner
    points = _as_points(region, sets)[0]
    return Batch(PointPieces(points), np.array([0, len(points)]))


def _runs_along(batch: Batch, ray: Floats) -> Bools:
    """Which sets have a piece that goes on for ever in this direction."""
    if not len(batch):
        return np.zeros(0, bool)
    sides = batch.pieces.halfspaces()
    assert sides.spans is not None
    blocks = sides.normals @ ray > 1e-12 * (np.abs(sides.normals) @ np.abs(ray))
    blocked = np.append(0, np.cumsum(blocks))[sides.spans]
    return batch.reduce(np.logical_or, blocked[:, 0] == blocked[:, 1], False)


def _fills(unions: Batch, region: Batch) -> Bools:
    """Which unions cover each piece of the region, by volume in that piece's own dimension."""
    if not np.isfinite(region.box()).all():  # beyond all the corners, only directions matter
        corners = np.vstack([unions.generators().points, region.generators().points])
        margin = np.ptp(corners, axis=0) + np.abs(corners).max(axis=0) * 1e-6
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
            covers[covers] = geometry.volumes(shared, dims[piece]) >= (1 - _SLIVER) * volumes[piece]
    return covers
