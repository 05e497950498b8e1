"""Find the header of a CSV, TSV or xlsx file, and the rows of cells below it."""

from __future__ import annotations

import csv
import io
import re
import sys
import unicodedata
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise
from pathlib import Path
from typing import NoReturn

from randset.cli.numerals import StoredNumber

#: How many rows of titles and notes may stand above the header.
MAX_TITLE_ROWS = 200
#: In this order, a file of one column gets the semicolon, which leaves decimal commas whole.
DELIMITERS = ";\t,|"

#: A row's line in the file, and its cells.
Row = tuple[int, list[str]]


@dataclass(frozen=True)
class Sheet:
    """A header, and the rows below it. A workbook has no delimiter."""

    header_line: int
    header: list[str]
    rows: Iterable[Row]
    delimiter: str | None = None


def plain(name: str) -> str:
    """A name without what differs from one keyboard or program to the next."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def open_sheet(path: str, columns: Sequence[str], encoding: str, sheet: str | None) -> Sheet:
    """The table that has these ``columns``. The path ``-`` is standard input."""
    content = sys.stdin.buffer.read() if path == "-" else Path(path).read_bytes()
    if content.startswith(b"PK\x03\x04"):
        return _open_workbook(content, columns, sheet)
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise ValueError("this is an old or locked Excel file: save it as xlsx or CSV")
    if sheet is not None:
        raise ValueError("--sheet is for xlsx files, and this one is text")
    return _open_text(_decode(content, encoding), columns)


def _decode(content: bytes, encoding: str) -> str:
    advice = "save it as UTF-8, or name its encoding, as in --encoding cp1252 or --encoding utf-16"
    try:
        text = content.decode(encoding)
    except LookupError:
        raise ValueError(f"--encoding {encoding!r} is not a known text encoding") from None
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise ValueError(f"line {line} is not {encoding} text: {advice}") from None
    if "\0" in text:
        raise ValueError(f"the file holds NUL bytes, so it is not {encoding} text: {advice}")
    return text.lstrip("\ufeff")


def _open_text(text: str, columns: Sequence[str]) -> Sheet:
    lines = io.StringIO(text, newline=None)
    head = list(islice(lines, MAX_TITLE_ROWS))
    tops = {delimiter: list(_split(head, delimiter)) for delimiter in DELIMITERS}
    found = [Sheet(*row, (), mark) for mark, top in tops.items() if (row := _header(top, columns))]
    if not found:
        _refuse_columns(list(tops.values()), columns)
    # A title or a lone column matches under any delimiter; a real header splits into more cells.
    best = max(found, key=lambda sheet: len(sheet.header))
    delimiter = str(best.delimiter)
    lines.seek(0)
    rows = _split(islice(lines, best.header_line, None), delimiter, best.header_line, best.header)
    return Sheet(best.header_line, best.header, rows, delimiter)


def _split(
    lines: Iterable[str], delimiter: str, above: int = 0, header: Sequence[str] = ()
) -> Iterator[Row]:
    """Unlike pandas' parser, `csv` tells each row's line, and a short row from empty cells."""
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    line = above
    try:
        for cells in reader:
            line += 1
            if reader.line_num + above != line:
                if header and _holds_rows(cells, delimiter, len(header)):
                    raise ValueError(
                        f"line {line} opens a quotation mark that takes in the rows below it: "
                        "close or remove it"
                    )
                line = reader.line_num + above
            yield line, cells
    except csv.Error as error:
        raise ValueError(f"line {line + 1} cannot be split into cells: {error}") from None


def _holds_rows(cells: Sequence[str], delimiter: str, width: int) -> bool:
    further = (line for cell in cells for line in cell.split("\n")[1:])
    return any(line.count(delimiter) >= width - 1 and re.search(r"\d", line) for line in further)


def _read_workbook(content: bytes, chosen: str | None, stored: bool) -> dict[str, list[Row]]:
    """Each sheet's rows, with formulas as their ``stored`` values or else as their text."""
    import pandas as pd

    try:
        with warnings.catch_warnings(action="ignore"):  # about styles, which we do not read
            frames = pd.read_excel(
                io.BytesIO(content),
                sheet_name=None if chosen is None else [chosen],
                header=None,
                dtype=object,
                na_filter=False,
                engine="openpyxl",
                engine_kwargs={"data_only": stored},
            )
    except Exception as error:  # a damaged workbook can fail anywhere in zip, XML or openpyxl
        raise ValueError(f"this cannot be read as an xlsx workbook: {error}") from None
    return {
        name: [(line, list(map(_as_text, row))) for line, row in enumerate(frame.to_numpy(), 1)]
        for name, frame in frames.items()
    }


