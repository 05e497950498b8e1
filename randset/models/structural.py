"""Any structural equation for exact values, given by its inverse."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from randset._checks import as_integer
from randset._typing import Floats, Ints, Seed
from randset.belief import RandomSet
from randset.models.base import Model, ready_for_noise
from randset.models.distributions import name_of
from randset.models.functions import (
    MAX_VALUES,
    Batched,
    Function,
    as_function,
    as_limits,
    as_noise,
    within,
)
from randset.models.pointwise import points_of, predicted
from randset.numerics.roots import solve_between

_SIZES = np.r_[1e-300, 10.0 ** np.arange(-12, 13, 2), 1e300]
_LADDER = np.r_[-_SIZES[::-1], _SIZES]


class Structural(Model):
    """Your own equation X = G(theta, U), given as ``inverse(x, theta)``, which returns u.

    ``x`` is the vector of exact values, ``u`` has the same length, and ``theta`` is a vector in
    the order of ``parameters``, which maps each name to its (low, high) limits. ``noise`` is the
    law of each entry of u: a frozen scipy distribution, or a name. A multivariate one is the law
    of the whole of u. Values that theta makes impossible need no special code.

    Everything else is optional. ``du_dx(x, theta)`` returns an (n, n) matrix or its diagonal, and
    ``du_dtheta(x, theta)`` an (n, p) matrix; both default to differences. ``forward(u, theta)``
    returns x, for `simulate` and `predict`, which otherwise solve for it. ``starts`` are dicts of
    parameter values to search from, beside those that the library tries.

    >>> import randset as rs
    >>> model = Structural(lambda x, t: (x - t) / (t**2 - t), "uniform", {"theta": (1, np.inf)})
    >>> rs.density(model, [2.2, 3.1, 3.7]).ppf([0.025, 0.975]).round(3)
    array([1.927, 2.185])
    """

    def __init__(
        self,
        inverse: Function,
        noise: Any,
        parameters: Mapping[str, tuple[float, float]],
        *,
        du_dx: Function | None = None,
        du_dtheta: Function | None = None,
        forward: Function | None = None,
        starts: Sequence[Mapping[str, float]] = (),
    ) -> None:
        self.inverse, self.noise = as_function(inverse, "inverse"), as_noise(noise, "noise")
        self.names, self.limits = as_limits(parameters)
        self.du_dx = None if du_dx is None else as_function(du_dx, "du_dx")
        self.du_dtheta = None if du_dtheta is None else as_function(du_dtheta, "du_dtheta")
        self.forward = None if forward is None else as_function(forward, "forward")
        given = [starts] if isinstance(starts, Mapping) else starts
        points = [within(self._values(start), self.limits, "starts") for start in given]
        self.starts = np.reshape(points, (len(given), len(self.names)))

    @property
    def description(self) -> str:
        return f"structural equation with {name_of(self.noise) or 'its own'} noise"

    def __repr__(self) -> str:
        return f"<Structural: {', '.join(self.names)}>"

    def noise_log_density(self, noise: Floats) -> Floats:
        """A term for each entry of (m, n) noise, or one for each row if its law is multivariate."""
        try:
            return np.reshape(self.noise.logpdf(noise), (len(noise), -1))
        except ValueError as error:
            raise ValueError(f"noise does not suit {noise.shape[1]} values: {error}") from None

    def noise_support(self) -> tuple[Any, Any]:
        return self.noise.support() if hasattr(self.noise, "support") else (-np.inf, np.inf)

    def simulate(
        self, truth: Mapping[str, float], n: int | None = None, rng: Seed = None
    ) -> Floats:
        theta = within(self._values(truth), self.limits, "truth")
        count = as_integer(n, "n", most=MAX_VALUES)
        size = count if hasattr(self.noise, "support") else None
        noise = np.ravel(self.noise.rvs(size=size, random_state=np.random.default_rng(rng)))
        if len(noise) != count:
            raise ValueError(f"n is {count}, but the noise has {len(noise)} entries")
        if self.forward is not None:
            return np.asarray(self.forward(noise, theta), dtype=np.float64).reshape(count)
        return _solve(lambda x: np.ravel(self.inverse(x, theta)), noise, coupled=True)

    def predict(self, sets: RandomSet, X_new: Any = None, rng: Seed = None) -> RandomSet:
        """A new observation. That needs independent observations with one law."""
        if X_new is not None:
            raise ValueError("X_new has no meaning for Structural, which has no covariates")
        sets, rng = ready_for_noise(self._own(sets), rng)
        points = points_of(sets)
        example = self._lone_value(points[0])
        noise = self.noise.rvs(size=len(points), random_state=rng)
        if self.forward is not None:
            new = Batched(self.forward, "forward", noise[:1], points[:32])(noise[:, None], points)
            return predicted(sets, new)
        inverse = Batched(self.inverse, "inverse", example, points[:32])
        return predicted(sets, _solve(lambda x: inverse(x[:, None], points)[:, 0], noise)[:, None])

    def _lone_value(self, theta: Floats) -> Floats:
        """A possible value, once it is clear that no noise value depends on any other."""
        refusal = ValueError(
            "predict has no meaning for this equation: a new observation needs inverse to treat "
            "each value alone and alike, with no covariates and no dependence on other values"
        )
        try:
            x = self.simulate(dict(zip(self.names, theta, strict=True)), 5, rng=0)
            alone = [np.ravel(self.inverse(value, theta)).item() for value in x[:, None]]
            alike = np.ndim(self.noise.median()) == 0 and np.allclose(alone, self.inverse(x, theta))
        except (ValueError, IndexError) as error:
            raise refusal from error
        if not alike:
            raise refusal
        return x[:1]


def _solve(inverse: Callable[[Floats], Floats], noise: Floats, *, coupled: bool = False) -> Floats:
    """x with inverse(x) = noise: entry by entry, and failing that as a system."""
    from scipy import optimize

    def solves(x: Floats) -> bool:
        grain = np.abs(inverse(x + 4 * np.spacing(x)) - inverse(x))
        return bool(
            np.all(np.abs(inverse(x) - noise) <= np.fmax(1e-7 * (1 + np.abs(noise)), grain))
        )

    with np.errstate(all="ignore"):
        x = _greatest_roots(lambda x: inverse(x) - noise, len(noise))
        if coupled and not solves(x):
            x = optimize.root(lambda x: inverse(x) - noise, np.ones(len(noise)), tol=1e-12).x
        if not solves(x):
            raise ValueError("inverse could not be solved for x: give Structural forward= as well")
    return x


def _greatest_roots(excess: Callable[[Floats], Floats], count: int) -> Floats:
    """Each entry's greatest root. It may lie just beside where the function becomes undefined."""
    signs = np.sign([excess(np.full(count, step)) for step in _LADDER])
    undefined = np.isnan(signs)
    promise = 2 * (signs[:-1] * signs[1:] <= 0) + (undefined[:-1] != undefined[1:])
    step = len(promise) - 1 - promise[::-1].argmax(axis=0)
    at_low, at_high = signs[step, np.arange(count)], signs[step + 1, np.arange(count)]
    rising, x = np.where(np.isnan(at_low) | (at_low == 0), at_high, -at_low), _LADDER[step]

    def oriented(moved: Floats, which: Ints) -> Floats:
        x[which] = moved
        found = (rising * excess(x))[which]
        beyond = np.where(np.isnan(at_low[which]), -np.inf, np.inf)
        return np.where(np.isnan(found), beyond, found)

    x[:] = solve_between(oriented, _LADDER[step], _LADDER[step + 1], 0.0)
    return np.where(np.isnan(excess(x)), np.nextafter(x, _LADDER[step + np.isnan(at_low)]), x)
