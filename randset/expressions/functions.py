"""The functions and constants that an expression may name."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np


def _special(name: str) -> Callable[[Any], Any]:
    def function(values: Any) -> Any:
        import scipy.special

        return getattr(scipy.special, name)(values)

    return function


# Functions of one argument, in the order of `Function` in csrc/assertions/functions.h.
FUNCTIONS: dict[str, Callable[[Any], Any]] = {
    "abs": np.abs,
    "sqrt": np.sqrt,
    "exp": np.exp,
    "expm1": np.expm1,
    "log": np.log,
    "log2": np.log2,
    "log10": np.log10,
    "log1p": np.log1p,
    "sin": np.sin,
    "cos": np.cos,
    "tan": np.tan,
    "asin": np.arcsin,
    "acos": np.arccos,
    "atan": np.arctan,
    "sinh": np.sinh,
    "cosh": np.cosh,
    "tanh": np.tanh,
    "expit": _special("expit"),
    "logit": _special("logit"),
    "ndtr": _special("ndtr"),
}
ALIASES = {"arcsin": "asin", "arccos": "acos", "arctan": "atan", "ln": "log"}
EXTREMES = ("min", "max")
CONSTANTS = {"pi": math.pi, "e": math.e, "inf": math.inf}
# Functions that are defined everywhere and never reach these limits, though floats do.
OPEN_RANGES = {"exp": (0, math.inf), "expit": (0, 1), "ndtr": (0, 1), "tanh": (-1, 1)}
