"""Families that are location and scale models, of the values or of their logarithms."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

from randset.models.linear import Linear, Location, LocationScale

if TYPE_CHECKING:
    from scipy.stats import rv_continuous

    from randset.belief import RandomSet

#: The compiled error law of each scipy family that has one.
_COMPILED = {"norm": "normal"} | {
    name: name for name in ("logistic", "laplace", "cauchy", "gumbel_l", "gumbel_r")
}


class Equivalent(NamedTuple):
    """A linear ``model`` of the values less ``origin``, and each side's parameters as text in the
    other's."""

    model: Linear
    origin: float
    to_family: dict[str, str]
    from_family: dict[str, str]

    def moved(self, values: RandomSet) -> RandomSet:
        """Sets of the linear model's values, as the family's."""
        if not self.origin:
            return values
        return values.map({name: f"{name} + {self.origin}" for name in values.names})


def equivalent_of(
    distribution: rv_continuous,
    name: str | None,
    names: tuple[str, ...],
    fixed: Mapping[str, float],
) -> Equivalent | None:
    """The family that scipy calls ``name``, as a linear model, if its free ``names`` allow."""
    from scipy import stats

    if names in (("loc",), ("loc", "scale")) and name != "vonmises":
        shapes = {key: value for key, value in fixed.items() if key != "scale"}
        law = _COMPILED.get(str(name)) or distribution(**shapes)
        model = Location(law, fixed["scale"]) if "scale" in fixed else LocationScale(law)
        pairs = list(zip(names, model.names, strict=True))
        return Equivalent(model, 0.0, dict(pairs), {theirs: ours for ours, theirs in pairs})
    law_of_logarithm = {
        "lognorm": lambda: "normal",
        "weibull_min": lambda: "gumbel_l",
        "invweibull": lambda: "gumbel_r",
        "fisk": lambda: "logistic",
        "loglaplace": lambda: "laplace",
        "pareto": stats.expon,
        "powerlaw": lambda: stats.weibull_max(1),
    }.get(str(name))
    if law_of_logarithm is None or "loc" not in fixed or len(names) != 2:
        return None
    shape, power = names[0], "" if name == "lognorm" else "1/"
    return Equivalent(
        LocationScale(law_of_logarithm(), log=True),
        fixed["loc"],
        {shape: f"{power}sigma", "scale": "exp(mu)"},
        {"mu": "log(scale)", "sigma": f"{power}{shape}"},
    )
