"""Random sets and Dempster-Shafer belief functions for rounded, binned and censored data."""

from randset import models
from randset.belief import ConvergenceWarning, Domain, Masses, MassFunction, RandomSet
from randset.belief.storage import load
from randset.data import Intervals, binned, exact, rounded, survival
from randset.samplers import sample

__all__ = [
    "ConvergenceWarning",
    "Domain",
    "Intervals",
    "MassFunction",
    "Masses",
    "RandomSet",
    "binned",
    "exact",
    "load",
    "models",
    "rounded",
    "sample",
    "survival",
]
