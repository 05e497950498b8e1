"""Random sets for any scipy family, X = F^-1(parameters, U)."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np

from randset.belief import Domain, RandomSet, Weights
from randset.data import Intervals, as_intervals
from randset.geometry import Batch, PointPieces
from randset.geometry.arrays import exact_origins
from randset.models.family import Family
from randset.numerics.exact_values import RESOLVED_WIDTH
from randset.samplers import sample
from randset.samplers.family.anchors import CurvedSampler
from randset.samplers.family.cells import Cells
from randset.samplers.family.line import LineSampler
from randset.samplers.family.plane import PlaneSampler
from randset.samplers.limit.family import draw_family
from randset.samplers.rejection import keep_non_empty
from randset.samplers.run import Run

MAX_PIECES = 20_000_000
PILOT_DRAWS = 16
MAX_REJECTED_VALUES = 10_000


def draw(model: Family, data: Any, run: Run) -> RandomSet:
    """Points if the exact values fix every parameter, and otherwise intervals or polygons."""
    data = as_intervals(data)
    seen = data.counts > 0
    exact_values = np.unique(data.lower[seen & data.is_exact])
    if len(exact_values) >= len(model.names) or data.is_exact[seen].all():
        has_shape_and_scale = model.names[1:] == ("scale",) and "loc" in model.fixed
        if has_shape_and_scale and len(exact_values) == data.counts[data.is_exact].sum() == 2:
            with suppress(ValueError):  # the density needs none of Theorem 2's assumptions
                return _through_two_values(model, data, np.ptp(exact_values), run)
        return draw_family(model, data, run)
    if (same := model.as_location_scale()) is not None:
        sets = sample(same, data, run.draws, run.rng, run.workers)
        return sets.rename(**dict(zip(same.names, model.names, strict=True)))
    return draw_curved(model, data, run)


def _through_two_values(model: Family, data: Intervals, gap: float, run: Run) -> RandomSet:
    """Points, from narrow cells. Two values leave scales beyond the floats, and so the density."""
    widths = RESOLVED_WIDTH * np.minimum(np.abs(data.lower - model.fixed["loc"]), gap)
    upper = np.where(data.is_exact, data.upper + widths, data.upper)
    sets = draw_curved(model, Intervals(data.lower, upper, data.counts), run)
    return RandomSet(
        Batch(PointPieces(sets.batch.origins)), sets.names, sets.weighting, sets.domain
    )


@contextmanager
def _quietly() -> Iterator[None]:
    """The search passes through parameters at which scipy overflows; such points weigh nothing."""
    with np.errstate(all="ignore"), warnings.catch_warnings():
        warnings.filterwarnings("ignore", category=RuntimeWarning)
        yield


@_quietly()
def draw_curved(model: Family, data: Intervals, run: Run) -> RandomSet:
    """The general chain, which asks nothing of the family but its CDF."""
    problem, shift = _problem(model, data)
    table = problem.envelope()
    pilot = Batch.concatenate([part[0] for _, part in problem.chain(table, PILOT_DRAWS, run.rng)])
    problem.refuse_if_cut_off(pilot)
    pieces = len(pilot.pieces) / len(pilot)
    if pieces * run.draws > MAX_PIECES:
        raise ValueError(
            f"these sets take about {pieces:,.0f} convex pieces each, and the limit is "
            f"{MAX_PIECES:,} in all: ask for fewer draws, or give Family a larger tolerance"
        )
    problem.effort = max(problem.effort, problem.effort * pieces / 10)
    batches, points = zip(
        *run.in_parallel(lambda n, rng: problem.chain(table, n, rng)), strict=True
    )
    batch, weights = Batch.concatenate(batches), Weights.chains(run.lengths)
    problem.refuse_if_cut_off(batch)
    weights.warn_if_unconverged(np.concatenate(points))
    return _random_set(model, batch, shift, weights)


@_quietly()
def reject(model: Family, data: Any, run: Run) -> RandomSet:
    """Draw every observation's noise, and keep the sets that are not empty."""
    data = as_intervals(data)
    if (data.is_exact & (data.counts > 0)).any():
        raise ValueError("method='rejection' cannot hit exact values: use method='auto'")
    problem, shift = _problem(model, data)
    cells = problem.cells
    if cells.counts.sum() > MAX_REJECTED_VALUES:
        raise ValueError("method='rejection' is hopeless with so many values: use method='auto'")
    cell = np.repeat(np.arange(len(cells.counts)), cells.counts.astype(np.int64))

    def propose(count: int, rng: np.random.Generator) -> Batch:
        noise = rng.logistic(size=(count, len(cell)))
        floors = -cells.least_per_edge(-noise, cells.upper[cell])
        return problem.inverse_images(floors, cells.least_per_edge(noise, cells.lower[cell]))

    batch = keep_non_empty(propose, run, cost=100 * len(cell))
    return _random_set(model, batch, shift, Weights.independent(run.draws))


def _problem(model: Family, data: Intervals) -> tuple[CurvedSampler, float]:
    """The problem, and what was taken from the data so that a free ``loc`` keeps its digits."""
    if len(model.names) > 2:
        raise ValueError(
            f"interval data allow one or two free parameters, and {model.distribution.name} has "
            f"{model.names}: fix some, as in Family(scipy.stats.gamma, loc=0), or give "
            "randset.exact(values)"
        )
    edges = np.r_[data.lower, data.upper]
    edges, shift = edges[np.isfinite(edges)], 0.0
    if "loc" in model.names and len(edges):
        shift = float(exact_origins(edges.min(), edges.max()))
        data = Intervals(data.lower - shift, data.upper - shift, data.counts, widths=data.widths)
    kind = LineSampler if len(model.names) == 1 else PlaneSampler
    return kind(model, Cells.of(model, data)), shift


def _random_set(model: Family, batch: Batch, shift: float, weights: Weights) -> RandomSet:
    if shift:
        batch = batch.linear_map(np.eye(batch.dim), [shift * (n == "loc") for n in model.names])
    domain = Domain.box(model.limits[:, 0], model.limits[:, 1], open=True)
    return RandomSet(batch, model.names, weights, domain)
