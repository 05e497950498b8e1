"""Each way to describe data and a model gives exactly the library's answer."""

import io

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import randset as rs
from randset import models

FILE = """\
y,lab,low,high,x,site,batch,n,k,grade,alive,step
1.5,<0.55,,1.5,1,north,a,4,0,poor,0,0.5
2.0,2.0,1.5,2.5,2,south,a,5,2,good,1,0.5
4.0,4.0,3,5,3,north,b,3,1,fair,1,1
3.5,3.5,3.5,3.5,4,south,b,6,4,poor,0,0.5
6.0,>5,5,,5,north,c,2,1,fair,1,1
5.5,5.5,5,6,6,south,c,4,4,good,1,0.5
"""
F = pd.read_csv(io.StringIO(FILE))
HALVES = rs.rounded(F.y, 0.5)
LINE = np.column_stack([np.ones(6), F.x])
GRADES = np.array([0, 2, 1, 0, 1, 2])
PLAIN = models.LocationScale()
Y = "--column y --resolution 0.5"

CASES = {
    Y: (PLAIN, HALVES),
    f"{Y} --rounding down --counts n": (PLAIN, rs.rounded(F.y, 0.5, "down", F.n)),
    f"{Y} --error logistic --log": (models.LocationScale("logistic", log=True), HALVES),
    f"{Y} --scale 2": (models.Location(scale=2), HALVES),
    f"{Y} --scale x": (models.Location(scale=F.x), HALVES),
    "--column y --resolution step": (PLAIN, rs.rounded(F.y, F.step)),
    "--column y --exact": (PLAIN, rs.exact(F.y)),
    "--column lab --resolution 0.5": (
        PLAIN,
        rs.Intervals([-np.inf, 1.75, 3.75, 3.25, 5, 5.25], [0.55, 2.25, 4.25, 3.75, np.inf, 5.75]),
    ),
    "--lower low --upper high": (PLAIN, rs.Intervals(F.low.fillna(-np.inf), F.high.fillna(np.inf))),
    "--time y --event alive --log": (models.LocationScale(log=True), rs.survival(F.y, F.alive)),
    "--formula 'y ~ x + site' --resolution 0.5": (
        models.Linear(np.column_stack([LINE, F.site == "south"])),
        HALVES,
    ),
    "--model poisson --formula 'k ~ x' --exposure y --counts n": (
        models.PoissonRegression(LINE, F.y * F.n),
        F.k * F.n,
    ),
    f"{Y} --formula '~ np.log(X)' --scale 1": (
        models.Linear(np.column_stack([np.ones(6), np.log(F.x)]), scale=1),
        HALVES,
    ),
    f"{Y} --group batch": (models.Mixed(np.ones(6), {"batch": F.batch}), HALVES),
    f"{Y} --group batch --group site --formula '~ x'": (
        models.Mixed(LINE, {"batch": F.batch, "site": F.site}),
        HALVES,
    ),
    f"{Y} --family expon --fix loc=0": (models.Family(stats.expon, loc=0), HALVES),
    "--columns y x --exact": (models.MultivariateNormal(), F[["y", "x"]]),
    "--columns y x k --exact --triangle upper --counts n": (
        models.MultivariateNormal("upper"),
        F.loc[F.index.repeat(F.n), ["y", "x", "k"]],
    ),
    "--model binomial --column k --trials n": (models.Binomial(24), 12),
    "--model binomial --column alive --counts n": (models.Binomial(24), 14),
    "--model binomial --column site --levels south north": (models.Binomial(6), 3),
    "--model poisson --column k --exposure x": (models.Poisson(21), 12),
    "--model poisson --column k --counts n": (models.Poisson(24), F.k @ F.n),
    "--model categorical --column grade --counts n": (models.Categorical(), [10, 9, 5]),
    "--model categorical --counts k --kind ordered": (models.Categorical("ordered"), F.k),
    "--model binary --formula 'k ~ x' --trials n --link probit": (
        models.Binary(LINE, "probit", F.n),
        F.k,
    ),
    "--model ordinal --formula 'grade ~ x' --levels poor fair good --counts n": (
        models.Ordinal(F.x.repeat(F.n)),
        GRADES.repeat(F.n),
    ),
}


@pytest.mark.parametrize("options", CASES)
@pytest.mark.filterwarnings("ignore::randset.ConvergenceWarning")
def test_fit_gives_the_librarys_answer(command, options):
    found = command.json(f"fit data.csv {options} --draws 200 --seed 3 --level 0.8", FILE)
    sets = rs.sample(*CASES[options], draws=200, rng=3)
    for name, parameter in zip(sets.names, found["parameters"].values(), strict=True):
        assert list(map(float, parameter["interval"])) == pytest.approx(sets.interval(name, 0.8))


