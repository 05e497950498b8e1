"""Design matrices and their parameters' names, from arrays, DataFrames and formulas."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from copy import copy
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from randset._checks import as_floats
from randset._typing import Floats
from randset.models.base import Model
from randset.models.formula import Formula
from randset.models.quantities import numbered
from randset.models.response import Response

if TYPE_CHECKING:
    import pandas as pd

MAX_COLUMNS = 500


class Regression(Model):
    """A model with a design matrix `X`, one row for each row of the data."""

    X: Floats
    #: The coefficients' names, one for each column of `X`.
    columns: tuple[str, ...]
    #: False where the model has intercepts of its own, so that a formula's is left out.
    _takes_intercept = True
    _formula: Formula | None = None
    _response: Response | None = None

    @classmethod
    def from_formula(cls, formula: str | Formula, frame: pd.DataFrame, **options: Any) -> Self:
        """The model whose design is a formula's matrix. This needs the ``formula`` extra.

        Parameters
        ----------
        formula : str
            Such as ``"dist ~ speed + C(site)"``. A ``.`` stands for every column that is not left
            of ``~``. The left side is optional, and `sample` refuses data that disagree with it.
        frame : DataFrame
            The columns, with a row for each observation.
        **options
            The constructor's other arguments, such as ``error`` or ``link``.

        Returns
        -------
        Model
            Its coefficients are named by their terms, and its `predict` takes a DataFrame.

        Examples
        --------
        >>> import pandas as pd
        >>> from randset.models import Linear
        >>> frame = pd.DataFrame({"y": [2.1, 6.2, 9.3], "dose": [1, 2, 3]})
        >>> Linear.from_formula("y ~ log(dose)", frame).names
        ('Intercept', 'log(dose)', 'sigma')
        """
        terms = formula if isinstance(formula, Formula) else Formula(formula)
        matrix = terms.fit(frame, MAX_COLUMNS)
        if not cls._takes_intercept:
            matrix = matrix.drop(columns="Intercept", errors="ignore")
        model = cls(matrix, **options)  # type: ignore[call-arg]
        model._formula = terms
        model._response = Response.of(terms.text, frame, getattr(model, "log", False))
        return model

    @property
    def description(self) -> str:
        return f"{self._equation}{self._formula.basis if self._formula else ''}"

    @property
    def _equation(self) -> str:
        """The part of `description` that the design has no say in."""
        return type(self).__name__

    def check_rows(self, data: object) -> None:
        super().check_rows(data)
        if self._response is not None:
            self._response.check(data, getattr(self, "trials", None))

    def for_simulation(self) -> Self:
        free = copy(self)
        free._response = None
        return free

    def _set_design(
        self, X: ArrayLike, names: Sequence[str] | None, others: Sequence[str] = ()
    ) -> None:
        """Check ``X``, and name its columns by ``names``, its own labels, or b0, b1, ..."""
        self.X = _as_matrix(X, "X")
        self._match_rows(X=X)
        labels = list(getattr(X, "columns", [getattr(X, "name", None)]))
        self._labels = labels if labels and all(isinstance(x, str) for x in labels) else None
        if names is None:
            names = self._labels or [f"b{k}" for k in range(self.X.shape[1])]
        if isinstance(names, str) or not all(isinstance(name, str) for name in names):
            raise TypeError(f"names must be a list of strings, not {names!r}")
        self.columns = tuple(names)
        if self.columns[self.X.shape[1] :] == tuple(others):
            self.columns = self.columns[: self.X.shape[1]]
        if len(self.columns) != self.X.shape[1]:
            raise ValueError(f"names has {len(names)} entries, but X has {self.X.shape[1]} columns")
        self.names = (*self.columns, *others)
        if len(set(self.names)) < len(self.names):
            raise ValueError(f"names must all differ, but they are {self.names}")

    def design(self, n: int | None = None) -> Floats:
        """The design matrix `X`.

        Parameters
        ----------
        n : int, optional
            The number of observations, which must be the number of rows.

        Returns
        -------
        numpy.ndarray, shape (observations, coefficients)
        """
        if n is not None and n != len(self.X):
            raise ValueError(f"X has {len(self.X)} rows, but there are {n} observations")
        return self.X

    def _new_rows(self, X_new: Any) -> Floats:
        """The design of new observations: a vector is one row, and labels go by name."""
        if X_new is None:
            raise TypeError("X_new is needed: give the new observation's row of the design")
        if self._labels and isinstance(X_new, Mapping):
            import pandas as pd

            X_new = pd.DataFrame(X_new if any(map(np.ndim, X_new.values())) else [X_new])
        if self._labels and len(self.columns) > 1 and _is_labelled_row(X_new):
            X_new = X_new.to_frame().T.infer_objects()
        if hasattr(X_new, "columns"):
            if self._formula is not None:
                X_new = self._formula.rows(X_new)
            if self._labels:
                missing = [label for label in self._labels if label not in X_new.columns]
                if missing:
                    raise ValueError(f"X_new lacks the columns {missing}")
                X_new = X_new[self._labels]
        is_row = np.ndim(X_new) < 2 and len(self.columns) > 1
        rows = _as_matrix(np.atleast_2d(X_new) if is_row else X_new, "X_new")
        if rows.shape[1] != len(self.columns):
            raise ValueError(f"X_new has {rows.shape[1]} columns, but X has {len(self.columns)}")
        return rows


def outcome_names(count: int) -> tuple[str, ...]:
    """What `Model.predict` calls this many new observations."""
    return numbered("y", count)


def _is_labelled_row(values: Any) -> bool:
    return hasattr(values, "to_frame") and values.index.inferred_type == "string"


def _as_matrix(values: Any, name: str) -> Floats:
    matrix = np.array(as_floats(values, name), order="C")
    if matrix.ndim > 2 or not len(matrix := matrix.reshape(-1, 1) if matrix.ndim < 2 else matrix):
        raise ValueError(f"{name} must have rows and columns, not the shape {matrix.shape}")
    if matrix.shape[1] > MAX_COLUMNS:
        raise ValueError(f"{name} has {matrix.shape[1]} columns, and the limit is {MAX_COLUMNS}")
    return matrix
