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


@pytest.mark.parametrize(
    "options",
    [
        "--truth mu=0 sigma=1 --n 4 6 --resolution 1 --rule uniform max_dispersion",
        "--truth mu=0 --scale 1 --n 4 --exact --level 0.8 0.9",
        "--truth scale=2 --family expon --fix loc=0 --n 4 --resolution 1",
        "--truth p=0.3 --model binomial --n 10",
        "--truth rate=2 --model poisson --exposure 3 --n 1",
        "--truth p0=0.3 p1=0.7 --model categorical --n 10",
        "--truth Intercept=0 x=1 sigma=1 --design data.csv --formula 'y ~ x' --resolution 1",
        "--truth Intercept=-1 x=0.3 --design data.csv --formula '~ x' --model binary --trials n",
        "--truth x=0.1 cut0=0 cut1=1 --design data.csv --formula '~ x' --model ordinal",
        "--truth mu=0 sigma_batch=1 sigma=1 --design data.csv --group batch --resolution 1",
    ],
)
def test_every_model_can_be_studied(command, options):
    line = f"study {options} --replicates 4 --draws 100 --seed 1 --workers 1"
    table = pd.read_csv(io.StringIO(command.text(line, FILE)))
    assert set(table["parameter"]) == {x.split("=")[0] for x in options.split(" --")[0].split()[1:]}
    assert table["coverage"].between(0, 1).all()


def test_study_gives_the_librarys_table(command):
    line = "study --truth mu=0 sigma=1 --n 5 --resolution 1 --replicates 8 --draws 100 --seed 2"
    assert command.text(f"{line} --workers 1 --output study.csv") == ""
    expected = rs.coverage_study(
        PLAIN, {"mu": 0, "sigma": 1}, 5, 1.0, replicates=8, draws=100, rng=2, workers=1
    )
    assert pd.read_csv("study.csv")["length"].tolist() == pytest.approx(expected["length"].tolist())
