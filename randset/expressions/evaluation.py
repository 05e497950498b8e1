"""A tree's value at arrays of points, and its exact derivatives by the chain rule."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from randset.expressions.functions import FUNCTIONS
from randset.expressions.tree import Node

_ROOT_TWO_PI = math.sqrt(2 * math.pi)


def _digamma(x: Any) -> Any:
    import scipy.special

    return scipy.special.digamma(x)


#: Each function's derivative, from its argument x and its value y. Those with jumps have none.
DERIVATIVES: dict[str, Callable[[Any, Any], Any]] = {
    "abs": lambda x, y: np.sign(x),
    "sqrt": lambda x, y: 0.5 / y,
    "exp": lambda x, y: y,
    "expm1": lambda x, y: np.exp(x),
    "log": lambda x, y: 1 / x,
    "log2": lambda x, y: 1 / (math.log(2) * x),
    "log10": lambda x, y: 1 / (math.log(10) * x),
    "log1p": lambda x, y: 1 / (1 + x),
    "sin": lambda x, y: np.cos(x),
    "cos": lambda x, y: -np.sin(x),
    "tan": lambda x, y: 1 + y * y,
    "asin": lambda x, y: 1 / np.sqrt(1 - x * x),
    "acos": lambda x, y: -1 / np.sqrt(1 - x * x),
    "atan": lambda x, y: 1 / (1 + x * x),
    "sinh": lambda x, y: np.cosh(x),
    "cosh": lambda x, y: np.sinh(x),
    "tanh": lambda x, y: np.cosh(x) ** -2,
    "expit": lambda x, y: y * (1 - y),
    "logit": lambda x, y: 1 / (x * (1 - x)),
    "ndtr": lambda x, y: np.exp(-x * x / 2) / _ROOT_TWO_PI,
    "ndtri": lambda x, y: np.exp(y * y / 2) * _ROOT_TWO_PI,
    "erf": lambda x, y: np.exp(-x * x) * (2 / math.sqrt(math.pi)),
    "lgamma": lambda x, y: _digamma(x),
    "xlogx": lambda x, y: np.log(x) + 1,
}


def node_value(node: Node, args: list[Any], variables: Any) -> Any:
    """One node's value, from those of its arguments or of the parameters."""
    if node.op == "parameter":
        return variables[int(node.constant)]
    if node.op == "sum":
        return sum((w * arg for w, arg in zip(node.weights, args, strict=True)), node.constant)
    if node.op == "product":
        value = 1.0
        for exponent, arg in sorted(zip(node.weights, args, strict=True), key=lambda t: -t[0]):
            factor = arg if abs(exponent) == 1 else arg ** abs(exponent)
            value = value * factor if exponent > 0 else value / factor
        return value
    if node.op == "where":
        return np.where(np.isnan(args[0]), np.nan, np.where(args[0], args[1], args[2]))
    if node.op == "power":
        return args[0] ** node.constant
    return functools.reduce(np.maximum, args) if node.op == "max" else FUNCTIONS[node.op](args[0])


def _rates(node: Node, args: list[Any], value: Any, k: int) -> Any:
    """The derivative of a node by its argument k."""
    if node.op == "sum":
        return node.weights[k]
    if node.op == "product":
        powers = tuple(weight - (at == k) for at, weight in enumerate(node.weights))
        rate: Any = node.weights[k]
        for arg, power in zip(args, powers, strict=True):
            if power:
                factor = arg if abs(power) == 1 else arg ** abs(power)
                rate = rate * factor if power > 0 else rate / factor
        return rate
    if node.op == "power":
        return node.constant * args[0] ** (node.constant - 1)
    if node.op == "where":
        return (0.0, args[0] != 0, args[0] == 0)[k]
    if node.op == "max":
        return functools.reduce(np.logical_and, (arg < value for arg in args[:k]), args[k] == value)
    return DERIVATIVES[node.op](args[0], value) if node.op in DERIVATIVES else 0.0


def evaluate(
    nodes: Sequence[Node], variables: Sequence[Any], count: int = 0
) -> tuple[Any, list[Any]]:
    """The value of the last of ``nodes``, and its derivatives by the first ``count`` variables.

    ``nodes`` is a `tree.walk`, and the ``variables`` broadcast against each other. A path through
    the tree that gives zero times infinity, as ``x**b`` does at x = 0, adds nothing.
    """
    values: dict[Node, Any] = {}
    varying: set[Node] = set()
    for node in nodes:
        values[node] = node_value(node, [values[arg] for arg in node.args], variables)
        if node.constant < count if node.op == "parameter" else not varying.isdisjoint(node.args):
            varying.add(node)
    slopes: list[Any] = [0.0] * count
    # Backwards from the root: how fast it changes with each node.
    rates: dict[Node, Any] = {nodes[-1]: 1.0}
    for node in (node for node in reversed(nodes) if node in varying):
        if node.op == "parameter":
            slopes[int(node.constant)] = rates[node]
        args = [values[arg] for arg in node.args]
        for k, arg in enumerate(node.args):
            if arg in varying:
                rate = rates[node] * _rates(node, args, values[node], k)
                if np.isnan(np.add.reduce(rate, axis=None)):
                    rate = np.where(np.isnan(rate), 0, rate)
                rates[arg] = rates[arg] + rate if arg in rates else rate
    return values[nodes[-1]], slopes
