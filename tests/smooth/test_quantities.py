"""Quantiles, survival probabilities and means, against scipy at the corners of known sets."""

from itertools import product

import numpy as np
import pytest
from scipy import stats

import randset as rs
from randset.models import Linear, LocationScale, Mixed
from randset.models.laws import COMPILED, Law
from tests.support import assert_share

BOX = np.array([[0.5, 0.8], [0.3, 0.45]])
CORNERS = np.array(list(product(*BOX)))


def known(model, box):
    sides = zip(box, model.names, strict=True)
    parts = [rs.RandomSet.from_intervals([side], name=name) for side, name in sides]
    return rs.joint(*parts) if len(parts) > 1 else parts[0]


def assert_range(sets, name, values):
    np.testing.assert_allclose(sets.bounds(name)[0], [min(values), max(values)], rtol=2e-3)


@pytest.mark.parametrize("log", [False, True])
@pytest.mark.parametrize("error", [*COMPILED, stats.t(4)])
def test_every_law(error, log):
    model, law = LocationScale(error, log), Law(error).distribution
    sets, (mu, sigma) = known(model, BOX), CORNERS.T
    back, forth = (np.exp, np.log) if log else (np.positive, np.positive)
    assert_range(model.quantile(sets, 0.1), "q", back(mu + sigma * law.ppf(0.1)))
    both = model.survival(sets, [0.7, 2.5])
    for name, t in zip(("S0", "S1"), (0.7, 2.5), strict=True):
        assert_range(both, name, law.sf((forth(t) - mu) / sigma))
    if error == "cauchy" or (log and not isinstance(error, str)):
        with pytest.raises(ValueError, match="median"):
            model.mean(sets)
    else:
        means = [law.expect(lambda u, m=m, s=s: back(m + s * u), lb=-60, ub=60) for m, s in CORNERS]
        assert_range(model.mean(sets), "mean", means)


def test_a_mean_may_be_infinite():
    model = LocationScale("logistic", log=True)
    partly, wholly = (
        model.mean(known(model, [[0, 0], scales])) for scales in ([0.5, 1.5], [1.2, 2])
    )
    assert partly.bounds("mean")[0] == pytest.approx([np.pi / 2, np.inf], rel=1e-3)
    assert wholly.masses("mean > 1e6").belief == 1


def test_a_tolerance_limit_is_the_noncentral_t_one():
    y = np.array([9.1, 10.3, 9.8, 10.9, 10.2, 9.4, 10.0, 11.1])
    model = LocationScale()
    quantiles = model.quantile(rs.sample(model, rs.exact(y), 20_000, 1), 0.9)
    limit = y.mean() + y.std(ddof=1) * stats.nct(7, stats.norm.ppf(0.9) * 8**0.5).ppf(0.95) / 8**0.5
    assert_share(quantiles.bounds("q")[:, 1] <= limit, 0.95)


def test_rows_levels_and_labels_go_together():
    model = Linear([[1, 0], [1, 1], [1, 2]], scale_by=["A", "B", "B"])
    sets = known(model, [[1, 1], [2, 2], [1, 1], [3, 3]])
    found = model.quantile(sets, stats.norm.cdf(1), [[1, 0], [1, 5]], scale_by=["B", "A"])
    assert [found.bounds(name)[0, 0] for name in ("q0", "q1")] == pytest.approx([4, 12])
    assert model.mean(sets, [1, 5]).bounds("mean")[0] == pytest.approx([11, 11])
    assert model.survival(sets, 14, [1, 5], scale_by="B").bounds("S")[0, 0] == pytest.approx(
        stats.norm.sf(1)
    )
    with pytest.raises(TypeError, match="scale_by is needed"):
        model.quantile(sets, 0.9, [1, 5])
    with pytest.raises(ValueError, match="q has 3 values, but X_new has 2 rows"):
        model.quantile(sets, [0.1, 0.2, 0.3], [[1, 0], [1, 5]], scale_by="A")
    with pytest.raises(ValueError, match="q is not strictly between"):
        model.quantile(sets, 95, [1, 5], scale_by="A")


def test_a_known_scale():
    model = rs.models.Location(scale=2)
    sets = known(model, [[0, 1]])
    assert_range(model.survival(sets, 2), "S", stats.norm.sf([1, 0.5]))
    assert_range(model.quantile(sets, stats.norm.cdf(1)), "q", [2, 3])


def test_a_mixed_model_adds_its_variances():
    model = Mixed(np.ones(4), {"lab": list("AABB")})
    sets = known(model, [[1, 2], [0, 3], [4, 4]])
    assert_range(model.quantile(sets, stats.norm.cdf(1)), "q", [5, 7])
    assert_range(model.survival(sets, 5), "S", stats.norm.sf([1, 0.6]))
    assert_range(model.mean(sets), "mean", [1, 2])
    trials = Mixed(np.ones(3), {"trial": list("ABC")}, scale=[1, 2, 3])
    assert_range(
        trials.quantile(known(trials, [[1, 2], [0, 3]]), stats.norm.cdf(1), scale=0), "q", [1, 5]
    )
