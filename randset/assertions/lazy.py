"""Sets that are known by how they were made: a batch, then maps and conditions."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike

from randset._checks import as_floats
from randset._typing import Bools, Floats
from randset.assertions import regions, tree
from randset.assertions.cover import NoCover, cover
from randset.assertions.language import Assertion, Region, parse_assertion, parse_expression
from randset.assertions.outline import outline
from randset.assertions.view import TOLERANCE, View
from randset.geometry import Batch

#: The most maps and conditions that can wait, one upon another.
MAX_STAGES = 200


@dataclass(frozen=True, eq=False, repr=False)
class LazyBatch:
    """The sets of ``source``, whose parameters are ``names``, after one map or one condition.

    A map has ``outputs``. A condition has ``condition``: text, or hexadecimal WKB if ``plane``
    names its two axes. The sets may have curved sides, so they have no vertices to list.
    """

    source: Batch | LazyBatch
    names: tuple[str, ...]
    outputs: tuple[str, ...] | None = None
    condition: str | None = None
    plane: tuple[str, str] | None = None

    @classmethod
    def where(cls, source: Batch | LazyBatch, assertion: Assertion | Region) -> LazyBatch:
        if isinstance(assertion, Assertion):
            return cls(_defining(source), assertion.names, condition=assertion.text)
        x, y = (assertion.names[column] for column in assertion.columns)
        return cls(_defining(source), assertion.names, None, assertion.geometry.wkb_hex, (x, y))

    @classmethod
    def of(cls, source: Batch | LazyBatch, names: Sequence[str], texts: Sequence[str]) -> LazyBatch:
        return cls(_defining(source), tuple(names), tuple(texts))

    def check(self) -> None:
        """Raise a ``ValueError`` if the fields are inconsistent."""
        if (self.outputs is None) == (self.condition is None) or self.outputs == ():
            raise ValueError("lazy sets need either outputs or a condition")
        if len(self.names) != self.source.dim:
            raise ValueError(f"names has {len(self.names)} entries for {self.source.dim} axes")
        self.view.source.check()

    @cached_property
    def _stages(self) -> int:
        return 1 + getattr(self.source, "_stages", 0)

    @cached_property
    def view(self) -> View:
        if self._stages > MAX_STAGES:
            raise ValueError(f"the limit is {MAX_STAGES} non-linear maps and conditions in a row")
        before = view_of(self.source)
        if self.outputs is not None:
            nodes = (parse_expression(text, self.names).node for text in self.outputs)
            return replace(before, outputs=tuple(map(before.pulled_back, nodes)))
        condition = before.pulled_back(tree_of(self._assertion()))
        return replace(before, condition=tree.connect("and", [before.condition, condition]))

    def _assertion(self) -> Assertion | Region:
        if self.plane is None:
            return parse_assertion(self.condition, self.names)
        import shapely

        return parse_assertion(shapely.from_wkb(self.condition), self.names, self.plane)

    def __len__(self) -> int:
        return len(self.source)

    def __repr__(self) -> str:
        return f"<LazyBatch: {len(self):,} in {self.dim} dimensions>"

    @property
    def dim(self) -> int:
        return len(self.outputs or self.names)

    @cached_property
    def is_empty(self) -> Bools:
        """Which sets are empty for certain."""
        return self.view.is_empty(TOLERANCE)

    def take(self, index: Any) -> LazyBatch:
        """The sets chosen by integers, a mask or a slice."""
        return replace(self, source=self.source.take(index))

    def box(self) -> Floats:
        """Bounds on each coordinate, ``(n, dim, 2)``; (inf, -inf) if empty. Cached."""
        return self._box

    @cached_property
    def _box(self) -> Floats:
        axes = map(tree.parameter, range(self.dim))
        box = np.stack([self.view.bounds(axis, TOLERANCE) for axis in axes], axis=1)
        box.flags.writeable = False
        return box

    def support(self, directions: ArrayLike) -> Floats:
        """An upper bound on ``direction @ x`` on each set, for directions ``(q, dim)``."""
        forms = map(tree.affine, self._shared_rows(directions, "directions"))
        return np.column_stack([self.view.bounds(form, TOLERANCE)[:, 1] for form in forms])

    def linear_map(self, matrix: ArrayLike, shift: ArrayLike | None = None) -> Batch | LazyBatch:
        """The images under ``matrix @ x + shift``, for a matrix ``(e, dim)``."""
        return self._then_linear(matrix, shift).plainest()

    def plainest(self, tolerance: float = TOLERANCE) -> Batch | LazyBatch:
        """These sets with their outlines, if those have flat sides."""
        closure = outline(self.view, tolerance)
        return self if closure is None else outlined(closure, self)

    def covered(self, purpose: str) -> Batch:
        """Polygons just around these sets, or an error that says why ``purpose`` has none."""
        try:
            return self._covered
        except NoCover as error:
            raise ValueError(
                f"{purpose} needs the sets' shapes, but after a non-linear map or condition "
                f"{error}, or do that step afterwards"
            ) from None

    @cached_property
    def _covered(self) -> Batch:
        return cover(self.view)

    def _then_linear(self, matrix: ArrayLike, shift: ArrayLike | None) -> LazyBatch:
        texts = self._linear_texts(matrix, 0.0 if shift is None else shift, "matrix")
        return LazyBatch.of(self, self._axes, texts)

    def clip(self, normals: ArrayLike, offsets: ArrayLike) -> LazyBatch:
        """Each set's part with ``normals @ x <= offsets``, for normals ``(q, dim)``."""
        sides = self._linear_texts(normals, np.negative(offsets), "normals")
        return LazyBatch(self, self._axes, condition=" and ".join(f"{s} <= 0" for s in sides))

    @property
    def _axes(self) -> tuple[str, ...]:
        return tuple(f"x{i}" for i in range(self.dim))

    def _shared_rows(self, rows: ArrayLike, name: str) -> Floats:
        array = np.atleast_2d(as_floats(rows, name))
        if array.shape[1:] != (self.dim,):
            raise ValueError(
                f"{name} must have shape (q, {self.dim}), the same for all sets, since they come "
                f"from a non-linear map or condition; it has shape {array.shape}"
            )
        return array

    def _linear_texts(self, matrix: ArrayLike, shift: ArrayLike, name: str) -> list[str]:
        rows = self._shared_rows(matrix, name)
        constants = np.broadcast_to(as_floats(shift, "shift", finite=False), len(rows)).tolist()
        return [
            " + ".join([*(f"{w!r}*x{i}" for i, w in enumerate(row) if w), repr(constant)])
            for row, constant in zip(rows.tolist(), constants, strict=True)
        ]

    def _refuse(self, *_: object) -> NoReturn:
        raise ValueError(
            "these sets come from a non-linear map or condition, so they have curved sides and no "
            "vertices. They answer assertions and bounds, and can be projected, mapped and "
            "conditioned; in one or two dimensions, covered() gives polygons around them"
        )

    __getitem__ = generators = _refuse
    pieces = starts = origins = property(_refuse)


