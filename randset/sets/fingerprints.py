"""Numbers that show equal sets, so that their masses can be added up."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from randset.geometry.ragged import starts_of
from randset.sets.protocol import Sets

#: In more dimensions than this, listing the vertices costs more than merging saves.
_MOST_DIMENSIONS = 3


def fingerprints(sets: Sets) -> NDArray[np.uint64]:
    """A number for each set. Two agree only if their sets are equal, where that is cheap to see."""
    rng, batch = np.random.default_rng(0), sets.polyhedra
    unique = rng.integers(2**64, size=len(sets), dtype=np.uint64)
    if batch is None or batch.dim > _MOST_DIMENSIONS:
        return unique
    corners, normals = batch.generators(), batch.pieces.strict_rows[..., :-1]
    is_used = normals.any(axis=2)
    faces = normals[is_used], starts_of(is_used.sum(axis=1))[batch.piece_starts]
    prints = np.zeros(len(batch), np.uint64)
    for rows, starts in (corners.points, corners.starts), (corners.rays, corners.ray_starts), faces:
        distinct, which = np.unique(rows + 0.0, axis=0, return_inverse=True)
        codes = rng.integers(2**64, size=len(distinct), dtype=np.uint64)[which.ravel()]
        prints += np.diff(np.append(np.uint64(0), codes.cumsum())[starts])  # sums that wrap around
    return np.where(np.diff(batch.piece_starts) > 1, unique, prints)
