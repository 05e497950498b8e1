"""The sets themselves, and the points that a rule selects from them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from randset._checks import as_integer
from randset._typing import Floats, Ints, Seed
from randset.assertions import INSIDE, OUTSIDE, Assertion, Region, holds, parse_assertion
from randset.belief import RandomSet
from randset.geometry import Batch, to_shapely
from randset.plots import style
from randset.plots.view import View, grid
from randset.rules import DEFAULT, RuleLike

if TYPE_CHECKING:
    import shapely
    from matplotlib.axes import Axes

_VERDICTS = {"inside": style.BLUE, "don't know": style.AMBER, "outside": style.RED}
#: How closely curved sides are followed, as a share of the window.
_PIXEL = 2e-3


def sets(
    random_set: RandomSet,
    *names: str,
    assertion: str | shapely.Geometry | None = None,
    on: Sequence[str] | None = None,
    count: int = 300,
    window: ArrayLike | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the sets themselves. Those that are unbounded run off the edge.

    Parameters
    ----------
    random_set : RandomSet
        The sets.
    *names : str
        One or two parameters or expressions, or three probabilities that sum to one, which give a
        triangle. By default all the parameters.
    assertion : str or shapely geometry, optional
        Colours each set by whether it lies inside, outside or across it. The legend then gives the
        masses of all the sets.
    on : list of str, optional
        The two parameters in whose plane a geometry lies. By default those on the axes.
    count : int, default 300
        The most sets to draw.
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
    >>> sets(fit, assertion="mu > 2", ax=Figure().add_subplot()).get_ylabel()
    'sigma'
    """
    shown, weights = _thinned(random_set, count)
    view = View.of(shown, names)
    colours, legend, parsed = np.full(len(shown), style.BLUE), [], None
    if assertion is not None:
        if on is None and not isinstance(assertion, str) and len(view.labels) == 2:
            on = view.labels
        parsed = parse_assertion(assertion, shown.names, on=on)
        verdicts = shown.focal_sets.decide(parsed)
        colours[verdicts != INSIDE], colours[verdicts == OUTSIDE] = style.AMBER, style.RED
        masses = random_set.masses(assertion, on=on)
        shares = masses.belief, masses.dont_know, masses.disbelief
        legend = [f"{word}  {share:.3f}" for word, share in zip(_VERDICTS, shares, strict=True)]
    limits = view.window(view.shadow, window)
    ax = _draw(view, weights, colours, limits, ax)[0]
    if parsed is not None:
        from matplotlib.patches import Patch

        _draw_boundary(ax, view, parsed, limits)
        handles = [Patch(color=colour, alpha=0.8) for colour in _VERDICTS.values()]
        title = assertion if isinstance(assertion, str) else ""
        key = style.legend(ax, handles, legend)
        key.set_title(title)
        key.get_title().set(size="small", weight="bold", **style.VERBATIM)
    return ax


