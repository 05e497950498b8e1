"""Data of every kind of censoring."""

import numpy as np
import pandas as pd

import randset as rs
from tests.support import ROOT

MODEL = rs.models.Nonparametric()


def sample(data, draws=4000, rng=1, model=MODEL, **options):
    return rs.sample(model, data, draws, rng, workers=1, **options)


def gehan(draws=10_000):
    table = pd.read_csv(ROOT / "examples" / "data" / "gehan.csv")
    groups = table.groupby("treat")
    return {label: sample(rs.survival(rows.time, rows.cens), draws) for label, rows in groups}


def right_censored(n, rng):
    life, lost = rng.exponential(size=n), rng.uniform(0, 3, n)
    return rs.survival(np.minimum(life, lost), life <= lost)


def visited(n, rng, visits=3):
    life, times = rng.exponential(size=(n, 1)), rng.uniform(0, 3, (n, visits)).round(1) + 0.1
    lower = np.where(times < life, times, 0).max(axis=1)
    return rs.Intervals(lower, np.where(times >= life, times, np.inf).min(axis=1))


def tiny(seed, kinds):
    """A few rows on a coarse grid, so that ends tie in every way."""
    rng = np.random.default_rng(seed)
    value, kind = rng.integers(5, size=5).astype(float), rng.choice(list(kinds), 5)
    lower = np.where(kind == "l", -np.inf, value)
    upper = value + np.select([kind == "r", kind == "i"], [np.inf, rng.integers(1, 4, 5)], 0)
    return rs.Intervals(lower, upper, rng.permutation([1, 1, 1, 1, 2]))
