"""Sets of the line as plain arrays of their ends."""

from __future__ import annotations

import numpy as np

from randset._typing import Bools, Floats
from randset.geometry import Batch
from randset.sets.protocol import Polyhedral, Sets
from randset.sets.view import as_intervals


def from_intervals(ends: Floats, is_open: Bools | bool = False) -> Sets:
    """Intervals from rows of (low, high), which lack the ends at which ``is_open`` holds."""
    return Polyhedral(Batch(as_intervals(ends, is_open)))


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
