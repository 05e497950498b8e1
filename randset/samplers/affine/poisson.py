"""A Poisson regression's data as an `AffineProblem`, whose cells hold arrival times."""

from __future__ import annotations

import numpy as np

from randset._native.chain import group_rows
from randset.models.laws import Law
from randset.models.poisson_regression import EventCounts
from randset.samplers.affine.problem import AffineProblem, ParameterMap, affine_rows, distinct_rows
from randset.samplers.affine.whiten import whiten

#: The law of the logarithm of a first arrival.
LOG_ARRIVAL = Law("gumbel_l")


def merged_counts(seen: EventCounts) -> EventCounts:
    """Rows with the same covariates as one, with their counts and their exposures added up."""
    columns = list(seen.X.T)
    rows, exposure = distinct_rows(columns, seen.exposure)
    firsts, events = group_rows(columns, seen.events)
    return EventCounts(seen.X[rows], events[np.searchsorted(firsts, rows)], exposure)


def poisson_problem(seen: EventCounts) -> AffineProblem:
    X, events, exposure = merged_counts(seen)
    # A count's logarithm has a deviation of about one over its root.
    precision = np.sqrt(events + 0.5)
    weighted, to_user, lines = whiten(X * precision[:, None])
    log_rates = np.log(events + 0.5) - np.log(exposure)
    centre = to_user @ (weighted.T @ (precision * log_rates)) / len(X)
    design = weighted / precision[:, None]
    offsets = X @ centre + np.log(exposure) - np.log(np.maximum(events, 1))
    every = np.ones(len(X), dtype=bool)
    return AffineProblem(
        LOG_ARRIVAL,
        low=affine_rows(design, offsets, every, -np.inf),
        high=affine_rows(design, offsets, events > 0, np.inf),
        width=affine_rows(design, 0, ~every, np.inf),
        counts=np.ones(len(X)),
        guards=np.empty((0, design.shape[1] + 1)),
        touches_guard=False,
        censored=events == 0,
        exact=~every,
        chart=ParameterMap(centre, to_user, np.zeros(len(centre)), False, lines),
        start=np.zeros(design.shape[1]),
        events=events,
    )
