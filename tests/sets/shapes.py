"""Small sets and short ways to question them."""

import numpy as np
import shapely

from randset import assertions, geometry

WORDS = {
    assertions.INSIDE: "in",
    assertions.OUTSIDE: "out",
    assertions.STRADDLES: "both",
    assertions.UNDECIDED: "undecided",
    assertions.EMPTY: "empty",
}
NAMES = "xyzuvwabcdfg"


def names(batch):
    return list(NAMES[: batch.dim])


def verdicts(batch, assertion, on=None, **options):
    parsed = assertions.parse_assertion(assertion, names(batch), on)
    return [WORDS[code] for code in assertions.decide(batch, parsed, **options)]


def bounds(batch, text, **options):
    return assertions.bounds(batch, assertions.parse_expression(text, names(batch)), **options)


def mapped(batch, *texts):
    return assertions.mapped(batch, [assertions.parse_expression(t, names(batch)) for t in texts])


def restricted(batch, assertion):
    return assertions.restricted(batch, assertions.parse_assertion(assertion, names(batch)))


def intervals(*ends):
    return geometry.Batch(geometry.IntervalPieces.from_bounds(ends))


def polygon(*corners, origin=(0, 0)):
    starts = np.array([0, len(corners)])
    return geometry.Batch(
        geometry.PolygonPieces(np.array([origin], float), starts, np.array(corners, float))
    )


def polyhedron(normals, offsets):
    normals = np.array(normals, float)
    return geometry.from_halfspaces(normals, np.array(offsets, float), np.array([0, len(normals)]))


def box(low, high):
    eye = np.eye(len(low))
    normals, offsets = np.vstack([eye, -eye]), np.concatenate([high, np.negative(low)])
    return polyhedron(normals[np.isfinite(offsets)], offsets[np.isfinite(offsets)])


def as_polyhedra(batch):
    return geometry.Batch(batch.pieces.as_polyhedra(), batch.starts)


def hulls(points):
    """The convex hulls of ``points[i]``, as shapely geometries and as a batch."""
    shapes = shapely.convex_hull(shapely.multipoints(points))
    return shapes, geometry.from_shapely(shapes)


SQUARE = polygon((0, 0), (1, 0), (1, 1), (0, 1))
TRIANGLE = polygon((0, 0), (1, 0), (0, 1))
