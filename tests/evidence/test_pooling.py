"""Pooled sources against pairs of their draws, and against one fit of all their data."""

import pickle
from functools import reduce

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import randset as rs
from randset import models
from tests.affine.cases import assert_agree, line
from tests.evidence.sources import (
    MICHELSON,
    NORMAL,
    PAIRS,
    assert_close,
    largest_cdf_gap,
    michelson_runs,
    paired,
    readings,
    sampled,
)
from tests.support import assert_same_law, assert_share, effective_size, shared_csv


@pytest.mark.parametrize("case", PAIRS)
def test_pooling_agrees_with_pairing(case):
    sources = sampled(case)
    pooled, pairs = rs.combine(*sources), paired(*sources)
    assert pooled.evidence is not None and pooled.names == pairs.names
    assert largest_cdf_gap(pooled, pairs) < 1
    assert_close(pooled.weight_of_conflict, pairs.weight_of_conflict)
    assert pooled.weight_of_conflict.se < 0.15


def test_a_shared_scale_differs_from_a_scale_each():
    """The control: it is what pooling would give if it forgot that a parameter was hidden."""
    sources = [rs.sample(NORMAL, readings(*each), rng=1) for each in ([0, 1, 1, 1], [-3, 2, 9])]
    right = paired(*(source.project("mu") for source in sources))
    assert largest_cdf_gap(rs.combine(*(source.project("mu") for source in sources)), right) < 1
    assert largest_cdf_gap(rs.combine(*sources).project("mu"), right) > 1


def test_michelsons_runs_give_the_fit_of_the_whole():
    whole = rs.sample(NORMAL, rs.rounded(MICHELSON.speed, 10), rng=2)
    at_once, in_turn = rs.combine(*michelson_runs()), reduce(rs.combine, michelson_runs())
    for pooled in (at_once, in_turn):
        assert_agree(pooled, whole)
        assert effective_size(pooled.bounds("mu")[:, 0]) > 5000
        assert pooled.model == whole.model


def test_michelsons_runs_with_a_scale_each():
    common = rs.combine(*(run.project("mu") for run in michelson_runs()))
    points = [[299826.73, 299841.44, 299856.53], [299826.89, 299841.59, 299856.69]]
    for ends, cuts in zip(common.bounds("mu").T, points, strict=True):
        for cut, share in zip(cuts, (0.025, 0.5, 0.975), strict=True):
            assert_share(ends <= cut, share, 100_000)
    assert_close(common.weight_of_conflict, -np.log(1.14e-9))
    assert common.weight_of_conflict.se < 0.1
    assert 1 - common.conflict == pytest.approx(np.exp(-common.weight_of_conflict), rel=1e-6)


def test_the_weights_of_conflict_add_up_one_at_a_time():
    first, second, third = (run.project("mu") for run in michelson_runs()[:3])
    two = rs.combine(first, second, draws=2000)
    steps = two.weight_of_conflict, rs.combine(two, third, draws=2000).weight_of_conflict
    total = rs.belief.Estimate(sum(steps), np.hypot(*(step.se for step in steps)))
    assert_close(rs.combine(first, second, third, draws=2000).weight_of_conflict, total)


@pytest.mark.parametrize("table", [(3, 8, 0, 5), (40, 100, 70, 120), (0, 10**6, 10**6, 10**6)])
def test_two_binomials_have_the_hypergeometric_conflict(table):
    x, n, y, m = table
    both = rs.combine(*(rs.sample(models.Binomial(t), k, 100, rng=1) for k, t in ((x, n), (y, m))))
    assert both.weight_of_conflict == pytest.approx(-stats.hypergeom.logpmf(x, n + m, n, x + y))
    assert both.conflict.se == 0


def test_the_conflict_of_fine_readings_has_its_closed_form():
    """With a known scale each set is an interval of mean length step / n, around a normal point."""
    rng, step = np.random.default_rng(0), 1e-7
    values = [rng.normal(size=n).round(7) for n in (6, 11)]
    both = rs.combine(*(rs.sample(models.Location(), rs.rounded(v, step), rng=1) for v in values))
    density = stats.norm.pdf(values[0].mean() - values[1].mean(), 0, np.sqrt(1 / 6 + 1 / 11))
    assert_close(both.weight_of_conflict, -np.log(density * step * (1 / 6 + 1 / 11)))


def test_exact_values_pool_though_their_points_never_meet():
    values = np.random.default_rng(0).normal(size=9)
    both = rs.combine(*(rs.sample(NORMAL, rs.exact(part), rng=1) for part in np.split(values, [4])))
    assert_same_law(both.bounds("mu")[:, 0], stats.t(8, values.mean(), stats.sem(values)).cdf)
    assert both.conflict == 1 and both.weight_of_conflict == np.inf


@pytest.mark.parametrize("unit", [1e-20, 1e20])
def test_exact_and_rounded_values_conflict_alike_in_any_unit(unit):
    def weight(unit):
        flat = rs.Intervals(unit * np.array([0, 0.5]), unit * np.array([0, 1.5]))
        data = flat, rs.rounded(unit * np.array([0, 1]), unit)
        return rs.combine(
            *(rs.sample(NORMAL, each, 1000, rng=1) for each in data)
        ).weight_of_conflict

    assert_close(weight(unit), weight(1))


