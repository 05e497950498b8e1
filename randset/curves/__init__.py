"""A distribution with no model: random bands of distribution functions, and questions to them."""

from randset.curves.random_curves import RandomCurves

__all__ = ["RandomCurves"]
