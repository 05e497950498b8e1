"""Random sets, mass functions, their combination, and the Monte Carlo error of every answer."""

from randset.belief.convergence import ConvergenceWarning
from randset.belief.results import Estimate, Estimates, Masses, Range
from randset.belief.weights import Weights

__all__ = ["ConvergenceWarning", "Estimate", "Estimates", "Masses", "Range", "Weights"]
