"""Model checks, in which each observation is drawn as the interval that it is."""

from __future__ import annotations

from statistics import NormalDist
from typing import TYPE_CHECKING

import numpy as np

from randset._typing import Bools, Floats
from randset.plots import style
from randset.studies.goodness import ModelCheck

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

#: More observations than this are drawn small, and as pixels in a vector file.
_MANY = 300


def quantiles(check: ModelCheck, *, ax: Axes | None = None) -> Axes:
    """Draw the sorted residuals against normal quantiles, within their simulated envelope.

    Parameters
    ----------
    check : ModelCheck
        From `goodness_of_fit`.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default on a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import randset as rs
    >>> from matplotlib.figure import Figure
    >>> check = rs.goodness_of_fit(rs.models.LocationScale(), rs.rounded([1, 2, 2, 4], 1), 19)
    >>> quantiles(check, ax=Figure().add_subplot()).get_xlabel()
    'normal quantile'
    """
    order = np.argsort(_as_check(check).middles, kind="stable")
    places = np.vectorize(NormalDist().inv_cdf)((np.arange(len(order)) + 0.5) / len(order))
    low, high = (np.interp(places, places[check.ranks], side) for side in check.envelope.T)
    ax = style.axes(ax)
    ax.fill_between(places, low, high, color=style.GREY, alpha=0.25, lw=0, label="95% envelope")
    ax.plot(places[[0, -1]], places[[0, -1]], color=style.INK, lw=0.7)
    middles = check.middles[order]
    _intervals(ax, places, check.residuals[order], middles, (middles < low) | (middles > high))
    ax.set_xlabel("normal quantile")
    return ax


def residuals(check: ModelCheck, *, ax: Axes | None = None) -> Axes:
    """Draw the residuals against the fitted values, or against their rows if those are equal.

    The envelope holds all the residuals of about 95% of the simulated data sets.

    Parameters
    ----------
    check : ModelCheck
        From `goodness_of_fit`.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default on a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    varies = np.ptp(_as_check(check).locations) > 0
    low, high = check.envelope[0, 0], check.envelope[-1, 1]
    ax = style.axes(ax)
    ax.axhspan(low, high, color=style.GREY, alpha=0.25, lw=0, label="95% envelope")
    ax.axhline(0, color=style.INK, lw=0.7)
    places = check.locations if varies else check.rows.astype(np.float64)
    is_outside = (check.middles < low) | (check.middles > high)
    _intervals(ax, places, check.residuals, check.middles, is_outside)
    ax.set_xlabel("fitted value" if varies else "row")
    return ax


def effects(table: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """Draw each level's effect with its interval.

    Parameters
    ----------
    table : DataFrame
        From `level_effects`.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default on a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    if not {"factor", "level", "effect", "low", "high", "off"} <= set(
        getattr(table, "columns", ())
    ):
        raise TypeError("table must be one from level_effects")
    ax, places = style.axes(ax), np.arange(len(table))
    colours = np.where(table["off"], style.RED, style.BLUE).tolist()
    ax.axvline(0, color=style.INK, lw=0.7)
    ax.hlines(places, table["low"], table["high"], colors=colours)
    ax.scatter(table["effect"], places, s=16, c=colours, zorder=3)
    labels = [f"{row.factor} {row.level}" for row in table.itertuples()]
    ax.set_yticks(places, labels, fontsize=min(10, 300 / len(table)), **style.VERBATIM)
    ax.set(xlabel="effect", ylim=(len(table) - 0.5, -0.5))
    return ax


def _as_check(check: ModelCheck) -> ModelCheck:
    if not isinstance(check, ModelCheck):
        raise TypeError(f"check must be a result of goodness_of_fit, not {check!r}")
    return check


def _intervals(ax: Axes, places: Floats, ends: Floats, middles: Floats, is_outside: Bools) -> None:
    """A censored observation runs to the edge of the plot."""
    shown = np.append(middles, ends[np.abs(ends) < np.abs(middles).max() + 1])
    bottom, top = ax.get_ylim()
    bottom, top = min(bottom, shown.min() - 0.3), max(top, shown.max() + 0.3)
    is_many, is_open = len(places) > _MANY, np.isinf(ends).any(axis=1)
    for chosen, colour, label in (
        (~is_outside & ~is_open, style.BLUE, "observation"),
        (~is_outside & is_open, style.AMBER, "censored"),
        (is_outside, style.RED, "outside"),
    ):
        if chosen.any():
            x, (low, high) = places[chosen], ends[chosen].clip(bottom, top).T
            ax.vlines(x, low, high, color=colour, lw=1, alpha=0.6, rasterized=is_many)
            size = 1.5 if is_many else 3
            ax.plot(x, middles[chosen], "o", color=colour, ms=size, label=label, rasterized=is_many)
    ax.set(ylim=(bottom, top), ylabel="residual, as a normal score")
    style.legend(ax)
