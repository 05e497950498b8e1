"""From the corners of curved sets to convex pieces in the user's parameters.

Between two nodes a set is drawn as a trapezoid. Nodes are added until its sides are within the
tolerance of the curves, and neighbours are joined wherever the result is still convex.
"""

from __future__ import annotations

import numpy as np

from randset._typing import Bools, Floats, Ints
from randset.geometry import Batch, Pieces, PolygonPieces
from randset.geometry.ragged import owners_of, starts_of
from randset.samplers.family.chart import PlaneChart
from randset.samplers.family.open_ends import beyond, slabs
from randset.samplers.family.sides import Nodes

MAX_ROUNDS = 12
MAX_PARTS = 16
#: A longer stretch of t could pass the test at its middle and stray elsewhere.
LONGEST = 0.7
#: In units of w: the width of a distribution's bulk, and an error that is only rounding.
SPREAD, NOISE = 4.0, 1e-11
#: A side whose scales differ by much more than this factor would lose its low end in rounding.
WIDE = 1e6


def outline(chart: PlaneChart, nodes: Nodes, flat: bool) -> Batch:
    """The sets through ``nodes``. ``flat`` ones are arcs, whose two sides are one."""
    nodes, y = _refine(chart, nodes)
    if flat:
        y[:] = y.mean(axis=1, keepdims=True)
    last, first = nodes.is_last, np.roll(nodes.is_last, 1)
    ending = [first & (nodes.t <= chart.rungs[0]), last & (nodes.t >= chart.rungs[-1])]
    pointed = (first & ~ending[0]) | (last & ~ending[1]) | (y[:, 0] < y[:, 1])
    y[pointed] = y[pointed].mean(axis=1, keepdims=True)
    s, v = chart.steepness.value(nodes.t), np.sort(chart.height.value(y), axis=1)

    parts: list[Pieces] = []
    if np.isfinite(v).all():
        polygons, begins = _polygons(chart, s, v, last)
        parts, owners = [polygons], [nodes.draws[begins]]
    else:
        at = np.flatnonzero(~last)
        parts = [slabs(chart, s[at], v[at], s[at + 1] - s[at], v[at + 1] - v[at], True)]
        owners = [nodes.draws[at]]
    for way, open_end in zip((-1.0, 1.0), ending, strict=True):
        if open_end.any():
            parts.append(beyond(chart, nodes.take(open_end), way, flat))
            owners.append(nodes.draws[open_end])
    return Batch.from_owners(Pieces.concatenate(parts), np.concatenate(owners), int(last.sum()))


def _refine(chart: PlaneChart, nodes: Nodes) -> tuple[Nodes, Floats]:
    """More nodes, and the heights at them.

    The tolerance is a share of the set's thickness in y, counted up to the spread of the
    distribution. For a sliver or an arc, half of its length stands in.
    """
    y = nodes.heights(chart, nodes.t)
    firsts = np.flatnonzero(np.roll(nodes.is_last, 1))
    lengths = np.minimum(nodes.t[nodes.is_last] - nodes.t[firsts], 1)

    def thickness(draws: Ints, t: Floats, y: Floats) -> Floats:
        unit = chart.unit(t)
        return np.clip(y[:, 0] - y[:, 1], unit * lengths[draws] / 2, SPREAD * unit)

    thickest = np.maximum.reduceat(thickness(nodes.draws, nodes.t, y), firsts)
    thickest = np.minimum(thickest, SPREAD * chart.typical_unit)
    pending = ~nodes.is_last
    for _ in range(MAX_ROUNDS):
        at = np.flatnonzero(pending)
        some, length = nodes.take(at), nodes.t[at + 1] - nodes.t[at]
        middle = some.t + length / 2
        true = some.heights(chart, middle)
        s, halfway, end = (chart.steepness.value(t) for t in (some.t, middle, nodes.t[at + 1]))
        share = ((halfway - s) / (end - s))[:, None]
        chord = (1 - share) * chart.height.value(y[at]) + share * chart.height.value(y[at + 1])
        error = np.fmax.reduce(np.abs(chart.height.free(chord) - true), axis=1, initial=0)
        scale = np.maximum(thickest[some.draws], thickness(some.draws, middle, true))
        allowed = np.maximum(chart.model.tolerance * scale, NOISE * chart.unit(middle))
        parts = np.ones(len(y), dtype=np.int64)
        needed = np.fmax(np.sqrt(1.2 * error / allowed), length / LONGEST)
        if chart.height.name == "scale":
            needed = np.fmax(needed, np.fmax.reduce(np.abs(y[at + 1] - y[at]), 1) / np.log(WIDE))
        parts[at] = np.ceil(needed).clip(1, MAX_PARTS)
        if (parts == 1).all():
            break
        source = np.repeat(np.arange(len(y)), parts)
        rank = np.arange(len(source)) - (parts.cumsum() - parts)[source]
        stride = np.diff(nodes.t, append=0) / parts
        nodes, y, pending, new = nodes.take(source), y[source], parts[source] > 1, rank > 0
        nodes.t[:] += rank * stride[source]
        y[new] = nodes.take(new).heights(chart, nodes.t[new])
    return nodes, y


def _polygons(chart: PlaneChart, s: Floats, v: Floats, last: Bools) -> tuple[PolygonPieces, Bools]:
    """Convex runs of trapezoids, and the nodes at which they begin. ``v`` is (low, high)."""
    slopes = np.diff(v, axis=0, append=0) / np.abs(np.diff(s, append=0))[:, None]
    turn = (slopes - np.roll(slopes, 1, axis=0)) * (1, -1)
    begins = ~last & (np.roll(last, 1) | ~(turn >= -1e-11 * np.abs(slopes)).all(axis=1))
    if chart.height.name == "scale":
        begins |= ~last & (v[:, 1] > WIDE * v[:, 0])
    first = np.flatnonzero(begins)
    stops = np.flatnonzero(begins | last)
    final = stops[np.searchsorted(stops, first, side="right")]
    # Out along the low side and back along the high one, without repeating a pointed end.
    pointed = v[:, 0] == v[:, 1]
    out = final - first + 1
    sizes = 2 * out - pointed[first] - pointed[final]
    starts = starts_of(sizes)
    piece = owners_of(starts)
    rank = np.arange(starts[-1]) - starts[piece]
    if (chart.steepness.sign > 0) != (chart.model.names[0] == chart.steepness.name):
        rank = -rank
    # Start at the lower end: a scale can fall by more powers of ten than a float has digits.
    lowest = np.where(v[final, 0] < v[first, 0], final, first)
    rank = (rank + (lowest - first)[piece]) % sizes[piece]
    back = rank >= out[piece]
    node = np.where(back, (final + out - pointed[final])[piece] - rank, first[piece] + rank)
    origins = chart.in_order(s[lowest], v[lowest, 0])
    vertices = chart.in_order(s[node], v[node, back.astype(int)]) - origins[piece]
    return PolygonPieces(origins, starts, vertices), begins
