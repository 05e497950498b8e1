"""The sum over tight rows in the anchor's density, without listing its terms.

Along any direction d a bounded set that is not empty has one furthest vertex. Hence

    P(the set is not empty) = ∫ L(θ) J(θ) dθ,
    J(θ) = Σ_B P(d is in the cone of the rows B) |det A_B| Π_(j in B) rate_j,

where L is the likelihood, A holds the rows' normals, and a row's rate is how densely its cell's
noise values lie at its edge. Here d is standard normal.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import scipy

from randset._typing import Bools, Floats

#: A row with less than this share of its length outside a span lies in it.
_IN_SPAN = 1e-9


class RatedRows(NamedTuple):
    """Every cell's low row and then every cell's high row, at each of several points."""

    #: Outward, (points, rows, dim).
    normals: Floats
    #: For one noise value, (points, rows).
    rates: Floats
    #: For each cell.
    counts: Floats
    exact: Bools


def log_vertex_rates(rows: RatedRows, rng: np.random.Generator) -> tuple[Floats, int]:
    """An unbiased estimate of J at each point, as a logarithm, and the rank of the exact rows.

    Rows are chosen one by one, each in proportion to its rate and to its length outside the span
    of the earlier ones. Those lengths multiply to the determinant, which leaves the product of the
    normalising sums. Exact values go first, since the limit keeps only tuples with most of them.
    """
    count, _, dim = rows.normals.shape
    cells, each = len(rows.counts), np.arange(count)
    is_exact = np.tile(rows.exact, 2)
    # An exact value's two rows are one, which may face either way.
    rates = rows.rates * np.append(np.ones(cells), ~rows.exact)
    loose, rest = np.tile(rows.counts, (count, 2)), rows.normals.copy()
    least = _IN_SPAN * _lengths(rest)
    chosen, axes = np.empty((2, count, dim, dim))
    two_way, total = np.zeros((count, dim), dtype=bool), np.zeros(count)
    for step in range(dim):
        lengths = _lengths(rest)
        shares = np.where((lengths > least) & (loose > 0), rates * loose * lengths, 0)
        if rows.exact.any():
            two_way[:, step] = (shares * is_exact).any(axis=1)
            shares *= is_exact == two_way[:, step, None]
        sums = shares.cumsum(axis=1)
        picks = (sums < rng.random((count, 1)) * sums[:, -1:]).sum(axis=1)
        with np.errstate(divide="ignore"):
            total += np.log(sums[:, -1])
        chosen[:, step] = rows.normals[each, picks]
        axes[:, step] = rest[each, picks] / np.maximum(lengths[each, picks, None], 1e-300)
        if step < dim - 1:
            rest -= (rest @ axes[:, step, :, None]) * axes[:, step, None, :]
            loose[each, picks % cells] -= 1
            loose[each, picks % cells + cells] -= 1
    ranks, live = two_way.sum(axis=1), total > -np.inf
    total -= scipy.special.gammaln(ranks + 1) + scipy.special.gammaln(dim - ranks + 1)
    triangles = axes[live] @ chosen[live].transpose(0, 2, 1)
    total[live] += _log_cone_chances(triangles, two_way[live], rng)
    return total, int(ranks.max())


def _lengths(normals: Floats) -> Floats:
    return np.sqrt(np.einsum("mrp,mrp->mr", normals, normals))


def _log_cone_chances(triangles: Floats, two_way: Bools, rng: np.random.Generator) -> Floats:
    """Geweke, Hajivassiliou and Keane's estimate of P(λ >= 0), where triangle λ is standard normal.

    Coordinates that are ``two_way`` may have either sign.
    """
    count, dim = two_way.shape
    weights, total = np.zeros((count, dim)), np.zeros(count)
    for k in reversed(range(dim)):
        reached = np.einsum("mj,mj->m", triangles[:, k, k + 1 :], weights[:, k + 1 :])
        log_chance = np.where(two_way[:, k], 0, scipy.special.log_ndtr(-reached))
        total += log_chance
        value = -scipy.special.ndtri_exp(log_chance - rng.standard_exponential(count))
        weights[:, k] = (value - reached) / triangles[:, k, k]
    return total
