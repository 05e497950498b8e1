"""The contour of some parameters when the others are hidden.

A set's shadow holds a point if the set's slice there is not empty. That probability is the
normaliser of the rows over the hidden parameters alone.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import scipy

from randset._typing import Bools, Floats
from randset.numerics.coordinates import Coordinates
from randset.numerics.mixture import StudentMixture
from randset.samplers.evidence.normaliser import (
    BLOCK,
    likelihood_offset,
    log_anchor_density,
    log_mean,
    rated_rows,
)
from randset.samplers.evidence.pilot import Pilot

#: A hidden parameter that shares no row with another is integrated at the sinh of these deviations.
_NODES = np.linspace(-4, 4, 33)
#: Otherwise the same random points serve every slice, which keeps the contour smooth.
_RANDOM_POINTS = 1000
#: Many points are interpolated from a grid with this step in the asinh of their deviations.
_GRID_STEP = 0.3
#: The most points × rows × hidden parameters² to spend, which is a few seconds.
_MAX_WORK = 3e8
#: Below this, interpolation would save nothing that matters.
_QUICK_WORK = 1e7
#: About its relative error, since the rates have kinks.
_INTERPOLATION_ERROR = 0.005


@dataclass(frozen=True, eq=False)
class Marginal:
    """For a pilot whose sets are bounded, clear of the guards, and hold no lines."""

    pilot: Pilot
    visible: Bools

    def log_heights(self, points: Floats) -> tuple[Floats, Floats] | None:
        """The log of Z times the contour, and its error; None if that would take too long."""
        free = self._coordinates(self.visible).free(points)
        inside = np.isfinite(free).all(axis=1)
        found = np.array([[-np.inf], [0.0]]).repeat(len(points), axis=1)
        if not inside.any():
            return found[0], found[1]
        centre, root = self._shape[0][self.visible], self._shape[1]
        scores = (free[inside] - centre) @ np.linalg.inv(root[: len(centre), : len(centre)]).T
        places = np.arcsinh(scores)
        axes = [
            _GRID_STEP * np.arange(low // _GRID_STEP - 2, high // _GRID_STEP + 4)
            for low, high in zip(places.min(axis=0), places.max(axis=0), strict=True)
        ]
        nodes = np.prod([len(axis) for axis in axes], dtype=np.float64)
        if min(nodes, len(scores)) * self._work > _MAX_WORK:
            return None
        is_quick = self._is_separable and len(scores) * self._work < _QUICK_WORK
        values = None if is_quick or nodes > len(scores) else self._interpolated(axes, places)
        if values is None and len(scores) * self._work > _MAX_WORK:
            return None
        found[:, inside] = self._at(scores) if values is None else values
        return found[0] + likelihood_offset(self.pilot), found[1]

    def _interpolated(self, axes: list[Floats], places: Floats) -> Floats | None:
        """By splines in the log of the depth below the peak, which is about linear far out."""
        grid = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1)
        logs, errors = self._at(np.sinh(grid.reshape(-1, len(axes))))
        if not np.isfinite(logs).all():
            return None
        top, steps = (
            logs.max() + 10,
            ((places - grid.min(axis=tuple(range(len(axes))))) / _GRID_STEP).T,
        )
        depths = np.log(top - logs).reshape(grid.shape[:-1])
        depths = scipy.ndimage.map_coordinates(depths, steps, mode="nearest")
        errors = scipy.ndimage.map_coordinates(errors.reshape(grid.shape[:-1]), steps, order=1)
        return np.array([top - np.exp(depths), np.hypot(errors, _INTERPOLATION_ERROR)])

    def _coordinates(self, columns: Bools) -> Coordinates:
        return Coordinates(np.array(self.pilot.coordinates.axes)[columns])

    @cached_property
    def _shape(self) -> tuple[Floats, Floats]:
        """The anchors' centre, and a triangular root of their scatter, the visible ones first."""
        order, fit = np.argsort(~self.visible, kind="stable"), self.pilot.shape
        return fit.centres[0], np.linalg.qr(fit.axes[0][order].T).R.T

    @cached_property
    def _touched(self) -> Bools:
        """Which cells each hidden parameter moves."""
        cells = self.pilot.group.rows.cells(self.pilot.typical)
        moves = (cells.gradient_low != 0) | (cells.gradient_high != 0)
        return moves.any(axis=0)[~self.visible]

    @property
    def _is_separable(self) -> bool:
        return bool(self._touched.sum(axis=0).max() <= 1)

    @property
    def _work(self) -> float:
        hidden, cells = self._touched.shape
        return 2 * cells * (10 + hidden) * (len(_NODES) if self._is_separable else _RANDOM_POINTS)

    def _at(self, scores: Floats) -> Floats:
        """The logarithms and their errors at visible points, given in deviations."""
        if not self._is_separable:
            seed = self.pilot.rng.integers(2**63)
            return np.array([self._by_sampling(score, seed) for score in scores]).T
        blocks = min(1 + int(len(scores) * self._work / 10 / BLOCK), len(scores))
        return np.hstack([self._by_quadrature(block) for block in np.array_split(scores, blocks)])

    def _points(self, scores: Floats, steps: Floats) -> tuple[Floats, Floats]:
        """Each visible point with each step from the hidden ones' mean, and those ones' slopes."""
        (centre, root), shown = self._shape, scores.shape[1]
        free = np.empty((len(scores), len(steps), len(centre)))
        free[..., self.visible] = (scores @ root[:shown, :shown].T)[:, None]
        free[..., ~self.visible] = (scores @ root[shown:, :shown].T)[:, None] + steps
        flat, coordinates = (free + centre).reshape(-1, len(centre)), self.pilot.coordinates
        return coordinates.points(flat), coordinates.log_slopes(flat)[:, ~self.visible]

    def _by_quadrature(self, scores: Floats) -> Floats:
        """The trapezoid rule on each hidden parameter, whose error shows in every other node."""
        rows, shown, touched = self.pilot.group.rows, scores.shape[1], self._touched
        deviations = np.linalg.norm(self._shape[1][shown:, shown:], axis=1)
        points, slopes = self._points(scores, np.outer(np.sinh(_NODES), deviations))
        cells = rows.cells(points)
        normals, rates = rated_rows(cells, ~self.visible, np.eye(len(touched)))
        # A set has two ends, either of which may be the anchor.
        rates = np.einsum("mr,mhr->mh", rates * np.tile(rows.counts, 2), np.abs(normals)) / 2
        terms = np.nan_to_num(cells.log_mass, nan=-1e290, neginf=-1e290).clip(-1e290) * rows.counts
        with np.errstate(divide="ignore"):
            logs = (terms @ touched.T + np.log(rates) + slopes).reshape(
                len(scores), len(_NODES), -1
            )
        logs += np.log(np.outer(np.cosh(_NODES), deviations) * (_NODES[1] - _NODES[0]))
        fine = scipy.special.logsumexp(logs, axis=1).sum(axis=1)
        coarse = (scipy.special.logsumexp(logs[:, ::2], axis=1) + np.log(2)).sum(axis=1)
        others = (terms @ ~touched.any(axis=0))[:: len(_NODES)]
        with np.errstate(invalid="ignore"):
            return np.array([fine + others, np.fmin(np.abs(fine - coarse), 1)])

    def _by_sampling(self, score: Floats, seed: np.int64) -> tuple[float, float]:
        rows, rng = self.pilot.group.rows, np.random.default_rng(seed)
        root = self._shape[1][len(score) :, len(score) :]
        near = StudentMixture(np.ones(1), 0 * root[:1], root[None], 4.0 + len(root))
        proposal = near.blend(replace(near, axes=2 * near.axes, freedom=2.0), 0.2)
        steps = proposal.draw(_RANDOM_POINTS, rng)
        points, slopes = self._points(score[None], steps)
        axes = root * np.exp(np.median(slopes, axis=0))[:, None]
        logs = log_anchor_density(rows, points, ~self.visible, axes, np.zeros(len(axes)), rng)[0]
        logs += slopes.sum(axis=1) - proposal.log_density(steps)
        return log_mean(logs) if logs.max() > -np.inf else (-np.inf, 0.0)