#: The options of both commands, those of `fit`, those of `study`, and the truth.
EVERY_MODEL = {
    "LocationScale": ("--resolution 0.5", "--column y", "--n 4 6 --rule uniform", "mu=0 sigma=1"),
    "Location": ("--scale 1 --exact", "--column y", "--n 4 --level 0.8 0.9", "mu=0"),
    "Linear": ("--formula 'y ~ x' --exact", "", "--design data.csv", "Intercept=0 x=1 sigma=1"),
    "Mixed": (
        "--group batch --resolution 0.5",
        "--column y",
        "--design data.csv",
        "mu=0 sigma_batch=1 sigma=1",
    ),
    "Family": ("--family expon --fix loc=0 --resolution 0.5", "--column y", "--n 4", "scale=2"),
    "MultivariateNormal": (
        "--model multivariate --exact",
        "--columns y x",
        "--n 5",
        "mu0=0 mu1=1 cov0_0=1 cov0_1=0.5 cov1_1=2",
    ),
    "Binomial": ("--model binomial", "--column alive", "--n 10", "p=0.3"),
    "Poisson": ("--model poisson --exposure 3", "--column k", "--n 1", "rate=2"),
    "PoissonRegression": (
        "--model poisson --formula 'k ~ x' --exposure n",
        "",
        "--design data.csv",
        "Intercept=-1 x=0.3",
    ),
    "Nonlinear": (
        "--formula 'y ~ a * x**b' --start a=1 b=1 --exact",
        "",
        "--design data.csv",
        "a=1 b=1 sigma=0.2",
    ),
    "Categorical": ("--model categorical", "--column site", "--n 10", "p0=0.3 p1=0.7"),
    "Binary": (
        "--model binary --formula 'k ~ x' --trials n",
        "",
        "--design data.csv",
        "Intercept=-1 x=0.3",
    ),
    "Ordinal": (
        "--model ordinal --formula 'grade ~ x'",
        "--levels poor fair good",
        "--design data.csv",
        "x=0.1 cut0=0 cut1=1",
    ),
}


# Curves have no parameters, and are tested in tests/curves.
@pytest.mark.parametrize("name", sorted(set(models.__all__) - {"Model", "Nonparametric"}))
def test_every_model_is_fitted_asked_and_studied_or_says_why_not(command, name):
    if name not in EVERY_MODEL:
        for line in ("fit data.csv --column y", "study --truth mu=0 --n 5"):
            status, _, errors = command.run(f"{line} --exact --model {name}", FILE)
            assert (status, "Python functions" in errors, name in errors) == (2, True, True)
        return
    both, fitting, studying, truth = EVERY_MODEL[name]
    names = [assignment.partition("=")[0] for assignment in truth.split()]
    shared = f"{both} --draws 100 --seed 1 --workers 1"
    found = command.json(f"fit data.csv {shared} {fitting} --save sets.rset", FILE)
    assert (found["model"].partition(":")[0], list(found["parameters"])) == (name, names)
    assert command.json("ask sets.rset")["parameters"] == found["parameters"]
    text = command.text(f"study {shared} {studying} --truth {truth} --replicates 4")
    table = pd.read_csv(io.StringIO(text))
    assert set(table["parameter"]) == set(names)
    assert table["coverage"].between(0, 1).all()


def test_study_gives_the_librarys_table(command):
    line = "study --truth mu=0 sigma=1 --n 5 --resolution 1 --replicates 8 --draws 100 --seed 2"
    assert command.text(f"{line} --workers 1 --output study.csv") == ""
    expected = rs.coverage_study(
        PLAIN, {"mu": 0, "sigma": 1}, 5, 1.0, replicates=8, draws=100, rng=2, workers=1
    )
    assert pd.read_csv("study.csv")["length"].tolist() == pytest.approx(expected["length"].tolist())


def test_a_scale_for_each_label(command):
    found = command.json(f"fit data.csv {Y} --scale-by site --draws 200 --seed 1", FILE)
    assert "mu, sigma_north, sigma_south" in found["model"]
    study = "study --design data.csv --scale-by site --resolution 1 --replicates 2 --draws 50"
    assert "sigma_south" in command.text(f"{study} --truth mu=0 sigma_north=1 sigma_south=2")


def test_a_non_linear_formula(command):
    curve = "--formula 'rate ~ Vm * conc / (K + conc)' --start Vm=200 K=0.1 --resolution 1"
    found = command.json(f"fit puromycin.csv {curve} --limits K=0: --assert 'K < 0.2' --draws 200")
    assert found["model"].startswith("Nonlinear: Vm, K, sigma")
    study = f"study --design puromycin.csv {curve} --replicates 2 --draws 50 --workers 1"
    assert "Vm" in command.text(f"{study} --truth Vm=200 K=0.06 sigma=10")
    status, _, errors = command.run("fit puromycin.csv --model nonlinear --column rate --exact")
    assert status and "--start" in errors
