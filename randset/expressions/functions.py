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
    "ndtri": _special("ndtri"),
    "erf": _special("erf"),
    "lgamma": _special("loggamma"),
    "floor": np.floor,
    "step": lambda t: np.heaviside(t, 1.0),
    "xlogx": lambda t: -_special("entr")(np.where(np.less(t, 0), np.nan, t)),
}
ALIASES = {"arcsin": "asin", "arccos": "acos", "arctan": "atan", "ln": "log", "arctan2": "atan2"}
#: Functions that only trees use.
HIDDEN = ("step", "xlogx")
CONSTANTS = {"pi": math.pi, "e": math.e, "inf": math.inf}
# Functions that are defined everywhere and never reach these limits, though floats do.
OPEN_RANGES = {
    "exp": (0, math.inf),
    "expit": (0, 1),
    "ndtr": (0, 1),
    "tanh": (-1, 1),
    "erf": (-1, 1),
}
#: Each logarithm as a multiple of the natural one.
LOG_SCALES = {"log": 1.0, "log1p": 1.0, "log2": 1 / math.log(2), "log10": 1 / math.log(10)}
