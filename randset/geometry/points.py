"""Sets of one point each."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from randset._typing import Floats, Ints
from randset.geometry.arrays import apply, check_array
from randset.geometry.generators import Generators
from randset.geometry.halfspaces import Halfspaces
from randset.geometry.pieces import Pieces
from randset.geometry.polyhedra import PolyhedronPieces


@dataclass(frozen=True, eq=False, repr=False)
class PointPieces(Pieces):
    """Piece i is the point ``origins[i]``."""

    origins: Floats

    JOIN_RANK: ClassVar[int] = 0

    def check(self) -> None:
        check_array(self.origins, "origins", (None, None))

    def as_polyhedra(self) -> PolyhedronPieces:
        starts = np.zeros(len(self) + 1, np.int64)
        basis = np.zeros((self.dim, 0))
        return PolyhedronPieces(self.origins, basis, starts, np.zeros((0, 0)), np.zeros(0))

    def cut(self, halfspaces: Halfspaces) -> tuple[Pieces, Ints]:
        kept = self.as_polyhedra().cut(halfspaces)[1]
        return self._take(kept), kept

    def generators(self) -> Generators:
        starts = np.arange(len(self) + 1)
        return Generators.bounded(self.origins, starts, np.zeros_like(self.origins))

    def box(self) -> Floats:
        return np.broadcast_to(self.origins[..., None], (len(self), self.dim, 2))

    def local_box(self) -> Floats:
        return np.broadcast_to(0.0, (len(self), self.dim, 2))

    def _local_support(self, directions: Floats) -> Floats:
        return np.zeros((len(self), directions.shape[-2]))

    def _linear_map(self, matrix: Floats, shift: Floats) -> Pieces:
        return PointPieces(apply(matrix, self.origins) + shift)

    def _take(self, index: Ints) -> Pieces:
        return PointPieces(self.origins.take(index, axis=0))

    @classmethod
    def _join(cls, parts: Sequence[PointPieces]) -> Pieces:
        return cls(np.concatenate([part.origins for part in parts]))
