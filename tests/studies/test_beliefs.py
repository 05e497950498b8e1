"""Belief studies: consonant beliefs are valid, and plain ones fail where theory says they must."""

import numpy as np
import pytest
import shapely
from pandas.testing import assert_frame_equal
from scipy import stats

import randset as rs
from randset.models import Binomial, Linear, Location, LocationScale, Poisson
from tests.support import FALSE_ALARM, Z

PAIR = Linear(np.eye(2), scale=1)
LINE = Linear(np.column_stack([np.ones(6), np.arange(6)]))
NORMAL = {"mu": 0.3, "sigma": 1}
#: A model, truth, n, resolution and false assertion, and whether plain beliefs in it are valid.
BATTERY = {
    "not close to": (Location(), {"mu": 0}, 1, None, "abs(mu) > 0.05", False),
    "one-sided": (Location(), {"mu": 0}, 3, None, "mu > 0", True),
    "outside a disc": (PAIR, {"b0": 0, "b1": 0}, 2, None, "b0**2 + b1**2 > 0.1", False),
    "a count": (Binomial(12), {"p": 0.3}, 1, None, "p > 0.3", True),
    "a rate": (Poisson(50), {"rate": 4}, 1, None, "rate < 3.95 or rate > 4.05", False),
    "rounded": (LocationScale(), NORMAL, 5, 0.2, "abs(mu - 0.3) + abs(sigma - 1) > 0.1", False),
    "a ratio": (LocationScale(), NORMAL, 4, None, "abs(mu / sigma - 0.3) > 0.05", False),
    "a line": (LINE, {"b0": 0, "b1": 0, "sigma": 1}, 6, None, "abs(b0 * b1) > 0.001", False),
}


@pytest.mark.parametrize("replicates", [60, pytest.param(600, marks=pytest.mark.long)])
@pytest.mark.parametrize("case", BATTERY)
def test_validity(case, replicates):
    *settings, is_plain_valid = BATTERY[case]
    study = rs.belief_study(*settings, replicates, rng=1, workers=1, draws=500)
    plain, consonant = study["p_value"]
    assert not study["holds"].any()
    assert consonant > FALSE_ALARM
    assert (plain > FALSE_ALARM) == is_plain_valid


def test_power_is_the_z_tests():
    truths = [{"mu": 0}, {"mu": 1.5}]
    study = rs.belief_study(Location(), truths, 1, None, "mu > 0", 200, 1, 1, level=0.9, draws=400)
    assert study["holds"].tolist() == [False, False, True, True]
    for row, tail in zip(study[study["holds"]].itertuples(), (0.1, 0.05), strict=True):
        assert abs(row.power - stats.norm.sf(stats.norm.isf(tail) - 1.5)) < Z * row.power_se
    assert len(study.beliefs) == 800


def test_rules_and_competitors_see_the_same_data():
    competitors = {
        "number": lambda data: stats.norm.cdf(data.lower[0] + 0.5),
        "sets": lambda data: rs.RandomSet.from_intervals([[-1, 1]], name="mu"),
        "refusing": lambda data: (0.7, 0.2),
    }
    options = {"methods": "plain", "rules": "midpoint", "competitors": competitors}
    with pytest.warns(UserWarning, match="not a belief and a plausibility"):
        study = rs.belief_study(Location(), {"mu": 0}, 1, 1.0, "mu > 0", 5, 1, 1, **options)
    laws = study.beliefs.set_index("method")
    assert np.allclose(laws.loc["midpoint", "belief"], laws.loc["number", "belief"], atol=Z / 60)
    assert (laws.loc["midpoint", "dont_know"] == 0).all()
    assert (laws.loc["plain", "dont_know"] > 0).all()
    assert (laws.loc["sets", "dont_know"] == 1).all()


def test_a_checkpoint_resumes_and_is_not_another_kinds(tmp_path):
    def study(replicates, **options):
        box = shapely.box(-1, -1, 1, 1)
        truth = {"b0": 0, "b1": 0}
        return rs.belief_study(PAIR, truth, 2, None, box, replicates, 1, 1, draws=100, **options)

    path = tmp_path / "study.jsonl"
    study(2, checkpoint=path)
    assert_frame_equal(study(4, checkpoint=path).beliefs, study(4).beliefs)
    with pytest.raises(ValueError, match="not a checkpoint of a coverage study"):
        rs.coverage_study(Location(), {"mu": 0}, 1, None, checkpoint=path)


def test_a_wrong_model_makes_even_consonant_beliefs_invalid():
    options = {"data_from": LocationScale(), "methods": "consonant", "draws": 200}
    study = rs.belief_study(
        Location(), {"mu": 0, "sigma": 9}, 2, None, "mu != 0", 60, 1, 1, **options
    )
    assert not study["valid"].any()


def test_refusals():
    for options, message in [
        ({"assertions": "nu > 0"}, "nu"),
        ({"assertions": []}, "assertions"),
        ({"assertions": "mu > 0", "methods": "uniform"}, "rules="),
    ]:
        with pytest.raises(ValueError, match=message):
            rs.belief_study(Location(), {"mu": 0}, 1, None, **options)
