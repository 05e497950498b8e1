"""The unnormalised density (3.4) of a structural equation, at many points at once."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np
from scipy import special

from randset._native import minors
from randset._typing import Floats
from randset.samplers.limit.chart import Chart

MAX_PARAMETERS = 50
#: The sum over tuples is exact up to this many row operations, and estimated beyond.
_EXACT_WORK = 300_000
_EXACT_WORK_WHEN_DRAWING = 1_000
#: A density's estimate of that sum has this many parts, and a sampler's the smaller number.
_REPEATS, _REPEATS_WHEN_DRAWING = 32, 2
#: Entries of dx/dξ that are held at once. It also bounds the time between checks for Ctrl-C.
_CHUNK = 100_000

Rng = np.random.Generator


class Equation(ABC):
    """A structural equation together with its data. Points are (m, p) arrays inside the limits."""

    names: tuple[str, ...]
    chart: Chart
    #: The exact values, and their relative precisions w.
    values: Floats
    widths: Floats
    #: Points from which to search for modes, (k, p).
    starts: Floats
    #: Whether `starts` lie near every mode that matters.
    starts_suffice = False

    @property
    def cost(self) -> float:
        """The rough price of one evaluation, in observations."""
        return len(self.values)

    @abstractmethod
    def terms(self, points: Floats, rng: Rng | None) -> tuple[Floats, Floats]:
        """The log likelihood (m,), and dx/dξ with rows divided by w, stored as (m, p, n).

        A factor may be moved from the one to the other. Given ``rng``, the matrix may be a random
        one whose sum of minors is unbiased.
        """

    @abstractmethod
    def log_likelihood(self, points: Floats, values: Floats) -> Floats:
        """At other exact ``values``: a term for each, (m, n), or (m, 1) if they are dependent."""

    def violation(self, points: Floats) -> Floats:
        """How far the data lie outside the support. It leads a search to where the density is."""
        return np.zeros(len(points))

    def scatter(self, count: int, rng: Rng) -> Floats:
        """Free coordinates of every plausible size: near 1, like the data, and far from both."""
        shape = count, len(self.names)
        noise, picked = rng.standard_normal(shape), rng.choice(self.values, shape)
        spread = np.median(np.abs(picked - np.median(picked))) or 1.0
        sizes = [2 * noise, picked, spread * noise, np.sign(noise) * 10 ** rng.uniform(-6, 6, shape)]
        points = np.choose(rng.choice(4, shape, p=[0.35, 0.25, 0.25, 0.15]), sizes)
        free = np.where(self.chart.one_sided, np.log(np.abs(points) + 1e-300), points)
        placed = self.chart.free(points)
        free = np.where(self.chart.two_sided, rng.logistic(size=shape), free)
        return np.where(np.isfinite(placed) & (rng.random(shape) < 0.5), placed, free)


def log_minor_estimates(columns: Floats) -> Floats:
    """(m, parts) logs whose exponentials average to (3.5); one part if it is exact."""
    count, p, n = columns.shape
    if _is_exact(n, p, _EXACT_WORK):
        return minors.log_sums(columns)[:, None]
    # Fixed and stratified, so that a density gives the same answer each time.
    rng = np.random.default_rng(0)
    strata = rng.permuted(np.tile(np.arange(_REPEATS), (p, 1)), axis=1).T
    uniforms = (strata + rng.random(strata.shape)) / _REPEATS
    return minors.log_estimates(columns, np.tile(uniforms, (count, 1, 1)))


def _is_exact(n: int, p: int, work: int) -> bool:
    return p <= 2 or n == p or math.comb(n, p - 1) * p <= work


def log_minor_sum(columns: Floats, rng: Rng | None) -> Floats:
    """The log of (3.5). With ``rng``, of an unbiased estimate, which leaves Metropolis exact."""
    count, p, n = columns.shape
    if rng is None or _is_exact(n, p, _EXACT_WORK_WHEN_DRAWING):
        parts = log_minor_estimates(columns)
    else:
        parts = minors.log_estimates(columns, rng.random((count, _REPEATS_WHEN_DRAWING, p)))
    return np.logaddexp.reduce(parts, axis=1) - np.log(parts.shape[1])


class Target:
    """Likelihood × Jacobian. ``log_jacobian`` takes the matrices of `Equation.terms`."""

    def __init__(
        self,
        equation: Equation,
        log_jacobian: Callable[[Floats, Rng | None], Floats] = log_minor_sum,
    ) -> None:
        self.equation, self.log_jacobian = equation, log_jacobian
        self.chart, self.names, self.dim = equation.chart, equation.names, len(equation.names)
        if self.dim > MAX_PARAMETERS:
            raise ValueError(f"model has {self.dim} parameters, and the limit is {MAX_PARAMETERS}")

    def log_density(self, points: Floats, rng: Rng | None = None) -> Floats:
        """Never NaN: where the equation is undefined, the density is zero."""

        def evaluate(part: Floats) -> Floats:
            log_likelihood, columns = self.equation.terms(part, rng)
            return log_likelihood + self.log_jacobian(np.ascontiguousarray(columns), rng)

        return self.in_chunks(evaluate, points, -np.inf)

    def free_log_density(self, free: Floats, rng: Rng | None = None) -> Floats:
        """The density of the chart's free coordinates."""
        return self.log_density(self.chart.points(free), rng) + self.chart.log_slope(free)

    def violation(self, points: Floats) -> Floats:
        return self.in_chunks(self.equation.violation, points, np.inf)

    def in_chunks(
        self, function: Callable[[Floats], Floats], points: Floats, otherwise: float
    ) -> Floats:
        """``function`` where it is finite and the point is inside the limits."""
        result = np.full(len(points), otherwise)
        inside = np.flatnonzero(self.chart.inside(points))
        size = max(1, int(_CHUNK / (self.equation.cost * self.dim)))
        with np.errstate(all="ignore"):
            for start in range(0, len(inside), size):
                rows = inside[start : start + size]
                result[rows] = function(points[rows])
        return np.where(np.isfinite(result), result, otherwise)

    def affordable(self, work: float, least: int, most: int) -> int:
        """How many points ``work`` observations' worth of evaluation buys."""
        return int(np.clip(work / self.equation.cost, least, most))

    def nowhere(self, outside_support: bool) -> ValueError:
        """The error for a density that was zero wherever the search went."""
        if outside_support:
            return ValueError(
                "data lie outside the model's support for every value of "
                f"{', '.join(self.names)} that was tried, so there is no proper limit"
            )
        return ValueError(
            f"the density of {', '.join(self.names)} is zero wherever it was tried: the data do "
            "not determine every parameter, or they are impossible under the model"
        )

    def improper(self, index: int) -> ValueError:
        return ValueError(
            f"data have no proper limit under this model: the density of {self.names[index]} has "
            "no finite integral. Give more distinct values, or fix or bound that parameter"
        )


def effective_share(log_weights: Floats) -> float:
    """The effective size of an importance sample, as a share of its size."""
    if not np.isfinite(log_weights).any():
        return 0.0
    weights = special.softmax(log_weights)
    return float(1 / (len(weights) * (weights @ weights)))
