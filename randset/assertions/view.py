"""The one form in which every question is answered."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce

import numpy as np

from randset import geometry
from randset._typing import Bools, Floats
from randset.assertions import kernel, reduction, tree
from randset.assertions.tree import Node
from randset.assertions.verdicts import MAY_LEAVE, MAY_MEET, MEETS, Codes, verdicts_of
from randset.geometry import Batch, IntervalPieces, Pieces

#: Non-linear bounds are refined to this share of the expression's spread over a set.
TOLERANCE = 1e-9
_HULL_TOLERANCE = 0.01


@dataclass(frozen=True)
class View:
    """The values of ``outputs`` at the points of ``source`` where ``condition`` holds.

    The outputs are the parameters themselves if they are None.
    """

    source: Batch
    condition: Node = tree.TRUE
    outputs: tuple[Node, ...] | None = None

    @property
    def axes(self) -> tuple[Node, ...]:
        """The outputs, written out."""
        return self.outputs or tuple(map(tree.parameter, range(self.source.dim)))

    @cached_property
    def linear(self) -> tuple[Floats, Floats] | None:
        """The matrix and the shift of the outputs, if those are linear."""
        if not all(axis.is_linear for axis in self.axes):
            return None
        forms = [tree.coefficients(axis, self.source.dim) for axis in self.axes]
        return np.array([slopes for slopes, _ in forms]), np.array([shift for _, shift in forms])

    @cached_property
    def hull(self) -> Batch:
        """Sets that hold these: the source's image if that is linear, and otherwise boxes."""
        if self.linear is not None:
            return self.source if self.outputs is None else self.source.linear_map(*self.linear)
        pieces = self.source.pieces
        sides = [ranges(pieces, axis, self.condition, _HULL_TOLERANCE) for axis in self.axes]
        has_value = np.all([ends[:, 0] <= ends[:, 1] for ends in sides], axis=0)
        boxes = reduce(geometry.product, (Batch(as_intervals(ends[has_value])) for ends in sides))
        return Batch.from_owners(boxes.pieces, self.source.owners[has_value], len(self.source))

    @cached_property
    def direct(self) -> View | None:
        """The same sets with no outputs, if the condition can be put in the outputs' terms."""
        places = {axis: tree.parameter(k) for k, axis in enumerate(self.axes)}
        needed = [node for node in tree.walk([self.condition]) if node.op == "parameter"]
        if self.linear is None or not all(node in places for node in needed):
            return None
        values = [places.get(node, node) for node in map(tree.parameter, range(self.source.dim))]
        return View(self.hull, tree.substitute(self.condition, values))

    @cached_property
    def settled(self) -> tuple[Batch, View]:
        """The images of the pieces that stay flat, and a view of those that may be curved."""
        if self.linear is None:
            nothing = self.source.with_pieces(np.zeros(len(self.source.pieces), bool))
            return nothing.linear_map(np.zeros((len(self.axes), self.source.dim))), self
        found = findings(self.source.pieces, self.condition, tree.TRUE, TOLERANCE)
        is_whole = found == MEETS
        is_cut = ~is_whole & (found & (MEETS | MAY_MEET) != 0)
        whole, cut = (replace(self, source=self.source.with_pieces(m)) for m in (is_whole, is_cut))
        return whole.hull, cut

    def affine(self, coefficients: Sequence[Node]) -> Node:
        """The outputs times all but the last of the coefficients, plus the last."""
        terms = zip(coefficients, (*self.axes, tree.number(1)), strict=True)
        return tree.total((tree.product([(weight, 1), (axis, 1)]), 1.0) for weight, axis in terms)

    def pulled_back(self, node: Node) -> Node:
        """A tree about the outputs, as one about the source."""
        try:
            return node if self.outputs is None else tree.substitute(node, self.outputs)
        except tree.Undefined as error:
            raise ValueError(f"on these mapped sets, {error}") from None

    def verdicts(self, assertion: Node, tolerance: float) -> Codes:
        found = findings(self.source.pieces, self.pulled_back(assertion), self.condition, tolerance)
        found = self.source.reduce(np.bitwise_or, found, 0).astype(np.int8, copy=False)
        is_conditioned = self.condition != tree.TRUE
        if not found.all():
            # A set that lies wholly on a pole is neither in nor out, and yet is not empty.
            blank = np.flatnonzero(found == 0)
            is_empty = View(self.source.take(blank), self.condition).is_empty(tolerance)
            found[blank[~is_empty]] = MAY_MEET | MAY_LEAVE
        return verdicts_of(found, may_be_empty=is_conditioned)

    def is_empty(self, tolerance: float) -> Bools:
        """Which sets are empty for certain."""
        if self.condition == tree.TRUE:
            return self.source.is_empty
        found = kernel.findings(self.source.pieces, tree.TRUE, self.condition, tolerance)
        return self.source.reduce(np.bitwise_or, found, 0) == 0

    def bounds(self, expression: Node, tolerance: float) -> Floats:
        each = ranges(self.source.pieces, self.pulled_back(expression), self.condition, tolerance)
        if self.source.starts is not None:
            low = self.source.reduce(np.minimum, each[:, 0], np.inf)
            each = np.column_stack([low, self.source.reduce(np.maximum, each[:, 1], -np.inf)])
        blank = np.flatnonzero(each[:, 0] > each[:, 1])
        if len(blank):
            is_empty = View(self.source.take(blank), self.condition).is_empty(tolerance)
            each[blank[~is_empty]] = -np.inf, np.inf
        return each


