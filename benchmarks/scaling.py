"""Every kind of call on inputs of three sizes, each ten times the last: time, growth and memory."""

import contextlib
import io
import tempfile
import tracemalloc
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
import shapely
from scipy import stats

import randset as rs
from benchmarks.affine import design, outcomes
from benchmarks.harness import Row, seconds
from randset import models

Job = Callable[[], object]
#: Ten times the input may take this many times as long: linear, with room for sorting and caches.
LINEAR = 25


def sampling(model: models.Model, data: object, draws: int = 400) -> Job:
    return lambda: rs.sample(model, data, draws, rng=1, workers=1).batch.box()


def readings(n: int, error: object = "normal", resolution: float = 1e-6) -> Job:
    model = models.LocationScale(error)
    return sampling(model, model.observe(model.simulate({"mu": 0, "sigma": 1}, n, 1), resolution))


def regression(n: int, columns: int = 3, resolution: float = 0.5) -> Job:
    model = models.Linear(design(n, columns))
    return sampling(model, model.observe(outcomes(model), resolution), draws=100)


def censored(n: int) -> Job:
    model = models.Linear(design(n, 2), "gumbel_l", log=True)
    times, visits = outcomes(model), np.random.default_rng(2).exponential(1, n)
    failed = times < visits
    return sampling(
        model, rs.Intervals(np.where(failed, 0, visits), np.where(failed, visits, np.inf))
    )


def separated(n: int) -> Job:
    X = design(n, 3)
    return sampling(models.Binary(X), X[:, 1] > 0, draws=100)


def ordinal(n: int) -> Job:
    X = design(n, 3)[:, 1:]
    return sampling(
        models.Ordinal(X),
        np.digitize(X[:, 0] + np.random.default_rng(1).logistic(size=n), [-1, 0, 1]),
    )


