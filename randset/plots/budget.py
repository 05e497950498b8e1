"""What each input adds to an output."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from randset.plots import style

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

_BARS = {"spread_share": ("spread", style.BLUE), "dont_know_share": ("don't know", style.AMBER)}


def pinching(table: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """Draw the shares of the output's spread and don't-know that pinching each input removes.

    Parameters
    ----------
    table : pandas.DataFrame
        The result of `randset.pinching`.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default on a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import randset as rs
    >>> from matplotlib.figure import Figure
    >>> box = rs.RandomSet.from_boxes([[[0, 3], [0, 1]]], names=["a", "b"])
    >>> pinching(rs.pinching("a + b", box), ax=Figure().add_subplot()).get_xlabel()
    'share removed from y by pinching the input'
    """
    if not set(_BARS) <= set(getattr(table, "columns", ())):
        raise TypeError("table must be the result of randset.pinching")
    inputs = table.iloc[:-1].sort_values("spread_share")
    ax, places = style.axes(ax), np.arange(len(inputs))
    for offset, (column, (label, colour)) in zip((0.2, -0.2), _BARS.items(), strict=True):
        bars = ax.barh(places + offset, inputs[column], 0.38, color=colour, label=label)
        labels = [
            f"{round(100 * share)}%" if np.isfinite(share) else "" for share in inputs[column]
        ]
        ax.bar_label(bars, labels, padding=3, color=style.INK, fontsize="small")
    ax.set_yticks(places, inputs.index, **style.VERBATIM)
    ax.xaxis.set_major_formatter("{x:.0%}")
    ax.margins(x=0.1)
    ax.set_xlabel(f"share removed from {table.index[-1]} by pinching the input", **style.VERBATIM)
    style.legend(ax)
    return ax
