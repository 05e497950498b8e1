"""Prediction for models whose sets are single points."""

from __future__ import annotations

import numpy as np

from randset._typing import Floats
from randset.belief import RandomSet
from randset.geometry import Batch, PointPieces
from randset.models.design import outcome_names


def points_of(sets: RandomSet) -> Floats:
    """The one point of each set, (draws, names)."""
    low, high = np.array([sets.bounds(name) for name in sets.names]).T
    if not np.array_equal(low, high):
        raise ValueError("sets must be single points, as sample gives for this model")
    return low


def predicted(sets: RandomSet, outcomes: Floats) -> RandomSet:
    """A row of ``outcomes`` in place of each set."""
    points = PointPieces(np.ascontiguousarray(outcomes))
    return RandomSet(Batch(points), outcome_names(outcomes.shape[1]), sets.weighting)
