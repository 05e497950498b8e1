"""Sets for the rules' tests, described by Qhull and not by randset."""

import numpy as np
from scipy.spatial import ConvexHull

from randset.geometry import Batch, from_halfspaces


def hull_of(points):
    """One convex set, its vertices, and its rows ``equations @ (x, 1) <= 0``."""
    hull = ConvexHull(points)
    batch = from_halfspaces(hull.equations[:, :-1], -hull.equations[:, -1])
    return batch, hull.points[hull.vertices], hull.equations


def box(low, high):
    axes = np.eye(len(low))
    return from_halfspaces(np.r_[-axes, axes], np.r_[np.negative(low), high])


def union(*parts):
    pieces = Batch.concatenate(parts).pieces
    return Batch(pieces, np.array([0, len(pieces)]))


def copies(batch, count):
    return batch.take(np.zeros(count, int))
