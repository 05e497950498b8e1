"""Batches of one non-linear regression, pooled and saved."""

import numpy as np
import pytest

import randset as rs
from randset.models import Nonlinear
from tests.evidence.sources import assert_close, largest_cdf_gap

DOSES = np.array([0.02, 0.06, 0.11, 0.22, 0.56, 1.1])
RATES = np.array([[76, 97, 123, 159, 191, 207], [47, 107, 139, 152, 201, 200]])
START = {"Vm": 200, "K": 0.1}


def fitted(mean, rates, **options):
    doses = np.resize(DOSES, np.size(rates))
    model = Nonlinear(mean, {"x": doses}, START, limits={"K": (0, 1)}, **options)
    return rs.sample(model, rs.rounded(np.ravel(rates), 1), 1000, rng=1)


def by_function(frame, Vm, K):
    return Vm * frame["x"] / (K + frame["x"])


@pytest.mark.parametrize("options", [{}, {"scale": 10, "error": "logistic"}])
def test_saved_batches_give_the_fit_of_the_whole(options, tmp_path):
    first, second = (fitted("Vm * x / (K + x)", rates, **options) for rates in RATES)
    first.save(tmp_path / "first.rset", evidence=True)
    merged = rs.combine(rs.load(tmp_path / "first.rset"), second)
    stacked = rs.combine(fitted(by_function, RATES[0], **options), second)
    whole = fitted("Vm * x / (K + x)", RATES, **options)
    assert largest_cdf_gap(merged, whole) < 1 and largest_cdf_gap(stacked, whole) < 1
    assert_close(merged.weight_of_conflict, stacked.weight_of_conflict)


def test_a_scale_for_each_group_keeps_its_name(tmp_path):
    sets = fitted("Vm * x / (K + x)", RATES, scale_by=["b"] * 6 + ["a"] * 6)
    sets.save(tmp_path / "sets.rset", evidence=True)
    point = {"Vm": 212, "K": 0.064, "sigma_a": 6, "sigma_b": 14}
    assert_close(rs.load(tmp_path / "sets.rset").contour(point), sets.contour(point))


def test_a_function_cannot_be_saved(tmp_path):
    with pytest.raises(ValueError, match="a file holds no functions"):
        fitted(by_function, RATES[0]).save(tmp_path / "sets.rset", evidence=True)
