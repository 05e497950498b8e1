"""The law of the selected point on every set at once, where it is known exactly."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from randset._typing import Floats, Ints


@dataclass(frozen=True)
class Atoms:
    """Set ``owners[i]`` gives ``points[i]`` with probability ``shares[i]``. Owners are in order."""

    points: Floats
    owners: Ints
    shares: Floats

    @classmethod
    def equally(cls, points: Floats) -> Atoms:
        """From the same number of equally likely points for each set, ``(n, count, dim)``."""
        sets, count, dim = points.shape
        owners = np.repeat(np.arange(sets), count)
        return cls(points.reshape(-1, dim), owners, np.full(len(owners), 1 / count))

    def draw(self, rng: np.random.Generator) -> Floats:
        sets = self.owners[-1] + 1 if len(self.owners) else 0
        if sets == len(self.points):
            return self.points.copy()
        return self.points.take(_locate(self.owners, self.shares, rng.random(sets))[0], axis=0)


@dataclass(frozen=True)
class Spread:
    """On the line: a Beta(a, a) share of each set's length lies below its point.

    Set ``owners[i]`` holds the interval ``ends[i]``, which is the part of its length between the
    fractions ``before[i]`` and ``before[i] + shares[i]``.
    """

    ends: Floats
    owners: Ints
    before: Floats
    shares: Floats
    a: float

    def take(self, rows: Ints) -> Spread:
        ends = self.ends.take(rows, axis=0)
        return Spread(ends, self.owners[rows], self.before[rows], self.shares[rows], self.a)

    def draw(self, rng: np.random.Generator) -> Floats:
        sets = self.owners[-1] + 1 if len(self.owners) else 0
        place = rng.random(sets) if self.a == 1 else rng.beta(self.a, self.a, sets)
        low, high = self.ends.T
        if sets < len(self.ends):
            rows, place = _locate(self.owners, self.shares, place)
            low, high = low[rows], high[rows]
        return np.clip(low * (1 - place) + high * place, low, high)[:, None]

    @cached_property
    def chances(self) -> Floats:
        """The probability of each interval, given its set."""
        if self.a == 1 or (self.shares == 1).all():
            return self.shares
        return self._law_between(self.before, self.before + self.shares)

    def below(self, x: float) -> Floats:
        """The probability, given its set, of each interval's part at or below ``x``."""
        low, high = self.ends[:, 0], self.ends[:, 1]
        result = self.chances * (high <= x)
        rows = ((low < x) & (x < high)).nonzero()[0]
        low, before = low[rows], self.before[rows]
        parts = self.shares[rows] * ((x - low) / (high[rows] - low))
        result[rows] = parts if self.a == 1 else self._law_between(before, before + parts)
        return result

    def _law_between(self, start: Floats, stop: Floats) -> Floats:
        from scipy.special import betainc

        reached = betainc(self.a, self.a, np.minimum(stop, 1.0))
        return reached - betainc(self.a, self.a, start) if start.any() else reached


def _locate(owners: Ints, shares: Floats, places: Floats) -> tuple[Ints, Floats]:
    """For each set, the row whose share holds its place in [0, 1], and how far into that share."""
    counts = np.bincount(owners)
    lasts = np.cumsum(counts) - 1
    firsts = lasts - counts + 1
    reached = np.cumsum(shares)
    targets = reached[firsts] - shares[firsts] + places
    rows = np.clip(np.searchsorted(reached, targets, side="right"), firsts, lasts)
    return rows, np.clip(1 - (reached[rows] - targets) / shares[rows], 0, 1)
