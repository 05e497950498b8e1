"""Independent draws, in closed form, for counts and categories."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import accumulate
from typing import Any

import numpy as np

from randset._native import counts as kernel
from randset._typing import Floats
from randset.belief import Domain, RandomSet, Weights
from randset.geometry import Batch, IntervalPieces, Pieces, from_halfspaces
from randset.geometry.gaps import GapPieces
from randset.geometry.ratios import RatioPieces
from randset.models.counts import Binomial, Categorical, Poisson, category_names
from randset.samplers.rejection import keep_non_empty
from randset.samplers.run import Run, Stream

#: Draws times categories: in one step of a stream, and in all.
BLOCK = 16_000
MAX_ENTRIES = 200_000_000
#: Rejection draws every observation's noise.
MAX_REJECTED_COUNT = 10_000

Counted = Binomial | Poisson | Categorical
Maker = Callable[[int, np.random.Generator], Pieces]


def draw(model: Counted, data: Any, run: Run) -> RandomSet:
    """Every set takes a few gamma variates, whatever the counts."""
    make: Maker
    if isinstance(model, Poisson):
        make, size = partial(_rates, *model.totals(data)), 1
    elif isinstance(model, Binomial):
        make, size = partial(_proportions, *model.totals(data)), 1
    else:
        counts = model.totals(data)
        make, size = partial(_ratios if model.kind == "simplex" else _gaps, counts), len(counts)
    if size * run.draws > MAX_ENTRIES:
        raise ValueError(f"draws is limited to {MAX_ENTRIES // size:,} with {size} categories")

    return _random_set(model, Batch(_filled(make, BLOCK // size, run)))


def _filled(make: Maker, block: int, run: Run) -> Pieces:
    """Blocks copied straight to their places: fresh memory costs more than the variates do."""
    like: Any = make(1, np.random.default_rng(0))
    arrays = {
        name: np.empty((run.draws, *array.shape[1:]), array.dtype)
        for name, array in vars(like).items()
        if name != "spans"
    }
    firsts = accumulate(run.lengths, initial=0)

    def stream(first: int, length: int, rng: np.random.Generator) -> Stream[None]:
        for start in range(first, first + length, block):
            part = make(min(block, first + length - start), rng)
            for name, array in arrays.items():
                array[start : start + len(part)] = getattr(part, name)
            yield len(part), None

    run.in_parallel(lambda length, rng: stream(next(firsts), length, rng))
    return replace(like, **arrays)


def _rates(events: float, exposure: float, count: int, rng: np.random.Generator) -> Pieces:
    """From the last arrival of a unit Poisson process that was counted, to the next."""
    ends = np.zeros((count, 2))
    ends[:, 1] = rng.standard_exponential(count) / exposure
    return IntervalPieces(rng.standard_gamma(events, (count, 1)) / exposure, ends)


def _proportions(successes: float, failures: float, count: int, rng: np.random.Generator) -> Pieces:
    """From the largest uniform that was a success, to the smallest that was a failure."""
    rarer, commoner = (rng.standard_gamma(shape, count) for shape in sorted((successes, failures)))
    gap = rng.standard_exponential(count)
    total = rarer + gap + commoner
    # Measured from the nearer of 0 and 1, so that a set that reaches it does so exactly.
    origins, ends = rarer / total, np.zeros((count, 2))
    if successes <= failures:
        ends[:, 1] = gap / total
    else:
        origins, ends[:, 0] = 1 - origins, -gap / total
    return IntervalPieces(origins[:, None], ends)


def _gaps(counts: Floats, count: int, rng: np.random.Generator) -> Pieces:
    """Spacings of the ordered uniforms: those inside a category, and the gaps between them."""
    spans = np.r_[0, np.flatnonzero(counts[1:-1]) + 1, len(counts) - 1]
    inner = counts.copy()
    inner[spans[1:-1]] -= 1
    origins = rng.standard_gamma(inner, (count, len(counts)))
    widths = rng.standard_exponential((count, len(spans) - 1))
    origins[:, spans[1:]] += widths
    total = origins.sum(axis=1, keepdims=True)
    return GapPieces(origins / total, widths / total, spans)


def _ratios(counts: Floats, count: int, rng: np.random.Generator) -> Pieces:
    shape = count, len(counts)
    trees, seeds = np.empty(shape, np.int64), np.empty(count, np.int64)
    pieces = RatioPieces(np.empty(shape), np.empty(shape), trees, seeds)
    kernel.draw(pieces, np.ascontiguousarray(counts), rng.bit_generator.capsule)
    return pieces


def reject(model: Counted, data: Any, run: Run) -> RandomSet:
    """Draw every observation's noise, and keep the sets that are not empty."""
    totals = np.array(model.totals(data))
    observations = int(totals[0] if isinstance(model, Poisson) else totals.sum())
    if observations > MAX_REJECTED_COUNT:
        raise ValueError("method='rejection' is hopeless with such counts: use method='auto'")

    def propose(count: int, rng: np.random.Generator) -> Batch:
        if isinstance(model, Poisson):
            waits = rng.standard_exponential((count, observations + 1)) / totals[1]
            ends = np.column_stack([waits[:, :-1].sum(axis=1), waits.sum(axis=1)])
            return Batch(IntervalPieces.from_bounds(ends))
        counts = totals.astype(np.int64)
        if isinstance(model, Binomial):
            return _between_uniforms(counts, count, rng).linear_map([[1, 0]])
        return (_within_ratios if model.kind == "simplex" else _between_uniforms)(
            counts, count, rng
        )

    cost = (observations + len(totals) ** 2) * len(totals)
    return _random_set(model, keep_non_empty(propose, run, cost))


