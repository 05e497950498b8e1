"""Z, the probability that fresh noise gives a set that is not empty.

The contour is the likelihood over Z, and sources meet with the probability Z(pooled) / Π Z(source).
Z is the integral of the anchor's density L J, which csrc/evidence/vertex_rate.h derives.
"""

from __future__ import annotations

import math
import zlib
from dataclasses import replace

import numpy as np

from randset._native.evidence import log_vertex_rates
from randset._typing import Bools, Floats
from randset.belief import Domain
from randset.numerics.mixture import StudentMixture
from randset.samplers.evidence.group import SourceGroup
from randset.samplers.evidence.logarithms import LogProbability
from randset.samplers.evidence.pilot import PILOT_DRAWS, Pilot
from randset.samplers.smooth import CellValues, Rows

#: The integral takes a point for this many of the user's draws, between these limits.
_DRAWS_PER_POINT, _POINTS = 4, (1000, 100_000)
#: Where a point costs less than this, it takes more, up to one for each draw.
_CHEAP = 500
#: It spends no more than this, about a second, unless that would leave fewer points than this.
_WORK, _FEWEST_POINTS = 4e7, 100
#: Numbers in one block of normals, which should stay in the cache.
BLOCK = 100_000
#: Fewer anchors than this for each parameter give no proposal.
_FEWEST_ANCHORS = 10
#: Fewer effective points than this understate their own error.
_FEWEST_EFFECTIVE = 10
#: Terms this far below the largest, in logarithms, are all alike.
_NEGLIGIBLE = 40


