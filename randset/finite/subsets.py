"""Weighted subsets of the elements 0, 1, ..., size − 1, as rows of bits.

One mass function has a weight for each set. An array of them shares its sets, and has a row of
weights for each, with a column for each cell. What is written on `Subsets` serves both.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache
from itertools import chain
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from randset._native import finite as native
from randset._typing import Bools, Floats, Ints
from randset.finite import limits
from randset.finite.limits import most_sets, words_for

Bits: TypeAlias = NDArray[np.uint64]
Places: TypeAlias = NDArray[np.int32]
#: A float for one mass function, and a vector for an array of them, or a float that all share.
PerCell: TypeAlias = Any

#: So few pairs are tallied sooner than another method is chosen.
_FEW_PAIRS = 64


class Operation(IntEnum):
    """What a pair of sets gives. The numbers are those of the C kernels."""

    INTERSECTION = 0
    UNION = 1
    INTERSECTION_ELSE_UNION = 2


def anywhere(holds: PerCell) -> bool:
    return holds if type(holds) is bool else bool(holds.any())


def pack(members: Bools) -> Bits:
    """Rows of bits from a table with a column for each element."""
    packed = np.zeros((len(members), 8 * words_for(members.shape[1])), np.uint8)
    packed[:, : -(-members.shape[1] // 8)] = np.packbits(members, axis=1, bitorder="little")
    return packed.view("<u8").astype(np.uint64, copy=False)


def pack_elements(sets: Sequence[Sequence[int]], size: int) -> Bits:
    """Rows of bits from a list of elements for each set."""
    rows = np.repeat(np.arange(len(sets)), [len(elements) for elements in sets])
    elements = np.fromiter(chain.from_iterable(sets), np.uint64, len(rows))
    bits = np.zeros((len(sets), words_for(size)), np.uint64)
    np.bitwise_or.at(bits, (rows, elements >> 6), 1 << (elements & 63))
    return bits


def empty_set(size: int) -> Bits:
    """One row, with no element."""
    return np.zeros((1, words_for(size)), np.uint64)


@lru_cache(maxsize=32)
def whole_frame(size: int) -> Bits:
    """One row, with every element."""
    bits = ~empty_set(size)
    bits[0, -1] >>= -size % 64
    bits.flags.writeable = False
    return bits


def distinct(
    size: int, bits: Bits, paired_with: Bits | None = None, operation: Operation = Operation.UNION
) -> tuple[Bits, Places]:
    """Each set once, and where each row, or each pair of rows, is among them.

    The empty set comes first, and the others in the order of their first appearance.
    """
    found = native.distinct(bits, paired_with, operation, most_sets(size))
    return found or limits.too_many_sets(size)


@dataclass(eq=False, slots=True)
class Subsets:
    """Set ``i`` holds element ``e`` if bit ``e % 64`` of ``bits[i, e // 64]`` is set."""

    size: int
    bits: Bits
    weights: Floats

    @classmethod
    def unweighted(cls, size: int, bits: Bits) -> Subsets:
        return cls(size, bits, np.ones(len(bits)))

    @classmethod
    def every(cls, size: int) -> Subsets:
        return cls.unweighted(size, np.arange(1 << size, dtype=np.uint64)[:, None])

    @classmethod
    def from_table(cls, table: Floats) -> Subsets:
        """The sets with weight in a table that is indexed by their bits."""
        (places,) = (table != 0).nonzero()
        return cls(len(table).bit_length() - 1, places.astype(np.uint64)[:, None], table[places])

    @classmethod
    def of_each_cell(cls, size: int, bits: Bits, weights: Floats) -> Subsets:
        """From sets that differ between cells: ``bits`` has a row of bits for every weight."""
        if weights.ndim == 1:
            return cls(size, bits, weights).merged()
        held = np.nonzero(weights)
        shared, places = distinct(size, bits[held])
        cells = weights.shape[1]
        limits.refuse_too_many_masses(len(shared), cells)
        table = np.zeros((len(shared), cells))
        np.add.at(table.reshape(-1), places.astype(np.int64) * cells + held[1], weights[held])
        return cls(size, shared, table)

    @classmethod
    def concatenate(cls, parts: Sequence[Subsets]) -> Subsets:
        count, cells = sum(map(len, parts)), parts[0].weights.shape[1:]
        limits.refuse_too_many_masses(count, max(cells, default=1))
        weights = np.concatenate([part.weights for part in parts], out=np.empty((count, *cells)))
        return cls(parts[0].size, np.concatenate([part.bits for part in parts]), weights)

    def check(self) -> None:
        """Raise a ``ValueError`` unless the arrays fit each other and the frame."""
        if self.weights.ndim not in (1, 2) or self.bits.shape != (len(self), words_for(self.size)):
            raise ValueError("bits must have a row for each weight, as wide as the frame")
        if self.size < 1 or not len(self) or (self.bits & ~whole_frame(self.size)).any():
            raise ValueError("there must be sets, and they must lie in the frame")

    def __len__(self) -> int:
        return len(self.weights)

    # The sets

    @property
    def is_empty(self) -> Bools:
        return np.logical_not(self.bits.any(axis=1))

    @property
    def has_empty(self) -> bool:
        return native.empty_row(self.bits) >= 0

    @property
    def cardinalities(self) -> Ints:
        return native.cardinalities(self.bits)

    @property
    def are_distinct(self) -> bool:
        return len(distinct(self.size, self.bits)[0]) == len(self)

    def members(self) -> Iterator[tuple[slice, Bools]]:
        """The inverse of `pack`, for a few megabytes of rows at a time."""
        step = max(1, 2**20 // self.size)
        for first in range(0, len(self), step):
            rows = slice(first, first + step)
            octets = self.bits[rows].astype("<u8", copy=False).view(np.uint8)
            yield rows, np.unpackbits(octets, 1, self.size, bitorder="little").view(bool)

    def with_bits(self, bits: Bits) -> Subsets:
        return Subsets(self.size, bits, self.weights)

    def complements(self) -> Subsets:
        return self.with_bits(self.bits ^ whole_frame(self.size))

    def with_empty_as_whole(self) -> Subsets:
        """These distinct sets, with the weight of the empty one moved to the whole frame."""
        if (row := native.empty_row(self.bits)) < 0:
            return self
        bits = self.bits.copy()
        bits[row] = whole_frame(self.size)
        return self.with_bits(bits).merged()

    def images(self, sources: Ints, targets: Ints, size: int) -> Subsets:
        """On another frame, in which element ``sources[k]`` brings element ``targets[k]``."""
        limits.refuse_too_many_sets(len(self), size)
        bits = native.relate(self.bits, sources, targets, words_for(size))
        return Subsets(size, bits, self.weights)

    # The weights

    @property
    def cell_count(self) -> int:
        return self.weights.shape[1] if self.weights.ndim == 2 else 1

    @property
    def empty_weight(self) -> PerCell:
        """The weight of the empty set, among distinct sets."""
        if (row := native.empty_row(self.bits)) < 0:
            return 0.0
        return self.weights.item(row) if self.weights.ndim == 1 else self.weights[row].copy()

    def with_weights(self, weights: Floats) -> Subsets:
        return Subsets(self.size, self.bits, weights)

    def per_set(self, values: NDArray[Any]) -> NDArray[Any]:
        """A value for each set, in the shape that broadcasts against the weights."""
        return values[:, None] if self.weights.ndim == 2 else values

    def table(self) -> Floats:
        """The weights of these distinct sets, indexed by their bits."""
        limits.refuse_too_many_masses(1 << self.size, self.cell_count)
        table = np.zeros((1 << self.size, *self.weights.shape[1:]))
        table[self.bits[:, 0].view(np.int64)] = self.weights
        return table

    def on(self, family: Subsets) -> Subsets:
        """The sets of ``family``, which holds each of these distinct ones, with their weights."""
        limits.refuse_too_many_masses(len(family), self.cell_count)
        places = distinct(self.size, np.concatenate([family.bits, self.bits]))[1]
        rows = np.empty(len(family), np.int64)
        rows[places[: len(family)]] = np.arange(len(family))
        weights = np.zeros((len(family), *self.weights.shape[1:]))
        weights[rows[places[len(family) :]]] = self.weights
        return family.with_weights(weights)

    def element_totals(self, factors: Floats | None = None) -> Floats:
        """For each element, the weight of the sets that hold it, each times its factor."""
        if self.weights.ndim == 1:
            return native.element_totals(self, factors)
        limits.refuse_too_many_masses(self.size, self.cell_count)
        factors = np.ones(len(self)) if factors is None else factors
        parts = ((table.T * factors[rows]) @ self.weights[rows] for rows, table in self.members())
        totals = next(parts)
        for part in parts:
            totals += part
        return totals

    def by_weight(self) -> Ints:
        """The rows, heaviest first."""
        return np.argsort(-self.weights, axis=0, kind="stable")

    # Rows and cells

    def take(self, rows: Bools | Ints) -> Subsets:
        if rows.dtype == bool:
            (rows,) = rows.nonzero()
        return Subsets(self.size, self.bits.take(rows, axis=0), self.weights.take(rows, axis=0))

    def pruned(self) -> Subsets:
        """Without the sets that have no weight in any cell. An array without cells keeps them."""
        if not self.weights.size:
            return self
        held = (self.weights != 0).reshape(len(self), -1).any(axis=1)
        return self if held.all() else self.take(held)

    def merged(self, logarithmic: bool = False) -> Subsets:
        """Each set once, with the sum of its weights. One mass function drops a sum of zero."""
        if self.weights.ndim == 1:
            return _tally(self, None, Operation.UNION, logarithmic)
        bits, places = distinct(self.size, self.bits)
        if len(bits) == len(self):
            return self
        neutral = np.broadcast_to(float(not logarithmic), (1, self.cell_count))
        return Subsets(self.size, bits, _multiply(self.weights, neutral, places, bits, logarithmic))

    def plus(self, row: Bits, weight: ArrayLike) -> Subsets:
        """These sets and one more, `merged`."""
        limits.refuse_too_many_masses(len(self.bits) + 1, self.cell_count)
        weights = np.empty((len(self.bits) + 1, *self.weights.shape[1:]))
        weights[:-1], weights[-1] = self.weights, weight
        return Subsets(self.size, np.concatenate([self.bits, row]), weights).merged()

    def with_cells(self, cells: Ints, other: Subsets) -> Subsets:
        """With some cells replaced by those of ``other``: in place, if that has no new sets."""
        bits = distinct(self.size, np.concatenate([self.bits, other.bits]))[0]
        grown = self if len(bits) == len(self) else self.on(Subsets.unweighted(self.size, bits))
        grown.weights[:, cells] = other.on(grown).weights
        return grown


def pair_up(
    a: Subsets, b: Subsets, operation: Operation = Operation.INTERSECTION, logarithmic: bool = False
) -> Subsets:
    """What each pair of a set of ``a`` and one of ``b`` gives, with the product of their weights.

    With ``logarithmic`` all weights are logarithms, which is slower and cannot underflow.
    """
    pairs = len(a.bits) * len(b.bits)
    if a.weights.ndim == 2:
        limits.refuse_too_many_pairs(pairs, in_array=True)
        bits, places = distinct(a.size, a.bits, b.bits, operation)
        return Subsets(a.size, bits, _multiply(a.weights, b.weights, places, bits, logarithmic))
    if pairs <= _FEW_PAIRS:
        return _tally(a, b, operation, logarithmic)
    tabular = a.size <= limits.MAX_TABLE_SIZE and not logarithmic
    if tabular and 3**a.size < min(pairs, limits.MAX_PAIRS):
        if operation is Operation.INTERSECTION:
            return Subsets.from_table(native.intersect_tables(a.table(), b.table()))
        if operation is Operation.UNION:
            return pair_up(a.complements(), b.complements(), Operation.INTERSECTION).complements()
    limits.refuse_too_many_pairs(pairs)
    if tabular and 2**a.size <= 16 * pairs:
        return Subsets.from_table(native.pair_table(a, b, operation))
    return _tally(a, b, operation, logarithmic)


def _tally(a: Subsets, b: Subsets | None, operation: int, logarithmic: bool) -> Subsets:
    found = native.tally(a, b, operation, most_sets(a.size), logarithmic)
    bits, weights = found or limits.too_many_sets(a.size)
    return Subsets(a.size, bits, weights)


def _multiply(a: Floats, b: Floats, places: Places, bits: Bits, logarithmic: bool) -> Floats:
    limits.refuse_too_many_masses(len(bits), a.shape[1])
    # The kernel takes adjacent cells, and from one side weights that all the cells share.
    if b.strides[1] not in (0, b.itemsize):
        b = b.copy()
    if a.strides[1] != a.itemsize and (a.strides[1] or not b.strides[1]):
        a = a.copy()
    return native.multiply(a, b, places, len(bits), logarithmic)
