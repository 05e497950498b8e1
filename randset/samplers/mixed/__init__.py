"""Mixed models. Given the effects they are regressions, so the anchor-vertex chain carries over."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from randset._native.mixed import Chain
from randset._typing import Floats, Ints
from randset.belief import RandomSet, Weights
from randset.data import Intervals
from randset.geometry import Batch, Pieces, PointPieces, PolyhedronPieces
from randset.models.far_ends import without_far_ends
from randset.models.mixed import Mixed
from randset.samplers.affine.chain import with_lines
from randset.samplers.mixed.problem import MixedProblem, mixed_problem, telling_rows
from randset.samplers.rejection import keep_non_empty
from randset.samplers.run import Run, Stream

WARM_UP_SWEEPS = 200
#: About how many multiplications to do between looks at Ctrl-C.
_WORK_PER_CALL = 2_000_000


def draw(model: Mixed, data: Any, run: Run) -> RandomSet:
    data = model.checked(data)
    lower, upper, seen = data.lower.copy(), data.upper.copy(), data.counts > 0
    lower[seen], upper[seen] = without_far_ends(lower[seen], upper[seen])
    if (lower != data.lower).any() or (upper != data.upper).any():
        # The chain resolves far bounds poorly, and they matter only to sets that reach them.
        sets = _run_chains(model, Intervals(lower, upper, data.counts, widths=data.widths), run)
        if np.isfinite(sets.batch.box()).all():
            return sets
        with suppress(ValueError):  # such data are mostly few enough for rejection
            return reject(model, data, run)
    return _run_chains(model, data, run)


def _run_chains(model: Mixed, data: Intervals, run: Run) -> RandomSet:
    rows = telling_rows(model, data)
    if not len(rows):  # every proposal gives the whole domain
        return reject(model, data, run)
    problem = mixed_problem(model, data, rows)
    step = max(_WORK_PER_CALL // ((len(rows) + 50) * problem.dim**2 + problem.dim**4), 1)

    def stream(length: int, rng: np.random.Generator) -> Stream[tuple[Pieces, Floats] | None]:
        chain = Chain(problem, rng)
        for done in range(0, WARM_UP_SWEEPS, step):
            chain.warm_up(min(step, WARM_UP_SWEEPS - done))
            yield 0, None
        for done in range(0, length, step):
            points, starts, normals, slacks = chain.draw(min(step, length - done))
            if problem.known_tau:  # the sets' slices at the known σ
                is_left = normals[:, :-1].any(axis=1)
                points, starts = points[:, :-1], np.append(0, is_left.cumsum())[starts]
                normals, slacks = normals[is_left, :-1], slacks[is_left]
            yield len(points), (_pieces(problem, points, starts, normals, slacks), points)

    parts = [part for part in run.in_parallel(stream) if part]
    weights = Weights.chains(run.lengths)
    weights.warn_if_unconverged(np.concatenate([points for _, points in parts]))
    pieces = Pieces.concatenate([pieces for pieces, _ in parts])
    return RandomSet(Batch(pieces), model.names, weights, model.domain)


def reject(model: Mixed, data: Any, run: Run) -> RandomSet:
    data = model.checked(data)
    telling_rows(model, data)
    observations = int(data.counts.sum())

    def propose(count: int, rng: np.random.Generator) -> Batch:
        effects = [rng.standard_normal((count, len(levels))) for levels in model.levels.values()]
        return model.images(data, effects, rng.standard_normal((count, observations)))

    batch = keep_non_empty(propose, run, cost=2 * observations * len(model.names))
    return RandomSet(batch, model.names, Weights.independent(run.draws), model.domain)


def _pieces(
    problem: MixedProblem, points: Floats, starts: Ints, normals: Floats, slacks: Floats
) -> Pieces:
    origins = problem.offset + points @ problem.basis.T
    if problem.is_point:
        return with_lines(PointPieces(origins), problem.lines)
    pieces = PolyhedronPieces(origins, problem.basis, starts, normals, slacks)
    if len(slacks) > 4 * problem.dim**2 * len(origins):  # the chain only prunes bounded sets
        pieces = pieces.pruned()
    if not problem.lines.size:
        return pieces
    each = np.broadcast_to(problem.basis, (len(origins), *problem.basis.shape))
    return with_lines(replace(pieces, basis=each), problem.lines)
