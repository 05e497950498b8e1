"""A column of a user's file, as numbers or labels. Whatever is in doubt names its line."""

from __future__ import annotations

import re
import unicodedata
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from randset._typing import Bools, Floats, Ints
from randset.cli.header import plain
from randset.cli.numerals import MARKS, read_numbers
from randset.cli.summaries import REMEDY, Suspects, ends_in_its_sum, is_statistic

MISSING = frozenset({"", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null"})
#: How laboratories write a value below the limit of detection.
_UNDETECTED = re.compile(r"n\.? ?d\.?|not detected|(<=? ?|b)(lo[dq]|lloq|lq|m?dl|rl)", re.I)
_NUMERAL = re.compile(r"[\W\deE]*\d[.,]?")
#: Whole numbers that end in their own sum may do so by chance, if it is below these.
_CHANCE_SUM, _CHANCE_SUM_OF_COUNTS = 15, 100
_NO_BOUND = ("", "NA")  # the second is how R writes an empty cell
_SIGNS = {"<": -1, "≤": -1, ">": 1, "≥": 1}
_YES_NO = {"yes": 1.0, "no": 0.0, "y": 1.0, "n": 0.0, "true": 1.0, "false": 0.0}


@dataclass(frozen=True)
class FileOptions:
    """The user's answers to what a file leaves open."""

    decimal: str | None = None
    keep_totals: bool = False
    skip_lines: Sequence[range] = ()
    #: "keep" or "skip".
    hidden_rows: str | None = None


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
    suspects: Suspects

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

    @cached_property
    def missing(self) -> Bools:
        if MISSING.isdisjoint(self.texts):
            return np.zeros(len(self.codes), bool)
        return np.array([text in MISSING for text in self.texts])[self.codes]

    @cached_property
    def _joined(self) -> str:
        return "".join(self.texts)

    def numbers(self, chance_sum: float = _CHANCE_SUM) -> Floats:
        """A finite number in every row."""
        values, sides = self.readings(chance_sum=chance_sum)
        self.refuse(sides != 0, "is censored, which this column cannot be")
        return values

    def counts(self) -> Floats:
        """Whole numbers of zero or more; yes and no, or true and false, are 1 and 0."""
        if all(text.lower() in _YES_NO for text in self.texts):
            return np.array([_YES_NO[text.lower()] for text in self.texts])[self.codes]
        values = self.numbers(_CHANCE_SUM_OF_COUNTS)
        self.refuse((values < 0) | (values % 1 != 0), "is not a whole number of zero or more")
        return values

    def readings(
        self,
        open_end: float | None = None,
        limits: Floats | None = None,
        chance_sum: float = _CHANCE_SUM,
    ) -> tuple[Floats, Ints]:
        """Each row's number, and its side: −1 after ``<``, 1 after ``>``, and otherwise 0.

        In a column of bounds, ``open_end`` is the infinity that an empty cell stands for.
        ``limits`` are those of detection, which entries such as ``ND`` lie below.
        """
        missing = self.missing
        if open_end is None:
            self._refuse_missing()
        texts, sides = self._without_signs()
        undetected = self._undetected()
        if limits is None:
            self.refuse(
                undetected, "has no number: write its limit, as in <0.5, or pass --detection-limit"
            )
        values, sides = self._with_right_mark(texts, missing | undetected), sides[self.codes]
        if limits is not None:
            values, sides = np.where(undetected, limits, values), np.where(undetected, -1, sides)
        if open_end is None:
            self.refuse(np.isinf(values), "is not finite")
        else:
            unclear = np.array([text not in _NO_BOUND for text in self.texts])[self.codes]
            self.refuse(missing & unclear, "is not a number: where there is no bound, leave it out")
            values[missing] = open_end
            self.refuse(values == -open_end, "leaves no possible value")
        if not self.options.keep_totals:
            self._refuse_summaries(values, chance_sum)
        return values, sides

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
        if not wordy and not any(_NUMERAL.fullmatch(text) for text in self.texts):
            self._refuse_missing()
            self.refuse(~self.missing, f"is not a number: for a factor, write C({self.name})")
        return self.labels() if wordy else self.numbers()

    def _refuse_summaries(self, values: Floats, chance_sum: float) -> None:
        is_suspect = np.isin(self.lines, list(self.suspects))
        for line, value in zip(self.lines[is_suspect], values[is_suspect], strict=True):
            if is_statistic(value, values[~is_suspect], self.suspects[line]):
                problem = f"looks like a summary of the other rows: {REMEDY.format(line)}"
                self.refuse(self.lines == line, problem)
        if ends_in_its_sum(values):
            last, problem = self.lines == self.lines[-1], "is the sum of the rows above it"
            is_apart = self.lines[-1] - self.lines[-2] > 1
            if is_apart or values[-1] >= chance_sum or (values % 1).any():
                self.refuse(last, f"{problem}: {REMEDY.format(self.lines[-1])}")
            warnings.warn(self.describe(last, f"{problem}, perhaps by chance"), stacklevel=2)

    def _undetected(self) -> Bools:
        if not any(letter in self._joined for letter in "dDlL"):
            return np.zeros(len(self.codes), bool)
        return np.array([bool(_UNDETECTED.fullmatch(text)) for text in self.texts])[self.codes]

    def _refuse_missing(self) -> None:
        self.refuse(self.missing, "has no value: fill it in, or pass --skip-missing")

    def _without_signs(self) -> tuple[list[str], Ints]:
        if not any(sign in self._joined for sign in _SIGNS):
            return self.texts, np.zeros(len(self.texts), np.int64)
        sides = np.array([_SIGNS.get(text[:1], 0) for text in self.texts])
        return [t[1:].removeprefix("=") if t[:1] in _SIGNS else t for t in self.texts], sides

    def _with_right_mark(self, texts: list[str], missing: Bools) -> Floats:
        """A column has one decimal mark. If both fit and they differ, the user must say which."""
        joined = self._joined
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
