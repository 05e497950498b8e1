"""Design matrices and their parameters' names, from arrays, DataFrames and formulas."""

from __future__ import annotations

import ast
import re
import warnings
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from randset._checks import as_floats, import_extra, refuse_rows
from randset._typing import Floats
from randset.models.base import Model

if TYPE_CHECKING:
    import pandas as pd

MAX_COLUMNS = 100
#: What a formula may call. formulaic runs a formula's terms as Python, so nothing else gets by.
FORMULA_FUNCTIONS = {
    *("C", "I", "bs", "cc", "center", "cr", "cs", "poly", "scale", "standardize"),
    *("abs", "exp", "exp10", "exp2", "log", "log10", "log2"),
    *(f"contr.{name}" for name in ("diff", "helmert", "poly", "sum", "treatment")),
    *(f"np.{name}" for name in ("abs", "cos", "exp", "log", "log10", "log1p", "sin", "sqrt")),
}
_ARITHMETIC = (ast.Add, ast.Sub, ast.Mult, ast.Div, ast.Pow, ast.Mod, ast.FloorDiv)
_FORMULA_SYNTAX = (
    *(ast.Expression, ast.Load, ast.Constant, ast.List, ast.Tuple, ast.keyword),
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
        terms, columns = _right_side(formula)
        if not hasattr(frame, "columns"):
            raise TypeError(f"frame must be a DataFrame, not {type(frame).__name__}")
        for name in columns:
            if name not in frame.columns:
                known = ", ".join(map(str, frame.columns))
                raise ValueError(f"formula uses {name!r}, but the columns are {known}")
            refuse_rows(frame[name].isna().to_numpy(), f"frame's column {name!r}", "is missing")
        matrix = _model_matrix(terms, _widened(frame, terms))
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
        """The design of new observations: a vector is one row, and labels go by name."""
        if X_new is None:
            raise TypeError("X_new is needed: give the new observation's row of the design")
        if self._labels and len(self.columns) > 1 and _is_labelled_row(X_new):
            X_new = X_new.to_frame().T.infer_objects()
        if hasattr(X_new, "columns"):
            if self._spec is not None:
                X_new = _model_matrix(self._spec, _widened(X_new, self._spec.formula))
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


def _is_labelled_row(values: Any) -> bool:
    return hasattr(values, "to_frame") and values.index.inferred_type == "string"


def _as_matrix(values: Any, name: str) -> Floats:
    matrix = np.array(as_floats(values, name), order="C")
    if matrix.ndim > 2 or not len(matrix := matrix.reshape(-1, 1) if matrix.ndim < 2 else matrix):
        raise ValueError(f"{name} must have rows and columns, not the shape {matrix.shape}")
    if matrix.shape[1] > MAX_COLUMNS:
        raise ValueError(f"{name} has {matrix.shape[1]} columns, and the limit is {MAX_COLUMNS}")
    return matrix


def formula_columns(formula: str) -> list[str]:
    """The columns that the formula's right side uses."""
    return _right_side(formula)[1]


def _right_side(formula: str) -> tuple[Any, list[str]]:
    """The parsed terms, once it is known that they only compute on columns, and those columns."""
    formulaic = import_extra("formulaic", "formula")
    if not isinstance(formula, str):
        raise TypeError(f"formula must be a string, not {formula!r}")
    try:
        parsed = formulaic.Formula(formula)
    except (formulaic.errors.FormulaicError, SyntaxError) as error:
        raise ValueError(f"formula {formula!r} cannot be read: {_first_line(error)}") from None
    terms = getattr(parsed, "rhs", parsed)
    if not isinstance(terms, formulaic.SimpleFormula):
        raise ValueError(f"formula {formula!r} must have one list of terms right of the ~")
    return terms, _columns_of(factor for term in terms for factor in term.factors)


def _columns_of(factors: Iterable[Any]) -> list[str]:
    from formulaic.utils.code import sanitize_variable_names

    columns = []
    for factor in factors:
        if factor.eval_method.value == "lookup":
            columns.append(factor.expr)
        elif factor.eval_method.value == "python":
            quoted: dict[str, str] = {}
            tree = ast.parse(sanitize_variable_names(factor.expr, {}, quoted), mode="eval")
            columns += [quoted.get(name, name) for name in _variables(tree)]
    return list(dict.fromkeys(columns))


def _variables(node: ast.AST) -> list[str]:
    """The names in a term. Anything but arithmetic and the known functions is refused."""
    children = list(ast.iter_child_nodes(node))
    if isinstance(node, ast.Name):
        return [node.id]
    if isinstance(node, ast.Attribute) and ast.unparse(node) in FORMULA_FUNCTIONS:
        return []
    if isinstance(node, ast.Call) and ast.unparse(node.func) in FORMULA_FUNCTIONS:
        return [name for child in children[1:] for name in _variables(child)]
    if isinstance(node, _FORMULA_SYNTAX):
        names = [name for child in children for name in _variables(child)]
        # Python's own integers and strings can be made to fill the memory.
        if names or not isinstance(node, ast.BinOp) or isinstance(node.op, ast.Div):
            return names
    raise ValueError(
        f"formula may not use {ast.unparse(node) or type(node).__name__}: it may do arithmetic on "
        f"columns, and call {', '.join(sorted(FORMULA_FUNCTIONS))}"
    )


def _widened(frame: pd.DataFrame, terms: Any) -> pd.DataFrame:
    """formulaic computes in each column's own type, where integers wrap round without a word."""
    import pandas as pd

    factors = [factor for term in terms for factor in term.factors]
    labels = _columns_of(factor for factor in factors if re.search(r"\bC\(", factor.expr))
    types: dict[str, Any] = {}
    for name in frame.columns.intersection(_columns_of(factors)):
        kind = frame[name].dtype.kind
        if isinstance(frame[name].dtype, pd.StringDtype):  # formulaic takes some for numbers
            types[name] = object
        elif name in labels:  # a level 2 must not become 2.0 in a parameter's name
            if kind in "iu" and frame[name].dtype.itemsize < 8 and not frame[name].hasnans:
                types[name] = np.int64
        elif kind in "biufmM":
            as_floats(frame[name].iloc[:0], f"the column {name!r}")  # refuses dates
            types[name] = np.float64
    return frame.astype(types)


def _model_matrix(terms: Any, frame: pd.DataFrame) -> Any:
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