@dataclass(frozen=True, eq=False)
class OutlinedBatch(Batch):
    """The closures of sets that may lack part of their boundary, as ``x > 0`` leaves them.

    Geometry sees an ordinary batch. Assertions go to ``exact``, and so still hold strictly.
    """

    exact: LazyBatch = field(kw_only=True)

    def check(self) -> None:
        super().check()
        if (len(self.exact), self.exact.dim) != (len(self), self.dim):
            raise ValueError("exact must have the shape of its outline")

    def take(self, index: Any) -> Batch:
        return outlined(super().take(index), self.exact.take(index))

    def linear_map(self, matrix: ArrayLike, shift: ArrayLike | None = None) -> Batch:
        image = super().linear_map(matrix, shift)
        if np.ndim(matrix) > 2 or np.ndim(shift) > 1:  # type: ignore[arg-type]
            return image
        return outlined(image, self.exact._then_linear(matrix, shift))


def outlined(closure: Batch, exact: LazyBatch) -> OutlinedBatch:
    return OutlinedBatch(closure.pieces, closure.starts, exact=exact)


def view_of(batch: Batch | LazyBatch) -> View:
    batch = _defining(batch)
    return batch.view if isinstance(batch, LazyBatch) else View(batch)


def tree_of(assertion: Assertion | Region) -> tree.Node:
    return regions.as_tree(assertion) if isinstance(assertion, Region) else assertion.node


def _defining(batch: Batch | LazyBatch) -> Batch | LazyBatch:
    return batch.exact if isinstance(batch, OutlinedBatch) else batch
