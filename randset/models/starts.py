"""Where to begin the search for a family's parameters."""

from __future__ import annotations

import numpy as np

from randset._typing import Floats
from randset.data import Intervals
from randset.models.family import Family
from randset.numerics.coordinates import Coordinates

_SHAPES_TRIED = 24


def typical_values(data: Intervals, support: tuple[float, float]) -> tuple[Floats, Floats]:
    """The distinct values that stand for the rows, in order, and their counts.

    Each is its cell's middle, or its one finite end. The outermost are moved in as far as their
    cells allow, since the support need reach no further.
    """
    seen = (data.counts > 0) & (np.isfinite(data.lower) | np.isfinite(data.upper))
    if not seen.any():
        raise ValueError("data say nothing: every row is the whole line")
    lower, upper = data.lower[seen].clip(min=support[0]), data.upper[seen].clip(max=support[1])
    values = np.where(
        np.isinf(lower), upper, np.where(np.isinf(upper), lower, lower / 2 + upper / 2)
    )
    if upper.min() < lower.max():
        values = values.clip(upper.min(), lower.max())
    values, row = np.unique(values, return_inverse=True)
    return values, np.bincount(row, data.counts[seen]).astype(np.float64)


def matched_starts(family: Family, ordered: Floats, counts: Floats) -> Floats:
    """Random shapes, each with the loc and scale that match two quantiles of the values."""
    names, fixed, law = family.names, family.fixed, family.distribution
    free = np.random.default_rng(0).normal(0.3, 1.2, (_SHAPES_TRIED, len(names)))
    points = Coordinates.within(family.limits).points(free)
    if not {"loc", "scale"} & set(names):
        return points
    total, starts, given = counts.sum(), [], fixed | family.columns(points)
    standard = given | {"loc": 0 * points[:, :1], "scale": 1}
    for tail in (0.25, 1 / (total + 1)):  # matching the extremes keeps all in the support
        levels = np.array([tail, 1 - tail])
        seen = ordered[np.searchsorted(np.cumsum(counts), levels * total)]
        expected = law.ppf(levels, **standard)
        if "loc" in names:
            scale = fixed.get("scale") or np.diff(seen) / np.diff(expected)
            matched = {"scale": scale, "loc": seen[0] - scale * expected[:, :1]}
        else:
            ratios = np.abs(seen - fixed["loc"]).sum() / np.abs(expected).sum(1)
            matched = {"scale": ratios[:, None]}
        starts.append(np.hstack([(given | matched)[name] for name in names]))
    return np.unique(np.concatenate(starts), axis=0)
