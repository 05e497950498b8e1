"""A formula's matrix, which formulaic builds from terms that are rewritten here.

formulaic runs a term as Python, in each column's own type, where integers wrap round and True plus
True is True. It also decides afresh for each frame which columns are factors.
"""

from __future__ import annotations

import ast
import math
import re
import warnings
import zlib
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from randset._checks import as_floats, import_extra, refuse_rows
from randset.models.terms import (
    as_python,
    check_column,
    columns_of,
    first_line,
    has_dot,
    named_columns,
    right_side,
)

if TYPE_CHECKING:
    import pandas as pd

#: What pandas calls a column of objects that are all numbers.
_NUMBERS = ("integer", "floating", "mixed-integer-float", "decimal", "boolean")

#: What stands before the mark of a basis in a model's description.
BASIS_MARK = ", on the centres and knots "


class Formula:
    """The right side of a formula. ``dot`` is what a ``.`` stands for, if not the whole frame."""

    def __init__(self, text: str, dot: Sequence[str] | None = None) -> None:
        self.text, self._dot = text, dot
        #: What the user wrote, by what is run in its place.
        self._originals: dict[str, str] = {}

    def fit(self, frame: pd.DataFrame, most_columns: int) -> pd.DataFrame:
        """The matrix for ``frame``, which also fixes the levels, knots and centres."""
        formulaic = import_extra("formulaic", "formula")
        from formulaic.parser.types import Factor, Term

        if not hasattr(frame, "columns"):
            raise TypeError(f"frame must be a DataFrame, not {type(frame).__name__}")
        if self._dot is None and has_dot(self.text):
            for name in named_columns(self.text):  # a misspelt `- id` would leave its column in
                check_column(name, list(frame.columns))
        terms = right_side(self.text, list(frame.columns) if self._dot is None else self._dot)
        self._columns = columns_of(terms)
        table = self._table(frame, "frame")
        named = table.set_axis(self._columns, axis=1)
        for term in terms:  # a column of row names would fill the memory before X is checked
            width = math.prod(_least_columns(as_python(factor), named) for factor in term.factors)
            if width > most_columns:
                raise ValueError(
                    f"formula's {term} needs at least {width:,} columns for its levels, and the "
                    f"limit is {most_columns}"
                )

        def rewritten(factor: Any) -> Any:
            tree = as_python(factor)
            if tree is None:
                return factor
            tree = _InDoubles(self._columns).visit(tree)
            if isinstance(tree, ast.Name) and not _is_quantity(table[tree.id], factor.expr):
                _refuse_numerals(table[tree.id], factor.expr)
                tree = _call("_factor", tree)
            elif not isinstance(tree, ast.Call):
                tree = _call("_real", tree)
            code = ast.unparse(tree)
            self._originals[code] = factor.expr
            return Factor(code, eval_method="python")

        terms = [Term(map(rewritten, term.factors)) for term in terms]
        matrix, self._spec = self._evaluated(
            formulaic.SimpleFormula(terms, _ordering="none"), table
        )
        return matrix.set_axis(frame.index)

    @property
    def basis(self) -> str:
        """A mark of the centres, scales and knots that the frame gave, for `Model.description`."""
        states = [self._spec.transform_state[code] for code in sorted(self._spec.transform_state)]
        numbers = " ".join(sorted(f"{value:z.6g}" for value in _numbers_in(states)))
        return f"{BASIS_MARK}{zlib.crc32(numbers.encode()):08x}" if numbers else ""

    def rows(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The matrix for new observations."""
        return self._evaluated(self._spec, self._table(frame, "X_new"))[0]

    def _table(self, frame: pd.DataFrame, name: str) -> pd.DataFrame:
        """The columns in use, under names that no function has."""
        import pandas as pd

        columns = {}
        for place, label in enumerate(self._columns):
            check_column(label, list(frame.columns))
            column = frame[label].reset_index(drop=True)
            refuse_rows(column.isna().to_numpy(), f"{name}'s column {label!r}", "is missing")
            if column.dtype == object and pd.api.types.infer_dtype(column) in _NUMBERS:
                column = pd.to_numeric(column)
            is_known = _is_numeric(column) or column.dtype.kind in "mM" or hasattr(column, "cat")
            columns[_alias(place)] = column if is_known else column.astype(object)
        return pd.DataFrame(columns, index=range(len(frame)))

    def _evaluated(self, spec: Any, table: pd.DataFrame) -> tuple[pd.DataFrame, Any]:
        """The matrix, and what formulaic learnt from ``table``."""
        import pandas as pd
        from formulaic import errors, transforms

        context = {
            "_real": lambda values: as_floats(values, "its values", finite=False)[()],
            "_factor": transforms.C,
            "exp10": lambda x: 10.0**x,  # formulaic's own is x ** 10
        }
        try:
            with warnings.catch_warnings(), np.errstate(all="ignore"):
                warnings.simplefilter("error", errors.DataMismatchWarning)  # a level never seen
                matrix = spec.get_model_matrix(table, context=context, na_action="raise")
        except errors.DataMismatchWarning as error:
            levels = str(error).partition(": ")[2].partition(". They")[0]
            raise ValueError(f"formula: a factor has unknown levels: {levels}") from None
        except (errors.FormulaicError, ValueError) as error:
            raise ValueError(f"formula: {self._as_written(first_line(error))}") from None
        labels = [self._as_written(label) for label in matrix.columns]
        values = as_floats(matrix, "the formula", finite=False)
        return pd.DataFrame(values, columns=labels), matrix.model_spec

    def _as_written(self, text: str) -> str:
        codes = sorted(self._originals, key=len, reverse=True)
        pattern = "|".join(map(re.escape, codes))
        return re.sub(pattern, lambda code: self._originals[code[0]], text) if codes else text


class _InDoubles(ast.NodeTransformer):
    """Gives columns their aliases, and makes doubles of whatever is computed with."""

    def __init__(self, columns: Sequence[str]) -> None:
        self.columns = columns

    def visit_Name(self, node: ast.Name) -> ast.expr:
        return ast.Name(_alias(self.columns.index(node.id)))

    def visit_Attribute(self, node: ast.Attribute) -> ast.expr:
        return node

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        # These cannot overflow, and whole numbers are the better names for C(year // 10)'s levels.
        keep = isinstance(node.op, ast.FloorDiv | ast.Mod)
        left, right = (
            self.visit(side) if keep and isinstance(side, ast.Name) else self._real(side)
            for side in (node.left, node.right)
        )
        return ast.BinOp(left, node.op, right)

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.expr:
        is_sign = isinstance(node.op, ast.USub | ast.UAdd)
        return ast.UnaryOp(node.op, (self._real if is_sign else self.visit)(node.operand))

    def visit_Call(self, node: ast.Call) -> ast.expr:
        takes_labels = ast.unparse(node.func).partition(".")[0] in ("C", "contr")
        first = map(self.visit if takes_labels else self._real, node.args[:1])
        others = map(self.visit, node.args[1:])
        return ast.Call(node.func, [*first, *others], [self.visit(k) for k in node.keywords])

    def _real(self, node: ast.expr) -> ast.expr:
        is_number = isinstance(node, ast.Constant) and isinstance(node.value, int | float)
        return node if is_number else _call("_real", self.visit(node))


def _least_columns(tree: ast.expr | None, frame: pd.DataFrame) -> int:
    """One less than its levels for a column that is a factor, and else one."""
    is_marked = isinstance(tree, ast.Call) and ast.unparse(tree.func) == "C" and bool(tree.args)
    if isinstance(tree, ast.Call) and is_marked:
        tree = tree.args[0]
    if not isinstance(tree, ast.Name):
        return 1
    column = frame[tree.id]
    if not is_marked and _is_quantity(column, tree.id):
        return 1
    return max(len(column.cat.categories) if hasattr(column, "cat") else column.nunique(), 2) - 1


def _refuse_numerals(column: pd.Series, label: str) -> None:
    """Text that is mostly numerals may be a quantity with a slip in it, or it may be labels."""
    import pandas as pd

    if hasattr(column, "cat"):
        return
    levels = pd.Series(column.unique())
    is_word = pd.to_numeric(levels.astype(str).str.replace(",", ""), errors="coerce").isna()
    if is_word.mean() < 0.5:
        such = f", and {levels[is_word].iloc[0]!r}" if is_word.any() else ""
        raise ValueError(
            f"the column {label!r} holds numbers as text{such}: convert it with pandas.to_numeric "
            f"if it is a quantity, or write C({label}) if it is a factor"
        )


def _numbers_in(state: Any) -> Iterator[float]:
    """The floats in what a transform has learnt, which formulaic keeps in nested dicts."""
    if isinstance(state, Mapping | list | tuple | np.ndarray) and np.iterable(state):
        for item in state.values() if isinstance(state, Mapping) else state:
            yield from _numbers_in(item)
    elif np.asarray(state).dtype.kind == "f":
        yield float(state)


def _alias(place: int) -> str:
    return f"_column{place}"


def _call(function: str, argument: ast.expr) -> ast.expr:
    return ast.Call(ast.Name(function), [argument], [])


def _is_numeric(column: pd.Series) -> bool:
    import pandas as pd

    return column.dtype.kind == "b" or pd.api.types.is_numeric_dtype(column.dtype)


def _is_quantity(column: pd.Series, label: str) -> bool:
    if column.dtype.kind in "mM":
        as_floats(column, f"the column {label!r}")  # refuses dates
    return _is_numeric(column)
