"""`Mixed` itself, and its sets under the rest of the library."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

import randset as rs
from examples import gauge_study, mixed_coverage
from randset.models import Mixed
from tests.support import Z, assert_same_law

FRAME = pd.DataFrame({"lab": list("AAAABBBB"), "day": [1, 1, 2, 2] * 2, "x": np.arange(8.0)})
DATA = rs.rounded([0, 2, 1, 3, 6, 5, 9, 7], 1)


def test_names_and_levels():
    model = Mixed(FRAME[["x"]], FRAME[["lab", "day"]])
    assert model.names == ("x", "sigma_lab", "sigma_day", "sigma")
    assert list(model.levels["lab"]) == ["A", "B"]
    assert model.codes.tolist() == [[0] * 4 + [1] * 4, [0, 0, 1, 1] * 2]


def test_a_formula_names_nested_factors():
    model = Mixed.from_formula("~ x", FRAME, groups=["lab", "lab:day"])
    assert model.names == ("Intercept", "x", "sigma_lab", "sigma_lab_day", "sigma")
    assert model.codes[1].tolist() == [0, 0, 1, 1, 2, 2, 3, 3]
    sets = rs.sample(model, DATA, draws=200, rng=1)
    assert model.predict(sets, pd.DataFrame({"x": [1, 2]}), rng=1).names == ("y0", "y1")


@pytest.mark.parametrize(
    "labels",
    [
        ["A", None, "B"],
        ["A", np.nan, "B"],
        ["A", " ", "B"],
        np.array(["A", "", "B"]),
        [1.0, np.nan, 2.0],
        [("A", 1), ("A", None), ("B", 1)],
        pd.Categorical(["A", None, "B"]),
        pd.array([1, pd.NA, 2]),
        pd.to_datetime(["2020-01-01", None, "2020-01-02"]),
        np.ma.array([1, 2, 3], mask=[0, 1, 0]),
    ],
)
def test_a_missing_label_is_named(labels):
    with pytest.raises(ValueError, match=r"groups\['batch'\] is missing in row 1"):
        Mixed(np.ones(3), {"batch": labels})


@pytest.mark.parametrize(
    ("groups", "message"),
    [
        (["A", "B"], "must be a dict"),
        ({1: ["A", "B"]}, "must be a dict"),
        ({}, "use Linear"),
        ({"g": "AB"}, "must be a list of labels"),
        ({"g": np.ones((2, 2))}, "must be a list of labels"),
        ({"g": [[1], [2]]}, "must be strings, numbers or tuples"),
        ({"g": ["A"]}, "has 1 labels, but X has 2 rows"),
        ({f"g{k}": [0, 1] for k in range(70)}, "the limit is 64"),
    ],
)
def test_bad_groups(groups, message):
    with pytest.raises((TypeError, ValueError), match=message):
        Mixed(np.ones(2), groups)


@pytest.mark.parametrize(
    ("groups", "message"),
    [(["site"], "names 'site'"), (["lab", "lab"], "twice"), ([3], "must name"), (None, "a dict")],
)
def test_bad_groups_of_a_formula(groups, message):
    with pytest.raises((TypeError, ValueError), match=message):
        Mixed.from_formula("~ 1", FRAME, groups=groups)


def test_bad_data_and_truth():
    model = Mixed(np.ones(2), {"g": [0, 1]})
    with pytest.raises(ValueError, match="X has 2 rows"):
        rs.sample(model, DATA)
    with pytest.raises(TypeError, match="randset.rounded"):
        rs.sample(model, [1, 2])
    with pytest.raises(ValueError, match="sigma_g is negative"):
        model.simulate({"b0": 0, "sigma_g": -1, "sigma": 1})
    with pytest.raises(ValueError, match=r"z\['g'\] has shape"):
        model.inverse_image(rs.rounded([1, 2], 1), [0, 1], {"g": [0]})


def test_simulate_shares_an_effect_within_a_level():
    model = Mixed(np.ones(4000), {"g": np.arange(4000) // 2})
    first, second = model.simulate({"b0": 5, "sigma_g": 2, "sigma": 1}, rng=1).reshape(-1, 2).T
    assert_same_law(first - second, stats.norm(0, 2**0.5).cdf)
    assert_same_law(first + second, stats.norm(10, 18**0.5).cdf)


def test_inverse_images_agree_with_highs():
    rng, groups = np.random.default_rng(0), np.array([0, 0, 1, 1])
    model, data = Mixed(np.ones(4), {"g": groups}), rs.rounded([0, 2, 5, 6], 1)
    u, z = rng.normal(size=(60, 4)), rng.normal(size=(60, 2))
    tops = model.inverse_image(data, u, {"g": z}).batch.support([[0, 1, 0]])[:, 0]
    assert 0 < np.isfinite(tops).sum() < 60
    for noise, effects, top in zip(u, z, tops, strict=True):
        columns = np.c_[np.ones(4), effects[groups], noise]
        rows = optimize.LinearConstraint(columns, data.lower, data.upper)
        best = optimize.milp([0, -1, 0], constraints=rows, bounds=optimize.Bounds([-np.inf, 0, 0]))
        assert top == pytest.approx(-best.fun if best.success else -np.inf)


def test_a_prediction_has_the_total_variance():
    """With one observation in each group the model is a normal sample, so this is Student's law."""
    y = np.random.default_rng(0).normal(size=100)
    model = Mixed(np.ones(100), {"g": range(100)})
    new = model.predict(rs.sample(model, rs.exact(y), draws=4000, rng=1), rng=2).bounds("y")[:, 0]
    assert_same_law(new, stats.t(99, y.mean(), y.std(ddof=1) * 1.01**0.5).cdf)


