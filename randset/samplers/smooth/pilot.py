"""The run before the first kept draw: it forgets the start, and tunes the moves."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from randset._typing import Bools, Floats
from randset.numerics.mixture import StudentMixture
from randset.samplers.smooth.rows import Reparametrisation
from randset.samplers.smooth.start import Beginning
from randset.samplers.smooth.walkers import Tuning, Walkers

#: A stage has at least this many sweeps, and this many anchors in all.
_LEAST_SWEEPS, _LEAST_ANCHORS = 5, 500
_MOST_STAGES, _MOST_SWEEPS = 9, 160
#: The start is forgotten once half a stage leaves less correlation than this.
_FORGOTTEN = 0.25
#: A sweep makes enough jumps that all fail this seldom, but no more than so many.
_STAYING, _MOST_JUMPS = 0.3, 8
#: With this much correlation from sweep to sweep, every move is used, and then thinning.
_SLOW, _MOST_THINNING = 0.55, 12
#: Sets with no anchor, or anchors on guards, get moves of their own if they are this common.
_NOTICEABLE = 0.003
#: The share of jumps from a wide Cauchy law, which keeps the weights bounded in the tails.
_DEFENSIVE = 0.06
#: The mixture is refitted if fewer jumps than this are accepted, and split below the second.
_GOOD, _POOR = 0.75, 0.55
_MOST_COMPONENTS = 8
_QUARTILES_OF_NORMAL = 1.349
_ROUNDING = 1e-12


def tune(
    walkers: Walkers,
    beginning: Beginning,
    coordinates: Reparametrisation | None,
    rng: np.random.Generator,
) -> None:
    """Run stages of growing length, each tuned on the one before, until the walkers have mixed."""
    tuning, core = _first_tuning(walkers, beginning, coordinates, rng)
    first_axes, read = tuning.axes, walkers.stack.read
    sweeps = max(_LEAST_SWEEPS, _LEAST_ANCHORS // len(walkers.points))
    walkers.use(tuning)
    for _ in range(2):
        walkers.sweep()
    for stage in range(_MOST_STAGES):
        walkers.use(tuning)
        found = [walkers.sweep() for _ in range(sweeps)]
        anchors, misfits = (
            np.stack([getattr(s, name) for s in found]) for name in ("anchors", "misfits")
        )
        near, far = _correlations(np.stack([sweep.points for sweep in found]))
        accepted, proposed = np.sum([ensemble.jumps for ensemble in walkers.ensembles], axis=0)
        acceptance, is_anchored = accepted / max(proposed, 1), ~np.isnan(anchors[..., 0])
        held = 1 - proposed / max(tuning.jumps * is_anchored.sum(), 1) if read else 0.0
        unanchored = 1 - is_anchored.mean()
        anchors, misfits = anchors[is_anchored], misfits[is_anchored]

        is_last = stage == _MOST_STAGES - 1 or (
            stage > 0 and far < _FORGOTTEN and (near < _SLOW or stage > 3)
        )
        if len(anchors) > 10 * (read + 2):
            tuning = _reshaped(tuning, anchors, misfits, first_axes, read)
            if core is not None and proposed and acceptance < _GOOD and not is_last:
                core = _refitted(
                    core,
                    tuning.coordinates,
                    anchors[:, :read],
                    stage > 0 and acceptance < _POOR,
                    rng,
                )
                tuning = replace(tuning, mixture=_defended(core))
        tuning = _with_effort(
            walkers, tuning, acceptance, held, unanchored, stage > 0 and near > _SLOW
        )
        if is_last:
            break
        if stage:
            sweeps = min(2 * sweeps, _MOST_SWEEPS)
    # The slowest part shows in the correlation over half a stage.
    slowest = max(near, max(far - _FORGOTTEN / 2, 0) ** (1 / (sweeps // 2)))
    thinning = math.log(_SLOW) / math.log(min(max(slowest, _SLOW), 0.99))
    walkers.use(replace(tuning, thinning=min(round(thinning), _MOST_THINNING)))


def _first_tuning(
    walkers: Walkers,
    beginning: Beginning,
    coordinates: Reparametrisation | None,
    rng: np.random.Generator,
) -> tuple[Tuning, StudentMixture | None]:
    stack, landscape, core = walkers.stack, beginning.landscape, beginning.mixture
    read, theta = stack.read, walkers.points[:1]
    widths = np.r_[np.ones(read), 1 / np.sqrt(2 * stack.members.sum(axis=0).clip(1))]
    axes, centres = np.diag(widths * walkers.setting.usual), np.zeros(stack.dim)
    misfits = np.sqrt(landscape.misfit.squares(stack.at(theta[:, :read])) @ stack.members)[0]
    centres[read:] = np.log(theta[0, read:] / np.where(misfits > 0, misfits, 1))
    if core is not None:
        with np.errstate(all="ignore"):
            # Short steps, since a change of variable bends long ones.
            ends = landscape.unlimited.inverse(
                core.centres[0] + 0.01 * np.r_[core.axes[0].T, -core.axes[0].T]
            )
        axes[:read, :read] = 50 * (ends[:read] - ends[read:]).T
        if coordinates is not None:
            points = np.r_[
                walkers.points[:, :read], landscape.unlimited.inverse(core.draw(200, rng))
            ]
            phi = _finite(coordinates, points)
            core = _around(phi, _deviations(phi, np.ones(read))).fitted(phi, steps=6, afresh=True)
    two_sided = stack.counts @ (np.isfinite(stack.at(theta[:, :read]).width).ravel())
    has_guards = len(walkers.setting.guards) > stack.dim - read
    return Tuning(
        axes,
        np.full(stack.dim, 0.5),
        centres,
        widths,
        coordinates or landscape.unlimited,
        None if core is None else _defended(core),
        exchanges=2 + stack.dim * (2 if stack.exact.any() else 1),
        redraws=int(two_sided <= 2 * stack.dim + 2),
        steps=int(has_guards and (stack.affine is not None or len(stack.domain.offsets) > 0)),
    ), core


def varying(points: Floats) -> Bools:
    """Which columns differ by more than rounding: an equality may hold the others."""
    return np.asarray(np.ptp(points, axis=0) > _ROUNDING * np.abs(points).max(axis=0))


def _correlations(points: Floats) -> tuple[float, float]:
    """The largest rank correlation of any parameter, over one sweep and over half of them."""
    sweeps, count, dim = points.shape
    flat = points.reshape(-1, dim)
    columns = np.ascontiguousarray(flat[:, varying(flat)].T)
    # Ties, as at a limit, share their rank.
    ranks = np.array([np.searchsorted(np.sort(column), column) for column in columns], dtype=float)
    ranks = ranks.reshape(len(columns), sweeps * count)
    ranks -= ranks.mean(axis=1, keepdims=True)
    ranks /= ranks.std(axis=1, keepdims=True)
    near, far = (
        float((ranks[:, lag:] * ranks[:, :-lag]).mean(axis=1).max(initial=0))
        for lag in (count, sweeps // 2 * count)
    )
    return near, far


def _deviations(points: Floats, otherwise: Floats) -> Floats:
    low, high = np.quantile(points, [0.25, 0.75], axis=0)
    return np.where(
        high - low > _ROUNDING * np.abs(high), (high - low) / _QUARTILES_OF_NORMAL, otherwise
    )


def _around(points: Floats, axes: Floats) -> StudentMixture:
    axes = np.diag(axes) if axes.ndim == 1 else axes
    return StudentMixture(np.ones(1), np.median(points, axis=0)[None], axes[None], 4.0 + len(axes))


def _finite(coordinates: Reparametrisation, points: Floats) -> Floats:
    with np.errstate(all="ignore"):
        phi = coordinates.forward(points[np.isfinite(points).all(axis=1)])[0]
    return np.asarray(phi[np.isfinite(phi).all(axis=1)])


def _reshaped(
    tuning: Tuning, anchors: Floats, misfits: Floats, first_axes: Floats, read: int
) -> Tuning:
    """With the axes, and each scale's proposal, fitted to the anchors."""
    axes, centres, widths = tuning.axes.copy(), tuning.centres.copy(), tuning.widths.copy()
    if read:
        shape = _around(anchors[:, :read], first_axes[:read, :read])
        axes[:read, :read] = shape.fitted(anchors[:, :read], steps=4).axes[0]
    for scale in range(read, anchors.shape[1]):
        positive = anchors[:, scale] > 0
        if positive.sum() > 20:
            values = anchors[positive, scale]
            logs = np.log(values / misfits[positive, scale])
            centres[scale], widths[scale] = logs.mean(), max(logs.std(), 1e-9)
            axes[scale, scale] = np.exp(np.log(values).mean()) * min(widths[scale], 1)
    return replace(tuning, axes=axes, centres=centres, widths=widths)


