"""Sets that are unions of several views, as after discounting curved ones.

A lazy batch has a single source. For several views their sources are laid together, with one more
coordinate that says which view a piece belongs to. The condition and the outputs switch on it.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import reduce

import numpy as np

from randset import geometry
from randset._typing import Bools, Floats
from randset.assertions import tree
from randset.assertions.tree import Node
from randset.assertions.verdicts import EMPTY, INSIDE, OUTSIDE, STRADDLES, UNDECIDED, Codes
from randset.assertions.view import View
from randset.geometry import Batch

#: The name of the coordinate that numbers the views.
SWITCH = "which part"
MAX_PARTS = 64


def switched(views: Sequence[View]) -> View:
    """One view of the unions, whose source has the switch as its last coordinate."""
    width = max(view.source.dim for view in views)
    sources, conditions, indicators = [], [], []
    for k, view in enumerate(views):
        place = np.append(np.zeros(width), k)
        sources.append(view.source.linear_map(np.eye(width + 1, view.source.dim), place))
        gap = tree.total([(tree.parameter(width), 1.0)], -k)
        conditions.append(tree.connect("and", [tree.compare("==", gap), view.condition]))
        peak = tree.total([(tree.call("abs", gap), -1.0)], 1.0)
        indicators.append(tree.largest([peak, tree.number(0)]))

    def chosen(options: tuple[Node, ...]) -> Node:
        terms = zip(indicators, options, strict=True)
        mixed = tree.total((tree.product([(on, 1), (node, 1)]), 1.0) for on, node in terms)
        return options[0] if len(set(options)) == 1 else mixed

    outputs = tuple(map(chosen, zip(*(view.axes for view in views), strict=True)))
    return View(reduce(geometry.unite, sources), tree.connect("or", conditions), outputs)


def split(source: Batch) -> tuple[View, ...]:
    """A view for each value of the switch, in which it is a number that trees simplify away."""
    width, general = source.dim - 1, source.pieces.as_polyhedra()
    switch = general.origins[:, -1]
    values = np.unique(switch)
    if not (width and 0 < len(values) <= MAX_PARTS) or general.basis[..., -1, :].any():
        return (View(source),)
    rest = tuple(map(tree.parameter, range(width)))
    return tuple(
        View(
            source.with_pieces(switch == value).linear_map(np.eye(width, width + 1)),
            outputs=(*rest, tree.number(value)),
        )
        for value in values
    )


def is_empty(views: Iterable[View], tolerance: float) -> Bools:
    return reduce(np.logical_and, (view.is_empty(tolerance) for view in views))


def bounds(views: Iterable[View], expression: Node, tolerance: float) -> Floats:
    def both(a: Floats, b: Floats) -> Floats:
        return np.column_stack([np.minimum(a[:, 0], b[:, 0]), np.maximum(a[:, 1], b[:, 1])])

    return reduce(both, (view.bounds(expression, tolerance) for view in views))


def verdicts(each: Iterable[Codes]) -> Codes:
    """The verdicts on unions, from those on their parts."""

    def both(a: Codes, b: Codes) -> Codes:
        is_across = ((a == INSIDE) & (b == OUTSIDE)) | ((a == OUTSIDE) & (b == INSIDE))
        is_across |= (a == STRADDLES) | (b == STRADDLES)
        cases = [is_across, a == EMPTY, (b == EMPTY) | (a == b)]
        return np.select(cases, [STRADDLES, b, a], UNDECIDED).astype(np.int8)

    return reduce(both, each)
