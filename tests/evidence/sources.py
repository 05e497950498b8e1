"""Small sources of every kind, and the routes that pooling is checked against."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import randset as rs
from randset import models
from tests.affine.cases import INF, line
from tests.support import ROOT, Z

NORMAL = models.LocationScale()
MICHELSON = pd.read_csv(ROOT / "examples" / "data" / "michelson.csv")


@cache
def michelson_runs():
    runs = MICHELSON.groupby("experiment").speed
    return tuple(rs.sample(NORMAL, rs.rounded(speeds, 10), rng=1) for _, speeds in runs)


def readings(*values, step=1):
    return rs.rounded(values, step)


def only(*names):
    return lambda sets: sets.project(*names)


#: Sources so coarse that many pairs of their sets meet: a model, data, and a step to take after.
PAIRS = {
    "readings": [(NORMAL, readings(0, 1, 1)), (NORMAL, readings(1, 2))],
    "equal readings": [(NORMAL, readings(3, 3, 3)), (NORMAL, readings(3, 3))],
    "resolutions": [(NORMAL, readings(0, 1, 2)), (NORMAL, readings(0, 2, step=2))],
    "censoring": [(NORMAL, readings(0, 1, 2)), (NORMAL, rs.Intervals([1, -INF], [INF, 0.7]))],
    "known scales": [(models.Location(), readings(0, 1)), (models.Location(scale=2), readings(2))],
    "designs": [
        (models.Linear(line([0, 1, 2])), readings(0, 1, 1)),
        (models.Linear(np.ones(2)), readings(0, 1)),
    ],
    "a collinear design": [
        (models.Linear(line([1, 1, 1])), readings(0, 1, 2)),
        (models.Linear(line([0, 0])), readings(0, 1)),
    ],
    "error laws": [(NORMAL, readings(0, 1, 1)), (models.LocationScale("laplace"), readings(0, 2))],
    "a scipy law": [(models.Location(stats.t(3)), readings(*each)) for each in ([0, 1], [2])],
    "a scale each": [
        (NORMAL, readings(0, 1, 2), only("mu")),
        (NORMAL, readings(1, 2, 4), only("mu")),
    ],
    "a group of equal readings": [
        (NORMAL, readings(0, 1, 3), only("mu")),
        (NORMAL, readings(1, 1, 1), only("mu")),
    ],
    "a group of one": [(NORMAL, readings(0, 1, 3), only("mu")), (NORMAL, readings(2), only("mu"))],
    "a censored group": [
        (NORMAL, readings(0, 1, 3), only("mu")),
        (NORMAL, rs.Intervals([2, 1.2, -INF], [INF, INF, 3]), only("mu")),
    ],
    "a mean each": [
        (NORMAL, readings(0, 1, 2), only("sigma")),
        (NORMAL, readings(5, 8, 6), only("sigma")),
    ],
    "a known scale beside": [(NORMAL, readings(0, 1, 2)), (models.Location(), readings(1, 2))],
    "binary": [(models.Binary(line([-1, 0, 1]), trials=2), y) for y in ([0, 1, 1], [1, 1, 2])],
    "links": [(models.Binary([1, 2], link, 2), [1, 2]) for link in ("logit", "probit")],
    "ordinal": [(models.Ordinal([-1, 0, 1], categories=3), y) for y in ([0, 2, 1], [1, 0, 2])],
    "poisson regression": [
        (models.PoissonRegression(line([0, 1, 2])), [1, 0, 3]),
        (models.PoissonRegression(line([0, 1]), 2), [2, 3]),
    ],
    "poisson and normal": [
        (models.PoissonRegression(line([0, 1])), [2, 4]),
        (models.Linear([1], scale=1, names=["b1"]), readings(1)),
    ],
    "a family": [(models.Family(stats.gamma, loc=0, scale=1), readings(k, 3)) for k in (1, 2)],
    "binomial": [(models.Binomial(8), 3), (models.Binomial(5), 0)],
    "poisson": [(models.Poisson(2), 3), (models.Poisson(0.5), 2)],
    "simplex": [(models.Categorical(), counts) for counts in ([2, 1, 0], [1, 1, 2])],
    "ordered": [(models.Categorical("ordered"), counts) for counts in ([2, 1, 1], [1, 2, 1])],
    "a rate and a reading": [
        (models.Poisson(2), 3),
        (models.Location(), readings(2), lambda sets: sets.rename(mu="rate")),
    ],
    "a condition": [
        (NORMAL, readings(0, 1, 1), lambda sets: sets.condition("mu + sigma < 1.5")),
        (NORMAL, readings(1, 2)),
    ],
    "an exact value": [(models.Location(), rs.exact([0.3, 1])), (models.Location(), readings(1))],
    "flat sets": [(NORMAL, rs.Intervals([0, 0.5], [0, 1.5])), (NORMAL, readings(0, 1))],
}


def cases(*quick):
    """All of `PAIRS`, of which only those named run by default."""
    return [pytest.param(case, marks=() if case in quick else pytest.mark.long) for case in PAIRS]


def sampled(case, draws=2500):
    sources = []
    for seed, (model, data, *steps) in enumerate(PAIRS[case]):
        sets = rs.sample(model, data, draws, rng=seed)
        sources.append(steps[0](sets) if steps else sets)
    return sources


def paired(*sources, **options):
    """Dempster's rule on the drawn sets alone. A slice holds no evidence."""
    return rs.combine(*(source[:] for source in sources), **options)


def assert_close(ours, theirs):
    """Two estimates, or an estimate and a number, agree to within their errors."""
    tolerance = Z * np.hypot(ours.se, getattr(theirs, "se", 0)) + 1e-9 * np.abs(theirs)
    assert (np.abs(ours - theirs) <= tolerance).all(), f"{ours!r} is not {theirs!r}"


def largest_cdf_gap(sets, other):
    """Between two random sets' laws of ends, as a multiple of what their errors allow."""
    gaps = []
    for text in (*sets.names, " + ".join(sets.names)):
        ends = sets.bounds(text)
        cuts = np.quantile(ends[np.isfinite(ends)], [0.1, 0.3, 0.5, 0.7, 0.9]) + 1e-6
        ours, theirs = sets.cdf(text, cuts), other.cdf(text, cuts)
        gaps.append(np.abs(np.subtract(ours, theirs)) / (Z * np.hypot(ours.se, theirs.se) + 1e-9))
    return np.max(gaps)
