"""Which sets of two independent sources to put side by side, and with what weights.

Exact sources give every pair. Sampled ones would give too many, so a random subset of their pairs
stands for them all: one that uses each draw about equally often.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from randset._typing import Bools, Floats, Ints
from randset.montecarlo.lineage import LONG_RUN, Draws, Lineage
from randset.montecarlo.weights import Weights

#: Known sets, such as a discounted source's whole domain, meet every draw of the other source.
#: At most this many do, the heaviest first, and only while that makes at most this many pairs.
MOST_KNOWN, MOST_KNOWN_PAIRS = 64, 1_000_000
#: By default, pairs that cost nothing more to find are kept up to this multiple of the draws.
_SURPLUS = 3
#: Thinning to fewer pairs than this could by chance leave none.
_FEWEST = 20
#: Masses that are scaled by less than this only show rounding.
_UNSCALED = 1 + 1e-9


@dataclass(frozen=True)
class Budget:
    """How many sets a Monte Carlo result should have. If strict, an exact one has no more."""

    draws: int
    is_strict: bool

    @property
    def most(self) -> int:
        return max(self.draws if self.is_strict else _SURPLUS * self.draws, _FEWEST)


@dataclass(frozen=True)
class Pairs:
    """Set ``left[i]`` of one source beside set ``right[i]`` of another, with its probability."""

    left: Ints
    right: Ints
    mass: Floats

    @classmethod
    def join(cls, parts: list[Pairs]) -> Pairs:
        if len(parts) == 1:
            return parts[0]
        fields = ("left", "right", "mass")
        return cls(*(np.concatenate([getattr(part, name) for part in parts]) for name in fields))

    def __len__(self) -> int:
        return len(self.mass)

    def take(self, rows: Ints | Bools) -> Pairs:
        return Pairs(self.left[rows], self.right[rows], self.mass[rows])


@dataclass(frozen=True)
class Group:
    """Every pair of these rows, each with ``factor`` times the product of its two weights."""

    left: Ints
    right: Ints
    factor: float = 1.0

    def __len__(self) -> int:
        return len(self.left) * len(self.right)


class Design:
    """The pairs of two sources: some groups in full, and the rest, which may be thinned.

    ``is_drawn`` tells whether any pairs have been left to chance so far.
    """

    def __init__(
        self, left: Weights, right: Weights, rng: np.random.Generator, budget: Budget | None = None
    ) -> None:
        self.left, self.right, self._rng, self.is_drawn = left, right, rng, False
        exact = left.is_exact and right.is_exact and not (budget and budget.is_strict)
        self._most = None if exact or budget is None else budget.most
        known_left, rest_left = _known_and_rest(left, len(left) if exact else _room(right))
        known_right, rest_right = _known_and_rest(right, 0 if exact else _room(left))
        full = [
            Group(known_left, np.append(known_right, rest_right)),
            Group(rest_left, known_right),
        ]
        self.full = [group for group in full if len(group)]
        self.rest = Group(rest_left, rest_right)
        self._rest_mass = left.values[rest_left].sum() * right.values[rest_right].sum()

    @property
    def round_size(self) -> int:
        """The number of pairs that uses every draw of the rest once."""
        return max(len(self.rest.left), len(self.rest.right)) if len(self.rest) else 0

    def pairs(self, group: Group, left: Ints | None = None, right: Ints | None = None) -> Pairs:
        """The pairs at these positions in a group; by default all of them."""
        if left is None or right is None:
            left, right = np.divmod(np.arange(len(group)), max(len(group.right), 1))
        left, right = group.left[left], group.right[right]
        return Pairs(left, right, group.factor * self.left.values[left] * self.right.values[right])

    def rounds(self, count: int) -> Pairs:
        """Each draw of the rest beside ``count`` others at random, with no pair twice."""
        sizes = len(self.rest.left), len(self.rest.right)
        if count >= min(sizes):
            return self.pairs(self.rest)
        self.is_drawn = True
        larger = np.repeat(np.arange(max(sizes)), count)
        partners = self._rng.permutation(max(sizes))[:, np.newaxis] + np.arange(count)
        smaller = self._rng.permutation(min(sizes))[partners.ravel() % min(sizes)]
        pairs = self.pairs(self.rest, *((larger, smaller), (smaller, larger))[sizes[0] < sizes[1]])
        return Pairs(pairs.left, pairs.right, pairs.mass * (self._rest_mass / pairs.mass.sum()))

    def groups(self, count: int) -> Iterator[Group]:
        """The rest dealt at random into ``count`` groups, which hold 1 / count of its pairs."""
        count = min(count, len(self.rest.left), len(self.rest.right))
        self.is_drawn |= count > 1
        lefts = np.array_split(self._rng.permutation(self.rest.left), count)
        rights = np.array_split(self._rng.permutation(self.rest.right), count)
        dealt = list(zip(lefts, rights, strict=True))
        mass = sum(self.left.values[a].sum() * self.right.values[b].sum() for a, b in dealt)
        return (Group(np.sort(a), np.sort(b), self._rest_mass / mass) for a, b in dealt)

    def independent(self, pairs: Pairs) -> Pairs:
        """Without pairs of draws that have the same number, and so might be one draw.

        A source may be used on both sides, and two runs may have had the same seed.
        """
        for ours in self.left.lineages:
            for theirs in self.right.lineages:
                fewest = 2 if ours.draws is theirs.draws else LONG_RUN  # short runs need every pair
                if min(ours.draws.total, theirs.draws.total) >= fewest:
                    draw = ours.draw[pairs.left]
                    different = (draw != theirs.draw[pairs.right]) | (draw < 0)
                    pairs = pairs if different.all() else pairs.take(different)
        return pairs

    def thinned(self, pairs: Pairs) -> Pairs:
        """About as many of the pairs as the budget allows, with masses that make up for the rest.

        Half are chosen by mass, and half regardless of it, since a light pair may be all that a
        later source leaves. The heaviest pairs of known sets stay.
        """
        if self._most is None or len(pairs) <= self._most:
            return pairs
        self.is_drawn = True
        chances = self._most * (pairs.mass / pairs.mass.sum() + 1 / len(pairs)) / 2
        known = np.flatnonzero(self._are_known(pairs))
        chances[known[np.argsort(-pairs.mass[known])[: min(MOST_KNOWN, self._most // 10)]]] = 1
        is_kept = self._rng.random(len(pairs)) < chances
        kept = pairs.take(is_kept)
        return Pairs(kept.left, kept.right, kept.mass / np.minimum(chances[is_kept], 1))

    def _are_known(self, pairs: Pairs) -> Bools:
        return (self.left.runs_behind == 0)[pairs.left] & (self.right.runs_behind == 0)[pairs.right]

    def _own_lineage(self, pairs: Pairs, extra: int) -> list[Lineage]:
        """A run for the pairs that were chosen by chance and have no draw to show for it."""
        if not self.is_drawn:
            return []
        products = self.left.values[pairs.left] * self.right.values[pairs.right]
        chosen = np.flatnonzero(self._are_known(pairs) & (pairs.mass > products * _UNSCALED))
        if not len(chosen) and not (self.left.is_exact and self.right.is_exact):
            return []
        run, index = (
            Draws((max(len(chosen), 2),), independent=True),
            np.full(len(pairs) + extra, -1),
        )
        index[chosen] = self._rng.permutation(len(chosen))
        return [Lineage(run, index, (run.block_shares,))]

    def weights(self, pairs: Pairs, missed: tuple[Floats, Floats] | None = None) -> Weights:
        """The weights of ``pairs``, and of one more set that pools the ``missed`` mass."""
        lineages = []
        for side, (weights, rows) in enumerate(
            [(self.left, pairs.left), (self.right, pairs.right)]
        ):
            for line in weights.lineages:
                taken = line.take(rows)
                lineages.append(taken.with_pool(line.block_sums(missed[side])) if missed else taken)
        lineages += self._own_lineage(pairs, extra=1 if missed else 0)
        mass = np.append(pairs.mass, missed[0].sum()) if missed else pairs.mass
        equal = mass.min() == mass.max()
        grain = max(self.left.resolution, self.right.resolution) * float(
            pairs.mass.sum() / mass.sum()
        )
        return Weights(len(mass), None if equal else mass / mass.sum(), tuple(lineages), grain)


def _room(other: Weights) -> int:
    return int(np.clip(MOST_KNOWN_PAIRS // len(other), 2, MOST_KNOWN))


def _known_and_rest(weights: Weights, most: int) -> tuple[Ints, Ints]:
    """The ``most`` heaviest sets that were not drawn at random, and the others with any weight."""
    rest = weights.values > 0
    known = np.flatnonzero(rest & (weights.runs_behind == 0))
    if len(known) > most:
        known = np.sort(known[np.argsort(-weights.values[known], kind="stable")[:most]])
    rest[known] = False
    return known, np.flatnonzero(rest)
