"""Colours that stay apart for colour-blind readers, and plain axes."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from randset._checks import import_extra

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.colors import Colormap

BLUE, RED, AMBER, GREY, INK = "#1f78b4", "#d1495b", "#edae49", "#8d99a6", "#26313b"
#: For any text that holds a user's names, in which $ and _ are ordinary characters.
VERBATIM: dict[str, Any] = {"parse_math": False, "usetex": False}


def axes(ax: Axes | None) -> Axes:
    """The caller's axes, or those of a new figure."""
    if ax is not None:
        return ax
    _, new = import_extra("matplotlib.pyplot", "plot").subplots(layout="constrained")
    new.spines[["top", "right"]].set_visible(False)
    return new


def shades() -> Colormap:
    """From white, so that what is impossible is blank."""
    from matplotlib.colors import LinearSegmentedColormap

    return LinearSegmentedColormap.from_list("plausibility", ["white", "#8cc0e2", BLUE, "#0b2f55"])
