"""Changes of variable that take the limits off parameters."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from randset._typing import Bools, Floats


@dataclass(frozen=True)
class Axis:
    """A map from the whole line onto (``low``, ``high``), which falls if ``sign`` is negative.

    It is exp beside one limit and the logistic function between two. With no limit it is
    straight, or, if ``stretched``, sinh, which shortens a power-law tail.
    """

    low: float = -np.inf
    high: float = np.inf
    centre: float = 0.0
    unit: float = 1.0
    sign: float = 1.0
    stretched: bool = False

    @property
    def limit_count(self) -> int:
        return int(self.low > -np.inf) + int(self.high < np.inf)

    def value(self, free: Floats) -> Floats:
        """The parameter at a place on the line."""
        free = self.sign * free
        if not self.limit_count:
            return self.centre + self.unit * (np.sinh(free) if self.stretched else free)
        if self.high == np.inf:
            return self.low + self.unit * np.exp(free)
        if self.low == -np.inf:
            return self.high - self.unit * np.exp(-free)
        return self.low + (self.high - self.low) / (1 + np.exp(-free))

    def text(self, free: str) -> str:
        """`value` as an expression in the name ``free``."""
        low, high, centre, unit = map(float, (self.low, self.high, self.centre, self.unit))
        free = f"({float(self.sign)}*{free})"
        if not self.limit_count:
            return f"{centre} + {unit}*{'sinh' if self.stretched else ''}{free}"
        if self.limit_count == 2:
            return f"{low} + {high - low}*expit{free}"
        return f"{low} + {unit}*exp{free}" if high == np.inf else f"{high} - {unit}*exp(-{free})"

    def free(self, value: Floats) -> Floats:
        """The inverse of `value`; not finite outside the limits."""
        if not self.limit_count:
            offset = (value - self.centre) / self.unit
            return self.sign * (np.arcsinh(offset) if self.stretched else offset)
        rise = np.log((value - self.low) / self.unit) if self.low > -np.inf else 0.0
        fall = np.log((self.high - value) / self.unit) if self.high < np.inf else 0.0
        return self.sign * np.asarray(rise - fall)

    def log_slope(self, free: Floats) -> Floats:
        """log |d value / d free|."""
        if self.limit_count == 2:
            return np.log(self.high - self.low) - np.logaddexp(0, free) - np.logaddexp(0, -free)
        if self.limit_count:
            return np.log(self.unit) + (self.sign if self.high == np.inf else -self.sign) * free
        if self.stretched:
            return np.log(self.unit / 2) + np.logaddexp(free, -free)
        return np.full_like(free, np.log(self.unit))


class Coordinates:
    """An `Axis` for each parameter. Points and their free coordinates are (m, p)."""

    def __init__(self, axes: Iterable[Axis]) -> None:
        self.axes = tuple(axes)
        self.low, self.high = np.array([(axis.low, axis.high) for axis in self.axes], float).T
        self.limit_counts = np.array([axis.limit_count for axis in self.axes])
        #: Which free coordinates are, far out, logarithms.
        self.logarithmic = (self.limit_counts > 0) | [axis.stretched for axis in self.axes]

    @classmethod
    def within(cls, limits: Floats) -> Coordinates:
        """For a (low, high) row for each parameter."""
        return cls(Axis(low, high) for low, high in limits)

    def with_axes(self, axes: Iterable[Axis]) -> Coordinates:
        return Coordinates(axes)

    def inside(self, points: Floats) -> Bools:
        return np.asarray(((points > self.low) & (points < self.high)).all(axis=-1))

    def room(self, points: Floats) -> Floats:
        """Each parameter's distance from its nearer limit."""
        return np.minimum(points - self.low, self.high - points)

    def points(self, free: Floats) -> Floats:
        return self._by_axis("value", free)

    def free(self, points: Floats) -> Floats:
        return self._by_axis("free", points)

    def log_slopes(self, free: Floats) -> Floats:
        """Each axis's own `Axis.log_slope`."""
        return self._by_axis("log_slope", free)

    def log_slope(self, free: Floats) -> Floats:
        """log |det(d points / d free)|."""
        return self.log_slopes(free).sum(axis=-1)

    def _by_axis(self, method: str, rows: Floats) -> Floats:
        result = np.empty(rows.shape)
        with np.errstate(all="ignore"):
            for index, axis in enumerate(self.axes):
                result[..., index] = getattr(axis, method)(rows[..., index])
        return result
