"""Distributions with no model, beside a compiled version of the published sampler."""

import ctypes
import subprocess
import tempfile
import time
import tracemalloc
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import randset as rs
from benchmarks.harness import Row, seconds

MODEL = rs.models.Nonparametric()
#: The deciles of the lifetimes, at which mixing is measured.
TIMES = -np.log(1 - np.arange(1, 10) / 10)


def right_censored(n: int) -> rs.Intervals:
    rng = np.random.default_rng(0)
    life, lost = rng.exponential(size=n), rng.uniform(0, 3, n)
    return rs.survival(np.minimum(life, lost), life <= lost)


def visited(n: int, schedule: str) -> rs.Intervals:
    rng = np.random.default_rng(0)
    life = rng.exponential(size=(n, 1))
    visits = {
        "common visits": np.where(rng.random((n, 10)) < 0.7, 0.3 * np.arange(1, 11), np.inf),
        "staggered visits": 0.3 * (np.arange(10) + rng.random((n, 1))),
        "one inspection": rng.uniform(0, 3, (n, 1)),
    }[schedule]
    lower = np.where(visits < life, visits, 0).max(axis=1)
    return rs.Intervals(lower, np.where(visits >= life, visits, np.inf).min(axis=1))


def least_ess(heights: np.ndarray) -> float:
    """Of series (quantities, draws), each in four parts."""
    from arviz_stats.base import array_stats

    varying = (row.reshape(4, -1) for row in heights if np.ptp(row))
    return float(min(array_stats.ess(row, method="bulk") for row in varying))


def our_rate(data: rs.Intervals, draws: int = 20_000) -> float:
    def job() -> np.ndarray:
        return rs.sample(MODEL, data, draws, rng=1, workers=1).bounds(TIMES)

    return least_ess(job().reshape(draws, -1).T) / seconds(job, 2)


def published_rate(data: rs.Intervals, sweeps: int = 20_000, burn_in: int = 400) -> float:
    """Its burn-in is free, and it is compiled for this very processor."""
    with tempfile.TemporaryDirectory() as folder:
        source, library = Path(__file__).with_name("published_sampler.c"), f"{folder}/sampler.so"
        flags = ["-O3", "-march=native", "-ffinite-math-only", "-fno-signed-zeros", "-fopenmp-simd"]
        subprocess.run(["cc", *flags, "-shared", "-fPIC", source, "-o", library, "-lm"], check=True)
        sweep = ctypes.CDLL(library).sweep
    array = np.ctypeslib.ndpointer(np.float64, flags="C")
    sweep.argtypes = [ctypes.c_long, array, array, array, ctypes.c_long, array]
    left, right = data.lower.copy(), np.minimum(data.upper, 1e9)
    u = (np.argsort(np.argsort(left + np.minimum(right, left + 1))) + 1) / (len(data) + 1)
    out = np.empty((sweeps, len(data)))
    sweep(len(data), left, right, u, burn_in, out)
    start = time.process_time()
    sweep(len(data), left, right, u, sweeps, out)
    spent = time.process_time() - start
    floors = [out[:, right <= t].max(axis=1, initial=0) for t in TIMES]
    return least_ess(np.array(floors + [out[:, left >= t].min(axis=1) for t in TIMES])) / spent


def band_and_median(data: rs.Intervals) -> None:
    curves = rs.sample(MODEL, data, rng=1, workers=1)
    curves.band()
    curves.quantile(0.5).interval("q")


def rows() -> Iterator[Row]:
    data = right_censored(1000)
    ends = [0.5, data.lower.max()]  # the last time needs all of each curve
    spent = seconds(lambda: rs.sample(MODEL, data, 50_000, rng=1, workers=1).bounds(ends))
    yield Row("right-censored, n = 1,000", 50_000 / spent, "curves/s", at_least=50_000)
    yield Row("n = 1,000, a band and a median", seconds(lambda: band_and_median(data)), "s")
    data = right_censored(100_000)
    spent = seconds(lambda: band_and_median(data), 1)
    yield Row("n = 100,000, a band and a median", spent, "s", at_most=10)
    tracemalloc.start()
    band_and_median(data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    yield Row("n = 100,000, peak memory", peak / 1e6, "MB", at_most=500)

    targets = {"common visits": 10_000, "staggered visits": 10_000, "one inspection": 3000}
    for schedule, target in targets.items():
        data = visited(1000, schedule)
        ours, theirs = our_rate(data), published_rate(data)
        yield Row(f"{schedule}, n = 1,000", ours, "effective draws/s", at_least=target)
        note = f"which gives {theirs:,.0f}"
        yield Row("beside the published sampler", ours / theirs, "×", at_least=20, note=note)
