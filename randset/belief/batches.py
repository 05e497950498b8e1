"""Small things that the operations on random sets need from their batches."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from randset.assertions import LazyBatch
from randset.geometry import Batch

#: The most memory that the sets of a combination or a joint may take. Making them takes more.
MAX_BYTES = 1_000_000_000
#: What each pair costs beside its two sets: rows, weights and lineage.
_BYTES_A_PAIR = 48


def with_empty_set(batch: Batch | LazyBatch) -> Batch | LazyBatch:
    """The batch and one more set, which is empty."""
    if isinstance(batch, LazyBatch):
        return replace(batch, source=with_empty_set(batch.source))
    return Batch(batch.pieces, np.append(batch.piece_starts, len(batch.pieces)))


def fingerprints(batch: Batch) -> NDArray[np.uint64]:
    """A number for each set, the same for two convex ones with the same vertices and rays."""
    corners, rng = batch.generators(), np.random.default_rng(0)
    prints = np.zeros(len(batch), np.uint64)
    for rows, starts in ((corners.points, corners.starts), (corners.rays, corners.ray_starts)):
        distinct, which = np.unique(rows, axis=0, return_inverse=True)
        codes = rng.integers(2**64, size=len(distinct), dtype=np.uint64)[which.ravel()]
        prints += np.diff(np.append(np.uint64(0), codes.cumsum())[starts])  # sums that wrap around
    unions = np.diff(batch.piece_starts) > 1
    prints[unions] = rng.integers(2**64, size=unions.sum(), dtype=np.uint64)
    return prints


def refuse_too_many(pairs: float, a: Batch | LazyBatch, b: Batch | LazyBatch) -> None:
    """Raise ``ValueError`` if that many sets, each made of one from each batch, would not fit."""
    (bytes_a, pieces_a), (bytes_b, pieces_b) = _size_of_a_set(a), _size_of_a_set(b)
    needed = pairs * (_BYTES_A_PAIR + bytes_a * pieces_b + bytes_b * pieces_a)
    if needed > MAX_BYTES:
        raise ValueError(
            f"the result would have about {pairs:,.0f} sets and need {needed / 1e9:,.1f} GB of "
            f"memory, and the limit is {MAX_BYTES / 1e9:g} GB. Draw from the sources, as in "
            "sets.resample(100_000), for a Monte Carlo answer; or use fewer sets or draws"
        )


def _size_of_a_set(batch: Batch | LazyBatch) -> tuple[float, float]:
    """The bytes and the pieces of an average set."""
    while isinstance(batch, LazyBatch):
        batch = batch.source
    pieces = batch.pieces
    stored = (getattr(pieces, name) for name in getattr(pieces, "__dataclass_fields__", ()))
    size = sum(getattr(array, "nbytes", 0) for array in stored)
    return size / len(batch), max(len(pieces) / len(batch), 1)
