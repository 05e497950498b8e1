"""A prior whose mass lies mostly away from the data, taken one side at a time.

Drawn sets seldom reach such a prior, and one convex guard around it would hold the data too.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

import numpy as np

from randset._typing import Ints
from randset.belief import RandomSet, Weights
from randset.montecarlo.lineage import Draws, Lineage
from randset.samplers.evidence.logarithms import LogProbability
from randset.samplers.run import Run

#: The bulk of the sets leaves out this share at each end of each parameter.
_TAIL = 0.01
#: A prior with less of its mass than this in that bulk is split, into at most so many strata.
_LEAST_NEAR, _MOST_STRATA = 0.05, 27
#: The strata's masses err independently, as if each came from one block of a run this long.
_BLOCKS = 64


def strata_of(prior: RandomSet, sets: RandomSet) -> list[Ints]:
    """The prior's sets, gathered by the side of ``sets`` on which they lie; one list if need be."""
    shared = [name for name in prior.names if name in sets.names]
    rows = np.flatnonzero(~prior.closures.is_empty & (prior.weights > 0))
    if not (shared and prior.weighting.is_exact and len(rows) > 1):
        return [rows]
    some = sets.closures.take(slice(None, None, 1 + len(sets) // 500))
    ends = some.box()[:, [sets.names.index(name) for name in shared]]
    low = np.quantile(ends[..., 0], _TAIL, axis=0, method="lower")
    high = np.quantile(ends[..., 1], 1 - _TAIL, axis=0, method="higher")
    boxes = prior.closures.box()[rows][:, [prior.names.index(name) for name in shared]]
    sides = np.where(boxes[..., 1] < low, -1, boxes[..., 0] > high)
    kinds, labels = np.unique(sides, axis=0, return_inverse=True)
    if prior.weights[rows][~sides.any(axis=1)].sum() >= _LEAST_NEAR or len(kinds) > _MOST_STRATA:
        return [rows]
    return [rows[labels.ravel() == kind] for kind in range(len(kinds))]


def mixed(
    strata: Sequence[RandomSet], masses: Sequence[LogProbability], run: Run
) -> tuple[RandomSet, LogProbability]:
    """Draws from the strata in proportion to their masses, and the total of those."""
    logs, errors, orders = np.array(masses).T
    shares = np.exp(logs - logs.max())
    total, shares = logs.max() + np.log(shares.sum()), shares / shares.sum()
    picks = run.rng.choice(len(strata), run.draws, p=shares)
    rows, first = np.zeros(run.draws, np.int64), 0
    for place, sets in enumerate(strata):
        # In their own order, so that the blocks of the result show their chains' memory.
        count = int(np.count_nonzero(picks == place))
        levels = (np.arange(count) + run.rng.random()) / max(count, 1)
        own = np.searchsorted(np.cumsum(sets.weights), levels).clip(max=len(sets) - 1)
        rows[picks == place], first = first + own, first + len(sets)
    leaning = (np.eye(len(strata), _BLOCKS) - 1 / _BLOCKS) * np.minimum(errors, 1)[:, None]
    profiles = tuple(1 / _BLOCKS + leaning)
    weights = Weights.chains(run.lengths)
    in_masses = Lineage(Draws((_BLOCKS,), independent=True), -1 - picks, profiles)
    weights = replace(weights, lineages=(*weights.lineages, in_masses))
    each = [sets.project(*strata[0].names).focal_sets for sets in strata]
    every = reduce(lambda sets, more: sets.concatenate(more), each)
    error = float(np.linalg.norm(shares[shares > 0] * errors[shares > 0]))
    found = LogProbability(float(total), error, int(orders.min()))
    return strata[0].derive(every.take(rows), weights=weights), found
