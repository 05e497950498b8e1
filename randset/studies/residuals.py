"""Summaries of residuals (data sets, observations, 2), which are intervals of normal scores."""

from __future__ import annotations

import numpy as np
import scipy

from randset._typing import Floats

#: The statistic's integral is a sum over these normal scores.
_SCORES = np.linspace(-6, 6, 481)
#: An interval with less probability than this counts as a point.
_NARROW = 1e-7
#: No score is further out than this, beyond which its tail is too small for a float.
_FURTHEST = 37.0


def middles(residuals: Floats) -> Floats:
    """The score that halves each interval's probability."""
    signs = np.where(residuals[..., 0] > -residuals[..., 1], -1, 1)
    tails = scipy.special.ndtr(signs[..., None] * residuals).mean(axis=-1)
    return (signs * scipy.special.ndtri(tails)).clip(-_FURTHEST, _FURTHEST)


def anderson_darling(residuals: Floats) -> Floats:
    """n ∫ (G(u) − u)² / (u (1 − u)) du, for each data set.

    G is the distribution of the observations' probabilities, with each spread evenly over its
    interval. Its mean is u under the true model, however coarse they are (Czado et al. 2009).
    """
    count, size, _ = residuals.shape
    grid, ends = scipy.special.ndtr(_SCORES), scipy.special.ndtr(residuals)
    widths = ends[..., 1] - ends[..., 0]
    is_point = widths < _NARROW
    slopes = np.where(is_point, 0, 1 / widths.clip(_NARROW))
    places = np.searchsorted(grid, ends) + (len(grid) + 1) * np.arange(count)[:, None, None]

    def totals(at_low: Floats, at_high: Floats) -> Floats:
        each = np.stack([at_low, at_high], axis=-1).ravel()
        sums = np.bincount(places.ravel(), each, count * (len(grid) + 1))
        return sums.reshape(count, -1).cumsum(axis=1)[:, :-1]

    below = grid * totals(slopes, -slopes)
    below += totals(is_point - slopes * ends[..., 0], slopes * ends[..., 1])
    density = np.exp(-(_SCORES**2) / 2) / np.sqrt(2 * np.pi) * (_SCORES[1] - _SCORES[0])
    return size * np.square(below / size - grid) @ (density / (grid * (1 - grid)))
