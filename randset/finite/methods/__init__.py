"""The methods that `MassFunction` and `MassArray` share, each written once."""

from randset.finite.methods.base import MassBase
from randset.finite.methods.conversions import Conversions
from randset.finite.methods.operations import Operations
from randset.finite.methods.questions import Questions
from randset.finite.methods.variables import Variables

__all__ = ["Conversions", "MassBase", "Operations", "Questions", "Variables"]
