"""Consonant sets, studies of beliefs, and model checks."""

from __future__ import annotations

import time
from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy import stats

import randset as rs
from benchmarks.harness import Row, seconds

MODEL = rs.models.LocationScale()


def rows() -> Iterator[Row]:
    rng = np.random.default_rng(1)
    sets = rs.sample(MODEL, rs.rounded(rng.normal(5, 2, 10).round(), 1), 10_000, rng)
    for names, assertion in (
        (["mu"], "abs(mu - 5) > 0.1"),
        (["mu", "sigma"], "(mu - 5)**2 + (sigma - 1)**2 > 0.1"),
    ):
        job, what = partial(sets.consonant, *names), " and ".join(names)
        yield Row(f"`consonant` of {what}, 10,000 sets", 1e3 * seconds(job), "ms", at_most=50)
        spent = seconds(partial(job().masses, assertion))
        yield Row(f"`{assertion}` on that", 1e3 * spent, "ms", at_most=10)
        spent = seconds(partial(job, method="likelihood"))
        yield Row(f"the relative likelihood of {what}, n = 10", spent, "s")
        spent = seconds(partial(job, method="calibrated", rng=1), 2)
        yield Row("its calibration by 1,000 simulations", spent, "s", at_most=2)

    y, gumbel = rng.logistic(size=100), rs.models.LocationScale("gumbel_l")
    ours = seconds(lambda: rs.goodness_of_fit(gumbel, rs.exact(y), rng=1), 2)
    peer = seconds(lambda: stats.goodness_of_fit(stats.gumbel_l, y, n_mc_samples=499), 2)
    note = f"scipy's, for exact data only: {peer:.2f} s"
    yield Row("`goodness_of_fit` of a Gumbel law, n = 100, 499 simulations", ours, "s", note=note)

    truth, assertion = {"mu": 0.3, "sigma": 1}, "abs(mu - 0.3) > 0.05"
    study = partial(rs.belief_study, MODEL, truth, 10, 1.0, assertion, rng=1)
    spent = seconds(partial(study, 500, workers=1), 1)
    yield Row("a replicate of `belief_study`, n = 10", 2 * spent, "ms", at_most=6, note="CPU time")
    spent = seconds(partial(study, 10_000, workers=2), 1, time.perf_counter)
    yield Row("10,000 of them on two workers", spent, "s", at_most=30, note="wall time")
