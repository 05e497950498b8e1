"""Curved sets as unions of slices, each with its rows made flat at its own centre.

A set whose tangent polyhedron errs is cut in two across the parameter in which the rows bend most.
Each half is worked out afresh from the set's noise, and may be cut again.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from randset._typing import Floats, Ints
from randset.geometry import Batch, Pieces, PolyhedronPieces, from_halfspaces
from randset.samplers.smooth.curvature import LOST_VERTEX
from randset.samplers.smooth.guards import Guards
from randset.samplers.smooth.landscape import Landscape

#: A set is cut into at most 2 to this power slices.
_MOST_CUTS = 6
#: There are at most this many slices for each set, on average.
_MOST_SLICES = 12
#: Slices are cut until the mean error is this share of what is allowed.
_MARGIN = 0.9
#: A shift of one deviation changes a belief by at most this much, under a normal law.
_PEAK_DENSITY = 1 / math.sqrt(2 * math.pi)
#: A row's error counts at a point where its slack is under this many times that error.
_NEARLY_TIGHT = 2.0
#: Where no parameter bends the rows by itself, the errors at its two ends decide the cut.
_TIE_BREAK = 0.01


class _Slices(NamedTuple):
    """Each has a set that it belongs to, and limits (2, p) from the cuts so far."""

    pieces: Pieces
    owners: Ints
    limits: Floats
    #: (2, p, p): its furthest points down and up each parameter, and (2, p): their errors.
    ends: Floats
    end_errors: Floats

    @property
    def errors(self) -> Floats:
        return np.asarray(self.end_errors.mean(axis=(1, 2)))

    def take(self, index: Ints) -> _Slices:
        floats = (part[index] for part in (self.limits, self.ends, self.end_errors))
        return _Slices(self.pieces.take(index), self.owners[index], *floats)

    @staticmethod
    def joined(parts: list[_Slices]) -> _Slices:
        pieces, *others = zip(*parts, strict=True)
        return _Slices(Pieces.concatenate(pieces), *map(np.concatenate, others))


@dataclass(frozen=True, eq=False)
class CurvedSets:
    """The sets of some noise: `noise` has each row's nearest value, or NaN if there is no row."""

    landscape: Landscape
    guards: Guards
    tangent: PolyhedronPieces
    noise: Floats

    @np.errstate(all="ignore")
    def sliced(self, allowed: float) -> tuple[Batch, float]:
        """The sets, and the error in a belief that is left. It may be more than is ``allowed``."""
        count, dim = self.tangent.origins.shape
        limits = np.broadcast_to(np.array([[-np.inf], [np.inf]]), (count, 2, dim))
        slices = self._measured(self.tangent, np.arange(count), limits, self.tangent.origins)
        for cuts in range(_MOST_CUTS + 2):
            by_set = np.zeros(count)
            np.maximum.at(by_set, slices.owners, slices.errors)
            if by_set.mean() <= _MARGIN * allowed or cuts > _MOST_CUTS:
                break
            is_bounded = np.isfinite(slices.ends.sum(axis=(1, 2, 3)))
            worst = np.flatnonzero((slices.errors > _MARGIN * allowed) & is_bounded)
            worst = worst[np.argsort(slices.errors[worst])][
                : max(_MOST_SLICES * count - len(slices.owners), 0)
            ]
            # The first time, the rows are only made flat at the centre in place of a vertex.
            slices = self._renewed(slices, worst, cut=cuts > 0)
        order = np.argsort(slices.owners, kind="stable")
        batch = Batch.from_owners(slices.pieces.take(order), slices.owners[order], count)
        return batch, float(by_set.mean())

    def _renewed(self, slices: _Slices, chosen: Ints, *, cut: bool) -> _Slices:
        """With the ``chosen`` replaced, unless nothing can be found in their place."""
        is_kept, parts = np.ones(len(slices.owners), dtype=bool), []
        step = max(self.landscape.stack.chunk // 2, 1)
        for first in range(0, len(chosen), step):
            parents = chosen[first : first + step]
            ends, limits = slices.ends[parents], slices.limits[parents]
            centres, halves = ends.mean(axis=(1, 2)), np.ptp(ends, axis=(1, 2)) / 2
            if cut:
                across = self._across(centres, halves, slices.end_errors[parents])
                limits, centres = _halved(limits, ends, centres, across)
                halves, parents = np.tile(halves, (2, 1)), np.tile(parents, 2)
            is_sound = np.isfinite(self._slacks(centres, slices.owners[parents])).any(axis=1)
            is_sound &= ~np.isin(parents, parents[~is_sound])
            parents = parents[is_sound]
            limits, centres, halves = (part[is_sound] for part in (limits, centres, halves))
            pieces, found = self._flattened(slices.owners[parents], limits, centres, halves)
            if len(found):
                parts.append(
                    self._measured(
                        pieces, slices.owners[parents[found]], limits[found], centres[found]
                    )
                )
                is_kept[parents[found]] = False
        return _Slices.joined([slices.take(np.flatnonzero(is_kept)), *parts])

    def _slacks(self, thetas: Floats, owners: Ints) -> Floats:
        """Each row's true slack: infinite if there is no row, and all NaN if undefined."""
        stack = self.landscape.stack
        edges, noise = np.hstack(stack.at(thetas[:, : stack.read])[:2]), self.noise[owners]
        slacks = (np.tile(stack.scales_of_cells(thetas), 2) * noise - edges) * self._inwards
        slacks = np.where(np.isnan(noise), np.inf, slacks)
        return np.where((slacks > -np.inf).all(axis=1, keepdims=True), slacks, np.nan)

    @property
    def _inwards(self) -> Floats:
        return np.repeat([1.0, -1.0], len(self.landscape.stack.counts))

    def _normals(self, thetas: Floats, owners: Ints) -> Floats:
        """(m, rows, p), pointing outwards."""
        stack = self.landscape.stack
        values, rows = stack.at(thetas[:, : stack.read], self.landscape.sizes), self.noise.shape[1]
        normals = np.zeros((len(thetas), rows, stack.dim + 1))
        normals[..., : stack.read] = np.swapaxes(np.concatenate(values[3:], axis=2), 1, 2)  # type: ignore[arg-type]
        normals[:, np.arange(rows), np.tile(stack.scale_of, 2)] -= self.noise[owners]
        return np.where(np.isfinite(normals), normals, 0)[..., :-1] * self._inwards[:, None]

    def _flattened(
        self, owners: Ints, limits: Floats, centres: Floats, halves: Floats
    ) -> tuple[Pieces, Ints]:
        """The polyhedra of the rows' tangents at the centres, and which of them are not empty."""
        unit, guards = np.eye(centres.shape[1]), self.guards.rows
        others = np.vstack([guards[:, :-1], -unit, unit])
        normals = np.hstack(
            [self._normals(centres, owners), np.broadcast_to(others, (len(owners), *others.shape))]
        )
        slacks = np.hstack(
            [
                self._slacks(centres, owners),
                guards[:, -1] - centres @ guards[:, :-1].T,
                centres - limits[:, 0],
                limits[:, 1] - centres,
            ]
        )
        units = np.where(halves > 0, halves, 1)
        batch = from_halfspaces(normals * units[:, None], slacks)
        found = batch.owners
        return batch.pieces.linear_map(units[found, None] * unit, centres[found]), found

    def _measured(self, pieces: Pieces, owners: Ints, limits: Floats, centres: Floats) -> _Slices:
        """With the error, in belief, that rows made flat at the centres have at each end."""
        stack, (count, dim) = self.landscape.stack, centres.shape
        ends = pieces.origins[:, None] + pieces.furthest(np.vstack([-np.eye(dim), np.eye(dim)]))
        errors, step = np.empty((count, 2 * dim)), max(stack.chunk // dim, 1)
        for own in (slice(first, first + step) for first in range(0, count, step)):
            moves = np.nan_to_num(ends[own] - centres[own, None])
            rises = moves @ np.swapaxes(self._normals(centres[own], owners[own]), 1, 2)
            flat = self._slacks(centres[own], owners[own])[:, None] - rises
            points = (centres[own, None] + moves).reshape(-1, dim)
            curved = self._slacks(points, owners[own].repeat(2 * dim)).reshape(flat.shape)
            misses = np.where(np.isinf(flat) & (flat == curved), 0, np.abs(curved - flat))
            misses[np.minimum(flat, curved) > _NEARLY_TIGHT * misses] = 0
            errors[own] = (
                misses / self._deviations(centres[own] + moves.mean(axis=1))[:, None]
            ).max(axis=2)
        errors = np.where(
            np.isnan(ends[..., 0]), LOST_VERTEX, np.fmin(_PEAK_DENSITY * errors, LOST_VERTEX)
        )
        return _Slices(
            pieces, owners, limits, ends.reshape(count, 2, dim, dim), errors.reshape(count, 2, dim)
        )

    def _deviations(self, thetas: Floats) -> Floats:
        """About how far each row's edge moves when the parameters move by one deviation."""
        stack = self.landscape.stack
        sizes = stack.scales_of_cells(thetas) * self.landscape.misfit.spreads
        return np.tile(sizes, 2) * math.sqrt(stack.dim / stack.counts.sum())

    def _across(self, centres: Floats, halves: Floats, end_errors: Floats) -> Ints:
        """The parameter along which the edges bend most within each slice."""
        stack = self.landscape.stack
        middles, bends = centres[:, : stack.read], []
        here, deviations = np.hstack(stack.at(middles)[:2]), self._deviations(centres)
        for steps in halves[:, : stack.read] * np.eye(stack.read)[:, None]:
            up, down = (np.hstack(stack.at(middles + sign * steps)[:2]) for sign in (1, -1))
            sizes = np.abs(up + down - 2 * here) / deviations
            bends.append(
                np.where(np.isfinite(here), np.nan_to_num(sizes, nan=1, posinf=1), 0).max(axis=1)
            )
        scores = np.transpose(bends) + _TIE_BREAK * end_errors[..., : stack.read].sum(axis=1)
        return np.asarray(scores.argmax(axis=1))


def _halved(limits: Floats, ends: Floats, centres: Floats, across: Ints) -> tuple[Floats, Floats]:
    """The limits of the lower halves and then of the upper ones, and a point inside each."""
    each = np.arange(len(limits))
    low, high = np.swapaxes(ends[each, :, across], 0, 1)
    below, above = limits.copy(), limits.copy()
    below[each, 1, across] = above[each, 0, across] = (low + high)[each, across] / 2
    # Halfway from each end to the cut, on the line through the centre.
    quarter = (high - low)[each, across] / 4
    points = [
        end + (centres - end) * np.fmin(quarter / np.abs(centres - end)[each, across], 1)[:, None]
        for end in (low, high)
    ]
    return np.concatenate([below, above]), np.concatenate(points)
