"""What numpy, scipy, pandas, formulaic, shapely and joblib really do with what we give them."""

import os

import joblib
import numpy as np
import pandas as pd
import pytest
import shapely
from scipy import stats

import randset as rs
from randset.models import Family, Linear, Location, Mixed


@pytest.mark.parametrize(
    ("data", "method"), [(rs.exact([0.0]), "auto"), (rs.rounded([0.0], 1e-3), "rejection")]
)
def test_a_prediction_may_share_its_seed_with_the_sets(data, method):
    sets = rs.sample(Location(), data, rng=1, method=method)
    ends = Location().predict(sets, rng=1).outer_interval("y")
    assert np.allclose(list(ends), stats.norm(0, 2**0.5).interval(0.95), atol=0.2)  # five errors


def test_censored_data_are_refused_where_the_order_of_rows_matters():
    data = stats.CensoredData.right_censored([9.0, 1, 2, 3], [True, False, False, False])
    for model in (
        Linear([[1, 0], [1, 1], [1, 2], [1, 3]]),
        Location(scale=[1, 2, 3, 4]),
        Mixed(np.ones(4), groups={"lab": list("aabb")}),
    ):
        with pytest.raises(ValueError, match="sorts its values"):
            rs.sample(model, data)
        assert model.checked(stats.CensoredData([4, 1, 2, 3])).lower.tolist() == [4, 1, 2, 3]
    assert len(Location().checked(data)) == 4


FRAME = pd.DataFrame(
    {
        "a": np.array([10, 100, 120], np.int8),
        "b": np.array([3, 4, 5], np.int8),
        "year": [2000, 2010, 2020],
        "flag": [True, False, True],
        "site": pd.array(["p", "q", "p"], dtype="string"),
        "day": pd.to_datetime(["2020", "2021", "2022"]),
    }
)


@pytest.mark.parametrize(
    ("formula", "column"),
    [
        ("I(a**2)", [100, 10_000, 14_400]),
        ("a:b", [30, 400, 600]),
        ("log(a)", np.log([10, 100, 120])),
        ("I(year**6)", [2000.0**6, 2010.0**6, 2020.0**6]),
        ("I(flag + flag)", [2, 0, 2]),
        ("C(b) + I(b**4)", [81, 256, 625]),
        ("site", [0, 1, 0]),
    ],
)
def test_a_formula_does_not_depend_on_how_columns_are_stored(formula, column):
    model = Linear.from_formula(f"~ {formula}", FRAME)
    assert np.allclose(model.X[:, -1], column, rtol=1e-14)
    assert np.array_equal(model._new_rows(FRAME), model.X)


def test_whole_levels_keep_their_names_and_dates_are_refused():
    assert Linear.from_formula("~ C(b)", FRAME).columns[1:] == ("C(b)[T.4]", "C(b)[T.5]")
    with pytest.raises(TypeError, match=r"'day'.*dates"):
        Linear.from_formula("~ day", FRAME)


def test_a_row_of_a_frame_goes_by_its_labels():
    assert Linear(FRAME[["a", "b"]])._new_rows(pd.Series({"b": 1, "a": 2})).tolist() == [[2, 1]]
    model = Linear.from_formula("~ a + site + C(b)", FRAME)
    assert np.array_equal(model._new_rows(FRAME.iloc[1]), model.X[[1]])


@pytest.mark.parametrize("fixed", [{}, {"n": 2.5}])
def test_a_whole_shape_must_be_fixed_at_a_whole_number(fixed):
    with pytest.raises(ValueError, match="whole numbers"):
        Family(stats.irwinhall, loc=0, **fixed)
    assert Family(stats.erlang, a=2, loc=0).names == ("scale",)


def test_a_region_with_heights_is_refused():
    square = shapely.box(0, 0, 1, 1)
    with pytest.raises(ValueError, match="third coordinate"):
        rs.RandomSet.from_shapely([square]).masses(shapely.force_3d(square, 5))


def test_a_study_keeps_to_the_configured_number_of_jobs():
    rival = {"process": lambda data: (0, os.getpid())}
    with joblib.parallel_config(n_jobs=1):
        table = rs.coverage_study(
            Location(), {"mu": 0}, 3, 1, "outer", 2, rng=1, draws=50, competitors=rival
        )
    assert table["length"].iloc[-1] == os.getpid()
