"""The structural distribution (μ, T) = [x̄, S_x] [z̄, S_z]⁻¹ (Evans, Example V.3)."""

from __future__ import annotations

from typing import Any

import numpy as np

from randset._checks import as_floats
from randset._typing import Floats
from randset.belief import Domain, RandomSet, Weights
from randset.data import Intervals
from randset.geometry import Batch, PointPieces
from randset.models.multivariate import MultivariateNormal
from randset.samplers.run import Run, Stream

_ENTRIES_AT_ONCE = 200_000


def draw(model: MultivariateNormal, data: Any, run: Run) -> RandomSet:
    values = None if isinstance(data, Intervals) else as_floats(data, "data")
    if values is None or values.ndim != 2:
        raise TypeError("data must be a matrix of exact values, with a row for each observation")
    n, k = values.shape
    names = model.sized(k).names
    # Reversing the variables turns an upper triangle into a lower one.
    order = np.arange(k) if model.group == "lower" else np.arange(k)[::-1]
    root = _lower_root(values[:, order])[order]
    mean, (rows, columns) = values.mean(axis=0), np.triu_indices(k)

    def stream(length: int, rng: np.random.Generator) -> Stream[Floats]:
        block = _ENTRIES_AT_ONCE // k**2
        for start in range(0, length, block):
            count = min(block, length - start)
            # Bartlett's decomposition gives the triangle of the noise's own sums of squares.
            noise = np.tril(rng.standard_normal((count, k, k)), -1)
            noise[:, range(k), range(k)] = np.sqrt(rng.chisquare(n - 1 - np.arange(k), (count, k)))
            scale = root @ np.linalg.inv(noise)
            means = mean - (scale @ rng.standard_normal((count, k, 1)))[..., 0] / np.sqrt(n)
            yield count, np.c_[means, (scale @ scale.transpose(0, 2, 1))[:, rows, columns]]

    is_variance = np.r_[np.zeros(k, dtype=bool), rows == columns]
    domain = Domain.box(np.where(is_variance, 0, -np.inf), np.inf, open=is_variance)
    points = PointPieces(np.concatenate(run.in_parallel(stream)))
    return RandomSet(Batch(points), names, Weights.independent(run.draws), domain)


#: Given the orbit, every draw of the noise has one solution, so nothing is ever rejected.
reject = draw


def _lower_root(values: Floats) -> Floats:
    """The Cholesky factor of the sums of squares, without forming them."""
    n, k = values.shape
    if n <= k:
        raise ValueError(f"data has {n} rows, and {k} variables need at least {k + 1}")
    triangle = np.asarray(np.linalg.qr(values - values.mean(axis=0), mode="r"))
    if np.any(np.abs(triangle.diagonal()) <= 1e-14 * np.sqrt(n) * np.abs(values).max(axis=0)):
        raise ValueError(
            "data have no proper limit: one column is constant, or a linear function of the others"
        )
    return triangle.T * np.sign(triangle.diagonal())
