"""Inverse images of equations that are linear in the parameters once the noise is given."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from randset._checks import as_floats
from randset._typing import Floats
from randset.belief import Domain, RandomSet, Weights
from randset.geometry import Batch, from_halfspaces
from randset.models.far_ends import without_far_ends


def set_or_sets(
    images: Callable[[Floats], Batch],
    u: ArrayLike,
    observations: float,
    names: tuple[str, ...],
    domain: Domain | None = None,
) -> Any:
    """One set for a vector of noise ``u``, and a `RandomSet` for a matrix."""
    noise = as_floats(u, "u")
    if noise.ndim not in (1, 2) or noise.shape[-1] != observations or not noise.size:
        raise ValueError(
            f"u has shape {noise.shape}, but there are {observations:.0f} observations"
        )
    batch = images(np.atleast_2d(noise))
    return (
        batch[0]
        if noise.ndim == 1
        else RandomSet(batch, names, Weights.independent(len(noise)), domain)
    )


def solutions(columns: Floats, lower: Floats, upper: Floats, scales: int = 0) -> Batch:
    """For each draw, the closure of {θ : lower < columns θ <= upper}.

    ``columns`` is (rows, dim) and the ends are (rows,), each with or without a leading axis of
    draws. Which ends are infinite is the same in every draw. The last ``scales``
    parameters are scales, which must be positive; with any, only ``columns`` has that axis.
    """
    if scales:
        given = np.concatenate([-lower, upper])
        lower, upper = lower.copy(), upper.copy()
        noisy = columns[0, :, -scales:].any(axis=1)
        lower[noisy], upper[noisy] = without_far_ends(lower[noisy], upper[noisy])
        far = given != np.concatenate([-lower, upper])
    draws, rows = np.broadcast_shapes(columns.shape[:-1], lower.shape, upper.shape, (1, 1))
    dim = columns.shape[-1]
    columns = np.broadcast_to(columns, (draws, rows, dim))
    lower, upper = np.broadcast_to(lower, (draws, rows)), np.broadcast_to(upper, (draws, rows))
    floors, ceilings = np.isfinite(lower[0]), np.isfinite(upper[0])
    normals, offsets = (
        [-columns[:, floors], columns[:, ceilings]],
        [-lower[:, floors], upper[:, ceilings]],
    )
    if scales:
        normals.append(np.broadcast_to(-np.eye(dim)[-scales:], (draws, scales, dim)))
        offsets.append(np.zeros((draws, scales)))
    limits = np.concatenate(offsets, axis=1)
    starts = np.arange(draws + 1) * limits.shape[1]
    closed = from_halfspaces(
        np.concatenate(normals, axis=1).reshape(-1, dim), limits.ravel(), starts
    )
    if not scales:
        return closed
    if far.any():
        far_rows = np.concatenate([-columns, columns], axis=1)[:, far]
        closed = closed.clip(far_rows[closed.owners], given[far])
    # Neighbouring cells share an edge, which solves the closed equations with a scale of zero.
    ends = np.concatenate([lower[0, floors & noisy], upper[0, ceilings & noisy]])
    ends = ends if len(ends) else np.zeros(1)
    largest_noise = np.abs(columns[..., -scales:]).max(axis=1, initial=1e-300)
    noise_floor = (1e-12 * np.ptp(ends) + 2 * np.spacing(np.abs(ends).max())) / largest_noise
    real = (closed.support(np.eye(dim)[-scales:]) > noise_floor).all(axis=1)
    return Batch(closed.take(np.flatnonzero(real)).pieces, np.r_[0, np.cumsum(real)])
