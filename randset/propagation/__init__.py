"""Uncertain inputs pushed through a function, and what each of them adds to its output."""

from randset.propagation.outputs import propagate
from randset.propagation.sensitivity import pinching

__all__ = ["pinching", "propagate"]
