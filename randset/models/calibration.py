"""Inverse prediction: the values of one covariate at which a curve can give a new reading."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from randset._typing import Floats, Ints
from randset.belief import RandomSet
from randset.models.mean_functions import Covariates, MeanFunction
from randset.models.tangents import tangents
from randset.numerics.roots import solve_between

#: The heights of the curves ``which`` at ``x``.
Curves = Callable[[Floats, Ints], Floats]

#: This many times the calibrated range away from it is as good as infinitely far.
_FAR = 1e6
#: A step is halved this often at most before a curve is taken to end, or to turn back.
_HALVINGS = 40
#: A root is close enough within this share of the curve's rise over the calibrated range.
_TOLERANCE = 1e-11
#: A curve is checked at this many places for being monotone.
_PLACES = 65


@np.errstate(all="ignore")
def crossings(
    curves: Curves, heights: Floats, span: tuple[float, float], within: tuple[float, float]
) -> Floats:
    """Where each curve, monotone over ``span``, has its height.

    Beyond the span a curve is followed for as long as it goes the same way and stays ``within``
    the limits. If it stops short of its height, the answer is where it stops.
    """
    everyone, length = np.arange(len(heights)), span[1] - span[0]
    ends = np.tile(np.array(span, float), (len(heights), 1))
    left, right = (curves(end, everyone) for end in ends.T)
    signs, rise = np.where(right < left, -1, 1), np.abs(right - left)

    def excess(x: Floats, which: Ints) -> Floats:
        return signs[which] * (curves(x, which) - heights[which])

    # Walk outwards, with `ends` holding the last two places.
    way = np.select([signs * (left - heights) > 0, signs * (right - heights) < 0], [-1, 1], 0)
    ends[way < 0] = span[::-1]
    reached, steps = np.where(way < 0, left, right), np.full(len(heights), length)
    limits = max(within[0], span[0] - _FAR * length), min(within[1], span[1] + _FAR * length)
    live, is_bracketed, halvings = np.flatnonzero(way), way == 0, np.zeros(len(heights))
    while len(
        live := live[
            (halvings[live] < _HALVINGS) & (ends[live, 1] != np.where(way[live] < 0, *limits))
        ]
    ):
        x = (ends[live, 1] + way[live] * steps[live]).clip(*limits)
        found, onwards = curves(x, live), way[live] * signs[live]
        goes_on = np.isfinite(found) & (onwards * (found - reached[live]) >= 0)
        moved = live[goes_on]
        ends[moved] = np.column_stack([ends[moved, 1], x[goes_on]])
        reached[moved] = found[goes_on]
        halvings[live] += ~goes_on
        steps[live] *= np.where(goes_on, np.where(halvings[live] > 0, 1, 2), 0.5)
        is_bracketed[live] = goes_on & (onwards * (found - heights[live]) >= 0)
        live = live[~is_bracketed[live]]
    roots, solved = ends[:, 1].copy(), np.flatnonzero(is_bracketed)
    low, high = np.sort(ends[solved], axis=1).T
    if len(solved):
        tolerance = _TOLERANCE * rise[solved]
        roots[solved] = solve_between(lambda x, at: excess(x, solved[at]), low, high, tolerance)
    return roots


def inverse_intervals(
    mean: MeanFunction,
    sets: RandomSet,
    row: Covariates,
    column: str,
    noise: tuple[Floats, Floats],
    reading: Floats,
    span: tuple[float, float],
    within: tuple[float, float],
) -> Floats:
    """For each set, the least and greatest ``column`` at which its curves can give the ``reading``.

    ``noise`` is the reading's error, as factors of the scales and a shift.
    """
    boxes, own, (factors, shift) = sets.batch.box(), len(mean.parameters), noise
    is_bounded = np.isfinite(np.abs(boxes).sum(axis=(1, 2)))
    centres = np.where(is_bounded[:, None, None], boxes, 1.0).mean(axis=2)
    fields = [
        (name, float if name == column else row.dtype[name]) for name in row.dtype.names or ()
    ]
    template = row.astype(fields)

    def rows_at(x: Floats) -> Covariates:
        rows = np.tile(template, (len(x), 1))
        rows[column][:, 0] = x
        return rows

    def curves(x: Floats, which: Ints) -> Floats:
        return mean(centres[which, :own], rows_at(x))[:, 0]

    def reach(x: Floats) -> Floats:
        """How far below and above the central curve the set's responses lie at x."""
        planes = tangents(mean, boxes[:, :own], rows_at(x))
        slopes = np.concatenate(
            [planes.slopes, np.broadcast_to(factors, (len(x), *factors.shape[-2:]))], axis=2
        )
        ends = sets.linear_map(slopes, ["y"], shift + planes.levels).bounds("y")
        return ends - curves(x, np.arange(len(x)))[:, None] + planes.remainders * [-1, 1]

    typical = np.median(centres[is_bounded | ~is_bounded.any(), :own], axis=0)[None]
    steps = np.diff(mean(typical.repeat(_PLACES, 0), rows_at(np.linspace(*span, _PLACES)))[:, 0])
    if is_bounded.any() and not (steps.any() and ((steps >= 0).all() or (steps <= 0).all())):
        raise ValueError(
            f"the curve is not monotone in {column} from {span[0]:g} to {span[1]:g}, so a reading "
            "may have several causes: choose one side with within=(low, high)"
        )
    finite = reading[np.isfinite(reading)]
    places = crossings(curves, np.full(len(sets), finite.mean() if len(finite) else 0), span, span)[
        None
    ]
    # The reach changes a little with x, so it is taken again at each end that it gives.
    for _ in range(2):
        reaches = np.nan_to_num(
            [reach(x) for x in places], nan=np.inf, posinf=np.inf, neginf=-np.inf
        )
        heights = reading[0] - reaches[..., 1].max(axis=0), reading[1] - reaches[..., 0].min(axis=0)
        places = np.array([crossings(curves, height, span, within) for height in heights])
    ends = np.sort(places.T, axis=1)
    length = span[1] - span[0]
    ends[~is_bounded | (ends[:, 0] <= span[0] - _FAR * length), 0] = within[0]
    ends[~is_bounded | (ends[:, 1] >= span[1] + _FAR * length), 1] = within[1]
    return ends
