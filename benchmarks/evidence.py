"""Pooling under Dempster's rule, its conflict and contour, and Poisson regression."""

from collections.abc import Iterator
from functools import partial, reduce
from pathlib import Path

import numpy as np
import pandas as pd

import randset as rs
from benchmarks.affine import design
from benchmarks.harness import Row, effective_rate, seconds

NORMAL = rs.models.LocationScale()
MICHELSON = Path(__file__).parents[1] / "examples" / "data" / "michelson.csv"


def fitted(values: np.ndarray, resolution: float, draws: int = 10_000) -> rs.RandomSet:
    return rs.sample(NORMAL, NORMAL.observe(values, resolution), draws, rng=1, workers=1)


def pooling() -> Iterator[Row]:
    speeds = pd.read_csv(MICHELSON)["speed"].to_numpy()
    runs = [fitted(run, 10) for run in speeds.reshape(5, -1)]
    note = f"one fit of the whole takes {1e3 * seconds(partial(fitted, speeds, 10)):.0f} ms"
    spent = seconds(partial(rs.combine, *runs))
    yield Row("Michelson's five runs", 1e3 * spent, "ms", at_most=100, note=note)
    yield Row("the same one at a time", 1e3 * seconds(partial(reduce, rs.combine, runs)), "ms")
    means = [run.project("mu") for run in runs]
    yield Row("the same with a σ each", 1e3 * seconds(partial(rs.combine, *means)), "ms")
    both = rs.combine(*means)
    spent = seconds(lambda: both.conflict, repeats=1)
    yield Row("its conflict", 1e3 * spent, "ms", note=f"weight {both.weight_of_conflict!r}")
    yield Row("`agreement` of the five runs", 1e3 * seconds(partial(rs.agreement, *runs)), "ms")

    batches = [fitted(row, 0.01, 100) for row in np.random.default_rng(0).normal(size=(1000, 10))]
    spent = seconds(partial(rs.combine, *batches, draws=10_000))
    yield Row("1,000 batches of 10 readings, 10,000 sets", spent, "s", at_most=1)

    grid = np.stack(np.meshgrid(np.linspace(299820, 299885, 200), np.linspace(60, 105, 200)), -1)
    fresh = iter([fitted(speeds, 10) for _ in range(3)])
    spent = seconds(lambda: next(fresh).contour(grid))
    yield Row("first contour of Michelson's readings, 200 × 200", 1e3 * spent, "ms", at_most=100)
    mean = fitted(speeds, 10).project("mu")
    spent = seconds(lambda: mean.contour(grid[0, :, 0]))
    yield Row("contour of their mean alone, 200 points", 1e3 * spent, "ms")


def rows() -> Iterator[Row]:
    yield from pooling()
    for n, columns, draws in ((1000, 2, 20_000), (200, 5, 10_000), (500, 10, 4000)):
        X = design(n, columns)
        poisson, logistic = (
            effective_rate(model, model.simulate(dict.fromkeys(model.names, 0.3), rng=1), draws)
            for model in (rs.models.PoissonRegression(X), rs.models.Binary(X))
        )
        name = f"Poisson regression, n = {n:,}, {columns} coefficients"
        note = f"{poisson:,.0f} effective draws/s"
        yield Row(name, logistic / poisson, "× the logistic's time", at_most=1.5, note=note)
