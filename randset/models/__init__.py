"""Structural equations. They describe how data arise; `randset.sample` inverts them."""

from randset.models.base import Model
from randset.models.counts import Binomial, Categorical, Poisson
from randset.models.linear import Linear, Location, LocationScale
from randset.models.ordinal import Binary, Ordinal

__all__ = [
    "Binary",
    "Binomial",
    "Categorical",
    "Linear",
    "Location",
    "LocationScale",
    "Model",
    "Ordinal",
    "Poisson",
]
