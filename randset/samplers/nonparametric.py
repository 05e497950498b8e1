"""Bands of distribution functions: independent ones where the data allow, and else a chain."""

from __future__ import annotations

from functools import partial

import numpy as np
from numpy.typing import NDArray

from randset._native import curves as native
from randset._typing import Floats
from randset.belief import RandomSet
from randset.curves import RandomCurves
from randset.curves.bands import SeededBands, StoredBands
from randset.curves.observations import IntervalOrder, Observations
from randset.data import IntervalsLike
from randset.geometry import Batch, PointPieces
from randset.models.nonparametric import CurveStudy, Nonparametric
from randset.montecarlo import Weights
from randset.samplers.rejection import keep_non_empty
from randset.samplers.run import Run, Stream

#: A call of the kernel handles about this many observations, which takes some 30 milliseconds.
#: Its steps then fill enough memory for numpy to ask for large pages, which are quicker to get.
_WORK_PER_CALL = 2_000_000
#: A large group costs a binomial draw for each cell, which is worth this many observations.
_WORK_PER_BINOMIAL = 12
#: Rejection holds every pair of observations.
MAX_REJECTION_SIZE = 1000


def draw(model: Nonparametric, data: IntervalsLike, run: Run) -> RandomCurves:
    observations = model._observations(data)
    if not SeededBands.suit(observations):
        return by_chain(observations, run)
    seeds = run.own_generator().integers(2**64, size=run.draws, dtype=np.uint64)
    return RandomCurves(SeededBands(observations, seeds), Weights.independent(run.draws))


def by_chain(observations: Observations, run: Run) -> RandomCurves:
    marks, heights = zip(*run.in_parallel(partial(_chain, observations.order)), strict=True)
    bands = StoredBands(observations, np.concatenate(marks), np.concatenate(heights))
    weights = Weights.chains(run.lengths)
    floor, ceiling = bands.at(observations.knots[len(observations.knots) * np.arange(1, 8, 2) // 8])
    weights.warn_if_unconverged((floor + ceiling).T)
    return RandomCurves(bands, weights)


def burn_in(order: IntervalOrder) -> int:
    """A sweep moves a curve by about n^(−1/2), and its spread can be n^(−1/3)."""
    return int(100 + 20 * min(order.counts.sum(), 10**7) ** (1 / 3))


def _chain(
    order: IntervalOrder, length: int, rng: np.random.Generator
) -> Stream[tuple[NDArray[np.uint64], Floats]]:
    groups = np.array([order.counts, order.left_rank, order.right_rank, order.before, order.after])
    ceiling, rights = _starting_ceiling(order, rng), len(order.rights)
    work = min(order.counts.sum(), len(order.counts) * rights * _WORK_PER_BINOMIAL)
    at_once = max(_WORK_PER_CALL // int(work), 1)
    room = np.empty(min(at_once, length) * (rights + len(order.lefts)))

    def advance(draws: int, sweeps: int) -> tuple[NDArray[np.uint64], Floats]:
        marks = np.zeros((draws, StoredBands.words(order)), np.uint64)
        native.run_chain(groups, rights, ceiling, sweeps, rng.bit_generator.capsule, marks, room)
        return marks, room[: np.bitwise_count(marks).sum()].copy()

    for left in range(burn_in(order), 0, -at_once):
        yield 0, advance(1, min(left, at_once))
    for left in range(length, 0, -at_once):
        yield min(left, at_once), advance(min(left, at_once), 1)


def _starting_ceiling(order: IntervalOrder, rng: np.random.Generator) -> Floats:
    """From a random place in each interval, so that the chains start apart."""
    places = rng.uniform(order.left_rank, order.after)
    ranked = np.argsort(places)
    shares = np.cumsum(order.counts[ranked]) / (order.counts.sum() + 1)
    least = np.ones(len(order.lefts) + 1)
    np.minimum.at(least, order.left_rank[ranked], shares)
    return np.minimum.accumulate(least[::-1])[::-1].copy()


def reject(model: Nonparametric, data: IntervalsLike, run: Run) -> RandomCurves:
    """The definition: keep the uniforms that are in the order of their observations."""
    observations = model._observations(data)
    order, size = observations.order, observations.counts.sum()
    if size > MAX_REJECTION_SIZE:
        raise ValueError(
            f"method='rejection' takes at most {MAX_REJECTION_SIZE:,} observations, and there are "
            f"{size:,}. Use method='auto'"
        )
    left, right = order.left.repeat(order.counts), order.right.repeat(order.counts)
    below, above = np.nonzero(right[:, np.newaxis] <= left)

    def propose(count: int, rng: np.random.Generator) -> Batch:
        uniforms = rng.random((count, size))
        kept = np.flatnonzero((uniforms[:, below] < uniforms[:, above]).all(axis=1))
        return Batch.from_owners(PointPieces(uniforms[kept]), kept, count)

    uniforms = keep_non_empty(propose, run, cost=size + len(below)).pieces.origins
    bands = StoredBands.from_uniforms(observations, uniforms)
    return RandomCurves(bands, Weights.independent(run.draws))


def answer(study: CurveStudy, data: IntervalsLike, run: Run) -> RandomSet:
    return study.ask(draw(study.model, data, run))
