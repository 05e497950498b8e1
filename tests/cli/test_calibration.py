"""Consonant beliefs, belief studies and model checks in the command."""

import io
import json
import shlex

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import randset as rs
from randset.cli import main

Y = np.random.default_rng(1).lognormal(2, 0.7, 24).round()


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    pytest.importorskip("matplotlib")
    monkeypatch.chdir(tmp_path)
    pd.DataFrame({"y": Y, "lab": np.repeat(list("ABCD"), 6)}).to_csv("y.csv", index=False)

    def run(line, status=0):
        code, (out, err) = main(shlex.split(line)), capsys.readouterr()
        assert code == status, err
        return out if status == 0 else err

    return run


FIT = "fit y.csv --column y --resolution 1 --seed 1 --draws 500"


def test_consonant_beliefs_are_the_librarys(run):
    out = run(f"{FIT} --assert 'abs(mu - 9) > 0.1' --consonant --json --save y.rset --plot y.png")
    expected = rs.load("y.rset").consonant("mu").masses("abs(mu - 9) > 0.1").belief
    assert json.loads(out)["assertions"]["abs(mu - 9) > 0.1"]["belief"] == expected
    assert "consonant" in run("ask y.rset --assert 'mu > 9' --consonant")
    assert "needs --assert" in run(f"{FIT} --consonant", 2)


def test_checks_and_comparisons(run, tmp_path):
    found = json.loads(run(f"{FIT} --check-plot c.png --compare log 'family=gamma loc=0' --json"))
    rows = {row["model"]: row["log_likelihood"] for row in found["models"]}
    assert rows["as fitted"] == pytest.approx(found["goodness_of_fit"]["log_likelihood"])
    assert rows["log"] == pytest.approx(
        stats.lognorm.logpdf(Y, *stats.lognorm.fit(Y, floc=0)).sum(), abs=0.3
    )
    assert (tmp_path / "c.png").exists()
    assert "lab C" in run(f"{FIT} --group lab --check")
    assert "does not describe a model" in run(f"{FIT} --compare weibull", 2)


def test_a_study_of_beliefs(run, tmp_path):
    line = "study --truth mu=0,1 sigma=1 --n 4 --exact --replicates 3 --seed 1 --workers 1"
    out = run(f"{line} --assert 'mu > 0' --data-from error=cauchy --plot v.png --power-plot p.png")
    truths, model = [{"mu": 0, "sigma": 1}, {"mu": 1, "sigma": 1}], rs.models.LocationScale
    table = rs.belief_study(
        model(), truths, 4, None, "mu > 0", 3, 1, 1, draws=2000, data_from=model("cauchy")
    )
    assert np.allclose(pd.read_csv(io.StringIO(out))["belief"], table["belief"])
    assert {"v.png", "p.png"} <= {path.name for path in tmp_path.iterdir()}
    assert "needs --assert" in run(f"{line} --method plain", 2)
