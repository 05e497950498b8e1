"""Dempster's rule between pooled rows and priors, the sources that hold no evidence."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from randset import geometry
from randset.belief import Domain, RandomSet
from randset.belief.transform import FEWEST_DRAWS
from randset.samplers.evidence.group import SourceGroup, TotalConflict
from randset.samplers.evidence.logarithms import LogProbability

#: Guards leave each set this many of its own widths to move in. The priors then cut it exactly.
_ROOM = 3.0


def guards_of(priors: Sequence[RandomSet], sets: RandomSet) -> Domain:
    """A convex region over the sets' names that holds whatever all the priors allow."""
    region = Domain.whole(len(sets.names))
    for prior in priors:
        shared = [name for name in prior.names if name in sets.names]
        if not shared:
            continue
        columns = [sets.names.index(name) for name in shared]
        try:
            outer = _outer_region(prior.normalize().project(*shared))
            region = region.intersection(outer.embed(columns, region.dim))
            region.intersection(sets.domain)
        except ValueError:
            why = f"no value of {', '.join(shared)} is allowed by all the sources"
            raise TotalConflict(why) from None
    return region


def _outer_region(prior: RandomSet) -> Domain:
    """The one polyhedron itself, or else a box around the sets."""
    boxes, batch = prior.closures.box(), prior.closures.polyhedra
    region = Domain.box(boxes[..., 0].min(axis=0), boxes[..., 1].max(axis=0))
    if batch is None or len(batch.pieces) > 1 or batch.dim == 1:
        return region
    rows = batch.pieces.halfspaces()
    offsets = (
        rows.offsets if rows.anchors is None else rows.offsets + rows.normals @ rows.anchors[0]
    )
    slanted = np.count_nonzero(rows.normals, axis=1) > 1
    return region.cut(rows.normals[slanted], offsets[slanted])


def share_within(guards: Domain, sets: RandomSet) -> float:
    """About what share of the sets meets the guards."""
    some = sets.batch.take(slice(None, None, 1 + len(sets) // 1000))
    normals, offsets = guards.halfspaces
    return float(1 - some.clip(normals, offsets).is_empty.mean()) if len(offsets) else 1.0


def with_room(guards: Domain, sets: RandomSet) -> Domain:
    """The guards, moved apart where they are so close that every vertex would lie on one."""
    normals, offsets = guards.halfspaces
    some = sets.batch.take(slice(None, None, 1 + len(sets) // 100))
    widths = np.median(some.support(normals) + some.support(-normals), axis=0)
    gaps = offsets + guards.as_batch().support(-normals)[0]
    room = np.where(np.isfinite(widths), np.maximum(_ROOM * widths - gaps, 0) / 2, 0)
    ends = np.concatenate([-guards.lower, guards.upper, guards.offsets])
    ends[np.isfinite(ends)] += room
    lower, upper, rest = np.split(ends, [guards.dim, 2 * guards.dim])
    return replace(guards, lower=-lower, upper=upper, offsets=rest)


def is_points(prior: RandomSet) -> bool:
    """Whether the prior is an ordinary probability law."""
    batch = prior.closures.polyhedra
    if batch is None or batch.starts is not None or geometry.dimensions(batch.take([0]))[0]:
        return False
    box = batch.box()
    return bool((box[..., 0] == box[..., 1]).all())


def by_bayes_rule(prior: RandomSet, group: SourceGroup) -> tuple[RandomSet, LogProbability]:
    """Points weighted by their likelihood, and its mean. A set holds a point with chance L / Z."""
    points = prior.closures.box()[:, [prior.names.index(name) for name in group.names], 0]
    logs = np.where(prior.weights > 0, group.log_likelihood(points), -np.inf)
    if logs.max() == -np.inf:
        raise TotalConflict("the data cannot occur at any of the prior's points")
    relative = np.exp(logs - logs.max())
    mean, kept = prior.weighting.mean(relative), np.flatnonzero(relative * prior.weights > 0)
    masses = (relative * prior.weights)[kept]
    weights = replace(prior.weighting.take(kept), unequal=masses / masses.sum())
    if weights.distinct_draws() < min(FEWEST_DRAWS, prior.weighting.distinct_draws() / 4):
        raise ValueError(
            "too few of the prior's points are likely: the answer would rest on "
            f"{weights.distinct_draws():.0f} draws, and be noise. More draws of the prior will help"
        )
    order = int(group.rows.counts @ group.rows.exact) if group.has_rows else 0
    log_mean = LogProbability(float(logs.max()) + math.log(mean), mean.se / mean, order)
    return prior.take(kept, weights), log_mean