def _refitted(
    core: StudentMixture,
    coordinates: Reparametrisation,
    points: Floats,
    split: bool,
    rng: np.random.Generator,
) -> StudentMixture:
    phi = _finite(coordinates, points)
    dim = points.shape[1]
    if len(phi) < 10 * (dim + 2):
        return core
    most = min(_MOST_COMPONENTS, len(phi) // (10 * (dim + 2) * dim))
    if split and most > len(core.shares):
        core = core.split(most, rng)
    return core.fitted(phi, steps=8 if len(core.shares) > 1 else 3)


def _defended(core: StudentMixture) -> StudentMixture:
    return core.blend(replace(core, axes=1.5 * core.axes, freedom=1.0), _DEFENSIVE)


def _with_effort(
    walkers: Walkers,
    tuning: Tuning,
    acceptance: float,
    held: float,
    unanchored: float,
    is_slow: bool,
) -> Tuning:
    """With as much of each move as the last stage showed to be needed."""
    rays, apexes = np.sum([(own.rays, own.apexes) for own in walkers.ensembles], axis=0)
    # A scale along which sets have no end should seldom be raised, and one with an apex often.
    odds = tuning.upward / (1 - tuning.upward) * ((apexes + 1) / (rays + 1)).clip(1 / 30, 30)
    most = 20 * walkers.stack.dim
    odds = odds.clip(1 / most, most)
    jumps = math.log(_STAYING) / math.log1p(-min(max(acceptance, 0.01), 0.99))
    is_loose = unanchored > _NOTICEABLE or tuning.redraws > 0
    is_guarded = held > _NOTICEABLE or len(walkers.stack.domain.offsets) > 0
    is_slow |= tuning.scale_rounds > 2
    return replace(
        tuning,
        upward=odds / (1 + odds),
        jumps=min(math.ceil(jumps), _MOST_JUMPS) if held < 1 else 1,
        steps=int(is_guarded)
        + int(is_slow)
        + 2 * int(held > 0.3 or (walkers.stack.read > 0 and acceptance < 0.15)),
        redraws=max(
            tuning.redraws, int(is_loose), min(int(20 * unanchored), len(walkers.stack.counts))
        ),
        scale_rounds=3 if is_slow else 2,
        anchor_period=1 if is_loose or is_slow or held > _NOTICEABLE else 3,
    )
