"""One set of a batch, for looking at."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from randset._typing import Floats

if TYPE_CHECKING:
    from randset.geometry.batch import Batch


class Listing:
    """The vertices and rays of neighbouring sets, found together when the first is asked for."""

    def __init__(self, batch: Batch) -> None:
        self.batch = batch

    @cached_property
    def arrays(self) -> list[tuple[Floats, list[int]]]:
        found, firsts = self.batch.pieces.generators(), self.batch.piece_starts
        lists = (found.points, found.starts), (found.rays, found.ray_starts)
        return [(rows, starts[firsts].tolist()) for rows, starts in lists]


class FocalSet:
    """One set. The vertices and rays of a union are those of all its `parts`."""

    __slots__ = ("_listing", "_row")

    def __init__(self, listing: Listing, row: int) -> None:
        self._listing, self._row = listing, row

    @property
    def batch(self) -> Batch:
        """This set alone."""
        return self._listing.batch.take([self._row])

    @property
    def vertices(self) -> Floats:
        """One row for each vertex; anticlockwise for a bounded convex set in the plane."""
        return self._rows(0)

    @property
    def rays(self) -> Floats:
        """The directions, of length one, that span the set's unbounded part."""
        return self._rows(1)

    @property
    def box(self) -> Floats:
        """The lowest and highest value of each coordinate, ``(dim, 2)``."""
        return self._listing.batch.box()[self._row]

    @property
    def is_empty(self) -> bool:
        starts = self._listing.batch.starts
        return starts is not None and bool(starts[self._row] == starts[self._row + 1])

    @property
    def is_bounded(self) -> bool:
        return self.is_empty or bool(np.isfinite(self.box).all())

    @property
    def parts(self) -> list[FocalSet]:
        """The convex sets whose union this is."""
        batch = self.batch
        return list(type(batch)(batch.pieces))

    def _rows(self, which: int) -> Floats:
        rows, starts = self._listing.arrays[which]
        return rows[starts[self._row] : starts[self._row + 1]].copy()

    def __repr__(self) -> str:
        if self.is_empty:
            return "<empty set>"
        return "<set within " + " × ".join(f"[{lo:g}, {hi:g}]" for lo, hi in self.box) + ">"