def _between_uniforms(counts: Any, count: int, rng: np.random.Generator) -> Batch:
    """A uniform falls in category k if it lies between the cumulative sums k and k + 1."""
    noise = [rng.random((count, seen)) for seen in counts]
    floors = np.column_stack([u.max(axis=1, initial=0) for u in noise[:-1]])
    caps = np.column_stack([u.min(axis=1, initial=1) for u in noise[1:]])
    sums = np.tri(len(counts) - 1, len(counts))
    return _in_simplex(np.vstack([-sums, sums]), np.hstack([-floors, caps]))


def _within_ratios(counts: Any, count: int, rng: np.random.Generator) -> Batch:
    """A uniform point u of the simplex falls in category k if p[l] / p[k] <= u[l] / u[k]."""
    axes, rows = np.eye(len(counts)), []
    for k in np.flatnonzero(counts):
        u = rng.standard_exponential((count, counts[k], len(counts)))
        ratios = (u / u[..., k, None]).min(axis=1)
        rows.append(np.delete(axes - ratios[..., None] * axes[k], k, axis=1))
    normals = np.concatenate(rows, axis=1)
    return _in_simplex(normals, np.zeros(normals.shape[:2]))


def _in_simplex(normals: Floats, offsets: Floats) -> Batch:
    """The probabilities with ``normals @ p <= offsets``, solved for all but the last."""
    count, size = len(offsets), normals.shape[-1]
    normals = np.broadcast_to(normals, (*offsets.shape, size))
    normals = np.concatenate([normals, np.broadcast_to(-np.eye(size), (count, size, size))], axis=1)
    offsets = np.hstack([offsets, np.zeros((count, size))]) - normals[..., -1]
    sets = from_halfspaces(normals[..., :-1] - normals[..., -1:], offsets)
    return sets.linear_map(np.vstack([np.eye(size - 1), -np.ones(size - 1)]), np.eye(size)[-1])


def _random_set(model: Counted, batch: Batch) -> RandomSet:
    weights = Weights.independent(len(batch))
    if isinstance(model, Categorical):
        return RandomSet(batch, category_names(batch.dim), weights, Domain.simplex(batch.dim))
    domain = Domain.box([0.0], [1.0 if isinstance(model, Binomial) else np.inf])
    return RandomSet(batch, model.names, weights, domain)
