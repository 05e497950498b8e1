"""Sets as their vertices and rays."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from randset._typing import Floats, Ints
from randset.geometry.ragged import owners_of

#: The most vertices, or facets of a projection, that are listed for one polyhedron.
MAX_VERTICES = 50_000


@dataclass(frozen=True, eq=False)
class Generators:
    """Set i is ``origins[i]`` plus the hull of its vertices plus the cone of its rays.

    Its vertices are ``vertices[starts[i]:starts[i + 1]]``, anticlockwise for a bounded convex set
    in the plane. Rays have length one. A set that holds a line has rays both ways along it, and a
    point of each smallest face in place of vertices.
    """

    origins: Floats
    starts: Ints
    vertices: Floats
    ray_starts: Ints
    rays: Floats

    @classmethod
    def bounded(cls, origins: Floats, starts: Ints, vertices: Floats) -> Generators:
        return cls(origins, starts, vertices, np.zeros_like(starts), vertices[:0])

    @property
    def points(self) -> Floats:
        """The vertices with their origins added."""
        return self.origins[owners_of(self.starts)] + self.vertices


@contextmanager
def vertex_limit(also: str = "") -> Iterator[None]:
    """Explain a kernel's refusal to list a polyhedron's vertices or facets."""
    try:
        yield
    except OverflowError as error:
        raise ValueError(
            f"the set in row {error.args[0]} needs more than {MAX_VERTICES:,} vertices or facets"
            f"{also}: project on fewer parameters first"
        ) from None
