"""`Sets`, the one interface to many sets, and the two kinds in which its results come.

A new kind subclasses `Sets` and gives `take` and `views`. It then has every question and every
operation, and overrides those that it can do faster.
"""

from __future__ import annotations

import contextlib
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Any, NoReturn, Protocol

import numpy as np
from numpy.typing import ArrayLike

from randset import geometry
from randset._checks import as_floats, as_probability
from randset._typing import Bools, Floats, Index, Ints
from randset.expressions import Assertion, Region, tree
from randset.expressions.tree import Node
from randset.geometry import Batch
from randset.geometry.arrays import as_rows, read_only
from randset.geometry.open_pieces import opened
from randset.geometry.tolerances import TOLERANCE
from randset.geometry.units import in_usual_units
from randset.sets import algebra, curved_regions, meeting, outline, regions
from randset.sets.cover import COVER_TOLERANCE, NoCover, cover
from randset.sets.verdicts import Codes, of_unions
from randset.sets.view import NO_LIMITS, View


class Sets(Protocol):
    """Subsets of one space, which know exactly which of their boundary points they lack.

    Operations on two collections go set by set. What is called outer may be too large, and is
    never too small.
    """

    @property
    @abstractmethod
    def views(self) -> tuple[View, ...]:
        """The general form: set i is the union of what these give for it."""

    @abstractmethod
    def take(self, index: Index) -> Sets:
        """The sets chosen by integers, a mask or a slice."""

    @property
    def polyhedra(self) -> Batch | None:
        """The sets as unions of convex pieces, if they have flat sides."""
        return None

    def __len__(self) -> int:
        return len(self.views[0].source)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} sets: {len(self):,} in {self.dim} dimensions>"

    @property
    def dim(self) -> int:
        """The number of coordinates."""
        return len(self.views[0].axes)

    # Questions

    @property
    def is_empty(self) -> Bools:
        """Which sets are empty for certain."""
        return reduce(np.logical_and, (view.is_empty(TOLERANCE) for view in self._shapes))

    @property
    def is_closed(self) -> bool:
        """Whether every set is known to hold all of its boundary."""
        return False

    @property
    def is_convex(self) -> bool:
        """Whether every set is known to be one convex piece."""
        return self.polyhedra is not None and self.polyhedra.starts is None

    @property
    def support_seconds(self) -> float:
        """About what one linear program on one set takes, where it pays to solve only some."""
        return 0.0

    def bounds(
        self, expression: Node, tolerance: float = TOLERANCE, limits: Sequence[float] = NO_LIMITS
    ) -> Floats:
        """The least and greatest value on each set, ``(n, 2)``, or (inf, -inf) if it is empty.

        An end that is at one of the expression's known ``limits`` but for rounding is put on it.
        """
        tolerance = as_tolerance(tolerance)
        views = self._shapes if expression.is_linear else self.views
        each = [view.bounds(expression, tolerance, limits) for view in views]
        return reduce(lambda a, b: np.where((a < b) == [True, False], a, b), each)

    def box(self) -> Floats:
        """The `bounds` of each coordinate, ``(n, dim, 2)``."""
        return np.stack([self.bounds(tree.parameter(k)) for k in range(self.dim)], axis=1)

    def support(self, directions: ArrayLike) -> Floats:
        """An upper bound on ``direction @ x`` on each set, for directions ``(q, dim)``."""
        rows = as_rows(directions, "directions", None, self.dim)
        return np.column_stack([self.bounds(tree.affine(row))[:, 1] for row in rows])

    def decide(self, assertion: Assertion | Region, tolerance: float = TOLERANCE) -> Codes:
        """For each set as a whole: INSIDE, OUTSIDE, STRADDLES, UNDECIDED or EMPTY."""
        tolerance = as_tolerance(tolerance)
        if isinstance(assertion, Assertion):
            return of_unions(view.verdicts(assertion.node, tolerance) for view in self.views)
        if self.polyhedra is not None:
            return regions.verdicts(self.polyhedra, assertion)
        return of_unions(curved_regions.verdicts(v, assertion, tolerance) for v in self.views)

    def holders(self, points: Floats, limit: int) -> tuple[Ints, Ints]:
        """Each pair of a point and a set that may hold it, in order; at most ``limit`` pairs."""
        return meeting.holders(self._shapes, points, limit)

    def size_of_a_set(self) -> tuple[float, float]:
        """The bytes and the convex pieces of an average set."""
        stored = [view.source.pieces for view in self._shapes]
        size, count = sum(pieces.nbytes for pieces in stored), sum(map(len, stored))
        return size / len(self), max(count / len(self), 1)

    # Outer approximations

    def outer_hull(self) -> Batch:
        """Polyhedra around the sets, which are quick to find and may be far too large."""
        return reduce(geometry.unite, (view.outer_hull for view in self._shapes))

    def outer_cover(self, purpose: str, window: Floats | None = None, pixel: float = 0.0) -> Batch:
        """Convex pieces just around the sets, or a `NoCover` that says why ``purpose`` has none.

        Unbounded curved sets are covered only within ``window``, each axis's (low, high). With
        ``pixel`` all curved sets are, to within that share of the window.
        """
        if self.polyhedra is not None:
            return self.polyhedra
        try:
            if window is None:
                return self._cover
            parts = (cover(v, pixel or COVER_TOLERANCE, window, pixel > 0) for v in self.views)
            return reduce(geometry.unite, parts)
        except NoCover as error:
            raise NoCover(
                f"{purpose} needs the sets' shapes, but after a non-linear map or condition "
                f"{error}, or do that step afterwards"
            ) from None

    def outer_polygons(self) -> Sets:
        """Images under a non-linear map as their cover if it is made of polygons; else themselves.

        Unlike a condition, such a map leaves no way to the shapes of a product or an intersection.
        """
        if self.dim <= 2 and not all(view.linear for view in self._shapes):
            with contextlib.suppress(NoCover):
                return Polyhedral(self.outer_cover(""))
        return self

    def closure(self) -> Sets:
        """The sets with their missing faces restored, for work that the boundary cannot change."""
        return self

    # New sets from these

    def map(self, outputs: Sequence[Node], tolerance: float = TOLERANCE) -> Sets:
        """The images under expressions, which give the new coordinates."""
        if not outputs or any(node.is_number and np.isinf(node.constant) for node in outputs):
            raise ValueError("a map needs at least one expression, and none that is infinite")
        if not all(node.is_linear for node in outputs):
            return from_views([view.mapped(outputs) for view in self.views], tolerance)
        forms = [tree.coefficients(node, self.dim) for node in outputs]
        return self.linear_map([slopes for slopes, _ in forms], [shift for _, shift in forms])

    def linear_map(self, matrix: ArrayLike, shift: ArrayLike | None = None) -> Sets:
        """The images under ``matrix @ x + shift``. Each may be shared or given for each set."""
        rows, moves = algebra.as_linear_map(matrix, shift, len(self), self.dim)
        views = [algebra.linear_image(view, rows, moves) for view in self.views]
        if self.polyhedra is None:
            return from_views(views)
        return Curved(tuple(views), algebra.mapped_by_set(self.polyhedra, rows, moves))

    def restrict(self, assertion: Assertion | Region) -> Sets:
        """Each set's part in which the assertion holds, which may be empty."""
        node = regions.as_tree(assertion)
        parts = None if self.polyhedra is None else outline.restricted(self.polyhedra, assertion)
        views = tuple(view.restricted(node) for view in self.views)
        return Curved(views, outline.of_points(views) if parts is None else parts)

    def in_usual_units(self) -> Sets:
        """The same sets, with the axes along which they are unbounded in their own usual units."""
        return self

    def concatenate(self, other: Sets) -> Sets:
        """These sets and then the others."""
        return _joined(algebra.end_to_end(self._shapes, other._shapes), "adding a set")

    def unite(self, other: Sets) -> Sets:
        """``self[i] ∪ other[i]`` for each i."""
        return _joined([*self._shapes, *other._shapes], "a union")

    def product(self, other: Sets) -> Sets:
        """``self[i] × other[i]`` for each i."""
        return _joined([algebra.beside(v, w) for v in self._shapes for w in other._shapes], "joint")

    def intersect(self, rows: Ints, other: Sets, others: Ints) -> tuple[Sets, Ints]:
        """Those ``self[rows[k]] ∩ other[others[k]]`` that may not be empty, and their k."""
        a, b = _able_to_meet(self, other)
        hulls, near = geometry.intersect_pairs(a.outer_hull(), rows, b.outer_hull(), others)
        if a.polyhedra is not None and b.polyhedra is not None:
            return Polyhedral(hulls), near
        left, right = a.take(rows[near])._shapes, b.take(others[near])._shapes
        shared = _joined([p for v in left for w in right for p in meeting.shared(v, w)], "combine")
        met = np.flatnonzero(~shared.is_empty)
        return shared.take(met), near[met]

    @property
    def _shapes(self) -> tuple[View, ...]:
        """The simplest views of the sets."""
        return self.views if self.polyhedra is None else (View(self.polyhedra),)

    @cached_property
    def _cover(self) -> Batch:
        return reduce(geometry.unite, map(cover, self.views))


