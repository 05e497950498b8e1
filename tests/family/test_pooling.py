"""Families and equations hold their evidence."""

import numpy as np
import pytest
from scipy import stats

import randset as rs
from randset.models import Family, LocationScale
from tests.exact.test_density import NORMAL
from tests.support import Z, assert_same_law

LIVES = rs.rounded([1, 2, 2, 3, 3, 3, 4, 5, 2, 1, 4, 7], 1)
WEIBULL = Family(stats.weibull_min, loc=0)


@pytest.mark.parametrize("model", [WEIBULL, Family(stats.gamma, loc=0)], ids=repr)
def test_two_halves_combine_into_the_whole(model):
    halves = [rs.sample(model, LIVES[k::2], 1000, rng=k) for k in (0, 1)]
    pooled, whole = rs.combine(*halves, rng=2), rs.sample(model, LIVES, 1000, rng=3)
    for name in model.names:
        assert_same_law(pooled.bounds(name)[:, 0], whole.bounds(name)[:, 0])
    assert model.quantile(pooled, 0.1).names == ("q",)


@pytest.mark.long
def test_the_conflict_does_not_depend_on_the_parameters():
    found = [
        rs.combine(*(rs.sample(model, LIVES[k::2], 2000, rng=k) for k in (0, 1)), rng=2).conflict
        for model in (WEIBULL, LocationScale("gumbel_l", log=True))
    ]
    assert abs(found[0] - found[1]) < Z * np.hypot(found[0].se, found[1].se) < 0.3


def test_an_equation_and_a_family_pool_with_a_linear_model():
    data = LocationScale().observe(np.random.default_rng(0).normal(5, 2, 18), 0.1)
    sources = [
        rs.sample(NORMAL, data[:6], 500, rng=0),
        rs.sample(Family(stats.norm), data[6:12], 500, rng=1).rename(loc="mu", scale="sigma"),
        rs.sample(LocationScale(), data[12:], 500, rng=2),
    ]
    pooled, whole = rs.combine(*sources, draws=2000, rng=3), rs.sample(LocationScale(), data, rng=4)
    for name in whole.names:
        assert_same_law(pooled.bounds(name)[:, 1], whole.bounds(name)[:, 1])


def test_a_file_keeps_the_family_and_the_entry_times(tmp_path):
    model = Family(stats.expon, loc=0)
    data = rs.survival([5, 8, 12, 20], [1, 1, 0, 1], entry=[0, 2, 6, 11])
    rs.sample(model, data, 200, rng=1).save(tmp_path / "lives.rset", evidence=True)
    other = rs.sample(model, rs.exact([4.0]), 200, rng=2)
    pooled = rs.combine(rs.load(tmp_path / "lives.rset"), other, draws=2000, rng=3)
    assert_same_law(30 / pooled.bounds("scale")[:, 0], stats.gamma(4).cdf)
