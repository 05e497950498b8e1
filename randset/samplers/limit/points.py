"""Draws from the limit density, as a random set of points."""

from __future__ import annotations

from functools import partial

import numpy as np

from randset._typing import Floats
from randset.belief import Domain, RandomSet, Weights
from randset.geometry import Batch, PointPieces
from randset.samplers.limit.jacobians import hannig
from randset.samplers.limit.line import Line
from randset.samplers.limit.modes import find_modes, stretched
from randset.samplers.limit.target import Equation, Rng
from randset.samplers.limit.walkers import tune
from randset.samplers.run import CHAINS, Run, Stream

_BLOCK = 50_000


def draw_points(equation: Equation, run: Run) -> RandomSet:
    """Independent draws of one parameter, or chains of several."""
    target, coordinates = hannig(equation), equation.coordinates
    if target.dim == 1:
        line = Line(target)

        def stream(length: int, rng: Rng) -> Stream[Floats]:
            for start in range(0, length, _BLOCK):
                shares = rng.random(min(_BLOCK, length - start))
                yield len(shares), line.ppf(shares)[:, None]

        points, weights = np.concatenate(run.in_parallel(stream)), Weights.independent(run.draws)
    else:
        target, modes = stretched(target, find_modes(target))
        steps = run.in_lockstep(partial(tune(target, run.rng, modes).paths, target, run.draws))
        # A chain is a quarter of the walkers' paths, laid end to end.
        chains = np.stack(steps, axis=1).reshape(CHAINS, -1, target.dim)
        free = np.concatenate([chain[:n] for chain, n in zip(chains, run.lengths, strict=False)])
        points, weights = target.coordinates.points(free), Weights.chains(run.lengths)
        weights.warn_if_unconverged(free)
    domain = Domain.box(coordinates.low, coordinates.high, open=np.ones(target.dim, dtype=bool))
    return RandomSet(Batch(PointPieces(points)), target.names, weights, domain)
