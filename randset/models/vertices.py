"""The range over each set of a function that only Python can compute, such as a scipy quantile.

It is taken at the vertices and far along the rays. That is the whole range if the function is
monotone along each side, as a quantile is where two members' CDFs cross once. On a small set any
smooth function is so but for terms of the second order.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import reduce

import numpy as np

from randset._typing import Bools, Floats, Ints
from randset.belief import Domain, RandomSet
from randset.expressions import tree
from randset.geometry import Batch, PointPieces
from randset.geometry.ragged import owners_of, reduce_rows
from randset.models.quantities import numbered
from randset.sets import NoCover, Polyhedral, View, from_intervals

#: The function at (m, p) points, given the set to which each belongs; NaN where it is unknown.
Function = Callable[[Floats, Ints], Floats]

#: A vertex on the domain's open boundary moves this share of the way to the middle of its piece.
_INWARD = 1e-7
#: Distances along a ray. The short ones serve logarithms, and the long ones plain parameters.
_DISTANCES = np.array([1, 4, 16, 64, 256, 1e6, 1e12, 1e100])
#: Along a ray, parameters count while their squares are floats.
_LARGEST = 1e150
#: A value that grows by this factor along a ray has no bound.
_DIVERGED = 1e6


def boxes(
    sets: RandomSet,
    ranges: Iterable[Floats],
    name: str,
    ends: tuple[float, float] = (-np.inf, np.inf),
) -> RandomSet:
    """Each set replaced by the box of its ``ranges``, whose values lie between ``ends``."""
    sides = [from_intervals(each) for each in ranges]
    domain = Domain.box(np.full(len(sides), ends[0]), ends[1])
    return sets.derive(
        reduce(lambda a, b: a.product(b), sides), numbered(name, len(sides)), domain=domain
    )


@np.errstate(all="ignore")
def range_over_sets(
    sets: RandomSet, function: Function, limits: Floats, ends: tuple[float, float]
) -> Floats:
    """The (low, high) on each set; the function's own ``ends`` where it is unknown at a vertex.

    ``limits`` holds each parameter's open range.
    """
    views = sets.closures.views
    if any(view.condition != tree.TRUE for view in views):
        with suppress(NoCover):  # the sets before the condition are an outer approximation too
            views = (View(sets.closures.outer_cover("")),)
    found = np.array([_range_over_view(view, function, limits) for view in views])
    low, high = found[..., 0].min(axis=0), found[..., 1].max(axis=0)
    largest = np.finfo(float).max
    bounds = np.column_stack([np.minimum(low, largest), np.maximum(high, -largest)])
    return np.where(np.isnan(bounds), ends, bounds.clip(*ends))


def _range_over_view(view: View, function: Function, limits: Floats) -> Floats:
    source, shapes = view.source, view.source.pieces.generators()
    vertices, piece, count = shapes.points, owners_of(shapes.starts), len(source.pieces)

    def images(points: Floats) -> Floats:
        if view.outputs is None:
            return points
        at = Polyhedral(Batch(PointPieces(points)))
        return np.column_stack([at.bounds(axis)[:, 0] for axis in view.outputs])

    def is_inside(points: Floats) -> Bools:
        return np.asarray(((points > limits[:, 0]) & (points < limits[:, 1])).all(axis=1))

    points = images(vertices)
    if (edge := ~is_inside(points)).any():
        middles = np.zeros((count, source.dim))
        np.add.at(middles, piece, vertices / np.diff(shapes.starts)[piece, None])
        np.add.at(middles, owners_of(shapes.ray_starts), shapes.rays)
        vertices[edge] += _INWARD * (middles[piece[edge]] - vertices[edge])
        points[edge] = images(vertices[edge])
    values, is_known = np.full(len(points), np.nan), is_inside(points)
    values[is_known] = function(points[is_known], source.owners[piece[is_known]])
    low, high = (
        reduce_rows(extreme, values, shapes.starts, empty)
        for extreme, empty in ((np.minimum, np.inf), (np.maximum, -np.inf))
    )
    rays_each = np.diff(shapes.ray_starts)[piece]
    if rays_each.any():
        start = np.repeat(np.arange(len(vertices)), rays_each)
        ray = (
            shapes.ray_starts[piece[start]] + np.arange(len(start)) - np.searchsorted(start, start)
        )
        size = np.abs(values[start]) + np.nanmedian(np.abs(values))
        for distance in _DISTANCES:
            far = images(vertices[start] + distance * shapes.rays[ray])
            real = is_inside(far) & (
                np.abs(np.log(np.abs(far) + (far == 0))) < np.log(_LARGEST)
            ).all(axis=1)
            along = function(far[real], source.owners[piece[start[real]]])
            along[np.abs(along) > _DIVERGED * size[real]] *= np.inf
            along[np.abs(along) < size[real] / _DIVERGED**2] = 0
            known = piece[start[real]][~np.isnan(along)]
            np.minimum.at(low, known, along[~np.isnan(along)])
            np.maximum.at(high, known, along[~np.isnan(along)])
    return np.column_stack(
        [source.reduce(np.minimum, low, np.inf), source.reduce(np.maximum, high, -np.inf)]
    )
