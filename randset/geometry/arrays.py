"""Checks and exact arithmetic on the arrays that sets are made of."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from randset._checks import as_floats, refuse_rows
from randset._typing import Floats


def check_array(array: Any, name: str, shape: tuple[int | None, ...], finite: bool = True) -> None:
    """Refuse a stored field unless it is float64 of this shape; ``None`` is any length."""
    if not isinstance(array, np.ndarray) or array.dtype != np.float64:
        raise ValueError(f"{name} must be an array of float64")
    if array.ndim != len(shape) or any(
        wanted not in (None, length) for wanted, length in zip(shape, array.shape, strict=True)
    ):
        raise ValueError(f"{name} has shape {array.shape}, where {shape} is needed")
    as_floats(array, name, finite=finite)


def check_starts(starts: Any, count: int | None, rows: int, least: int = 0) -> None:
    """Refuse ``starts`` unless it splits ``rows`` into ``count`` lists of ``least`` or more."""
    if not isinstance(starts, np.ndarray) or starts.dtype != np.int64 or starts.ndim != 1:
        raise ValueError("starts must be a vector of int64")
    if count is not None and len(starts) != count + 1:
        raise ValueError(f"starts has {len(starts)} entries, where {count + 1} are needed")
    if not len(starts) or starts[0] != 0 or starts[-1] != rows or starts.min() < 0:
        raise ValueError(f"starts must run from 0 to {rows}")
    refuse_rows(np.diff(starts) < least, "starts", f"rises by less than {least}")


def as_rows(values: ArrayLike, name: str, count: int | None, dim: int) -> Floats:
    """Vectors that are shared, ``(q, dim)``, or given for each piece, ``(count, q, dim)``."""
    array = np.atleast_2d(as_floats(values, name))
    if array.shape[-1] != dim or array.shape[:-2] not in ((), (count,)):
        each = "" if count is None else f" or ({count}, q, {dim})"
        raise ValueError(f"{name} has shape {array.shape}, where (q, {dim}){each} is needed")
    return array


def read_only(array: Floats) -> Floats:
    """Protect a cached array from its callers."""
    array.flags.writeable = False
    return array


def apply(rows: Floats, points: Floats) -> Floats:
    """Each point's products with the rows, which are shared or its own."""
    return points @ rows.T if rows.ndim == 2 else np.einsum("nqd,nd->nq", rows, points)


def exact_sum(a: Floats, b: Floats) -> tuple[Floats, Floats]:
    """The rounded sum, and what rounding took from it."""
    total = a + b
    taken = total - a
    return total, (a - (total - taken)) + (b - taken)


@np.errstate(over="ignore", invalid="ignore")
def exact_image(matrix: Floats, shift: Floats, points: Floats) -> tuple[Floats, Floats]:
    """``matrix @ point + shift`` for each point, and what rounding took from it."""
    high = np.broadcast_to(shift, (len(points), matrix.shape[-2])).copy()
    low = np.zeros_like(high)
    used = matrix.any(axis=0) if matrix.ndim == 3 else matrix
    for row, column in zip(*np.nonzero(used), strict=True):
        factor, values = matrix[..., row, column], points[:, column]
        product = factor * values
        if np.any(np.abs(factor) != 1):
            (a, rest_a), (b, rest_b) = _halves(factor), _halves(values)
            low[:, row] += ((a * b - product) + a * rest_b + rest_a * b) + rest_a * rest_b
        high[:, row], lost = exact_sum(high[:, row], product)
        low[:, row] += lost
    if not np.isfinite(low).all():
        overflows = ~np.isfinite(low)
        refuse_rows(overflows, "the linear expression", "is beyond the largest float, 1.8e308,")
    return exact_sum(high, low)


def _halves(values: Floats) -> tuple[Floats, Floats]:
    """Two parts short enough for their products to be exact."""
    bits = np.array(values, np.float64).view(np.int64)
    top = ((bits + (1 << 26)) & -(1 << 27)).view(np.float64)
    return top, values - top


def power_of_two(sizes: Floats) -> Floats:
    """A scale of about each size by which division is exact; zero for zero."""
    return np.where(sizes > 0, np.ldexp(0.5, np.frexp(sizes)[1]), 0.0)


def exact_origins(low: Floats, high: Floats) -> Floats:
    """An origin for values in each range, near them, from which differences are exact."""
    near = np.minimum(np.abs(low), np.abs(high))
    with np.errstate(invalid="ignore", over="ignore"):
        return np.where(high - low < near, low, 0.0)
