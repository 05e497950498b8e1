"""The kinds of piece that the compiled kernels read directly."""

from abc import abstractmethod
from functools import cached_property

from randset._native.geometry import Call
from randset._typing import Floats
from randset.geometry.generators import MAX_VERTICES, vertex_limit
from randset.geometry.halfspaces import Halfspaces
from randset.geometry.pieces import Pieces


class CompiledPieces(Pieces):
    """Polygons and polyhedra."""

    @abstractmethod
    def kernel(self) -> Call:
        """These pieces, ready for one compiled call."""

    def halfspaces(self) -> Halfspaces:
        with vertex_limit():
            return Halfspaces.from_kernel(self.kernel().halfspaces(MAX_VERTICES), self.origins)

    def _support(self, directions: Floats) -> Floats:
        return self.kernel().support(directions, True)

    def _local_support(self, directions: Floats) -> Floats:
        return self.kernel().support(directions, False)

    @cached_property
    def _local_box(self) -> Floats:
        return self.kernel().boxes()

    @cached_property
    def _box(self) -> Floats:
        return super()._box if "_local_box" in vars(self) else self.kernel().boxes(absolute=True)
