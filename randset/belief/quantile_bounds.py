"""P-boxes from what a user knows of one quantity: a family of laws, moments, or a sample."""

from __future__ import annotations

import contextlib
import itertools
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from randset._checks import as_floats, as_integer, as_probability, as_vector, refuse_rows
from randset._typing import Floats, Seed
from randset.belief import pbox
from randset.belief.domain import Domain
from randset.belief.pbox import Law, Steps
from randset.montecarlo.weights import Weights
from randset.sets import Sets, from_intervals

MAX_STEPS = 10_000_000
DEFAULT_DRAWS = 10_000
#: A shape parameter is tried at this many values, and at more if an inner one is extreme. How
#: many more depends on the number of shapes that vary.
_SHAPES, _MANY_SHAPES = 5, {1: 129, 2: 17}
#: scipy's quantiles beyond this level are used only if the CDF confirms them to this share.
_TRUSTED_TAIL, _FAR_ERROR = 1e-10, 0.01
#: Otherwise this many halvings find them to a part in a thousand.
_HALVINGS = 21
#: A discrete law with up to this many likely values gets a step for each.
_MOST_ATOMS = 1000
#: How far a user's figures may pass a limit by rounding.
_ROUNDING = 1e-9

#: Rows of the least and the greatest quantile at these levels, from the upper tail if so flagged.
Quantiles: TypeAlias = Callable[[Floats, bool], Floats]
Parts: TypeAlias = tuple[Sets, tuple[str], Weights, Domain]
#: A number, or the (low, high) within which it lies.
Imprecise: TypeAlias = float | tuple[float, float] | ArrayLike
#: A function, a frozen law of scipy's, or a table.
CdfLike: TypeAlias = Any


@dataclass(frozen=True)
class Discretisation:
    """How quantiles become sets: by steps that are rounded outward, or by draws."""

    steps: int | None = None
    tail: float | None = None
    sampled: bool = False
    draws: int | None = None
    rng: Seed = None

    @property
    def _draws(self) -> int:
        if self.draws is None:
            return DEFAULT_DRAWS if self.sampled else 0
        return as_integer(self.draws, "draws", most=MAX_STEPS)

    def of_steps(self, steps: Steps, name: str, support: ArrayLike = (-np.inf, np.inf)) -> Parts:
        """The arguments of `RandomSet`, where the steps are known already."""
        if self.steps is not None or self.tail is not None:
            raise ValueError("a table has its own steps and tails: use simplify for fewer")
        sets, names, weights, domain = as_parts(steps, name, support)
        if draws := self._draws:
            rows = np.random.default_rng(self.rng).choice(len(sets), draws, p=weights.values)
            return sets.take(rows), names, Weights.independent(draws), domain
        return sets, names, weights, domain

    def parts(
        self, quantiles: Quantiles, name: str, support: ArrayLike, jumps: Floats | None = None
    ) -> Parts:
        """The arguments of `RandomSet`. Default steps also end at any levels of ``jumps``."""
        tail = pbox.LEAST_TAIL if self.tail is None else as_probability(self.tail, "tail")
        if tail >= 0.5:
            raise ValueError(f"tail must be below 0.5, not {tail}")
        limits = np.asarray(support, dtype=float)
        domain = Domain.box(limits[0], limits[1])
        if draws := self._draws:
            levels = np.random.default_rng(self.rng).random(draws).clip(tail, 1 - tail)
            ends = np.sort(quantiles(levels, False), axis=1).clip(*limits)
            return from_intervals(ends), (name,), Weights.independent(draws), domain
        levels = pbox.default_levels()
        if jumps is not None:
            levels = np.union1d(levels, jumps)
            levels = levels[np.append(np.diff(levels) > 4 * _ROUNDING * levels[1:], True)]
        if self.steps is not None:
            levels = pbox.even_levels(as_integer(self.steps, "steps", most=MAX_STEPS))
        at = np.maximum(levels, tail)

        def edges_at(shift: float) -> Floats:
            upper = quantiles(at * (1 - shift), True)
            return np.concatenate([quantiles(at * (1 + shift), False), upper[::-1]])

        edges = edges_at(0 if jumps is None else _ROUNDING)
        if jumps is not None:  # a step starts just after a jump, and ends just before the next
            edges[:, 1] = edges_at(-_ROUNDING)[:, 1]
        if self.tail is None or not tail:  # a finite end of the support is not cut off
            is_end = np.isfinite(limits) | (tail == 0)
            edges[[0, -1], [0, 1]] = np.where(is_end, limits, edges[[0, -1], [0, 1]])
        low = np.minimum.accumulate(edges[-2::-1, 0])[::-1]
        ends = np.column_stack([low, np.maximum.accumulate(edges[1:, 1])]).clip(*limits)
        masses = pbox.cells(levels, levels)
        ends, masses = np.sort(ends[masses > 0], axis=1), masses[masses > 0]
        if self.steps is not None:
            return from_intervals(ends), (name,), Weights.exact(len(ends)), domain
        return as_parts(Steps.merged(ends, masses), name, limits)


