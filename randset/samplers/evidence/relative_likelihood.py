"""Nested regions of the relative likelihood R(θ) = L(θ) / max L, and their calibration.

Shafer (1976) and Denœux (2014) take R itself as the contour. Martin and Liu (2015) take the chance,
under θ, of data for which R(θ) is at most what was seen, which is uniform at the true θ.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import scipy

from randset._typing import Bools, Floats, Ints
from randset.belief import Domain
from randset.belief.consonant import JOINT_LEVELS, level_edges
from randset.belief.directions import Directions
from randset.expressions import parse_expression
from randset.geometry import Batch
from randset.montecarlo import Weights
from randset.numerics.maxima import maximise
from randset.samplers.evidence.fit import SIMULATED_TOLERANCE, Fit
from randset.samplers.evidence.group import SourceGroup
from randset.samplers.evidence.profiles import Profile, trace
from randset.samplers.evidence.replicas import Replicator

#: The number of intervals, which puts the contour within 0.0002 of R.
_INTERVALS = 8000
#: The outermost region ends where the relative likelihood is this.
_LEAST = 1e-12
#: The steps in the root of the deviance: usually; where a contour may jump; where each costs much.
_SPACING, _FINE_SPACING, _COARSE_SPACING = 0.2, 0.05, 0.45
#: Sides move out by this many deviations, which is more than the profiles' error.
_MARGIN = 1e-6
#: Deviances that differ by less than this tie, as those of equal counts do.
_TIE = 1e-4
#: The number of data sets that are held at once.
_BLOCK = 250


def regions(
    fit: Fit,
    names: Sequence[str],
    texts: Sequence[str],
    domain: Domain,
    simulations: int,
    rng: np.random.Generator,
) -> tuple[Batch, Weights]:
    """Over the expressions ``texts`` in ``names``; calibrated, unless ``simulations`` is 0."""
    fit.require_smooth()
    columns = fit.group.columns(names)
    expressions = [parse_expression(text, tuple(names)) for text in texts]

    def images(free: Floats) -> Floats:
        points = fit.points(free).reshape(-1, free.shape[-1])[:, columns]
        with np.errstate(all="ignore"):
            values = np.column_stack([each.evaluate(points) for each in expressions])
        return values.reshape(*free.shape[:-1], -1)

    typical = images(np.vstack([fit.top, fit.typical]))
    if not np.isfinite(typical[0]).all():
        raise ValueError(f"{', '.join(texts)} must be finite where the likelihood is greatest")
    directions = Directions.of(typical[np.isfinite(typical).all(axis=1)])
    deviations = np.linalg.norm(directions.fan @ directions.axes, axis=1)
    normals = directions.normals / deviations[:, None]

    def quantities(free: Floats) -> Floats:
        return (images(free) - directions.centre) @ normals.T

    if simulations:
        is_fixed = np.zeros(len(fit.top), bool)
        is_fixed[[columns[k] for each in expressions for k in each.used]] = True
        spacing = _FINE_SPACING if len(fit.top) == len(texts) == 1 else _COARSE_SPACING
        profiles = trace(fit, quantities, spacing, 4 + np.sqrt(is_fixed.sum()))
        roots, weights = _calibrated(fit, profiles, is_fixed, simulations, rng)
    else:
        edges = level_edges(_INTERVALS if len(texts) == 1 else JOINT_LEVELS)
        levels, weights = (
            np.sqrt(-2 * np.log(edges[:-1].clip(_LEAST))),
            Weights.exact(np.diff(edges)),
        )
        profiles = trace(fit, quantities, _SPACING, levels[0])
        roots = [levels] * len(profiles)
    reaches = [profile.reach(own) for profile, own in zip(profiles, roots, strict=True)]
    return directions.regions((np.column_stack(reaches) + _MARGIN) * deviations, domain), weights


def _calibrated(
    fit: Fit, profiles: list[Profile], is_fixed: Bools, simulations: int, rng: np.random.Generator
) -> tuple[list[Floats], Weights]:
    """How far along each profile each region reaches, and the regions' weights.

    Data are simulated at all the profiles' points in turn. Weighted by their likelihood, every data
    set then serves every point.
    """
    points = np.concatenate([profile.points for profile in profiles])
    seen = np.concatenate([profile.roots for profile in profiles]) ** 2
    origins = np.resize(rng.permutation(len(points)), simulations)
    blocks = np.array_split(origins, -(-simulations // _BLOCK))
    logs, deviances = np.hstack([_simulated(fit, points, own, is_fixed, rng) for own in blocks])
    shares = np.bincount(origins, minlength=len(points))
    logs -= scipy.special.logsumexp(logs, axis=1, b=shares, keepdims=True)
    weights = scipy.special.softmax(logs, axis=0)
    contour = (weights * (deviances >= seen - _TIE)).sum(axis=0).clip(max=1)
    effective = 1 / np.square(weights).sum(axis=0)
    count = int(np.median(effective))
    if len(profiles) > 2:
        # Each side's own noise would cut into a joint region. So all sides share the law of the
        # deviance, except where a point shows that it needs more room.
        own = np.sort(deviances[np.arange(simulations), origins])
        shared = 1 - np.searchsorted(own, seen - _TIE) / simulations
        contour = np.maximum(shared, contour - 2 * np.sqrt(contour * (1 - contour) / effective))
        count = simulations // 2
    levels = _as_score(rng.permutation(count).clip(min=0.5) / count)
    roots, ends = [], np.cumsum([len(profile.roots) for profile in profiles])
    for profile, heights in zip(profiles, np.split(contour, ends[:-1]), strict=True):
        scores = _as_score(np.maximum.accumulate(heights[::-1])[::-1])
        roots.append(np.interp(levels, scores, profile.roots, right=np.inf))
    return roots, Weights.independent(count)


def _as_score(contour: Floats) -> Floats:
    """The normal score with this two-sided tail, which is about linear in the deviance's root."""
    return -scipy.special.ndtri(contour.clip(_LEAST, 1) / 2)


def _simulated(
    fit: Fit, points: Floats, origins: Ints, is_fixed: Bools, rng: np.random.Generator
) -> Floats:
    """For data from each of ``points[origins]``, the log likelihood and deviance at each point."""
    group, truths = fit.group, fit.points(points[origins])
    each = [Replicator(s).sources(truths[:, group.columns(s.names)], rng) for s in group.sources]
    distinct = {sources: k for k, sources in enumerate(dict.fromkeys(zip(*each, strict=True)))}
    groups = [SourceGroup(sources) for sources in distinct]
    count = len(groups)
    heights = fit.heights(groups, np.arange(count))
    logs = profiled = heights(np.arange(count), np.broadcast_to(points, (count, *points.shape)))
    starts = points[logs.argmax(axis=1)]
    if not is_fixed.all():
        found = maximise(
            fit.heights(groups, np.repeat(np.arange(count), len(points))),
            np.tile(points, (count, 1)),
            np.diag(fit.scatter.units)[:, ~is_fixed],
            SIMULATED_TOLERANCE * 100,
        )
        profiled = found.heights.reshape(count, -1)
        starts = found.points.reshape(count, *points.shape)[
            np.arange(count), profiled.argmax(axis=1)
        ]
    tops = maximise(heights, starts, fit.axes, SIMULATED_TOLERANCE).heights
    rows = [distinct[sources] for sources in zip(*each, strict=True)]
    return np.array([logs, 2 * (tops[:, None] - profiled)])[:, rows]
