"""From a sheet's rows to its columns: which rows are observations, and which are not."""

from __future__ import annotations

import re
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from operator import itemgetter

import numpy as np

from randset._typing import Bools, Ints
from randset.cli.column import Column, FileOptions
from randset.cli.header import Row, Sheet, plain
from randset.cli.summaries import check_labels

_NUMBER = re.compile(r"\s*[-−+<>]?[.,]?\d")
_SPREADSHEET_ERROR = re.compile(r"#(N/A|[A-Z/0]+[!?])")
_UNIT = (
    r"(?:[pnµμumcdhkMG]?(?:[mgslLAVWJNKFΩ]|Pa|Hz|mol|M|bar|Ohm|Wh|eV|Bq|Sv|Gy|rad)|[°º]? ?[CF]|°|%"
    r"|(?i:deg ?[CF]?|in|inch(?:es)?|ft|mph|lbs?|psi|pp[mb]|rpm|dB|sec|min|h|hr|d"
    r"|(?:hour|day|year|count)s?))(?:\^?-?\d|[²³])?"
)
_UNITS = re.compile(rf"|-+|[(\[].*[)\]]|(?:1/)?{_UNIT}(?:[/·*. ]{_UNIT})*")


def read_columns(
    sheet: Sheet, names: Sequence[str], options: FileOptions, needed: Sequence[Sequence[str]] = ()
) -> dict[str, Column]:
    """The columns of a sheet, by ``names``.

    Rows are left out, with a warning, unless they have some value in each list in ``needed``.
    """
    places = [_place(sheet, name) for name in names]
    filled = [place for place, cell in enumerate(sheet.header) if cell.strip()]
    # A summary's label stands in one of the first columns, or just left of its value.
    labelled = sorted({0, *filled[:3], *(max(place - 1, 0) for place in [filled[0], *places])})
    taken = sorted({*labelled, *places})
    take = itemgetter(slice(len(taken))) if taken[-1] < len(taken) else itemgetter(*taken)
    lines: list[int] = []
    flat: list[str] = []
    rows, width = _chosen_rows(sheet, options), len(sheet.header)
    is_data = partial(_is_data, sheet, filled[-1] + 1)
    top = _without_units(list(islice(filter(is_data, rows), 2)), places)
    for line, row in chain(top, rows):
        # Nearly every row is whole and starts with neither a space nor #, and then needs no call.
        if (len(row) == width and "$" < row[0] < "~") or is_data((line, row)):
            lines.append(line)
            flat += take(row)
    if not lines:
        raise ValueError(f"there are no rows below the header on line {sheet.header_line}")
    cells = {place: flat[k :: len(taken)] for k, place in enumerate(taken)}
    del flat
    suspects = {} if options.keep_totals else check_labels([cells[k] for k in labelled], lines)
    usual = sheet.delimiter and ("," if sheet.delimiter == ";" and len(sheet.header) > 1 else ".")
    if len(sheet.header) == 1 and (blanks := lines[-1] - lines[0] + 1 - len(lines)):
        # With one column, an empty row and a missing value look the same.
        warnings.warn(f"empty rows between the values, left out: {blanks:,}", stacklevel=2)

    numbers = np.fromiter(lines, np.int64, len(lines))

    def columns(rows: Bools) -> dict[str, Column]:
        kept = numbers[rows]
        return {
            name: Column(
                name, *_distinct(cells[place], rows, bool(usual)), kept, options, usual, suspects
            )
            for name, place in zip(names, places, strict=True)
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


def _distinct(cells: list[str], rows: Bools, is_text: bool) -> tuple[list[str], Ints]:
    import pandas as pd

    chosen = np.fromiter(cells, object, len(cells))[rows]
    codes, texts = pd.factorize(chosen)
    if is_text:
        return list(map(str.strip, texts.tolist())), codes
    kinds = 2 * codes + [type(cell) is str for cell in chosen]  # a number 1.234 is not that text
    _, firsts, codes = np.unique(kinds, return_index=True, return_inverse=True)
    return [text.strip() if type(text) is str else text for text in chosen[firsts]], codes


def _place(sheet: Sheet, name: str) -> int:
    places = [place for place, cell in enumerate(sheet.header) if plain(cell) == plain(name)]
    exact = [place for place in places if sheet.header[place].strip() == name]
    if len(exact or places) > 1:
        raise ValueError(f"line {sheet.header_line} has {len(places)} columns named {name!r}")
    return (exact or places)[0]


def _chosen_rows(sheet: Sheet, options: FileOptions) -> Iterator[Row]:
    """The rows that the user has not left out."""
    rows = iter(sheet.rows)
    skipped = [*options.skip_lines, *[sheet.hidden] * (options.hidden_rows == "skip")]
    if skipped:
        rows = (row for row in rows if not any(row[0] in lines for lines in skipped))
    if sheet.hidden and not options.hidden_rows:
        line = next((line for line, _ in rows if line in sheet.hidden), None)
        if line is not None:
            raise ValueError(
                f"line {line} is hidden: pass --hidden-rows skip or --hidden-rows keep"
            )
        return _chosen_rows(sheet, replace(options, hidden_rows="keep"))
    return rows


def _is_data(sheet: Sheet, named: int, numbered_row: Row) -> bool:
    """False for a blank row or a comment. Any other must have its ``named`` cells, and no more."""
    (line, row), width = numbered_row, len(sheet.header)
    text = "".join(row).lstrip()
    if not text or (text[0] == "#" and _is_comment(sheet, row)):
        return False
    if len(row) != width and (len(row) < named or "".join(row[width:]).strip()):
        raise ValueError(
            f"line {line} has {len(row)} cell{'s' * (len(row) > 1)}, but the header on line "
            f"{sheet.header_line} has {width}: {str(sheet.delimiter).join(row)[:60]!r}"
        )
    return True


def _is_comment(sheet: Sheet, row: list[str]) -> bool:
    """A row that starts with # is a comment, unless that may be a label such as "#12"."""
    first = row[0].strip()
    if not sheet.delimiter or first[:1] != "#" or _SPREADSHEET_ERROR.fullmatch(first):
        return False
    width, has_number = len(sheet.header), any(map(_NUMBER.match, row[1:]))
    fits = sheet.delimiter != " " and 1 < width <= len(row) and not "".join(row[width:]).strip()
    if first[1:2] not in "# ":
        return not (fits or has_number)
    if not (fits and has_number):
        return True
    warnings.warn(
        "rows that start with # are read, as they hold numbers: see --skip-lines", stacklevel=2
    )
    return False


def _without_units(top: list[Row], places: Sequence[int]) -> list[Row]:
    """Leave out a first row that holds nothing but units, one of them above a wanted number."""
    if len(top) == 2 and all(_UNITS.fullmatch(cell.strip()) for cell in top[0][1]):
        (_, units), (_, values) = top
        is_ruled = len(units) > 1 and not "".join(units).strip(" -")
        if is_ruled or any(units[k].strip(" -") and _NUMBER.match(values[k]) for k in places):
            return top[1:]
    return top
