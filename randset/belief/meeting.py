"""The conjunctive rule for two sources: which of their sets meet, and the mass that does not."""

from __future__ import annotations

import math

import numpy as np

from randset import geometry
from randset._typing import Floats
from randset.belief.random_set import RandomSet
from randset.belief.weighted import common_model
from randset.geometry.tolerances import CANCELLED
from randset.montecarlo.lineage import sums_by
from randset.montecarlo.pairing import Design, Group, Pairs
from randset.sets import empty_set

#: Where fewer pairs than this meet, an index finds them faster than trying pairs at random does.
_SPARSE = 0.03
#: Groups of this many pairs are searched without a look at what that will cost.
_SMALL = 4096
#: The most memory that the sets of a combination or a joint may take. Making them takes more.
MAX_BYTES = 1_000_000_000
#: What each pair costs beside its two sets: rows, weights and lineage.
_BYTES_A_PAIR = 48


def refuse_too_many(pairs: float, a: RandomSet, b: RandomSet) -> None:
    """Raise ``ValueError`` if that many sets, each made of one from each source, would not fit."""
    (bytes_a, pieces_a), (bytes_b, pieces_b) = (side.closures.size_of_a_set() for side in (a, b))
    needed = pairs * (_BYTES_A_PAIR + bytes_a * pieces_b + bytes_b * pieces_a)
    if needed > MAX_BYTES:
        raise ValueError(
            f"the result would have about {pairs:,.0f} sets and need {needed / 1e9:,.1f} GB of "
            f"memory, and the limit is {MAX_BYTES / 1e9:g} GB. Draw from the sources, as in "
            "sets.resample(100_000), for a Monte Carlo answer; or use fewer sets or draws"
        )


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
    shared, meet = a.focal_sets.intersect(pairs.left, b.focal_sets, pairs.right)
    met = pairs.take(meet)

    # What was tried and is no candidate has missed, and so have the candidates that do not meet.
    missed = tuple(
        np.where(tried - found > CANCELLED * tried, tried - found, 0) + np.maximum(used - kept, 0)
        for tried, found, used, kept in zip(
            search.tried, *map(search.margins, (candidates, pairs, met)), strict=True
        )
    )
    conflicting = missed[0].any() and missed[1].any()
    if conflicting:
        shared = shared.concatenate(empty_set(shared.dim))
    weights = design.weights(met, (missed[0], missed[1]) if conflicting else None)
    domain = a.domain.intersection(b.domain)
    return RandomSet(shared, a.names, weights, domain, model=common_model([a, b]))


class _Search:
    """Collects the pairs that may meet, and how much of each set's mass has been tried."""

    def __init__(self, a: RandomSet, b: RandomSet, design: Design, rng: np.random.Generator):
        self.a, self.b, self.design, self.rng = a, b, design, rng
        self.hulls = a.focal_sets.outer_hull(), b.focal_sets.outer_hull()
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
        refuse_too_many(pairs, self.a, self.b)

    def _meeting(self, group: Group) -> Pairs:
        sets = self.hulls[0].take(group.left), self.hulls[1].take(group.right)
        return self.design.pairs(group, *geometry.meeting_pairs(*sets))
