"""Distinct observations, and the partial order that they put on their uniforms."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from randset._typing import Floats, Ints

#: With more, neighbouring uniforms would come within a few thousand roundings of each other.
MAX_OBSERVATIONS = 10**12


def just_below(values: Floats | float) -> Floats:
    return np.asarray(np.nextafter(values, -np.inf))


class IntervalOrder:
    """Groups of equal intervals ``(left, right]``, by ``left`` and then by ``right``.

    One lies below another if its right end is at most the other's left end.
    """

    def __init__(self, left: Floats, right: Floats, counts: Ints) -> None:
        order = np.lexsort((right, left))
        self.left, self.right, self.counts = left[order], right[order], counts[order]
        self.lefts, self.left_rank = np.unique(self.left, return_inverse=True)
        self.rights, self.right_rank = np.unique(self.right, return_inverse=True)
        #: How many distinct right ends lie below each group, and the first left end above it.
        self.before = np.searchsorted(self.rights, self.left, side="right")
        self.after = np.searchsorted(self.lefts, self.right)

    @property
    def is_right_censored(self) -> bool:
        """Whether the intervals that have a right end are disjoint."""
        ends = self.right < np.inf
        return bool((self.right[ends][:-1] <= self.left[ends][1:]).all())

    @cached_property
    def mirrored(self) -> IntervalOrder:
        return IntervalOrder(-self.right, -self.left, self.counts)


@dataclass(frozen=True, eq=False)
class Observations:
    """``counts[i]`` values in ``(lower[i], upper[i]]``, of a law that lies within ``support``."""

    lower: Floats
    upper: Floats
    counts: Ints
    support: tuple[float, float]

    @classmethod
    def grouped(
        cls, lower: Floats, upper: Floats, counts: Floats, support: tuple[float, float]
    ) -> Observations:
        """From rows in any order, which may repeat or have a count of zero."""
        if counts.sum() > MAX_OBSERVATIONS:
            raise ValueError(
                f"the counts add up to {counts.sum():.3g}, and the limit is {MAX_OBSERVATIONS:.0e}"
            )
        order = np.lexsort((upper, lower))
        order = order[counts[order] > 0]
        lower, upper = lower[order], upper[order]
        firsts = np.flatnonzero(np.r_[True, (lower[1:] != lower[:-1]) | (upper[1:] != upper[:-1])])
        totals = np.add.reduceat(counts[order], firsts).astype(np.int64)
        return cls(lower[firsts], upper[firsts], totals, support)

    def check(self) -> None:
        lower, upper, counts = self.lower, self.upper, self.counts
        is_valid = (
            lower.ndim == 1
            and lower.shape == upper.shape == counts.shape != (0,)
            and ((lower <= upper) & (lower < np.inf) & (upper > -np.inf) & (counts > 0)).all()
            and (lower[:-1] <= lower[1:]).all()
            and counts.sum(dtype=np.float64) <= MAX_OBSERVATIONS
            and len(self.support) == 2
            and self.support[0] < self.support[1]
        )
        if not is_valid:
            raise ValueError("the observations behind the curves are not valid")

    @cached_property
    def order(self) -> IntervalOrder:
        """An exact x says F(x−) < U <= F(x), so it is the interval from the float below it."""
        left = np.where(self.lower == self.upper, just_below(self.lower), self.lower)
        return IntervalOrder(left, self.upper, self.counts)

    @cached_property
    def exact(self) -> Floats:
        return self.lower[self.lower == self.upper]

    @cached_property
    def times(self) -> Floats:
        """The distinct finite ends."""
        ends = np.union1d(self.lower, self.upper)
        return ends[np.isfinite(ends)]

    @property
    def origin(self) -> float:
        """Where time starts: at the support's lower end, or else at zero if no end is negative."""
        if self.support[0] > -np.inf or (self.times < 0).any():
            return self.support[0]
        return 0.0

    @cached_property
    def atoms(self) -> Floats:
        """The times at which a curve may be known to jump."""
        return np.union1d(self.exact, [end for end in (self.origin,) if end > -np.inf])

    @cached_property
    def knots(self) -> Floats:
        """Every time at which, or just after which, a side of a band can step."""
        ends = np.concatenate([self.times, self.atoms, just_below(self.atoms), self.support])
        return np.unique(ends[np.isfinite(ends)])

    def at_risk(self, times: Floats) -> Ints:
        """How many observations are known to have reached each time."""
        later = np.append(np.cumsum(self.counts[::-1])[::-1], 0)
        return later[np.searchsorted(self.lower, times)]


def thinned(times: Floats, most: int) -> Floats:
    """At most that many of the times, evenly by rank, with the first and the last."""
    return times[np.linspace(0, len(times) - 1, min(most, len(times))).round().astype(np.int64)]
