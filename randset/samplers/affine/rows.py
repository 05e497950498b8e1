"""A `Problem`'s rows in coordinates where its sets are fairly round."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from randset._typing import Bools, Floats, Ints
from randset.geometry import PolyhedronPieces
from randset.samplers.affine.modes import Mode, rates
from randset.samplers.affine.problem import Problem, padded


@dataclass(frozen=True)
class Rows:
    """The fields of the C struct ``Rows``, and what follows from them about every set."""

    frame: Floats
    #: The frame without the directions in which exact values make the sets flat.
    visible_frame: Floats
    normals: Floats
    scales: Floats
    offered: Ints
    repeats: Ints
    redrawn: Ints
    partner: Ints | None
    bounded: bool
    centre: float
    spread: float


def frame_rows(problem: Problem, mode: Mode) -> Rows:
    span, dim = problem.span, problem.dim
    constants = np.concatenate([problem.edges, problem.guards])[:, -1]
    finite = np.flatnonzero(np.isfinite(constants))
    # A row's typical slack is one over its rate. Far rows still count a little, for the rank.
    closeness = np.append(rates(problem, mode.peak), np.zeros(len(problem.guards)))[finite, None]
    outward = _outward(problem, mode.axes)
    reach = np.abs(outward[finite]).max(axis=1, keepdims=True)
    closeness = np.maximum(closeness, 1e-2 / np.maximum(reach, problem.law.spread))

    flat, frame = problem.exact_rank, mode.axes
    if 0 < flat < dim:
        frame = problem.exact_axes
        outward = _outward(problem, frame, flat)
    turn = np.zeros((dim, dim))
    for block in (slice(0, flat), slice(flat, dim)) if 0 < flat < dim else (slice(dim),):
        _, singular, axes = np.linalg.svd(closeness * outward[finite, block], full_matrices=False)
        turn[block, block] = axes.T / np.maximum(singular, 1e-15 * singular[0])
    frame = frame @ turn
    normals = _outward(problem, frame, flat)
    leverage = np.square(closeness * normals[finite]).sum(axis=1)
    repeats = np.ones(len(normals), np.int64)
    repeats[finite] += (len(finite) * leverage / leverage.sum()).astype(np.int64)
    lengths = np.hypot.reduce(normals, axis=1, initial=0)
    scales = 1 / np.where(lengths > 0, lengths, 1)
    normals *= scales[:, None]

    partner, redrawn = None, finite[:0]
    if problem.touches_guard:
        one_sided = np.isinf(problem.width[:, -1])
        lone = np.flatnonzero(~one_sided & (problem.counts == 1))
        partner, redrawn = np.full(len(normals), -1), np.flatnonzero(one_sided)
        partner[lone], partner[lone + span] = lone + span, lone
    return Rows(
        frame,
        frame * (np.arange(dim) >= flat),
        np.ascontiguousarray(normals.T),
        scales,
        np.append(finite[_independent_first(normals[finite])], finite.repeat(repeats[finite] - 1)),
        repeats,
        redrawn,
        partner,
        not unbounded_ends(normals[finite]).any(),
        problem.law.centre,
        problem.law.spread,
    )


def _outward(problem: Problem, frame: Floats, flat: int = 0) -> Floats:
    """Every row's outward normal in a frame, whose axes from ``flat`` on keep exact values fixed.

    A cell's edges are found from its width, so that they stay as nearly parallel as they should.
    """
    low, high, width = (rows[:, :-1] @ frame for rows in (problem.low, problem.high, problem.width))
    guards = -problem.guards[:, :-1] @ frame
    if flat:  # beside the stand-in widths, rounding error would tilt a ray into meeting a row
        low[problem.exact, flat:] = -width[problem.exact, flat:] / 2
    narrow = np.isfinite(problem.width[:, -1]) & (
        np.abs(low).max(axis=1) < 1e3 * np.abs(high).max(axis=1)
    )
    high[narrow] = (low + width)[narrow]
    span = problem.span
    outward = np.zeros((2 * span + padded(len(guards)), problem.dim))
    outward[: len(low)], outward[span : span + len(low)] = low, -high
    outward[2 * span : 2 * span + len(guards)] = guards
    return outward


def unbounded_ends(normals: Floats) -> Bools:
    """For each coordinate, (low, high): whether sets with these normals have no limit there."""
    count, dim = normals.shape
    # Any offsets give the same answer. Scattered ones give few vertices, and so a short walk.
    offsets = np.random.default_rng(0).standard_exponential((count,))
    one = PolyhedronPieces(
        np.zeros((1, dim)),
        np.eye(dim),
        np.array([0, count]),
        np.ascontiguousarray(normals),
        offsets,
    )
    return np.isinf(one.box()[0])


def _independent_first(normals: Floats) -> Ints:
    """An order of the rows that starts with a basis, by pivoted Gram-Schmidt."""
    order, rest = np.arange(len(normals)), normals.copy()
    for k in range(normals.shape[1]):
        best = k + np.einsum("ij,ij->i", rest[k:], rest[k:]).argmax()
        order[[k, best]], rest[[k, best]] = order[[best, k]], rest[[best, k]]
        rest[k + 1 :] -= np.outer(rest[k + 1 :] @ rest[k], rest[k] / (rest[k] @ rest[k] + 1e-300))
    return order
