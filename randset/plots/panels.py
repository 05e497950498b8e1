"""A study's settings as panels, with one legend of its methods beside them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from randset.plots import style

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes

#: More than these cannot be read on one page.
MAX_PANELS = 36
#: The width and the height of a panel, and the legend's width, in inches.
_WIDTH, _HEIGHT, _LEGEND = 3.0, 2.6, 1.7
_COLOURS = (style.BLUE, style.RED, style.AMBER, "#2a9d8f", "#7b5ea7", style.INK, style.GREY)
_MARKERS, _DASHES = "os^vD<>", ("-", "--", "-.", ":")


def draw(
    table: pd.DataFrame,
    method: str,
    settings: Sequence[str],
    background: Callable[[Axes, pd.DataFrame], Artist | None],
    line: Callable[[pd.DataFrame], dict[str, Any]],
    labels: tuple[str, str],
    ax: Axes | None,
) -> list[Axes]:
    """A panel for each value of the ``settings`` that vary, and in it a line for each method.

    ``line`` gives the arguments of a method's line, with its ``x`` and ``y``.
    """
    varying = [name for name in settings if name in table and table[name].nunique(False) > 1]
    groups = list(table.groupby(varying, sort=False, dropna=False)) if varying else [((), table)]
    if len(groups) > MAX_PANELS:
        raise ValueError(f"the study has {len(groups)} settings: choose {MAX_PANELS} at most")
    columns = _columns(len(groups), table[varying[-1]].nunique(False) if varying[1:] else 0)
    panels, methods = _grid(ax, len(groups), columns), list(table[method].unique())
    handles: dict[int, Artist] = {}
    for place, (panel, (values, rows)) in enumerate(zip(panels, groups, strict=True)):
        if band := background(panel, rows):
            handles[-1] = band
        for name, own in rows.groupby(method, sort=False):
            k, options = methods.index(name), line(own)
            look: dict[str, Any] = {
                "color": _COLOURS[k % 7],
                "ls": _DASHES[k % 4],
                "marker": _MARKERS[k % 7],
            }
            x, y = options.pop("x"), options.pop("y")
            (handles[k],) = panel.plot(x, y, label=str(name), ms=4, lw=1.3, **look | options)
        if varying:
            title = "\n".join(map(_setting, varying, values))
            panel.set_title(title, fontsize="small", **style.VERBATIM)
        panel.set_xlabel(labels[0] if place + columns >= len(panels) else "", **style.VERBATIM)
        panel.set_ylabel("" if place % columns else labels[1], **style.VERBATIM)
    style.legend(panels[columns - 1], [handles[k] for k in sorted(handles)], beside=True)
    return panels


def _columns(count: int, last: int) -> int:
    """The last setting runs along each row, if it fits."""
    return last if 2 <= last <= 4 else {1: 1, 2: 2, 4: 2}.get(count, 3 if count <= 9 else 4)


def _setting(name: str, value: object) -> str:
    if name == "resolution" and str(value) == "nan":
        return "not rounded"
    return str(value) if isinstance(value, str) else f"{name} = {value:g}"


def _grid(ax: Axes | None, count: int, columns: int) -> list[Axes]:
    """Several panels take the place of the axes."""
    host, rows = style.axes(ax), -(-count // columns)
    if count == 1:
        return [host]
    figure: Any = host.figure
    if (place := host.get_subplotspec()) is None:
        raise ValueError("ax must be a subplot, since this study needs several panels")
    if ax is None:
        figure.set_size_inches(_WIDTH * columns + _LEGEND, _HEIGHT * rows + 0.4)
    grid, panels = place.subgridspec(rows, columns), list[Any]()
    if ax is None:
        host.remove()
    else:
        host.set_visible(False)
    for k in range(count):
        first = panels[0] if panels else None
        panels.append(figure.add_subplot(grid[k], sharex=first, sharey=first))
        panels[-1].spines[["top", "right"]].set_visible(False)
    return panels
