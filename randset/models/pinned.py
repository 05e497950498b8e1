"""Coordinates for a family in which the noise of chosen values stands in for loc and scale.

In them a support that moves has no walls. The ridge on which a three-parameter Weibull becomes a
Gumbel, with loc and scale running to infinity, is a straight tail of the shape alone.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Self

import numpy as np

from randset._typing import Bools, Floats
from randset.numerics.coordinates import Axis, Coordinates

if TYPE_CHECKING:
    from randset.models.family import Family

#: Where loc lies this many times further from the pins than they are apart, rounding error hides
#: the shape. The family is then within about the inverse of this of its limit, and so is the
#: share of the mass beyond.
MAX_OFFSET = 1e5
#: Beyond this logit some of scipy's quantile functions lose their digits, or raise.
FAR_TAIL = 28.0
_SHAPES_TRIED = 48
#: How nearly the logits must come back from the quantiles.
_ROUND_TRIP = 1e-3


class PinnedCoordinates(Coordinates):
    """The shapes' free coordinates, and then the logit of F at each of the ``pins``.

    There is one pin for a free scale, and a second if loc is free too.
    """

    def __init__(self, family: Family, pins: Floats, axes: Iterable[Axis] | None = None) -> None:
        self._family, self.pins, self._shapes = family, pins, len(family.names) - len(pins)
        shapes = [Axis(low, high) for low, high in family.limits[: self._shapes]]
        super().__init__(axes or shapes + [Axis()] * len(pins))
        self.low, self.high = family.limits.T

    @classmethod
    def at(cls, family: Family, ordered: Floats, counts: Floats) -> tuple[Self, Floats] | None:
        """Coordinates for these distinct values, and starts, if the family allows them.

        A pin is the outermost value on a side where the support can end, and otherwise a quartile.
        """
        if "scale" not in family.names or not family.has_quantiles or len(ordered) < 2:
            return None
        ranks = (counts.cumsum() - counts / 2 + 0.5) / (counts.sum() + 1)
        ends = family.tried_supports
        can_end = np.isfinite(ends).any(axis=1) & (ends != ends[:, :1]).any(axis=1)
        low, high = np.where(can_end, [0, len(ranks) - 1], np.searchsorted(ranks, [0.25, 0.75]))
        chosen = [min(low, len(ranks) - 2), min(max(high, low + 1), len(ranks) - 1)]
        if "loc" in family.fixed:
            if np.nanmin(ends) < family.fixed["loc"] < np.nanmax(ends):
                return None  # F at one value need not move with the scale
            chosen = chosen[:1] if can_end[0] else chosen[1:]
        coordinates = cls(family, ordered[chosen])
        free = np.random.default_rng(0).normal(0, 1.5, (_SHAPES_TRIED, len(family.names)))
        free[:, -len(chosen) :] = np.log(ranks / (1 - ranks))[chosen]
        return coordinates, coordinates.points(free)

    def with_axes(self, axes: Iterable[Axis]) -> PinnedCoordinates:
        return PinnedCoordinates(self._family, self.pins, axes)

    def inside(self, points: Floats) -> Bools:
        if len(self.pins) == 1:
            return super().inside(points)
        is_near = np.abs(points[..., -2] - self.pins[0]) < MAX_OFFSET * np.ptp(self.pins)
        return super().inside(points) & is_near

    def points(self, free: Floats) -> Floats:
        """NaN where scipy's quantiles and its CDF disagree, as they do at absurd shapes."""
        rows = super().points(free)
        points = self.pinned(rows)
        misses = np.abs(self.unpinned(points) - rows)[:, self._shapes :].max(axis=1, initial=0)
        points[~(misses < _ROUND_TRIP)] = np.nan
        return points

    @np.errstate(all="ignore")
    def pinned(self, rows: Floats) -> Floats:
        """The points whose shapes, and logits at the pins, are in ``rows``."""
        shapes, logits = np.hsplit(rows, [self._shapes])
        quantiles = self._family.quantiles(logits.clip(max=FAR_TAIL), self._family.columns(shapes))
        scale = self._scale(quantiles)
        loc = [self.pins[0] - scale * quantiles[:, 0]] * (len(self.pins) - 1)
        return np.column_stack([shapes, *loc, scale])

    @np.errstate(all="ignore")
    def unpinned(self, points: Floats) -> Floats:
        """The inverse of `pinned`."""
        logits = self._family.logits(self.pins, self._family.columns(points))
        return np.c_[points[:, : self._shapes], logits]

    def free(self, points: Floats) -> Floats:
        return super().free(self.unpinned(points))

    @np.errstate(all="ignore")
    def log_slope(self, free: Floats) -> Floats:
        shapes, logits = np.hsplit(super().points(free), [self._shapes])
        standard = self._family.columns(shapes)
        quantiles = self._family.quantiles(logits.clip(max=FAR_TAIL), standard)
        rates = np.log(self._family.rates(quantiles, standard, logits)).sum(axis=1)
        own = (len(self.pins) + 1) * np.log(self._scale(quantiles)) - rates
        own -= np.log(np.abs(self._span(self.pins)))
        return super().log_slope(free) + np.where(np.isfinite(own), own, -np.inf)

    def _scale(self, quantiles: Floats) -> Floats:
        """From the pins' quantiles at a scale of one."""
        return self._span(self.pins) / self._span(quantiles.T)

    def _span(self, values: Floats) -> Floats:
        return values[-1] - self._family.fixed.get("loc", values[0])
