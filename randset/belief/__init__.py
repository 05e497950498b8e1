"""Random sets, mass functions, their combination, and the Monte Carlo error of every answer."""

from randset.belief.combination import combine, joint
from randset.belief.convergence import ConvergenceWarning
from randset.belief.domain import Domain
from randset.belief.finite import MassFunction
from randset.belief.random_set import RandomSet
from randset.belief.results import Estimate, Estimates, Masses, Range
from randset.belief.weights import Weights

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
