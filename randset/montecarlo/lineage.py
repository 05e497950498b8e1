"""Which Monte Carlo draws each set came from, and the variance that follows.

An estimate is a weighted mean over sets, so its error is a sum of residuals, weight × (value −
estimate). Residuals are added up over blocks of consecutive draws of the run they came from. Sets
that share a draw then share a block, and the blocks' autocovariances hold the chain's memory.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from randset._typing import Bools, Floats, Ints

#: Enough blocks for a standard error that is itself good to a few per cent.
BLOCKS = 512
#: From this many draws on, treating two runs as one that is used twice costs no accuracy.
LONG_RUN = 100


@dataclass(frozen=True, eq=False)
class Draws:
    """One Monte Carlo run: chains of these lengths, one after another, or independent draws."""

    lengths: tuple[int, ...]
    independent: bool

    @property
    def total(self) -> int:
        return sum(self.lengths)

    @property
    def blocks(self) -> int:
        return min(self.total, BLOCKS)

    @cached_property
    def starts(self) -> Ints:
        """The first draw of each block."""
        return -(np.arange(self.blocks) * -self.total // self.blocks)

    def may_be(self, other: Draws) -> bool:
        """Whether the two could be one run: a saved copy, or a repeat with the same seed."""
        is_alike = (self.lengths, self.independent) == (other.lengths, other.independent)
        return self is other or (is_alike and self.total >= LONG_RUN)

    def check(self) -> None:
        whole = isinstance(self.lengths, tuple) and all(type(n) is int for n in self.lengths)
        if not (whole and self.lengths and min(self.lengths) > 0 and self.total < 2**40):
            raise ValueError(f"lengths must be positive whole numbers, not {self.lengths}")

    def variance(self, sums: Floats) -> Floats:
        """The variance of a total of residuals, from their sums (..., blocks) over each block."""
        if self.blocks == 1:
            return np.full(sums.shape[:-1], np.inf)
        spread = np.square(sums).sum(axis=-1) if self.independent else serial_variance(sums)
        return spread * (self.blocks / (self.blocks - 1))


def sums_by(groups: Ints, values: Floats | None, count: int) -> Floats:
    """The sum of the values, or the number of members, in each of ``count`` groups."""
    return np.bincount(groups, values, count).astype(np.float64, copy=False)


def serial_variance(series: Floats) -> Floats:
    """The variance of the total of a centred series, by Geyer's initial monotone sequence."""
    length = series.shape[-1]
    spectrum = np.fft.rfft(series, 2 * length)
    products = np.fft.irfft(spectrum.real**2 + spectrum.imag**2)
    pairs = products[..., 0:length:2] + products[..., 1 : length + 1 : 2]
    kept = np.maximum(np.minimum.accumulate(pairs, axis=-1), 0).sum(axis=-1)
    return np.maximum(2 * kept - products[..., 0], products[..., 0])


@dataclass(frozen=True, eq=False)
class Lineage:
    """The draw of one run that each set came from.

    ``index`` is None where the sets are the draws. A set that stands for many draws at once (the
    whole domain after discounting, or the conflict) has index ``-1 - k``: its weight is spread
    over the blocks as in ``profiles[k]``.
    """

    draws: Draws
    index: Ints | None = None
    profiles: tuple[Floats, ...] = ()

    def check(self, size: int) -> None:
        """Raise ``ValueError`` unless this describes ``size`` sets."""
        if not isinstance(self.draws, Draws) or not isinstance(self.profiles, tuple):
            raise ValueError("a lineage needs its draws and a tuple of profiles")
        self.draws.check()
        index, total = self.index, self.draws.total
        if index is None:
            fits = size == total
        else:
            fits = isinstance(index, np.ndarray) and index.shape == (size,)
            fits = fits and index.dtype == np.int64
            fits = fits and bool(((index >= -len(self.profiles)) & (index < total)).all())
        for profile in self.profiles:
            fits = fits and np.shape(profile) == (self.draws.blocks,)
            fits = fits and bool(np.isfinite(profile).all())
        if not fits:
            raise ValueError(f"the weights' lineage does not describe {size} sets")

    @property
    def draw(self) -> Ints:
        """``index``, written out."""
        return np.arange(self.draws.total) if self.index is None else self.index

    @property
    def slots(self) -> int:
        return self.draws.blocks + len(self.profiles)

    @cached_property
    def slot(self) -> Ints:
        """Each set's block, or its profile counted on from the last block."""
        draw, blocks = self.draw, self.draws.blocks
        return np.where(draw < 0, blocks - 1 - draw, draw * blocks // self.draws.total)

    def spread(self, sums: Floats) -> Floats:
        """Sums (..., slots) as sums (..., blocks)."""
        blocks = self.draws.blocks
        if not self.profiles:
            return sums
        return sums[..., :blocks] + sums[..., blocks:] @ np.array(self.profiles)

    def block_sums(self, values: Floats) -> Floats:
        """One value for each set, added up by block."""
        if self.index is None:
            return np.add.reduceat(values, self.draws.starts)
        return self.spread(sums_by(self.slot, values, self.slots))

    @cached_property
    def _stretches(self) -> Ints:
        """The first set of each stretch that shares a slot."""
        return np.flatnonzero(np.append(True, self.slot[1:] != self.slot[:-1]))

    def block_counts(self, hits: Bools) -> Floats:
        """How many sets of each block are hit, for each row of ``hits`` (events, sets)."""
        count = partial(np.add.reduceat, hits.view(np.uint8), axis=1, dtype=np.uint32)
        if self.index is None:
            return count(self.draws.starts)
        starts = self._stretches
        if 8 * len(starts) > len(self.index):  # shuffled sets gain nothing from stretches
            return np.array([self.block_sums(row) for row in hits.astype(np.float64)])
        slots = self.slot[starts]
        return self.spread(np.array([sums_by(slots, row, self.slots) for row in count(starts)]))

    def take(self, rows: Ints) -> Lineage:
        return replace(self, index=rows if self.index is None else self.index[rows])

    def with_pool(self, sums: Floats) -> Lineage:
        """With one more set, spread over the blocks in proportion to ``sums``."""
        index = np.append(self.draw, -1 - len(self.profiles))
        return Lineage(self.draws, index, (*self.profiles, sums / sums.sum()))
