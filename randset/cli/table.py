"""The columns of a user's file, as numbers or labels. Whatever is in doubt names its line."""

from __future__ import annotations

import re
import unicodedata
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from randset._typing import Bools, Floats, Ints
from randset.cli.numerals import MARKS, read_numbers
from randset.cli.rows import Sheet, plain

MISSING = frozenset({"", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null"})
_SUMMARIES = frozenset(
    {"total", "totals", "subtotal", "grand total", "sum", "mean", "average", "avg", "median"}
    | {"summe", "gesamt", "mittelwert", "somme", "moyenne"}
)
_ABOUT_TOTALS = "remove it, or pass --keep-totals to read it as an observation"
_NO_BOUND = ("", "NA")  # the second is how R writes an empty cell
_SIGNS = {"<": -1, "≤": -1, ">": 1, "≥": 1}
_YES_NO = {"yes": 1.0, "no": 0.0, "y": 1.0, "n": 0.0, "true": 1.0, "false": 0.0}


@dataclass(frozen=True)
class FileOptions:
    """The user's answers to what a file leaves open."""

    decimal: str | None = None
    keep_totals: bool = False


@dataclass(frozen=True)
class Column:
    """Row ``i`` stands on ``lines[i]`` and holds ``texts[codes[i]]``, so each is read once."""

    name: str
    texts: list[str]
    codes: Ints
    lines: Ints
    options: FileOptions
    #: The decimal mark that goes with the file's delimiter. Text in a workbook has none.
    usual_mark: str | None

    def refuse(self, bad: Bools, problem: str) -> None:
        """Raise a ``ValueError`` that names the first line in which ``bad`` holds."""
        if bad.any():
            raise ValueError(self.describe(bad, problem))

    def describe(self, rows: Bools, problem: str) -> str:
        row, others = int(rows.argmax()), int(rows.sum()) - 1
        text = self.texts[self.codes[row]]
        cell = repr(text[:40]) if text else "the empty cell"
        more = f" (and {others:,} more)" if others else ""
        return f"line {self.lines[row]}{more}, column {self.name!r}: {cell} {problem}"

    @property
    def missing(self) -> Bools:
        if MISSING.isdisjoint(self.texts):
            return np.zeros(len(self.codes), bool)
        return np.array([text in MISSING for text in self.texts])[self.codes]

    def numbers(self) -> Floats:
        """A finite number in every row."""
        values, sides = self.readings()
        self.refuse(sides != 0, "is censored, which this column cannot be")
        return values

    def counts(self) -> Floats:
        """Whole numbers of zero or more; yes and no, or true and false, are 1 and 0."""
        if all(text.lower() in _YES_NO for text in self.texts):
            return np.array([_YES_NO[text.lower()] for text in self.texts])[self.codes]
        values = self.numbers()
        self.refuse((values < 0) | (values % 1 != 0), "is not a whole number of zero or more")
        return values

    def readings(self, open_end: float | None = None) -> tuple[Floats, Ints]:
        """Each row's number, and its side: −1 after ``<``, 1 after ``>``, and otherwise 0.

        In a column of bounds, ``open_end`` is the infinity that an empty cell stands for.
        """
        missing = self.missing
        if open_end is None:
            self._refuse_missing()
        texts, sides = self._without_signs()
        values = self._with_right_mark(texts, missing)
        if open_end is None:
            self.refuse(np.isinf(values), "is not finite")
        else:
            unclear = np.array([text not in _NO_BOUND for text in self.texts])[self.codes]
            self.refuse(missing & unclear, "is not a number: where there is no bound, leave it out")
            values[missing] = open_end
            self.refuse(values == -open_end, "leaves no possible value")
        if not self.options.keep_totals and _ends_in_its_sum(values):
            last = np.arange(len(values)) == len(values) - 1
            self.refuse(last, f"is the sum of the rows above it: {_ABOUT_TOTALS}")
        return values, sides[self.codes]

    def labels(self) -> NDArray[Any]:
        """Names of groups. Labels that are all whole numbers stay numbers, to keep their order."""
        self._refuse_missing()
        names = [" ".join(unicodedata.normalize("NFC", text).split()) for text in self.texts]
        if all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", name) for name in names):
            return np.array([int(name) for name in names])[self.codes]
        spellings: dict[str, str] = {}
        twins = np.array(
            [spellings.setdefault(plain(name).rstrip("."), name) != name for name in names]
        )
        if twins.any():
            problem = "is an earlier label but for letter case, width or a dot, and is kept apart"
            warnings.warn(self.describe(twins[self.codes], problem), stacklevel=2)
        return np.array(names, dtype=object)[self.codes]

    def places(self, levels: Sequence[str]) -> Floats:
        """Each row's place among the ``levels``."""
        self._refuse_missing()
        known = {plain(level): place for place, level in enumerate(levels)}
        known |= {level: place for place, level in enumerate(levels)}
        if len(set(known.values())) < len(levels):
            raise ValueError("--levels has a label twice")
        places = np.array([known.get(text, known.get(plain(text), -1.0)) for text in self.texts])
        self.refuse(places[self.codes] < 0, f"is not among the --levels {' '.join(levels)}")
        return places[self.codes].astype(np.float64)

    def covariate(self) -> NDArray[Any]:
        """Labels if every cell starts with a letter, and otherwise numbers."""
        wordy = all(text[:1].isalpha() or text in MISSING for text in self.texts)
        return self.labels() if wordy else self.numbers()

    def _refuse_missing(self) -> None:
        self.refuse(self.missing, "has no value: fill it in, or pass --skip-missing")

    def _without_signs(self) -> tuple[list[str], Ints]:
        joined = "".join(self.texts)
        if not any(sign in joined for sign in _SIGNS):
            return self.texts, np.zeros(len(self.texts), np.int64)
        sides = np.array([_SIGNS.get(text[:1], 0) for text in self.texts])
        return [t[1:].removeprefix("=") if t[:1] in _SIGNS else t for t in self.texts], sides

    def _with_right_mark(self, texts: list[str], missing: Bools) -> Floats:
        """A column has one decimal mark. If both fit and they differ, the user must say which."""
        joined = "".join(texts)
        stated = self.options.decimal
        marks = [stated or "."]
        if not stated and ("," in joined or ("." in joined and self.usual_mark != ".")):
            marks = list(MARKS)
        values = {mark: read_numbers(texts, mark)[self.codes] for mark in marks}
        unread = {mark: np.isnan(values[mark]) & ~missing for mark in marks}
        mark = min(marks, key=lambda mark: unread[mark].sum())
        manner = f" with a decimal {MARKS[mark]}" if len(marks) > 1 or stated else ""
        self.refuse(unread[mark], f"is not a number{manner}")
        if len(marks) == 1 or any(rows.any() for rows in unread.values()):
            return values[mark]
        if self.usual_mark is None or self.usual_mark not in joined:
            self.refuse(
                (values["."] != values[","]) & ~missing,
                "may hold decimals or thousands: pass --decimal point or --decimal comma",
            )
        return values[self.usual_mark or mark]


def _ends_in_its_sum(values: Floats) -> bool:
    """A spreadsheet's sum under a column need not have a label. Chance can match a short one."""
    above = values[:-1]
    telling = (
        np.count_nonzero(above) >= 5 and 0 <= above.min() <= 2 * above.max() < values[-1] < np.inf
    )
    return bool(telling and abs(above.sum() / values[-1] - 1) < 1e-12)


def read_columns(
    sheet: Sheet, names: Sequence[str], options: FileOptions, needed: Sequence[Sequence[str]] = ()
) -> dict[str, Column]:
    """The columns of a sheet, by ``names``.

    Rows are left out, with a warning, unless they have some value in each list in ``needed``.
    """
    places = [_place(sheet, name) for name in names]
    lines: list[int] = []
    cells: list[list[str]] = [[] for _ in names]
    collectors = [(column.append, place) for column, place in zip(cells, places, strict=True)]
    for line, row in _data_rows(sheet, options.keep_totals):
        lines.append(line)
        for collect, place in collectors:
            collect(row[place])
    if not lines:
        raise ValueError(f"there are no rows below the header on line {sheet.header_line}")
    usual = sheet.delimiter and ("," if sheet.delimiter == ";" and len(sheet.header) > 1 else ".")
    if len(sheet.header) == 1 and (blanks := lines[-1] - lines[0] + 1 - len(lines)):
        # With one column, an empty row and a missing value look the same.
        warnings.warn(f"empty rows between the values, left out: {blanks:,}", stacklevel=2)

    def columns(rows: Bools) -> dict[str, Column]:
        kept = np.array(lines)[rows]
        return {
            name: Column(name, *_distinct(texts, rows), kept, options, usual)
            for name, texts in zip(names, cells, strict=True)
        }

    table = columns(np.ones(len(lines), bool))
    gaps = np.any(
        [np.all([table[name].missing for name in some], axis=0) for some in needed], axis=0
    )
    if not gaps.any():
        return table
    if gaps.all():
        raise ValueError("every row has a missing value")
    first = lines[gaps.argmax()]
    warnings.warn(f"rows left out as missing: {gaps.sum():,}, first on line {first}", stacklevel=2)
    return columns(~gaps)


def _distinct(cells: list[str], rows: Bools) -> tuple[list[str], Ints]:
    import pandas as pd

    chosen = np.array(cells, dtype=object)[rows]
    codes, texts = pd.factorize(chosen)
    if len(set(map(type, cells))) > 1:  # a workbook's number 1.234 is not its text "1.234"
        kinds = 2 * codes + [type(cell) is str for cell in chosen]
        _, firsts, codes = np.unique(kinds, return_index=True, return_inverse=True)
        texts = chosen[firsts]
    return [text.strip() if type(text) is str else text for text in texts.tolist()], codes


def _place(sheet: Sheet, name: str) -> int:
    places = [place for place, cell in enumerate(sheet.header) if plain(cell) == plain(name)]
    exact = [place for place in places if sheet.header[place].strip() == name]
    if len(exact or places) > 1:
        raise ValueError(f"line {sheet.header_line} has {len(places)} columns named {name!r}")
    return (exact or places)[0]


def _data_rows(sheet: Sheet, keep_totals: bool) -> Iterator[tuple[int, list[str]]]:
    """The rows that are not blank, each with a cell under every name of the header."""
    width = len(sheet.header)
    named = max(place for place, cell in enumerate(sheet.header) if cell.strip()) + 1
    for line, row in sheet.rows:
        for cell in row:
            if first := cell.strip():
                break
        else:
            continue
        if len(row) != width and (len(row) < named or "".join(row[width:]).strip()):
            raise ValueError(
                f"line {line} has {len(row)} cell{'s' * (len(row) > 1)}, but the header on line "
                f"{sheet.header_line} has {width}: {str(sheet.delimiter).join(row)[:60]!r}"
            )
        if first.lower().rstrip(" :") in _SUMMARIES and not keep_totals:
            raise ValueError(f"line {line} looks like a total or an average: {_ABOUT_TOTALS}")
        yield line, row
