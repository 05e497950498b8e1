"""The picture of ``--plot``: the sets under each assertion, then belief curves."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from randset import plots
from randset._checks import import_extra
from randset._files import replacing
from randset.belief import RandomSet
from randset.curves import RandomCurves
from randset.expressions import Expression, parse_assertion
from randset.sets.regions import as_tree

#: More panels than these cannot be read on one page.
MOST_ASSERTIONS, MOST_CURVES = 4, 8
FORMATS = ("png", "pdf", "svg", "jpg", "jpeg", "eps")


def figure_format(path: str) -> str:
    """The format that ``path`` asks for, once it is known that it can be drawn."""
    import_extra("matplotlib", "plot")
    ending = Path(path).suffix.lower().removeprefix(".")
    if ending not in FORMATS:
        raise ValueError(f"--plot must end in one of .{', .'.join(FORMATS)}, and {path} does not")
    return ending


def draw(
    sets: RandomSet,
    assertions: Sequence[str],
    intervals: Sequence[str],
    path: str,
    sets_for: Callable[[str], RandomSet],
) -> None:
    """``sets_for`` gives the sets that answer an assertion."""
    from matplotlib.figure import Figure  # not pyplot, which would look for a screen

    shown: Sequence[str | None] = assertions[:MOST_ASSERTIONS] or [None]
    curves = [*intervals, *sets.names][:MOST_CURVES]
    count = len(shown) + len(curves)
    columns = 2 if count == 4 else min(count, 3)
    rows = -(-count // columns)
    figure = Figure(figsize=(4.2 * columns, 4 * rows), layout="constrained")
    axes = [figure.add_subplot(rows, columns, place + 1) for place in range(count)]
    for ax in axes:
        ax.spines[["top", "right"]].set_visible(False)
    for assertion, ax in zip(shown, axes, strict=False):
        own = sets_for(assertion) if assertion else sets
        plots.sets(own, *_axes(own.names, assertion), assertion=assertion, ax=ax)
    for expression, ax in zip(curves, axes[len(shown) :], strict=True):
        plots.belief_curves(sets, expression, ax=ax)
    save(figure, path)


def draw_curves(groups: Mapping[str, RandomCurves], level: float, path: str) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 5), layout="constrained")
    ax = figure.add_subplot()
    ax.spines[["top", "right"]].set_visible(False)
    plots.survival_curves(groups.get("", groups), level, ax=ax)
    save(figure, path)


def draw_each(pictures: Sequence[Callable[..., object]], path: str) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(5 * len(pictures), 4.5), layout="constrained")
    for picture, ax in zip(
        pictures, figure.subplots(1, len(pictures), squeeze=False)[0], strict=True
    ):
        ax.spines[["top", "right"]].set_visible(False)
        picture(ax=ax)
    save(figure, path)


def save(figure: Any, path: str) -> None:
    with replacing(path) as file:
        figure.savefig(file, format=figure_format(path), dpi=130)


def _axes(names: Sequence[str], assertion: str | None) -> list[str]:
    """Two parameters to draw, those of the assertion first; three probabilities fit a triangle."""
    if names == ("p0", "p1", "p2"):
        return list(names)
    used: tuple[int, ...] = ()
    if assertion:
        used = Expression(assertion, tuple(names), as_tree(parse_assertion(assertion, names))).used
    chosen = sorted(range(len(names)), key=lambda place: place not in used)[:2]
    return [names[place] for place in sorted(chosen)]
