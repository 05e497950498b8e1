"""Each convex piece of a product as the image of a unit cube, over which a search can move."""

from __future__ import annotations

import contextlib
from dataclasses import dataclass

import numpy as np

from randset._typing import Bools, Floats, Ints
from randset.geometry.ragged import gather, owners_of
from randset.sets import Sets, factors_of

#: Sets with more pieces than this on average, or pieces with more vertices, give way to their box.
_MOST_PIECES, _MOST_VERTICES = 64, 256


@dataclass(frozen=True)
class Sides:
    """An input that ranges over an interval in each piece. It takes one axis of the cube."""

    low: Floats
    high: Floats

    width = 1

    @property
    def is_free(self) -> Bools:
        return (self.low < self.high)[None]

    def locate(self, rows: Ints, places: Floats) -> Floats:
        low, high, share = self.low.take(rows), self.high.take(rows), places[0]
        with np.errstate(invalid="ignore"):
            points = low * (1 - share) + high * share
        if not np.isfinite(points).all():  # an infinite end is approached as a tangent's is
            anchor = np.where(np.isfinite(low), low, np.where(np.isfinite(high), high, 0))
            angle = share * np.isinf(high) - (1 - share) * np.isinf(low)
            far = anchor + np.maximum(np.abs(anchor), 1) * np.tan(angle * np.pi / 2)
            points = np.where(np.isinf(low) | np.isinf(high), far, points)
        return np.minimum(np.maximum(points, low), high)[None]


@dataclass(frozen=True)
class Vertices:
    """Inputs that range over a polytope. Each axis is the weight of one of its vertices."""

    points: Floats
    starts: Ints
    counts: Ints

    @property
    def width(self) -> int:
        return int(self.counts.max())

    @property
    def is_free(self) -> Bools:
        return (np.arange(self.width)[:, None] < self.counts) & (self.counts > 1)

    def locate(self, rows: Ints, places: Floats) -> Floats:
        axes, counts = np.arange(self.width)[:, None], self.counts[rows]
        shares = places * (axes < counts)
        shares[0] += ~shares.any(axis=0)
        corners = self.points[self.starts[rows] + np.minimum(axes, counts - 1)]
        return np.einsum("vn,vnd->dn", shares / shares.sum(axis=0), corners)


class Cubes:
    """The pieces of some sets. ``owners`` gives the set of each."""

    def __init__(self, sets: Sets) -> None:
        self.owners = np.arange(len(sets))
        shapes: list[tuple[Floats | tuple[Floats, Ints], Ints]] = []
        for factor, rows in factors_of(sets.closure()):
            starts, shape = _pieces_of(factor)
            counted, pieces = gather(starts, rows[self.owners])
            kept = owners_of(counted)
            shapes = [(earlier, chosen[kept]) for earlier, chosen in shapes] + [(shape, pieces)]
            self.owners = self.owners[kept]
        self.parts: list[Sides | Vertices] = []
        for shape, pieces in shapes:
            if isinstance(shape, tuple):
                self.parts.append(Vertices(shape[0], shape[1][pieces], np.diff(shape[1])[pieces]))
            else:
                self.parts += [
                    Sides(low[pieces], high[pieces]) for low, high in shape.transpose(1, 2, 0)
                ]
        #: Which axes move the point, (axes, pieces).
        self.is_free = np.concatenate([part.is_free for part in self.parts])
        ends = np.cumsum([part.width for part in self.parts])
        self.axes = [
            slice(end - part.width, end) for part, end in zip(self.parts, ends, strict=True)
        ]

    def __len__(self) -> int:
        return len(self.owners)

    def locate(self, rows: Ints, places: Floats) -> Floats:
        """The points (inputs, n) of these pieces at places (axes, n) of the cube."""
        located = (
            p.locate(rows, places[axes]) for p, axes in zip(self.parts, self.axes, strict=True)
        )
        return np.concatenate(list(located))

    def infinite_faces(self) -> Bools:
        """Which ends of which axes are at infinity, (axes, 2, pieces)."""
        faces = np.zeros((len(self.is_free), 2, len(self)), bool)
        for part, axes in zip(self.parts, self.axes, strict=True):
            if isinstance(part, Sides):
                faces[axes] = np.isinf([part.low, part.high])
        return faces


def _pieces_of(sets: Sets) -> tuple[Ints, Floats | tuple[Floats, Ints]]:
    """The first piece of each set; and the pieces' boxes, or their vertices and first vertices."""
    with contextlib.suppress(ValueError):  # they have no cover, or too many vertices
        batch = sets.outer_cover("propagate")
        if len(batch.pieces) <= _MOST_PIECES * len(batch) or sets.polyhedra is not None:
            box = batch.pieces.box()
            if batch.dim == 1 or not np.isfinite(box).all():
                return batch.piece_starts, box
            corners = batch.pieces.generators()
            if np.diff(corners.starts).max() <= _MOST_VERTICES:
                return batch.piece_starts, (corners.points, corners.starts)
    return np.arange(len(sets) + 1), sets.box()
