"""Exact values in linear models: when their limit exists, and the normal law's closed form."""

from __future__ import annotations

import numpy as np

from randset._typing import Floats
from randset.samplers.affine.problem import AffineProblem
from randset.samplers.affine.rows import unbounded_ends
from randset.samplers.run import Run

#: Draws at a time: few enough to stay in the cache.
_BLOCK = 4096


def _ties_bound_sigma(problem: AffineProblem) -> bool:
    """Whether σ is unknown, and there are more exact values than the dimensions that they fix."""
    return problem.chart.scaled and problem.counts[problem.exact].sum() > problem.exact_rank


def check_limit(problem: AffineProblem) -> None:
    """Refuse tied exact values that, with every other row, can be fitted with σ = 0."""
    if not _ties_bound_sigma(problem) or problem.exact_rank == problem.dim:
        return
    if unbounded_ends(np.concatenate([problem.low, -problem.high])[:, :-1])[-1, 1]:
        raise ValueError(
            "data have no proper limit: the exact values fit the model perfectly (they may all be "
            "equal), and no other row keeps sigma above 0. Give their resolution"
        )


def check_resolved(problem: AffineProblem, theta: Floats) -> None:
    """Refuse if σ has shrunk towards the stand-in widths, as heavy tails let it around ties."""
    if not _ties_bound_sigma(problem):
        return
    if (problem.width[problem.exact, :-1] @ theta).max() > 1e-2 * problem.law.spread:
        raise ValueError(
            "data have no proper limit: so many exact values are tied, or fit perfectly, that "
            "under this error law sigma goes to 0. Give their resolution"
        )


def has_closed_form(problem: AffineProblem) -> bool:
    enough = problem.counts.sum() >= problem.dim and len(problem.counts) >= problem.dim
    return problem.law.name == "normal" and bool(problem.exact.all() and enough)


def normal_points(problem: AffineProblem, run: Run) -> Floats:
    """Independent draws around the least-squares fit: RSS / σ² is chi-square, and β is normal."""
    chart = problem.chart
    rank = problem.dim - chart.scaled
    rows = np.sqrt(problem.counts)[:, None] * (problem.low + problem.high) / 2
    triangle = np.linalg.qr(rows[:, : rank + 1]).R
    inverse = chart.matrix[:, :rank] @ np.linalg.inv(triangle[:rank, :rank])
    centre = chart.offset - inverse @ triangle[:rank, rank]
    points, rng = np.empty((run.draws, len(centre))), run.own_generator()
    for first in range(0, run.draws, _BLOCK):
        block = points[first : first + _BLOCK]
        np.matmul(rng.standard_normal((len(block), rank)), inverse.T, out=block)
        if chart.scaled:
            block += chart.constant
            squares = rng.chisquare(problem.counts.sum() - rank, (len(block), 1))
            block *= abs(triangle[rank, rank]) / np.sqrt(squares)
        block += centre
    return points
