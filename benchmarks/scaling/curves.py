"""Distributions with no model, by the number of observations."""

from functools import partial

from scipy import stats

import randset as rs
from benchmarks.curves import MODEL, right_censored, visited
from benchmarks.scaling.growth import Job, Series
from benchmarks.scaling.programs import FOLDER
from benchmarks.scaling.questions import drawing

DRAWS = 1000
QUESTIONS = {
    "`survival`, `cdf`, `bounds`": lambda c: (c.survival([1, 2]), c.cdf(1), c.bounds([1, 2])),
    "`quantile`, `mean`": lambda c: (c.quantile(0.5), c.mean(2)),
    "`interpolate`, `together`": lambda c: c.interpolate().together(quantile=0.5, mean=2),
    "`predict`": lambda c: MODEL.predict(c, rng=1),
    "`band`": lambda c: (c.band(), c.band(simultaneous=True)),
    "`plausibility`, `compare`": lambda c: (c.plausibility(stats.expon()), c.compare(c)),
    "`save`, `load`": lambda c: (c.save(path := f"{FOLDER.name}/curves"), rs.load(path)),
    "`plots.survival_curves`": lambda c: drawing(rs.plots.survival_curves, c),
}


def asking(name: str, n: int) -> Job:
    return partial(QUESTIONS[name], rs.sample(MODEL, right_censored(n), DRAWS, rng=1))


def chain(n: int) -> Job:
    return partial(rs.sample, MODEL, visited(n, "one inspection"), DRAWS, rng=1, workers=1)


def study(n: int) -> Job:
    def job() -> None:
        design = MODEL.study(stats.expon(), survival=1, censoring=stats.uniform(0, 3))
        rs.coverage_study(design, design.truth, n, None, replicates=2, rng=1, workers=1)

    return job


JOBS = {name: Series(partial(asking, name), 100) for name in QUESTIONS} | {
    "`sample` of interval-censored data": Series(chain, 100),
    "`Nonparametric.study`": Series(study, 100),
}