@dataclass(frozen=True, eq=False, repr=False)
class Polyhedral(Sets):
    """Unions of convex pieces, which may lack some of their faces."""

    batch: Batch

    @property
    def views(self) -> tuple[View, ...]:
        return (View(self.batch),)

    @property
    def polyhedra(self) -> Batch:
        return self.batch

    @property
    def dim(self) -> int:
        return self.batch.dim

    @property
    def is_closed(self) -> bool:
        return self.batch.is_closed

    @property
    def support_seconds(self) -> float:
        return self.batch.pieces.support_seconds

    def take(self, index: Index) -> Sets:
        return Polyhedral(self.batch.take(index))

    def box(self) -> Floats:
        return self.batch.box()

    def support(self, directions: ArrayLike) -> Floats:
        return self.batch.support(directions)

    def closure(self) -> Sets:
        return self if self.is_closed else Polyhedral(self.batch.closure)

    def opened(self, normals: Floats, offsets: Floats) -> Sets:
        """The sets, which lie within ``normals @ x <= offsets``, with those rows made strict."""
        batch = self.batch
        has_others = batch.starts is not None and (np.diff(batch.starts) > 1)[batch.owners]
        pieces = opened(batch.pieces, normals, offsets, limits=has_others)
        return self if pieces is batch.pieces else Polyhedral(Batch(pieces, batch.starts))

    def linear_map(self, matrix: ArrayLike, shift: ArrayLike | None = None) -> Sets:
        rows, moves = algebra.as_linear_map(matrix, shift, len(self), self.dim)
        return Polyhedral(algebra.mapped_by_set(self.batch, rows, moves))

    def restrict(self, assertion: Assertion | Region) -> Sets:
        parts = outline.restricted(self.batch, assertion)
        return super().restrict(assertion) if parts is None else Polyhedral(parts)

    def in_usual_units(self) -> Sets:
        return Polyhedral(in_usual_units(self.batch))


