"""Bounds on several quantities, with the order among them, as the sets of a `RandomSet`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from randset._checks import as_floats, refuse_rows
from randset._typing import Bools, Floats
from randset.belief import Domain, RandomSet
from randset.curves import functionals
from randset.curves.bands import Bands
from randset.geometry import Batch, IntervalPieces, OpenPieces, PointPieces, from_halfspaces
from randset.montecarlo import Weights
from randset.sets import Polyhedral

#: Quantities² × draws. Each set of k quantities is a polyhedron with about 3 k² numbers.
MAX_JOINT_SIZE = 25_000_000
#: A difference of two bounds is widened by this share of them, lest a flat set come out empty.
_ROUNDING = 8 * np.finfo(float).eps


@dataclass(frozen=True)
class Bounds:
    """Quantities of one kind, which rise with their ``keys``. Tables are (quantities, draws)."""

    name: str
    keys: Floats
    low: Floats
    high: Floats
    #: What each quantity can be at all.
    limits: tuple[ArrayLike, ArrayLike]
    lacks_low: Bools | bool = False
    #: Whether the differences of the bounds are bounds on the differences, as for integrals.
    is_additive: bool = False

    @property
    def names(self) -> list[str]:
        count = len(self.keys)
        return [self.name] if count == 1 else [f"{self.name}{k}" for k in range(count)]


def as_arguments(values: ArrayLike, name: str, draws: int) -> Floats:
    array = np.atleast_1d(as_floats(values, name, finite=False))
    if array.ndim != 1 or not len(array):
        raise ValueError(
            f"{name} must be a number or a list of numbers, not of shape {array.shape}"
        )
    _check_size(len(array), draws)
    return array


def _check_size(count: int, draws: int) -> None:
    if count > 1 and count**2 * draws > MAX_JOINT_SIZE:
        raise ValueError(
            f"{count:,} quantities at once are too many for {draws:,} draws, where the limit is "
            f"{max(int((MAX_JOINT_SIZE / draws) ** 0.5), 1)}: band() takes any number of times"
        )


def cdf(bands: Bands, t: ArrayLike) -> Bounds:
    times = as_arguments(t, "t", len(bands))
    return Bounds("F", times, *bands.at(times), (0, 1))


def survival(bands: Bands, t: ArrayLike) -> Bounds:
    below = cdf(bands, t)
    return replace(below, name="S", keys=-below.keys, low=1 - below.high, high=1 - below.low)


def quantile(bands: Bands, q: ArrayLike) -> Bounds:
    levels = as_arguments(q, "q", len(bands))
    refuse_rows((levels <= 0) | (levels >= 1), "q", "is not strictly between 0 and 1", levels)
    each = np.broadcast_to(levels[:, np.newaxis], (len(levels), len(bands)))
    low, high, lacks_low = functionals.quantile_bounds(bands, each)
    return Bounds("q", levels, low, high, bands.observations.support, lacks_low)


def new_value(bands: Bands, rng: np.random.Generator) -> Bounds:
    low, high, lacks_low = functionals.quantile_bounds(bands, rng.random((1, len(bands))))
    return Bounds("y", np.zeros(1), low, high, bands.observations.support, lacks_low)


def mean(bands: Bands, up_to: ArrayLike, start: float | None = None) -> Bounds:
    seen, limits = bands.observations, as_arguments(up_to, "up_to", len(bands))
    if start is None:
        first = seen.origin if np.isfinite(limits).any() else seen.support[0]
    else:
        first = as_floats(start, "start", finite=False).item()
    refuse_rows(limits <= first, "up_to", f"is not above the start, {first:g},", limits)
    low, high = functionals.mean_bounds(bands, first, limits)
    least, most = (np.clip(end, first, limits) for end in seen.support)
    low, high = (np.clip(side, least[:, np.newaxis], most[:, np.newaxis]) for side in (low, high))
    return Bounds("mean", limits, low, high, (least, most), is_additive=True)


def as_random_set(kinds: Sequence[Bounds], weights: Weights) -> RandomSet:
    """Each draw's box, cut by what ties together the quantities of one kind."""
    names = [name for kind in kinds for name in kind.names]
    _check_size(len(names), len(weights))
    low = np.concatenate([kind.low for kind in kinds]).T
    high = np.concatenate([kind.high for kind in kinds]).T
    axes, first = np.eye(len(names)), 0
    order, normals, offsets = [], [-axes, axes], [-low, high]
    for kind in kinds:
        ranked = np.argsort(kind.keys)
        rises = np.diff(axes[first + ranked], axis=0)
        order += [-rises, rises[kind.keys[ranked][1:] == kind.keys[ranked][:-1]]]
        if kind.is_additive:
            normals += [-rises, rises]
            offsets += [_differences(-kind.low[ranked]).T, _differences(kind.high[ranked]).T]
        first += len(ranked)
    ordering = np.concatenate(order)

    if len(names) == 1:
        batch = Batch(IntervalPieces.from_bounds(np.hstack([low, high])))
    elif np.array_equal(low, high):
        batch = Batch(PointPieces(np.ascontiguousarray(low)))
    else:
        zeros = np.zeros((len(low), len(ordering)))
        batch = from_halfspaces(np.vstack([*normals, ordering]), np.hstack([*offsets, zeros]))
    lacks_low = np.concatenate([np.broadcast_to(kind.lacks_low, kind.low.shape) for kind in kinds])
    if (is_open := lacks_low.any(axis=1)).any():
        strict = lacks_low[is_open].T[..., np.newaxis] * np.pad(-axes[is_open], [(0, 0), (0, 1)])
        batch = Batch(OpenPieces(batch.pieces, strict), batch.starts)

    ends = [np.broadcast_arrays(*kind.limits, kind.keys)[:2] for kind in kinds]
    domain = Domain.box(*np.concatenate(ends, axis=1))
    if len(ordering):
        domain = domain.cut(ordering, np.zeros(len(ordering)))
    return RandomSet(Polyhedral(batch), names, weights, domain)


def _differences(upper_bounds: Floats) -> Floats:
    """Of successive rows. Between two infinite bounds there is no bound."""
    later, earlier = upper_bounds[1:], upper_bounds[:-1]
    rises = np.subtract(later, earlier, out=np.full(later.shape, np.inf), where=earlier < np.inf)
    return rises + _ROUNDING * np.maximum(np.abs(later), np.abs(earlier))
