"""RANDSET_VECTOR chooses the kernels, and every path gives the same law."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest
from scipy import stats

import randset as rs
from randset import _native
from tests.support import ROOT

PROGRAM = """
import json, randset as rs
from randset._native import chain
sets = rs.sample(rs.models.LocationScale(), rs.rounded([1, 2, 4, 7], 0.001), 4000, rng=1)
print(json.dumps([rs.vector_paths().in_use, chain.__file__, sets.masses("mu > 5").belief]))
"""


def run_on(path):
    command, env = [sys.executable, "-c", PROGRAM], os.environ | {"RANDSET_VECTOR": path}
    return subprocess.run(command, env=env, cwd=ROOT, capture_output=True, text=True)


@pytest.mark.parametrize("path", ["", *rs.vector_paths().available])
def test_the_chosen_path_is_loaded_and_gives_students_law(path):
    in_use, file, belief = json.loads(run_on(path).stdout)
    assert in_use == (path or rs.vector_paths().available[0])
    assert os.path.basename(os.path.dirname(file)) == in_use
    expected = stats.t(3, 3.5, stats.sem([1, 2, 4, 7])).sf(5)
    # Five standard errors, if the 4000 draws are worth half as many independent ones.
    assert belief == pytest.approx(expected, abs=5 * np.sqrt(expected * (1 - expected) / 2000))


def test_an_unknown_path_is_refused():
    assert "ValueError: RANDSET_VECTOR is 'sse', which is not a vector path" in run_on("sse").stderr


def test_a_path_that_the_processor_lacks_is_refused():
    with pytest.raises(ValueError, match="'avx2', which this machine cannot run: use baseline$"):
        _native._choose("avx2", ("baseline",))