@pytest.mark.long
def test_many_groups_of_equal_readings_beside_precise_ones():
    """Most vertices have some sigma at zero, and the rows' rates differ widely."""
    values = np.random.default_rng(0).normal(0, 0.1, (3, 8))
    data = [NORMAL.observe(row, 0.02) for row in values] + [readings(0, 0, 0, 0)] * 6
    sources = [rs.sample(NORMAL, each, 4000, rng=k).project("mu") for k, each in enumerate(data)]
    weight = rs.combine(*sources, draws=1000).weight_of_conflict
    assert_close(weight, paired(*sources).weight_of_conflict)
    assert weight.se < 0.2


def test_the_two_silver_instruments():
    silver = shared_csv("silver_atomic_weight")
    first, second = (
        rs.sample(NORMAL, rs.rounded(weights, 1e-7), rng=1).rename(mu=name)
        for name, (_, weights) in zip(
            "ab", silver.groupby(silver.columns[0])[silver.columns[1]], strict=True
        )
    )
    ends = rs.combine(first, second).interval("b - a", rng=1)
    for end, se, known in zip(ends, ends.se, (-2.618951e-5, -8.635492e-6), strict=True):
        assert_close(rs.belief.Estimate(end, se), known)


def test_evidence_follows_its_sets_through_every_step():
    """Renamed, joined, conditioned, projected and pooled; and the same with pairs of draws."""

    def steps(combine):
        treated, control, later = (
            rs.sample(models.Binomial(n), x, 6000, rng=n) for x, n in ((6, 9), (3, 8), (2, 7))
        )
        trial = rs.joint(treated.rename(p="t"), control, rng=1).condition("t > p + 0.1")
        return combine(trial.project("t").rename(t="p"), later)

    pooled, pairs = steps(rs.combine), steps(paired)
    assert pooled.evidence is not None
    assert largest_cdf_gap(pooled, pairs) < 1
    assert_close(pooled.conflict, pairs.conflict)


def test_other_steps_drop_the_evidence():
    sets = rs.sample(NORMAL, readings(0, 1, 3), 200, rng=1)
    derived = [
        sets[:100],
        sets.discount(0.1),
        sets.resample(50, rng=1),
        sets.map(mu="2*mu"),
        sets.condition("mu * sigma < 9"),
        NORMAL.predict(sets, rng=1),
        rs.combine(sets, sets, rule="conjunctive"),
    ]
    assert [each.evidence for each in derived] == [None] * len(derived)


def test_sources_that_cannot_be_stacked_are_paired():
    ordered, simplex = (
        rs.sample(models.Categorical(kind), [2, 1, 1], 2000, rng=1)
        for kind in ("ordered", "simplex")
    )
    both = rs.combine(ordered, simplex)
    assert both.evidence is None and 0 < both.conflict < 1


@pytest.mark.long
def test_too_many_parameters_are_pooled_in_halves(monkeypatch):
    sources = [run.project("mu") for run in michelson_runs()]
    whole = rs.combine(*sources, draws=3000)
    monkeypatch.setattr("randset.samplers.evidence.pool.MAX_PARAMETERS", 4)
    halved = rs.combine(*sources)
    assert halved.evidence is None and largest_cdf_gap(halved, whole) < 1
    assert_close(halved.weight_of_conflict, whole.weight_of_conflict)


def test_batches_that_were_centred_apart_are_refused():
    batches = [
        rs.sample(
            models.Linear.from_formula("~ center(x)", pd.DataFrame({"x": np.arange(4) + shift})),
            readings(0, 2, 1, 4),
            200,
            rng=1,
        )
        for shift in (0, 10)
    ]
    with pytest.raises(ValueError, match="'Intercept' means something else"):
        rs.combine(*batches)
    assert rs.combine(*(batch.project("center(x)", "sigma") for batch in batches)).evidence


def test_the_data_are_copied():
    counts = np.array([1.0, 4, 2])
    sets = rs.sample(models.PoissonRegression(line([0, 1, 2])), counts, 400, rng=1)
    before = rs.combine(sets, sets).bounds("b0")
    counts[:] = 50
    np.testing.assert_array_equal(rs.combine(sets, sets).bounds("b0"), before)


def test_a_seed_fixes_the_result_and_draws_its_size():
    sources = sampled("readings", 300)
    first, again, other = (rs.combine(*sources, draws=500, rng=seed) for seed in (1, 1, 2))
    assert (len(first), len(rs.combine(*sources))) == (500, 300)
    assert (first.bounds("mu") == again.bounds("mu")).all() and first.conflict == again.conflict
    assert (first.bounds("mu") != other.bounds("mu")).any()


def test_pooled_sets_can_go_to_another_process():
    pooled = rs.combine(*sampled("a scale each", 400))
    copy = pickle.loads(pickle.dumps(pooled))
    assert copy.conflict == pooled.conflict and copy.evidence is not None


def test_sources_that_cannot_meet_are_a_clear_error():
    model = models.Location(stats.uniform(-1, 2))
    with pytest.raises(ValueError, match="total conflict"):
        rs.combine(*(rs.sample(model, readings(x, step=0.1), 200, rng=1) for x in (0, 5)))
