"""Design matrices and their parameters' names, from arrays, DataFrames and formulas."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from randset._checks import as_floats, import_extra, refuse_rows
from randset._typing import Floats
from randset.models.base import Model

if TYPE_CHECKING:
    import pandas as pd

MAX_COLUMNS = 100
#: What a formula may call. formulaic runs a formula's terms as Python, so nothing else gets by.
FORMULA_FUNCTIONS = frozenset(
    [
        "C",
        "I",
        "Q",
        "bs",
        "cc",
        "center",
        "cr",
        "cs",
        "exp",
        "exp10",
        "exp2",
        "log",
        "log10",
        "log2",
        "poly",
        "scale",
        "standardize",
        "abs",
        "contr.diff",
        "contr.helmert",
        "contr.poly",
        "contr.sum",
        "contr.treatment",
        "np.abs",
        "np.cos",
        "np.exp",
        "np.log",
        "np.log10",
        "np.log1p",
        "np.log2",
        "np.sin",
        "np.sqrt",
    ]
)
_ARITHMETIC = (ast.Add, ast.Sub, ast.Mult, ast.Div, ast.Pow, ast.Mod, ast.FloorDiv)
_FORMULA_SYNTAX = (
    *(ast.Expression, ast.Name, ast.Load, ast.Constant, ast.List, ast.Tuple, ast.keyword),
    *(ast.BinOp, ast.UnaryOp, ast.unaryop, ast.Compare, ast.cmpop, *_ARITHMETIC),
)


class Regression(Model):
    """A model with a design matrix `X`, one row for each row of the data."""

    X: Floats
    #: The coefficients' names, one for each column of `X`.
    columns: tuple[str, ...]
    #: False where the model has intercepts of its own, so that a formula's is left out.
    _takes_intercept = True
    _spec: Any = None

    @classmethod
    def from_formula(cls, formula: str, frame: pd.DataFrame, **options: Any) -> Self:
        """The model whose design is ``formula``, such as ``"~ speed + C(site)"``, on ``frame``.

        Anything left of ``~`` is ignored, ``options`` go to the constructor, and `predict` then
        takes a DataFrame. This needs the ``formula`` extra.
        """
        matrix = _model_matrix(_right_side(formula, frame), frame)
        spec = matrix.model_spec
        if not cls._takes_intercept:
            matrix = matrix.drop(columns="Intercept", errors="ignore")
        model = cls(matrix, **options)  # type: ignore[call-arg]
        model._spec = spec
        return model

    def _set_design(self, X: Any, names: Sequence[str] | None, others: Sequence[str] = ()) -> None:
        """Check ``X``, and name its columns by ``names``, its own labels, or b0, b1, ..."""
        self.X = _as_matrix(X, "X")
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
        """`X`, after checking that it has ``n`` rows."""
        if n is not None and n != len(self.X):
            raise ValueError(f"X has {len(self.X)} rows, but there are {n} observations")
        return self.X

    def _new_rows(self, X_new: Any) -> Floats:
        """The design of new observations: a vector is one row, and a DataFrame goes by name."""
        if X_new is None:
            raise TypeError("X_new is needed: give the new observation's row of the design")
        if hasattr(X_new, "columns"):
            if self._spec is not None:
                X_new = _model_matrix(self._spec, X_new)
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
    return ("y",) if count == 1 else tuple(f"y{k}" for k in range(count))


def _as_matrix(values: Any, name: str) -> Floats:
    matrix = np.array(as_floats(values, name), order="C")
    if matrix.ndim > 2 or not len(matrix := matrix.reshape(-1, 1) if matrix.ndim < 2 else matrix):
        raise ValueError(f"{name} must have rows and columns, not the shape {matrix.shape}")
    if matrix.shape[1] > MAX_COLUMNS:
        raise ValueError(f"{name} has {matrix.shape[1]} columns, and the limit is {MAX_COLUMNS}")
    return matrix


def _right_side(formula: str, frame: pd.DataFrame) -> Any:
    """The parsed terms, once it is known that they only compute on the frame's columns."""
    formulaic = import_extra("formulaic", "formula")
    from formulaic.utils.code import sanitize_variable_names

    if not isinstance(formula, str) or not hasattr(frame, "columns"):
        raise TypeError("formula must be a string, and frame a DataFrame")
    try:
        parsed = formulaic.Formula(formula)
    except (formulaic.errors.FormulaicError, SyntaxError) as error:
        raise ValueError(f"formula {formula!r} cannot be read: {_first_line(error)}") from None
    terms = getattr(parsed, "rhs", parsed)
    if not isinstance(terms, formulaic.SimpleFormula):
        raise ValueError(f"formula {formula!r} must have one list of terms right of the ~")
    for factor in (factor for term in terms for factor in term.factors):
        if factor.eval_method.value == "python":
            _check_syntax(ast.parse(sanitize_variable_names(factor.expr, {}, {}), mode="eval"))
    for name in sorted(terms.required_variables & set(frame.columns)):
        refuse_rows(frame[name].isna().to_numpy(), f"frame's column {name!r}", "is missing")
    return terms


def _check_syntax(node: ast.AST) -> None:
    children = list(ast.iter_child_nodes(node))
    if isinstance(node, ast.Call) and ast.unparse(node.func) in FORMULA_FUNCTIONS:
        children.remove(node.func)
    elif isinstance(node, ast.Attribute) and ast.unparse(node) in FORMULA_FUNCTIONS:
        return
    elif not isinstance(node, _FORMULA_SYNTAX) or (
        isinstance(node, ast.BinOp)
        and not any(isinstance(x, ast.Name) for x in ast.walk(node))
        and not isinstance(node.op, ast.Div)
    ):
        raise ValueError(
            f"formula may not use {ast.unparse(node) or type(node).__name__}: it may do arithmetic "
            f"on columns, and call {', '.join(sorted(FORMULA_FUNCTIONS))}"
        )
    for child in children:
        _check_syntax(child)


def _model_matrix(terms: Any, frame: pd.DataFrame) -> Any:
    import warnings

    errors = import_extra("formulaic.errors", "formula")
    try:
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.simplefilter("error", errors.DataMismatchWarning)  # a level never seen
            return terms.get_model_matrix(frame, context={}, na_action="raise")
    except (errors.FormulaicError, errors.DataMismatchWarning, ValueError) as error:
        known = ", ".join(map(str, frame.columns))
        raise ValueError(f"formula: {_first_line(error)} (the columns are {known})") from None


def _first_line(error: Exception) -> str:
    return str(error).partition("\n")[0]
