"""The size of each convex piece, in its own affine hull."""

from typing import NamedTuple

import numpy as np

from randset._typing import Floats, Ints
from randset.geometry.compiled import CompiledPieces
from randset.geometry.generators import MAX_VERTICES, vertex_limit
from randset.geometry.intervals import IntervalPieces
from randset.geometry.pieces import Pieces
from randset.geometry.polyhedra import as_polyhedra
from randset.geometry.ragged import owners_of

#: The most simplices that one polyhedron is split into.
MAX_SIMPLICES = 2_000_000


class Measures(NamedTuple):
    """A single point has volume one here, so that the points of a finite set count equally."""

    volumes: Floats
    centroids: Floats
    points: Floats


def piece_dimensions(pieces: Pieces) -> Ints:
    """The dimension of each piece's affine hull."""
    if isinstance(pieces := pieces.closure, IntervalPieces):
        return (pieces.ends[:, 1] > pieces.ends[:, 0]).astype(np.int64)
    return _compiled_form(pieces).kernel().dimensions()


def measure(pieces: Pieces, starts: Ints | None = None, uniforms: Floats | None = None) -> Measures:
    """Volumes and local centroids, and a local uniform point for each row of ``dim + 1`` uniforms.

    Piece i owns the rows ``starts[i]:starts[i + 1]``. Unbounded pieces have only their volume.
    """
    if starts is None or uniforms is None:
        starts, uniforms = np.zeros(len(pieces) + 1, np.int64), np.zeros((0, pieces.dim + 1))
    owners = owners_of(starts)
    if isinstance(pieces := pieces.closure, IntervalPieces):
        lengths = pieces.ends[:, 1] - pieces.ends[:, 0]
        low, high = np.where(np.isfinite(lengths), pieces.ends.T, 0)[..., None]
        points = low[owners] + uniforms[:, :1] * (high - low)[owners]
        return Measures(np.where(lengths > 0, lengths, 1), (low + high) / 2, points)
    form = _compiled_form(pieces)
    with vertex_limit(f", or {MAX_SIMPLICES:,} simplices"):
        volumes, centroids, flat = form.kernel().measure(
            starts, uniforms, MAX_VERTICES, MAX_SIMPLICES
        )
    moves = form.origins - pieces.origins
    points = flat.reshape(-1, pieces.dim) + moves[owners]
    return Measures(volumes, centroids.reshape(-1, pieces.dim) + moves, points)


def _compiled_form(pieces: Pieces) -> CompiledPieces:
    return pieces if isinstance(pieces, CompiledPieces) else as_polyhedra(pieces)
