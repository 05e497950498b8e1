"""Labelled inputs go by their labels, and never silently by position."""

import pickle

import numpy as np
import pandas as pd
import pytest

import randset as rs

MODEL = rs.models.LocationScale()
LABELLED = {
    "dict": dict,
    "series": pd.Series,
    "frame": lambda point: pd.DataFrame([point]),
}


@pytest.fixture(scope="module")
def sets():
    return rs.sample(MODEL, rs.rounded([1, 2, 2, 3], 1), 1000, rng=1)


@pytest.mark.parametrize("form", LABELLED.values(), ids=LABELLED)
def test_points(sets, form):
    for ask in (sets.contour, sets.commonality, rs.density(MODEL, [1, 2, 2.5, 3]).pdf):
        assert ask(form({"sigma": 0.7, "other": 5, "mu": 2})) == ask([2, 0.7]) != ask([0.7, 2])
        with pytest.raises(ValueError, match="must have the keys"):
            ask(form({"sigma": 0.7, "mean": 2}))


def test_other_labels_go_by_position(sets):
    assert sets.contour(pd.DataFrame({"a": [2], "b": [0.7]})) == sets.contour([2, 0.7])
    mu = sets.project("mu")
    for points in (pd.Series([2, 3], index=[7, 5]), {"mu": [2, 3]}, pd.DataFrame({"mu": [2, 3]})):
        assert mu.contour(points).tolist() == mu.contour([2, 3]).tolist()


def test_matrices(sets):
    image = sets.linear_map(
        pd.DataFrame({"sigma": [2, 0], "mu": [1, 1]}), ["a", "b"], pd.Series({"b": 0, "a": 5})
    )
    np.testing.assert_allclose(image.bounds("a"), sets.bounds("mu + 2*sigma + 5"))
    side = rs.RandomSet.from_halfspaces(pd.DataFrame({"y": [1], "x": [0]}), [3], names=["x", "y"])
    assert side.masses("y <= 3").belief == 1


def test_a_table_of_members():
    table = pd.DataFrame({"b": [True, False], "a": [True, True]})
    m = rs.MassFunction.from_membership(table, [0.25, 0.75], ["a", "b"])
    assert m.to_dict() == {("a",): 0.75, ("a", "b"): 0.25}
    with pytest.raises(ValueError, match="must have the keys"):
        rs.MassFunction.from_membership(table.assign(c=True), [0.25, 0.75], ["a", "b"])
    unlabelled = pd.DataFrame([[True, False]])
    assert rs.MassFunction.from_membership(unlabelled, [1], [1, 2]).to_dict() == {(1,): 1}


def test_a_categorical_holds_observations():
    seen = pd.Series(pd.Categorical([2, 1, 2, 2], categories=[2, 1, 0]))
    assert rs.models.Categorical().totals(seen).tolist() == [3, 1, 0]
    with pytest.raises(ValueError, match="missing in row 1"):
        rs.models.Categorical().totals(pd.Categorical(["a", None, "b"]))


@pytest.mark.parametrize(
    ("model", "truth", "resolution"),
    [(MODEL, {"sigma": 0.5, "mu": 20}, 1), (rs.models.Categorical(), {"p1": 0.2, "p0": 0.8}, None)],
)
def test_a_series_is_a_truth(model, truth, resolution):
    tables = [
        rs.coverage_study(model, form(truth), 5, resolution, replicates=2, rng=1, workers=1)
        for form in (dict, pd.Series)
    ]
    pd.testing.assert_frame_equal(*tables)


def test_a_dict_is_a_new_row():
    frame = pd.DataFrame({"x": [1, 2, 3, 4, 5], "site": list("aabba")})
    model = rs.models.Linear.from_formula("~ x + site", frame)
    fit = rs.sample(model, rs.rounded([1, 2, 4, 4, 6], 1), 400, rng=1)
    rows = ({"site": "b", "x": 3}, {"site": ["b"], "x": [3]}, frame.iloc[[2]])
    assert len({model.predict(fit, row, rng=1).interval("y") for row in rows}) == 1


def test_one_end_serves_all_rows():
    assert rs.Intervals(pd.Series([1, 2]), np.inf).upper.tolist() == [np.inf, np.inf]


def test_a_name_is_no_index(sets):
    with pytest.raises(TypeError, match="project"):
        sets["mu"]


def test_a_contour_keeps_its_errors_between_processes(sets):
    found = sets.contour([[2, 0.7], [2, 1]])
    sent = pickle.loads(pickle.dumps(found))
    assert (sent.tolist(), sent.se.tolist()) == (found.tolist(), found.se.tolist())
