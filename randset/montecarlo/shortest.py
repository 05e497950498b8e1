"""The shortest interval that holds a given probability, from a quantile function."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from randset._typing import Floats, Ints
from randset.montecarlo.tails import FEWEST_BEYOND, ROUNDING, gap

Quantiles: TypeAlias = Callable[[Floats], Floats]

#: The probability left outside is shared between the two tails in this many ways.
_SPLITS = 64
#: The ends' errors come from this many imitations of the run, which gives them to about 5%.
_IMITATIONS = 200


def lower_tail_of_exact(quantiles: Quantiles, level: float, steps: Floats) -> float:
    """The probability below the shortest interval of a law whose CDF rests at ``steps``."""
    outside = 1 - level
    start, stop = 0.0, outside
    for _ in range(3):  # between its steps the law is continuous, so close in on the best
        below = np.union1d(np.linspace(start, stop, _SPLITS // 2 + 1), steps[steps <= outside])
        lengths = gap(*ends_above(quantiles, below, level))
        best = float(below[_most_central(lengths, below, outside)])
        reach = 2 * (stop - start) / _SPLITS
        start, stop = max(best - reach, 0.0), min(best + reach, outside)
    return best


def ends_above(quantiles: Quantiles, below: Floats, level: float) -> tuple[Floats, Floats]:
    """The intervals that leave out the lowest values, of probability ``below``."""
    return quantiles(below + 1e3 * ROUNDING * (below > 0)), quantiles(np.minimum(below + level, 1))


def _most_central(lengths: Floats, below: Floats, outside: float) -> Ints:
    """The place of each row's least length; among equals, the one whose tails are most alike."""
    is_least = lengths <= lengths.min(axis=-1, keepdims=True) * (1 + 1e3 * ROUNDING)
    return np.where(is_least, np.abs(below - outside / 2), np.inf).argmin(axis=-1)


class DrawnIntervals:
    """The intervals of one ``level`` of a drawn law, in which each draw weighs about ``grain``.

    No draw shows where the law ends, so an interval that leaves out nothing on one side goes to
    that one of its ``limits``.
    """

    def __init__(self, quantiles: Quantiles, level: float, limits: Floats, grain: float) -> None:
        self.outside = 1 - level
        least = min(FEWEST_BEYOND * grain, self.outside / 2)
        inner = np.linspace(least, self.outside - least, _SPLITS - 1)
        self.below = np.concatenate([[0], inner, [self.outside]])
        self.lows = np.append(limits[0], quantiles(self.below[1:]))
        self.highs = np.append(quantiles(self.below[:-1] + level), limits[1])

    def shortest(self, noise: Floats) -> int:
        """The place of the shortest, where the two ends have the errors ``noise``."""
        return int(self._shortest(self.lows, self.highs, noise))

    def _shortest(self, lows: Floats, highs: Floats, noise: Floats) -> Ints:
        lengths = gap(lows, highs)
        places = _most_central(lengths, self.below, self.outside)
        # The least of many noisy lengths is too small, so an interval at a limit need only be near.
        for place, room in ((_SPLITS, noise[0]), (0, noise[1])):
            near = lengths.min(axis=-1) + room
            places = np.where((lengths[..., place] <= near) & (near < np.inf), place, places)
        return places

    def errors(self, noise: Floats, effective_draws: float) -> Floats:
        """The errors of the shortest interval's ends, which include that of choosing it.

        An empirical CDF strays from the true one like a Brownian bridge. Each imitation of the run
        shifts the levels by such a bridge, and chooses again.
        """
        upper = self.below + 1 - self.outside
        levels = np.append(self.below, upper)
        order = np.argsort(levels, kind="stable")
        steps = np.sqrt(np.diff(levels[order], prepend=0) / effective_draws)
        walks = np.empty((_IMITATIONS, len(levels)))
        walks[:, order] = (np.random.default_rng(0).normal(size=walks.shape) * steps).cumsum(axis=1)
        shifted = levels + walks - levels * walks[:, -1:]
        low_levels, high_levels = np.split(shifted, 2, axis=1)
        lows = _between(low_levels, self.below, self.lows)
        highs = _between(high_levels, upper, self.highs)
        lows[:, 0], highs[:, -1] = self.lows[0], self.highs[-1]
        chosen = np.arange(_IMITATIONS), self._shortest(lows, highs, noise)
        return np.array([_spread(lows[chosen]), _spread(highs[chosen])])


def _between(levels: Floats, known: Floats, values: Floats) -> Floats:
    """A quantile function that is ``values`` at the ``known`` levels, continued a little."""
    finite = np.isfinite(values)
    if finite.sum() < 2:
        return np.broadcast_to(values, levels.shape).copy()
    x, y, step = known[finite], values[finite], max(finite.sum() // 4, 1)
    rises, runs = (each[[step, -1]] - each[[0, -1 - step]] for each in (y, x))
    slopes = rises / np.maximum(runs, ROUNDING)
    beyond = slopes[0] * np.minimum(levels - x[0], 0) + slopes[1] * np.maximum(levels - x[-1], 0)
    return np.where(finite, np.interp(levels, x, y) + beyond, values)


def _spread(values: Floats) -> float:
    if (values == values[0]).all():
        return 0.0
    scale = np.abs(values).max()  # whose square may overflow
    return float((values / scale).std() * scale) if scale < np.inf else np.inf