def selection(
    random_set: RandomSet,
    *names: str,
    rule: RuleLike = DEFAULT,
    rng: Seed = None,
    count: int = 100,
    window: ArrayLike | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the sets, each with the point that ``rule`` selects from it.

    A point at infinity is marked by a cross at the edge of the window.

    Parameters
    ----------
    random_set : RandomSet
        The sets.
    *names : str
        One or two parameters or expressions, or three probabilities that sum to one, which give a
        triangle. By default all the parameters.
    rule : str or Rule, default "max_dispersion"
        The rule, as in `RandomSet.select`.
    rng : int or numpy.random.Generator, optional
        The source of a random rule's choices.
    count : int, default 100
        The most sets to draw.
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
    >>> selection(fit, rule="centroid", ax=Figure().add_subplot()).get_xlabel()
    'mu'
    """
    shown, weights = _thinned(random_set, count)
    view = View.of(shown, names)
    points = view.to_page(shown.select(*view.labels, rule=rule, rng=rng))
    limits = view.window(view.shadow, window)
    ax, heights = _draw(view, weights, np.full(len(shown), style.GREY), limits, ax)
    finite = np.isfinite(points).all(axis=1)
    points = np.where(np.isinf(points), points.clip(*limits.T), points)
    if points.shape[1] == 1:
        points = np.column_stack([points, heights])
    x, y = points.T
    ax.scatter(x[finite], y[finite], s=12, color=style.RED, linewidths=0, zorder=3)
    if not finite.all():
        ax.scatter(x[~finite], y[~finite], 16, style.RED, marker="x", zorder=3, clip_on=False)
    return ax


def _thinned(random_set: RandomSet, count: int) -> tuple[RandomSet, Floats]:
    """Sets at even steps of cumulative weight, and the weight that each stands for."""
    count = as_integer(count, "count")
    if not isinstance(random_set, RandomSet):
        raise TypeError(f"random_set must be a RandomSet, not {type(random_set).__name__}")
    whole = random_set.normalize()
    if len(whole) <= count:
        return whole, whole.weights
    steps = np.searchsorted(np.cumsum(whole.weights), (np.arange(count) + 0.5) / count)
    rows, repeats = np.unique(steps, return_counts=True)
    return whole[rows], repeats / count


def _draw(
    view: View, weights: Floats, colours: np.ndarray, window: Floats, ax: Axes | None
) -> tuple[Axes, Floats]:
    """The axes, and in one dimension the height at which each set is drawn."""
    ax, heights = style.axes(ax), np.zeros(len(weights))
    if len(window) == 1:
        heights = _draw_intervals(ax, view.shadow, weights, colours, window[0])
    else:
        batch = view.shadow.closures.outer_cover(
            "a plot in the plane", _beyond(window, 0.05), _PIXEL
        )
        _draw_regions(ax, batch, weights, colours, window)
    view.label(ax, window)
    return ax, heights


def _draw_intervals(
    ax: Axes, shadow: RandomSet, weights: Floats, colours: np.ndarray, window: Floats
) -> Floats:
    """A stack in which each set is as tall as its weight."""
    from matplotlib.collections import PolyCollection

    ends = shadow.bounds(shadow.names[0])
    order = np.argsort(ends.clip(*_beyond(window)).sum(axis=1), kind="stable")
    heights = np.empty(len(weights))
    heights[order] = np.cumsum(weights[order]) - weights[order] / 2
    owners: Ints = np.arange(len(weights))
    if (batch := shadow.closures.polyhedra) is not None:
        ends, owners = batch.pieces.box()[:, 0], batch.owners
    x = ends.clip(*_beyond(window))[:, [0, 1, 1, 0]]
    y = heights[owners, None] + 0.42 * weights[owners, None] * np.array([-1, -1, 1, 1])
    bars = PolyCollection(list(np.stack([x, y], axis=-1)), color=colours[owners], linewidth=0.5)
    ax.add_collection(bars, autolim=False)
    ax.set(ylim=(-0.01, 1.01), ylabel="cumulative weight")
    return heights


def _beyond(window: Floats, share: float = 1.0) -> Floats:
    """A wider window, so that the cut ends of unbounded sets are out of sight."""
    return window + np.diff(window) * [-share, share]


def _draw_regions(
    ax: Axes, batch: Batch, weights: Floats, colours: np.ndarray, window: Floats
) -> None:
    import shapely
    from matplotlib.collections import PathCollection
    from matplotlib.colors import to_rgba_array
    from matplotlib.path import Path

    shapes = to_shapely(batch, clip=_beyond(window).T.ravel())
    parts, owners = shapely.get_parts(shapely.orient_polygons(shapes), return_index=True)
    visible = ~shapely.is_empty(parts)
    parts, owners = parts[visible], owners[visible]
    # Layers deepen with the weight that they share, so that a crowd of large sets stays legible.
    areas = shapely.area(shapes) / np.diff(window).prod()
    depth = 1 + 4 * np.minimum(areas, 0.25).sum()
    strength = (weights / weights.max())[owners]
    faces = to_rgba_array(colours[owners], (0.6 / depth * strength).clip(0.01, 0.6))
    edges = to_rgba_array(colours[owners], np.clip(2 / np.sqrt(depth), 0.3, 0.9))
    has_area = shapely.get_dimensions(parts) == 2
    faces[~has_area] = 0
    outlines = [shapely.get_rings(p) if s else [p] for p, s in zip(parts, has_area, strict=True)]
    paths = [
        Path.make_compound_path(*(Path(shapely.get_coordinates(ring)) for ring in rings))
        for rings in outlines
    ]
    widths = np.where(has_area, 0.7, 1.5)
    regions = PathCollection(paths, facecolors=faces, edgecolors=edges, linewidths=widths)
    ax.add_collection(regions, autolim=False)

    bounds = shapely.bounds(parts).reshape(-1, 2, 2)
    too_small = ((bounds[:, 1] - bounds[:, 0]) < 0.004 * np.diff(window).T).all(axis=1)
    if too_small.any():
        x, y = bounds[too_small].mean(axis=1).T
        ax.scatter(x, y, s=7, c=colours[owners[too_small]], linewidths=0)


def _draw_boundary(ax: Axes, view: View, assertion: Assertion | Region, window: Floats) -> None:
    """The assertion's edge, if the parameters on the page settle whether it holds."""
    try:
        assertion = parse_assertion(assertion, view.labels)
    except ValueError:
        return
    mesh = grid(window, 2000 if len(window) == 1 else 700)
    values = view.from_page(np.column_stack([axis.ravel() for axis in mesh]))
    truth = holds(assertion, values).reshape(mesh[0].shape)
    if len(window) == 1:
        for step in np.flatnonzero(np.diff(truth)):
            ax.axvline(mesh[0][step : step + 2].mean(), color=style.INK, linewidth=1.2)
    elif truth.any() and not truth.all():
        outside = view.is_triangle & (values < 0).any(axis=1).reshape(truth.shape)
        levels = np.ma.array(truth * 1.0, mask=outside)
        ax.contour(*mesh, levels, [0.5], colors=style.INK, linewidths=1.2)
