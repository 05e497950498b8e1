"""How mass functions show themselves in a terminal and in a notebook."""

from html import escape

import numpy as np

from randset.finite.cells import Cells
from randset.finite.frame import Frame
from randset.finite.subsets import Subsets

_SHOWN_SETS = 12
_SHOWN_CELLS = 5


def function_as_text(frame: Frame, sets: Subsets, conflict: float) -> str:
    rows = (f"  {mass:<11.6g} {labels}" for labels, mass in _heaviest(frame, sets))
    return "\n".join([_function_title(frame, sets, conflict), *rows])


def function_as_html(frame: Frame, sets: Subsets, conflict: float) -> str:
    rows = [[labels, f"{mass:.6g}"] for labels, mass in _heaviest(frame, sets)]
    return _html(_function_title(frame, sets, conflict), [["focal set", "mass"], *rows])


def array_as_text(frame: Frame, sets: Subsets, cells: Cells) -> str:
    rows = _first_cells(frame, sets, cells)
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ("  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
    return "\n".join([_array_title(frame, sets, cells), *lines])


def array_as_html(frame: Frame, sets: Subsets, cells: Cells) -> str:
    return _html(_array_title(frame, sets, cells), _first_cells(frame, sets, cells))


def _on(frame: Frame, sets: Subsets) -> str:
    return f"on {frame}: {len(sets):,} focal set{'s' * (len(sets) > 1)}"


def _function_title(frame: Frame, sets: Subsets, conflict: float) -> str:
    title = f"MassFunction {_on(frame, sets)}"
    return f"{title}; conflict {conflict:.4g}" if conflict else title


def _array_title(frame: Frame, sets: Subsets, cells: Cells) -> str:
    return f"MassArray of shape {cells.shape} {_on(frame, sets)}"


def _heaviest(frame: Frame, sets: Subsets) -> list[tuple[str, float]]:
    heaviest, rest = map(sets.take, np.split(sets.by_weight(), [_SHOWN_SETS]))
    rows = list(zip(frame.describe(heaviest), heaviest.weights.tolist(), strict=True))
    return [*rows, (f"{len(rest):,} more", rest.weights.sum())] if len(rest) else rows


def _first_cells(frame: Frame, sets: Subsets, cells: Cells) -> list[list[str]]:
    """A row for each focal set, and a column for each of the first cells."""
    count = min(cells.count, _SHOWN_CELLS)
    shown = Subsets(sets.size, sets.bits[:_SHOWN_SETS], sets.weights[:_SHOWN_SETS, :count])
    more = ["…"] * (cells.count > count)
    rows = [["focal set", *map(cells.name, range(count)), *more]]
    for labels, masses in zip(frame.describe(shown), shown.weights, strict=True):
        rows.append([labels, *(f"{mass:.6g}" for mass in masses), *more])
    if len(sets) > len(shown):
        rows.append([f"{len(sets) - len(shown):,} more", *[""] * (len(rows[0]) - 1)])
    return rows


def _html(title: str, rows: list[list[str]]) -> str:
    def line(row: list[str], tag: str) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(text)}</{tag}>" for text in row) + "</tr>"

    body = "".join(line(row, "td") for row in rows[1:])
    return (
        f"<table><caption>{escape(title)}</caption>"
        f"<thead>{line(rows[0], 'th')}</thead><tbody>{body}</tbody></table>"
    )
