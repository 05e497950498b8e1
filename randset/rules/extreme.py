"""The point furthest along a direction: Q_d in the appendix of Hannig (2013)."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from randset._checks import as_floats, refuse_rows
from randset._typing import Bools, Floats
from randset.geometry import Batch, Generators, Pieces, PointPieces
from randset.geometry.ragged import owners_of, reduce_rows
from randset.geometry.tolerances import RESOLUTION
from randset.rules.base import ExactRule
from randset.rules.laws import Atoms

#: Above this, vertices are too many to list, and linear programs find the point.
_MOST_LISTED_DIMENSIONS = 5


class Extreme(ExactRule):
    """The point furthest along ``direction`` (default: the first axis).

    Ties go to the further rows of ``direction``, if it has several, and then to the largest first
    coordinate, the largest second, and so on. If the set runs on for ever that way, the coordinates
    that grow without bound are infinite.

    Parameters
    ----------
    direction : array_like, optional
        A vector, or rows of them. By default it is the first axis.

    Examples
    --------
    >>> from randset.geometry import from_halfspaces
    >>> square = from_halfspaces([[1, 0], [0, 1], [-1, 0], [0, -1]], [1, 1, 0, 0])
    >>> Extreme([0, -1]).law(square).points
    array([[1., 0.]])
    """

    def __init__(self, direction: ArrayLike | None = None) -> None:
        self.direction = None if direction is None else as_floats(direction, "direction").copy()
        if self.direction is not None:
            if self.direction.ndim > 2 or not self.direction.size:
                raise ValueError(f"direction must be a vector or rows of them, not {direction!r}")
            lengths = np.abs(np.atleast_2d(self.direction)).max(axis=1)
            refuse_rows(lengths == 0, "direction", "is zero")

    def __repr__(self) -> str:
        return f"Extreme({'' if self.direction is None else self.direction.tolist()})"

    @property
    def name(self) -> str:
        return repr(self).lower().removesuffix("()")

    def law(self, batch: Batch) -> Atoms:
        directions = self._directions(batch.dim)
        if batch.dim == 1:
            return Atoms.equally(batch.box()[:, None, :, int(directions[0, 0] > 0)])
        batch = self._outer_cover(batch)
        if batch.dim > _MOST_LISTED_DIMENSIONS and np.isfinite(batch.box()).all():
            batch = Batch(PointPieces(_by_programs(batch.pieces, directions)), batch.starts)
        return Atoms.equally(_by_vertices(batch.generators(), directions)[:, None])

    def _directions(self, dim: int) -> Floats:
        if self.direction is None:
            return np.eye(dim)
        given = np.atleast_2d(self.direction)
        if given.shape[1] != dim:
            raise ValueError(
                f"direction has {given.shape[1]} coordinates, but the rule selects in {dim}: "
                "name the space in which to select with over="
            )
        return np.concatenate([given / np.abs(given).max(axis=1, keepdims=True), np.eye(dim)])


def _by_vertices(listed: Generators, directions: Floats) -> Floats:
    """Keep the vertices, and the rays, that tie along each direction in turn."""
    owners, firsts = owners_of(listed.starts), listed.starts[:-1]
    sizes = np.maximum.reduceat(np.abs(listed.vertices), firsts, axis=0)
    tied = np.ones(len(owners), bool)
    level_rays = np.ones(len(listed.rays), bool)
    signs = np.zeros_like(sizes)  # of the coordinates that have gone to infinity
    for direction in directions:
        if len(level_rays):
            _follow_rays(listed, direction, level_rays, signs)
        slopes = np.where(signs == 0, direction, 0.0)
        scores = sum(
            x * slope[owners] for x, slope in zip(listed.vertices.T, slopes.T, strict=True)
        )
        best = np.maximum.reduceat(np.where(tied, scores, -np.inf), firsts)
        tied &= scores >= (best - RESOLUTION * np.einsum("ij,ij->i", sizes, np.abs(slopes)))[owners]
        if not len(level_rays) and np.count_nonzero(tied) == len(firsts):
            break
    rows = np.flatnonzero(tied)
    rows = rows[np.diff(owners[rows], prepend=-1) > 0]
    points = listed.origins + listed.vertices.take(rows, axis=0)
    return np.where(signs == 0, points, np.copysign(np.inf, signs))


def _follow_rays(listed: Generators, direction: Floats, level: Bools, signs: Floats) -> None:
    """Update ``signs`` by the rays that rise along ``direction``, ``level`` by those that fall."""
    owners = owners_of(listed.ray_starts)
    while True:
        # An infinite coordinate is as far as it can be, so only the others can still gain.
        moves = listed.rays * (signs == 0)[owners]
        gains, noise = moves @ direction, RESOLUTION * np.abs(moves) @ np.abs(direction)
        rising = level & (gains > noise)
        if not rising.any():
            level &= gains >= -noise
            return
        up, down = (
            reduce_rows(np.logical_or, rising[:, None] & going, listed.ray_starts, False)
            for going in (moves > 0, moves < 0)
        )
        problem = "has no answer, as a coordinate could go to either infinity, on the unbounded set"
        refuse_rows(up & down, "the rule extreme", problem)
        signs += 1.0 * up - down


def _by_programs(pieces: Pieces, directions: Floats) -> Floats:
    """Cut each bounded piece to its furthest face along each direction, until a point is left."""
    widths = np.ptp(pieces.local_box(), axis=2)
    points, rows = np.empty_like(widths), np.arange(len(pieces))
    for direction in directions[:, None]:
        best = pieces.furthest(direction)[:, 0]
        points[rows] = pieces.origins + best
        floor = best @ direction.T - RESOLUTION * widths[rows] @ np.abs(direction.T)
        faces = pieces.clip(-direction, -floor, local=True)
        rows, pieces = rows[faces.owners], faces.pieces
        wide = (np.ptp(pieces.local_box(), axis=2) > 1e4 * RESOLUTION * widths[rows]).any(axis=1)
        rows, pieces = rows[wide], pieces.take(wide)
        if not len(rows):
            break
    return points
