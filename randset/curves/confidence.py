"""Confidence bands, and the tests that go with them."""

from __future__ import annotations

import numpy as np

from randset._checks import as_probability
from randset._typing import Floats
from randset.belief.reach import tails
from randset.curves.bands import Bands
from randset.curves.observations import thinned
from randset.montecarlo import Estimate, Weights
from randset.montecarlo.pairing import Design

#: A table or a test looks at no more than this many of the observed times.
MOST_TIMES = 250
#: About this many heights of one side are held at once.
_HEIGHTS_AT_ONCE = 5_000_000
#: A simultaneous band holds all of its times at once, and refuses more heights than this.
MAX_HEIGHTS = 250_000_000
#: A smaller spread of angles is that of a height which is zero but for underflow.
_NO_SPREAD = 1e-100


def as_level(level: float) -> float:
    if as_probability(level, "level") in (0, 1):
        raise ValueError(f"level must be strictly between 0 and 1, not {level!r}")
    return float(level)


def usual_times(*every: Bands) -> Floats:
    times = np.unique(np.concatenate([bands.observations.times for bands in every]))
    return thinned(times, MOST_TIMES) if len(times) else np.zeros(1)


def table(
    outer: Bands, inner: Bands, weights: Weights, times: Floats, level: float, simultaneous: bool
) -> dict[str, Floats]:
    """For each column of a band on F, its values and their errors, (2, times)."""
    if not simultaneous and len(times) > (most := max(_HEIGHTS_AT_ONCE // len(weights), 1)):
        parts = np.array_split(times, -(-len(times) // most))
        found = [table(outer, inner, weights, part, level, False) for part in parts]
        return {name: np.hstack([part[name] for part in found]) for name in found[0]}
    check_size(times, weights)
    limits = simultaneous_limits if simultaneous else _pointwise
    outer_low, outer_high = limits(*outer.at(times), weights, level)
    floor, ceiling = inner.at(times)
    low, high = limits(floor, ceiling, weights, level)
    # Across a gap that is wide beside the noise, an interpolated curve is a guess. So it may move
    # an end in from the outer one by no more than half the length of its own interval.
    reach = (high[0] - low[0]) / 2
    for end, limit, sign in ((low, outer_low, 1), (high, outer_high, -1)):
        gain = sign * (end[0] - limit[0])
        end[0] -= sign * (gain - np.clip(gain, 0, reach))
        end[1] = np.where(gain > reach, np.hypot(limit[1], end[1]), end[1])
    median = _quantiles((floor + ceiling) / 2, weights, 0.5)
    return {
        "median": median,
        "low": low,
        "high": high,
        "outer_low": outer_low,
        "outer_high": outer_high,
    }


def check_size(times: Floats, weights: Weights) -> None:
    if len(times) * len(weights) > MAX_HEIGHTS:
        raise ValueError(
            f"{len(times):,} times at once are too many for {len(weights):,} draws: "
            f"give at most {MAX_HEIGHTS // len(weights):,} as times="
        )


def _quantiles(heights: Floats, weights: Weights, level: float) -> Floats:
    return np.array([weights.quantile(row, level) for row in heights]).T


def _pointwise(floor: Floats, ceiling: Floats, weights: Weights, level: float) -> Floats:
    low, high = tails(level, "both")
    return np.array([_quantiles(floor, weights, low), _quantiles(ceiling, weights, high)])


class _Spread:
    """How far one side of each band lies outwards of its mean, in standard deviations.

    Distances are those of arcsin √F, whose law is about normal near 0 and 1 as well.
    """

    def __init__(self, heights: Floats, outwards: int) -> None:
        angles = np.arcsin(np.sqrt(heights))
        self.is_fixed = np.ptp(angles, axis=1) < _NO_SPREAD
        self.centre = np.where(self.is_fixed, angles[:, 0], angles.mean(axis=1))
        self.step = outwards * np.where(self.is_fixed, 1, angles.std(axis=1))
        angles -= self.centre[:, np.newaxis]
        angles /= self.step[:, np.newaxis]
        self.furthest = angles.max(axis=0, where=~self.is_fixed[:, np.newaxis], initial=-np.inf)

    def distance(self, curve: Floats) -> float:
        distances = (np.arcsin(np.sqrt(curve)) - self.centre) / self.step
        return np.where(self.is_fixed, np.where(distances > 0, np.inf, -np.inf), distances).max()

    def limit(self, distance: float) -> Floats:
        angles = self.centre + np.where(self.is_fixed, 0, distance) * self.step
        return np.sin(np.clip(angles, 0, np.pi / 2)) ** 2


def simultaneous_limits(floor: Floats, ceiling: Floats, weights: Weights, level: float) -> Floats:
    """The low and the high limit, each with its error: (2, 2, times)."""
    sides = _Spread(floor, -1), _Spread(ceiling, 1)
    furthest = np.maximum(sides[0].furthest, sides[1].furthest)
    distance, error = map(float, weights.quantile(furthest, level))
    limits = np.array([[side.limit(distance), side.limit(distance + error)] for side in sides])
    limits[:, 1] = np.abs(limits[:, 1] - limits[:, 0])
    return limits


def plausibility(bands: Bands, weights: Weights, curve: Floats, times: Floats) -> Estimate:
    """One minus the level at which the outer simultaneous band just holds the curve."""
    check_size(times, weights)
    floor, ceiling = bands.at(times)
    below, above = _Spread(floor, -1), _Spread(ceiling, 1)
    distance = max(below.distance(curve), above.distance(curve))
    return weights.share(np.maximum(below.furthest, above.furthest) >= distance)


def p_value_of_equality(
    outer: tuple[Bands, Bands], inner: tuple[Bands, Bands], weights: tuple[Weights, Weights]
) -> Estimate:
    """How often the difference of two curves strays as far from its mean as that is from zero."""
    times = usual_times(*outer)
    design = Design(*weights, np.random.default_rng(0))
    pairs = design.rounds(1)
    check_size(times, paired := design.weights(pairs))

    def mean_width(floor: Floats, ceiling: Floats) -> Floats:
        return ceiling.mean(axis=1) - floor.mean(axis=1)

    left, right = (bands.at(times) for bands in inner)
    interpolated = sum(mean_width(*bands.at(times)) for bands in outer)
    interpolated -= mean_width(*left) + mean_width(*right)
    signal, noise = -np.inf, np.full(len(pairs), -np.inf)
    excesses = (
        left[0][:, pairs.left] - right[1][:, pairs.right],
        right[0][:, pairs.right] - left[1][:, pairs.left],
    )
    for excess in excesses:
        centre, spread = excess.mean(axis=1), excess.std(axis=1)
        # Where a curve has hardly left 0 or 1, its small spread is skewed and must not dominate.
        scale = np.maximum(spread, np.median(spread) or 1)
        # What was interpolated across a gap that is wide beside the noise is no evidence.
        evidence = centre - np.maximum(interpolated - spread, 0)
        signal = max(signal, (evidence / scale).max())
        excess -= centre[:, np.newaxis]
        excess /= scale[:, np.newaxis]
        noise = np.maximum(noise, excess.max(axis=0))
    return paired.share((noise >= signal) | (signal <= 0))
