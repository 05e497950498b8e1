"""Draw the sets of `Rows`, and say how far they are from the curved ones."""

from __future__ import annotations

import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from randset._typing import Floats
from randset.belief import Domain, RandomSet, Weights
from randset.geometry import Batch, PointPieces, PolyhedronPieces
from randset.geometry.ragged import starts_of
from randset.samplers.affine.chain import with_lines
from randset.samplers.run import Progress, Run
from randset.samplers.smooth.curvature import curvature_of, walk_error
from randset.samplers.smooth.guards import Guards
from randset.samplers.smooth.pilot import tune, varying
from randset.samplers.smooth.rows import Rows
from randset.samplers.smooth.slices import CurvedSets
from randset.samplers.smooth.stack import Stack
from randset.samplers.smooth.start import begin
from randset.samplers.smooth.walkers import Sweep, Walkers
from randset.samplers.smooth.whitening import NO_LIMIT, whitened, with_ties_widened

#: Walkers in each chain: enough to share the cost of a Python call, and few enough that each runs
#: long and all fit in the cache.
_MOST_WALKERS, _DRAWS_PER_WALKER, _NUMBERS_PER_CHAIN = 32, 20, 100_000
#: The noise of curved sets is kept for slicing them, if it is this many numbers at most.
_MOST_NOISE = 20_000_000
#: Slicing is not tried if the chain's own error is more than this share of what is allowed.
_MOST_DOUBT = 0.7
#: Threads pay when a sweep of one chain handles about this many numbers.
_NUMBERS_PER_THREAD = 30_000
#: A scale of exact values has collapsed if it is this share of its usual size, or within this
#: many times their stand-in width, more often than this.
_COLLAPSED, _STAND_IN_WIDTHS, _SELDOM = 1e-9, 100, 0.02


class TooCurved(ValueError):
    """The sets are so curved that tangent polyhedra would bias the answers."""


@dataclass(frozen=True, eq=False)
class Draws:
    """The sets over `names`, with a point of each.

    `curvature` is about the most by which a belief about one parameter could differ from that of
    the curved sets. It is zero for affine edges and for points.
    """

    names: tuple[str, ...]
    domain: Domain | None
    batch: Batch
    weights: Weights
    anchors: Floats
    curvature: float
    #: From an allowed error to the sets in slices, and their own curvature.
    sliced: Callable[[float], tuple[Batch, float]] | None = None

    @property
    def monte_carlo_error(self) -> float:
        """The standard error of a belief of one half, if the draws were independent."""
        return 0.5 / math.sqrt(len(self.anchors))

    @property
    def is_faithful(self) -> bool:
        return self.curvature <= self.monte_carlo_error

    def faithful(self) -> Draws:
        """These draws, or where their curvature could show, the same sets as unions of slices."""
        draws = self
        if not self.is_faithful and self.sliced is not None:
            batch, curvature = self.sliced(self.monte_carlo_error)
            if curvature < self.curvature:
                draws = replace(self, batch=batch, curvature=curvature, sliced=None)
        draws.require_faithful()
        return draws

    def require_faithful(self) -> None:
        if not self.is_faithful:
            most = int((0.4 / self.curvature) ** 2)
            advice = f"ask for at most {most:,} draws, " if most >= 100 else ""
            raise TooCurved(
                "the data are so coarse that the sets are visibly curved: with flat sides a belief "
                f"could be off by {self.curvature:.2g}, beside a Monte Carlo error of "
                f"{self.monte_carlo_error:.2g}. To go on, {advice}limit the parameters, or write "
                "the model in parameters in which it is more nearly linear"
            )

    def random_set(self) -> RandomSet:
        self.weights.warn_if_unconverged(self.anchors[:, varying(self.anchors)])
        sets = RandomSet(self.batch, self.names, self.weights, self.domain)
        sets.curvature = self.curvature
        return sets


def draw_sets(rows: Rows, run: Run) -> Draws:
    """The random set of the rows, given that it is not empty."""
    names = [rows.names[k] for k in rows.order]
    stack, tie_widths = with_ties_widened(rows.stack, names)
    stack, whitening = whitened(stack)
    to_user = np.argsort(rows.order)
    origin, matrix, lines = (part[to_user] for part in whitening)
    if not stack.dim:
        points = np.tile(origin, (run.draws, 1))
        batch = Batch(with_lines(PointPieces(points), lines))
        return Draws(rows.names, rows.domain, batch, Weights.independent(run.draws), points, 0.0)

    guards, rng = Guards.of(stack), run.own_generator()
    starts = np.zeros((1, stack.read)) if stack.affine else _starts(rows)
    beginning = begin(stack, guards, starts, names, _walker_count(stack, run), rng)
    walkers = Walkers(stack, guards, beginning, run)
    with ExitStack() as resources:
        numbers = len(walkers.points) // len(run.lengths) * len(stack.counts) * stack.dim
        if run.workers > 1 and numbers > _NUMBERS_PER_THREAD:
            walkers.each = resources.enter_context(ThreadPoolExecutor(run.workers)).map
        tune(walkers, beginning, None if stack.affine else rows.coordinates, rng)
        local, sweeps, noise = _gather(walkers, run)

    _check_scales(walkers, local.origins, tie_widths, names)
    weights = Weights.chains(run.lengths)
    curvature = (
        0.0
        if stack.affine or not walkers.set_dim
        else curvature_of(beginning.landscape, local.origins, sweeps)
    )

    anchors, sliced = origin + local.origins @ matrix.T, None
    if noise.size and isinstance(local, PolyhedronPieces):
        sliced = partial(
            _sliced,
            CurvedSets(beginning.landscape, guards, local, noise),
            matrix,
            walk_error(sweeps),
        )
    if isinstance(local, PointPieces):
        local = PointPieces(anchors)
    else:
        local = replace(local, origins=anchors, basis=matrix @ local.basis)
    batch = Batch(with_lines(local, lines).simplified())
    return Draws(rows.names, rows.domain, batch, weights, anchors, curvature, sliced)