def as_parts(steps: Steps, name: str, support: ArrayLike = (-np.inf, np.inf)) -> Parts:
    """The arguments of `RandomSet` for exact steps."""
    low, high = np.asarray(support, dtype=float)
    weights = Weights.exact(steps.masses)
    return from_intervals(steps.ends), (name,), weights, Domain.box(low, high)


def as_range(value: Imprecise, name: str, *, finite: bool = True) -> Floats:
    """The (low, high) of a number or a pair."""
    ends = as_floats(value, name, finite=finite)
    if ends.shape not in ((), (2,)):
        raise ValueError(f"{name} must be a number or (low, high), not of shape {ends.shape}")
    ends = np.resize(ends, 2)
    if ends[0] > ends[1]:
        raise ValueError(f"{name} has its low end above its high end: {tuple(ends.tolist())}")
    return ends


def as_limits(low: float, high: float) -> Floats:
    return as_range((low, high), "(low, high)", finite=False)


class Family:
    """The laws of a scipy family whose parameters lie in ranges."""

    def __init__(self, law: Any, parameters: Mapping[str, Imprecise]) -> None:
        if hasattr(law, "dist"):
            if parameters:
                raise TypeError(f"a frozen law has its parameters, so {list(parameters)} are extra")
            order = [*(law.dist.shapes or "").replace(",", " ").split(), "loc", "scale"]
            law, parameters = law.dist, dict(zip(order, law.args, strict=False)) | law.kwds
        if not (hasattr(law, "ppf") or hasattr(law, "icdf")):
            raise TypeError(f"law must be from scipy.stats, such as stats.norm, not {law!r}")
        self.law = law
        self.ranges = {name: as_range(value, name) for name, value in parameters.items()}
        try:
            supports = np.array(self._call("support", None, self._grid(2)), dtype=float)
        except TypeError as error:
            known = getattr(law, "shapes", None) or "no shapes"
            raise TypeError(f"the law takes {known}, loc and perhaps scale: {error}") from None
        if np.isnan(supports).any():
            shown = {name: tuple(ends.tolist()) for name, ends in self.ranges.items()}
            raise ValueError(f"the law does not allow all of these parameters: {shown}")
        every = np.array(self._call("support", None, self._grid(_SHAPES)), dtype=float)
        self.support = np.array([np.nanmin(every[0]), np.nanmax(every[1])])

    def __call__(self, levels: Floats, from_above: bool) -> Floats:
        """`Quantiles`. They are monotone in a location and a scale, and nearly always in shapes."""
        ends = self._extremes(levels, from_above, 2)
        if not self._shapes or not self._has_inner_extremes(ends, levels, from_above):
            return ends
        count = _MANY_SHAPES.get(len(self._shapes), _SHAPES)
        sizes = [len(values) for values in self._axes(count).values()]
        table = self._quantiles(levels, from_above, count).reshape(len(levels), *sizes)
        # An extreme between the values tried passes them by an eighth of the second difference.
        slack = np.zeros(table.shape)
        with np.errstate(invalid="ignore"):
            for axis in (1 + list(self.ranges).index(name) for name in self._shapes):
                bends = np.nan_to_num(np.abs(np.diff(table, 2, axis)), posinf=0) / 4
                slack += bends.take(np.arange(-1, count - 1).clip(0, count - 3), axis)
        low, high = ((table + sign * slack).reshape(len(levels), -1) for sign in (-1, 1))
        wider = np.column_stack([np.fmin.reduce(low, axis=1), np.fmax.reduce(high, axis=1)])
        return self._within_support(wider, levels, from_above)

    @property
    def jumps(self) -> Floats | None:
        """The levels, from the nearer tail, at which the bounds of a discrete family jump."""
        if not (hasattr(self.law, "pmf") and hasattr(self.law, "ppf")):
            return None
        far = np.array([_TRUSTED_TAIL])
        first, last = self(far, False)[0, 0], self(far, True)[0, 1]
        if hasattr(self.law, "xk"):
            atoms = np.add.outer(self.law.xk, np.unique(self.ranges.get("loc", 0))).ravel()
        else:
            atoms = np.arange(first, last + 1) if last - first < _MOST_ATOMS else np.zeros(0)
        tails = [self._call(method, atoms[:, None], self._grid(2)) for method in ("cdf", "sf")]
        levels = np.concatenate([f(tail, axis=1) for tail in tails for f in (np.min, np.max)])
        return levels[(levels > _TRUSTED_TAIL) & (levels < 0.5)]

    def _has_inner_extremes(self, ends: Floats, levels: Floats, from_above: bool) -> bool:
        wider = self._extremes(levels, from_above, _SHAPES)
        return not np.allclose(wider, ends, rtol=_ROUNDING, atol=0)

    @property
    def _shapes(self) -> list[str]:
        varied = (name for name, (low, high) in self.ranges.items() if low < high)
        return [name for name in varied if name not in ("loc", "scale")]

    def _axes(self, count: int) -> dict[str, Floats]:
        sizes = dict.fromkeys(self._shapes, count)
        spaced = {n: np.linspace(a, b, sizes.get(n, 2)) for n, (a, b) in self.ranges.items()}
        return {n: v if n in sizes else np.unique(v) for n, v in spaced.items()}

    def _grid(self, count: int) -> dict[str, Floats]:
        axes = self._axes(count)
        return dict(
            zip(
                axes,
                np.array(list(itertools.product(*axes.values()))).T if axes else (),
                strict=True,
            )
        )

    def _call(self, method: str, points: Floats | None, grid: Mapping[str, Floats]) -> Any:
        arguments = () if points is None else (points,)
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            if hasattr(self.law, "ppf"):
                return getattr(self.law, method)(*arguments, **grid)
            law = self.law(**grid) if isinstance(self.law, type) or grid else self.law
            renamed = {"ppf": "icdf", "isf": "iccdf", "sf": "ccdf"}.get(method, method)
            return getattr(law, renamed)(*arguments)

    def _quantiles(self, levels: Floats, from_above: bool, count: int) -> Floats:
        """A row for each level and a column for each law. NaN is a shape that is not allowed."""
        grid, is_far = self._grid(count), levels < _TRUSTED_TAIL
        inverse, forward = ("isf", "sf") if from_above else ("ppf", "cdf")
        near = self._call(inverse, levels[~is_far, None], grid)
        found = np.full((len(levels), near.shape[1]), self.support[int(from_above)])
        found[~is_far] = near
        if not is_far.any():
            return found
        tails, outwards = levels[is_far, None], 1 if from_above else -1
        far = found[is_far]
        with contextlib.suppress(ArithmeticError, RuntimeError, ValueError):
            claimed = self._call(inverse, tails, grid)
            beyond = self._call(forward, np.nextafter(claimed, outwards * np.inf), grid)
            is_near = (beyond >= tails * _FAR_ERROR) | np.isfinite(far)
            far = np.where((beyond <= tails * (1 + _FAR_ERROR)) & is_near, claimed, far)
        if np.isinf(far).any():  # halve the logarithm of the distance from the median
            middle = self._call(inverse, np.array([[0.5]]), grid)
            low, high = np.log([[[np.finfo(float).tiny]], [[np.finfo(float).max / 2]]])
            best = np.full(far.shape, outwards * np.inf)
            for _ in range(_HALVINGS):
                tried = middle + outwards * np.exp(halfway := (low + high) / 2)
                is_past = self._call(forward, tried, grid) <= tails
                low, high = np.where(is_past, low, halfway), np.where(is_past, halfway, high)
                best = np.where(is_past, tried, best)
            far = np.where(np.isinf(far), np.where(np.isnan(middle), np.nan, best), far)
        found[is_far] = far
        return found

    def _extremes(self, levels: Floats, from_above: bool, count: int) -> Floats:
        found = self._quantiles(levels, from_above, count)
        ends = np.column_stack([np.fmin.reduce(found, axis=1), np.fmax.reduce(found, axis=1)])
        return self._within_support(ends, levels, from_above)

    def _within_support(self, ends: Floats, levels: Floats, from_above: bool) -> Floats:
        """A far quantile that is in doubt lies between the support's end and the next sure one."""
        ends = np.where(np.isnan(ends), self.support, ends).clip(*self.support)
        inner = int(not from_above)
        is_lost = (ends[:, inner] == self.support[1 - inner]) & (levels < _TRUSTED_TAIL)
        if is_lost.any() and not is_lost.all():
            ends[is_lost, inner] = ends[~is_lost, inner][levels[~is_lost].argmin()]
        return ends


