"""Every mode of a density that a search from many starts finds, with its local shape."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from randset._typing import Floats
from randset.samplers.limit.chart import StretchedChart
from randset.samplers.limit.descent import OUTSIDE, Surface, descend, height_of
from randset.samplers.limit.target import Target

MAX_PARAMETERS = 50
#: A mode whose log mass is this far below the greatest is dropped.
_NEGLIGIBLE = 25.0
#: So many rival modes, each reached from one start only, mean that there are more.
_CROWD = 6
_STEPS = 2.0 ** np.arange(-6, 7, 1.5)


@dataclass(frozen=True)
class Mode:
    """In free coordinates: ``root @ root.T`` is the covariance of a matching normal law."""

    centre: Floats
    root: Floats
    height: float

    @property
    def log_mass(self) -> float:
        return float(self.height + np.linalg.slogdet(self.root)[1])

    @property
    def is_degenerate(self) -> bool:
        sizes = np.abs(self.root).max(axis=1, keepdims=True)
        is_sound = np.all((sizes > 0) & (sizes < 1e120))
        return not (is_sound and np.linalg.cond(self.root / sizes) < 1e13)

    def covers(self, point: Floats, height: float) -> bool:
        """Whether ``point`` lies on this mode's own slope."""
        distance = np.square(np.linalg.solve(self.root, point - self.centre)).sum()
        return bool(distance < 1 + 4 * (self.height - height) and distance < 9 * len(point))


def find_modes(target: Target) -> list[Mode]:
    """The modes that hold any mass, greatest first. The search is the same each time."""
    if target.dim > MAX_PARAMETERS:
        raise ValueError(f"model has {target.dim} parameters, and the limit is {MAX_PARAMETERS}")
    target = target.stand_in
    log_density = Target(target.equation, target.sketch).free_log_density

    def cost(free: Floats) -> Floats:
        costs = np.arcsinh(-log_density(free))
        zero = np.isinf(costs)
        if zero.any():
            violation = target.violation(target.chart.points(free[zero]))
            costs[zero] = OUTSIDE + np.log(np.clip(violation, 1e-300, 1e300)) + 700
        return costs

    starts = _starts(target, cost)
    units = np.median(np.abs(starts), axis=0)
    units[target.chart.limited | (units == 0)] = 1
    points, costs = descend(cost, starts, units)
    if costs.min() >= OUTSIDE:
        raise target.nowhere(target.chart.points(points))
    target.equation.check_identified(target.chart.points(points)[costs.argmin()])
    modes = _with_modes_at([], target, log_density, points, costs, units)
    if not target.equation.starts_suffice:
        further, costs = descend(cost, _lookouts(target, cost, modes[0]), units)
        modes = _with_modes_at(modes, target, log_density, further, costs, units)
        points = np.concatenate([points, further])
    _refuse_collapsed(target, cost, modes[0])
    _refuse_crowded(target, log_density, modes, points)
    return [mode for mode in modes if mode.log_mass > modes[0].log_mass - _NEGLIGIBLE]


def stretched(target: Target, modes: list[Mode]) -> tuple[Target, list[Mode]]:
    """The same on a chart in which a far tail, such as a ridge σ ∝ |a|, is short and straight.

    Strongly correlated parameters are left alone, because their own ridge would be bent.
    """
    top, plain = modes[0], target.chart
    spreads = np.linalg.norm(top.root, axis=1)
    inflation = np.linalg.norm(np.linalg.inv(top.root / spreads[:, None]), axis=0)
    chart = StretchedChart(plain, ~plain.limited & (inflation < 2), top.centre, 4 * spreads)
    centres = chart.free(plain.points(np.array([mode.centre for mode in modes])))
    return target.on(chart), [
        Mode(centre, mode.root / np.exp(logs)[:, None], mode.height + logs.sum())
        for mode, centre, logs in zip(modes, centres, chart.log_stretch(centres), strict=True)
    ]


def _with_modes_at(
    known: list[Mode],
    target: Target,
    log_density: Surface,
    ends: Floats,
    costs: Floats,
    units: Floats,
) -> list[Mode]:
    """``known`` and any new modes among the searches' ``ends``, greatest first."""
    modes = known.copy()
    for best in np.argsort(costs):
        point, height = ends[best], float(height_of(costs[best]))
        if modes and height < modes[0].height - 4 * _NEGLIGIBLE:
            break
        if any(mode.covers(point, height) for mode in modes):
            continue
        mode = _polish(log_density, point, units)
        if mode.is_degenerate:
            if not modes:  # the highest point lies on an endless ridge
                raise target.improper(int(np.abs(mode.root).max(axis=1).argmax()))
        elif not any(other.covers(mode.centre, mode.height) for other in modes):
            modes.append(mode)
    return sorted(modes, key=lambda mode: -mode.log_mass)


def _lookouts(target: Target, cost: Surface, top: Mode) -> Floats:
    """The highest point on each of several shells around a mode. Far, low modes lie beyond them."""
    radii = np.geomspace(6, 1e4, target.affordable(2e4, 4, 20))
    shape = len(radii), target.affordable(2e4, 32, 128), target.dim
    directions = np.random.default_rng(0).standard_normal(shape)
    directions /= np.linalg.norm(directions, axis=2, keepdims=True)
    shells = top.centre + radii[:, None, None] * directions @ top.root.T
    return shells[
        np.arange(len(radii)),
        cost(shells.reshape(-1, target.dim)).reshape(shape[:2]).argmin(axis=1),
    ]


