"""Simulation studies of how intervals behave under repeated sampling."""

from randset.studies.coverage import coverage_study

__all__ = ["coverage_study"]
