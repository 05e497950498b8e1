"""Pictures of random sets and of studies. Each function draws on ``ax``, or on a new figure, and
returns the axes. They need matplotlib, from the ``plot`` extra.
"""

from randset.plots.budget import pinching
from randset.plots.checks import effects, quantiles, residuals
from randset.plots.curves import belief_curves, contour
from randset.plots.fitted import curve
from randset.plots.focal_sets import selection, sets
from randset.plots.studies import coverage
from randset.plots.survival import survival_curves
from randset.plots.validity import power, validity

__all__ = [
    "belief_curves",
    "contour",
    "coverage",
    "curve",
    "effects",
    "pinching",
    "power",
    "quantiles",
    "residuals",
    "selection",
    "sets",
    "survival_curves",
    "validity",
]
