"""The distribution of a selected value: each set's own law, mixed by the sets' weights."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cache

import numpy as np

from randset._typing import Floats
from randset.geometry.tolerances import VERTEX_ROUNDING
from randset.montecarlo.lineage import sums_by
from randset.montecarlo.weights import Weights
from randset.rules.laws import Atoms, Spread


@dataclass(frozen=True)
class Mixture:
    """``law`` is of one coordinate."""

    weights: Weights
    law: Atoms | Spread

    def quantile(self, levels: Floats) -> Floats:
        """The least values at which the CDF reaches ``levels``."""
        return self.as_exact().estimate(levels)[0]

    def as_exact(self) -> Mixture:
        """The same distribution, for quantiles whose errors are not wanted."""
        return Mixture(self.weights.as_exact(), self.law)

    def steps(self) -> Floats:
        """The values of the CDF at which the quantile function may jump."""
        law, weights = self.law, self.weights.values[self.law.owners]
        if isinstance(law, Atoms):
            return np.cumsum((weights * law.shares)[np.argsort(law.points[:, 0])])
        order = np.argsort(law.ends[:, 0])
        low, high = law.ends[order].T
        has_gap = np.maximum.accumulate(high)[:-1] < low[1:]
        return np.cumsum((weights * law.chances)[order])[:-1][has_gap]

    def cdf_errors(self, points: Floats) -> Floats:
        """The standard errors of the CDF."""
        law = self.law

        def below(x: float) -> Floats:
            return law.shares * (law.points[:, 0] <= x) if isinstance(law, Atoms) else law.below(x)

        size = len(self.weights)
        return np.array([self.weights.mean(sums_by(law.owners, below(x), size)).se for x in points])

    def estimate(self, levels: Floats) -> tuple[Floats, Floats]:
        """The quantiles and their standard errors."""
        weights, law = self.weights, self.law
        if isinstance(law, Atoms):
            if len(law.points) == len(weights):
                return weights.quantile(law.points[:, 0], levels)
            return weights.quantile(law.points[:, 0], levels, law.owners, law.shares)
        if (law.ends[:, 0] == law.ends[:, 1]).all():
            return weights.quantile(law.ends[:, 0], levels, law.owners, law.chances)
        cdf = _SpreadCdf(law, weights)
        found = np.reshape([cdf.estimate(level) for level in levels.flat], (*levels.shape, 2))
        return found[..., 0], found[..., 1]


class _SpreadCdf:
    """A CDF that lies between those of the intervals' low and high ends."""

    def __init__(self, law: Spread, weights: Weights) -> None:
        self.law, self.weighting, self.weights = law, weights, weights.values[law.owners]
        self.masses = self.weights * law.chances
        if weights.unequal is None and len(law.ends) == len(weights):
            reached = np.arange(1, len(weights) + 1) / len(weights)
            self.steps = [(np.sort(ends), reached) for ends in law.ends.T]
        else:
            orders = ((ends, np.argsort(ends)) for ends in law.ends.T)
            self.steps = [(ends[order], np.cumsum(self.masses[order])) for ends, order in orders]

    def estimate(self, level: float) -> tuple[float, float]:
        """A quantile, and its error: that of the CDF, over the slope of the CDF."""
        value = self._inverse(level * (1 - VERTEX_ROUNDING))  # so that rounding cannot cross a gap
        if self.weighting.is_exact:
            return value, 0.0
        spread = self.weighting.mean(np.bincount(self.law.owners, self.law.below(value))).se
        if not math.isfinite(spread):
            return value, spread
        step = (sum(self._bracket(level + spread)) - sum(self._bracket(level - spread))) / 2
        rise = float(self.weights @ (self.law.below(value + step) - self.law.below(value - step)))
        return value, 2 * step * spread / rise if rise > 0 else step

    def _bracket(self, level: float) -> list[float]:
        return [
            float(ends.take(sums.searchsorted(level), mode="clip")) for ends, sums in self.steps
        ]

    def _inverse(self, level: float) -> float:
        from scipy.optimize import brentq

        start, stop = self._bracket(level)
        low, high = self.law.ends.T
        rows = ((high > start) & (low <= stop)).nonzero()[0]
        near, weights = self.law.take(rows), self.weights[rows]
        missing = level - self.masses @ (high <= start)

        @cache
        def excess(x: float) -> float:
            return float(weights @ near.below(x) - missing)

        if start == stop or excess(start) >= 0:
            return start
        if excess(stop) <= 0:
            return stop
        tolerance = max(VERTEX_ROUNDING * (stop - start), 4 * math.ulp(max(-start, stop)))
        root = brentq(excess, start, stop, xtol=tolerance, maxiter=3000)
        # At a jump or a gap, give the very end that makes it.
        end = float(near.ends.flat[np.abs(near.ends - root).argmin()])
        return (
            end
            if abs(end - root) <= 4 * tolerance or 0 <= excess(end) <= 2 * VERTEX_ROUNDING * level
            else root
        )
