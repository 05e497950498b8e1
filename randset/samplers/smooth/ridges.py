"""Fitted values as coordinates, for a mean whose density runs along a curved ridge.

A + B exp(-kt) fits a nearly straight line with k near zero and A and B near infinity, on either
side of zero. No proposal in (A, B, k) finds all of that. In the fitted values it is one hill.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from randset._typing import Bools, Floats
from randset.numerics.coordinates import Coordinates
from randset.numerics.mixture import StudentMixture, normalised
from randset.numerics.outputs import OutputMap
from randset.samplers.smooth.landscape import Landscape

_PROBES, _PROBES_PER_START, _MOST_BRANCHES = 400, 12, 4
#: Fitted values within this many deviations of the best are worth finding parameters for.
_PLAUSIBLE = 4.5
#: A proposal misses a point where the density is this many times its own. It will do if it misses
#: less than this share of the mass, and the mean of that ratio is below the third number.
_MISSED, _NEGLIGIBLE, _POOR_FIT = 20.0, 1e-3, 1.6


@dataclass(frozen=True, eq=False)
class Branches:
    """A `Reparametrisation` whose inverse tries Newton's method from each of the `starts`."""

    outputs: OutputMap
    starts: tuple[Floats, ...]

    def forward(self, points: Floats) -> tuple[Floats, Floats]:
        return self.outputs.forward(points)

    def inverse(self, phi: Floats) -> Floats:
        points = np.full(phi.shape, np.nan)
        for start in self.starts:
            lost = np.isnan(points[:, 0])
            points[lost] = self.outputs.inverse(phi[lost], start)
        return points


@np.errstate(all="ignore")
def ridge_coordinates(
    landscape: Landscape, mixture: StudentMixture, candidates: Floats, rng: np.random.Generator
) -> Branches | None:
    """Coordinates that reach what ``mixture`` misses, if it misses any mass.

    ``candidates`` are points from which Newton's method may reach another branch.
    """
    stack, read = landscape.stack, landscape.stack.read
    modes = landscape.unlimited.inverse(mixture.centres)
    limits = Coordinates.within(np.column_stack([stack.domain.lower, stack.domain.upper])[:read])
    outputs = OutputMap(landscape.outputs_near(modes[0]), limits, modes[0], landscape.sizes)
    wide = StudentMixture(np.ones(1), np.zeros((1, read)), 1.3 * np.eye(read)[None], 3.0)
    phi = wide.draw(_PROBES, rng)
    branches = Branches(outputs, (modes[0],))
    points, candidates = branches.inverse(phi), np.vstack([modes[1:], candidates])
    is_plausible = np.linalg.norm(phi, axis=1) < _PLAUSIBLE
    for _ in range(_MOST_BRANCHES - 1):
        is_lost = np.isnan(points[:, 0])
        start = _best_start(
            landscape, outputs, phi, points, is_lost & is_plausible, is_plausible, candidates
        )
        if start is None:
            break
        branches = replace(branches, starts=(*branches.starts, start))
        points[is_lost] = outputs.inverse(phi[is_lost], start)
        # Newton's method goes outwards along a ridge more surely than it comes back.
        found = points[is_lost & ~np.isnan(points[:, 0])]
        candidates = np.vstack(
            [candidates, found[np.argsort(np.abs(found / landscape.sizes).sum(axis=1))[:4]]]
        )

    # Modes with other fitted values have no place in these coordinates.
    if not _are_close(branches.inverse(outputs.forward(modes)[0]), modes, landscape).all():
        return None
    known = ~np.isnan(points[:, 0])
    if known.sum() < _PROBES / 10:
        return None
    free, log_slope = landscape.unlimited.forward(points[known])
    heights = landscape.log_density(free)
    logs = heights + log_slope - outputs.forward(points[known])[1] - wide.log_density(phi[known])
    real = np.isfinite(logs)
    if not real.any():
        return None
    weights, log_total = normalised(logs[real]), np.logaddexp.reduce(logs[real]) - np.log(_PROBES)
    ratios = np.exp(heights[real] - log_total - mixture.log_density(free[real]))
    suffices = (
        weights[ratios > _MISSED].sum() < _NEGLIGIBLE
        and weights @ ratios.clip(max=_MISSED) < _POOR_FIT
    )
    return None if suffices else branches


def _are_close(points: Floats, others: Floats, landscape: Landscape) -> Bools:
    tolerance = 0.01 * (landscape.sizes + np.abs(others))
    return np.asarray((np.abs(points - others) < tolerance).all(axis=-1))


def _best_start(
    landscape: Landscape,
    outputs: OutputMap,
    phi: Floats,
    points: Floats,
    is_wanted: Bools,
    is_plausible: Bools,
    candidates: Floats,
) -> Floats | None:
    """The candidate that reaches most of the wanted φ, unless it leads to twins of known points."""
    wanted = np.flatnonzero(is_wanted)[:_PROBES_PER_START]
    known = np.flatnonzero(is_plausible & ~np.isnan(points[:, 0]))[: _PROBES_PER_START // 2]
    if len(wanted) < 2 or not len(candidates):
        return None
    tried = np.r_[wanted, known]
    found = outputs.inverse(
        np.tile(phi[tried], (len(candidates), 1)), candidates.repeat(len(tried), axis=0)
    )
    heights = landscape.log_density(landscape.unlimited.forward(found)[0]).reshape(
        len(candidates), -1
    )
    again = found.reshape(len(candidates), len(tried), phi.shape[1])[:, len(wanted) :]
    has_twins = (
        np.isfinite(heights[:, len(wanted) :]) & ~_are_close(again, points[known], landscape)
    ).any(axis=1)
    reached = np.isfinite(heights[:, : len(wanted)]).sum(axis=1) * ~has_twins
    return candidates[reached.argmax()] if reached.max() else None