def test_questions_rules_and_saving(tmp_path):
    sets = rs.sample(Mixed(np.ones(8), FRAME[["lab", "day"]]), DATA, draws=400, rng=1)
    share = sets.masses("sigma_lab**2 / (sigma_lab**2 + sigma**2) < 0.8")
    assert share.belief == pytest.approx(sets.masses("sigma_lab < 2 * sigma").belief, abs=0.01)
    for rule in ("max_dispersion", "centroid", "uniform", "random_vertex", "coordinate_ends"):
        assert sets.select("sigma_lab", "sigma", rule=rule, rng=1).min() >= 0
    sets.save(tmp_path / "sets.npz")
    np.testing.assert_array_equal(rs.load(tmp_path / "sets.npz").bounds("b0"), sets.bounds("b0"))


def test_the_gauge_study(capsys):
    gauge_study.main(draws=1000)
    assert "sigma_part_operator" in capsys.readouterr().out


def test_the_coverage_study(capsys):
    mixed_coverage.main(replicates=1, draws=200)
    assert "sigma_batch" in capsys.readouterr().out


@pytest.mark.parametrize("replicates", [40, pytest.param(1000, marks=pytest.mark.long)])
def test_the_default_interval_covers_a_component_that_is_zero(replicates):
    found = mixed_coverage.coverage(mixed_coverage.DESIGNS["6 × 5"], 0, replicates, draws=400)
    default, equal_tailed = found["covered"]
    assert default > 0.95 - Z * np.sqrt(0.95 * 0.05 / replicates)
    assert equal_tailed < 0.3


def test_only_what_uses_a_component_is_widened():
    model = Mixed(np.ones(12), {"g": list("AAABBBCCCDDD")})
    readings = np.array([0.1, 2.3, -1.2, 0.4, -0.9, 1.7, 1.1, 0.2, -1.5, 0.8, -0.3, 1.9])
    sets = rs.sample(model, rs.exact(readings), 2000, rng=1)
    total = "sqrt(sigma_g**2 + sigma**2)"
    table = sets.summary("sigma_g", "sigma_g**2", "sigma_g / sigma", total)
    assert table["low"].tolist()[:3] == table["outer_low"].tolist()[:3] == [0, 0, 0]
    assert tuple(table.loc[total, ["low", "high"]]) == sets.interval(total)
    assert sets.interval(total).lower < sets.interval(total, kind="equal_tailed").lower
    assert sets.interval("sigma") == sets.interval("sigma", kind="equal_tailed")
    apart = rs.sample(model, rs.exact(readings + 30 * model.codes[0]), 2000, rng=1)
    assert apart.interval("sigma_g") == apart.interval("sigma_g", kind="equal_tailed")