def mixed(n: int) -> Job:
    model = models.Mixed(np.ones(n), groups={"batch": np.arange(n) // 10})
    return sampling(model, model.observe(outcomes(model), 0.1))


def gamma(n: int, resolution: float | None) -> Job:
    model = models.Family(stats.gamma, loc=0)
    return sampling(model, model.observe(model.simulate({"a": 3, "scale": 1}, n, 1), resolution))


@cache
def polygons(draws: int, seed: int = 1) -> rs.RandomSet:
    data = rs.rounded([1, 2, 2, 3, 2, 2, 1, 2], 1)
    return rs.sample(models.LocationScale(), data, draws, rng=seed)


@cache
def polyhedra(draws: int) -> rs.RandomSet:
    model = models.Linear(design(30, 3), names=["mu", "b1", "b2"])
    return rs.sample(model, model.observe(outcomes(model) + 1.3, 2), draws, rng=1)


def asking(
    source: Callable[[int], rs.RandomSet], question: Callable[[rs.RandomSet], object], draws: int
) -> Job:
    sets = source(draws)
    return lambda: question(sets[:])  # a copy, without what earlier questions cached


def stars(vertices: int) -> Job:
    angles = np.linspace(0, 2 * np.pi, vertices, endpoint=False)
    outline = (2 + np.sin(7 * angles))[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])
    shapes = [shapely.Polygon(outline + shift) for shift in np.linspace(0, 3, 10)]
    return lambda: rs.RandomSet.from_shapely(shapes).masses(shapes[3].buffer(1.0))


def own_intervals(count: int) -> Job:
    starts = np.random.default_rng(0).uniform(0, count, (2, count, 1))
    return lambda: rs.combine(
        *(rs.RandomSet.from_intervals(start + np.array([0, 2])) for start in starts)
    )


def finite(count: int) -> Job:
    rng = np.random.default_rng(0)
    many, few = (
        rs.MassFunction(dict.fromkeys(focal, 1 / len(focal)), frame=range(100))
        for focal in (
            {frozenset(rng.choice(100, 40).tolist()) for _ in range(size)} for size in (count, 20)
        )
    )
    return lambda: rs.combine(many, few).masses(set(range(50)))


def saving(sets: rs.RandomSet) -> None:
    with tempfile.TemporaryDirectory() as folder:
        sets.save(Path(folder) / "sets")
        rs.load(Path(folder) / "sets")


def command(rows: int) -> Job:
    from randset.cli import main

    folder = tempfile.TemporaryDirectory()
    values = np.random.default_rng(0).normal(10, 1, rows).round(1)
    pd.DataFrame({"x": values}).to_csv(Path(folder.name) / "x.csv", index=False)

    def job() -> None:
        with contextlib.redirect_stdout(io.StringIO()):
            assert not main(["fit", f"{folder.name}/x.csv", "--column", "x", "--resolution", "0.1"])

    return job


def study(replicates: int) -> Job:
    truth = {"mu": 0.3, "sigma": 1}
    return lambda: rs.coverage_study(
        models.LocationScale(), truth, 10, 1, replicates=replicates, rng=1, workers=1
    )


QUESTIONS: dict[str, Callable[[rs.RandomSet], object]] = {
    "linear `masses`": lambda sets: sets.masses("mu > 2 and sigma < 0.8 or mu + sigma < 2"),
    "curved `masses`": lambda sets: sets.masses("mu**2 + exp(sigma) < 6"),
    "region `masses`": lambda sets: sets.masses(
        shapely.Point(2, 0.6).buffer(0.4), on=("mu", "sigma")
    ),
    "curved `bounds`": lambda sets: sets.bounds("mu * sin(sigma)"),
    "`summary`": lambda sets: sets.summary(),
    "`select`": lambda sets: sets.select("mu", "sigma", rng=1),
    "`compare_rules`": lambda sets: sets.compare_rules("mu", over=("mu", "sigma"), rng=1),
    "`contour` at 400 points": lambda sets: sets.project("mu", "sigma").contour(
        np.random.default_rng(0).random((400, 2)) * 3
    ),
    "`pignistic`": lambda sets: sets.pignistic("mu > 2"),
    "`volumes`": lambda sets: sets.volumes(),
    "`to_shapely`": lambda sets: sets.project("mu", "sigma").to_shapely(),
    "`condition`": lambda sets: sets.condition("mu > 1.8").expectation("sigma"),
    "`combine`": lambda sets: rs.combine(sets, polygons(len(sets), seed=2)),
    "`save` and `load`": saving,
}

#: name: the job for a size, and the smallest size.
JOBS: dict[str, tuple[Callable[[int], Job], int]] = {
    "sample: distinct readings": (readings, 300),
    "sample: readings on a grid": (partial(readings, resolution=0.1), 10_000),
    "sample: Cauchy readings": (partial(readings, error="cauchy", resolution=0.01), 100),
    "sample: readings under scipy's t(3)": (partial(readings, error=stats.t(3)), 50),
    "sample: regression rows": (regression, 300),
    "sample: rows that are all censored": (censored, 100),
    "sample: separated outcomes": (separated, 30),
    "sample: ordinal outcomes": (ordinal, 100),
    "sample: mixed-model rows": (mixed, 40),
    "sample: rounded gamma readings": (partial(gamma, resolution=0.5), 100),
    "sample: exact gamma readings": (partial(gamma, resolution=None), 30),
    "sample: simplex counts": (lambda n: sampling(models.Categorical(), np.arange(1, 11) * n), 10),
    **{
        f"{name} of polygons": (partial(asking, polygons, ask), 1000)
        for name, ask in QUESTIONS.items()
    },
    **{
        f"{name} of 4-D sets": (partial(asking, polyhedra, ask), 300)
        for name, ask in QUESTIONS.items()
    },
    "vertices of users' non-convex polygons": (stars, 50),
    "`combine` of users' intervals": (own_intervals, 1000),
    "`combine` of focal sets on 100 elements": (finite, 100),
    "`randset fit` on rows": (command, 10_000),
    "`coverage_study` replicates": (study, 2),
}


def measure(name: str, make: Callable[[int], Job], sizes: list[int], allowed: float) -> Row:
    make(sizes[0])()  # imports are not the job's work
    jobs = [make(size) for size in sizes]
    times = [seconds(job, repeats=1) for job in jobs]
    tracemalloc.start()
    jobs[-1]()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    note = " / ".join(f"{1000 * spent:,.0f}" for spent in times) + f" ms; {peak / 1e6:,.0f} MB"
    return Row(
        f"{name}, {sizes[0]:,} to {sizes[-1]:,}",
        times[2] / times[1],
        "×",
        at_most=allowed,
        note=note,
    )


def rows() -> Iterator[Row]:
    for name, (make, size) in JOBS.items():
        yield measure(name, make, [size, 10 * size, 100 * size], LINEAR)
    # Each parameter's two bounds are linear programs, so the work grows as the fourth power or so.
    yield measure(
        "sample: coefficients on 1,000 rows", partial(regression, 1000), [4, 12, 36], 3**5
    )
