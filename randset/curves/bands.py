"""Many bands of distribution functions, each between a floor and a ceiling.

Every question is written on `Bands.blocks`, which gives both sides at chosen times for a few draws
at once, so that no question needs all of every curve in memory.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from randset._native import curves as native
from randset._typing import Bools, Floats, Ints
from randset.curves.observations import IntervalOrder, Observations

#: Some draws, and their floors and ceilings with a row for each time and a column for each draw.
Block: TypeAlias = tuple[slice, Floats, Floats]
#: Writes the floors and the ceilings of some draws into two tables.
Filler: TypeAlias = Callable[[slice, Floats, Floats], None]

#: A block of about this many heights stays in the processor's cache.
_BLOCK_HEIGHTS = 2**16
#: The kernel makes this many curves at once.
_LANES = 8
#: Up to this many tied failures are quicker one by one than as a beta variate.
_FEW_TIES = 32


class Bands(ABC):
    """One band for each draw."""

    observations: Observations

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def blocks(self, times: Floats) -> Iterator[Block]:
        """The bounds on F at finite times that are in order."""

    @property
    def interpolated_span(self) -> tuple[float, float]:
        """The times between which each band is one curve, with a constant hazard between knots."""
        return np.inf, -np.inf

    def at(self, times: Floats) -> tuple[Floats, Floats]:
        """The floors and the ceilings (times, draws), at any times."""
        finite = np.flatnonzero(np.isfinite(times))
        rows = finite[np.argsort(times[finite])]
        floors, ceilings = sides = np.empty((2, len(times), len(self)))
        sides[:, times == -np.inf], sides[:, times == np.inf] = 0, 1
        for draws, floor, ceiling in self.blocks(times[rows]) if len(rows) else ():
            floors[rows, draws], ceilings[rows, draws] = floor, ceiling
        return floors, ceilings


class StepBands(Bands):
    """Bands between two step functions, as a sampler draws them."""

    @abstractmethod
    def _filler(self, floor_rows: Ints, ceiling_rows: Ints) -> Filler:
        """For floors after so many distinct right ends, and ceilings after so many left ends."""

    def blocks(self, times: Floats) -> Iterator[Block]:
        order = self.observations.order
        fill = self._filler(
            np.searchsorted(order.rights, times, side="right"), np.searchsorted(order.lefts, times)
        )
        first, last = np.searchsorted(times, self.observations.support)
        width = max(_BLOCK_HEIGHTS // len(times) // _LANES, 1) * _LANES
        for start in range(0, len(self), width):
            draws = slice(start, min(start + width, len(self)))
            floor, ceiling = sides = np.empty((2, len(times), draws.stop - start))
            fill(draws, floor, ceiling)
            sides[:, :first], sides[:, last:] = 0, 1
            yield draws, floor, ceiling


class HazardTree:
    """The cumulative hazards −log(1 − U) of right-censored data, as sums of independent terms.

    Each node adds to its parent the time until ``failures`` of ``at_risk`` unit exponentials have
    ended. A failure's parent is the failure before it. A censored group has one node, for its
    least value, whose parent is the last failure that it is known to outlast.
    """

    def __init__(self, order: IntervalOrder) -> None:
        counts, fails = order.counts, order.right < np.inf
        sizes = np.where(fails, np.where(counts <= _FEW_TIES, counts, 2), 1)
        firsts = np.cumsum(sizes) - sizes + 1
        group = np.repeat(np.arange(len(counts)), sizes)
        nodes = np.arange(1, len(group) + 1)
        earlier = nodes - firsts[group]
        leading = np.searchsorted(order.left_rank, np.arange(len(order.lefts) + 1))
        later = np.append(np.cumsum(counts[::-1])[::-1], 0)[leading[order.after]]

        self.floor_nodes = np.append(0, (firsts + sizes - 1)[fails])
        self.ceiling_nodes = np.append(firsts, len(group) + 1)[leading]
        self._first_failures = np.append(firsts[fails], [len(group) + 1] * 2)
        parents = np.where(earlier > 0, nodes - 1, self.floor_nodes[order.before][group])
        is_rest = (earlier > 0) & (counts > _FEW_TIES)[group]
        self.parents = np.append(0, parents)
        self.failures = np.append(1.0, np.where(is_rest, counts[group] - 1, 1))
        self.at_risk = np.append(1.0, (counts + later)[group] - earlier)

    def needed(self, floor_node: int, ceiling_node: int) -> int:
        """How many nodes decide these. None after the next two failures can lower a ceiling."""
        following = np.searchsorted(self._first_failures, ceiling_node)
        return max(floor_node + 1, int(self._first_failures[following + 1]))


@dataclass(frozen=True, eq=False)
class SeededBands(StepBands):
    """Independent bands of data that are censored on one side, made from a seed when needed."""

    observations: Observations
    seeds: NDArray[np.uint64]

    @staticmethod
    def suit(observations: Observations) -> bool:
        order = observations.order
        return order.is_right_censored or order.mirrored.is_right_censored

    def check(self) -> None:
        if self.seeds.ndim != 1 or not self.suit(self.observations):
            raise ValueError("these observations have no curves that come from seeds")

    def __len__(self) -> int:
        return len(self.seeds)

    @cached_property
    def _is_mirrored(self) -> bool:
        return not self.observations.order.is_right_censored

    @cached_property
    def _tree(self) -> HazardTree:
        order = self.observations.order
        return HazardTree(order.mirrored if self._is_mirrored else order)

    def _filler(self, floor_rows: Ints, ceiling_rows: Ints) -> Filler:
        tree, order, mirrored = self._tree, self.observations.order, self._is_mirrored
        if mirrored:  # time runs backwards, and the two sides change places
            floor_rows, ceiling_rows = (
                len(order.lefts) - ceiling_rows[::-1],
                len(order.rights) - floor_rows[::-1],
            )
        lows, highs = tree.floor_nodes[floor_rows], tree.ceiling_nodes[ceiling_rows]
        parents = tree.parents[: tree.needed(lows[-1], highs[-1])]

        def fill(draws: slice, floor: Floats, ceiling: Floats) -> None:
            low, high = np.empty((2, *floor.shape)) if mirrored else (floor, ceiling)
            native.from_seeds(
                parents,
                tree.failures,
                tree.at_risk,
                self.seeds[draws],
                mirrored,
                *(lows, low, highs, high),
            )
            if mirrored:
                floor[:], ceiling[:] = high[::-1], low[::-1]

        return fill


@dataclass(frozen=True, eq=False)
class StoredBands(StepBands):
    """Bands given by their steps.

    A row of ``marks`` has a bit for each distinct right end, and then for each distinct left end.
    It is set where that draw's floor, or its ceiling, steps. ``heights`` has a value for each mark.
    """

    observations: Observations
    marks: NDArray[np.uint64]
    heights: Floats

    @staticmethod
    def words(order: IntervalOrder) -> int:
        return (len(order.rights) + len(order.lefts)) // 64 + 1

    @classmethod
    def from_uniforms(cls, observations: Observations, uniforms: Floats) -> StoredBands:
        """From each draw's U for every observation, in the sequence of `Observations.order`."""
        order = observations.order
        group = np.repeat(np.arange(len(order.counts)), order.counts)
        floor = np.zeros((len(order.rights), len(uniforms)))
        ceiling = np.ones((len(order.lefts), len(uniforms)))
        np.maximum.at(floor, order.right_rank[group], uniforms.T)
        np.minimum.at(ceiling, order.left_rank[group], uniforms.T)
        sides = np.maximum.accumulate(floor), np.minimum.accumulate(ceiling[::-1])[::-1]
        heights = np.concatenate(sides).T
        every: Bools = np.arange(64 * cls.words(order)) < heights.shape[1]
        marks = np.packbits(every, bitorder="little").view("<u8").astype(np.uint64)
        return cls(observations, np.tile(marks, (len(heights), 1)), heights.ravel())

    def check(self) -> None:
        is_valid = (
            self.marks.shape[1:] == (self.words(self.observations.order),)
            and self.heights.shape == (self._starts[-1],)
            and ((self.heights >= 0) & (self.heights <= 1)).all()
        )
        if not is_valid:
            raise ValueError("the steps of the curves do not match their observations")

    def __len__(self) -> int:
        return len(self.marks)

    @cached_property
    def _starts(self) -> Ints:
        return np.append(0, np.cumsum(np.bitwise_count(self.marks).sum(axis=1, dtype=np.int64)))

    def _filler(self, floor_rows: Ints, ceiling_rows: Ints) -> Filler:
        rights = len(self.observations.order.rights)

        def fill(draws: slice, floor: Floats, ceiling: Floats) -> None:
            steps = self.marks[draws], self.heights, self._starts[draws.start :], rights
            native.from_steps(*steps, floor_rows, floor, ceiling_rows, ceiling)

        return fill
