"""Questions that concern one direction only, put to pieces that are costly to write out.

Such a piece need only give its support along that direction, in the parameters or in their
logarithms; the question is then one about an interval.
"""

from __future__ import annotations

import functools

import numpy as np

from randset._typing import Floats
from randset.expressions import tree
from randset.expressions.functions import LOG_SCALES
from randset.expressions.tree import Node
from randset.geometry import IntervalPieces, Pieces
from randset.geometry.tolerances import DRIFT, TOUCHING
from randset.sets import kernel
from randset.sets.verdicts import LEAVES, MAY_LEAVE, MAY_MEET, MEETS, Codes


def ranges(pieces: Pieces, expression: Node, tolerance: float) -> Floats:
    """As `kernel.ranges`, with no condition."""
    pieces, expression = _reduced(pieces, expression) or (pieces, expression)
    return kernel.ranges(pieces, expression, tree.TRUE, tolerance)


def findings(pieces: Pieces, assertion: Node, tolerance: float) -> Codes:
    """As `kernel.findings`, with no condition. Only pieces left open are written out."""
    found = _by_parts(pieces, assertion, tolerance)
    is_open = found & (MAY_MEET | MAY_LEAVE) != 0
    if is_open.any():
        found[is_open] = kernel.findings(pieces.take(is_open), assertion, tree.TRUE, tolerance)
    return found


def _by_parts(pieces: Pieces, assertion: Node, tolerance: float) -> Codes:
    if reduced := _reduced(pieces, assertion):
        return kernel.findings(*reduced, tree.TRUE, tolerance)
    if assertion.op not in tree.CONNECTIVES or not assertion.args:
        return np.full(len(pieces), MAY_MEET | MAY_LEAVE, np.int8)
    # A point that leaves a part leaves a conjunction, but two parts may be met far apart.
    any_of, all_of = (LEAVES, MEETS) if assertion.op == "and" else (MEETS, LEAVES)

    def join(a: Codes, b: Codes) -> Codes:
        neither = (a == any_of) | (b == any_of)
        open_flags = np.where((a | b) & any_of, any_of | 2 * all_of, MAY_MEET | MAY_LEAVE)
        return np.select([neither, a == all_of, b == all_of], [any_of, b, a], open_flags)

    parts = (_by_parts(pieces, part, tolerance) for part in assertion.args)
    return functools.reduce(join, parts).astype(np.int8)


def _reduced(pieces: Pieces, node: Node) -> tuple[Pieces, Node] | None:
    if along := _along_one_direction(node, pieces.dim):
        return pieces.linear_map(along[0][None]), along[1]
    log_support = getattr(pieces, "log_support", None)
    try:
        along = log_support and _along_one_direction(tree.fold(node, _in_logs), pieces.dim)
    except tree.Undefined:  # a coefficient overflowed
        return None
    if not log_support or not along or abs(along[0].sum()) > TOUCHING * np.abs(along[0]).sum():
        return None
    ends = np.sort(log_support([-along[0], along[0]]) * [-1, 1], axis=1)
    return IntervalPieces.from_bounds(ends), along[1]


def _along_one_direction(node: Node, dim: int) -> tuple[Floats, Node] | None:
    """The d and the f for which ``node`` is ``f(d @ x)``."""
    forms = [node] if node.op == "parameter" else []
    for part in tree.walk([node]):
        if part.op == "sum":
            forms.append(tree.total(term for term in part.terms if term[0].op == "parameter"))
        else:
            forms += [arg for arg in part.args if arg.op == "parameter"]
    vectors = np.array([tree.coefficients(form, dim)[0] for form in forms if not form.is_number])
    if not len(vectors):
        return None
    lead = int(np.abs(vectors[0]).argmax())
    direction = vectors[0] / vectors[0, lead]
    if not np.allclose(vectors[:, [lead]] * direction, vectors, rtol=DRIFT, atol=0):
        return None
    values = [tree.parameter(0) if i == lead else tree.number(0) for i in range(dim)]
    return direction, tree.substitute(node, values)


def _in_logs(node: Node, args: list[Node]) -> Node:
    """One step of writing each parameter as the exponential of a new one."""
    if node.op == "parameter":
        return tree.call("exp", node)
    logs = [None if arg.is_logical else tree.logarithm(arg) for arg in args]
    known = [log for log in logs if log is not None]
    if args and len(known) == len(args):
        if node.op in LOG_SCALES and node.op != "log1p":
            return tree.total([(known[0], LOG_SCALES[node.op])])
        exponents = {"product": node.weights, "power": [node.constant], "sqrt": [0.5]}.get(node.op)
        if exponents:
            return tree.call("exp", tree.total(zip(known, exponents, strict=True)))
    if node.op in tree.COMPARISONS:
        terms, constant = tree.as_sum(args[0])
        sides = [
            tree.logarithm(
                tree.total([(p, s * w) for p, w in terms if s * w > 0], max(s * constant, 0))
            )
            for s in (1, -1)
        ]
        if sides[0] is not None and sides[1] is not None:
            return tree.compare(node.op, tree.difference(sides[0], sides[1]))
    return tree.rebuild(node, args)
