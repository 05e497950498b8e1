"""Inputs that several files use, and checks of what an outer approximation must do."""

import numpy as np
from scipy import stats

import randset as rs

intervals, law = rs.RandomSet.from_intervals, rs.RandomSet.from_distribution


def normal(name, low, high, **options):
    return law(stats.norm, name, loc=(low, high), scale=1, **options)


def scattered(rng, count, name="x", equal=False):
    """Intervals on both sides of zero, which overlap and nest at random."""
    weights = None if equal else rng.dirichlet(np.ones(count))
    return intervals(np.sort(rng.normal(size=(count, 2)), axis=1) + rng.normal(), weights, name)


def holds(outer, inner, points, name="y", slack=1e-9):
    """Whether the two CDFs of ``outer`` lie around those of ``inner``, given its errors."""
    wide, narrow = outer.cdf(name, points), inner.cdf(name, points)
    errors = [slack + 6 * (a + b) for a, b in zip(wide.se, narrow.se, strict=True)]
    below, above = wide.lower - narrow.lower, narrow.upper - wide.upper
    return bool((below <= errors[0]).all() and (above <= errors[1]).all())
