"""A study's table, whose names a spreadsheet takes as text."""

from __future__ import annotations

from typing import Any

import pandas as pd

#: A spreadsheet runs a cell that starts with one of these as a formula.
_FORMULA_STARTS = ("=", "+", "-", "@")


class StudyTable(pd.DataFrame):
    """A DataFrame that writes an apostrophe before text which a spreadsheet would run."""

    @property
    def _constructor(self) -> type[StudyTable]:
        return StudyTable

    def to_csv(self, *arguments: Any, **options: Any) -> Any:
        return self._as_text().to_csv(*arguments, **options)

    def to_excel(self, *arguments: Any, **options: Any) -> Any:
        return self._as_text().to_excel(*arguments, **options)

    def _as_text(self) -> pd.DataFrame:
        table = pd.DataFrame(self).rename(index=_quoted, columns=_quoted)
        for place, kind in enumerate(table.dtypes):
            if kind.kind == "O":
                table.isetitem(place, table.iloc[:, place].map(_quoted))
        return table


class BeliefTable(StudyTable):
    """A belief study's table. ``beliefs`` has a row for each replicate, assertion and method."""

    _metadata = ["beliefs"]  # noqa: RUF012
    beliefs: pd.DataFrame

    @property
    def _constructor(self) -> type[BeliefTable]:
        return BeliefTable


def _quoted(cell: object) -> object:
    is_formula = isinstance(cell, str) and cell.lstrip().startswith(_FORMULA_STARTS)
    return f"'{cell}" if is_formula else cell