@dataclass(frozen=True, eq=False, repr=False)
class Curved(Sets):
    """Sets after a non-linear map or condition, known by how they were made.

    Intervals and points have an ``outline`` too: the same sets, with ends that a search found.
    Assertions still go to the views, and so hold exactly where they tie.
    """

    parts: tuple[View, ...]
    outline: Batch | None = None

    @property
    def views(self) -> tuple[View, ...]:
        return self.parts

    @property
    def polyhedra(self) -> Batch | None:
        return self.outline

    @cached_property
    def is_empty(self) -> Bools:
        return super().is_empty

    def take(self, index: Index) -> Sets:
        parts = tuple(replace(view, source=view.source.take(index)) for view in self.parts)
        return Curved(parts, None if self.outline is None else self.outline.take(index))

    def box(self) -> Floats:
        return self._box

    @cached_property
    def _box(self) -> Floats:
        return read_only(super().box())

    def linear_map(self, matrix: ArrayLike, shift: ArrayLike | None = None) -> Sets:
        image, rows = super().linear_map(matrix, shift), np.atleast_2d(np.asarray(matrix))
        if "_box" in vars(self) and rows.ndim == 2 and not np.any(shift):  # each took a search
            columns = rows.argmax(axis=1)
            if np.array_equal(rows, np.eye(self.dim)[columns]):
                vars(image)["_box"] = read_only(self._box[:, columns])
        return image

    # A rule or a function of `randset.geometry` may be handed these sets as if they were a batch.

    def clip(self, normals: ArrayLike, offsets: ArrayLike) -> Sets:
        """Each set's part with ``normals @ x <= offsets``, for normals ``(q, dim)``."""
        rows = as_rows(normals, "normals", None, self.dim)
        ends = np.broadcast_to(as_floats(offsets, "offsets", finite=False), len(rows))
        inside = tree.connect("and", (tree.compare(">=", f) for f in map(tree.affine, -rows, ends)))
        return Curved(tuple(view.restricted(inside) for view in self.parts))

    def _refuse(self, *_: object) -> NoReturn:
        raise ValueError(
            "these sets come from a non-linear map or condition, so they have curved sides and no "
            "vertices. Ask for their bounds instead, or for to_shapely() on two parameters"
        )

    def __getitem__(self, index: int) -> geometry.FocalSet:
        """One set's outer cover, or a box around it if it has none."""
        one = self.take([index])
        with contextlib.suppress(NoCover):
            return one.outer_cover("")[0]
        return one.outer_hull()[0]

    generators = _refuse
    pieces = starts = origins = property(_refuse)


