"""Many sets at once, each a union of convex pieces."""

from __future__ import annotations

import operator
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from randset._typing import Bools, Floats, Index, Ints
from randset.geometry.arrays import apply, as_rows, check_starts, read_only
from randset.geometry.generators import Generators
from randset.geometry.halfspaces import Halfspaces
from randset.geometry.pieces import Pieces
from randset.geometry.ragged import (
    as_index,
    gather,
    join_starts,
    owners_of,
    reduce_rows,
    starts_of,
)

#: How many sets share one computation of their vertices while a batch is iterated.
_LISTED_TOGETHER = 512
_Part = TypeVar("_Part", "Batch", Pieces)


@dataclass(frozen=True, eq=False)
class Batch:
    """Set i is the union of ``pieces[starts[i]:starts[i + 1]]``, and empty if there are none.

    Without ``starts`` each set is one piece. The methods are those of `Pieces`. An argument that
    is not shared has one entry for each *piece*: ``values[batch.owners]`` turns one for each set
    into that.
    """

    pieces: Pieces
    starts: Ints | None = None

    @classmethod
    def from_owners(cls, pieces: Pieces, owners: Ints, count: int) -> Batch:
        """``count`` sets, given the set that each piece belongs to."""
        if (owners[1:] < owners[:-1]).any():
            pieces = pieces.take(np.argsort(owners, kind="stable"))
        counts = np.bincount(owners, minlength=count)
        return cls(pieces, None if (counts == 1).all() else starts_of(counts))

    def with_pieces(self, is_kept: Bools) -> Batch:
        """The same number of sets, with only some of their pieces."""
        return Batch.from_owners(self.pieces.take(is_kept), self.owners[is_kept], len(self))

    @staticmethod
    def concatenate(parts: Sequence[Batch]) -> Batch:
        """The sets of several batches, end to end."""
        pieces = Pieces.concatenate([part.pieces for part in parts])
        if all(part.starts is None for part in parts):
            return Batch(pieces)
        return Batch(pieces, join_starts([part.piece_starts for part in parts]))

    def check(self) -> None:
        """Raise a ``ValueError`` if the fields are inconsistent."""
        if not isinstance(self.pieces, Pieces):
            raise ValueError(f"pieces must be Pieces, not {type(self.pieces).__name__}")
        self.pieces.check()
        if self.starts is not None:
            check_starts(self.starts, None, len(self.pieces))

    def __len__(self) -> int:
        return len(self.pieces) if self.starts is None else len(self.starts) - 1

    def __getitem__(self, index: int) -> FocalSet:
        return FocalSet(_Listing(self.take([operator.index(index)])), 0)

    def __iter__(self) -> Iterator[FocalSet]:
        for start in range(0, len(self), _LISTED_TOGETHER):
            listing = _Listing(self.take(slice(start, start + _LISTED_TOGETHER)))
            for row in range(len(listing.batch)):
                yield FocalSet(listing, row)

    @property
    def dim(self) -> int:
        return self.pieces.dim

    @property
    def closure(self) -> Batch:
        """The sets with all of their boundary."""
        return self if self.is_closed else Batch(self.pieces.closure, self.starts)

    @property
    def is_closed(self) -> bool:
        """Whether no piece lacks a face."""
        return self.pieces.closure is self.pieces

    @property
    def piece_starts(self) -> Ints:
        """``starts``, also where each set is one piece."""
        return np.arange(len(self) + 1) if self.starts is None else self.starts

    @property
    def owners(self) -> Ints:
        """The set that each piece belongs to."""
        return np.arange(len(self)) if self.starts is None else owners_of(self.starts)

    @property
    def is_empty(self) -> Bools:
        """Which sets are empty."""
        return np.zeros(len(self), bool) if self.starts is None else np.diff(self.starts) == 0

    @cached_property
    def origins(self) -> Floats:
        """What local results are measured from: the origin of each set's first piece, or zero."""
        if self.starts is None:
            return self.pieces.origins
        origins, filled = np.zeros((len(self), self.dim)), ~self.is_empty
        origins[filled] = self.pieces.origins[self.starts[:-1][filled]]
        return origins

    @property
    def piece_offsets(self) -> Floats:
        """Each piece's origin, measured from its set's."""
        return self.pieces.origins - self.origins[self.owners]

    def reduce(self, ufunc: np.ufunc, values: np.ndarray, empty: Any) -> np.ndarray:
        """One value for each set from one for each piece, such as by ``np.maximum``."""
        return values if self.starts is None else reduce_rows(ufunc, values, self.starts, empty)

    def support(self, directions: ArrayLike) -> Floats:
        """The largest ``direction @ x`` on each set; ``inf`` if unbounded, ``-inf`` if empty."""
        return self.reduce(np.maximum, self.pieces.support(directions), -np.inf)

    def local_support(self, directions: ArrayLike) -> Floats:
        """As `support`, for ``x - origins``."""
        directions = as_rows(directions, "directions", len(self.pieces), self.dim)
        reach = self.pieces.local_support(directions)
        if self.starts is not None:
            reach = reach + apply(directions, self.piece_offsets)
        return self.reduce(np.maximum, reach, -np.inf)

    def box(self) -> Floats:
        """Each coordinate's lowest and highest value, ``(n, dim, 2)``; (inf, -inf) if empty."""
        return self._box

    def local_box(self) -> Floats:
        """As `box`, for ``x - origins``."""
        box = self.pieces.local_box()
        return box if self.starts is None else self._around(box + self.piece_offsets[:, :, None])

    def clip(self, normals: ArrayLike, offsets: ArrayLike, *, local: bool = False) -> Batch:
        """Each set's part with ``normals @ x <= offsets``; see `Pieces.clip`."""
        return self.regroup(_clip(self.pieces, normals, offsets, local=local))

    def regroup(self, parts: Batch) -> Batch:
        """These sets with each piece replaced by the corresponding set of ``parts``."""
        if self.starts is None:
            return parts
        return Batch(parts.pieces, parts.piece_starts[self.starts])

    def generators(self) -> Generators:
        """The vertices and rays of all of each set's pieces, measured from `origins`."""
        each = self.pieces.generators()
        if self.starts is None:
            return each
        vertices = each.vertices + self.piece_offsets[owners_of(each.starts)]
        starts, ray_starts = each.starts[self.starts], each.ray_starts[self.starts]
        return Generators(self.origins, starts, vertices, ray_starts, each.rays)

    def linear_map(self, matrix: ArrayLike, shift: ArrayLike | None = None) -> Batch:
        """The images under ``matrix @ x + shift``."""
        return Batch(self.pieces.linear_map(matrix, shift), self.starts)

    def take(self, index: Index) -> Batch:
        """The sets chosen by integers, a mask or a slice."""
        if self.starts is None:
            return Batch(self.pieces.take(index))
        starts, rows = gather(self.starts, as_index(index, len(self)))
        return Batch(self.pieces.take(rows), None if (np.diff(starts) == 1).all() else starts)

    @cached_property
    def _box(self) -> Floats:
        return self.pieces.box() if self.starts is None else self._around(self.pieces.box())

    def _around(self, boxes: Floats) -> Floats:
        low = self.reduce(np.minimum, boxes[..., 0], np.inf)
        return read_only(np.stack([low, self.reduce(np.maximum, boxes[..., 1], -np.inf)], axis=-1))


