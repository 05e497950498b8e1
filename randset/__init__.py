"""Random sets and Dempster-Shafer belief functions for rounded, binned and censored data."""

from randset import models
from randset.belief import ConvergenceWarning, MassFunction, RandomSet
from randset.data import Intervals, binned, exact, rounded, survival
from randset.samplers import sample

__all__ = [
    "ConvergenceWarning",
    "Intervals",
    "MassFunction",
    "RandomSet",
    "binned",
    "exact",
    "models",
    "rounded",
    "sample",
    "survival",
]
