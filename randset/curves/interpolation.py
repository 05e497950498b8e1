"""The selection rule for curves: log-linear interpolation, after Cui and Hannig (2019).

The cumulative hazard is the shortest path that stays in the band. With right-censored data that
joins the failures by straight lines, which bend only where a censored unit is in the way.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from randset._native import curves as native
from randset._typing import Bools, Floats
from randset.curves.bands import Bands, Block, StepBands
from randset.curves.observations import Observations, just_below


@dataclass(frozen=True, eq=False)
class InterpolatedBands(Bands):
    """One curve of each band where the data bound it on both sides, and the band elsewhere."""

    bands: StepBands

    def check(self) -> None:
        """The bands have checked themselves."""

    @property
    def observations(self) -> Observations:  # type: ignore[override]
        return self.bands.observations

    def __len__(self) -> int:
        return len(self.bands)

    @cached_property
    def _starts_at_origin(self) -> bool:
        """Values below a limit of detection need not be positive, unless the support says so."""
        seen = self.observations
        return seen.origin > -np.inf and max(seen.support[0], seen.lower[0]) > -np.inf

    @cached_property
    def interpolated_span(self) -> tuple[float, float]:
        seen = self.observations
        start = just_below(seen.origin) if self._starts_at_origin else seen.upper.min()
        return (float(start), seen.lower[-1]) if start < seen.lower[-1] else (np.inf, -np.inf)

    @cached_property
    def _coins(self) -> Bools:
        """Three fair coins for each draw: for its start, its end, and its ties."""
        return np.random.default_rng(0).integers(2, size=(3, len(self)), dtype=bool)

    def _deciding_knots(self, times: Floats) -> Floats:
        """A path is pinned at each exact value, so only the knots up to the nearest ones matter."""
        seen, (start, end) = self.observations, self.interpolated_span
        pins = np.concatenate([[start], seen.exact, [end]])
        inside = np.clip(times, start, end)
        earlier = pins[np.searchsorted(pins, inside, side="right") - 1]
        firsts = np.searchsorted(seen.knots, np.maximum(just_below(earlier), start))
        stops = np.searchsorted(seen.knots, pins[np.searchsorted(pins, inside)], side="right")
        size = len(seen.knots) + 1
        depth = np.cumsum(np.bincount(firsts, minlength=size) - np.bincount(stops, minlength=size))
        return seen.knots[depth[:-1] > 0]

    def blocks(self, times: Floats) -> Iterator[Block]:
        start, end = self.interpolated_span
        if start > end:
            yield from self.bands.blocks(times)
            return
        grid = np.unique(np.concatenate([times, self._deciding_knots(times), [start, end]]))
        first, last = np.searchsorted(grid, [start, end])
        span, rows = slice(first, last + 1), np.searchsorted(grid, times)
        # An end that no exact value fixes is at the floor or the ceiling, as a coin says. So is
        # the top of a jump, which tied values show: no path can tell how high it reaches.
        seen = self.observations
        ties = seen.lower[(seen.lower == seen.upper) & (seen.counts > 1)]
        free: tuple[list[int], ...] = (
            [] if self._starts_at_origin or start in seen.exact else [first],
            [last] if seen.upper[-1] > end else [],
            np.flatnonzero(np.isin(grid, ties)).tolist(),
        )
        for draws, floor, ceiling in self.bands.blocks(grid):
            for places, is_high in zip(free, self._coins[:, draws], strict=True):
                floor[places] = np.where(is_high, ceiling[places], floor[places])
            floor[last] = floor[span].max(axis=0)
            native.tighten(grid[span], floor[span], ceiling[span])
            ceiling[span] = floor[span]
            np.minimum(ceiling[:first], floor[first], out=ceiling[:first])
            np.maximum(floor[last:], floor[last], out=floor[last:])
            yield draws, floor[rows], ceiling[rows]