def _refuse_collapsed(target: Target, cost: Surface, top: Mode) -> None:
    """Ties under a heavy-tailed law make an endless funnel, where only floats stop a search."""
    chart = target.chart
    centre, beside = chart.points(top.centre + [[0], [1]] * np.abs(top.root).max(axis=1))
    if np.any(np.abs(beside - centre) < 8 * np.spacing(np.abs(centre))):
        raise target.unresolved()
    depths = np.abs(top.centre) * chart.limited
    if depths.max() > 20:  # around zero, floats go on, and so can the funnel
        points, height = top.centre[None], top.height
        for _ in range(2):
            points, costs = descend(cost, points, np.zeros(target.dim))
            if height_of(costs)[0] < height + 5:
                return
            height = height_of(costs)[0]
        raise target.improper(int(depths.argmax()))


def _refuse_crowded(target: Target, log_density: Surface, modes: list[Mode], ends: Floats) -> None:
    """A periodic equation may have more modes than a search can find, or infinitely many."""
    rivals = [mode for mode in modes if mode.log_mass > modes[0].log_mass - 3]
    if len(rivals) < max(_CROWD, len(target.equation.starts) + 1):
        return
    if sum(sum(mode.covers(end, mode.height) for end in ends) <= 1 for mode in rivals) < _CROWD:
        return
    centres = np.array([mode.centre for mode in rivals])
    whitened = np.linalg.solve(modes[0].root, centres.T).T
    nearest = np.argsort(np.linalg.norm(whitened[:, None] - whitened, axis=2), axis=1)[:, 1]
    between = np.min(
        [log_density(s * centres + (1 - s) * centres[nearest]) for s in (0.3, 0.5, 0.8)], axis=0
    )
    if np.median([mode.height for mode in rivals] - between) > 2:  # not points on one long ridge
        raise ValueError(
            f"the density has at least {len(rivals)} separate modes of like mass, and probably "
            f"more: narrow the limits of {target.names[np.ptp(centres, axis=0).argmax()]}, or "
            "give a start near each mode"
        )


def _starts(target: Target, cost: Surface) -> Floats:
    """The equation's own starts, then the best and a random few of a wide scatter."""
    equation, rng = target.equation, np.random.default_rng(0)
    given = target.chart.free(equation.starts)
    given = given[np.isfinite(given).all(axis=1)]
    if equation.starts_suffice and len(given):
        costs = cost(given)
        if costs.min() < OUTSIDE:
            best = np.argsort(costs)[: target.affordable(4e3, 2, 16)]
            return given[best[costs[best] < OUTSIDE]]
    scattered = equation.scatter(target.affordable(1e6, 256, 2048), rng)
    order, count = np.argsort(cost(scattered)), target.affordable(2e4, 6, 24)
    others = rng.choice(order[count : len(order) // 3], count, replace=False)
    return np.concatenate([given, scattered[order[:count]], scattered[others]])


def _polish(log_density: Surface, point: Floats, units: Floats) -> Mode:
    """Newton steps, with differences taken over the mode's own width so that kinks do no harm."""
    p = len(point)
    height = float(log_density(point[None])[0])
    root = np.diag(1e-3 * np.maximum(np.abs(point), units))
    rows, columns = np.triu_indices(p, 1)
    for _ in range(30):
        root = root * _widths(log_density, point, height, root)
        if Mode(point, root, height).is_degenerate:
            break
        axes = root.T / 2
        moves = np.concatenate([axes, axes[rows] + axes[columns]])
        up, down = log_density(np.concatenate([point + moves, point - moves])).reshape(2, -1)
        if not np.isfinite(up + down).all():  # the support ends nearby
            break
        bends = 2 * height - up - down
        curvature = np.diag(bends[:p])
        mixed = (bends[p:] - bends[rows] - bends[columns]) / 2
        curvature[rows, columns] = curvature[columns, rows] = mixed
        sizes, directions = np.linalg.eigh(4 * curvature)
        turn = directions / np.sqrt(np.maximum(np.abs(sizes), 1e-3))
        root = root @ turn
        trials = point + np.outer(_STEPS, root @ turn.T @ (up - down)[:p])
        heights = log_density(trials)
        gain = heights.max() - height
        if gain > 0:
            point, height = trials[heights.argmax()], float(heights.max())
        if gain < 0.05 and sizes.min() > 0.1:
            break
    return Mode(point, root, height)


def _widths(log_density: Surface, point: Floats, height: float, root: Floats) -> Floats:
    """The multiple of each axis at which the density has fallen as a normal's does at 1 sd."""
    widths, live = np.ones(len(point)), np.arange(len(point))
    for _ in range(40):
        moves = (widths[live, None] * _STEPS)[:, :, None] * root.T[live, None, :]
        both = np.stack([point + moves, point - moves])
        found = log_density(both.reshape(-1, len(point))).reshape(2, len(live), -1)
        # Beside the end of the support, only the side that stays inside it counts.
        falls = height - np.where(np.isinf(found).any(0), found.max(0), found.mean(0))
        within = np.logical_and.accumulate(falls < 0.5, axis=1).sum(axis=1)
        widths[live] *= _STEPS[np.minimum(within, len(_STEPS) - 1)] / 1.7
        live = live[(within == 0) | (within == len(_STEPS))]
        if not len(live):
            break
    return widths
