"""One parameter, stretched over the whole real line."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from randset._typing import Floats
from randset.models.family import MAX_SCALE, Family

#: How far a shape is followed on that line, and how far a location or a scale.
SHAPE_REACH = 25.0
REACH = 600.0


@dataclass(frozen=True)
class Axis:
    """The map from a line to the range (``low``, ``high``); it falls if ``sign`` is negative."""

    name: str
    low: float
    high: float
    centre: float = 0.0
    unit: float = 1.0
    sign: float = 1.0
    straight: bool = False

    @classmethod
    def of(cls, model: Family, name: str, edges: Floats, middle: float) -> Axis:
        """An axis whose zero is of the data's own size."""
        low, high = model.limits[model.names.index(name)]
        spread = float(np.ptp(edges)) or 1.0
        if name == "loc":
            return cls(name, low, high, middle, model.fixed.get("scale", spread))
        if name == "scale":
            unit = abs(middle - model.fixed.get("loc", middle)) or spread
            if len(model.names) > 1 and not 1e10 / MAX_SCALE < unit < MAX_SCALE / 1e10:
                raise ValueError(f"data of size {unit:.0e} are out of range: change their units")
            return cls(name, low, high, unit=unit)
        return cls(name, low, high)

    def value(self, place: Floats) -> Floats:
        """The parameter at a place on the line."""
        place = self.sign * place
        if np.isinf(self.low) and np.isinf(self.high):
            return self.centre + self.unit * (place if self.straight else np.sinh(place))
        if np.isinf(self.high):
            return self.low + self.unit * np.exp(place)
        if np.isinf(self.low):
            return self.high - np.exp(-place)
        return self.low + (self.high - self.low) / (1 + np.exp(-place))

    def place(self, value: Floats) -> Floats:
        """The inverse of `value`."""
        if np.isinf(self.low) and np.isinf(self.high):
            offset = (value - self.centre) / self.unit
            return self.sign * (offset if self.straight else np.arcsinh(offset))
        rise = np.log((value - self.low) / self.unit) if np.isfinite(self.low) else 0.0
        fall = np.log(self.high - value) if np.isfinite(self.high) else 0.0
        return self.sign * np.asarray(rise - fall)

    def out_of_range(self, model: Family) -> ValueError:
        return ValueError(
            f"data put {self.name} of {model.distribution.name} beyond the range in which its CDF "
            "can be computed, as when their spread is too small a share of their size for floats: "
            "fix a parameter, move loc nearer to them, or use LocationScale"
        )

    @property
    def reach(self) -> float:
        return REACH if self.name in ("loc", "scale") else SHAPE_REACH
