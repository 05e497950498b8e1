"""Tables, exports, and the examples."""

import runpy

import numpy as np
import pytest
from arviz_stats.base import array_stats

import randset as rs
from tests.belief.spread import assert_errors_match
from tests.support import ROOT, assert_share


def sampled(draws, rng):
    data = rs.rounded([0, 1, 1, 1, 2], 1)
    return rs.sample(rs.models.LocationScale(), data, draws=draws, rng=rng, workers=1)


def test_the_summary_holds_the_separate_answers():
    sets = sampled(2000, 1)
    table = sets.summary(level=0.9)
    for name, row in table.iterrows():
        interval, outer = sets.interval(name, 0.9), sets.outer_interval(name, 0.9)
        assert tuple(row[["low", "high", "low_se", "high_se"]]) == (*interval, *interval.se)
        assert tuple(row[["outer_low", "outer_high"]]) == outer
        ends = sets.bounds(name).T.reshape(2, 4, -1)
        assert row["ess"] == min(array_stats.ess(end, method="bulk") for end in ends)
        assert row["r_hat"] == max(array_stats.rhat(end) for end in ends)
    assert sets.summary("mu / sigma").index.tolist() == ["mu / sigma"]


@pytest.mark.parametrize("seeds", [100, pytest.param(2000, marks=pytest.mark.long)])
def test_a_real_chains_errors_match_their_spread(seeds):
    def figures(sets):
        masses, contour = sets.masses("mu > 1 or sigma < 0.7"), sets.contour([[1, 0.6]])
        pairs = [sets.interval("mu"), sets.outer_interval("sigma", 0.8), sets.cdf("mu", 1.2)]
        pairs.append(sets.expectation("log(1 + sigma)"))
        singles = [sets.pignistic("mu > 1.2"), sets.commonality([[1, 0.6], [1.1, 0.6]])]
        values = [masses.belief, masses.disbelief, masses.dont_know, *contour, *singles]
        errors = [*masses.errors, *contour.se, *(single.se for single in singles)]
        return [*values, *np.ravel(pairs)], [*errors, *np.ravel([pair.se for pair in pairs])]

    assert_errors_match([figures(sampled(1500, seed)) for seed in range(seeds)])


def test_exports_keep_the_chains():
    sets = sampled(402, 1)
    points = sets.select(rng=2)
    table, chains = sets.to_pandas(rng=2), sets.to_arviz(rng=2)
    assert (table.columns.tolist(), table.index.names) == (["mu", "sigma"], ["chain", "draw"])
    assert (table.to_numpy() == points).all()
    assert chains["sigma"].shape == (4, 100)
    assert (chains["sigma"][3] == table.loc[3, "sigma"]).all()


def test_draws_for_arviz_follow_the_weights():
    sets = rs.RandomSet.from_intervals([[0, 1], [2, 3]], [0.9, 0.1])
    assert_share(sets.to_arviz(rng=1)["x"][0] >= 2, 0.1)


def test_repr_says_where_the_sets_come_from():
    assert "5,000 sets from 4 chains; domain sigma > 0" in repr(sampled(5000, 1))
    apart = [rs.RandomSet.from_intervals([[x, x]]) for x in (0, 1)]
    assert "conflict 1" in repr(rs.combine(*apart, rule="conjunctive"))
    assert "1000000.001" in repr(rs.RandomSet.from_intervals([[1e6, 1e6 + 1e-3]]))


def output_of(example, capsys, **arguments):
    runpy.run_path(str(ROOT / "examples" / f"{example}.py"))["main"](**arguments)
    return capsys.readouterr().out.splitlines()[1:]


def test_two_sensors_support_what_neither_does_alone(capsys):
    beliefs = [float(line.split()[-4]) for line in output_of("sensor_fusion", capsys)]
    assert beliefs[:2] == [0, 0]
    assert beliefs[2] > max(beliefs[3:]) > 0.3


def test_a_finer_gauge_settles_the_tolerance_decision(capsys):
    lines = output_of("tolerance_decision", capsys, draws=8000)
    assert lines[0].endswith("use a finer gauge")
    assert lines[-1].endswith("accept")
