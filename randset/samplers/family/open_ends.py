"""The pieces of sets that have no end: towards a limit of the family, or for want of a bound."""

from __future__ import annotations

import numpy as np

from randset._typing import Floats
from randset.geometry import PolyhedronPieces
from randset.models.family import MAX_SCALE
from randset.samplers.family.chart import PlaneChart
from randset.samplers.family.sides import Nodes

STEP = 0.5


def slabs(
    chart: PlaneChart, s: Floats, v: Floats, run: Floats, rise: Floats, ends: bool
) -> PolyhedronPieces:
    """Regions from s on, between two lines that start at ``v`` (low, high; may be infinite).

    The lines climb by ``rise`` over ``run``, and stop there if the region ``ends``.
    """
    real = np.isfinite(v)
    base = np.where(real[:, 0], v[:, 0], np.where(real[:, 1], v[:, 1], 0))
    rise, offsets = np.where(real, rise, 0), np.where(real, v - base[:, None], 0)
    unit = np.maximum(np.abs(rise), offsets).max(axis=1)
    unit = np.where(unit > 0, unit, np.where(base != 0, np.abs(base), 1))
    normals, slacks = np.zeros((len(s), 4, 2)), np.zeros((len(s), 4))
    normals[:, :2, 0], normals[:, :2, 1] = rise / unit[:, None] * (1, -1), (-1, 1)
    normals[:, 2:, 0] = (-1, 1)
    slacks[:, 1], slacks[:, 3] = offsets[:, 1] / unit, 1
    kept = np.column_stack([real, np.full((len(s), 2), (True, ends))])
    basis = np.stack([chart.in_order(run, 0 * s), chart.in_order(0 * s, unit)], axis=2)
    starts = np.r_[0, kept.sum(axis=1).cumsum()]
    return PolyhedronPieces(chart.in_order(s, base), basis, starts, normals[kept], slacks[kept])


def beyond(chart: PlaneChart, nodes: Nodes, way: float, flat: bool) -> PolyhedronPieces:
    """The rest of the sets that reach the chart's first (``way`` = -1) or last rung, at ``nodes``.

    A side whose steps shrink is taken to its limit, by Aitken's formula. One that runs off goes
    on straight, or is dropped where that would take it off the end of the other parameter.
    """
    places = [nodes.t - way * STEP * back for back in (2, 1, 0)]
    heights = np.array([nodes.heights(chart, t) for t in places])
    if flat:
        heights[:] = heights.mean(axis=2, keepdims=True)
    values = np.sort(chart.height.value(heights), axis=2)
    if chart.height.name == "scale":  # a side that has left the floats does not come back
        values[:, values[-1, :, 0] < 2 / MAX_SCALE, 0] = 0
        values[:, values[-1, :, 1] > MAX_SCALE / 2, 1] = np.inf
    older, old, v = values
    before, s = (chart.steepness.value(t) for t in places[1:])
    end = chart.steepness.value(np.array(way * np.inf))
    step, low, high = v - old, chart.height.low, chart.height.high
    ratio = step / (old - older)
    ratio[~(np.abs(step) > 1e-12 * np.abs(v))] = 0
    settles = (np.abs(ratio) < 0.98) & np.isfinite(v)
    limit = np.where(settles, v + np.nan_to_num(step) * ratio / (1 - ratio), v).clip(low, high)
    # The limit is often an end of the range or an edge, which assertions are likely to name.
    for bound in (low, high, nodes.edges[:, :1], nodes.edges[:, 1:]):
        limit = np.where(settles & (np.abs(limit - bound) < 0.05 * np.abs(v - bound)), bound, limit)
    if np.isfinite(end):
        outward = step * (-1, 1) > 0
        v = np.where(~settles & outward, (low, high), v)
        return slabs(chart, s, v, end - s, np.where(settles, limit - v, 0), True)
    # Sides that close in on the same end of y's range leave only a ray along that end.
    gone = ((limit == low).all(axis=1) | (limit == high).all(axis=1))[:, None]
    v = np.where(settles & gone, limit, v)
    rise = np.where(settles, 0, step)
    rise[:, 0] = np.minimum(rise[:, 0], np.where(np.isfinite(v[:, 1]), rise[:, 1], np.inf))
    return slabs(chart, s, v, s - before, rise, False)
