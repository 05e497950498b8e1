"""The directions that the data do not identify, along which every set runs on for ever."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from randset._typing import Floats
from randset.geometry import Pieces, PointPieces, PolyhedronPieces


def with_lines(pieces: PointPieces | PolyhedronPieces, lines: Floats) -> Pieces:
    """The sets, swept along the directions that the data do not identify."""
    count, dim = pieces.origins.shape
    if isinstance(pieces, PointPieces):
        if not lines.size:
            return pieces
        return PolyhedronPieces(
            pieces.origins,
            lines,
            np.zeros(count + 1, np.int64),
            np.empty((0, lines.shape[1])),
            np.empty(0),
        )
    if not lines.size:
        return pieces.linear_map(np.eye(dim)) if dim == 1 else pieces
    # No longer than the set's own axes, so that their rounding error is lost among those.
    sizes = np.abs(pieces.basis).max(axis=2, keepdims=True)
    ratios = np.divide(
        sizes,
        np.abs(lines),
        out=np.full((count, *lines.shape), np.inf),
        where=(lines != 0) & (sizes > 0),
    )
    shrink = ratios.min(axis=1, keepdims=True)
    basis = np.concatenate([pieces.basis, lines * np.where(np.isinf(shrink), 1, shrink)], axis=2)
    normals = np.pad(pieces.normals, ((0, 0), (0, lines.shape[1])))
    return replace(pieces, basis=basis, normals=normals)
