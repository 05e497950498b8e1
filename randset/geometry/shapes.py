"""From and to shapely."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from randset._checks import as_floats, refuse_rows
from randset._typing import Floats, Ints
from randset.geometry.arrays import exact_origins
from randset.geometry.batch import Batch
from randset.geometry.pieces import Pieces
from randset.geometry.polygons import PolygonPieces
from randset.geometry.ragged import gather, owners_of, reduce_rows, starts_of
from randset.geometry.rings import distinct_points, successors, triangulate
from randset.geometry.tolerances import DRIFT


def from_shapely(geometries: object, name: str = "geometries") -> Batch:
    """One closed set for each geometry, of any type. What is not convex is split into pieces.

    Parameters
    ----------
    geometries : sequence of shapely.Geometry
        Points, lines and polygons, with any parts and holes.
    name : str
        What errors call the argument.

    Returns
    -------
    Batch
        The sets.

    Examples
    --------
    >>> from shapely import Point, box
    >>> list(from_shapely([box(0, 0, 3, 3) - box(1, 1, 2, 2), Point(1, 2)]))
    [<set within [0, 3] × [0, 3]>, <set within [1, 1] × [2, 2]>]
    """
    import shapely

    shapes = _checked(geometries, name)
    parts, owners = shapes, np.arange(len(shapes))
    while (shapely.get_type_id(parts) >= shapely.GeometryType.MULTIPOINT).any():
        parts, index = shapely.get_parts(parts, return_index=True)
        owners = owners[index]
    filled = ~shapely.is_empty(parts)
    parts, owners = parts[filled], owners[filled]
    kinds = shapely.get_dimensions(parts)
    splitters = _point_pieces, _segment_pieces, _area_pieces
    split = [splitter(parts[kinds == kind]) for kind, splitter in enumerate(splitters)]
    owners = np.concatenate([owners[kinds == kind][index] for kind, (_, index) in enumerate(split)])
    return Batch.from_owners(Pieces.concatenate([p for p, _ in split]), owners, len(shapes))


def _checked(geometries: Any, name: str) -> NDArray[np.object_]:
    import shapely

    single = isinstance(geometries, shapely.Geometry) or not np.iterable(geometries)
    shapes = np.fromiter([geometries] if single else geometries, object)
    for row in np.flatnonzero(~shapely.is_geometry(shapes))[:1]:
        kind = type(shapes[row]).__name__
        raise TypeError(f"{name} must be shapely geometries, but there is a {kind} in row {row}")
    refuse_rows(shapely.has_z(shapes), name, "has a third coordinate")
    invalid = ~shapely.is_valid(shapes)
    if invalid.any():
        refuse_rows(invalid, name, "is invalid", shapely.is_valid_reason(shapes))
    return shapes


def _polygons(points: Floats, starts: Ints) -> PolygonPieces:
    low, high = (reduce_rows(end, points, starts, 0) for end in (np.minimum, np.maximum))
    origins = exact_origins(low, high)
    return PolygonPieces(origins, starts, points - np.repeat(origins, np.diff(starts), axis=0))


def _point_pieces(points: NDArray[np.object_]) -> tuple[Pieces, Ints]:
    import shapely

    starts = np.arange(len(points) + 1)
    return _polygons(shapely.get_coordinates(points), starts), starts[:-1]


def _segment_pieces(lines: NDArray[np.object_]) -> tuple[Pieces, Ints]:
    import shapely

    points, owners = shapely.get_coordinates(lines, return_index=True)
    firsts = np.flatnonzero((owners[1:] == owners[:-1]) & (points[1:] != points[:-1]).any(axis=1))
    ends = points[firsts[:, None] + [0, 1]].reshape(-1, 2)
    return _polygons(ends, 2 * np.arange(len(firsts) + 1)), owners[firsts]


def _area_pieces(polygons: NDArray[np.object_]) -> tuple[Pieces, Ints]:
    import shapely

    whole = np.flatnonzero(shapely.get_num_interior_rings(polygons) == 0)
    pieces, convex = _convex_rings(polygons[whole])
    rest = np.setdiff1d(np.arange(len(polygons)), whole[convex])
    corners, index = triangulate(polygons[rest])
    triangles = _polygons(corners.reshape(-1, 2), 3 * np.arange(len(index) + 1))
    pieces = Pieces.concatenate([pieces.take(convex), triangles])
    return pieces, np.concatenate([whole[convex], rest[index]])


def _turns(points: Floats, starts: Ints) -> Floats:
    """Positive where a ring turns left."""
    following = successors(starts)
    leaving = points[following] - points
    leaving = np.ldexp(leaving, -np.frexp(np.maximum(*np.abs(leaving).T))[1][:, None])
    arriving = np.empty_like(leaving)
    arriving[following] = leaving
    return arriving[:, 0] * leaving[:, 1] - arriving[:, 1] * leaving[:, 0]


def _convex_rings(polygons: NDArray[np.object_]) -> tuple[Pieces, Ints]:
    """The corners of polygons without holes, and which of those are convex."""
    import shapely

    points, owners = distinct_points(shapely.orient_polygons(polygons))
    starts = starts_of(np.bincount(owners, minlength=len(polygons)))
    turns = _turns(points, starts)
    # A sliver too thin for its turns to show keeps all of its vertices.
    corners = (turns > 0) | (np.bincount(owners, turns > 0, len(polygons)) < 3)[owners]
    starts = starts_of(np.bincount(owners[corners], minlength=len(polygons)))
    convex = np.flatnonzero(np.bincount(owners, turns < 0, len(polygons)) == 0)
    return _polygons(points[corners], starts), convex


def plane_pieces(batch: Batch, clip: ArrayLike | None = None) -> Batch:
    """Sets of the plane as polygons, cut to the box ``clip = (x0, y0, x1, y1)`` if it is given."""
    if batch.dim != 2:
        raise ValueError(f"the sets have {batch.dim} dimensions: project them on two first")
    batch = batch.closure
    if clip is not None:
        window = as_floats(clip, "clip")
        if window.shape != (4,) or (window[:2] > window[2:]).any():
            raise ValueError(f"clip must be (x0, y0, x1, y1) with x0 <= x1 and y0 <= y1: {clip}")
        batch = batch.clip(np.vstack([-np.eye(2), np.eye(2)]), window * [-1, -1, 1, 1])
    corners = batch.pieces.generators()
    unbounded = batch.reduce(np.logical_or, np.diff(corners.ray_starts) > 0, False)
    refuse_rows(unbounded, "shapely needs clip=(x0, y0, x1, y1), since the set", "is unbounded")
    return Batch(PolygonPieces(corners.origins, corners.starts, corners.vertices), batch.starts)


def to_shapely(batch: Batch, clip: ArrayLike | None = None) -> NDArray[np.object_]:
    """A valid geometry for each set of the plane. Unbounded sets need ``clip=(x0, y0, x1, y1)``.

    Coordinates are absolute, so a tiny set far from zero is rounded, perhaps to a line or a point.

    Parameters
    ----------
    batch : Batch
        The sets.
    clip : (x0, y0, x1, y1), optional
        A box to cut the sets to.

    Returns
    -------
    numpy.ndarray of shapely.Geometry
        One for each set.

    Examples
    --------
    >>> from randset.geometry import from_halfspaces
    >>> to_shapely(from_halfspaces([[1, 1]], [1]), clip=(0, 0, 5, 5))[0].area
    0.5
    """
    import shapely

    batch = plane_pieces(batch, clip)
    corners = batch.pieces.generators()
    points, starts, owners = corners.points, corners.starts, owners_of(corners.starts)
    proper = reduce_rows(np.minimum, _turns(points, starts), starts, 0) > DRIFT
    shapes = np.empty(len(proper), object)
    if proper.any():
        # Rings are closed by their first corner. Making no object of them halves the work.
        ring_starts, rows = gather(starts, np.flatnonzero(proper))
        rows = np.insert(rows, ring_starts[1:], rows[ring_starts[:-1]])
        each = np.arange(len(ring_starts))
        shapes[proper] = shapely.from_ragged_array(
            shapely.GeometryType.POLYGON, points.take(rows, axis=0), (ring_starts + each, each)
        )
    if not proper.all():
        thin = ~proper[owners]
        clouds = shapely.multipoints(points[thin], indices=(np.cumsum(~proper) - 1)[owners[thin]])
        shapes[~proper] = shapely.convex_hull(clouds)
    if batch.starts is None:
        return shapes
    counts = np.diff(batch.starts)
    sets = np.full(len(batch), shapely.Polygon(), object)
    sets[counts == 1] = shapes[batch.starts[:-1][counts == 1]]
    for row in np.flatnonzero(counts > 1):
        sets[row] = _union(shapes[batch.starts[row] : batch.starts[row + 1]])
    return sets


def _union(shapes: NDArray[np.object_]) -> Any:
    """In halves, since Ctrl-C waits for each call of shapely to end."""
    import shapely

    if len(shapes) <= 4096:
        return shapely.union_all(shapes)
    return shapely.union(*map(_union, np.array_split(shapes, 2)))
