"""The results of a coverage study."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from randset.plots import panels, style

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes

_SETTINGS = ["rule", "parameter", "n", "resolution", "level"]
#: The band holds a correct procedure's coverage with 95% probability.
_BAND = 1.96


def coverage(
    study: pd.DataFrame, parameter: str | None = None, *, x: str = "level", ax: Axes | None = None
) -> Axes:
    """Draw the coverage that a study found, with a line for each rule.

    The grey band is where Monte Carlo error alone would put 95% of the points.

    Parameters
    ----------
    study : DataFrame
        A table from `coverage_study`.
    parameter : str, optional
        The parameter to show. By default all of them.
    x : {"level", "n", "resolution"}, default "level"
        The setting on the horizontal axis. Any other that varies gets panels of its own.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default on a new figure. Several panels take its place.

    Returns
    -------
    matplotlib.axes.Axes
        The first panel.

    Examples
    --------
    >>> import randset as rs
    >>> from matplotlib.figure import Figure
    >>> model = rs.models.Location()
    >>> study = rs.coverage_study(model, {"mu": 0}, 5, 1.0, replicates=5, rng=1, workers=1)
    >>> coverage(study, "mu", ax=Figure().add_subplot()).get_ylabel()
    'coverage of mu'
    """
    if x not in _SETTINGS[2:]:
        raise ValueError(f"x must be 'level', 'n' or 'resolution', not {x!r}")
    for column in [*_SETTINGS, "coverage", "replicates"]:
        if column not in getattr(study, "columns", ()):
            raise ValueError(f"study must be a table from coverage_study, with a {column!r} column")
    if parameter is not None:
        if parameter not in set(study["parameter"]):
            known = ", ".join(study["parameter"].unique())
            raise ValueError(f"parameter {parameter!r} is not in the study, which has {known}")
        study = study[study["parameter"] == parameter]
    study = study[study["replicates"] > 0].dropna(subset=[x])
    if not len(study):
        raise ValueError(f"study has no coverage to draw against {x}")

    def line(rows: pd.DataFrame) -> dict[str, Any]:
        rows = rows.sort_values(x)
        return {"x": rows[x], "y": rows["coverage"]}

    settings = [name for name in ("truth", *_SETTINGS[1:]) if name != x]
    labels = (
        "nominal level" if x == "level" else x,
        "coverage" if parameter is None else f"coverage of {parameter}",
    )
    first = panels.draw(study, "rule", settings, partial(_draw_band, x=x), line, labels, ax)[0]
    if x != "level" and study[x].max() > 20 * study[x].min() > 0:
        first.set_xscale("log")
    return first


def _draw_band(ax: Axes, study: pd.DataFrame, x: str) -> Artist:
    """The band of the row with the fewest replicates, which is the widest."""
    low, high = study[x].min(), study[x].max()
    if x == "level":
        places = np.linspace(max(low - 0.03, 0), min(high + 0.03, 1), 200)
        level = places
    else:
        places = np.array([low, high] if low < high else [0.9 * low, 1.1 * high])
        level = np.full(2, study["level"].iloc[0])
    error = _BAND * np.sqrt(level * (1 - level) / study["replicates"].min())
    ax.plot(places, level, color=style.INK, linewidth=0.7)
    low, high = np.clip([level - error, level + error], 0, 1)
    return ax.fill_between(
        places, low, high, color=style.GREY, alpha=0.25, lw=0, label="Monte Carlo band"
    )
