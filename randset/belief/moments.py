"""Bounds on a variance, and the means of sets in the plane."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from randset import geometry
from randset._checks import as_integer
from randset._typing import Floats
from randset.belief.weighted import WeightedSets
from randset.geometry import Batch
from randset.geometry.tolerances import DRIFT
from randset.montecarlo.results import Estimate, Range

if TYPE_CHECKING:
    import shapely

MAX_RESOLUTION = 4000
#: The grid of Vorob'ev's mean leaves out this much mass at each side.
_OUTLYING = 1e-4


def variance(sets: WeightedSets, expression: str) -> Range:
    """A variance is the least mean squared distance from a centre.

    So by the minimax theorem its bounds are the least mean squared distance of each interval's
    nearest point, and that of its furthest.
    """
    sets = sets.normalize()
    weighting = sets.weighting
    low, high = sets.bounds(expression).T

    def nearest(centre: float) -> Floats:
        return np.clip(centre, low, high) - centre

    def furthest(centre: float) -> Floats:
        return np.where(centre - low > high - centre, low, high) - centre

    ends = np.concatenate([low, high])
    finite = np.unique(np.append(ends[np.isfinite(ends)], [] if np.isfinite(ends).any() else 0))

    @np.errstate(over="ignore")
    def least(gaps: Callable[[float], Floats]) -> Estimate:
        centre = _root(lambda centre: float(gaps(centre) @ sets.weights), finite)
        return weighting.expectation(gaps(centre) ** 2)

    lower = least(nearest)
    upper = least(furthest) if np.isfinite(ends).all() else Estimate(np.inf)
    return Range(lower, upper, (lower.se, upper.se))


def _root(falling: Callable[[float], float], places: Floats) -> float:
    """Where a falling function passes zero: first among the places, and then between two."""
    first, last = 0, len(places) - 1
    while last - first > 1:
        middle = (first + last) // 2
        first, last = (middle, last) if falling(places[middle]) > 0 else (first, middle)
    low, high = places[first], places[last]
    for _ in range(np.finfo(float).nmant):
        centre = low / 2 + high / 2
        low, high = (centre, high) if falling(centre) > 0 else (low, centre)
    return float(low if falling(low) <= 0 else high)


def aumann_mean(sets: WeightedSets) -> shapely.Geometry:
    """The sides of a weighted Minkowski sum are those of its terms, in order of direction."""
    import shapely

    sets, batch = _bounded_polygons(sets, "aumann_mean")
    corners = batch.generators()
    owners = np.repeat(np.arange(len(batch)), np.diff(corners.starts))
    hulls = shapely.convex_hull(shapely.multipoints(corners.vertices, indices=owners))
    points, owners = shapely.get_coordinates(shapely.orient_polygons(hulls), return_index=True)
    is_side = owners[1:] == owners[:-1]
    sides = (np.diff(points, axis=0) * sets.weights[owners[1:], None])[is_side]
    is_segment = (shapely.get_dimensions(hulls) == 1)[owners[1:][is_side]]
    sides = np.concatenate([sides, -sides[is_segment], [[0.0, 0.0]]])
    box = np.tensordot(sets.weights, batch.box(), 1)
    units = np.where(box[:, 1] > box[:, 0], box[:, 1] - box[:, 0], 1)
    angles = np.arctan2(*(sides / units + 0.0).T[::-1])
    order = np.argsort(angles)
    turns = np.diff(angles[order], append=np.inf) > DRIFT
    outline = np.cumsum(sides[order], axis=0)[turns]
    return shapely.multipoints(outline - outline.min(axis=0) + box[:, 0]).convex_hull


def vorobev_mean(sets: WeightedSets, resolution: int) -> shapely.Geometry:
    """The cells of a grid with the highest plausibility, up to the sets' mean area."""
    import shapely

    resolution = as_integer(resolution, "resolution", most=MAX_RESOLUTION)
    sets, batch = _bounded_polygons(sets, "vorobev_mean")
    area, box = geometry.volumes(batch, 2) @ sets.weights, batch.box()
    if not area:
        raise ValueError("vorobev_mean needs sets that have an area: use aumann_mean")
    quantile = sets.weighting.quantile
    limits: list[Any] = [
        (quantile(ends[:, 0], _OUTLYING)[0], quantile(ends[:, 1], 1 - _OUTLYING)[0])
        for ends in box.transpose(1, 0, 2)
    ]
    for _ in range(2):  # the second grid is laid around what the first one found
        x, y = (np.linspace(low, high, resolution + 1) for low, high in limits)
        centres = np.stack(np.meshgrid(x[:-1] / 2 + x[1:] / 2, y[:-1] / 2 + y[1:] / 2), axis=-1)
        cover = geometry.covering_weight(batch, centres.reshape(-1, 2), sets.weights)
        if not cover.any():
            raise ValueError("the sets are too small for the grid: raise resolution")
        count = np.clip(round(area / (x[1] - x[0]) / (y[1] - y[0])), 1, np.count_nonzero(cover))
        is_in = (cover >= np.sort(cover)[-count] * (1 - DRIFT)).reshape(resolution, resolution)
        limits = [
            edges[np.clip(np.flatnonzero(is_in.any(axis))[[0, -1]] + [-2, 3], 0, resolution)]
            for axis, edges in enumerate((x, y))
        ]
    rows, ends = np.nonzero(np.diff(is_in, axis=1, prepend=False, append=False))
    strips = shapely.box(x[ends[::2]], y[rows[::2]], x[ends[1::2]], y[rows[::2] + 1])
    return shapely.union_all(strips).simplify(0)


def _bounded_polygons(sets: WeightedSets, caller: str) -> tuple[WeightedSets, Batch]:
    if len(sets.names) != 2:
        raise ValueError(f"{caller} needs two parameters, not {sets.names}: project first")
    sets = sets.normalize()
    if not np.isfinite(sets.closures.box()).all():
        raise ValueError(f"{caller} needs bounded sets: condition on a box first")
    return sets, sets.closures.outer_cover(caller)
