"""Polytopes of many dimensions that are stored by a rule, and written out only when needed."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Iterator

import numpy as np

from randset._typing import Floats
from randset.geometry.intervals import IntervalPieces
from randset.geometry.pieces import Pieces
from randset.geometry.polyhedra import PolyhedronPieces, as_polyhedra
from randset.geometry.tolerances import TOLERANCE

#: The most numbers that the written-out rows of one collection may take.
MAX_WRITTEN = 200_000_000
#: About how many operations are done between two chances to stop.
BLOCK_WORK = 20_000_000


class CompactPieces(Pieces):
    """Pieces inside the simplex, whose rows would take O(dim^2) numbers or more each."""

    @abstractmethod
    def _written_out(self) -> PolyhedronPieces:
        """The polyhedra, with the same origins, whatever their size."""

    def as_polyhedra(self) -> PolyhedronPieces:
        return as_polyhedra(self._gathered(lambda block, _: block))

    def _blocks(self, work: int) -> Iterator[slice]:
        """Runs of pieces that take a moment, if each takes ``work`` operations."""
        size = max(BLOCK_WORK // max(work, 1), 1)
        return (slice(start, start + size) for start in range(0, max(len(self), 1), size))

    def _gathered(self, change: Callable[[PolyhedronPieces, slice], Pieces]) -> Pieces:
        """Write the pieces out a block at a time, and keep what ``change`` makes of each."""
        parts = []
        for rows in self._blocks(10 * self.dim**3):
            block = self.take(rows)
            assert isinstance(block, CompactPieces)
            parts.append(part := change(block._written_out(), rows))
            size = part.normals.size if isinstance(part, PolyhedronPieces) else 0
            if size * len(self) > MAX_WRITTEN * len(part):
                raise ValueError(
                    f"this needs the inequalities of {len(self):,} sets of {self.dim} categories, "
                    f"which would take {8e-9 * size * len(self) / len(part):.1f} GB: use fewer "
                    "draws, or ask about one or two linear expressions at a time"
                )
        return Pieces.concatenate(parts)

    def _linear_map(self, matrix: Floats, shift: Floats) -> Pieces:
        if matrix.shape[-2] == 1:
            return IntervalPieces.image(self, matrix, shift)
        shifts = np.broadcast_to(shift, (len(self), matrix.shape[-2]))
        return self._gathered(
            lambda block, rows: block.linear_map(
                matrix[rows] if matrix.ndim == 3 else matrix, shifts[rows]
            )
        )


def in_simplex(origins: Floats) -> bool:
    return bool((origins >= 0).all() and (np.abs(origins.sum(axis=1) - 1) < TOLERANCE).all())
