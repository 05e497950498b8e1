"""Exact values in mixed models: whether they have a limit, and the size of their residuals."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from randset._typing import Bools, Floats, Ints

if TYPE_CHECKING:
    from scipy.sparse import csr_array

#: A smaller share of the data's spread would make exact values' cells narrower than floats resolve.
_LEAST_SPREAD = 1e-3
#: Relative residuals: below the first a fit is perfect, and above the second it is surely not.
_PERFECT, _IMPERFECT = 1e-13, 1e-6
#: Least squares goes on until only rounding is left.
_CONVERGED = 1e-15


def residual_spread(design: Floats, labels: Ints, lower: Floats, upper: Floats) -> float:
    """About σ, which may be far below the spread between levels."""
    misfit = _misfit(_with_levels(design, labels), np.clip(0, lower, upper), iterations=20)
    return float(np.clip(misfit, _LEAST_SPREAD, 1))


def check_limit(
    design: Floats, labels: Ints, lower: Floats, upper: Floats, exact: Bools, rounding: float
) -> None:
    """Refuse tied exact values that, with every other row, can be fitted with σ = 0."""
    count = np.count_nonzero(exact)
    untied = np.random.default_rng([*b"untied"]).standard_normal(count)
    # Values that every factor together fits by having enough levels may be ties for fewer factors.
    for factors in (labels, *labels[:, None], labels[:0]):
        matrix = _with_levels(design, factors)
        if _misfit(matrix[exact], lower[exact]) > rounding + _PERFECT * np.abs(lower[exact]).max():
            if factors is labels:
                return
        elif _misfit(matrix[exact], untied) > _IMPERFECT and (
            exact.all() or _is_solvable(matrix, lower, upper)
        ):
            raise ValueError(
                "data have no proper limit: the exact values fit the model perfectly (they may be "
                "equal within each group), and no other row keeps sigma above 0. Give their "
                "resolution with randset.rounded"
            )


def _with_levels(design: Floats, labels: Ints) -> csr_array:
    """The design and a column for each level, all of length one."""
    from scipy import sparse

    rows = np.arange(len(design))
    levels = [sparse.coo_array((np.bincount(x)[x] ** -0.5, (rows, x))) for x in labels]
    fixed = np.pad(design, ((0, 0), (0, 1))) / np.sqrt(len(rows))  # never without a column
    return sparse.hstack([sparse.coo_array(fixed), *levels], format="csr")


def _misfit(matrix: csr_array, values: Floats, iterations: int = 200) -> float:
    """The root mean square of the least-squares residuals."""
    from scipy.sparse.linalg import lsqr

    solution = lsqr(matrix, values, atol=_CONVERGED, btol=_CONVERGED, iter_lim=iterations)[0]
    return float(np.sqrt(np.mean(np.square(values - matrix @ solution))))


def _is_solvable(matrix: csr_array, lower: Floats, upper: Floats) -> bool:
    from scipy.optimize import Bounds, LinearConstraint, milp

    rows = LinearConstraint(matrix, lower, upper)
    return bool(milp(np.zeros(matrix.shape[1]), constraints=rows, bounds=Bounds()).success)
