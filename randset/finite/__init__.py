"""Mass functions on finite frames: one, an array of them, and networks of named variables."""

from randset.finite.frame import singleton
from randset.finite.mass_array import MassArray, TotalConflictWarning
from randset.finite.mass_function import MassFunction
from randset.finite.sources import (
    are_finite,
    combine_finite,
    joint_finite,
    marginal,
    mixture_finite,
)

__all__ = [
    "MassArray",
    "MassFunction",
    "TotalConflictWarning",
    "are_finite",
    "combine_finite",
    "joint_finite",
    "marginal",
    "mixture_finite",
    "singleton",
]
