"""The distribution of a selected value: each set's own law, mixed by the sets' weights."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from randset._typing import Floats
from randset.belief.weights import Weights
from randset.rules.laws import Atoms, Spread

#: A quantile's error is read from its neighbours this many standard errors to either side.
_REACH = 1.5


@dataclass(frozen=True)
class Mixture:
    """``law`` is of one coordinate."""

    weights: Weights
    law: Atoms | Spread

    def quantile(self, levels: Floats) -> Floats:
        """The least values at which the CDF reaches ``levels``."""
        return Mixture(Weights(self.weights.size, self.weights.unequal), self.law).estimate(levels)[
            0
        ]

    def estimate(self, levels: Floats) -> tuple[Floats, Floats]:
        """The quantiles and their standard errors."""
        weights, law = self.weights, self.law
        if isinstance(law, Atoms):
            if len(law.points) == len(weights):
                return weights.quantile(law.points[:, 0], levels)
            return weights.quantile(law.points[:, 0], levels, law.owners, law.shares)
        if (law.ends[:, 0] == law.ends[:, 1]).all():
            return weights.quantile(law.ends[:, 0], levels, law.owners, law.chance())
        cdf = _SpreadCdf(law, weights)
        values = np.array([cdf.inverse(level) for level in levels.flat])
        errors = np.zeros_like(values)
        for i, level in enumerate([] if weights.is_exact else levels.flat):
            spread = weights.mean(np.bincount(law.owners, law.below(values[i]))).se
            below, above = (cdf.inverse(level + side * spread, 1e-2) for side in (-_REACH, _REACH))
            errors[i] = (above / 2 - below / 2) / _REACH if np.isfinite(spread) else np.inf
        return values.reshape(levels.shape), errors.reshape(levels.shape)


class _SpreadCdf:
    """The CDF lies between those of the intervals' low and high ends, which bracket a quantile."""

    def __init__(self, law: Spread, weights: Weights) -> None:
        self.law, self.weights = law, weights.values[law.owners]
        self.masses = self.weights * law.chance()
        self.ends, self.reached = [], []
        equal = weights.unequal is None and len(law.ends) == len(weights)
        for end in law.ends.T:
            order = slice(None) if equal else np.argsort(end)
            self.ends.append(np.sort(end) if equal else end[order])
            self.reached.append(np.cumsum(self.masses[order]))

    def inverse(self, level: float, precision: float = 1e-13) -> float:
        """To ``precision``, as a share of the bracket."""
        from scipy.optimize import brentq

        level *= 1 - 1e-12  # so that rounding cannot carry a level over a gap between sets
        start, stop = (
            float(ends.take(np.searchsorted(reached, level), mode="clip"))
            for ends, reached in zip(self.ends, self.reached, strict=True)
        )
        low, high = self.law.ends.T
        rows = np.flatnonzero((high > start) & (low <= stop))
        near, weights = self.law.take(rows), self.weights[rows]
        missing = level - self.masses @ (high <= start)

        def excess(x: float) -> float:
            return float(weights @ near.below(x) - missing)

        if start == stop or excess(start) >= 0:
            return start
        if excess(stop) <= 0:
            return stop
        tolerance = max(precision * (stop - start), np.spacing(max(-start, stop)))
        root = brentq(excess, start, stop, xtol=tolerance, maxiter=3000)
        # At a jump of the CDF, give the very point that makes it.
        gaps = np.abs(near.ends.ravel() - root)
        at_jump = gaps.min() <= 4 * tolerance and precision < 1e-9
        return float(near.ends.flat[gaps.argmin()] if at_jump else root)
