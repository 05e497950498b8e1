"""A short run on a group of sources, which shows where to integrate the anchor's density."""

from __future__ import annotations

import warnings
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy

from randset._typing import Bools, Floats
from randset.belief import ConvergenceWarning, RandomSet
from randset.geometry import Batch
from randset.numerics.coordinates import Coordinates
from randset.numerics.mixture import StudentMixture
from randset.samplers.evidence.group import SourceGroup
from randset.samplers.run import Run

PILOT_DRAWS = 600
#: A vertex nearer to a guard than this share of the anchors' spread lies on it.
_ON_GUARD = 1e-9
#: The anchor's direction leans this many deviations away from a guard that sets touch.
_LEAN = 2.0
#: Points at which the rows are examined keep this share of that spread from every guard.
_CLEARANCE = 1e-6
#: The search for the likeliest point, by differential evolution, stops when so many generations
#: of so many points gain so little.
_PATIENCE, _CLIMBERS, _LEAST_GAIN = 5, 100, 0.02
_MOST_GENERATIONS = 100
#: Singular values of the rows' gradients below this share of the largest are zero.
_COLLINEAR = 1e-11


@dataclass(frozen=True, eq=False)
class Pilot:
    """Sets of a group, and their anchors over the parameters that the rows identify."""

    group: SourceGroup
    sets: RandomSet
    rng: np.random.Generator

    @classmethod
    def run(cls, group: SourceGroup, draws: int, rng: np.random.Generator) -> Pilot:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # the user's own run would warn
            return cls(group, group.draw(Run(draws, rng, 1)), rng)

    @cached_property
    def inside(self) -> Floats:
        """Points between the sets, where the likelihood is seldom zero."""
        pieces = self._first_pieces.pieces.take(slice(PILOT_DRAWS)).as_polyhedra()
        # Each set's origin is a corner, and may lie on a guard. So may its ends along one axis.
        axes = np.eye(pieces.dim)[self.rng.integers(pieces.dim, size=(len(pieces), 1))]
        ends = np.nan_to_num(pieces.furthest(np.concatenate([axes, -axes], axis=1)))
        points = pieces.origins + ends.sum(axis=1) / 3
        shares = self.rng.random((len(points), 1))
        return points + shares * (self.rng.permutation(points) - points)

    @cached_property
    def _ranked(self) -> Floats:
        """Possible points that are clear of the guards, the likeliest first."""
        points = self.inside[:_CLIMBERS]
        points = np.vstack([points, self._shaken(points)])
        logs = self._heights(points)
        return points[np.argsort(-logs)[: max(np.count_nonzero(logs > -np.inf), 1)]]

    @property
    def typical(self) -> Floats:
        """A few points at which the rows are neither extreme nor impossible."""
        return self._ranked[len(self._ranked) // 8 :][:8]

    def likeliest(self) -> Floats:
        """One point near the likelihood's greatest value, which may lie at a limit or far away."""
        points = self._ranked[:_CLIMBERS].copy()
        logs, tops = self._heights(points), [-np.inf] * _PATIENCE
        while len(tops) < _MOST_GENERATIONS and logs.max() > tops[-_PATIENCE] + _LEAST_GAIN:
            tops.append(logs.max())
            first, second = points[self.rng.integers(len(points), size=(2, len(points)))]
            trials = points[logs.argmax()] + self.rng.random((len(points), 1)) * (first - second)
            trials[::4] = self._shaken(trials[::4])
            gained = self._heights(trials)
            points[gained > logs], logs = trials[gained > logs], np.maximum(gained, logs)
        return points[[logs.argmax()]]

    def _shaken(self, points: Floats) -> Floats:
        steps = self.rng.standard_normal(points.shape) * self.rng.random((len(points), 1)) ** 2
        return points + steps * self._sizes

    @cached_property
    def _sizes(self) -> Floats:
        return _spreads(self.inside)

    def _heights(self, points: Floats) -> Floats:
        normals, offsets = self.group.region.halfspaces
        is_clear = offsets - points @ normals.T > _CLEARANCE * (np.abs(normals) @ self._sizes)
        return np.where(is_clear.all(axis=1), self.group.rows.log_likelihood(points), -np.inf)

    @property
    def is_convex(self) -> bool:
        """Whether each set is one polyhedron. Others may have several furthest points."""
        batch = self.sets.closures.polyhedra
        return batch is not None and batch.starts is None

    @cached_property
    def _first_pieces(self) -> Batch:
        batch = self.sets.closures.outer_hull()
        return Batch(batch.pieces.take(batch.piece_starts[:-1]))

    @cached_property
    def _slide(self) -> tuple[Bools, Floats]:
        """Which parameters to keep, and the map along the sets' lines to where the rest are 0."""
        dim, domain = len(self.group.names), self.group.region
        cells = self.group.rows.cells(self.typical)
        slopes = np.concatenate([cells.gradient_low, cells.gradient_high], axis=2)
        slopes = np.nan_to_num(slopes.transpose(0, 2, 1).reshape(-1, dim))
        sizes = np.abs(slopes).max(axis=0, initial=0)
        sizes[sizes == 0] = 1
        normals = np.vstack([slopes, domain.halfspaces[0] * sizes.max()]) / sizes
        normals /= np.maximum(np.abs(normals).max(axis=1, keepdims=True), 1e-300)
        lines = scipy.linalg.null_space(np.linalg.qr(normals, mode="r"), _COLLINEAR)
        if not lines.size:
            return np.ones(dim, dtype=bool), np.eye(dim)
        fixed = scipy.linalg.qr(lines.T, pivoting=True, mode="r")[1][: lines.shape[1]]
        moves = lines @ np.linalg.inv(lines[fixed])
        moves[np.abs(moves) < _COLLINEAR] = 0
        kept = ~np.isin(np.arange(dim), fixed)
        return kept, (np.eye(dim) - moves * sizes[fixed] / sizes[:, None] @ np.eye(dim)[fixed])[
            kept
        ]

    @property
    def identified(self) -> Bools:
        return self._slide[0]

    def embedded(self, points: Floats) -> Floats:
        """Points over the `identified` parameters as points over all."""
        full = np.zeros((len(points), len(self.identified)))
        full[:, self.identified] = points
        return full

    @cached_property
    def axes(self) -> Floats:
        """The coordinates in which the anchor's direction has unit variances."""
        return _student(self.inside @ self._slide[1].T).axes[0]

    def _furthest(self, lean: Floats) -> tuple[Floats, Bools]:
        """Each set's furthest point in a random direction, or NaN, and the guards that it is on."""
        slide, pieces = self._slide[1], self._first_pieces.pieces
        if not self.identified.all():
            pieces = pieces.linear_map(slide)
        directions = lean + self.rng.standard_normal((len(pieces), 1, len(slide)))
        points = pieces.origins + pieces.furthest(directions @ np.linalg.inv(self.axes))[:, 0]
        normals, offsets = self.group.region.halfspaces
        normals = normals[:, self.identified]
        rounding = 4 * np.spacing(np.abs(offsets))
        least = _ON_GUARD * np.linalg.norm(normals @ self.axes, axis=1) + rounding
        return points, offsets - points @ normals.T <= least

    @cached_property
    def _upright(self) -> tuple[Floats, Bools]:
        return self._furthest(np.zeros(len(self.axes)))

    @property
    def is_clear(self) -> bool:
        """Whether the sets are bounded and touch no guard."""
        points, on_guard = self._upright
        return bool(np.isfinite(points).all() and not on_guard.any())

    @cached_property
    def lean(self) -> Floats:
        """The direction's mean, away from the guards that sets touch, so that few anchors do."""
        touched = self.group.region.halfspaces[0][self._upright[1].any(axis=0)][:, self.identified]
        touched /= np.linalg.norm(touched, axis=1, keepdims=True)
        deviations = np.linalg.norm(touched @ np.linalg.inv(self.axes).T, axis=1)
        return -_LEAN * deviations @ touched @ self.axes

    @cached_property
    def _vertices(self) -> Floats:
        """The anchors; NaN for a set that has none, or has it on a guard."""
        points, on_guard = self._furthest(self.lean) if self.lean.any() else self._upright
        return np.where(on_guard.any(axis=1, keepdims=True), np.nan, points)

    @property
    def has_free_anchor(self) -> Bools:
        """For each set, whether its anchor is one that the integral counts."""
        return np.asarray(np.isfinite(self._vertices).all(axis=1))

    @cached_property
    def coordinates(self) -> Coordinates:
        domain = self.group.region
        return Coordinates.within(np.column_stack([domain.lower, domain.upper])[self.identified])

    @cached_property
    def anchors(self) -> Floats:
        """The free anchors, in the `coordinates` that have no limits."""
        return self.coordinates.free(self._vertices[self.has_free_anchor])[:PILOT_DRAWS]

    @cached_property
    def shape(self) -> StudentMixture:
        """One Student law that fits the `anchors`."""
        return _student(self.anchors)


def _student(points: Floats) -> StudentMixture:
    centres, axes = np.median(points, axis=0)[None], np.diag(_spreads(points))[None]
    return StudentMixture(np.ones(1), centres, axes, 5.0 + points.shape[1]).fitted(points, steps=6)


def _spreads(points: Floats) -> Floats:
    """A robust width along each axis; where the points differ only by rounding, their size."""
    ordered = np.sort(points, axis=0)
    low, high = ordered[[len(points) // 6, -1 - len(points) // 6]]
    whole, sizes = ordered[-1] - ordered[0], np.abs(ordered[[0, -1]]).max(axis=0)
    widths = np.where(high - low > _ON_GUARD * whole, high - low, whole)
    return np.where(widths > 64 * np.spacing(sizes), widths, sizes + (sizes == 0))
