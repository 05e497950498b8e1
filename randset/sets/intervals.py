"""Sets of the line as plain arrays of their ends."""

from __future__ import annotations

import numpy as np

from randset._typing import Bools, Floats
from randset.geometry import Batch, IntervalPieces
from randset.geometry.arrays import read_only
from randset.sets.protocol import Polyhedral, Sets
from randset.sets.view import as_intervals


def from_intervals(ends: Floats, is_open: Bools | bool = False) -> Sets:
    """Intervals from rows of (low, high), which lack the ends at which ``is_open`` holds."""
    return Polyhedral(Batch(as_intervals(ends, is_open)))


def from_ranges(ends: Floats) -> Sets:
    """Closed intervals that keep ``ends`` as their own, with no copy and no look at their order.

    Computed ends are good to their last digit at best, so they need no origins.
    """
    if not -np.inf < ends.min() <= ends.max() < np.inf:
        return from_intervals(ends)
    pieces = IntervalPieces(np.zeros((len(ends), 1)), read_only(ends))
    vars(pieces)["_box"] = pieces.local_box()
    return Polyhedral(Batch(pieces))


def interval_ends(sets: Sets) -> tuple[Floats, Bools] | None:
    """Each set's ends, ``(n, 2)``, and which of them it lacks; None unless all are intervals.

    An empty set has the ends (inf, -inf).
    """
    batch = sets.polyhedra
    if batch is None or batch.dim > 1 or np.diff(batch.piece_starts).max(initial=0) > 1:
        return None
    normals = batch.pieces.strict_rows[..., 0]
    is_open = np.column_stack([(normals < 0).any(axis=1), (normals > 0).any(axis=1)])
    return batch.box()[:, 0], batch.reduce(np.logical_or, is_open, False)
