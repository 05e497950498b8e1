"""How a mass function shows itself in a terminal and in a notebook."""

from html import escape

import numpy as np

from randset.finite.frame import Frame, show
from randset.finite.subsets import Subsets

_SHOWN = 12


def as_text(frame: Frame, sets: Subsets, conflict: float) -> str:
    rows = (f"  {mass:<11.6g} {labels}" for labels, mass in _rows(frame, sets))
    return "\n".join([_title(frame, sets, conflict), *rows])


def as_html(frame: Frame, sets: Subsets, conflict: float) -> str:
    body = "".join(
        f"<tr><td>{escape(labels)}</td><td>{mass:.6g}</td></tr>"
        for labels, mass in _rows(frame, sets)
    )
    return (
        f"<table><caption>{escape(_title(frame, sets, conflict))}</caption>"
        f"<thead><tr><th>focal set</th><th>mass</th></tr></thead><tbody>{body}</tbody></table>"
    )


def _title(frame: Frame, sets: Subsets, conflict: float) -> str:
    title = f"MassFunction on {show(frame.labels)}: {len(sets):,} focal set{'s' * (len(sets) > 1)}"
    return f"{title}; conflict {conflict:.4g}" if conflict else title


def _rows(frame: Frame, sets: Subsets) -> list[tuple[str, float]]:
    heaviest, rest = map(sets.take, np.split(sets.by_weight(), [_SHOWN]))
    rows = list(zip(map(show, frame.decode(heaviest)), heaviest.weights.tolist(), strict=True))
    return [*rows, (f"{len(rest):,} more", rest.weights.sum())] if len(rest) else rows
