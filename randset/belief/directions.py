"""The normals of joint regions: a fan that is even once the points' scatter is made round."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import combinations, product

import numpy as np

from randset._typing import Floats
from randset.belief.domain import Domain
from randset.geometry import Batch, IntervalPieces, from_halfspaces

#: A polygon with this many sides is within 0.5% of the circle that it surrounds.
_SIDES = 32
#: Above this many dimensions the fan has no diagonals, whose number grows as the square.
_MOST_WITH_DIAGONALS = 6
#: The points lie flat along a direction with less than this share of the greatest variance.
_FLAT = 1e-14
#: Sides move out by this share of their distance from zero, so that flat regions survive rounding.
_ROUNDING = 16 * np.finfo(float).eps
#: A flat region is this many deviations thick, until the domain cuts it.
_THICKNESS = 1e-7


@dataclass(frozen=True)
class Directions:
    """Unit vectors ``fan`` in the coordinates ``(x - centre) / units``."""

    centre: Floats
    units: Floats
    fan: Floats
    #: The columns are one deviation long, in those coordinates, and none is zero.
    axes: Floats

    @classmethod
    def of(cls, points: Floats) -> Directions:
        """For points (m, dim). Those far out do not count, so that heavy tails do no harm."""
        low, centre, high = np.quantile(points, [0.16, 0.5, 0.84], axis=0)
        units = np.where(high > low, (high - low) / 2, np.ptp(points, axis=0))
        units = np.where(units > 0, units, np.abs(centre) + (centre == 0))
        scores = (points - centre) / units
        distances = np.abs(scores).max(axis=1)
        near = scores[distances <= np.quantile(distances, 0.95)]
        variances, turn = np.linalg.eigh(np.atleast_2d(np.cov(near.T, bias=True)))
        is_full = variances > _FLAT * variances.max()
        deviations = np.sqrt(np.where(is_full, variances, 1))
        whitening = (turn / deviations)[:, is_full].T
        half = np.eye(len(centre))
        if len(centre) > 1:
            half = np.vstack([half, turn[:, ~is_full].T, _half_fan(len(whitening)) @ whitening])
        half /= np.linalg.norm(half, axis=1, keepdims=True)
        return cls(centre, units, np.vstack([half, -half]), turn * deviations)

    @property
    def normals(self) -> Floats:
        return self.fan / self.units

    def local(self, supports: Floats) -> Floats:
        """Values of ``normals @ x`` as values of `fan`. One that only rounding moves is fixed."""
        slack = _ROUNDING * np.abs(self.fan) @ (np.abs(self.centre) / self.units + 1)
        furthest = supports.max(axis=0)
        is_fixed = supports.min(axis=0) >= furthest - 100 * slack
        reaches = np.where(is_fixed, furthest + _THICKNESS, supports)
        return reaches + (slack - self.normals @ self.centre)

    def regions(self, offsets: Floats, domain: Domain) -> Batch:
        """For each row of ``offsets``, the part of the domain in which `fan` is at most that."""
        if len(self.centre) == 1:
            bounds = self.centre + self.units * offsets[:, ::-1] * [-1, 1]
            return Batch(IntervalPieces.from_bounds(bounds.clip(domain.lower, domain.upper)))
        # The domain's own rows go in at the start, with room for a simplex's rounded sums.
        slack = _ROUNDING / 4 * np.abs(domain.normals) @ np.abs(self.centre)
        room = np.tile(domain.offsets - domain.normals @ self.centre + slack, (len(offsets), 1))
        local = from_halfspaces(
            np.vstack([self.fan, domain.normals * self.units]), np.hstack([offsets, room])
        )
        regions = local.linear_map(np.diag(self.units), self.centre)
        normals, limits = Domain.box(domain.lower, domain.upper).halfspaces
        return regions.clip(normals, limits) if len(limits) else regions


def _half_fan(dim: int) -> Floats:
    """One of each pair of opposite directions."""
    if dim == 2:
        angles = np.arange(_SIDES // 2) * 2 * np.pi / _SIDES
        return np.column_stack([np.cos(angles), np.sin(angles)])
    unit = np.eye(dim)
    rows = list(unit)
    if dim <= _MOST_WITH_DIAGONALS:
        rows += [a + sign * b for a, b in combinations(unit, 2) for sign in (1, -1)]
    if dim == 3:
        rows += [np.array([1.0, *signs]) for signs in product((1, -1), repeat=2)]
    return np.reshape(rows, (len(rows), dim))
