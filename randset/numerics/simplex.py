"""Nelder-Mead from many starts in step, so that each move is one vectorised call of the cost.

A cost is asinh(-log density), which is below 711. Where the density is zero it is `OUTSIDE` or
more, and grows with the distance from the support.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from randset._typing import Floats

OUTSIDE = 2000.0
#: A simplex has arrived when its log densities are this close. A long curved ridge rises slowly.
_LEVEL, _RESTARTS = 1e-4, 4

Cost = Callable[[Floats], Floats]


def descend(cost: Cost, starts: Floats, units: Floats) -> tuple[Floats, Floats]:
    """Nelder-Mead from each start, begun afresh while that gains: a simplex can collapse early."""
    points, costs = starts.copy(), np.full(len(starts), np.inf)
    live = np.arange(len(starts))
    for share in (0.1, *[0.02] * _RESTARTS):
        before = height_of(costs[live])
        points[live], costs[live] = _simplex(
            cost, points[live], share * np.maximum(np.abs(points[live]), units)
        )
        live = live[(height_of(costs[live]) > before + 0.02) | (share == 0.1)]
        if not len(live):
            break
    return points, costs


def height_of(costs: Floats) -> Floats:
    """The log density that a cost stands for; hugely negative outside the support."""
    return -np.sinh(np.minimum(costs, 700))


def _simplex(cost: Cost, starts: Floats, steps: Floats) -> tuple[Floats, Floats]:
    count, p = starts.shape
    corners = starts[:, None, :] + steps[:, None, :] * np.eye(p + 1, p, -1)
    costs = cost(corners.reshape(-1, p)).reshape(count, p + 1)
    live = np.arange(count)
    for _ in range(min(100 * p, 600)):
        order = np.argsort(costs[live], axis=1)
        corners[live] = corners[live[:, None], order]
        costs[live] = costs[live[:, None], order]
        best, worst = costs[live, 0], costs[live, -1]
        live = live[
            np.where(best < OUTSIDE, height_of(best) > height_of(worst) + _LEVEL, worst > best)
        ]
        if not len(live):
            break
        corners[live], costs[live] = _move(cost, corners[live], costs[live])
    lowest = np.arange(count), costs.argmin(axis=1)
    return corners[lowest], costs[lowest]


def _move(cost: Cost, corners: Floats, costs: Floats) -> tuple[Floats, Floats]:
    """One step of each sorted simplex."""
    count, _, p = corners.shape
    centre = corners[:, :-1].mean(axis=1)
    away = centre - corners[:, -1]
    trial = centre + away
    tried = cost(trial)
    expand, contract = tried < costs[:, 0], tried >= costs[:, -2]
    reach = np.where(expand, 2, np.where(tried < costs[:, -1], 0.5, -0.5))
    second, second_cost = centre + reach[:, None] * away, np.full(count, np.inf)
    second_cost[expand | contract] = cost(second[expand | contract])
    stuck = contract & (second_cost >= np.minimum(tried, costs[:, -1]))
    corners[~stuck, -1] = np.where((second_cost < tried)[:, None], second, trial)[~stuck]
    costs[~stuck, -1] = np.minimum(second_cost, tried)[~stuck]
    if stuck.any():
        corners[stuck, 1:] = (corners[stuck, 1:] + corners[stuck, :1]) / 2
        costs[stuck, 1:] = cost(corners[stuck, 1:].reshape(-1, p)).reshape(-1, p)
    return corners, costs
