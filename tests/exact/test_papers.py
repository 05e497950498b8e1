"""The slips in the paper, and the page that maps both papers to the code."""

import ast
import functools
import re

import numpy as np
import pytest
from scipy import integrate, stats

import randset as rs
from examples import autoregression
from tests.exact.test_structural import SERIES, ar_minors
from tests.support import ROOT, assert_same_law, assert_share, same_law

PAGE = (ROOT / "docs" / "papers.md").read_text(encoding="utf-8")


def test_every_named_test_exists():
    named = re.findall(r"`(\w+/test_\w+\.py)::(\w+)`", PAGE)
    assert len(named) == PAGE.count("::") > 30
    for path, name in named:
        module = ast.parse((ROOT / "tests" / path).read_text(encoding="utf-8"))
        assert name in [getattr(node, "name", None) for node in module.body], f"{path}::{name}"


def test_every_named_function_exists():
    named = re.findall(r"`rs\.([\w.]+)", PAGE)
    assert len(named) > 20
    for name in named:
        assert callable(functools.reduce(getattr, name.split("."), rs))


def test_example_1_has_mass_below_zero_and_an_atom():
    """With cells (-3, 3] and (-1/2, 1/2], the narrow one gives both ends if |u₁ - u₂| < 5/2."""
    sets = rs.sample(rs.models.Location(), rs.Intervals([-3, -0.5], [3, 0.5]), 20_000, rng=1)
    lower, upper = sets.bounds("mu").T
    inside, meets = 2 * stats.norm.cdf([2.5, 3.5], scale=2**0.5) - 1
    assert_share(upper - lower > 1 - 1e-9, inside / meets)
    assert np.mean(lower < 0) > 0.5


def test_example_3_determinant_holds_without_its_alternating_sign():
    x, a = np.r_[np.nan, SERIES[:8]], 0.7  # the paper counts from one
    tuples, determinants = ar_minors(x[1:], a, 1, 0.4, 3)

    def printed(sign, i, j, k):
        m = np.arange(1, k - i)
        products = x[np.maximum(j - m, i)] * x[np.minimum(k, k + j - m - i)] - x[j] * x[k - m]
        return abs((sign * a) ** (i + m - 1) @ products)

    corrected, as_printed = ([printed(s, *each) for each in np.add(tuples, 1)] for s in (1, -1))
    assert corrected == pytest.approx(np.abs(determinants))
    assert sum(as_printed) < 0.8 * sum(corrected)


def test_example_3_keeps_a_second_mode_when_the_start_is_observed():
    x = autoregression.UNKNOWN_START.simulate({"a": 0.3, "sigma": 1, "x0": 1}, 50, rng=2)
    a, sigma = np.meshgrid(np.linspace(-1, 8, 46), np.geomspace(0.4, 15, 60))
    joint = rs.density(autoregression.known_start(1), x).pdf({"a": a, "sigma": sigma})
    marginal = integrate.trapezoid(joint, sigma, axis=0)
    peaks = a[0, 1:-1][(marginal[1:-1] > marginal[:-2]) & (marginal[1:-1] > marginal[2:])]
    assert len(peaks) == 2
    assert peaks[0] < 1 < peaks[1]


def test_example_4_non_centrality_is_the_squared_length():
    squares = np.square(np.random.default_rng(0).normal([3, 0, 0], 1, (5000, 3))).sum(axis=1)
    assert_same_law(squares, stats.ncx2(3, 9).cdf)
    assert not same_law(squares, stats.ncx2(3, 9 / 2).cdf)