def from_summary(mean: Imprecise, uncertainty: Imprecise, dof: float) -> Quantiles:
    import scipy

    means, scales = as_range(mean, "mean"), as_range(uncertainty, "uncertainty")
    if scales[0] < 0:
        raise ValueError(f"uncertainty must not be negative, not {scales[0]:g}")
    if not as_floats(dof, "dof", finite=False).item() > 0:
        raise ValueError(f"dof must be positive, not {dof!r}")
    standard = Family(scipy.stats.norm() if np.isinf(dof) else scipy.stats.t(dof), {})

    def quantiles(levels: Floats, from_above: bool) -> Floats:
        scores = standard(levels, from_above)[..., None]
        offsets = np.where(scales > 0, scores, 0) * scales
        return np.column_stack([offsets[:, 0].min(axis=1), offsets[:, 1].max(axis=1)]) + means

    return quantiles


def from_moments(mean: Imprecise, variance: Imprecise | None, limits: Floats) -> Quantiles:
    """The bounds of Markov and of Cantelli, and that which a law on three points attains."""
    means = as_range(mean, "mean")
    least, most = (
        (0.0, np.inf) if variance is None else as_range(variance, "variance", finite=False)
    )
    if least < 0:
        raise ValueError(f"variance must not be negative, not {least:g}")
    if means[1] < limits[0] or means[0] > limits[1]:
        raise ValueError(f"mean lies outside the range from {limits[0]:g} to {limits[1]:g}")
    means, span = means.clip(*limits), limits[1] - limits[0]
    room = 0.0 if np.isin(means, limits).all() and means[0] == means[1] else np.inf
    if np.isfinite(span):
        widest = limits.mean().clip(*means)
        room = (widest - limits[0]) * (limits[1] - widest)
    if least > room * (1 + _ROUNDING):
        raise ValueError(f"variance is {least:g}, but this range and mean allow at most {room:g}")

    @np.errstate(all="ignore")
    def greatest(below: Floats, above: Floats, low: float, high: float, top: float) -> Floats:
        """The greatest value that can have the probability ``above`` at or beyond it."""
        bounds = [low + (top - low) / above, top + np.sqrt(most) * np.sqrt(below) / np.sqrt(above)]
        if np.isfinite(span):
            excess = above - (top - low) / span
            bounds.append(np.where(excess > 0, low + max(room - least, 0) / span / excess, high))
        return np.fmin.reduce([*bounds, np.full(len(below), high)])

    def quantiles(levels: Floats, from_above: bool) -> Floats:
        below, above = (1 - levels, levels) if from_above else (levels, 1 - levels)
        low = -greatest(above, below, -limits[1], -limits[0], -means[0])
        return np.column_stack([low, greatest(below, above, limits[0], limits[1], means[1])])

    return quantiles


