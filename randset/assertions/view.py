"""The one form in which every question is answered."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from randset._typing import Bools, Floats
from randset.assertions import kernel, reduction, tree
from randset.assertions.tree import Node
from randset.assertions.verdicts import MAY_LEAVE, MAY_MEET, Codes, verdicts_of
from randset.geometry import Batch, Pieces

#: Non-linear bounds are refined to this share of the expression's spread over a set.
TOLERANCE = 1e-9


@dataclass(frozen=True)
class View:
    """The values of ``outputs`` at the points of ``source`` where ``condition`` holds.

    The outputs are the parameters themselves if they are None.
    """

    source: Batch
    condition: Node = tree.TRUE
    outputs: tuple[Node, ...] | None = None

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
