"""The masses that a Gaussian copula gives to the pairs of two sources' sets."""

from __future__ import annotations

import numpy as np

from randset._typing import Floats

#: Stronger correlations, and sources with more sets, would make the quadrature slow.
STRONGEST, MOST_SETS = 0.995, 1000
#: Panels are narrow out to this normal score, beyond which the mass is below 1e-18,
_NEAR = 9.0
#: and no score is further out than this, where the mass is below the least number.
_FAR = 39.0
#: Gauss's rule with this many nodes, on panels of this many conditional standard deviations, is
#: good to about nine digits.
_NODES, _PANEL = 4, 0.2


def gaussian_masses(first: Floats, second: Floats, rho: float) -> Floats:
    """A row for each of the first masses and a column for each of the second, both in order.

    Given the first source's normal score, the second's is normal. That is integrated over each row.
    """
    import scipy

    spread, rows, columns = np.sqrt(1 - rho**2), _scores(first), _scores(second)
    edges = np.union1d(rows, np.arange(-_NEAR, _NEAR, _PANEL * spread))
    owners = np.searchsorted(rows, edges[:-1], "right") - 1
    panels = np.zeros((len(owners), len(second)))
    for node, weight in zip(*np.polynomial.legendre.leggauss(_NODES), strict=True):
        scores = edges[:-1] + np.diff(edges) * (node + 1) / 2
        limits = (
            np.append(-np.inf, np.append(columns[1:-1], np.inf)) - rho * scores[:, None]
        ) / spread
        # Each tail is taken from its own side, so that a small mass keeps its digits.
        tails = np.copysign(scipy.special.ndtr(-np.abs(limits)), -limits)
        shares = np.diff(tails) + np.diff(~np.signbit(limits))
        panels += shares * (weight * np.diff(edges) * np.exp(-(scores**2) / 2))[:, None]
    table = np.zeros((len(first), len(second)))
    np.add.at(table, owners, panels.clip(0))
    totals = table.sum(axis=1, keepdims=True)
    return table / np.where(totals > 0, totals, 1) * first[:, None]


def _scores(masses: Floats) -> Floats:
    """The normal scores between which each mass lies."""
    import scipy

    below, above = (np.append(0, np.cumsum(each)) for each in (masses, masses[::-1]))
    scores = scipy.special.ndtri(np.minimum(below, above[::-1]))
    return np.maximum.accumulate(np.where(below < 0.5, scores, -scores).clip(-_FAR, _FAR))
