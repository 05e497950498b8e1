"""Selection rules, and coverage studies on one worker and on two."""

import time
from collections.abc import Iterator
from functools import partial

import randset as rs
from benchmarks.harness import Row, case, seconds

REPLICATES = 1500


def study(replicates: int, workers: int) -> None:
    rules = ["max_dispersion", "uniform", "midpoint"]
    model, truth = rs.models.LocationScale(), {"mu": 0.3, "sigma": 1.0}
    rs.coverage_study(
        model, truth, 10, 1.0, rules, replicates, rng=1, workers=workers, draws=2000, progress=False
    )


def rows() -> Iterator[Row]:
    readings = case("normal_n10_h1")
    data = rs.Intervals(readings["lower"], readings["upper"])
    polygons = rs.sample(rs.models.LocationScale(), data, draws=100_000, rng=1)
    limit = 0.5
    for name in rs.rules.BUILT_IN:
        names = ["mu"] if name == "beta" else polygons.names
        spent = seconds(partial(polygons.select, *names, rule=name, rng=1))
        yield Row(f"`{name}` on 100,000 polygons", spent, "s", at_most=limit)
        limit = spent if name == "max_dispersion" else limit

    few = rs.sample(rs.models.LocationScale(), data, draws=2000, rng=1)
    for name in ("max_dispersion", "uniform"):
        spent = seconds(partial(few.interval, "mu", rule=name), repeats=20)
        yield Row(f"`interval` of 2,000 sets under `{name}`", 1e3 * spent, "ms", at_most=0.5)

    study(10, 1)
    one = seconds(partial(study, REPLICATES, 1), 1, time.perf_counter)
    whole = seconds(partial(study, 10_000, 2), 1, time.perf_counter)
    name = "a study of 10,000 replicates, n = 10, 2,000 draws, three rules, two workers"
    yield Row(name, whole, "s", at_most=60, note="wall time, with the workers' start")
    gain = one / REPLICATES / (whole / 10_000)
    yield Row("a study on two workers against one", gain, "times", at_least=1.8, note="wall time")
