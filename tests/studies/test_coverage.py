"""`coverage_study` against coverages that are known exactly, and its handling of failures."""

import warnings

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import randset as rs
from randset.studies import coverage_study
from tests.support import Z

NORMAL, TRUTH = rs.models.LocationScale(), {"mu": 0.3, "sigma": 1.0}


def study(n=6, resolution=1.0, **options):
    defaults = {"replicates": 10, "rng": 1, "workers": 1, "draws": 400}
    return coverage_study(NORMAL, TRUTH, n, resolution, **defaults | options)


def student(data, level=0.95):
    values = (data.lower + data.upper) / 2
    half = stats.t.ppf((1 + level) / 2, len(values) - 1) * values.std(ddof=1) / len(values) ** 0.5
    return values.mean() - half, values.mean() + half


def assert_near(row, column, expected):
    assert abs(row[column] - expected) <= Z * row[f"{column}_se"], (column, row[column], expected)


def test_one_reading_with_known_scale_has_closed_forms():
    """The set is (cell − U), so the midpoint's interval is the reading ± z."""
    table = coverage_study(
        rs.models.Location(), {"mu": 0.3}, 1, 1.0, ["midpoint", "outer"], 600, 0.5, 1, 1
    )
    readings, z = np.arange(-9, 10), stats.norm.ppf(0.75)
    chances = stats.norm.cdf(readings + 0.2) - stats.norm.cdf(readings - 0.8)
    dont_know = chances @ chances
    for (_, row), half in zip(table.iterrows(), (z, z + 0.5), strict=True):
        low, high = readings - half <= 0.3, readings + half >= 0.3
        # An end that is within Monte Carlo error of the truth may fall on either side.
        doubt = chances @ (np.abs(np.abs(readings - 0.3) - half) < 0.1)
        for column, hits in (
            ("coverage", low & high),
            ("lower_coverage", low),
            ("upper_coverage", high),
        ):
            assert abs(row[column] - chances @ hits) <= Z * row[f"{column}_se"] + doubt
        assert row["length"] == pytest.approx(2 * half, abs=0.01)
        assert_near(row, "dont_know", dont_know)
    outer = table.iloc[1]
    assert outer["length_difference"] == pytest.approx(1) and outer["length_difference_se"] < 1e-9


def test_fine_data_cover_nominally_and_a_wrong_competitor_does_not():
    def overconfident(data, level):
        return student(data, level / 2)

    table = study(
        5, 1e-3, replicates=400, level=[0.5, 0.9], competitors=[student, overconfident], draws=1000
    )
    assert len(table) == (2 * 2 + 2) * 2
    for _, row in table.iterrows():
        nominal = row["level"] / (2 if row["rule"] == "overconfident" else 1)
        assert_near(row, "coverage", nominal)
        assert_near(row, "lower_coverage", (1 + nominal) / 2)
        assert_near(row, "upper_coverage", (1 + nominal) / 2)
    paired = table[table["rule"] == "student"]
    assert (paired["coverage_difference_se"] < paired["coverage_se"]).all()
    wrong = table[table["rule"] == "overconfident"]
    assert (wrong["level"] - wrong["coverage"] > Z * wrong["coverage_se"]).all()


def test_binomial_outer_intervals_cover_as_clopper_and_pearsons_do():
    table = coverage_study(
        rs.models.Binomial(10), {"p": 0.3}, 1, None, "outer", 600, 0.6, rng=1, workers=1
    )
    hits = [stats.binomtest(k, 10).proportion_ci(0.6) for k in range(11)]
    expected = stats.binom.pmf(range(11), 10, 0.3) @ [low <= 0.3 <= high for low, high in hits]
    assert_near(table.iloc[0], "coverage", expected)
    assert np.isnan(table.loc[0, "resolution"])


def line(n):
    return np.c_[np.ones(n), np.linspace(-2, 2, n)]


@pytest.mark.parametrize(
    ("model", "truth", "resolution"),
    [
        (lambda n: rs.models.Linear(line(n)), {"b0": 1, "b1": 2, "sigma": 1}, 0.5),
        (lambda n: rs.models.Binary(line(n)), {"b0": 0, "b1": 1}, None),
        (rs.models.Categorical(), {"p0": 0.2, "p1": 0.3, "p2": 0.5}, None),
        (lambda n: rs.models.Ordinal(line(n)[:, 1:]), {"b0": 1, "cut0": -1, "cut1": 1}, None),
        (rs.models.Poisson(), {"rate": 2.0}, None),
        (NORMAL, TRUTH, None),
    ],
)
def test_models_plug_in(model, truth, resolution):
    table = coverage_study(
        model, truth, [8, 40], resolution, replicates=15, rng=1, workers=1, draws=400
    )
    assert list(table["parameter"].unique()) == list(truth)
    assert (table["replicates"] == 15).all() and table["coverage"].mean() > 0.8
    assert (np.diff(table.groupby("n")["median_length"].mean()) < 0).all()


def test_a_row_depends_only_on_the_seed_and_its_own_settings():
    whole = study([4, 6], [1.0, 0.5], rules=["midpoint", "uniform"], over=("mu", "sigma"))
    alone = study(6, 0.5, rules="uniform", over=("mu", "sigma"))
    part = whole.query("n == 6 and resolution == 0.5 and rule == 'uniform'")
    assert list(part["length"]) == list(alone["length"])
    assert list(study(6, 0.5, rng=2)["length"]) != list(study(6, 0.5)["length"])


