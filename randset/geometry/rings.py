"""Shapely's polygons as flat arrays of corners, and as triangles."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from randset._native.geometry import Call
from randset._typing import Floats, Ints
from randset.geometry.ragged import owners_of, starts_of


def distinct_points(rings: NDArray[Any]) -> tuple[Floats, Ints]:
    """The points of closed rings, without repeats, and the ring of each."""
    import shapely

    points, owners = shapely.get_coordinates(rings, return_index=True)
    new = np.flatnonzero((owners[1:] == owners[:-1]) & (points[1:] != points[:-1]).any(axis=1))
    return points[new], owners[new]


def successors(starts: Ints) -> Ints:
    """The next point in each point's ring."""
    following = np.arange(1, starts[-1] + 1)
    following[starts[1:] - 1] = starts[:-1]
    return following


def triangulate(polygons: NDArray[Any]) -> tuple[Floats, Ints]:
    """Anticlockwise triangles, ``(n, 3, 2)``, that tile valid polygons; and the polygon of each.

    Shapely's own triangulation takes quadratic time, and fails on some holes that touch.
    """
    import shapely

    triangles, counts = _sweep(polygons, touching=False)
    rest = np.flatnonzero(counts == 0)
    # An overlay gives two rings that touch a corner each at that point.
    noded = shapely.intersection(polygons[rest], polygons[rest])
    more, more_counts = _sweep(noded, touching=True)
    if not more_counts.all():
        bounds = polygons[rest[more_counts.argmin()]].bounds
        raise ValueError(f"the polygon within {bounds} is too nearly invalid to split up")
    owners = np.append(owners_of(starts_of(counts)), np.repeat(rest, more_counts))
    return np.concatenate([triangles, more]), owners


def _sweep(polygons: NDArray[Any], touching: bool) -> tuple[Floats, Ints]:
    """The triangles, and how many each polygon has: none if the sweep gave up."""
    import shapely

    parts, owners = shapely.get_parts(shapely.orient_polygons(polygons), return_index=True)
    rings, part = shapely.get_rings(parts, return_index=True)
    points, ring = distinct_points(rings)
    following, owners = successors(starts_of(np.bincount(ring))), owners[part][ring]
    if touching:
        following = _round_wedges(points, following, owners)
    starts = starts_of(np.bincount(owners, minlength=len(polygons)))
    call = Call().polygons(np.zeros((len(polygons), 2)), starts, points)
    counts, corners = call.triangles(np.stack([following, np.argsort(following, kind="stable")]))
    return points.take(corners.reshape(-1, 3), axis=0), counts


def _round_wedges(points: Floats, following: Ints, owners: Ints) -> Ints:
    """Rings relinked where they touch, so that only the inside is between a corner's sides."""
    place = np.unique(np.column_stack([owners, points]), axis=0, return_inverse=True)[1].ravel()
    steps = points[following] - points
    out_angles, back_angles = (np.arctan2(*(sign * steps + 0.0).T[::-1]) for sign in (1, -1))
    # Round each place, sides that leave and sides that arrive take turns.
    leaving = np.lexsort((out_angles, place))
    arriving = np.lexsort((back_angles, place[following]))
    starts = starts_of(np.bincount(place))
    late = back_angles[arriving[starts[:-1]]] < out_angles[leaving[starts[:-1]]]
    relinked = np.empty_like(following)
    relinked[np.where(late[place[leaving]], arriving[successors(starts)], arriving)] = leaving
    return relinked
