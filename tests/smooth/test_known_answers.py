"""Several scales on public data, and through the models' own interface."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import randset as rs
from randset.models import Linear, LocationScale
from tests.support import ROOT, assert_same_law, assert_share, shared_csv


def test_michelsons_common_mean():
    """The reference pooled a million sets of each run by Dempster's rule."""
    runs = pd.read_csv(ROOT / "examples/data/michelson.csv")
    sets = rs.sample(LocationScale(scale_by=runs.experiment), rs.rounded(runs.speed, 10), rng=1)
    assert sets.names == ("mu", *(f"sigma_{k}" for k in range(1, 6)))
    known = [[299826.73, 299841.44, 299856.53], [299826.89, 299841.59, 299856.69]]
    for ends, points in zip(sets.bounds("mu").T, known, strict=True):
        for point, share in zip(points, (0.025, 0.5, 0.975), strict=True):
            assert_share(ends <= point, share)
    assert np.ptp(sets.bounds("mu"), axis=1).mean() == pytest.approx(0.155, abs=0.02)


def test_two_instruments_give_the_behrens_fisher_law():
    silver = shared_csv("silver_atomic_weight")
    model = Linear.from_formula("atomic_weight ~ C(instrument)", silver, scale_by="instrument")
    sets = rs.sample(model, rs.rounded(silver.atomic_weight, 1e-7), rng=1)
    first, second = (
        stats.t(len(y) - 1, y.mean(), y.sem()).rvs(20_000, k)
        for k, y in silver.groupby("instrument").atomic_weight
    )
    assert_same_law(sets.bounds(model.names[1]).mean(axis=1), second - first)
    assert sets.interval(model.names[1]) == pytest.approx((-2.619e-5, -8.64e-6), abs=1e-6)


def test_a_prediction_has_its_own_groups_scale():
    rng, labels = np.random.default_rng(0), np.repeat(["fine", "rough"], 200)
    frame = pd.DataFrame({"x": rng.normal(size=400), "lab": labels})
    model = Linear.from_formula("~ x", frame, scale_by="lab")
    truth = {"Intercept": 1, "x": 2, "sigma_fine": 0.1, "sigma_rough": 3}
    sets = rs.sample(model, model.observe(model.simulate(truth, rng=1), 0.01), 1000, 1)
    new = model.predict(sets, pd.DataFrame({"x": [1, 1], "lab": ["rough", "fine"]}), rng=2)
    assert [new.bounds(name).std() for name in new.names] == pytest.approx([3, 0.1], rel=0.3)
    with pytest.raises(ValueError, match="'other', which is not one of"):
        model.predict(sets, {"x": 1}, scale_by="other")


def test_many_readings_under_a_skewed_law():
    model = LocationScale("gumbel_l", scale_by=np.arange(60_000) % 2)
    truth = {"mu": 0, "sigma_0": 1, "sigma_1": 2}
    sets = rs.sample(model, model.observe(model.simulate(truth, rng=1), 0.5), 1000, 1)
    assert sets.masses("abs(mu) < 0.04 and abs(sigma_1 - 2) < 0.07").belief > 0.99


def test_threads_do_not_change_the_result():
    labels = np.arange(240) % 12
    data = rs.rounded(np.random.default_rng(0).normal(size=240).round(3), 0.001)
    one, two = (rs.sample(LocationScale(scale_by=labels), data, 1001, 1, k) for k in (1, 2))
    assert len(one) == 1001
    np.testing.assert_array_equal(one.bounds("mu"), two.bounds("mu"))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: LocationScale(scale_by=list("AAB")), "3 labels, but there are 4 rows"),
        (lambda: LocationScale(scale_by=["A", None, "B", "B"]), "missing in row 1"),
        (lambda: LocationScale(scale_by="lab"), "must be a list of labels"),
        (lambda: LocationScale(scale_by=range(101)), "from 1 to 100"),
        (lambda: LocationScale(scale_by=[1, "1", 2, 2]), "names must all differ"),
        (lambda: Linear(np.ones(4), scale=1, scale_by=list("AABB")), "not both"),
        (lambda: LocationScale(scale_by=list("AABB")), "nothing else keeps sigma_A above 0"),
    ],
)
def test_bad_input_is_named(make, message):
    with pytest.raises((ValueError, TypeError), match=message):
        rs.sample(make(), rs.exact([1, 1, 2, 3]), 100, 1)
