"""The rows of an xlsx workbook. They are streamed, so that a stray far cell costs nothing."""

from __future__ import annotations

import io
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from randset.cli.header import MAX_TITLE_ROWS, Row, Sheet, find_header, plain, refuse_header
from randset.cli.numerals import StoredNumber

# openpyxl's stream tells neither of these, so they are sought in the sheet's XML.
_HIDDEN_ROW = re.compile(rb'row (?=[^>]*\bhidden="(?:1|true)")[^>]*\br="(\d+)"')
_UNCALCULATED = re.compile(
    rb'<c (?![^>]*\bt="str")[^>]*\br="([A-Z]+\d+)"[^>]*><f\b[^<]*(?:</f>)?(?:<v ?/>|<v></v>)?</c>'
)


def open_workbook(
    content: bytes, columns: Sequence[str], chosen: str | None, names: Sequence[str]
) -> Sheet:
    """The one sheet, or the ``chosen`` one, that has these ``columns``."""
    from openpyxl.reader.excel import ExcelReader
    from openpyxl.utils import coordinate_to_tuple

    with _as_workbook():
        reader = ExcelReader(io.BytesIO(content), read_only=True, data_only=True)
        reader.read()
        pages = {page.title: page for page in reader.wb.worksheets}
        tops = {
            name: _rows(pages[name], 1, MAX_TITLE_ROWS) for name in pages if chosen in (None, name)
        }
    if not tops:
        raise ValueError(f"--sheet {chosen!r} is not among the sheets {list(pages)}")
    found = {name: row for name, top in tops.items() if (row := find_header(top, columns, names))}
    if not found:
        refuse_header((row for top in tops.values() for row in top), columns, names)
    if len(found) > 1:
        raise ValueError(f"the sheets {list(found)} all have these columns: choose with --sheet")
    ((name, (above, header)),) = found.items()
    width = max(place for place, cell in enumerate(header, 1) if cell.strip())
    with _as_workbook():
        rows = _rows(pages[name], above + 1, None, width)
        parts = {sheet.name: part.target for sheet, part in reader.parser.find_sheets()}
        xml = reader.archive.read(parts[name])
    wanted = {place for place, cell in enumerate(header, 1) if plain(cell) in map(plain, columns)}
    for cell in _UNCALCULATED.findall(xml) if b"<f" in xml else ():
        line, place = coordinate_to_tuple(cell.decode())
        if line > above and place in wanted:
            raise ValueError(
                f"line {line} has a formula with no stored value: open the workbook in a "
                "spreadsheet, and save it"
            )
    hidden = set(map(int, _HIDDEN_ROW.findall(xml)))
    return Sheet(above, header[:width], rows, hidden=hidden)


@contextmanager
def _as_workbook() -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):  # about styles, which are not read
            yield
    except Exception as error:  # a damaged workbook can fail anywhere in zip, XML or openpyxl
        raise ValueError(
            f"this zip file cannot be read as an xlsx workbook ({error}). If it is another kind, "
            "such as ods or xlsb, save it as xlsx or CSV"
        ) from None


def _rows(page: Any, first: int, last: int | None, width: int | None = None) -> list[Row]:
    page.reset_dimensions()  # the stated ones may be wrong, or reach to a far cell
    rows = enumerate(page.iter_rows(first, last, max_col=width, values_only=True), first)
    return [(line, list(map(_as_text, row))) for line, row in rows if row.count(None) < len(row)]


def _as_text(cell: object) -> str:
    if type(cell) in (int, float):
        return StoredNumber(str(cell).removesuffix(".0"))
    return "" if cell is None else str(cell)
