"""The sets behind a prediction that has to look at their corners or sides."""

from __future__ import annotations

from typing import TYPE_CHECKING

from randset.geometry import Batch

if TYPE_CHECKING:
    from randset.belief import RandomSet


def convex_pieces(sets: RandomSet) -> Batch:
    """The sets as unions of polyhedra, which those after a non-linear step are not."""
    if not isinstance(sets.batch, Batch):
        raise ValueError(
            "sets have been through a non-linear map or condition, and this model predicts only "
            "from polyhedra: predict from the sets before that step"
        )
    return sets.batch
