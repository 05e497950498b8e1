"""Random sets, mass functions, their combination, and the Monte Carlo error of every answer."""

from randset.belief.combination import combine
from randset.belief.domain import Domain
from randset.belief.joining import joint
from randset.belief.random_set import RandomSet
from randset.finite import MassFunction
from randset.montecarlo.convergence import ConvergenceWarning
from randset.montecarlo.results import Estimate, Estimates, Masses, Range
from randset.montecarlo.weights import Weights

__all__ = [
    "ConvergenceWarning",
    "Domain",
    "Estimate",
    "Estimates",
    "MassFunction",
    "Masses",
    "RandomSet",
    "Range",
    "Weights",
    "combine",
    "joint",
]
