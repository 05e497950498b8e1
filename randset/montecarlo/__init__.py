"""The sets' weights, the draws behind them, and the Monte Carlo error of every answer."""

from randset.montecarlo.convergence import ConvergenceWarning
from randset.montecarlo.results import Estimate, Estimates, Masses, Range
from randset.montecarlo.weights import Weights

__all__ = ["ConvergenceWarning", "Estimate", "Estimates", "Masses", "Range", "Weights"]
