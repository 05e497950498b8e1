"""Dempster's sets of probabilities, ``{p : p[l] / p[k] <= eta[k, l]}``, in O(K) numbers each."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from randset._checks import refuse_rows
from randset._native import counts as kernel
from randset._typing import Bools, Floats, Ints
from randset.geometry.arrays import as_rows, check_array
from randset.geometry.compact import BLOCK_WORK, CompactPieces, in_simplex
from randset.geometry.pieces import Pieces
from randset.geometry.polyhedra import PolyhedronPieces
from randset.geometry.ragged import starts_of
from randset.geometry.tolerances import CANCELLED

MAX_CATEGORIES = 1_000
#: Up to this many categories, the whole box costs about as much as one of its sides.
CHEAP_BOX = 128


@dataclass(frozen=True, eq=False, repr=False)
class RatioPieces(CompactPieces):
    """``eta[k, l] = origin[l] / origin[k] + E[k, l] / (origin[k] * scale[k])``.

    The origin is a vertex: E is zero along its spanning tree, where ``parents[l] == k`` (-1 at the
    root). Every other E is ``-log((b + 0.5) / 2**52)``, with b the top 52 bits of output
    ``k * K + l`` of SplitMix64 from the piece's seed. A scale of zero makes its row infinite.
    """

    origins: Floats
    scales: Floats
    parents: Ints
    seeds: Ints

    def check(self) -> None:
        check_array(self.origins, "origins", (None, None))
        check_array(self.scales, "scales", self.origins.shape)
        if not 2 <= self.dim <= MAX_CATEGORIES or not in_simplex(self.origins):
            raise ValueError(f"origins must be probabilities of 2 to {MAX_CATEGORIES} categories")
        for name, shape in (("parents", self.origins.shape), ("seeds", (len(self),))):
            array = getattr(self, name)
            if not isinstance(array, np.ndarray) or array.dtype != np.int64 or array.shape != shape:
                raise ValueError(f"{name} must be an array of int64 with shape {shape}")
        refuse_rows(
            (self.origins == 0) | (self.scales < 0), "origins or scales", "are not positive"
        )
        is_root = self.parents == -1
        stray = (self.parents < -1) | (self.parents >= self.dim)
        refuse_rows(stray.any(axis=1) | (is_root.sum(axis=1) != 1), "parents", "is not a tree")
        above = np.where(is_root, np.arange(self.dim), self.parents)
        refuse_rows(np.take_along_axis(self.scales, above, 1) == 0, "scales", "is zero at a parent")
        for _ in range(self.dim.bit_length()):
            above = np.take_along_axis(above, above, axis=1)
        refuse_rows(~np.take_along_axis(is_root, above, axis=1), "parents", "is not a tree")

    def log_support(self, directions: ArrayLike) -> Floats:
        """The largest ``direction @ log(p)`` on each piece, ``(n, q)``; ``inf`` if there is none.

        Each direction must sum to zero, as those of ratios and odds ratios do.
        """
        rows = as_rows(directions, "directions", len(self), self.dim)
        unbalanced = np.abs(rows.sum(axis=-1)) > CANCELLED * np.abs(rows).sum(axis=-1)
        refuse_rows(unbalanced, "directions", "does not sum to zero")
        return self._walk(rows, in_logs=True) + (rows @ np.log(self.origins)[..., None])[..., 0]

    def can_exceed(self, points: Floats) -> Bools:
        """Per piece and k, whether some p in it has ``p[k] / p[l] >= u[k] / u[l]`` for every l.

        ``points`` holds a positive u for each piece. One vertex has all those ratios largest.
        """
        relative, found = points / self.origins, []
        for rows in self._blocks(self.dim**3):
            excess = self._rows(rows)._filled((self.dim, self.dim), 0, kernel.tightest)
            found.append(((1 + excess) * relative[rows, :, None]).min(axis=1) >= relative[rows])
        return np.concatenate(found)

    def _filled(
        self, shape: tuple[int, ...], work: int, fill: Callable[[RatioPieces, Floats], None]
    ) -> Floats:
        """A kernel's result of this shape for each piece."""
        result = np.empty((len(self), *shape))
        for rows in self._blocks(work + 50 * self.dim**2) if result.size else ():
            fill(self._rows(rows), result[rows])
        return result

    def _rows(self, rows: slice | Ints) -> RatioPieces:
        return RatioPieces(
            *(np.ascontiguousarray(getattr(self, f.name)[rows]) for f in fields(self))
        )

    def _walk(self, directions: Floats, in_logs: bool) -> Floats:
        queries = directions.shape[-2]
        if queries > 1 and queries * self.dim**3 > 10 * BLOCK_WORK:  # too long for a single piece
            halves = np.array_split(directions, 2, axis=-2)
            return np.hstack([self._walk(half, in_logs) for half in halves])
        result = np.empty((len(self), queries))
        for rows in self._blocks((queries * self.dim + 50) * self.dim**2) if result.size else ():
            along = np.ascontiguousarray(directions[rows] if directions.ndim == 3 else directions)
            kernel.support(self._rows(rows), along, in_logs, result[rows])
        return result

    @cached_property
    def _local_box(self) -> Floats:
        box = self._filled((self.dim, 2), self.dim**3 // 4, kernel.box)
        box.flags.writeable = False
        return box

    def _local_support(self, directions: Floats) -> Floats:
        on_axes = directions.ndim == 2 and (np.count_nonzero(directions, axis=1) == 1).all()
        if on_axes and (self.dim <= CHEAP_BOX or "_local_box" in vars(self)):
            axes, slopes = np.nonzero(directions)[1], directions.sum(axis=1)
            return self._local_box[:, axes, (slopes > 0).astype(int)] * slopes
        return self._walk(directions, in_logs=False)

    def _written_out(self) -> PolyhedronPieces:
        size = self.dim
        excess, tightest = (
            self._filled((size, size), size**3, fill) for fill in (kernel.excess, kernel.tightest)
        )
        # A bound that a longer path beats is redundant. The diagonal stands for p[k] >= 0.
        needed = np.isfinite(excess) & (excess <= tightest)
        needed[:, np.arange(size), np.arange(size)] = self.scales == 0
        piece, k, other = np.nonzero(needed)
        room, at_k = excess[piece, k, other], self.origins[piece, k]
        at_other = np.where(k == other, 0, self.origins[piece, other])
        normals, rows = np.zeros((len(k), size)), np.arange(len(k))
        normals[rows, other] = at_k
        normals[rows, k] = np.where(k == other, -1, -(1 + room) * at_other)
        slacks = np.where(k == other, at_k, room * at_k * at_other)
        normals = normals[:, :-1] - normals[:, -1:]
        lengths = np.abs(normals).max(axis=1)
        basis = np.vstack([np.eye(size - 1), -np.ones(size - 1)])
        starts = starts_of(needed.sum(axis=(1, 2)))
        return PolyhedronPieces(
            self.origins, basis, starts, normals / lengths[:, None], slacks / lengths
        )

    def _take(self, index: Ints) -> RatioPieces:
        return self._rows(index)

    @classmethod
    def _join(cls, parts: Sequence[RatioPieces]) -> Pieces:
        return cls(
            *(np.concatenate([getattr(part, f.name) for part in parts]) for f in fields(cls))
        )
