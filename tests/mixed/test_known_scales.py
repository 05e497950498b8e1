"""Mixed models whose residual scales are known, against rejection and quadrature."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import randset as rs
from randset.cli import main
from randset.models import Linear, Mixed
from tests.mixed.test_mixed_sampler import (
    INF,
    assert_agrees_with_rejection,
    assert_same_sets,
    readings,
)
from tests.support import Z, assert_same_law, shared_csv


def known(scale, X=None, **groups):
    rows = len(next(iter(groups.values())))
    labels = {name: list(each) for name, each in groups.items()}
    return Mixed(np.ones(rows) if X is None else X, labels, scale=scale)


TINY = {
    "one scale": (known(0.7, g="AABBC"), readings(0, 1, 2, 2, 4)),
    "one in each group": (known([0.3, 1, 2, 0.5], g="ABCD"), readings(0, 1, 4, 2)),
    "unequal in a group": (known([0.2, 1.5, 0.4, 1, 1], g="AABBC"), readings(0, 1, 2, 3, 0)),
    "all equal": (known([0.1, 0.5, 0.2, 0.3], g="AABC"), readings(0, 0, 0, 0)),
    "a single group": (known([1, 0.5, 2], g="AAA"), readings(0, 1, 1)),
    "one observation": (known(1, g="A"), readings(0)),
    "two observations": (known([1, 3], g="AB"), readings(0, 3)),
    "crossed": (known([1, 0.4] * 3, g="AABBCC", h="xyxyxy"), readings(0, 1, 2, 4, 1, 1)),
    "nested": (known([1, 0.3, 0.5] * 2, g="AAABBB", h="aabccd"), readings(0, 1, 2, 4, 3, 2)),
    "a covariate": (
        known([1, 0.3, 0.5] * 2, np.c_[np.ones(6), [0, 0.1, 1, 1.1, 2, 1.8]], g="AABBCC"),
        readings(0, 1, 3, 3, 1, 2),
    ),
    "collinear": (known([1, 2, 0.5, 1], np.ones((4, 2)), g="AABC"), readings(0, 1, 2, 1)),
    "no fixed effect": (known([1, 2, 0.5], np.zeros((3, 0)), g="ABB"), readings(0, 2, 3)),
    "counts": (known([0.5, 1, 2, 1], g="AABC"), readings(0, 1, 2, 1, counts=[2, 1, 2, 0])),
    "censored": (
        known([1, 2, 0.5, 1, 0.3], g="AABBC"),
        rs.Intervals([2, -INF, 2, -INF, 1], [INF, 1, INF, 3, INF]),
    ),
    "one exact": (known([1, 2, 0.5, 1], g="AABC"), rs.Intervals([0, 0, 2, 1], [0, 2, 4, INF])),
    "two exact": (known([1, 2, 0.5, 1], g="AABC"), rs.Intervals([0, 0, 2, 1], [0, 2, 2, INF])),
}


@pytest.mark.parametrize("draws", [2000, pytest.param(100_000, marks=pytest.mark.long)])
@pytest.mark.parametrize("name", TINY)
def test_tiny_designs_agree_with_rejection(name, draws):
    assert_agrees_with_rejection(*TINY[name], draws)


@pytest.mark.parametrize(
    "seed", [*range(4), *(pytest.param(k, marks=pytest.mark.long) for k in range(4, 40))]
)
def test_random_designs_agree_with_rejection(seed):
    rng = np.random.default_rng(seed)
    groups = {name: rng.integers(3, size=5) for name in "gh"[: rng.integers(1, 3)]}
    X = np.c_[np.ones(5), rng.normal(size=5)][:, : rng.integers(1, 3)]
    model = Mixed(X, groups, scale=np.exp(rng.normal(-0.5, 0.7, 5)))
    outcomes = model.simulate(dict.fromkeys(model.names, 0.7), rng=rng)
    assert_agrees_with_rejection(model, model.observe(outcomes, 1.5), 4000)


def test_scales_in_the_wrong_rows_do_not():
    model, data = TINY["one in each group"]
    wrong = rs.sample(known(model.scale[::-1], g="ABCD"), data, 8000, rng=1)
    with pytest.raises(AssertionError):
        assert_same_sets(wrong, rs.sample(model, data, 4000, rng=2, method="rejection"))


def test_exact_values_have_the_density_of_their_limit():
    """The likelihood of (mu, tau) given the effects z, times the sum of |z_i - z_j| over pairs."""
    y, scale = np.array([0.0, 1.5, -1, 3, 0.5]), np.array([0.3, 1, 0.5, 2, 0.2])
    sets = rs.sample(known(scale, g="ABCDE"), rs.exact(y), 8000, rng=1)
    rng = np.random.default_rng(2)
    mu, tau = 2 * rng.standard_cauchy((2, 200_000, 1))
    tau = np.abs(tau)
    total = tau**2 + scale**2
    z = tau * (y - mu) / total + scale / np.sqrt(total) * rng.normal(size=total.shape)
    weights = (
        stats.norm.pdf(y, mu, np.sqrt(total)).prod(axis=1) * ((4 + mu**2) * (4 + tau**2))[:, 0]
    )
    weights *= np.abs(z[:, :, None] - z[:, None]).sum(axis=(1, 2))
    chosen = rng.choice(len(weights), 5000, p=weights / weights.sum())
    for name, values in (("b0", mu), ("sigma_g", tau)):
        assert_same_law(sets.bounds(name)[:, 0], values[chosen, 0], name)


@pytest.mark.parametrize(("unit", "origin"), [(1e-9, 0), (1e7, 0), (1e-3, 1e7)])
def test_other_units_give_the_same_sets(unit, origin):
    model, data = TINY["unequal in a group"]
    moved = rs.Intervals(origin + unit * data.lower, origin + unit * data.upper)
    sets = rs.sample(known(unit * model.scale, g="AABBC"), moved, 4000, rng=1)
    back = sets.linear_map(np.eye(2) / unit, sets.names, [-origin / unit, 0])
    assert_same_sets(back, rs.sample(model, data, 4000, rng=2))


def test_the_bcg_trials():
    """Quadrature for a related equation gives these quantiles, so they should be close."""
    trials = shared_csv("bcg")
    model = Mixed.from_formula("~ 1", trials, groups=["trial"], scale="standard_error")
    table = rs.sample(model, rs.exact(trials.log_risk_ratio), rng=1).summary()
    expected = [[-1.124, -0.714, -0.326], [0.354, 0.586, 1.036]]
    np.testing.assert_allclose(table[["low", "median", "high"]], expected, atol=0.1)
    assert table["ess"].min() > 2000


def test_a_factor_that_is_also_fixed_leaves_weighted_least_squares():
    X, scale = np.c_[np.eye(2)[[0, 0, 0, 1, 1]], [0, 1, 3, 0, 2]], [1, 0.5, 2, 0.3, 1]
    data = readings(0, 1, 4, 3, 6)
    mixed = rs.sample(known(scale, X, g="AAABB"), data, 6000, rng=1)
    assert_same_sets(
        mixed.project("b2"), rs.sample(Linear(X, scale=scale), data, rng=2).project("b2")
    )


def test_simulation_and_prediction_have_the_scales():
    model = known([3, 0.1] * 2000, g=np.arange(4000))
    outcomes = model.simulate({"b0": 5, "sigma_g": 4}, rng=1)
    assert_same_law(outcomes[::2], stats.norm(5, 5).cdf)
    point = rs.RandomSet.from_halfspaces(
        np.r_[np.eye(2), -np.eye(2)], [5, 4, -5, -4], names=model.names
    )
    for scale, spread in ((3, 5), (0, 4)):
        assert_same_law(
            model.predict(point, rng=1, scale=scale).bounds("y")[:, 0], stats.norm(5, spread).cdf
        )
    assert_same_law(known(3, g="AB").predict(point, rng=1).bounds("y")[:, 1], stats.norm(5, 5).cdf)
    with pytest.raises(ValueError, match="scale differs by row"):
        model.predict(point)


def test_a_study_covers_the_consensus_value():
    model = known([0.2, 0.5, 1, 0.3, 0.7, 0.4], g="ABCDEF")
    truth = {"b0": 1, "sigma_g": 0.5}
    study = rs.coverage_study(model, truth, 6, None, replicates=60, draws=400, rng=1, workers=1)
    assert (study["coverage"] > 0.95 - Z * np.sqrt(0.95 * 0.05 / 60)).all()


def test_bad_scales_are_named():
    for scale, message in (([1, 0, 1], "scale"), ([1, 2], "scale"), ([1, np.nan, 1], "scale")):
        with pytest.raises(ValueError, match=message):
            known(scale, g="ABC")
    with pytest.raises(ValueError, match="scale names 'se'"):
        Mixed.from_formula("~ 1", pd.DataFrame({"g": list("AB")}), groups=["g"], scale="se")


@pytest.mark.parametrize("options", [[], ["--formula", "value ~ 1"]])
def test_the_command_takes_a_column_of_scales(options, tmp_path, capsys):
    values, errors = [10.02, 10.11, 9.95, 10.3], [0.05, 0.04, 0.08, 0.06]
    path = tmp_path / "labs.csv"
    pd.DataFrame({"lab": list("ABCD"), "value": values, "error": errors}).to_csv(path, index=False)
    arguments = ["--column", "value", "--exact", "--group", "lab", "--scale", "error", "--json"]
    main(["fit", str(path), *arguments, *options])
    found = json.loads(capsys.readouterr().out)["parameters"]["sigma_lab"]
    table = rs.sample(known(errors, lab="ABCD"), rs.exact(values), rng=1).summary("sigma_lab")
    assert abs(found["median"] - table["median"].item()) < Z * np.sqrt(2) * found["median_se"]
