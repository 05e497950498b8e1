"""Evidence in files, and the command that pools them."""

import zipfile

import numpy as np
import pytest
from scipy import stats

import randset as rs
from randset import models
from tests.evidence.sources import NORMAL, cases, largest_cdf_gap, readings, sampled

#: One of each kind of record.
KINDS = "a scale each", "a scipy law", "binary", "ordinal", "poisson regression", "a condition"


@pytest.mark.parametrize("case", cases(*KINDS, "binomial", "poisson", "simplex", "flat sets"))
def test_saved_evidence_pools_as_the_original_does(case, tmp_path):
    first, second = sampled(case, 600)
    first.save(tmp_path / "first.rset", evidence=True)
    pooled, again = rs.combine(first, second), rs.combine(rs.load(tmp_path / "first.rset"), second)
    assert again.evidence is not None and largest_cdf_gap(again, pooled) < 1
    pooled.save(tmp_path / "pooled.rset", evidence=True)
    loaded = rs.load(tmp_path / "pooled.rset")
    assert loaded.evidence is not None and loaded.weight_of_conflict == pooled.weight_of_conflict


def test_a_file_holds_no_data_by_default(tmp_path):
    sets, edge = rs.sample(NORMAL, readings(3, 7, 11, 12), 50, rng=1), np.float64(6.5).tobytes()
    for evidence in (False, True):
        sets.save(tmp_path / "sets.rset", evidence=evidence)
        with zipfile.ZipFile(tmp_path / "sets.rset") as archive:
            assert any(edge in archive.read(name) for name in archive.namelist()) == evidence
        assert (rs.load(tmp_path / "sets.rset").evidence is not None) == evidence


def test_evidence_that_cannot_be_saved_leaves_no_file(tmp_path):
    class Own(stats.rv_continuous):
        _pdf, _cdf, _ppf = stats.norm._pdf, stats.norm._cdf, stats.norm._ppf

    own = rs.sample(models.Location(Own(name="norm")()), readings(1, 2), 50, rng=1)
    for sets, message in ((own, "error law"), (own[:], "hold no evidence")):
        with pytest.raises(ValueError, match=message):
            sets.save(tmp_path / "sets.rset", evidence=True)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"linear"', '"unknown"'),
        ('"normal"', '"other"'),
        ('"X"', '"Y"'),
        ('scales", 1', 'scales", 0'),
    ],
)
def test_damaged_evidence_is_refused(old, new, tmp_path):
    rs.sample(NORMAL, readings(3, 7, 11), 50, rng=1).save(tmp_path / "good.rset", evidence=True)
    with (
        zipfile.ZipFile(tmp_path / "good.rset") as good,
        zipfile.ZipFile(tmp_path / "bad", "w") as bad,
    ):
        assert old.encode() in good.read("randset.json")
        for name in good.namelist():
            bad.writestr(name, good.read(name).replace(old.encode(), new.encode()))
    with pytest.raises(ValueError, match="cannot load"):
        rs.load(tmp_path / "bad")
