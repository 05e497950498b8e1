"""A table within a file, known by the header that names the wanted columns."""

from __future__ import annotations

import unicodedata
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import NoReturn

#: How many rows of titles and notes may stand above the header.
MAX_TITLE_ROWS = 200

#: A row's line in the file, and its cells.
Row = tuple[int, list[str]]


@dataclass(frozen=True)
class Sheet:
    """A header, and the rows below it. Only text has a delimiter, and a workbook hidden lines."""

    header_line: int
    header: list[str]
    rows: Iterable[Row]
    delimiter: str | None = None
    hidden: Collection[int] = ()


def plain(name: str) -> str:
    """A name without what differs from one keyboard or program to the next."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def find_header(top: Iterable[Row], columns: Sequence[str], names: Sequence[str]) -> Row | None:
    """The last of the first rows that name all ``columns``; those before it are titles.

    A file with no header has ``names`` instead, if its first row is of their number.
    """
    found = None
    for line, cells in top:
        text = "".join(cells).strip()
        is_note = text[:1] in ("", "#")
        if names and not is_note:
            fits = len(cells) >= len(names) and not "".join(cells[len(names) :]).strip()
            return (line - 1, list(names)) if fits else None
        # numpy and gnuplot write the header as a comment.
        bare = [cells[0].lstrip("# "), *cells[1:]] if text and is_note else cells
        header = next((row for row in (cells, bare) if not _lacking(row, columns)), None)
        if header:
            found = line, header
        elif found and not is_note:
            break
    return found


def refuse_header(rows: Iterable[Row], columns: Sequence[str], names: Sequence[str]) -> NoReturn:
    """Show the row that comes nearest to being the header."""
    filled = [(line, [cell.strip() for cell in cells if cell.strip()]) for line, cells in rows]
    if not (filled := [row for row in filled if row[1]]):
        raise ValueError("the file is empty")
    if names:
        raise ValueError(f"--names has {len(names)} names, but the first row has not as many cells")

    def likeness(row: Row) -> tuple[int, int, int]:
        words = sum(cell[0].isalpha() for cell in row[1])
        return -len(_lacking(row[1], columns)), words, -row[0]

    line, cells = max(filled, key=likeness)
    shown = ", ".join(repr(cell[:40]) for cell in cells[:30])
    if not all(cell[0].isalpha() for cell in cells):
        shown += ". If the file has no header, give one with --names"
    elif not shown.isascii():
        shown += ". If those letters look wrong, pass --encoding"
    lacking = (_lacking(cells, columns) or columns)[0]
    raise ValueError(f"no header has a column {lacking!r}; line {line} has {shown}")


def _lacking(cells: Sequence[str], columns: Sequence[str]) -> list[str]:
    present = set(map(plain, filter(None, cells)))
    return [column for column in columns if plain(column) not in present]
