"""The calls that text may hold, as trees. Some functions are written in terms of others."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from randset.expressions import tree
from randset.expressions.functions import FUNCTIONS, HIDDEN
from randset.expressions.tree import Node

_ONE = tree.number(1)


class Call(NamedTuple):
    """How to build a call's tree, and how many arguments it takes; None is two or more."""

    build: Callable[..., Node]
    arguments: int | None = 1


def _indicator(assertion: Node) -> Node:
    """One where the assertion holds, and zero elsewhere."""

    def step(node: Node, args: list[Node]) -> Node:
        if node.op == "and":
            return tree.product((arg, 1) for arg in args)
        if node.op == "or":
            return tree.largest([*args, tree.number(0)])
        above, below = (tree.call("step", x) for x in (node.args[0], tree.negative(node.args[0])))
        zero = tree.product([(above, 1), (below, 1)])
        holds = above if node.op == ">=" else below if node.op == ">" else zero
        return holds if node.op in (">=", "==") else tree.difference(_ONE, holds)

    return tree.fold(assertion, step, into=lambda part: part.op in tree.CONNECTIVES)


def _sign(x: Node) -> Node:
    return tree.difference(tree.call("step", x), tree.call("step", tree.negative(x)))


def _hypot(*sides: Node) -> Node:
    return tree.call("sqrt", tree.total((tree.product([(side, 2)]), 1.0) for side in sides))


def _least(*args: Node) -> Node:
    return tree.negative(tree.largest(map(tree.negative, args)))


def _within(node: Node, size: float) -> Node:
    """The same values, with a limit that enclosures could not see."""
    return tree.largest([_least(node, tree.number(size)), tree.number(-size)])


def _atan2(y: Node, x: Node) -> Node:
    """By the half angle from the nearer end of the x axis, in which nothing cancels."""
    reach = tree.total([(_hypot(x, y), 1.0), (tree.call("abs", x), 1.0)])
    if reach == tree.number(0):
        return reach
    angle = tree.total([(tree.call("atan", _within(tree.product([(y, 1), (reach, -1)]), 1)), 2.0)])
    beyond = tree.total([(tree.call("step", y), 2 * math.pi), (angle, -1.0)], -math.pi)
    return tree.where(tree.call("step", x), angle, _within(beyond, math.pi))


CALLS = {name: Call(partial(tree.call, name)) for name in FUNCTIONS if name not in HIDDEN} | {
    "max": Call(lambda *args: tree.largest(args), None),
    "min": Call(_least, None),
    "gamma": Call(lambda x: tree.call("exp", tree.call("lgamma", x))),
    "sign": Call(_sign),
    "hypot": Call(_hypot, None),
    "atan2": Call(_atan2, 2),
    "where": Call(lambda holds, a, b: tree.where(_indicator(holds), a, b), 3),
}
