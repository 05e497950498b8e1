"""Sets that are known by how they were made: a batch, then maps and conditions."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike

from randset import geometry
from randset._checks import as_floats
from randset._typing import Bools, Floats
from randset.assertions import parts, regions, tree
from randset.assertions.cover import COVER_TOLERANCE, NoCover, cover
from randset.assertions.language import Assertion, Region, parse_assertion, parse_expression
from randset.assertions.outline import outline
from randset.assertions.view import TOLERANCE, View
from randset.geometry import Batch
from randset.geometry.arrays import read_only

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
        for view in self.views:
            view.source.check()

    @cached_property
    def _stages(self) -> int:
        return 1 + getattr(self.source, "_stages", 0)

    @cached_property
    def views(self) -> tuple[View, ...]:
        """Each set is the union of what these give for it."""
        if self._stages > MAX_STAGES:
            raise ValueError(f"the limit is {MAX_STAGES} non-linear maps and conditions in a row")
        before = views_of(self.source)
        if isinstance(self.source, Batch) and self.names[-1] == parts.SWITCH:
            before = parts.split(self.source)
        if self.outputs is not None:
            nodes = [parse_expression(text, self.names).node for text in self.outputs]
            return tuple(replace(v, outputs=tuple(map(v.pulled_back, nodes))) for v in before)
        node = tree_of(self._assertion())
        return tuple(
            replace(v, condition=tree.connect("and", [v.condition, v.pulled_back(node)]))
            for v in before
        )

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
        return parts.is_empty(self.views, TOLERANCE)

    def take(self, index: Any) -> LazyBatch:
        """The sets chosen by integers, a mask or a slice."""
        return replace(self, source=self.source.take(index))

    def box(self) -> Floats:
        """Bounds on each coordinate, ``(n, dim, 2)``; (inf, -inf) if empty. Cached."""
        return self._box

    @cached_property
    def _box(self) -> Floats:
        axes = map(tree.parameter, range(self.dim))
        box = np.stack([parts.bounds(self.views, axis, TOLERANCE) for axis in axes], axis=1)
        return read_only(box)

    def support(self, directions: ArrayLike) -> Floats:
        """An upper bound on ``direction @ x`` on each set, for directions ``(q, dim)``."""
        forms = map(tree.affine, self._shared_rows(directions, "directions"))
        return np.column_stack([parts.bounds(self.views, form, TOLERANCE)[:, 1] for form in forms])

    def linear_map(self, matrix: ArrayLike, shift: ArrayLike | None = None) -> Batch | LazyBatch:
        """The images under ``matrix @ x + shift``, for a matrix ``(e, dim)``."""
        image, rows = self._then_linear(matrix, shift), self._shared_rows(matrix, "matrix")
        columns = rows.argmax(axis=1)
        is_projection = not np.any(shift) and np.array_equal(rows, np.eye(self.dim)[columns])
        if is_projection and "_box" in vars(self):  # each bound took a search
            vars(image)["_box"] = read_only(self._box[:, columns])
        return image.plainest()

    def plainest(self, tolerance: float = TOLERANCE) -> Batch | LazyBatch:
        """These sets with their outlines, if those have flat sides."""
        closure = outline(self.views, tolerance)
        return self if closure is None else outlined(closure, self)

    def covered(self, purpose: str, window: Floats | None = None, pixel: float = 0.0) -> Batch:
        """Convex pieces just around these sets, or an error that says why ``purpose`` has none.

        Unbounded curved sets are covered only within ``window``, each axis's (low, high). With
        ``pixel`` all are, to within that share of the window.
        """
        try:
            if window is None:
                return self._covered
            tolerance = pixel or COVER_TOLERANCE
            covers = (cover(view, tolerance, window, as_picture=pixel > 0) for view in self.views)
            return reduce(geometry.unite, covers)
        except NoCover as error:
            raise NoCover(
                f"{purpose} needs the sets' shapes, but after a non-linear map or condition "
                f"{error}, or do that step afterwards"
            ) from None

    @cached_property
    def _covered(self) -> Batch:
        return reduce(geometry.unite, map(cover, self.views))

    def _then_linear(self, matrix: ArrayLike, shift: ArrayLike | None) -> LazyBatch:
        texts = self._linear_texts(matrix, 0.0 if shift is None else shift, "matrix")
        return LazyBatch.of(self, axis_names(self.dim), texts)

    def clip(self, normals: ArrayLike, offsets: ArrayLike) -> LazyBatch:
        """Each set's part with ``normals @ x <= offsets``, for normals ``(q, dim)``."""
        sides = self._linear_texts(normals, np.negative(offsets), "normals")
        condition = " and ".join(f"{side} <= 0" for side in sides)
        return LazyBatch(self, axis_names(self.dim), condition=condition)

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
            "vertices. Ask for their bounds instead, or for to_shapely() on two parameters"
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


def views_of(batch: Batch | LazyBatch) -> tuple[View, ...]:
    batch = _defining(batch)
    return batch.views if isinstance(batch, LazyBatch) else (View(batch),)


def axis_names(dim: int) -> tuple[str, ...]:
    return tuple(f"x{i}" for i in range(dim))


def tree_of(assertion: Assertion | Region) -> tree.Node:
    return regions.as_tree(assertion) if isinstance(assertion, Region) else assertion.node


def _defining(batch: Batch | LazyBatch) -> Batch | LazyBatch:
    return batch.exact if isinstance(batch, OutlinedBatch) else batch
