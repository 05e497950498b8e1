"""Mixed models beside gfilmm, and their cost as the data grow."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import randset as rs
from benchmarks.harness import CASES, Row, against_quoted, effective_rate, seconds

SHARED = Path(__file__).parents[2] / "shared" / "data"
#: File, factors, draws, gfilmm's effective draws a second, and the target as a multiple of that.
PEER_CASES = [
    (CASES / "npk.csv", ["block"], 40_000, 865, 100),
    (SHARED / "KM41.csv", ["Batch"], 40_000, 670, 100),
    (SHARED / "pHdata.csv", ["DAM", "SIRE"], 10_000, 0.5, 2000),
]


def one_way(observations: int) -> tuple[rs.models.Mixed, rs.Intervals]:
    """Groups of twenty, read to a tenth of σ."""
    model = rs.models.Mixed(np.ones(observations), {"group": np.arange(observations) // 20})
    values = model.simulate({"b0": 0, "sigma_group": 1, "sigma": 1}, rng=1)
    return model, rs.rounded(values.round(1), 0.1)


def rows() -> Iterator[Row]:
    for path, factors, draws, quoted, times in PEER_CASES:
        if not path.exists():
            print(f"skipped: ../shared/data/{path.name} is absent", file=sys.stderr)
            continue
        frame = pd.read_csv(path)
        model = rs.models.Mixed(np.ones(len(frame)), frame[factors])
        rate = effective_rate(model, rs.Intervals(frame.lower, frame.upper), draws)
        yield against_quoted(f"mixed model, {path.stem}", rate, "gfilmm", quoted, times)

    rate = effective_rate(*one_way(2000), draws=4000)
    yield Row(
        "mixed model, 2,000 observations in 100 groups", rate, "effective draws/s", at_least=200
    )
    errors = np.exp(np.random.default_rng(1).normal(-1, 0.7, 13))
    trials = rs.models.Mixed(np.ones(13), {"trial": np.arange(13)}, scale=errors)
    effects = rs.exact(trials.simulate({"b0": 0, "sigma_trial": 0.5}, rng=2))
    rate = effective_rate(trials, effects, draws=40_000)
    yield Row("meta-analysis of 13 trials", rate, "effective draws/s", at_least=20_000)
    small, large = (
        seconds(partial(rs.sample, *one_way(observations), draws=400, rng=1, workers=1), repeats=1)
        for observations in (2000, 20_000)
    )
    note = "linear growth is 10, and the target leaves room for the cache"
    yield Row("mixed model, time for 20,000 over 2,000", large / small, "×", at_most=15, note=note)
