"""Any continuous family of scipy's, through its quantile function."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from randset._checks import as_floats, as_integer, as_positive
from randset._typing import Floats, Ints, Seed
from randset.geometry.ragged import owners_of, reduce_rows
from randset.models.base import Model, ready_for_noise
from randset.models.distributions import as_frozen
from randset.models.linear import Location, LocationScale

if TYPE_CHECKING:
    from randset.belief import RandomSet

#: Logits stop here, short of where probabilities underflow.
MAX_LOGIT = 700.0
#: A set's scales stop here, and at the inverse, so that their squares stay well within floats.
MAX_SCALE = 1e130
COMPILED_LAWS = ("logistic", "laplace", "cauchy", "gumbel_l", "gumbel_r")


class Family(Model):
    """X = F⁻¹(parameters, U) for a `scipy.stats` distribution (Hannig 2013, equation 3.6).

    Keywords fix parameters, and the rest are free, under scipy's names. ``loc`` and ``scale`` are
    free too unless fixed. Exact values allow any number of free parameters, and interval data one
    or two. With two, a set's sides are curves: they are drawn to within ``tolerance`` times the
    set's size.

    >>> from scipy import stats
    >>> Family(stats.gamma, loc=0)
    <Family: gamma; a, scale; loc=0>
    """

    def __init__(self, distribution: Any, *, tolerance: float = 0.01, **fixed: float) -> None:
        from scipy import stats

        if not isinstance(distribution, stats.rv_continuous):
            raise TypeError(
                "distribution must be a continuous scipy family that is not frozen, such as "
                f"scipy.stats.gamma, with its known parameters as keywords; not {distribution!r}"
            )
        ranges = {**_shape_ranges(distribution), "loc": (-np.inf, np.inf), "scale": (0, np.inf)}
        self.distribution = distribution
        self.fixed = {name: _as_fixed(name, value, ranges) for name, value in fixed.items()}
        self.names = tuple(name for name in ranges if name not in fixed)
        if not self.names:
            raise ValueError(f"every parameter of {distribution.name} is fixed: leave one free")
        for shape in _shapes(distribution):
            if shape.integrality and not self.fixed.get(shape.name, np.nan).is_integer():
                raise ValueError(
                    f"{shape.name} of {distribution.name} takes whole numbers only: fix it at one"
                )
        #: Each free parameter's open range.
        self.limits = np.array([ranges[name] for name in self.names], dtype=np.float64)
        self.tolerance = float(as_positive(tolerance, "tolerance"))
        if not 1e-6 <= self.tolerance <= 0.5:
            raise ValueError(f"tolerance must be between 1e-6 and 0.5, not {tolerance!r}")

    @property
    def description(self) -> str:
        fixed = "".join(f", {name}={value:.12g}" for name, value in sorted(self.fixed.items()))
        return f"{self.distribution.name} family{fixed}"

    def __repr__(self) -> str:
        fixed = ", ".join(f"{name}={value:g}" for name, value in self.fixed.items())
        notes = [self.distribution.name, ", ".join(self.names), fixed]
        return f"<Family: {'; '.join(filter(None, notes))}>"

    def simulate(
        self, truth: Mapping[str, float], n: int | None = None, rng: Seed = None
    ) -> Floats:
        """``n`` unrounded values."""
        values = dict(zip(self.names, self._values(truth), strict=True))
        if np.isnan(self.distribution.support(**values, **self.fixed)).any():
            raise ValueError(f"truth is outside the range of {self.distribution.name}: {truth!r}")
        size, generator = as_integer(n, "n"), np.random.default_rng(rng)
        law = as_frozen(self.distribution(**values, **self.fixed))
        return law.rvs(size=size, random_state=generator)

    def predict(self, sets: RandomSet, X_new: Any = None, rng: Seed = None) -> RandomSet:
        """The random set of one new value ``y``: the range of a random quantile over each set."""
        if X_new is not None:
            raise ValueError("X_new must be None: a Family has no covariates")
        sets, rng = ready_for_noise(self._own(sets).normalize(), rng)
        # Two members' CDFs cross once, so a quantile is extreme at a corner or far along a ray.
        batch = sets.closures.outer_cover("predict")
        corners = batch.pieces.generators()
        noise = rng.logistic(size=len(sets))[batch.owners]

        def quantiles(points: Floats, starts: Ints) -> Floats:
            inside = points.clip(self.limits[:, 0] + 1e-300, self.limits[:, 1] - 1e-300)
            values = dict(zip(self.names, inside.T, strict=True))
            with np.errstate(all="ignore"):
                return self.quantiles(noise[owners_of(starts)], values)

        at_corners = quantiles(corners.points, corners.starts)
        first = corners.starts[owners_of(corners.ray_starts)]
        near = corners.points[first]
        far = near + 1e12 * corners.rays * (1 + np.abs(near).max(axis=1, keepdims=True))
        on_rays = quantiles(far, corners.ray_starts)
        on_rays[np.abs(on_rays) > 1e6 * (1 + np.abs(at_corners[first]))] *= np.inf
        ends = []
        for sign in (-1, 1):
            pair = (at_corners, corners.starts), (on_rays, corners.ray_starts)
            reach = np.fmax(
                *(reduce_rows(np.fmax, sign * y, starts, -np.inf) for y, starts in pair)
            )
            ends.append(sign * batch.reduce(np.fmax, reach, -np.inf).clip(min=-1e308))
        bounds = np.column_stack(ends)
        if "scale" in self.names:  # a set that is wholly past the last scale could give anything
            low, high = batch.box()[:, self.names.index("scale")].T
            if (lost := np.isclose(low, MAX_SCALE) | np.isclose(high, 1 / MAX_SCALE, atol=0)).any():
                bounds[lost] = self.support()
        return sets.with_intervals(bounds, "y")

    def support(self) -> tuple[float, float]:
        """The ends of the support, which must not depend on the free parameters."""
        low, high = self.limits.T
        ladder = np.array([[0.05], [0.3], [0.6], [0.95]])
        finite = np.isfinite(self.limits)
        start = np.where(finite[:, 0], low, np.where(finite[:, 1], high - 4, -2))
        trials = start + ladder * np.where(finite.all(axis=1), high - low, 4)
        grid = dict(zip(self.names, np.meshgrid(*trials.T), strict=True))
        ends = np.reshape(
            np.broadcast_arrays(*self.distribution.support(**grid, **self.fixed)), (2, -1)
        )
        ends = ends[:, ~np.isnan(ends).any(axis=0)]
        if not ends.size:
            raise ValueError(f"{self.distribution.name} does not accept {self.fixed}")
        if (ends != ends[:, :1]).any():
            raise ValueError(
                "Theorem 2 assumes that every cell has a positive probability whatever the "
                f"parameters, but the support of {self.distribution.name} moves with {self.names}: "
                "fix what moves it, as in Family(scipy.stats.gamma, loc=0), or give "
                "randset.exact(values)"
            )
        return ends[0, 0], ends[1, 0]

    def logits(self, x: Floats, values: Mapping[str, Any]) -> Floats:
        """log F - log(1 - F) at ``x``, given the free parameters; accurate in both tails."""
        below = np.asarray(self.distribution.cdf(x, **values, **self.fixed))
        above = 1 - below
        if (tail := above < 1e-4).any():
            x, picked = _where(tail, x, values)
            above[tail] = self.distribution.sf(x, **picked, **self.fixed)
        return np.log(below / above).clip(-MAX_LOGIT, MAX_LOGIT)

    def quantiles(self, logits: Floats, values: Mapping[str, Any]) -> Floats:
        """The inverse of `logits`. ``values`` may override fixed parameters."""
        values = {**self.fixed, **values}
        found = np.asarray(self.distribution.ppf(1 / (1 + np.exp(-logits.clip(max=8))), **values))
        if (tail := logits > 8).any():
            logits, picked = _where(tail, logits, values)
            found[tail] = self.distribution.isf(1 / (1 + np.exp(logits)), **picked)
        return found

    @property
    def has_quantiles(self) -> bool:
        """Whether scipy has a formula for them: its fall-back is a slow search for each value."""
        from scipy import stats

        return type(self.distribution)._ppf is not stats.rv_continuous._ppf

    def as_location_scale(self) -> Model | None:
        """The same model as `Location` or `LocationScale`, if its law is a compiled one."""
        from scipy import stats

        laws = {"norm": "normal"} | {name: name for name in COMPILED_LAWS}
        for name, law in laws.items():
            if type(self.distribution) is type(getattr(stats, name)) and "loc" in self.names:
                known = self.fixed.get("scale")
                return LocationScale(law) if known is None else Location(law, known)
        return None


def _where(mask: Any, x: Floats, values: Mapping[str, Any]) -> tuple[Floats, dict[str, Floats]]:
    picked = {name: np.broadcast_to(value, mask.shape)[mask] for name, value in values.items()}
    return np.broadcast_to(x, mask.shape)[mask], picked


def _shapes(distribution: Any) -> list[Any]:
    return distribution._shape_info() if hasattr(distribution, "_shape_info") else []


def _shape_ranges(distribution: Any) -> dict[str, tuple[float, float]]:
    """scipy's own table where it has one, and its default, the positive numbers, elsewhere."""
    names = (distribution.shapes or "").replace(",", " ").split()
    ranges = {shape.name: tuple(shape.endpoints) for shape in _shapes(distribution)}
    return {name: ranges.get(name, (0, np.inf)) for name in names}


def _as_fixed(name: str, value: float, ranges: Mapping[str, tuple[float, float]]) -> float:
    if name not in ranges:
        raise TypeError(f"{name!r} cannot be fixed: the parameters are {tuple(ranges)}")
    number, (low, high) = as_floats(value, name), ranges[name]
    if number.ndim or not low <= number <= high or (name == "scale" and number == 0):
        raise ValueError(f"{name} must be one number between {low:g} and {high:g}, not {value!r}")
    return float(number)
