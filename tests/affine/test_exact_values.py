"""Exact values, against classical laws and against the same data with tiny widths."""

import numpy as np
import pytest
from scipy import stats

import randset as rs
from randset.models import Linear, Location, LocationScale
from tests.affine.cases import INF, line
from tests.support import assert_same_law, assert_share, same_law


@pytest.mark.parametrize("error", ["normal", stats.norm()], ids=["closed form", "chain"])
def test_exact_regression_gives_least_squares_laws(error):
    rng = np.random.default_rng(0)
    X = line(rng.normal(size=6))
    y = X @ [1e6, 2] + rng.normal(size=6)
    fit, (squares,), *_ = np.linalg.lstsq(X, y)
    sets = rs.sample(Linear(X, error), rs.exact(y), 20_000, rng=1)
    errors = np.sqrt(squares / 4 * np.diag(np.linalg.inv(X.T @ X)))
    for name, centre, spread in zip(sets.names, fit, errors, strict=False):
        low, high = sets.bounds(name).T
        assert (low == high).all()
        assert_same_law(low, stats.t(4, centre, spread).cdf)
        assert not same_law(low, stats.norm(centre, spread).cdf)
    assert_same_law(squares / sets.bounds("sigma")[:, 0] ** 2, stats.chi2(4).cdf)


def test_known_scales_give_the_weighted_mean():
    values, scales = np.array([1.0, 2.5, 2.5]), np.array([1, 2, 0.5])
    sets = rs.sample(Location(scale=scales), rs.exact(values), rng=1)
    law = stats.norm(np.average(values, weights=scales**-2.0), (scales**-2.0).sum() ** -0.5)
    assert_same_law(sets.bounds("mu")[:, 0], law.cdf)


MIXTURES = {
    "one value": (LocationScale(), [2], [2], None),
    "one value among bounds": (LocationScale(), [0, 1, -INF], [0, INF, 2], None),
    "one value among cells": (LocationScale("logistic"), [0.3, 1, -2], [0.3, 2, 0], None),
    "two values and a bound": (LocationScale(), [0, 1, 2], [0, 1, INF], None),
    "a tied pair": (LocationScale(), [0, 0, 1], [0, 0, INF], None),
    "a tied triple": (LocationScale(), [0.1, 0.1, 0.1, 1], [0.1, 0.1, 0.1, 2], None),
    "a tied pair, unequal widths": (LocationScale(), [0, 0, 1], [0, 0, INF], [1, 5, 1]),
    "weibull": (LocationScale("gumbel_l", log=True), [1, 3, 4, 5], [1, 3, INF, INF], [1, 2, 1, 1]),
    "one group exact": (Linear(line([0, 0, 0, 1, 1])), [0, 1, 3, 1, 2], [0, 1, 3, 2, INF], None),
    "on a line": (Linear(line([1, 2, 3, 4])), [0.1, 0.2, 0.3, 1], [0.1, 0.2, 0.3, 2], None),
    "known scale, flat": (Linear(line([0, 0, 1, 2]), scale=1), [0, 1, 0, 1], [0, 1, 2, 3], None),
    "collinear": (Linear([[1, 1], [1, 1], [1, 1]]), [0, 1, 3], [0, 1, 3], None),
}


@pytest.mark.parametrize("name", MIXTURES)
def test_exact_values_are_the_limit_of_tiny_widths(name):
    model, lower, upper, widths = MIXTURES[name]
    data = rs.Intervals(lower, upper, widths=widths)
    half = 1e-5 * data.is_exact * data.widths
    limit = rs.sample(model, data, 16_000, rng=1)
    near = rs.sample(model, rs.Intervals(data.lower - half, data.upper + half), 16_000, rng=2)
    for parameter in model.names:
        for ours, theirs in zip(limit.bounds(parameter).T, near.bounds(parameter).T, strict=True):
            assert_same_law(ours.round(2), theirs.round(2), parameter)


def test_a_tied_pair_bounds_sigma():
    sets = rs.sample(LocationScale(), rs.Intervals([0, 0, 1], [0, 0, INF]), 20_000, rng=1)
    upper = sets.bounds("sigma")[:, 1]
    assert np.isfinite(upper).all()
    assert_share(upper < 1.64, 0.5, reference_draws=40_000)


@pytest.mark.parametrize(
    ("model", "data"),
    [
        (LocationScale(), rs.exact([3, 3, 3])),
        (LocationScale("cauchy"), rs.exact([1, 1, 1, 1, 1, 2, 3])),
        (LocationScale("cauchy"), rs.Intervals([3, 3, 1], [3, 3, INF])),
        (Linear(line([1, 2, 3])), rs.exact([1e6 + 0.1, 1e6 + 0.2, 1e6 + 0.3])),
    ],
)
def test_data_with_no_limit_are_refused(model, data):
    with pytest.raises(ValueError, match="no proper limit"):
        rs.sample(model, data)


def test_values_outside_the_support_are_refused():
    with pytest.raises(ValueError, match="cannot occur"):
        rs.sample(Location(stats.uniform()), rs.exact([0, 5]))
    with pytest.raises(ValueError, match="upper is not positive.*row 1"):
        rs.sample(LocationScale(log=True), rs.exact([1, 0, 2]))


def test_an_exact_value_between_two_bounds():
    """The share of sets in which sigma is unbounded, against direct draws of the noise."""
    exact, above, below = np.random.default_rng(0).normal(size=(3, 2_000_000))
    # mu = -sigma * exact, so sigma (above - exact) > 1 and sigma (below - exact) <= 2.
    possible = (above > exact) & (below - exact < 2 * (above - exact))
    sets = rs.sample(LocationScale(), rs.Intervals([0, 1, -INF], [0, INF, 2]), 400_000, rng=1)
    assert_share(
        np.isinf(sets.bounds("sigma")[:, 1]), np.mean((below < exact)[possible]), possible.sum()
    )
