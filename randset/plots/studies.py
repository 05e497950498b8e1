"""The results of a coverage study."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from randset.plots import style

if TYPE_CHECKING:
    import pandas as pd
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
        The setting on the horizontal axis. Any other that varies gets lines of its own.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default on a new figure.

    Returns
    -------
    matplotlib.axes.Axes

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

    ax = style.axes(ax)
    _draw_band(ax, study, x)
    handles = ax.get_legend_handles_labels()[0]  # listed, or a rule named _x would be left out
    varying = [name for name in _SETTINGS[1:] if name != x and study[name].nunique(False) > 1]
    lines = study.groupby(["rule", *varying], sort=False, dropna=False)
    for index, ((rule, *values), rows) in enumerate(lines):
        settings = [f"{name} = {value}" for name, value in zip(varying, values, strict=True)]
        rows, marker = rows.sort_values(x), "os^vD<>"[index % 7]
        label = ", ".join([str(rule), *settings])
        handles += ax.plot(
            rows[x], rows["coverage"], marker=marker, markersize=4, linewidth=1.2, label=label
        )
    ax.set_xlabel("nominal level" if x == "level" else x)
    ax.set_ylabel("coverage" if parameter is None else f"coverage of {parameter}", **style.VERBATIM)
    if x != "level" and study[x].max() > 20 * study[x].min() > 0:
        ax.set_xscale("log")
    for text in ax.legend(handles=handles, frameon=False, fontsize="small").get_texts():
        text.set(**style.VERBATIM)
    return ax


def _draw_band(ax: Axes, study: pd.DataFrame, x: str) -> None:
    """The band of the row with the fewest replicates, which is the widest."""
    low, high = study[x].min(), study[x].max()
    if x == "level":
        places = np.linspace(max(low - 0.03, 0), min(high + 0.03, 1), 200)
        nominal = [places]
    else:
        places = np.array([low, high] if low < high else [0.9 * low, 1.1 * high])
        nominal = [np.full(2, level) for level in study["level"].unique()]
    for index, level in enumerate(nominal):
        error = _BAND * np.sqrt(level * (1 - level) / study["replicates"].min())
        label = None if index else "Monte Carlo band"
        ends = np.clip([level - error, level + error], 0, 1)
        ax.fill_between(places, *ends, color=style.GREY, alpha=0.25, linewidth=0, label=label)
        ax.plot(places, level, color=style.INK, linewidth=0.7)