def from_cdfs(lower: Any, upper: Any, limits: Floats) -> Quantiles:
    """The quantiles between two CDFs, each of which is a function or a frozen law."""
    inverses = [_inverse(upper, "upper", limits), _inverse(lower, "lower", limits)]

    def quantiles(levels: Floats, from_above: bool) -> Floats:
        ends = np.column_stack([f(levels, from_above)[:, k] for k, f in enumerate(inverses)])
        with np.errstate(invalid="ignore"):
            excess = ends[:, 0] - ends[:, 1]
            is_crossed = (excess > _ROUNDING * np.abs(ends[:, 0])) & (levels > _TRUSTED_TAIL)
        if is_crossed.any():
            raise ValueError(
                f"lower is above upper near x = {ends[is_crossed][0].mean():g}: the lower CDF is "
                "the one further to the right. For laws that cross, use randset.envelope"
            )
        return np.sort(ends, axis=1)

    return quantiles


def _inverse(cdf: Any, name: str, limits: Floats) -> Quantiles:
    if hasattr(cdf, "ppf") or hasattr(cdf, "icdf"):
        return Family(cdf, {})
    if not callable(cdf):
        raise TypeError(f"{name} must be a function or a law, unless x gives the places of a table")

    def as_values(keys: np.ndarray) -> Floats:
        return np.copysign(np.abs(keys).view(np.float64), keys)

    def quantiles(levels: Floats, from_above: bool) -> Floats:
        # Floats are ordered as these integers are, so 64 halvings find neighbouring ones.
        finite = limits.clip(-np.finfo(float).max, np.finfo(float).max)
        keys = np.abs(finite).view(np.int64) * np.sign(finite).astype(np.int64)
        low, high = np.repeat(keys[:, None], len(levels), axis=1)
        for _ in range(64):
            middle = (low >> 1) + (high >> 1) + (low & high & 1)
            with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
                found = np.asarray(cdf(as_values(middle)), dtype=float)
            if found.shape != levels.shape or not (np.abs(found - 0.5) <= 0.5 + _ROUNDING).all():
                raise ValueError(f"{name} must give a probability for each value in the range")
            is_reached = 1 - found <= levels if from_above else found >= levels
            low, high = np.where(is_reached, low, middle), np.where(is_reached, middle, high)
        ends = np.column_stack([as_values(low), as_values(high)])
        return np.where(ends == finite, limits, ends)

    return quantiles


