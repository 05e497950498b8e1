"""The limit of Theorem 1 for a user's own equation."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from randset.belief import RandomSet
from randset.data import as_intervals
from randset.models.structural import Structural
from randset.samplers.limit.points import draw_points
from randset.samplers.limit.structural import StructuralEquation
from randset.samplers.run import Run


def draw(model: Structural, data: Any, run: Run) -> RandomSet:
    # One thread, because the user's function need not be safe in several.
    return draw_points(StructuralEquation(model, as_intervals(data)), replace(run, workers=1))


def reject(model: Structural, data: Any, run: Run) -> RandomSet:
    raise ValueError(
        "method='rejection' cannot serve Structural: fresh noise gives exact values with "
        "probability zero. Use method='auto', which draws their limit"
    )
