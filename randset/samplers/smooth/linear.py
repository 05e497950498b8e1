"""Data with additive errors as a `Block`."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from randset._typing import Floats, Ints
from randset.data import Intervals, IntervalsLike
from randset.models.additive import AdditiveErrors
from randset.models.far_ends import without_far_ends
from randset.models.linear import Linear
from randset.samplers.affine.problem import distinct_rows
from randset.samplers.smooth.edges import AffineEdges
from randset.samplers.smooth.stack import Block


class MergedRows(NamedTuple):
    """One of each kind of observation, on the equation's scale and divided by its `known` scale."""

    rows: Ints
    counts: Floats
    lower: Floats
    upper: Floats
    widths: Floats
    known: Floats
    groups: Ints


def merged_rows(model: AdditiveErrors, data: Intervals, covariates: Floats) -> MergedRows:
    known = np.broadcast_to(1.0 if model.scale is None else model.scale, len(data))
    groups = np.broadcast_to(0.0 if model.groups is None else 1.0 * model.groups, len(data))
    columns = [data.upper, data.lower, *covariates.T, known, groups, data.widths]
    rows, counts = distinct_rows(columns, data.counts)
    order = np.argsort(groups[rows], kind="stable")
    rows, counts = rows[order], counts[order]
    lower, upper = (model.transformed(ends[rows]) for ends in (data.lower, data.upper))
    least_scatter = 0.0 if model.scale is None else known.max() * model.law.spread
    lower, upper = without_far_ends(lower, upper, least_scatter)
    # Theorem 1's widths are on the scale of the readings, not of their logarithms.
    widths = data.widths[rows] / np.where(model.log & (lower == upper), data.upper[rows], 1)
    known, groups = known[rows], groups[rows].astype(np.int64)
    return MergedRows(rows, counts, lower / known, upper / known, widths / known, known, groups)


def linear_block(model: Linear, data: IntervalsLike) -> Block:
    data = model.checked(data)
    X = model.design(len(data))
    cells = merged_rows(model, data, X)
    edges = AffineEdges(
        cells.lower, cells.upper, X[cells.rows] / cells.known[:, None], cells.widths
    )
    return Block(model.law, cells.counts, edges, model.columns, model.scales, cells.groups)
