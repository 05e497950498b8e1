"""The check of agreement against classical tests, and its size and power."""

import numpy as np
import pytest
from scipy import stats

import randset as rs
from randset import models
from tests.affine.cases import line
from tests.evidence.sources import NORMAL, michelson_runs
from tests.support import Z


def laboratories(means, seed, n=8, draws=1000):
    values = np.random.default_rng(seed).normal(np.reshape(means, (-1, 1)), 1, (len(means), n))
    return [rs.sample(NORMAL, rs.rounded(row.round(2), 0.01), draws, rng=seed) for row in values]


def test_two_proportions_get_fishers_test():
    sources = [rs.sample(models.Binomial(n), x, 20_000, rng=n) for x, n in ((9, 12), (4, 13))]
    fisher = stats.fisher_exact([[9, 3], [4, 9]], "greater").pvalue
    check = rs.agreement(*sources)
    assert check.p_value == pytest.approx(2 * fisher, abs=2 * Z * np.sqrt(2 * fisher / 20_000))
    assert check.odd_one_out is None and list(check.table.differs_most) == [
        "p is higher",
        "p is lower",
    ]


def test_michelsons_first_run_is_the_odd_one():
    check = rs.agreement(*michelson_runs(), labels=range(1, 6))
    assert (check.agree, check.odd_one_out) == (False, 1)
    assert "The odd one out is 1" in repr(check)
    assert rs.agreement(*(run.project("mu") for run in michelson_runs()[1:])).agree


@pytest.mark.parametrize("shift", [3, 1000])
def test_an_outlier_does_not_spread_the_blame(shift):
    check = rs.agreement(*laboratories([0, 0, shift, 0], seed=1))
    assert check.odd_one_out == 2 and check.table.differs_most[2].startswith("mu")


def test_one_among_many_is_found():
    check = rs.agreement(*laboratories([0] * 59 + [6], seed=2, n=20))
    assert check.odd_one_out == 59 and len(repr(check).splitlines()) < 20


def test_lines_that_differ_only_where_they_were_measured():
    x, rng = np.linspace(100, 101, 30), np.random.default_rng(0)
    sources = [
        rs.sample(models.Linear(line(x)), rs.exact(rng.normal(shift, 1, 30)), rng=shift)
        for shift in (0, 2)
    ]
    check = rs.agreement(*sources)
    assert not check.agree and "together" in check.table.differs_most[0]


def test_own_sets_that_cannot_meet():
    sources = [rs.RandomSet.from_intervals([ends]) for ends in ([0, 2], [5, 6], [1, 3])]
    assert rs.agreement(*sources).odd_one_out == 1
    assert rs.agreement(sources[0], sources[2]).agree


@pytest.mark.long
def test_sources_that_agree_are_seldom_blamed():
    alarms = sum(not rs.agreement(*laboratories([0] * 4, seed, n=5)).agree for seed in range(200))
    assert alarms <= stats.binom.isf(1e-4, 200, 0.05)


def test_bad_input_is_named():
    first, second = laboratories([0, 0], seed=1, draws=100)
    with pytest.raises(ValueError, match="at least two"):
        rs.agreement(first)
    with pytest.raises(ValueError, match="shares no parameter"):
        rs.agreement(first.project("mu"), second.project("sigma"))
    with pytest.raises(ValueError, match="labels must be 2"):
        rs.agreement(first, second, labels="AA")
