"""Rows without noise: their order in the C core, and a point that keeps them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from randset._typing import Floats, Ints
from randset.samplers.run import ImpossibleData
from randset.samplers.smooth.stack import Stack

#: Opposite guards whose unit rows cancel to within this are one equality.
_OPPOSITE = 1e-13
#: A start keeps this far from every guard, in deviations, if they leave room.
_MARGIN = 0.1
_NO_MEETING = (
    "the sources conflict totally: no parameters within the limits and conditions can give the data"
)


def guard_rows(stack: Stack) -> Floats:
    """The rows (a, b) of a·θ <= b, without σ >= 0 for the entries that are only scales."""
    domain = stack.domain
    unit, lower = np.eye(domain.dim), domain.lower.copy()
    lower[stack.read :][lower[stack.read :] <= 0] = -np.inf
    rows = np.column_stack(
        [np.vstack([-unit, unit, domain.normals]), np.r_[-lower, domain.upper, domain.offsets]]
    )
    return rows[rows[:, -1] < np.inf]


def independent_rows(rows: Floats, tolerance: float, first: int = 0) -> Ints:
    """A basis among the rows, by pivoted Gram-Schmidt, that prefers the ``first`` so many."""
    rest = rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(1e-300)
    chosen: list[int] = []
    for candidates in (first, len(rows)):
        while (
            candidates and (lengths := np.linalg.norm(rest[:candidates], axis=1)).max() > tolerance
        ):
            chosen.append(int(lengths.argmax()))
            unit = rest[chosen[-1]] / lengths.max()
            rest -= np.outer(rest @ unit, unit)
    return np.array(chosen, dtype=np.int64)


@dataclass(frozen=True, eq=False)
class Guards:
    """The `rows` (a, b) of a·θ <= b: independent equalities first, and each σ >= 0 last."""

    rows: Floats
    equalities: int

    @classmethod
    def of(cls, stack: Stack) -> Guards:
        rows = guard_rows(stack)
        sizes = np.abs(rows[:, :-1]).max(axis=1, initial=0)
        if (rows[sizes == 0, -1] < 0).any():
            raise ImpossibleData(_NO_MEETING)
        rows = np.unique(rows[sizes > 0] / sizes[sizes > 0, None] + 0.0, axis=0)
        is_equality = np.array(
            [(np.abs(rows + row) <= _OPPOSITE * np.abs(row)).all(axis=1).any() for row in rows],
            bool,
        )
        equal = rows[is_equality]
        basis = equal[independent_rows(equal[:, :-1], 1e-10)]
        point = np.linalg.lstsq(basis[:, :-1], basis[:, -1])[0]
        if not np.allclose(
            equal[:, :-1] @ point, equal[:, -1], 1e-9, 1e-9 * np.abs(point).max(initial=0)
        ):
            raise ImpossibleData(_NO_MEETING)
        floors = -np.eye(stack.dim, stack.dim + 1)[stack.read :] + 0.0
        return cls(np.vstack([basis, rows[~is_equality], floors]), len(basis))

    def interior(self, stack: Stack, theta: Floats, read_axes: Floats) -> Floats:
        """A point near ``theta`` that keeps the guards, and at which affine cells are possible."""
        axes = np.diag(np.r_[np.zeros(stack.read), theta[stack.read :]])
        axes[: stack.read, : stack.read] = read_axes
        rows = np.vstack([self.rows, _support_rows(stack)])
        normals, slacks = rows[:, :-1] @ axes, rows[:, -1] - rows[:, :-1] @ theta
        lengths = np.linalg.norm(normals, axis=1).clip(1e-300)
        normals, slacks = normals / lengths[:, None], slacks / lengths
        if not self.equalities and (slacks > 0).all():
            return theta
        return np.asarray(theta + axes @ _nearest_inside(normals, slacks, self.equalities))


def _support_rows(stack: Stack) -> Floats:
    """Under a law with an end, each affine cell must overlap the support."""
    edges, cells = stack.affine, np.arange(len(stack.counts))
    if edges is None:
        return np.empty((0, stack.dim + 1))
    supports = stack.per_cell([law.support for law, _ in stack.laws])  # type: ignore[misc]
    rows = np.zeros((2, len(cells), stack.dim + 1))
    for side, (ends, sign) in enumerate(((edges.lower, 1), (edges.upper, -1))):
        rows[side, :, : stack.read], rows[side, :, -1] = sign * edges.slopes[side].T, -sign * ends
        # A known scale moves the constant, which stands on the other side.
        signs = np.where(stack.scale_of < stack.dim, -sign, sign)
        with np.errstate(invalid="ignore"):
            rows[side, cells, stack.scale_of] += signs * supports[:, 1 - side]
    return np.asarray(rows[np.isfinite(rows).all(axis=2)])


def _nearest_inside(normals: Floats, slacks: Floats, equalities: int) -> Floats:
    """A short z with normals @ z <= slacks by a margin, except that the first rows are equal."""
    from scipy.optimize import linprog

    dim = normals.shape[1]
    # The variables are z's positive and negative parts, and the margin.
    matrix = np.column_stack([normals, -normals, np.arange(len(slacks)) >= equalities])
    rows = matrix[equalities:], slacks[equalities:], matrix[:equalities], slacks[:equalities]
    widest = linprog(-np.eye(2 * dim + 1)[-1], *rows, [(0, None)] * 2 * dim + [(0, 2 * _MARGIN)])
    if not (widest.success and widest.x[-1] > 0):
        raise ImpossibleData(_NO_MEETING)
    bounds = [(0, None)] * 2 * dim + [(widest.x[-1] / 2, None)]
    nearest = linprog(np.ones(2 * dim + 1), *rows, bounds)
    parts = (nearest if nearest.success else widest).x
    z = parts[:dim] - parts[dim:-1]
    misses = slacks[:equalities] - normals[:equalities] @ z
    return np.asarray(z + np.linalg.lstsq(normals[:equalities], misses)[0])
