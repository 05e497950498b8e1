"""Intervals of the line."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from randset._checks import as_floats, refuse_rows
from randset._native.geometry import Call
from randset._typing import Floats, Ints
from randset.geometry.arrays import check_array, exact_image, exact_origins, exact_sum, power_of_two
from randset.geometry.generators import Generators
from randset.geometry.halfspaces import Halfspaces, spans_of
from randset.geometry.pieces import Pieces
from randset.geometry.polyhedra import PolyhedronPieces, compact_form
from randset.geometry.ragged import starts_of

_OUTWARDS = np.array([-1.0, 1.0])


@dataclass(frozen=True, eq=False, repr=False)
class IntervalPieces(Pieces):
    """Piece i runs from ``origins[i] + ends[i, 0]`` to ``origins[i] + ends[i, 1]``."""

    origins: Floats
    ends: Floats

    @classmethod
    def from_bounds(cls, bounds: ArrayLike, name: str = "bounds") -> IntervalPieces:
        """Intervals from rows of (low, high), which `box` gives back exactly.

        >>> IntervalPieces.from_bounds([[0.1, 0.7], [2, np.inf]]).box()[:, 0].tolist()
        [[0.1, 0.7], [2.0, inf]]
        """
        bounds = as_floats(bounds, name, finite=False)
        if bounds.ndim != 2 or bounds.shape[1] != 2:
            raise ValueError(f"{name} must be rows of (low, high), not of shape {bounds.shape}")
        _check_order(bounds, name)
        origins = exact_origins(bounds[:, :1], bounds[:, 1:])
        return cls(origins, bounds - origins)

    @classmethod
    def image(cls, pieces: Pieces, matrix: Floats, shift: Floats) -> IntervalPieces:
        """The image of any pieces under a map with one row."""
        origins, remainders = exact_image(matrix, shift, pieces.origins)
        axes = np.flatnonzero(matrix)
        if matrix.ndim == 2 and len(axes) == 1 and "_local_box" in vars(pieces):
            with np.errstate(over="ignore"):
                ends = np.sort(matrix[0, axes[0]] * pieces.local_box()[:, axes[0]], axis=1)
        else:
            ends = pieces.local_support(np.concatenate([-matrix, matrix], axis=-2)) * _OUTWARDS
            np.maximum(ends[:, 0], ends[:, 1], out=ends[:, 1])
        return cls(origins, ends + remainders)

    def check(self) -> None:
        check_array(self.origins, "origins", (None, 1))
        check_array(self.ends, "ends", (len(self), 2), finite=False)
        _check_order(self.ends, "ends")

    def as_polyhedra(self) -> PolyhedronPieces:
        finite, anchors = np.isfinite(self.ends), self._anchors()
        origins, remainders = exact_sum(self.origins, anchors)
        widths = self.ends[:, 1:] - self.ends[:, :1]
        scales = power_of_two(np.where(np.isfinite(widths), widths, 1.0))
        bounding = finite & (widths > 0)
        slacks = np.abs(self.ends - anchors) / np.where(widths > 0, scales, 1.0)
        normals = np.broadcast_to(_OUTWARDS, finite.shape)[bounding][:, None]
        starts = starts_of(bounding.sum(axis=1))
        basis = scales[:, :, None]
        return PolyhedronPieces(origins, basis, starts, normals, slacks[bounding], remainders)

    def cut(self, halfspaces: Halfspaces) -> tuple[Pieces, Ints]:
        kept, ends = Call().cut_intervals(self.origins, self.ends, halfspaces)
        return IntervalPieces(self.origins.take(kept, axis=0), ends.reshape(-1, 2)), kept

    def halfspaces(self) -> Halfspaces:
        bounding = np.isfinite(self.ends)
        normals = np.broadcast_to(_OUTWARDS, bounding.shape)[bounding]
        offsets = normals * self.ends[bounding]
        spans = spans_of(starts_of(bounding.sum(axis=1)))
        # The ends that `box` reports are rounded, and are in the interval too.
        reported = normals * (self.box()[:, 0] - self.origins)[bounding]
        allowances = np.maximum(reported - offsets, 0)
        return Halfspaces(normals[:, None], offsets, spans, self.origins, allowances)

    def generators(self) -> Generators:
        finite = np.isfinite(self.ends)
        corners = np.column_stack([self._anchors(), self.ends[:, 1]])
        distinct = np.column_stack([np.ones(len(self), bool), corners[:, 0] < corners[:, 1]])
        distinct[:, 1] &= finite[:, 1]
        return Generators(
            self.origins,
            starts_of(distinct.sum(axis=1)),
            corners[distinct][:, None],
            starts_of(2 - finite.sum(axis=1)),
            np.broadcast_to(_OUTWARDS, finite.shape)[~finite][:, None],
        )

    def local_box(self) -> Floats:
        return self.ends[:, None, :]

    def _anchors(self) -> Floats:
        """A finite local point of each interval: an end, if it has one."""
        low, high = self.ends[:, :1], self.ends[:, 1:]
        return np.where(np.isfinite(low), low, np.where(np.isfinite(high), high, 0.0))

    def _local_support(self, directions: Floats) -> Floats:
        slopes = directions[..., 0]
        reach = np.where(slopes > 0, self.ends[:, 1:], self.ends[:, :1])
        if not slopes.all():
            reach = np.where(slopes == 0, 0.0, reach)
        return reach * slopes

    def _linear_map(self, matrix: Floats, shift: Floats) -> Pieces:
        if matrix.shape[-2] == 1:
            return self.image(self, matrix, shift)
        return super()._linear_map(matrix, shift)

    def _take(self, index: Ints) -> Pieces:
        return IntervalPieces(self.origins.take(index, axis=0), self.ends.take(index, axis=0))

    @classmethod
    def _join(cls, parts: Sequence[IntervalPieces]) -> Pieces:
        origins = np.concatenate([part.origins for part in parts])
        return cls(origins, np.concatenate([part.ends for part in parts]))

    @classmethod
    def _adopt(cls, part: Pieces) -> Pieces:
        return cls(part.origins, part.local_box()[:, 0])


@compact_form(1)
def _as_intervals(pieces: Pieces, *linear_map: Floats) -> Pieces:
    """Pieces of the line, or the images of any under a matrix of one row and a shift."""
    if linear_map:
        return IntervalPieces.image(pieces, *linear_map)
    return IntervalPieces(pieces.origins, pieces.local_box()[:, 0])


def _check_order(ends: Floats, name: str) -> None:
    low, high = ends.T
    refuse_rows(low > high, name, "has its low end above its high end", ends)
    refuse_rows((low == np.inf) | (high == -np.inf), name, "holds no finite value", ends)
