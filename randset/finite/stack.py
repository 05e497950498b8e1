"""The sources of a rule: a list, or a stack of them along an axis of one array."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeAlias

from randset._typing import Ints
from randset.finite.subsets import Subsets

#: So many cells in one step make the cost of a Python call vanish, and still fit in the cache.
_CELLS_AT_ONCE = 8192


@dataclass(frozen=True)
class Stack:
    """``depth`` sources with the same sets. The cells of each follow those of the one before."""

    sets: Subsets
    depth: int

    def __len__(self) -> int:
        return self.depth

    def __iter__(self) -> Iterator[Subsets]:
        return (self._part(first, 1) for first in range(self.depth))

    @property
    def _width(self) -> int:
        return self.sets.cell_count // self.depth

    def _part(self, first: int, count: int) -> Subsets:
        cells = slice(first * self._width, (first + count) * self._width)
        return self.sets.with_weights(self.sets.weights[:, cells])

    def in_cells(self, cells: Ints) -> Stack:
        rows = len(self.sets)
        weights = self.sets.weights.reshape(rows, self.depth, self._width).take(cells, axis=2)
        return Stack(self.sets.with_weights(weights.reshape(rows, -1)), self.depth)

    def reduce(self, merge: Callable[[Subsets, Subsets], Subsets]) -> Subsets:
        """Sources of few cells are merged many pairs at a time, so a million take few steps."""
        if self.depth == 1:
            return self.sets
        count = min(self.depth // 2, _CELLS_AT_ONCE // max(self._width, 1) + 1)
        left_over = self.depth % count
        end = self.depth - left_over
        merged = functools.reduce(merge, (self._part(k, count) for k in range(0, end, count)))
        result = Stack(merged, count).reduce(merge)
        if left_over:
            result = merge(result, Stack(self._part(end, left_over), left_over).reduce(merge))
        return result


Sources: TypeAlias = list[Subsets] | Stack


def parts(sources: Sources) -> list[Subsets]:
    """Between them, these hold every source."""
    return [sources.sets] if isinstance(sources, Stack) else sources


def each(sources: Sources, change: Callable[[Subsets], Subsets]) -> Sources:
    """The sources after a change that treats each cell by itself."""
    if isinstance(sources, Stack):
        return Stack(change(sources.sets), sources.depth)
    return [change(source) for source in sources]


def reduce(sources: Sources, merge: Callable[[Subsets, Subsets], Subsets]) -> Subsets:
    """All the sources, by an associative and commutative ``merge``."""
    return sources.reduce(merge) if isinstance(sources, Stack) else functools.reduce(merge, sources)


def in_cells(sources: Sources, cells: Ints) -> Sources:
    if isinstance(sources, Stack):
        return sources.in_cells(cells)
    return [source.with_weights(source.weights.take(cells, axis=1)) for source in sources]
