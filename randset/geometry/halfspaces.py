"""Half-spaces to cut pieces with, or that describe them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from randset._checks import as_floats
from randset._typing import Floats, Ints
from randset.geometry.arrays import as_rows
from randset.geometry.ragged import owners_of, starts_of


@dataclass(frozen=True, eq=False)
class Halfspaces:
    """For each piece, the rows ``normals @ (x - anchor) <= offsets``.

    With ``spans``, piece i has rows ``spans[i, 0]:spans[i, 1]``. Without, the normals and the
    offsets are each either shared or have a first axis over the pieces. A row may be missed by its
    allowance, which is the rounding error in its offset.
    """

    normals: Floats
    offsets: Floats
    spans: Ints | None = None
    anchors: Floats | None = None
    allowances: Floats | None = None

    @classmethod
    def checked(cls, normals: ArrayLike, offsets: ArrayLike, count: int, dim: int) -> Halfspaces:
        """Rows from a caller, the same number for each of ``count`` pieces."""
        normals = as_rows(normals, "normals", count, dim)
        offsets = np.atleast_1d(as_floats(offsets, "offsets", finite=False))
        rows = normals.shape[-2]
        if offsets.shape not in ((rows,), (count, rows)):
            raise ValueError(
                f"offsets has shape {offsets.shape}, where ({rows},) or ({count}, {rows}) is needed"
            )
        return cls(normals, offsets)

    @classmethod
    def from_kernel(cls, outputs: Sequence[np.ndarray], anchors: Floats) -> Halfspaces:
        counts, normals, offsets, allowances = outputs
        normals = normals.reshape(-1, anchors.shape[1])
        return cls(normals, offsets, spans_of(starts_of(counts)), anchors, allowances)

    @property
    def owners(self) -> Ints:
        """The piece of each row, where the spans follow one another."""
        assert self.spans is not None
        return owners_of(np.append(self.spans[:, 0], len(self.offsets)))

    def take(self, index: Ints) -> Halfspaces:
        """The rows of the chosen pieces, which are not copied."""
        assert self.spans is not None and self.anchors is not None
        spans, anchors = self.spans.take(index, axis=0), self.anchors.take(index, axis=0)
        return replace(self, spans=spans, anchors=anchors)


def spans_of(starts: Ints) -> Ints:
    return np.column_stack([starts[:-1], starts[1:]])