def _refuse_uncalculated(values: list[Row], formulas: list[Row], places: Sequence[int]) -> None:
    """A program that writes formulas stores no values, which would read as empty cells."""
    stored = {(line, place) for line, cells in values for place, cell in enumerate(cells) if cell}
    cells = [(line, k) for line, row in formulas for k, cell in enumerate(row) if cell[:1] == "="]
    needed = [line for line, place in cells if place in places]
    if needed and stored.isdisjoint(cells):
        raise ValueError(
            f"line {needed[0]} has a formula with no stored value: open the workbook in a "
            "spreadsheet, and save it"
        )


def _open_workbook(content: bytes, columns: Sequence[str], chosen: str | None) -> Sheet:
    sheets = _read_workbook(content, chosen, stored=True)
    tops = {name: rows[:MAX_TITLE_ROWS] for name, rows in sheets.items()}
    found = {name: row for name, top in tops.items() if (row := _header(top, columns))}
    if not found:
        _refuse_columns(list(tops.values()), columns)
    if len(found) > 1:
        raise ValueError(f"the sheets {list(found)} all have these columns: choose with --sheet")
    ((name, (line, header)),) = found.items()
    rows, wanted = sheets[name][line:], set(map(plain, columns))
    places = [place for place, cell in enumerate(header) if plain(cell) in wanted]
    if not rows or not all(cells[place] for _, cells in rows for place in places):
        _refuse_uncalculated(rows, _read_workbook(content, name, stored=False)[name][line:], places)
    return Sheet(line, header, rows)


def _as_text(cell: object) -> str:
    if type(cell) not in (int, float):
        return str(cell)
    return StoredNumber(cell) if cell == cell else "#ERROR"  # pandas gives NaN for #DIV/0!


def _header(top: Sequence[Row], columns: Sequence[str]) -> Row | None:
    """The first row that names all the columns, unless it is a title and the next does too."""
    wanted = {plain(column) for column in columns}
    filled = [row for row in top if "".join(row[1]).strip()]
    for row, following in pairwise([*filled, (0, [])]):
        if wanted <= set(map(plain, row[1])) and not wanted <= set(map(plain, following[1])):
            return row
    return None


def _refuse_columns(tops: Sequence[Sequence[Row]], columns: Sequence[str]) -> NoReturn:
    wanted = {plain(column) for column in columns}
    rows = [
        (line, [cell.strip() for cell in cells if cell.strip()])
        for top in tops
        for line, cells in top
    ]
    if not any(cells for _, cells in rows):
        raise ValueError("the file is empty")

    def likeness(row: Row) -> tuple[int, int, int]:
        words = sum(cell[0].isalpha() for cell in row[1])
        return len(wanted & set(map(plain, row[1]))), words, -row[0] if row[1] else -sys.maxsize

    line, cells = max(rows, key=likeness)
    missing = [column for column in columns if plain(column) not in map(plain, cells)]
    shown = ", ".join(repr(cell[:40]) for cell in cells[:30])
    raise ValueError(f"no header has a column {missing[0]!r}; line {line} has {shown}")
