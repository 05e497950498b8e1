"""Small things that the operations on random sets need from their batches."""

from __future__ import annotations

import numpy as np

from randset.geometry import Batch

#: The most memory that the sets of a combination or a joint may take. Making them takes more.
MAX_BYTES = 1_000_000_000
#: What each pair costs beside its two sets: rows, weights and lineage.
_BYTES_A_PAIR = 48


def with_empty_set(batch: Batch) -> Batch:
    """The batch and one more set, which is empty."""
    return Batch(batch.pieces, np.append(batch.piece_starts, len(batch.pieces)))


def refuse_too_many(pairs: float, a: Batch, b: Batch) -> None:
    """Raise ``ValueError`` if that many sets, each made of one from each batch, would not fit."""
    (bytes_a, pieces_a), (bytes_b, pieces_b) = _size_of_a_set(a), _size_of_a_set(b)
    needed = pairs * (_BYTES_A_PAIR + bytes_a * pieces_b + bytes_b * pieces_a)
    if needed > MAX_BYTES:
        raise ValueError(
            f"the result would have about {pairs:,.0f} sets and need {needed / 1e9:.2g} GB of "
            f"memory, and the limit is {MAX_BYTES / 1e9:g} GB. Draw from the sources, as in "
            "sets.resample(100_000), for a Monte Carlo answer; or use fewer sets or draws"
        )


def _size_of_a_set(batch: Batch) -> tuple[float, float]:
    """The bytes and the pieces of an average set."""
    pieces = batch.pieces
    stored = (getattr(pieces, name) for name in getattr(pieces, "__dataclass_fields__", ()))
    size = sum(getattr(array, "nbytes", 0) for array in stored)
    return size / len(batch), max(len(pieces) / len(batch), 1)
