"""Where a design confounds its effects. The chain has a move along each such direction.

Any direction gives a valid move, so what is found here affects only the speed of mixing.
"""

from __future__ import annotations

from itertools import combinations, permutations

import numpy as np

from randset._typing import Floats, Ints

MAX_RIDGES = 12
#: A direction is a ridge if all but this share of its sum of squares can be cancelled.
_RIDGE_SHARE = 0.2
#: A smaller share of a sum of squares is rounding error.
_ROUNDING_SHARE = 1e-22
#: Crossed factors with more pairs of levels than this are not searched for ridges.
_MAX_PAIRS = 1_000_000


def nesting(labels: Ints) -> list[tuple[int, int]]:
    """Pairs of a factor and a finer one inside it. The noise, numbered last, is inside them all."""
    pairs = [(outer, len(labels)) for outer in range(len(labels))]
    for outer, inner in permutations(range(len(labels)), 2):
        parents = _by_level(labels[outer], labels[inner])
        if np.array_equal(parents[labels[inner]], labels[outer]) and (inner, outer) not in pairs:
            pairs.append((outer, inner))
    return pairs


def between_levels(design: Floats, codes: Ints, loadings: Floats) -> tuple[Floats, Floats]:
    """Coefficients, as rows, whose fits an effect for each level gives too; and those nearly so.

    The first are scaled so that their fits are orthonormal over the levels.
    """
    sizes, loading = np.bincount(codes, loadings**2), loadings[:, np.newaxis]
    means = _by_level(design / loading, codes)
    for column, within in zip(means.T, (design - loading * means[codes]).T, strict=True):
        column += np.bincount(codes, loadings * within) / sizes
    _, singular, axes = np.linalg.svd(design - loading * means[codes], full_matrices=False)
    shares = singular**2 / len(codes)
    constant = shares < _ROUNDING_SHARE
    triangle = np.linalg.qr(means @ axes[constant].T).R
    return np.linalg.solve(triangle.T, axes[constant]), axes[~constant & (shares < _RIDGE_SHARE)]


def ridges(
    design: Floats,
    labels: Ints,
    loadings: Floats,
    nests: list[tuple[int, int]],
    nearly_constant: list[Floats],
) -> Floats:
    """Rows of changes to the coefficients, each level's effect and the noise, that sum to zero."""
    fixed, sizes = design.shape[1], [np.bincount(codes, loadings**2) for codes in labels]
    starts = fixed + np.cumsum([0, *map(len, sizes)])
    found = []

    def add(coefficients: Floats, effects: dict[int, Floats]) -> None:
        step = np.zeros(starts[-1] + len(design))
        step[:fixed], step[starts[-1] :] = coefficients, -design @ coefficients
        for factor, values in effects.items():
            step[starts[factor] : starts[factor + 1]] = values
            step[starts[-1] :] -= loadings * values[labels[factor]]
        found.append(step)

    for factor, directions in enumerate(nearly_constant):
        for direction in directions[::-1][: MAX_RIDGES - len(found)]:
            fits = np.bincount(labels[factor], loadings * (design @ direction))
            add(direction, {factor: -fits / sizes[factor]})
    # Crossed factors can trade a constant over any cluster of levels that meets few others.
    for a, b in combinations(range(len(labels)), 2):
        shape = len(sizes[a]), len(sizes[b])
        if (a, b) in nests or (b, a) in nests or shape[0] * shape[1] > _MAX_PAIRS:
            continue
        meetings = np.bincount(labels[a] * shape[1] + labels[b], loadings**2, shape[0] * shape[1])
        roots = np.sqrt(sizes[a]), np.sqrt(sizes[b])
        left, singular, right = np.linalg.svd(
            meetings.reshape(shape) / np.outer(*roots), full_matrices=False
        )
        for k in np.flatnonzero(singular**2 > 1 - _RIDGE_SHARE)[: MAX_RIDGES - len(found)]:
            add(np.zeros(fixed), {a: left[:, k] / roots[0], b: -right[k] / roots[1]})
    return np.reshape(found, (len(found), starts[-1] + len(design)))


def _by_level(values: np.ndarray, codes: Ints) -> np.ndarray:
    """One of each level's rows."""
    chosen = np.empty((codes.max() + 1, *values.shape[1:]), values.dtype)
    chosen[codes] = values
    return chosen
