"""Sets of probabilities of ordered categories, whose cumulative sums each lie in a gap."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from randset._checks import refuse_rows
from randset._typing import Floats, Ints
from randset.geometry.arrays import check_array, check_starts
from randset.geometry.compact import CompactPieces, in_simplex
from randset.geometry.pieces import Pieces
from randset.geometry.polyhedra import PolyhedronPieces
from randset.geometry.ragged import owners_of


@dataclass(frozen=True, eq=False, repr=False)
class GapPieces(CompactPieces):
    """The probability ``widths[:, g]`` may be shared in any way among the categories from
    ``spans[g]`` to ``spans[g + 1]``, inclusive. The origin gives all of it to the last."""

    origins: Floats
    widths: Floats
    spans: Ints

    def check(self) -> None:
        check_array(self.origins, "origins", (None, None))
        check_starts(self.spans, None, self.dim - 1, least=1)
        check_array(self.widths, "widths", (len(self), len(self.spans) - 1))
        if self.dim < 2 or not in_simplex(self.origins):
            raise ValueError("origins must be probabilities of two categories or more")
        refuse_rows(self.widths < 0, "widths", "is negative")

    @cached_property
    def _local_box(self) -> Floats:
        box = np.zeros((len(self), self.dim, 2))
        box[:, self.spans[1:], 0] = -self.widths
        box[:, :-1, 1] = self.widths[:, owners_of(self.spans)]
        np.minimum(box[..., 1], 1 - self.origins, out=box[..., 1])
        box.flags.writeable = False
        return box

    def _local_support(self, directions: Floats) -> Floats:
        best = np.maximum.reduceat(directions[..., :-1], self.spans[:-1], axis=-1)
        gains = np.maximum(best - directions[..., self.spans[1:]], 0)
        return (gains @ self.widths[..., None])[..., 0]

    def _written_out(self) -> PolyhedronPieces:
        """z[k] is what category k takes from the gap that follows it."""
        cuts, gap = self.dim - 1, owners_of(self.spans)
        basis = np.eye(self.dim, cuts)
        basis[self.spans[1:][gap], np.arange(cuts)] = -1
        normals = np.vstack([-np.eye(cuts), gap == np.arange(len(self.spans) - 1)[:, None]])
        slacks = np.hstack([np.zeros((len(self), cuts)), self.widths])
        starts = len(normals) * np.arange(len(self) + 1)
        return PolyhedronPieces(
            self.origins, basis, starts, np.tile(normals, (len(self), 1)), slacks.ravel()
        )

    def _take(self, index: Ints) -> GapPieces:
        return GapPieces(self.origins[index], self.widths[index], self.spans)

    @classmethod
    def _join(cls, parts: Sequence[GapPieces]) -> Pieces:
        if not all(np.array_equal(part.spans, parts[0].spans) for part in parts):
            return Pieces._join(parts)
        origins = np.concatenate([part.origins for part in parts])
        return cls(origins, np.concatenate([part.widths for part in parts]), parts[0].spans)