def from_cdf_table(x: ArrayLike, lower: ArrayLike, upper: ArrayLike, limits: Floats) -> Steps:
    """The p-box of all CDFs that lie within bounds at some places."""
    places, least, most = as_vector(x, "x"), as_vector(lower, "lower"), as_vector(upper, "upper")
    if not len(places) == len(least) == len(most):
        raise ValueError("x, lower and upper must be equally long")
    refuse_rows(np.diff(places, prepend=-np.inf) <= 0, "x", "does not rise", places)
    refuse_rows((places < limits[0]) | (places > limits[1]), "x", "is outside the range", places)
    for name, values in ("lower", least), ("upper", most):
        refuse_rows(np.abs(values - 0.5) > 0.5 + _ROUNDING, name, "is not a probability", values)
        refuse_rows(np.diff(values, prepend=0) < -_ROUNDING, name, "falls", values)
    refuse_rows(least > most + _ROUNDING, "lower", "is above upper", least)
    return _band(np.append(limits[0], places), most, np.append(places, limits[1]), least)


def _band(lows: Floats, most: Floats, highs: Floats, least: Floats) -> Steps:
    """From the CDFs of the lower and the upper ends, at all but the last of their values."""
    masses = [np.diff(cdf.clip(0, 1), prepend=0, append=1).clip(0) for cdf in (most, least)]
    masses = [np.where(each > np.finfo(float).eps, each, 0) for each in masses]
    return pbox.between([Law.of(lows, masses[0])], [Law.of(highs, masses[1])])