@np.errstate(over="ignore")  # sets may reach 1e300
def log_normaliser(group: SourceGroup, draws: int, seed: int) -> LogProbability:
    """In closed form; else by integrating the anchor's density, or by counting large sets."""
    if group.is_one_source and (known := group.sources[0].log_normaliser) is not None:
        return LogProbability(known)
    rng = stream_for(group, seed)
    pilot = Pilot.run(group, PILOT_DRAWS + 20 * len(group.names), rng)
    size = int(np.clip(draws // _DRAWS_PER_POINT, *_POINTS))
    if is_regular(pilot):
        return _by_integral(pilot, size)
    pilot = Pilot.run(group, _DRAWS_PER_POINT * size, rng)
    found = [_by_counting(pilot)]
    is_polyhedral = pilot.is_convex or found[0].se > 0.1
    if is_polyhedral and pilot.has_free_anchor.sum() > _FEWEST_ANCHORS * pilot.identified.sum() > 0:
        found.append(_by_integral(pilot, size))
    return min(found, key=lambda estimate: estimate.se)


def stream_for(group: SourceGroup, seed: int) -> np.random.Generator:
    """A stream that differs with the data, so that sources with one seed err independently."""
    probe = np.linspace(0.3, 0.7, len(group.names))[None]
    cells = group.rows.cells(probe)
    return np.random.default_rng([seed, zlib.crc32(cells.log_mass.tobytes())])


def is_regular(pilot: Pilot) -> bool:
    """Whether the sets are bounded polyhedra that keep clear of the guards."""
    return bool(pilot.is_convex and pilot.identified.any() and pilot.is_clear)


def _by_counting(pilot: Pilot) -> LogProbability:
    """The sets hold a point with the probability L / Z."""
    rows, point = pilot.group.rows, pilot.likeliest()
    if rows.exact.any():  # flat sets hold no point, but a few exact values alone always have a set
        is_certain = rows.exact.all() and rows.counts.sum() < len(rows.names)
        return LogProbability(0.0, 0.0 if is_certain else math.inf)
    held = pilot.sets.contour(point)
    if not held[0]:
        return LogProbability(0.0, math.inf)
    log_likelihood = float(pilot.group.log_likelihood(point)[0])
    return LogProbability(log_likelihood - math.log(held[0]), float(held.se[0] / held[0]))


def _by_integral(pilot: Pilot, size: int) -> LogProbability:
    """Importance sampling. The integral misses the sets whose anchor is absent or on a guard."""
    rows, dim, rng = pilot.group.rows, len(pilot.axes), pilot.rng
    # The cost of a point, in that of one row of one parameter.
    cost = 2 * len(rows.counts) * (2 + dim + dim**2 / 20)
    size *= np.clip(_CHEAP // cost, 1, _DRAWS_PER_POINT)
    size = int(min(size, max(_WORK / cost, _FEWEST_POINTS)))
    proposal = _proposal(pilot)
    free = proposal.draw(size, rng)
    points = pilot.embedded(pilot.coordinates.points(free))
    possible, logs = _is_within(pilot.group.region, points), np.full(size, -np.inf)
    logs[possible], rank = log_anchor_density(
        rows, points[possible], pilot.identified, pilot.axes, pilot.lean, rng
    )
    value, se = log_mean(logs + pilot.coordinates.log_slope(free) - proposal.log_density(free))
    free_share = pilot.sets.weighting.share(pilot.has_free_anchor)
    value += likelihood_offset(pilot) - math.log(free_share)
    se = math.hypot(se, free_share.se / free_share if free_share < 1 else 0)
    return LogProbability(float(value), float(se), int(rows.counts @ rows.exact) - rank)


def _proposal(pilot: Pilot) -> StudentMixture:
    """A fit to the anchors, with a wide component that bounds the weights."""
    fit = pilot.shape
    wide = replace(fit, axes=fit.axes * (1 + 1.5 / fit.centres.shape[1]), freedom=2.0)
    return fit.blend(wide, 0.1)


def _is_within(domain: Domain, points: Floats) -> Bools:
    inside = ((points > domain.lower) & (points < domain.upper)).all(axis=1)
    kept = (np.nan_to_num(points) @ domain.normals.T <= domain.offsets).all(axis=1)
    return np.asarray(inside & kept)


def likelihood_offset(pilot: Pilot) -> float:
    """The sources' own log likelihood less that of their rows, which is a constant."""
    point, group = pilot.typical[:1], pilot.group
    return float(group.log_likelihood(point)[0] - group.rows.log_likelihood(point)[0])


def rated_rows(cells: CellValues, columns: Bools, axes: Floats) -> tuple[Floats, Floats]:
    """Outward normals along the ``axes`` of some parameters, and the rows' rates."""
    outward = np.concatenate([cells.gradient_low, -cells.gradient_high], axis=2)[:, columns]
    densities = np.concatenate([cells.log_density_low, cells.log_density_high], axis=1)
    with np.errstate(invalid="ignore", over="ignore"):
        logs, normals = densities - np.tile(cells.log_mass, 2), axes.T @ outward
    # Where rates or slopes are beyond these, the likelihood is as good as zero.
    normals[~(np.abs(normals) < 1e100)] = 0
    return np.ascontiguousarray(normals), np.exp(np.where(logs < 200, logs, -np.inf))


def log_anchor_density(
    rows: Rows, points: Floats, columns: Bools, axes: Floats, lean: Floats, rng: np.random.Generator
) -> tuple[Floats, int]:
    """Estimates of log(L J) over some of the parameters, and the rank of the exact values."""
    logs, rank = np.empty(len(points)), 0
    step = max(BLOCK // (2 * len(rows.counts) * points.shape[1]), 1)
    for first in range(0, len(points), step):
        cells = rows.cells(points[first : first + step])
        rated = rated_rows(cells, columns, axes)
        log_rates, found = log_vertex_rates(*rated, rows.counts, rows.exact, lean, rng)
        log_masses = np.where(np.isnan(cells.log_mass), -np.inf, cells.log_mass)
        logs[first : first + step], rank = log_rates + log_masses @ rows.counts, max(rank, found)
    return logs - np.linalg.slogdet(axes)[1], rank


def log_mean(logs: Floats) -> tuple[float, float]:
    """The logarithm of the mean of independent terms, and its error, from their logarithms."""
    if logs.max() == -np.inf:
        return 0.0, math.inf
    terms = np.exp(logs - logs.max())
    value, se = logs.max() + math.log(terms.mean()), terms.std() / terms.mean() / len(terms) ** 0.5
    if terms.sum() ** 2 < _FEWEST_EFFECTIVE * np.square(terms).sum():
        # The terms that matter were hardly drawn. A log-normal law shows how much they may hold.
        upper = np.quantile(np.maximum(logs, logs.max() - _NEGLIGIBLE), [0.5, 0.977])
        se = max(se, abs(upper[0] + np.diff(upper)[0] ** 2 / 8 - value))
    return float(value), float(se)
