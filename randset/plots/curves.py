"""Belief and plausibility as functions."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from randset._checks import as_integer
from randset._typing import Floats
from randset.belief import RandomSet
from randset.plots import style
from randset.plots.view import View, grid
from randset.sets import Polyhedral

if TYPE_CHECKING:
    from matplotlib.axes import Axes

#: The most grid points along one axis of a contour plot.
MAX_POINTS = 2000
#: Curves are drawn through every step of up to this many sets.
_FEW_SETS = 2000
#: About the most polygons that stand for curved sets in a contour plot.
_POLYGONS = 300_000
#: A step rises over this share of the window, which is far less than a pixel.
_STEP_WIDTH = 1e-6


def belief_curves(
    random_set: RandomSet,
    expression: str | None = None,
    *,
    window: ArrayLike | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the belief and the plausibility of ``expression <= x``, and the gap between them.

    Parameters
    ----------
    random_set : RandomSet
        The sets.
    expression : str, optional
        A parameter or an expression. Sets of one parameter need none.
    window : tuple, optional
        ``(low, high)``. By default it holds most of the sets.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default on a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import randset as rs
    >>> from matplotlib.figure import Figure
    >>> fit = rs.sample(rs.models.LocationScale(), rs.rounded([1, 2, 2, 4], 1), 400, rng=1)
    >>> belief_curves(fit, "mu + 2*sigma", ax=Figure().add_subplot()).get_xlabel()
    'mu + 2*sigma'
    """
    view = View.of(random_set, () if expression is None else (expression,))
    if len(view.labels) != 1:
        raise ValueError(f"expression is needed, such as one of {', '.join(view.labels)}")
    limits = view.window(view.shadow, window)
    x = _steps(view.shadow, limits, 800)
    belief, plausibility = view.shadow.cdf(view.shadow.names[0], x)
    ax = style.axes(ax)
    ax.plot(x, plausibility, color=style.RED, label="plausibility")
    ax.fill_between(
        x, belief, plausibility, color=style.AMBER, alpha=0.35, lw=0, label="don't know"
    )
    ax.plot(x, belief, color=style.BLUE, label="belief")
    view.label(ax, limits)
    ax.set_ylim(-0.02, 1.02)
    ax.set_ylabel(f"{view.labels[0]} at most this", **style.VERBATIM)
    style.legend(ax)
    return ax


def contour(
    random_set: RandomSet,
    *names: str,
    points: int = 150,
    window: ArrayLike | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw each value's plausibility.

    Parameters
    ----------
    random_set : RandomSet
        The sets.
    *names : str
        One or two parameters or expressions, or three probabilities that sum to one, which give a
        triangle. By default all the parameters.
    points : int, default 150
        The number of values along each axis.
    window : tuple, optional
        ``(low, high)`` or ``(x0, y0, x1, y1)``. By default it holds most of the sets.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default on a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import randset as rs
    >>> from matplotlib.figure import Figure
    >>> fit = rs.sample(rs.models.LocationScale(), rs.rounded([1, 2, 2, 4], 1), 400, rng=1)
    >>> contour(fit, "mu", ax=Figure().add_subplot()).get_ylabel()
    'plausibility'
    """
    points = as_integer(points, "points", least=2, most=MAX_POINTS)
    view = View.of(random_set, names)
    limits = view.window(view.shadow, window)
    if len(limits) == 1:
        x = _steps(view.shadow, limits, points)
        values = np.asarray(view.shadow.contour(x[:, None]))
        ax = style.axes(ax)
        ax.fill_between(x, values, color=style.BLUE, alpha=0.2, linewidth=0)
        ax.plot(x, values, color=style.BLUE)
        ax.set(ylim=(0, None), ylabel="plausibility")
    else:
        x, y = grid(limits, points)
        places = np.column_stack([x.ravel(), y.ravel()])
        evidence = random_set.evidence if set(view.labels) <= set(random_set.names) else None
        found = evidence.project(view.labels).contour(view.from_page(places)) if evidence else None
        values = np.asarray(
            _for_grid(view.shadow, limits, points).contour(places) if found is None else found
        )
        ax = style.axes(ax)
        shades, top = values.reshape(x.shape), values.max() or 1
        image = ax.pcolormesh(x, y, shades, cmap=style.shades(), vmin=0, vmax=top)
        image.set_rasterized(True)
        ax.figure.colorbar(image, ax=ax, label="plausibility", shrink=0.8)
    view.label(ax, limits)
    return ax


def _for_grid(shadow: RandomSet, window: Floats, points: int) -> RandomSet:
    """Curved sets as polygons within half a step of the grid, and fewer sets if those are many.

    Only large sets need many polygons, and a few of those give a smooth picture.
    """
    if shadow.closures.polyhedra is not None:
        return shadow

    def drawn(sets: RandomSet) -> RandomSet:
        cover = sets.focal_sets.outer_cover("a plot in the plane", window, 0.5 / points)
        return sets.derive(Polyhedral(cover))

    trial = shadow.resample(30, rng=0)
    affordable = _POLYGONS * len(trial) // (len(drawn(trial).batch.pieces) + 1)
    return drawn(shadow if len(shadow) <= affordable else shadow.resample(affordable, rng=0))


def _steps(shadow: RandomSet, window: Floats, points: int) -> Floats:
    """An even grid, with points just beside each end of a few sets, so that steps are upright."""
    x = grid(window, points)[0]
    if len(shadow) > _FEW_SETS:
        return x
    ends = shadow.bounds(shadow.names[0]).ravel()
    ends = ends[(x[0] < ends) & (ends < x[-1])]
    return np.union1d(x, ends[:, None] + _STEP_WIDTH * (x[-1] - x[0]) * np.array([-1, 1]))