def concatenate(parts: Sequence[_Part]) -> _Part:
    """Batches, or pieces, of any kinds end to end.

    Parameters
    ----------
    parts : sequence of Batch, or of Pieces
        They must have one dimension.

    Returns
    -------
    Batch or Pieces
        All of them, in order.
    """
    kind: Any = type(parts[0]) if len(parts) else Pieces
    return kind.concatenate(parts)


def _clip(pieces: Pieces, normals: ArrayLike, offsets: ArrayLike, *, local: bool = False) -> Batch:
    """Each piece's part with ``normals @ x <= offsets``, or with ``x - origin`` if ``local``.

    The normals are ``(q, dim)`` or ``(n, q, dim)``, and the offsets ``(q,)`` or ``(n, q)``.
    """
    rows = Halfspaces.checked(normals, offsets, len(pieces), pieces.dim)
    parts, kept = pieces.cut(replace(rows, anchors=pieces.origins) if local else rows)
    return Batch.from_owners(parts, kept, len(pieces))


Pieces.clip = _clip


class _Listing:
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

    def __init__(self, listing: _Listing, row: int) -> None:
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
        return list(Batch(self.batch.pieces))

    def _rows(self, which: int) -> Floats:
        rows, starts = self._listing.arrays[which]
        return rows[starts[self._row] : starts[self._row + 1]].copy()

    def __repr__(self) -> str:
        if self.is_empty:
            return "<empty set>"
        return "<set within " + " × ".join(f"[{lo:g}, {hi:g}]" for lo, hi in self.box) + ">"
