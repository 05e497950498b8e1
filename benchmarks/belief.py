"""Questions put to a `RandomSet`, and combination, through the public interface."""

from __future__ import annotations

from collections.abc import Iterator
from functools import reduce

import numpy as np
import shapely

import randset as rs
from benchmarks.harness import Row, seconds
from randset.belief import Weights


def _sampled(readings: list[int], draws: int, seed: int = 1) -> rs.RandomSet:
    return rs.sample(rs.models.LocationScale(), rs.rounded(readings, 1), draws, seed, workers=1)


def _afresh(sets: rs.RandomSet) -> rs.RandomSet:
    """The same sets before any question, so that the search for sigma = 0 is timed too."""
    return rs.RandomSet(sets.batch, sets.names, sets.weighting, sets.domain)


def rows() -> Iterator[Row]:
    readings = [0, 1, 1, 1, 2, 2, 2, 2, 3, 4]
    million = _sampled(readings, 1_000_000)
    for label, source in (("first", lambda: _afresh(million)), ("later", lambda: million)):
        spent = seconds(lambda source=source: source().masses("mu + 2*sigma < 4"))
        yield Row(
            f"masses of a linear assertion, 10^6 sets, {label}", 1e3 * spent, "ms", at_most=50
        )
    some = million[:100_000]
    spent = seconds(lambda: some.masses("mu**2 + exp(sigma) < 6"))
    yield Row("masses of a smooth non-linear assertion, 10^5 sets", spent, "s", at_most=0.3)

    region = shapely.Point(1.8, 1.2).buffer(0.6) - shapely.Point(1.8, 1.2).buffer(0.15)
    shapes = some.to_shapely()
    shapely.prepare(region)
    ours = seconds(lambda: some.masses(region))
    peer = seconds(lambda: (shapely.covers(region, shapes), shapely.intersects(region, shapes)), 1)
    yield Row("masses of a ring, 10^5 sets", peer / ours, "× prepared shapely", at_least=10)

    for label, parts in (("often", ([0, 0, 1], [0, 1])), ("seldom", [readings * 20] * 2)):
        halves = [_afresh(_sampled(part, 10_000, seed)) for seed, part in enumerate(parts)]
        spent = seconds(lambda halves=halves: rs.combine(*(half[:] for half in halves)))
        yield Row(f"Dempster's rule on 2 × 10^4 sets that {label} meet", 1e3 * spent, "ms")

    centres = np.random.default_rng(1).normal(size=(100, 10_000, 1))
    exact = [rs.RandomSet.from_intervals(np.add(each, [-0.5, 0.5])) for each in centres]
    many = [each.take(np.arange(10_000), Weights.chains([2500] * 4)) for each in exact]
    spent = seconds(lambda: rs.combine(*many))
    yield Row("Dempster's rule on 100 sources of 10^4 intervals", spent, "s", at_most=1)
    looped = seconds(lambda: len(reduce(rs.combine, many)))
    yield Row("the same, one source at a time", looped / spent, "× all at once", at_most=2)

    grid = np.stack(np.meshgrid(np.linspace(0, 4, 200), np.linspace(0, 3, 200)), axis=-1)
    spent = seconds(lambda: million[:10_000].contour(grid))
    yield Row("contour of 10^4 sets on a 200 × 200 grid", 1e3 * spent, "ms")
