"""Mass functions on finite frames."""

from randset.finite.mass_function import MassFunction, combine_finite

__all__ = ["MassFunction", "combine_finite"]