def _sliced(sets: CurvedSets, matrix: Floats, doubt: float, allowed: float) -> tuple[Batch, float]:
    if doubt > _MOST_DOUBT * allowed:  # no slicing would do
        return Batch(sets.tangent).linear_map(matrix), doubt / _MOST_DOUBT
    batch, curvature = sets.sliced(allowed - doubt)
    return batch.linear_map(matrix), curvature + doubt


def _check_scales(walkers: Walkers, thetas: Floats, tie_widths: Floats, names: list[str]) -> None:
    """Refuse if a scale has shrunk onto tied exact values, as it can under heavy tails."""
    stack = walkers.stack
    for k, exact_count in enumerate(stack.members[stack.exact].sum(axis=0), stack.read - stack.dim):
        least = max(_COLLAPSED * walkers.setting.usual[k], _STAND_IN_WIDTHS * tie_widths[k])
        if (exact_count > 1 or tie_widths[k]) and np.mean(thetas[:, k] < least) > _SELDOM:
            raise ValueError(NO_LIMIT.format(names[k]))


def _starts(rows: Rows) -> Floats:
    """The blocks' own starts, and the others, for the parameters that edges read."""
    read = rows.order[: rows.stack.read]
    given = [block.start for block in rows.blocks if block.start]
    merged = {name: value for start in given for name, value in start.items()}
    own = [[{**merged, **start}.get(rows.names[k], 0.0) for k in read] for start in given or [{}]]
    starts = np.array(own, dtype=np.float64)
    if rows.starts is None:
        return starts
    return np.vstack([starts[: len(given)], rows.starts[:, read]])


def _walker_count(stack: Stack, run: Run) -> int:
    affordable = _NUMBERS_PER_CHAIN // (len(stack.counts) * (4 if stack.affine else 4 + stack.read))
    wanted = max(run.lengths[0] // _DRAWS_PER_WALKER, 8)
    return len(run.lengths) * max(min(_MOST_WALKERS, wanted, affordable), 2)


def _gather(
    walkers: Walkers, run: Run
) -> tuple[PointPieces | PolyhedronPieces, list[Sweep], Floats]:
    """Each chain is its walkers' draws, one walker after another. The noise may be left empty."""
    (count, dim), axes = walkers.points.shape, walkers.set_dim
    each = count // len(run.lengths)
    length = -(-run.lengths[0] // each)
    run.check_memory(8 * dim * (axes + 2))
    rows = 2 * len(walkers.stack.counts)
    may_slice = not walkers.stack.affine and axes == dim and rows * run.draws <= _MOST_NOISE
    output = (
        np.empty((count, length, dim)),
        np.empty((count, length, dim, axes)),
        np.zeros((count, length), np.int64),
        np.empty((count, length, rows if may_slice else 0)),
    )
    sweeps = []
    with Progress(run.draws) as progress:
        for index in range(length):
            made = [walkers.sweep() for _ in range(walkers.tuning.thinning - 1)]
            made.append(walkers.sweep(output, index))
            sweeps += [one for one in made if one.errors is not None and not walkers.stack.affine]
            if not index:
                run.check_memory(8 * (dim + output[2][:, 0].mean()) * (axes + 1))
            progress.advance(count)
    while not (sweeps or walkers.stack.affine):  # a short run must be measured too
        sweeps += [one for one in [walkers.sweep()] if one.errors is not None]
    kept = (np.arange(each * length) < np.array(run.lengths)[:, None]).reshape(count, length)
    origins, bases, counts, noise = output
    if not axes:
        return PointPieces(origins[kept]), sweeps, noise[kept]
    ends = starts_of((counts * kept).sum(axis=1))
    normals, slacks = np.empty((ends[-1], axes)), np.empty(ends[-1])
    for ensemble in walkers.ensembles:
        ensemble.hand_over(normals, slacks, ends[:-1], ends[1:])
    pieces = PolyhedronPieces(origins[kept], bases[kept], starts_of(counts[kept]), normals, slacks)
    return pieces, sweeps, noise[kept]
