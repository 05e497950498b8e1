"""A `Problem`'s rows in coordinates where its sets are fairly round."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from randset._typing import Floats, Ints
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
    finite: Ints
    redrawn: Ints
    partner: Ints | None
    bounded: bool
    centre: float
    spread: float
    #: How many dimensions the exact values take from each set.
    flat: int


def frame_rows(problem: Problem, mode: Mode) -> Rows:
    span, dim = problem.span, problem.dim
    outward = np.zeros((2 * span + padded(len(problem.guards)), dim))
    outward[: 2 * span + len(problem.guards)] = np.concatenate([problem.edges, -problem.guards])[
        :, :-1
    ]
    outward[span : 2 * span] *= -1
    finite = np.flatnonzero(np.isfinite(np.concatenate([problem.edges, problem.guards])[:, -1]))

    # A row's typical slack is one over its rate. Far rows still count a little, for the rank.
    stretched = outward[finite] @ mode.axes
    closeness = np.append(rates(problem, mode.peak), np.zeros(len(problem.guards)))[finite]
    closeness = np.maximum(
        closeness, 1e-2 / np.maximum(np.abs(stretched).max(axis=1), problem.law.spread)
    )
    _, singular, axes = np.linalg.svd(closeness[:, None] * stretched, full_matrices=False)
    frame = mode.axes @ axes.T / np.maximum(singular, 1e-15 * singular[0])
    normals = outward @ frame
    lengths = np.hypot.reduce(normals, axis=1, initial=0)
    scales = 1 / np.where(lengths > 0, lengths, 1)
    normals *= scales[:, None]

    flat = _rank(
        np.concatenate([problem.low, problem.high])[np.tile(problem.exact, 2), :-1], problem
    )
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
        finite[_independent_first(normals[finite])],
        redrawn,
        partner,
        is_bounded(normals[finite]),
        problem.law.centre,
        problem.law.spread,
        flat,
    )


def is_bounded(normals: Floats) -> bool:
    """Whether sets with these normals are bounded, which does not depend on their offsets."""
    count, dim = normals.shape
    cell = PolyhedronPieces(
        np.zeros((1, dim)),
        np.eye(dim),
        np.array([0, count]),
        np.ascontiguousarray(normals),
        np.ones(count),
    )
    return bool(np.isfinite(cell.box()).all())


def _rank(edges: Floats, problem: Problem) -> int:
    """The rank of the exact values' own rows, whose stand-in widths do not count."""
    if not len(edges):
        return 0
    middles = edges.reshape(2, -1, problem.dim).mean(axis=0)
    singular = np.linalg.svd(middles, compute_uv=False)
    return int(np.count_nonzero(singular > 1e-12 * singular[0]))


def _independent_first(normals: Floats) -> Ints:
    """An order of the rows that starts with a basis, by pivoted Gram-Schmidt."""
    order, rest = np.arange(len(normals)), normals.copy()
    for k in range(normals.shape[1]):
        best = k + np.einsum("ij,ij->i", rest[k:], rest[k:]).argmax()
        order[[k, best]], rest[[k, best]] = order[[best, k]], rest[[best, k]]
        rest[k + 1 :] -= np.outer(rest[k + 1 :] @ rest[k], rest[k] / (rest[k] @ rest[k] + 1e-300))
    return order
