"""Regions asked of curved sets. The search alone is slow for a region with many corners."""

from __future__ import annotations

import contextlib
from dataclasses import replace

import numpy as np

from randset._typing import Bools
from randset.expressions import tree
from randset.expressions.language import Region
from randset.geometry import Batch, PointPieces
from randset.geometry.tolerances import TOLERANCE
from randset.sets import regions
from randset.sets.cover import NoCover, cover
from randset.sets.verdicts import EMPTY, STRADDLES, Codes
from randset.sets.view import View

_ROUGHLY = 0.01
_PROBES = 16


def verdicts(view: View, region: Region, tolerance: float) -> Codes:
    """Polygons around a set can show it to be on one side, and points of it to be on both."""
    flat = Region(region.geometry, ("x", "y"), (0, 1))
    plane = tuple(view.axes[column] for column in region.columns)
    view, found = replace(view, outputs=plane), np.full(len(view.source), STRADDLES, np.int8)
    with contextlib.suppress(NoCover):
        found = regions.verdicts(cover(view, _ROUGHLY), flat)
        found[view.is_empty(TOLERANCE)] = EMPTY
    near = np.flatnonzero(found == STRADDLES)
    if len(near):
        near = near[~_has_both_sides(replace(view, source=view.source.take(near)), flat)]
    if len(near):
        rest = replace(view, source=view.source.take(near))
        found[near] = rest.verdicts(regions.as_tree(flat), tolerance)
    return found


def _has_both_sides(view: View, region: Region) -> Bools:
    pieces = view.source.pieces
    directions = np.random.default_rng(0).normal(size=(_PROBES, pieces.dim))
    points = (pieces.origins[:, None] + pieces.furthest(directions)).reshape(-1, pieces.dim)
    is_finite = np.isfinite(points).all(axis=1)
    probes = replace(view, source=Batch(PointPieces(points[is_finite])))
    images = np.column_stack([probes.bounds(tree.parameter(i), TOLERANCE)[:, 0] for i in (0, 1)])
    has_value = np.isfinite(images).all(axis=1)
    owners = np.repeat(view.source.owners, _PROBES)[is_finite][has_value]
    scatter = Batch.from_owners(PointPieces(images[has_value]), owners, len(view.source))
    return regions.verdicts(scatter, region) == STRADDLES
