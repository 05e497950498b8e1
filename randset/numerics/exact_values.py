"""An exact value is sampled as a cell so narrow that its width cannot show in the answer."""

from __future__ import annotations

from randset._typing import Floats

#: The width, as a share of the data's spread, where only the density in the cell matters.
EXACT_WIDTH = 1e-9
#: The same where a sampler must tell the cell's two edges apart through its own rounding error.
RESOLVED_WIDTH = 1e-5


def stand_in_widths(spread: float, relative: Floats, *, resolved: bool = False) -> Floats:
    """Widths for exact values, in the proportions ``relative`` (the weights of Theorem 1)."""
    return (RESOLVED_WIDTH if resolved else EXACT_WIDTH) * spread * relative / relative.max()