def test_expressions_and_competitors_for_several_parameters():
    def fixed(data):
        return {"mu + 2*sigma": (2.2, 2.4), "sigma": (1.5, np.inf)}

    table = study(parameters=["mu + 2*sigma", "sigma", "mu"], competitors=[fixed])
    own = table[table["rule"] == "fixed"]
    assert list(own["coverage"]) == [1, 0] and list(own["upper_coverage"]) == [1, 1]
    assert list(own["length"]) == [pytest.approx(0.2), np.inf]


def test_refused_data_and_failed_methods_are_counted():
    class Picky(rs.models.LocationScale):
        def observe(self, outcomes, resolution):  # equal exact values have no proper limit
            return rs.exact([1.0, 1.0]) if outcomes[0] > 0.3 else rs.rounded(outcomes, resolution)

    def shy(data):
        return (np.nan, np.nan) if len(data) == 2 else (0, 1)

    def strict(data):
        return 0, 1 / (len(data) - 2)

    with pytest.warns(UserWarning, match="gave no interval"):
        table = coverage_study(
            Picky(),
            TRUTH,
            5,
            1.0,
            replicates=30,
            rng=1,
            workers=1,
            competitors=[shy, strict],
            draws=400,
        )
    assert len(table) == 4 + 2
    assert table["failed"].nunique() == 1 and 0 < table.loc[0, "failed"] < 30
    assert (table["failed"] + table["replicates"] == 30).all()
    assert table.loc[0, "note"].startswith("ValueError")

    with pytest.warns(UserWarning, match="unbounded"):
        table = study(1, rules=["uniform", "max_dispersion"], parameters="mu")
    assert list(table["failed"]) == [10, 0] and np.isnan(table.loc[0, "coverage"])


def test_replicates_that_warn_are_counted_and_kept():
    def nervous(batch, rng):
        warnings.warn("not converged", stacklevel=1)
        return batch.box()[..., 0]

    table = study(rules=rs.rules.Batched(nervous))
    assert (table["warned"] == 10).all() and (table["replicates"] == 10).all()
    assert isinstance(table, pd.DataFrame) and table.loc[0, "note"]


def test_the_progress_bar_goes_to_standard_error(capsys):
    study(progress=True)
    shown = capsys.readouterr()
    assert "10/10" in shown.err and not shown.out
    study()
    assert not capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"n": []}, ValueError, "n must be"),
        ({"n": [5, 5]}, ValueError, "different"),
        ({"n": 2.5}, ValueError, "n must be"),
        ({"resolution": [1, -1]}, ValueError, "resolution"),
        ({"level": 95}, ValueError, "level"),
        ({"replicates": 0}, ValueError, "replicates"),
        ({"replicates": 1e12}, ValueError, "limit"),
        ({"draws": 0}, ValueError, "draws"),
        ({"workers": 0}, ValueError, "workers"),
        ({"rules": []}, ValueError, "rules"),
        ({"rules": "widest"}, ValueError, "unknown"),
        ({"parameters": "nu"}, ValueError, "nu"),
        ({"competitors": [3]}, TypeError, "competitors"),
        ({"competitors": [lambda data: 3]}, TypeError, "low, high"),
        ({"competitors": {"outer": student}}, ValueError, "label"),
        ({"competitors": [lambda data: (0, 1)], "level": [0.5, 0.9]}, ValueError, "level"),
    ],
)
def test_bad_settings(options, error, message):
    with pytest.raises(error, match=message):
        study(**options)


def test_bad_model_and_truth():
    with pytest.raises(TypeError, match="model"):
        coverage_study(rs.models.LocationScale, TRUTH, 5, 1.0)
    with pytest.raises(ValueError, match="truth"):
        coverage_study(NORMAL, {"mu": 0}, 5, 1.0)


def test_a_list_of_truths_gives_the_rows_of_each_alone():
    model, options = rs.models.Location(), {"replicates": 4, "draws": 100, "rng": 1, "workers": 1}
    both = coverage_study(model, [{"mu": 0}, {"mu": 0.4}], 3, 1.0, **options)
    alone = coverage_study(model, {"mu": 0.4}, 3, 1.0, **options)
    assert both["truth"].unique().tolist() == ["mu=0", "mu=0.4"]
    second = both[both["true_mu"] == 0.4].reset_index(drop=True)
    pd.testing.assert_frame_equal(second[alone.columns], alone)
    with pytest.raises(ValueError, match="same values twice"):
        coverage_study(model, [{"mu": 0}] * 2, 3, 1.0)


def test_data_from_a_noisier_model_spoil_the_coverage():
    options = {"replicates": 200, "draws": 400, "rng": 1, "workers": 1}
    fitted, source = rs.models.Location(), rs.models.LocationScale()
    row = coverage_study(fitted, {"mu": 0, "sigma": 3}, 4, None, data_from=source, **options).iloc[
        0
    ]
    assert abs(row["coverage"] - (2 * stats.norm.cdf(1.96 / 3) - 1)) < Z * row["coverage_se"]
    with pytest.raises(ValueError, match="keys"):
        coverage_study(fitted, {"mu": 0}, 4, None, data_from=source)
