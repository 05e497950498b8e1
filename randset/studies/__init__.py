"""Simulation studies of how intervals and beliefs behave under repeated sampling."""

from randset.studies.coverage import coverage_study
from randset.studies.validity import belief_study

__all__ = ["belief_study", "coverage_study"]
