"""The plot, the command and the examples."""

import io
import json
import shlex

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import stats

import randset as rs
from examples import remission, survival_coverage
from randset.cli import main
from tests.curves.cases import gehan, right_censored, sample, tiny
from tests.support import ROOT

FIT = f"fit {ROOT}/examples/data/gehan.csv --model nonparametric --time time --event cens --seed 1"


def test_the_plot_has_steps_marks_and_numbers_at_risk():
    ax = rs.plots.survival_curves(gehan(2000), ax=Figure().add_subplot())
    steps, marks = ax.lines[:2]
    assert np.interp(10.5, *steps.get_data()) == pytest.approx(
        19 / 22 * 17 / 18 * 15 / 16, abs=0.02
    )
    assert marks.get_xdata().tolist() == [6, 9, 10, 11, 17, 19, 20, 25, 32, 34, 35]
    assert [text.get_text() for text in ax.texts[1:6]] == ["6-MP", "21", "21", "15", "11"]


@pytest.mark.parametrize(
    "data", [tiny(2, "eirl"), rs.exact([-2.0]), rs.Intervals([-np.inf], [np.inf])]
)
def test_odd_data_can_be_drawn(data):
    figure, curves = Figure(), {"$a_": sample(data, 200)}
    ax = rs.plots.survival_curves(curves, simultaneous=True, cdf=True, ax=figure.add_subplot())
    figure.savefig(io.BytesIO(), format="svg")
    assert np.isfinite(ax.get_xlim()).all() and ax.get_ylabel() == "cumulative probability"


def test_groups_are_fitted_compared_saved_and_asked(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    options = "--group treat --at 10 --up-to 23 --save a.rset --plot a.svg --draws 2000 --json"
    assert not main([*shlex.split(f"{FIT} {options}"), "--assert", "q_6_MP > q_control"])
    found = json.loads(capsys.readouterr().out)
    assert found["assertions"]["q_6_MP > q_control"]["belief"] > 0.95
    assert found["parameters"]["mean_control"]["median"] == pytest.approx(8.67, abs=0.5)
    assert found["comparisons"][0]["p_value"] < 0.02 and (tmp_path / "a.svg").exists()
    assert not main(["ask", "a_6_MP.rset", "--at", "10", "--json"])
    assert json.loads(capsys.readouterr().out)["bands"][""] == found["bands"]["6-MP"]
    assert not main(["ask", "a_control.rset"])
    assert "at risk" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--support 5 --group treat", "outside the support, 5 to inf, on line 2"),
        ("--group time", "the limit is 12"),
        ("--model continuous --at 3", "--at is for"),
    ],
)
def test_mistakes_are_named(options, message, capsys):
    assert main(shlex.split(f"{FIT} {options}"))
    assert message in capsys.readouterr().err


def test_the_examples(tmp_path, capsys):
    remission.main(1000, tmp_path / "figure.svg")
    assert "belief=0.9" in capsys.readouterr().out
    lengths = survival_coverage.study(3)["length"]
    assert (lengths.loc["interpolated"] < lengths.loc["outer"]).all()
    data = right_censored(20, np.random.default_rng(0))
    known = stats.ecdf(stats.CensoredData.right_censored(data.lower, ~data.is_exact)).sf
    limits = known.confidence_interval(0.95, method="log-log")
    found = survival_coverage.greenwood(data, 0.95, on_log_log=True)["S3"]
    assert found == pytest.approx((float(limits.low.evaluate(1)), float(limits.high.evaluate(1))))
