"""The conjunctive rule for two sources: which of their sets meet, and the mass that does not."""

from __future__ import annotations

import math

import numpy as np

from randset import assertions, geometry
from randset._typing import Floats
from randset.belief import batches
from randset.belief.random_set import RandomSet
from randset.montecarlo.lineage import sums_by
from randset.montecarlo.pairing import Design, Group, Pairs

#: Where fewer pairs than this meet, an index finds them faster than trying pairs at random does.
_SPARSE = 0.03
#: Groups of this many pairs are searched without a look at what that will cost.
_SMALL = 4096


def conjoin(a: RandomSet, b: RandomSet, wanted: int, rng: np.random.Generator) -> RandomSet:
    """The intersections of sources with the same names; the conflict is one last, empty set.

    Of the sampled pairs that meet, about ``wanted`` are kept, or all if there are fewer.
    """
    design = Design(a.weighting, b.weighting, rng)
    search = _Search(a, b, design, rng)
    for group in design.full:
        if len(group) > _SMALL:
            search.refuse_too_many(len(group) * search.meeting_rate(group))
        search.try_all(group)
    if len(design.rest):
        rate = search.meeting_rate(design.rest)
        search.refuse_too_many(min(wanted, rate * len(design.rest)))
        if rate >= _SPARSE:
            search.try_these(design.rounds(math.ceil(wanted / (rate * design.round_size))))
        else:
            for group in design.groups(max(int(rate * len(design.rest) / wanted), 1)):
                search.try_all(group)

    candidates = Pairs.join(search.candidates)
    search.candidates.clear()
    pairs = design.independent(candidates)
    inner, meet = assertions.intersect_pairs(a.inner, pairs.left, b.inner, pairs.right)
    batch, met = inner, pairs.take(meet)
    if a.inner is not a.batch or b.inner is not b.batch:
        batch, closed = assertions.intersect_pairs(a.batch, met.left, b.batch, met.right)
        if len(closed) < len(met):  # rounding let inner sets meet where the closed ones miss
            inner, met = inner.take(closed), met.take(closed)

    # What was tried and is no candidate has missed, and so have the candidates that do not meet.
    missed = tuple(
        np.where(tried - found > 1e-13 * tried, tried - found, 0) + np.maximum(used - kept, 0)
        for tried, found, used, kept in zip(
            search.tried, *map(search.margins, (candidates, pairs, met)), strict=True
        )
    )
    conflicting = missed[0].any() and missed[1].any()
    if conflicting:
        same = batch is inner
        inner = batches.with_empty_set(inner)
        batch = inner if same else batches.with_empty_set(batch)
    weights = design.weights(met, (missed[0], missed[1]) if conflicting else None)
    return RandomSet(batch, a.names, weights, a.domain.intersection(b.domain), inner)


class _Search:
    """Collects the pairs that may meet, and how much of each set's mass has been tried."""

    def __init__(self, a: RandomSet, b: RandomSet, design: Design, rng: np.random.Generator):
        self.a, self.b, self.design, self.rng = a, b, design, rng
        self.hulls = assertions.hull(a.inner), assertions.hull(b.inner)
        self.candidates: list[Pairs] = []
        self.tried = np.zeros(len(a)), np.zeros(len(b))

    def margins(self, pairs: Pairs) -> tuple[Floats, Floats]:
        """The mass of ``pairs`` that falls on each set of each source."""
        return (
            sums_by(pairs.left, pairs.mass, len(self.a)),
            sums_by(pairs.right, pairs.mass, len(self.b)),
        )

    def try_these(self, pairs: Pairs) -> None:
        self.candidates.append(pairs)
        for tried, more in zip(self.tried, self.margins(pairs), strict=True):
            tried += more

    def try_all(self, group: Group) -> None:
        self.candidates.append(self._meeting(group))
        left, right = self.a.weights[group.left], self.b.weights[group.right]
        self.tried[0][group.left] += group.factor * left * right.sum()
        self.tried[1][group.right] += group.factor * right * left.sum()

    def meeting_rate(self, group: Group) -> float:
        """The share of a group's pairs that meet, from ever larger parts until it is clear."""
        left, right = self.rng.permutation(group.left), self.rng.permutation(group.right)
        size = 48
        while True:
            part = Group(left[:size], right[:size])
            found = len(self._meeting(part))
            if found >= 200 or len(part) == len(group):
                return found / len(part)
            size *= 4

    def refuse_too_many(self, pairs: float) -> None:
        batches.refuse_too_many(pairs, self.a.batch, self.b.batch)

    def _meeting(self, group: Group) -> Pairs:
        sets = self.hulls[0].take(group.left), self.hulls[1].take(group.right)
        return self.design.pairs(group, *geometry.meeting_pairs(*sets))
