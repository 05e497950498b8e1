"""Weighted subsets of the elements 0, 1, ..., size − 1, as rows of bits."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from itertools import chain
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from randset._native import finite as native
from randset._typing import Bools, Floats, Ints

Bits: TypeAlias = NDArray[np.uint64]

MAX_FOCAL_SETS = 10_000_000
MAX_BYTES = 2**31
MAX_PAIRS = 20_000_000_000
#: Frames up to this size can have a table with a place for every subset.
MAX_TABLE_SIZE = 23
WAY_OUT = "merge the lightest focal sets of each source first, with simplify(count)"


class Operation(IntEnum):
    """What a pair of sets gives. The numbers are those of the C kernels."""

    INTERSECTION = 0
    UNION = 1
    INTERSECTION_ELSE_UNION = 2


def words_for(size: int) -> int:
    return max(1, -(-size // 64))


def most_sets(size: int) -> int:
    """How many subsets of such a frame one mass function may hold."""
    return min(MAX_FOCAL_SETS, MAX_BYTES // (8 * words_for(size)))


def pack(members: Bools) -> Bits:
    """Rows of bits from a table with a column for each element."""
    packed = np.zeros((len(members), 8 * words_for(members.shape[1])), np.uint8)
    packed[:, : -(-members.shape[1] // 8)] = np.packbits(members, axis=1, bitorder="little")
    return packed.view("<u8").astype(np.uint64, copy=False)


def pack_elements(sets: Sequence[Sequence[int]], size: int) -> Bits:
    """Rows of bits from a list of elements for each set."""
    if len(sets) > most_sets(size):
        raise ValueError(
            f"{len(sets):,} focal sets are too many: the limit for a frame of {size:,} elements "
            f"is {most_sets(size):,}"
        )
    rows = np.repeat(np.arange(len(sets)), [len(elements) for elements in sets])
    elements = np.fromiter(chain.from_iterable(sets), np.uint64, len(rows))
    bits = np.zeros((len(sets), words_for(size)), np.uint64)
    np.bitwise_or.at(bits, (rows, elements >> 6), 1 << (elements & 63))
    return bits


def whole_frame(size: int) -> Bits:
    """One row, with every element."""
    return pack(np.ones((1, size), bool))


@dataclass(frozen=True, eq=False)
class Subsets:
    """Set ``i`` holds element ``e`` if bit ``e % 64`` of ``bits[i, e // 64]`` is set."""

    size: int
    bits: Bits
    weights: Floats

    @classmethod
    def from_table(cls, table: Floats) -> Subsets:
        """The sets with weight in a table that is indexed by their bits."""
        (places,) = (table != 0).nonzero()
        return cls(len(table).bit_length() - 1, places.astype(np.uint64)[:, None], table[places])

    def check(self) -> None:
        """Raise a ``ValueError`` unless the arrays fit each other and the frame."""
        if self.weights.ndim != 1 or self.bits.shape != (len(self), words_for(self.size)):
            raise ValueError("bits must have a row for each weight, as wide as the frame")
        if self.size < 1 or not len(self) or (self.bits & ~whole_frame(self.size)).any():
            raise ValueError("there must be sets, and they must lie in the frame")

    def __len__(self) -> int:
        return len(self.weights)

    @property
    def is_empty(self) -> Bools:
        return np.logical_not(self.bits.any(axis=1))

    @property
    def cardinalities(self) -> Ints:
        return np.bitwise_count(self.bits).sum(axis=1, dtype=np.int64)

    def meeting(self, bits: Bits) -> Bools:
        return np.asarray((self.bits & bits).any(axis=1))

    def table(self) -> Floats:
        return np.asarray(np.bincount(self.bits[:, 0].view(np.int64), self.weights, 1 << self.size))

    def members(self) -> Iterator[tuple[slice, Bools]]:
        """The inverse of `pack`, for a few megabytes of rows at a time."""
        step = max(1, 2**20 // self.size)
        for first in range(0, len(self), step):
            rows = slice(first, first + step)
            octets = self.bits[rows].astype("<u8", copy=False).view(np.uint8)
            yield rows, np.unpackbits(octets, 1, self.size, bitorder="little").view(bool)

    def element_totals(self) -> Floats:
        """For each element, the weight of the sets that hold it."""
        parts = (self.weights[rows] @ members for rows, members in self.members())
        return sum(parts, np.zeros(self.size))

    def by_weight(self) -> Ints:
        """The rows, heaviest first."""
        return np.argsort(-self.weights, kind="stable")

    def take(self, rows: Bools | Ints) -> Subsets:
        if rows.dtype == bool:
            (rows,) = rows.nonzero()
        return Subsets(self.size, self.bits.take(rows, axis=0), self.weights.take(rows))

    def with_weights(self, weights: Floats) -> Subsets:
        return Subsets(self.size, self.bits, weights)

    def complements(self) -> Subsets:
        return Subsets(self.size, self.bits ^ whole_frame(self.size), self.weights)

    def merged(self) -> Subsets:
        """Each set once, with the sum of its weights, unless that is zero."""
        return _tally(self, None, Operation.INTERSECTION)

    def plus(self, bits: Bits, weights: Floats | Sequence[float]) -> Subsets:
        """These sets and some more, `merged`."""
        both = np.concatenate([self.bits, bits]), np.concatenate([self.weights, weights])
        return Subsets(self.size, *both).merged()


def pair_up(a: Subsets, b: Subsets, operation: Operation, logarithmic: bool = False) -> Subsets:
    """What each pair of a set of ``a`` and one of ``b`` gives, with the product of their weights.

    With ``logarithmic`` all weights are logarithms, which is slower and cannot underflow.
    """
    pairs = len(a) * len(b)
    tabular = a.size <= MAX_TABLE_SIZE and not logarithmic
    if tabular and 3**a.size < min(pairs, MAX_PAIRS):
        if operation is Operation.INTERSECTION:
            return Subsets.from_table(native.intersect_tables(a.table(), b.table()))
        if operation is Operation.UNION:
            return pair_up(a.complements(), b.complements(), Operation.INTERSECTION).complements()
    refuse_too_many_pairs(pairs)
    if tabular and 2**a.size <= 16 * pairs:
        return Subsets.from_table(native.pair_table(a, b, operation))
    return _tally(a, b, operation, logarithmic)


def refuse_too_many_pairs(pairs: int) -> None:
    if pairs > MAX_PAIRS:
        raise ValueError(
            f"this needs {pairs:,} pairs of focal sets, and the limit is {MAX_PAIRS:,}: {WAY_OUT}"
        )


def _tally(a: Subsets, b: Subsets | None, operation: int, logarithmic: bool = False) -> Subsets:
    found = native.tally(a, b, operation, most_sets(a.size), logarithmic)
    if found is None:
        raise ValueError(f"the result has more than {most_sets(a.size):,} focal sets: {WAY_OUT}")
    sets = Subsets(a.size, *found)
    return sets if logarithmic or sets.weights.all() else sets.take(sets.weights != 0)
