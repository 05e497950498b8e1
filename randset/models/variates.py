"""Random counts and their quantiles, at sizes where numpy's and scipy's own go wrong.

numpy's rejection samplers subtract huge logarithms, and spread too widely from about 1e14. scipy's
searches for a quantile drift from about 1e11, and further out give NaN or never end.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from randset._typing import Floats, Ints

#: From this variance on, two terms of the Cornish-Fisher expansion give the very count.
_WIDE = 1e8
#: Below this chance 1 - p loses its digits, and no event's probability is further from Poisson's.
_RARE = 1e-9
#: numpy draws counts with a mean, or a number of trials, up to this.
_NUMPY_LIMIT = 1e11


def poisson_quantiles(levels: Floats, means: Floats) -> Floats:
    from scipy import stats

    wide = means > _WIDE
    searched = stats.poisson.ppf(levels, np.where(wide, 0, means))
    return np.where(wide, _expansion(levels, means, means.clip(max=1e300), 1), searched)


def binomial_quantiles(levels: Floats, trials: ArrayLike, p: ArrayLike) -> Floats:
    from scipy import stats

    levels, trials, p = np.broadcast_arrays(levels, trials, p)
    variances, common = trials * p * (1 - p), p > 0.5
    # The search is for the rarer outcome, whose count is then never huge.
    sought, chance = np.where(common, 1 - levels, levels), np.minimum(p, 1 - p)
    wide, rare, rarer = variances > _WIDE, chance < _RARE, np.zeros(p.shape)
    rarer[rare] = poisson_quantiles(sought[rare], (trials * chance)[rare])
    usual = ~(wide | rare)
    rarer[usual] = stats.binom.ppf(sought[usual], trials[usual], chance[usual])
    searched = np.where(common, trials - rarer, rarer).clip(0, trials)
    return np.where(wide, _expansion(levels, trials * p, variances, 1 - 2 * p), searched)


def _expansion(levels: Floats, means: Floats, variances: Floats, skew: ArrayLike) -> Floats:
    """``skew`` is the third cumulant over the second."""
    from scipy.special import ndtri

    z, whole = ndtri(levels), np.floor(means.clip(max=1e300))
    return whole + np.ceil(means - whole + np.sqrt(variances) * z + skew * (z**2 - 1) / 6 - 0.5)


def poisson_counts(means: Floats, rng: np.random.Generator) -> Ints:
    if means.max() <= _NUMPY_LIMIT:
        return rng.poisson(means)
    return poisson_quantiles(1 - rng.random(len(means)), means).astype(np.int64)


def binomial_counts(trials: Floats, p: ArrayLike, rng: np.random.Generator) -> Ints:
    if trials.max() <= _NUMPY_LIMIT:
        return rng.binomial(trials.astype(np.int64), np.asarray(p))
    return binomial_quantiles(1 - rng.random(len(trials)), trials, p).astype(np.int64)


def multinomial_counts(total: int, p: Floats, rng: np.random.Generator) -> Ints:
    if total <= _NUMPY_LIMIT:
        return rng.multinomial(total, p)
    counts, order = np.zeros(len(p), np.int64), np.argsort(p)
    for k, rest in zip(order, np.cumsum(p[order[::-1]])[::-1], strict=True):
        counts[k] = binomial_counts(np.array([total - counts.sum()], float), p[k] / rest, rng)[0]
    return counts