def with_values(batch: Batch, values: Floats) -> tuple[Batch, list[list[Node]]]:
    """A table of numbers for each piece, as more coordinates, and a tree for each entry.

    An entry that all the pieces share is just a number.
    """
    first = values[0] if len(values) else np.zeros(values.shape[1:])
    varies = (values != first).any(axis=0)
    columns = batch.dim - 1 + np.cumsum(varies).reshape(varies.shape)
    nodes = [
        [
            tree.parameter(k) if own else tree.number(value)
            for own, k, value in zip(*row, strict=True)
        ]
        for row in zip(varies, columns.tolist(), first, strict=True)
    ]
    shifts = np.pad(values[:, varies], [(0, 0), (batch.dim, 0)])
    return batch.linear_map(np.eye(shifts.shape[1], batch.dim), shifts), nodes


def as_intervals(ends: Floats) -> IntervalPieces:
    """Ranges as pieces. One that overflowed as a whole starts at the largest number."""
    largest = np.finfo(float).max
    return IntervalPieces.from_bounds(ends.clip([-np.inf, -largest], [largest, np.inf]))


def findings(pieces: Pieces, assertion: Node, condition: Node, tolerance: float) -> Codes:
    """As `kernel.findings`, by the quickest way."""
    if isinstance(pieces, kernel.NATIVE_KINDS) or condition != tree.TRUE:
        return kernel.findings(pieces, assertion, condition, tolerance)
    return reduction.findings(pieces, assertion, tolerance)


def ranges(pieces: Pieces, expression: Node, condition: Node, tolerance: float) -> Floats:
    """As `kernel.ranges`, by the quickest way."""
    if expression.is_number:
        is_empty = View(Batch(pieces), condition).is_empty(tolerance)
        return np.where(is_empty[:, None], [np.inf, -np.inf], expression.constant)
    if condition == tree.TRUE and expression.is_linear:
        slopes, constant = tree.coefficients(expression, pieces.dim)
        return pieces.linear_map(slopes[None], [constant]).box()[:, 0].copy()
    if isinstance(pieces, kernel.NATIVE_KINDS) or condition != tree.TRUE:
        return kernel.ranges(pieces, expression, condition, tolerance)
    return reduction.ranges(pieces, expression, tolerance)
