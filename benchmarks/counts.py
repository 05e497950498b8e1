"""Counts, categories, and interval data from a scipy family."""

import tracemalloc
from collections.abc import Iterator

import numpy as np
from scipy import stats

import randset as rs
from benchmarks.harness import Row, against_quoted, effective_rate, seconds

#: counts: dempsterpolytope's effective draws a second, the target as a multiple, draws to time.
PEER = {
    "counts (4, 3, 2)": ([4, 3, 2], 1142, 1000, 200_000),
    "counts (16, 5, 14, 18)": ([16, 5, 14, 18], 153, 5000, 200_000),
    "counts (125, 18, 20, 34)": ([125, 18, 20, 34], 46, 10_000, 200_000),
    "ten categories of 50": ([50] * 10, 4.5, 10_000, 50_000),
}


def with_bounds(model: rs.models.Model, data: object, draws: int) -> float:
    """Sets a second, with the bounds of every parameter."""

    def job() -> object:
        sets = rs.sample(model, data, draws, rng=1, workers=1)
        return [sets.bounds(name) for name in sets.names]

    return draws / seconds(job)


def rows() -> Iterator[Row]:
    for name, (counts, quoted, times, draws) in PEER.items():
        rate = effective_rate(rs.models.Categorical(), counts, draws)
        yield against_quoted(name, rate, "dempsterpolytope", quoted, times)

    yield Row("binomial", with_bounds(rs.models.Binomial(20), 7, 1_000_000), "sets/s", at_least=1e7)
    for kind in ("simplex", "ordered"):
        model, counts = rs.models.Categorical(kind), np.full(100, 50)
        yield Row(
            f"100 categories, {kind}", with_bounds(model, counts, 2000), "sets/s", at_least=2000
        )
    tracemalloc.start()
    rs.sample(rs.models.Categorical(), counts, 2000, rng=1, workers=1).bounds("p0")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    yield Row("100 categories, simplex, peak memory", peak / 2000 / 1000, "kB/set", at_most=10)

    edges = np.r_[np.arange(20), np.inf]
    counts = np.random.default_rng(0).multinomial(
        500, np.diff(stats.gamma.cdf(edges, 3, scale=2.5))
    )
    rate = with_bounds(rs.models.Family(stats.gamma, loc=0), rs.binned(edges, counts), 10_000)
    yield Row(f"gamma in {np.count_nonzero(counts)} cells", rate, "sets/s", at_least=5000)
