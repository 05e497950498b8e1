"""What rules need of a union, whose pieces may overlap or share vertices."""

from __future__ import annotations

import numpy as np

from randset._typing import Floats, Ints
from randset.geometry import Batch, Generators
from randset.geometry.ragged import owners_of, reduce_rows, starts_of
from randset.geometry.tolerances import RESOLUTION


def distinct_vertices(batch: Batch) -> Generators:
    """The vertices of bounded sets, where those that pieces share count once."""
    try:
        listed = batch.generators()
    except ValueError as too_many:
        advice = "or use rule='coordinate_ends', which needs no vertices"
        raise ValueError(f"{too_many}, {advice}") from None
    if batch.starts is None:
        return listed
    owners = owners_of(listed.starts)
    sizes = reduce_rows(np.maximum, np.abs(listed.vertices), listed.starts, 0.0)
    cells = np.rint(listed.vertices / np.where(sizes > 0, sizes, 1.0)[owners] / RESOLUTION)
    order = np.lexsort([*cells.T, owners])
    fresh = np.diff(owners, prepend=-1) > 0
    fresh[1:] |= np.diff(cells[order], axis=0).any(axis=1)
    starts = starts_of(np.bincount(owners[fresh], minlength=len(batch)))
    return Generators.bounded(listed.origins, starts, listed.vertices[order[fresh]])


def disjoint_intervals(batch: Batch) -> tuple[Floats, Ints]:
    """Sets of the line as intervals that do not meet, in order: their ends and their owners."""
    ends = batch.pieces.box()[:, 0]
    if batch.starts is None:
        return ends, batch.owners
    # Sweep each set from the left; a tie opens an interval before it closes another.
    owners, closes = np.repeat(batch.owners, 2), np.tile([False, True], len(ends))
    order = np.lexsort([closes, ends.ravel(), owners])
    places, closes = ends.ravel()[order], closes[order]
    depth = np.cumsum(np.where(closes, -1, 1))
    first, last = (depth == 1) & ~closes, depth == 0
    return np.column_stack([places[first], places[last]]), owners[first]