def from_sample(values: Any, level: float | None, limits: Floats) -> Steps:
    """The empirical CDFs of a sample's ends, moved apart by Kolmogorov and Smirnov's distance."""
    if hasattr(values, "counts") and hasattr(values, "upper"):
        ends, counts = np.column_stack([values.lower, values.upper]), values.counts
    else:
        ends = np.atleast_1d(as_floats(values, "values", finite=False))
        ends = np.column_stack([ends, ends]) if ends.ndim == 1 else ends
        if ends.shape[1:] != (2,) or not len(ends):
            raise ValueError(f"values must be numbers or rows of (low, high), not {ends.shape}")
        counts = np.ones(len(ends))
    refuse_rows(ends[:, 0] > ends[:, 1], "values", "has its low end above its high end", ends)
    is_outside = (ends[:, 1] < limits[0]) | (ends[:, 0] > limits[1])
    refuse_rows(
        is_outside | (np.isinf(ends[:, 0]) & (ends[:, 0] == ends[:, 1])),
        "values",
        "is outside the range",
        ends,
    )
    distance = 0.0
    if level is not None:
        import scipy

        distance = scipy.stats.kstwo.ppf(as_probability(level, "level"), int(counts.sum()))
    lower, upper = (Law.of(end, counts) for end in ends.clip(*limits).T)
    most, least = (np.cumsum(law.masses) / counts.sum() for law in (lower, upper))
    lows, highs = np.append(limits[0], lower.values), np.append(upper.values, limits[1])
    return _band(lows, np.append(0, most[:-1]) + distance, highs, least - distance)


def from_possibility(x: ArrayLike, possibility: ArrayLike | None, steps: int) -> Steps:
    """Nested intervals: for each step of possibility, the hull of the cut at its foot."""
    places, steps = as_vector(x, "x"), as_integer(steps, "steps", most=MAX_STEPS)
    if possibility is None:
        if len(places) not in (3, 4):
            raise ValueError("x needs the 3 corners of a triangle or the 4 of a trapezium")
        possibility = [0, *[1] * (len(places) - 2), 0]
    heights = as_vector(possibility, "possibility")
    if len(heights) != len(places):
        raise ValueError(f"x has {len(places)} entries, but possibility has {len(heights)}")
    refuse_rows(np.diff(places, prepend=-np.inf) < 0, "x", "falls", places)
    refuse_rows(heights < 0, "possibility", "is negative", heights)
    if abs(heights.max() - 1) > _ROUNDING:
        raise ValueError(f"the greatest possibility must be 1, not {heights.max():g}")
    levels = np.arange(steps) / steps

    def first_above(places: Floats, heights: Floats) -> Floats:
        after = np.searchsorted(np.maximum.accumulate(heights), levels, "right")
        before = np.maximum(after - 1, 0)
        rise = np.where(after > 0, heights[after] - heights[before], 1)
        return places[before] + (levels - heights[before]) / rise * (places[after] - places[before])

    ends = [first_above(places, heights), first_above(places[::-1], heights[::-1])]
    return Steps.merged(np.column_stack(ends), np.full(steps, 1 / steps))
