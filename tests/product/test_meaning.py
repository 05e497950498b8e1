"""Input is read as it was meant, or refused with the cause and the way forward."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import randset as rs
from randset.models import Binary, Binomial, Family, Linear, Location, LocationScale, Mixed, Ordinal
from tests.support import ROOT

CARS = pd.read_csv(ROOT / "examples" / "data" / "cars.csv")
CARS = CARS.assign(
    far=CARS.dist > 40, grade=CARS.dist // 45 + 1, site=np.resize(list("abcde"), 50), n=130
)
SHUFFLED = CARS.sample(frac=1, random_state=1)
DIST = rs.rounded(CARS.dist, 1)


def fit(model, data):
    return rs.sample(model, data, 40, rng=1, workers=1)


@pytest.fixture(autouse=True)
def few_draws(recwarn):
    """Forty draws need not have converged."""


@pytest.mark.parametrize(
    ("kind", "formula", "options", "data"),
    [
        (Linear, "dist ~ speed", {}, DIST),
        (Linear, "dist ~ speed", {}, pd.cut(CARS.dist, range(0, 130, 10))),
        (Linear, "dist ~ speed", {"log": True}, DIST),
        (Linear, "log(dist) ~ speed", {"log": True}, DIST),
        (Linear, "log(dist) ~ speed", {}, rs.exact(np.log(CARS.dist))),
        (Linear, "I(dist * 0.3048) ~ speed", {}, rs.rounded(CARS.dist * 0.3048, 0.3048)),
        (Linear, "Surv(dist, far) ~ speed", {}, rs.survival(CARS.dist, CARS.far)),
        (Linear, "far + dist ~ speed", {}, DIST),
        (Binary, "far ~ speed", {}, CARS.far.astype(int)),
        (Binary, "I(dist > 40) ~ speed", {}, CARS.far),
        (Binary, "dist ~ speed", {"trials": CARS.n}, CARS.dist),
        (Binary, "I(dist / n) ~ speed", {"trials": CARS.n}, CARS.dist),
        (Ordinal, "grade ~ speed", {}, CARS.grade - 1),
        (Ordinal, "site ~ speed", {}, pd.Categorical(CARS.site, ordered=True)),
    ],
)
def test_data_that_agree_with_the_left_side_give_the_fit_without_it(kind, formula, options, data):
    named, bare = (kind.from_formula(text, CARS, **options) for text in (formula, "~ speed"))
    assert np.array_equal(fit(named, data).bounds("speed"), fit(bare, data).bounds("speed"))


@pytest.mark.parametrize(
    ("kind", "formula", "options", "data", "message"),
    [
        (Linear, "log(dist) ~ speed", {}, DIST, "log=True"),
        (Linear, "np.log10(dist) ~ speed", {}, DIST, "log=True"),
        (Linear, "log(dist) ~ speed", {"log": True}, rs.exact(np.log(CARS.dist)), "left side"),
        (Linear, "np.sqrt(dist) ~ speed", {}, DIST, "left side"),
        (Linear, "nosuch ~ speed", {}, DIST, "'nosuch', but the columns"),
        (Linear, "1 ~ speed", {}, DIST, "a column left of"),
        (Linear, "speed ~ 1", {}, DIST, "speed, is 4 in row 0, but the data there are 1.5 to 2.5"),
        (Linear, "dist ~ speed", {}, rs.rounded(SHUFFLED.dist.to_numpy(), 1), "frame's order"),
        (Mixed, "log(dist) ~ speed", {"groups": "site"}, DIST, "left side"),
        (Binary, "far ~ speed", {}, ~CARS.far, "left side"),
        (Binary, "dist ~ speed", {"trials": 130}, 130 - CARS.dist, "left side"),
        (Ordinal, "grade ~ speed", {}, SHUFFLED.grade.to_numpy() - 1, "left side"),
        (Linear, "dist ~ speed + (1|site)", {}, DIST, "groups="),
        (Mixed, "dist ~ (speed || site)", {"groups": "site"}, DIST, "no random slopes"),
        (Mixed, "~ speed", {"groups": ["site", "1|site"]}, DIST, "no random slopes"),
        (Linear, "dist ~ factor(site)", {}, DIST, r"write C\("),
    ],
)
def test_a_formula_that_means_something_else_is_refused(kind, formula, options, data, message):
    with pytest.raises(ValueError, match=message):
        fit(kind.from_formula(formula, CARS, **options), data)


def test_a_density_checks_the_left_side_and_a_study_does_not():
    model = Linear.from_formula("dist ~ 1", CARS)
    with pytest.raises(ValueError, match="left side"):
        rs.density(model, CARS.speed)
    truth = {"Intercept": 0, "sigma": 1}
    assert not rs.coverage_study(model, truth, 50, 1, replicates=2, rng=1, workers=1).failed.any()


def test_a_level_for_every_row_is_not_a_random_slope():
    frame = pd.DataFrame({"Subject": np.repeat(list("ABC"), 4), "Days": np.tile(range(4), 3)})
    with pytest.raises(ValueError, match="not a random slope in Days"):
        Mixed.from_formula("~ Days", frame, groups=["Subject", "Subject:Days"])
    with pytest.warns(UserWarning, match="not a random slope in Days"):
        Mixed.from_formula("~ Days", pd.concat([frame, frame]), groups=["Days:Subject"])
    assert Mixed.from_formula("~ 1", frame, groups=["Subject:Days"], scale=0.5)


@pytest.mark.parametrize(
    "call",
    [
        lambda: fit(Linear.from_formula("~ speed", SHUFFLED), DIST),
        lambda: fit(Linear(SHUFFLED[["n", "speed"]]), rs.exact(CARS.dist)),
        lambda: fit(Linear(SHUFFLED.speed), pd.cut(CARS.dist, 5)),
        lambda: fit(Linear(CARS[:25].speed), DIST[25:]),
        lambda: fit(Location(scale=SHUFFLED.speed), DIST),
        lambda: fit(Mixed(np.ones(50), SHUFFLED[["site"]]), DIST),
        lambda: fit(Binary(SHUFFLED.speed), CARS.far),
        lambda: fit(Ordinal(SHUFFLED.speed), CARS.grade),
        lambda: fit(Binomial(SHUFFLED.n), CARS.dist),
        lambda: Linear(CARS.speed, scale=SHUFFLED.speed),
        lambda: Mixed(CARS.speed, {"site": SHUFFLED.site}),
        lambda: Binary(CARS.speed, trials=SHUFFLED.n),
        lambda: rs.Intervals(CARS.dist, SHUFFLED.dist + 200),
        lambda: rs.rounded(CARS.dist, 1, counts=SHUFFLED.speed),
        lambda: rs.rounded(CARS.dist, SHUFFLED.speed),
        lambda: rs.exact(CARS.dist, SHUFFLED.speed),
        lambda: rs.survival(CARS.dist, SHUFFLED.far),
        lambda: DIST[SHUFFLED.far],
    ],
)
def test_indexes_that_disagree_are_refused(call):
    with pytest.raises(ValueError, match=r"indexes of .* differ.*to_numpy"):
        call()


@pytest.mark.parametrize("convert", [int, float, Decimal])
def test_numbers_held_as_objects_are_a_quantity(convert):
    frame = CARS.assign(speed=pd.Series(map(convert, CARS.speed), dtype=object))
    model = Linear.from_formula("~ speed", frame)
    assert np.array_equal(model.X, Linear.from_formula("~ speed", CARS).X)


def test_numbers_held_as_text_are_neither_taken_nor_dropped():
    frame = CARS.astype({"speed": str})
    with pytest.raises(ValueError, match=r"numbers as text.*C\(speed\)"):
        Linear.from_formula("~ speed", frame)
    with pytest.raises(ValueError, match="and 'n/a'"):
        Linear.from_formula("~ speed", frame.replace("25", "n/a"))
    assert len(Linear.from_formula("~ C(speed)", frame).columns) == 19


def test_names_do_not_depend_on_the_formulas_spaces():
    model = Linear.from_formula("~ log( speed ) + I(speed**2) + speed : far", CARS)
    assert model.columns[1:] == ("log(speed)", "I(speed ** 2)", "speed:far")


def test_descriptions_are_equal_where_the_parameters_mean_the_same():
    def centred(frame):
        return Linear.from_formula("~ center(speed) + poly(dist, 2)", frame)

    kinds = [
        [LocationScale(), LocationScale(stats.norm()), Location(scale=3), Linear(CARS.speed)],
        [LocationScale(log=True)],
        [LocationScale(stats.t(4)), LocationScale(stats.t(df=4.0, loc=0))],
        [LocationScale(stats.t(5))],
        [LocationScale(stats.norm(0, 2))],
        [centred(CARS), centred(SHUFFLED)],
        [centred(CARS[:20])],
        [Binary(CARS.speed), Binary([[1.0]], trials=9)],
        [Binary(CARS.speed, "probit")],
        [Ordinal(CARS.speed)],
        [Mixed(CARS.speed, CARS[["site"]])],
        [Family(stats.weibull_min, loc=0)],
        [Family(stats.weibull_min, loc=1)],
        [Family(stats.fisk, loc=0)],
    ]
    texts = [{model.description for model in models} for models in kinds]
    assert [len(some) for some in texts] == [1] * len(kinds) == [1] * len(set.union(*texts))


def test_intervals_are_sliced_and_joined():
    data = rs.Intervals([0, 1, 2, 3], [1, 1, np.inf, 5], [1, 2, 3, 4], widths=[5, 6, 7, 8])
    joined = rs.Intervals.concatenate([data[0], data[1:3], data[data.counts > 3]])
    for name in ("lower", "upper", "counts", "widths"):
        assert np.array_equal(getattr(joined, name), getattr(data, name))
        assert np.array_equal(getattr(data[[3, 0]], name), getattr(data, name)[[3, 0]])
    assert rs.Intervals.concatenate([DIST[:7], DIST[7:]]).index.equals(CARS.index)
    with pytest.raises(ValueError, match="no row"):
        data[9:]
    with pytest.raises(TypeError, match="positions"):
        data["lower"]
    with pytest.raises(TypeError, match="concatenate"):
        np.concatenate([data, data])


def test_counted_lifetimes_are_the_lifetimes_written_out():
    model = LocationScale("gumbel_l", log=True)
    counted = rs.survival([3, 5, 9], [1, 1, 0], counts=[2, 1, 3])
    written = rs.survival([3, 3, 5, 9, 9, 9], [1, 1, 1, 0, 0, 0])
    one, other = (rs.density(model, data).pdf([[2, 1], [3, 2]]) for data in (counted, written))
    assert one[0] / one[1] == pytest.approx(other[0] / other[1])


@pytest.mark.parametrize("mode", ["nearest", "down"])
@pytest.mark.parametrize("per_row", [False, True])
@pytest.mark.parametrize(("digits", "step"), [(5, 0.00394), (17, 0.00394), (3, 0.004), (4, 0.004)])
def test_readings_in_other_units_share_their_edges(digits, step, per_row, mode):
    readings = (np.array([10.3, 10.1, 10.2, 10.1, 10.4, 10.9]) / 25.4).round(digits)
    data = rs.rounded(readings, np.full(6, step) if per_row else step, mode)
    cells = np.unique(np.c_[data.lower, data.upper], axis=0)
    assert len(cells) == 5 and (cells[1:, 0] >= cells[:-1, 1]).all()
    assert np.allclose(data.upper - data.lower, step, rtol=0.3)
    assert np.allclose(rs.rounded(np.tile(readings, 300), step, mode).lower[:6], data.lower, 1e-12)


def test_a_sliver_does_not_put_sigma_at_zero():
    inches = rs.rounded([0.39764] * 3 + [0.40157] * 5, 0.00394)
    millimetres = rs.rounded([10.1] * 3 + [10.2] * 5, 0.1)
    found, wanted = (
        rs.sample(LocationScale(), data, 4000, rng=1).outer_interval("sigma")
        for data in (inches, millimetres)
    )
    assert abs(found[1] * 25.4 - wanted[1]) < 6 * wanted.se[1]


def test_cells_that_overlap_widely_stay_as_they_are():
    assert rs.rounded([0, 0.8, 1.79], 1).lower == pytest.approx([-0.5, 0.3, 1.29])


@pytest.mark.parametrize(
    ("source", "data", "other", "row"),
    [
        (LocationScale(log=True), DIST, LocationScale(), None),
        (LocationScale("logistic"), DIST, LocationScale(), None),
        (LocationScale(stats.t(4)), DIST, LocationScale(stats.t(9)), None),
        (Binary(CARS.speed, "probit"), CARS.far, Binary(CARS.speed), [9]),
        (Ordinal(CARS.speed), CARS.grade - 1, Binary(CARS.speed), [9]),
        (Mixed(CARS.speed, CARS[["site"]]), DIST, Linear(CARS.speed), [9]),
        (Family(stats.expon, loc=0), DIST, Family(stats.rayleigh, loc=0), None),
    ],
)
def test_another_models_sets_are_refused(source, data, other, row, tmp_path):
    sets = fit(source, data)
    sets.save(tmp_path / "sets.rset")
    assert source.description in repr(sets)
    kept = [rs.load(tmp_path / "sets.rset"), sets[:20], sets.resample(9, rng=1), sets.discount(0.1)]
    for derived in [sets, sets.condition(f"{sets.names[0]} < 1e9"), *kept]:
        with pytest.raises(ValueError, match="another model"):
            other.predict(derived, row)
    assert source.predict(sets, row, rng=1).model is None


def test_sets_serve_any_model_in_which_they_mean_the_same():
    sets = fit(LocationScale(), DIST)
    assert Location(stats.norm(), scale=2).predict(sets, rng=1).names == ("y",)
    own = rs.RandomSet.from_intervals([[0, 1]], name="mu")
    assert Location("cauchy").predict(own, rng=1).names == ("y",)
    converted = fit(LocationScale(log=True), DIST).map(mu="mu + 1", sigma="sigma")
    assert LocationScale().predict(converted, rng=1).names == ("y",)
