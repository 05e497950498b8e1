"""Parameters in which a family's limit is an ordinary boundary, and its sets are nearly flat.

As a Weibull's c grows, loc and scale run to infinity together, and it becomes a Gumbel. In
(1 / c, loc + scale, scale / c) that limit is the face on which the first is zero.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from randset._typing import Floats
from randset.models.family import Family

#: (k, w, s) for shape = ξ^k, scale = σ ξ^w and loc = μ - s σ / ξ, where the limit is at ξ = 0.
_LIMITS = {
    **dict.fromkeys(
        ("weibull_min", "invweibull", "fisk", "loglaplace", "pareto", "powerlaw"), (-1, -1, 1)
    ),
    **dict.fromkeys(("lognorm", "fatiguelife"), (1, -1, 1)),
    **dict.fromkeys(("gamma", "chi2"), (-2, 1, 1)),
    "weibull_max": (-1, -1, -1),
    "chi": (-2, 0, 1),
    "nakagami": (-2, -1, 1),
    "invgamma": (-2, -3, 1),
    "invgauss": (2, -3, 1),
    "lomax": (-1, -1, 0),
    "t": (-1, 0, 0),
}
#: scipy is asked about no smaller ξ. The family is then this near to its limit.
LEAST_XI = 1e-5


@dataclass(frozen=True)
class Parametrisation:
    """The family's own parameters if ``powers`` is None; otherwise (ξ, μ, σ) in their places."""

    family: Family
    powers: tuple[int, int, int] | None = None

    @classmethod
    def flattest(cls, family: Family) -> Parametrisation:
        powers, fixed = _LIMITS.get(family.scipy_name or ""), family.fixed
        if powers is None or family.names[0] in ("loc", "scale"):
            return cls(family)
        is_blocked = (powers[1] and "scale" in fixed) or (powers[2] and "loc" in fixed)
        return cls(family, None if is_blocked else powers)

    def to_family(self, points: Floats) -> Floats:
        if self.powers is None:
            return points
        (k, w, s), natural = self.powers, points.copy()
        xi = np.maximum(points[:, 0], LEAST_XI)
        natural[:, 0] = xi**k
        natural[:, -1] *= xi**w
        if s:
            natural[:, 1] -= s * points[:, -1] / xi
        return natural

    def from_family(self, natural: Floats) -> Floats:
        if self.powers is None:
            return natural
        (k, w, s), points = self.powers, natural.copy()
        points[:, 0] = xi = natural[:, 0] ** (1 / k)
        points[:, -1] /= xi**w
        if s:
            points[:, 1] += s * points[:, -1] / xi
        return points

    def log_slope(self, points: Floats) -> Floats:
        """log |det| of `to_family`, up to a constant."""
        k, w, _ = self.powers or (1, 0, 0)
        return (k - 1 + w) * np.log(np.maximum(points[:, 0], LEAST_XI))

    def texts(self) -> dict[str, str]:
        """`to_family` as expressions."""
        texts, shape = {name: name for name in self.family.names}, self.family.names[0]
        k, w, s = self.powers or (1, 0, 0)
        texts[shape] = f"{shape}**{k}"
        if w:
            texts["scale"] = f"scale * {shape}**{w}"
        if s:
            texts["loc"] = f"loc - {s} * scale / {shape}"
        return texts
