"""Model checks against closed forms, and their p-values under true and wrong models."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import randset as rs
from randset.models import Family, Linear, Location, LocationScale, Mixed, Nonlinear
from randset.models.recording import Recording
from tests.support import Z, assert_same_law

WEIBULL = LocationScale("gumbel_l", log=True)
X = np.column_stack([np.ones(25), np.linspace(0, 3, 25)])


def censored(rng):
    lives, ends = rng.weibull(1.5, 40), rng.uniform(0, 2, 40)
    return WEIBULL, rs.survival(np.minimum(lives, ends), lives <= ends)


def below_a_limit(rng):
    y = rng.lognormal(1, 0.7, 30).round()
    cells = rs.Intervals(np.where(y < 2, -np.inf, y - 0.5), np.maximum(y, 1) + 0.5)
    return LocationScale(log=True), cells


def binned(rng):
    edges = [-np.inf, -1, -0.7, 0, 0.5, 1.5, np.inf]
    return LocationScale(), rs.binned(edges, np.histogram(rng.normal(size=60), edges)[0])


TRUE_MODELS = {
    "coarse": lambda rng: (LocationScale(), rs.rounded(rng.normal(0.3, 1, 40).round(), 1)),
    "censored": censored,
    "below a limit": below_a_limit,
    "binned": binned,
    "regression": lambda rng: (Linear(X), rs.rounded(rng.normal(X[:, 1]).round(), 1)),
}


@pytest.mark.parametrize(
    ("case", "count"),
    [("censored", 25), *(pytest.param(case, 200, marks=pytest.mark.long) for case in TRUE_MODELS)],
)
def test_the_p_value_is_uniform_under_the_true_model(case, count):
    rng = np.random.default_rng(1)
    p = np.array(
        [rs.goodness_of_fit(*TRUE_MODELS[case](rng), 19, rng).p_value for _ in range(count)]
    )
    spread = p - rng.uniform(0, 0.05, count)
    assert abs(spread.mean() - 0.5) < Z / np.sqrt(12 * count)
    assert_same_law(spread, stats.uniform.cdf)


def test_a_weibull_fitted_to_log_normal_data_is_found():
    y = np.random.default_rng(1).lognormal(2, 0.8, 400).round()
    data = rs.Intervals(np.minimum(y - 0.5, 30.5), np.where(y > 30, np.inf, y + 0.5))
    table = rs.compare_models({"Weibull": WEIBULL, "log": LocationScale(log=True)}, data, 99, rng=1)
    assert table.index.tolist() == ["log", "Weibull"]
    assert table.loc["Weibull", "p_value"] == 0.01 < table.loc["log", "p_value"]


def test_exact_data_give_the_usual_statistic_and_residuals():
    y = np.random.default_rng(1).normal(5, 2, 30)
    check = rs.goodness_of_fit(LocationScale(), rs.exact(y), 19, rng=1)
    scores = (y - y.mean()) / y.std()
    assert_allclose(check.residuals.T, [scores, scores], atol=1e-4)
    u, k = stats.norm.cdf(np.sort(scores)), np.arange(1, 31)
    usual = -30 - np.mean((2 * k - 1) * np.log(u * (1 - u[::-1])))
    assert check.statistic == pytest.approx(usual, rel=0.05)


def test_the_greatest_likelihoods_are_scipys():
    y = np.random.default_rng(1).gamma(3, 2, 30)
    pairs = {
        "normal": (LocationScale(), stats.norm(*stats.norm.fit(y))),
        "known": (Location(scale=3), stats.norm(y.mean(), 3)),
        "Laplace": (LocationScale("laplace"), stats.laplace(*stats.laplace.fit(y))),
        "Weibull": (WEIBULL, stats.weibull_min(*stats.weibull_min.fit(y, floc=0))),
        "gamma": (Family(stats.gamma, loc=0), stats.gamma(*stats.gamma.fit(y, floc=0))),
        "curve": (Nonlinear("a + 0 * t", {"t": y}, start={"a": 5}), stats.norm(*stats.norm.fit(y))),
    }
    table = rs.compare_models({k: model for k, (model, _) in pairs.items()}, rs.exact(y), 19, rng=1)
    assert not any(table["note"])
    for label, (_, law) in pairs.items():
        assert table.loc[label, "log_likelihood"] == pytest.approx(law.logpdf(y).sum(), abs=2e-3)


def test_counts_are_repeated_rows_and_a_refusal_is_a_note():
    values, counts = np.array([-1.0, 0, 1, 2, 3]), np.array([2, 5, 1, 4, 1])
    few = rs.goodness_of_fit(Linear(X[[0, 9, 3, 20, 7]]), rs.rounded(values, 1, counts=counts), 19)
    model = Linear(X[[0, 9, 3, 20, 7]].repeat(counts, axis=0))
    many = rs.goodness_of_fit(model, rs.rounded(values.repeat(counts), 1), 19)
    assert_allclose(few.residuals, many.residuals, atol=1e-3)
    table = rs.compare_models([WEIBULL, LocationScale()], rs.rounded(values, 1), 0)
    assert "not positive" in table["note"].iloc[1]
    with pytest.raises(TypeError, match="level_effects"):
        rs.goodness_of_fit(rs.models.Binomial(3), 1)


def test_values_are_recorded_as_the_data_were():
    rng = np.random.default_rng(0)
    histogram = Recording(rs.binned([0, 1, 3, np.inf], [1, 1, 1]))
    assert_allclose(histogram.record(np.array([9, -0.5, 2]), rng), [[3, -1, 1], [np.inf, 0, 3]])
    inspected = Recording(rs.Intervals([-np.inf, 2], [1, np.inf]))
    assert_allclose(inspected.record(np.array([5, 0]), rng), [[1, -np.inf], [np.inf, 2]])
    # A death at 1 may be censored at 2 or 4; one at 3 only at 4.
    lives = Recording(rs.survival([1, 2, 3, 4], [1, 0, 1, 0]))
    limits = lives.record(np.full((4000, 4), 9.0), rng)[0]
    assert (limits[:, 1:] == [2, 4, 4]).all()
    assert abs(np.mean(limits[:, 0] == 2) - 1 / 3) < Z * np.sqrt(2 / 9 / 4000)


def test_effects_given_known_parameters_are_those_of_rejection():
    model = Mixed(np.ones(4), {"lab": list("AABB"), "day": list("xyxy")})
    data, rng = rs.rounded([2, 2, 0, -2], 2), np.random.default_rng(1)
    point = np.array([0.2, 1.5, 0.7, 0.9])
    sets = rs.RandomSet.from_halfspaces(
        np.vstack([np.eye(4), -np.eye(4)]), [np.r_[point, -point]], names=model.names
    )
    table = rs.level_effects(model, sets, data, 0.8, rng)
    effects = rng.normal(size=(1_000_000, 4)) * [1.5, 1.5, 0.7, 0.7]
    y = (
        0.2
        + effects[:, [0, 0, 1, 1]]
        + effects[:, [2, 3, 2, 3]]
        + rng.normal(0, 0.9, effects.shape)
    )
    kept = effects[((y > data.lower) & (y <= data.upper)).all(axis=1)]
    error = 1.8 * kept.std(axis=0).max() * np.sqrt(1 / len(kept) + 1 / 4000)
    expected = np.quantile(kept, [0.1, 0.5, 0.9], axis=0).T
    assert_allclose(table[["low", "effect", "high"]], expected, atol=Z * error)
