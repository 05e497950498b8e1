"""Free coordinates for parameters that have limits."""

from __future__ import annotations

import numpy as np
import scipy

from randset._typing import Bools, Floats


class Chart:
    """Maps all of space onto an open box: by exp beside one limit, and by expit between two."""

    def __init__(self, limits: Floats) -> None:
        self.low, self.high = np.asarray(limits, dtype=np.float64).T
        has_low, has_high = np.isfinite(self.low), np.isfinite(self.high)
        self.two_sided, self.one_sided = has_low & has_high, has_low ^ has_high
        self.limited = has_low | has_high
        self._end = np.where(has_low, self.low, self.high)[self.one_sided]
        self._sign = np.where(has_low, 1.0, -1.0)[self.one_sided]
        self._start = self.low[self.two_sided]
        self._span = (self.high - self.low)[self.two_sided]

    def inside(self, points: Floats) -> Bools:
        return np.asarray(((points > self.low) & (points < self.high)).all(axis=-1))

    def room(self, points: Floats) -> Floats:
        """Each coordinate's distance from its nearer limit."""
        return np.minimum(points - self.low, self.high - points)

    def points(self, free: Floats) -> Floats:
        points = free.copy()
        with np.errstate(over="ignore"):
            points[:, self.one_sided] = self._end + self._sign * np.exp(free[:, self.one_sided])
        points[:, self.two_sided] = self._start + self._span * scipy.special.expit(
            free[:, self.two_sided]
        )
        return points

    def free(self, points: Floats) -> Floats:
        """The inverse of `points`; not finite outside the box."""
        free = points.copy()
        with np.errstate(all="ignore"):
            free[:, self.one_sided] = np.log(self._sign * (points[:, self.one_sided] - self._end))
            share = (points[:, self.two_sided] - self._start) / self._span
        free[:, self.two_sided] = scipy.special.logit(share)
        return free

    def log_slope(self, free: Floats) -> Floats:
        """log |d points / d free|."""
        between = free[:, self.two_sided]
        logistic = (
            scipy.special.log_expit(between)
            + scipy.special.log_expit(-between)
            + np.log(self._span)
        )
        return free[:, self.one_sided].sum(axis=1) + logistic.sum(axis=1)


class StretchedChart(Chart):
    """Also centre + scale × sinh in some unlimited coordinates, which tames power-law tails."""

    def __init__(self, chart: Chart, stretched: Bools, centre: Floats, scale: Floats) -> None:
        super().__init__(np.c_[chart.low, chart.high])
        self.limited = self.limited | stretched
        self._stretched, self._centre, self._scale = stretched, centre[stretched], scale[stretched]

    def points(self, free: Floats) -> Floats:
        points = super().points(free)
        with np.errstate(over="ignore"):
            points[:, self._stretched] = self._centre + self._scale * np.sinh(
                free[:, self._stretched]
            )
        return points

    def free(self, points: Floats) -> Floats:
        free = super().free(points)
        free[:, self._stretched] = np.arcsinh(
            (points[:, self._stretched] - self._centre) / self._scale
        )
        return free

    def log_stretch(self, free: Floats) -> Floats:
        """The log of each coordinate's slope, against the plain chart's."""
        logs, along = np.zeros_like(free), free[:, self._stretched]
        logs[:, self._stretched] = np.log(self._scale / 2) + np.logaddexp(along, -along)
        return logs

    def log_slope(self, free: Floats) -> Floats:
        return super().log_slope(free) + self.log_stretch(free).sum(axis=1)
