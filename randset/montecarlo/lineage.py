"""Which Monte Carlo draws each set came from, and the variance that follows.

An estimate is a weighted mean over sets, so its error is a sum of residuals, weight × (value −
estimate). Residuals are added up over blocks of consecutive draws of the run they came from. Sets
that share a draw then share a block, and the blocks' autocovariances hold the chain's memory.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from randset._typing import Bools, Floats, Ints

#: Enough blocks for a standard error that is itself good to a few per cent.
BLOCKS = 512
#: From this many draws on, treating two runs as one that is used twice costs no accuracy.
LONG_RUN = 100
#: The covariance of up to this many runs adds little noise. That of more must prove to be real.
_FEW_RUNS = 4
#: A smaller share of repeated pairs of draws changes no error.
_BY_CHANCE = 0.02
#: Pairs of draws are hashed to this many codes, by multiplying with this number.
_CODES, _ODD = 2**20, 0x61C8864680B583EB


@dataclass(frozen=True, eq=False)
class Draws:
    """One Monte Carlo run: chains of these lengths, one after another, or independent draws.

    An independent run of several lengths is that many replicates of equal size, such as those of
    quasi-Monte Carlo. Only whole replicates are independent, so they are its blocks.
    """

    lengths: tuple[int, ...]
    independent: bool

    @property
    def total(self) -> int:
        return sum(self.lengths)

    @property
    def blocks(self) -> int:
        is_replicated = self.independent and len(self.lengths) > 1
        return len(self.lengths) if is_replicated else min(self.total, BLOCKS)

    @cached_property
    def starts(self) -> Ints:
        """The first draw of each block."""
        return -(np.arange(self.blocks) * -self.total // self.blocks)

    @cached_property
    def block_shares(self) -> Floats:
        """The share of the draws that each block holds."""
        return np.diff(self.starts, append=self.total) / self.total

    def may_be(self, other: Draws) -> bool:
        """Whether the two could be one run: a saved copy, or a repeat with the same seed."""
        return self is other or (
            self.total == other.total >= LONG_RUN and self.blocks == other.blocks
        )

    def check(self) -> None:
        whole = isinstance(self.lengths, tuple) and all(type(n) is int for n in self.lengths)
        if not (whole and self.lengths and min(self.lengths) > 0 and self.total < 2**40):
            raise ValueError(f"lengths must be positive whole numbers, not {self.lengths}")


def alike(runs: Sequence[Draws]) -> list[list[int]]:
    """The runs' positions, grouped by whether they could be one run."""
    groups: list[list[int]] = []
    for position, run in enumerate(runs):
        group = next((group for group in groups if runs[group[0]].may_be(run)), None)
        if group is None:
            groups.append([position])
        else:
            group.append(position)
    return groups


def variance_of_total(runs: Sequence[Draws], sums: Sequence[Floats]) -> Floats:
    """The variance of a total of residuals, from their sums (..., blocks) in each of alike runs."""
    blocks = runs[0].blocks
    if blocks == 1:
        return np.full(sums[0].shape[:-1], np.inf)
    has_memory = not all(run.independent for run in runs)

    def variance(series: Floats) -> Floats:
        spread = serial_variance(series) if has_memory else np.square(series).sum(axis=(0, -1))
        return spread * (blocks / (blocks - 1))

    each = np.array(sums)
    together = variance(each.sum(axis=0, keepdims=True))
    if len(runs) <= _FEW_RUNS or blocks < LONG_RUN:
        return together
    apart = variance(each)
    noise = apart * np.sqrt((8 if has_memory else 2) / blocks)
    return np.where(np.abs(together - apart) > 4 * noise, together, apart)


def sums_by(groups: Ints, values: Floats | None, count: int) -> Floats:
    """The sum of the values, or the number of members, in each of ``count`` groups."""
    return np.bincount(groups, values, count).astype(np.float64, copy=False)


def serial_variance(series: Floats) -> Floats:
    """The variance of the total of independent centred series (series, ..., length).

    It is Geyer's initial monotone sequence estimate, on the sum of their autocovariances.
    """
    length = series.shape[-1]
    spectrum = np.fft.rfft(series, 2 * length)
    products = np.fft.irfft((spectrum.real**2 + spectrum.imag**2).sum(axis=0))
    pairs = products[..., 0:length:2] + products[..., 1 : length + 1 : 2]
    kept = np.maximum(np.minimum.accumulate(pairs, axis=-1), 0).sum(axis=-1)
    return np.maximum(2 * kept - products[..., 0], products[..., 0])


@dataclass(frozen=True, eq=False)
class Lineage:
    """The draw of one run that each set came from.

    ``index`` is None where the sets are the draws. A set that stands for many draws at once (the
    whole domain after discounting, the conflict, or equal draws merged) has index ``-1 - k``: its
    weight is spread over the blocks as in ``profiles[k]``.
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

    def merged(self, groups: Ints, count: int, weights: Floats) -> Lineage:
        """For ``count`` sets, each of which pools the sets that ``groups`` gives to it."""
        sums = sums_by(groups * self.slots + self.slot, weights, count * self.slots)
        spread = self.spread(sums.reshape(count, self.slots))
        profiles = spread / spread.sum(axis=1, keepdims=True)
        return Lineage(self.draws, -1 - np.arange(count), tuple(profiles))

    def self_overlaps(self) -> Floats | float:
        """How much of each set's own squared residual this run's variance holds."""
        if not self.profiles:
            return 1.0
        pools = np.square(np.array(self.profiles) - self.draws.block_shares).sum(axis=1)
        return np.append(np.ones(self.draws.blocks), pools)[self.slot]

    def concentration(self, weights: Floats) -> tuple[float, float]:
        """The sum over draws of their squared weight, and the weight of a typical draw."""
        single = self.draw >= 0
        by_draw = np.bincount(self.draw[single], weights[single])
        squares, pooled = float(by_draw @ by_draw), 0.0
        if self.profiles:
            # A pool of few draws shows it by lying unevenly over the blocks.
            sums = self.block_sums(np.where(single, 0, weights))
            pooled = float(np.square(sums - sums.sum() * self.draws.block_shares).sum())
        return squares + pooled, (squares / float(by_draw.sum()) if squares else 0) + pooled


def shared_draws(lineages: Sequence[Lineage]) -> list[Lineage]:
    """What neighbouring runs both count, as runs whose variance is to be taken off.

    Sets that repeat one tuple of draws, as after resampling a combination, fall in one block of
    every run. Each run returned groups the sets that agree in a run and in the one before it.
    """
    shared, run = [], Draws((_CODES,), independent=True)
    before = np.full(len(lineages[0].draw), -1)
    for place, line in enumerate(lineages):
        is_linked = (before >= 0) & (line.draw >= 0)
        pairs = before * _ODD + line.draw  # which may wrap around
        ordered = np.sort(pairs[is_linked])
        if np.count_nonzero(ordered[1:] == ordered[:-1]) > _BY_CHANCE * len(ordered):
            codes = (pairs * _ODD >> 32) % _CODES
            shared.append(Lineage(run, np.where(is_linked, codes, -1), (run.block_shares,)))
        before = np.where(line.draw >= 0, line.draw * len(lineages) + place, before)
    return shared
