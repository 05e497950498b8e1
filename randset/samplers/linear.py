"""Linear models: one scale leaves the rows' normals fixed, and several do not."""

from __future__ import annotations

from randset.belief import RandomSet
from randset.data import IntervalsLike
from randset.models.linear import Linear
from randset.samplers import affine
from randset.samplers.run import Run
from randset.samplers.smooth import Rows, draw_sets, linear_block


def draw(model: Linear, data: IntervalsLike, run: Run) -> RandomSet:
    if len(model.scales) < 2:
        return affine.draw(model, data, run)
    return draw_sets(Rows(model.names, [linear_block(model, data)], model.domain), run).random_set()