def as_sets(sets: Sets | Batch) -> Sets:
    """Sets from themselves, or from a batch of `randset.geometry`."""
    return Polyhedral(sets) if isinstance(sets, Batch) else sets


def as_batch(sets: Sets) -> Any:
    """A batch of `randset.geometry` if the sets have flat sides, and otherwise themselves."""
    return sets if sets.polyhedra is None else sets.polyhedra


def empty_set(dim: int) -> Sets:
    """One set, which is empty."""
    return Polyhedral(Batch(geometry.PointPieces(np.zeros((0, dim))), np.zeros(2, np.int64)))


def from_views(views: Sequence[View], tolerance: float = TOLERANCE) -> Sets:
    """The unions of the views, in the most explicit kind that is exact."""
    shapes = outline.outline(views, tolerance)
    if shapes is not None and all(outline.is_polyhedral(view) for view in views):
        return Polyhedral(shapes)
    return Curved(tuple(views), shapes)


def as_tolerance(tolerance: float) -> float:
    if as_probability(tolerance, "tolerance") == 1:
        raise ValueError("tolerance must be at least 0 and below 1, not 1")
    return float(tolerance)


def _joined(views: list[View], purpose: str) -> Sets:
    """The unions of the views, with those that are alike merged; their cover if many are left."""
    merged = algebra.merged(views)
    if len(merged) == 1 and merged[0].is_source:
        return Polyhedral(merged[0].source)
    sets = Curved(merged)
    return sets if len(merged) <= algebra.MAX_PARTS else Polyhedral(sets.outer_cover(purpose))


def _able_to_meet(a: Sets, b: Sets) -> tuple[Sets, Sets]:
    """Both collections, with covers in place of what cannot be intersected as it is."""
    if any(meeting.can_cut(x._shapes, y._shapes) for x, y in ((a, b), (b, a))):
        return a, b
    if a.polyhedra is None:
        with contextlib.suppress(NoCover):
            return _able_to_meet(Polyhedral(a.outer_cover("combine")), b)
    if b.polyhedra is None:
        with contextlib.suppress(NoCover):
            return _able_to_meet(a, Polyhedral(b.outer_cover("combine")))
    raise ValueError(
        "combine cannot tell in bounded time where a curved image that is unbounded, or has over "
        "two dimensions, meets another or a set with many sides: combine the sources first, and "
        "map or project afterwards"
    )
