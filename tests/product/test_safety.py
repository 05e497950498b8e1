"""The demo, threads, odd arrays, and running out of memory."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import shapely

import randset as rs
from examples import michelson
from randset import geometry
from tests.product.catalogue import MODELS, READINGS, X, sampled
from tests.support import ROOT


def test_the_demo(capsys):
    michelson.main()
    printed = capsys.readouterr().out
    assert "r_hat" in printed and "29983" in printed and "belief=0.6" in printed


def test_threads_do_not_interfere():
    def answers(name):
        case = MODELS[name]
        sets = rs.sample(case.model, case.data, 400, rng=1, workers=2).normalize()
        shared = sampled("regression").masses("b0**2 + sigma < 30").belief
        return sets.bounds(f"sin({sets.names[0]})").tolist(), sets.interval(sets.names[0]), shared

    names = ["location-scale", "regression", "ordinal", "simplex", "mixed", "family of one"] * 2
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(answers, names))
    assert together == [answers(name) for name in names]


def test_threads_can_question_one_set():
    """Whichever thread comes first fills the set's caches."""
    questions = [
        lambda s: s.bounds("b0 * b1").tolist(),
        lambda s: s.select(rng=1).tolist(),
        lambda s: s.masses(shapely.Point(5, 1).buffer(1), on=["b0", "b1"]),
        lambda s: s.condition("b1 > 0.8").bounds("b0").tolist(),
        lambda s: s.contour([[5, 1, 1]]).tolist(),
        lambda s: geometry.volumes(s.batch).tolist(),
    ] * 3
    shared, alone = sampled("regression")[:], sampled("regression")[:]
    with ThreadPoolExecutor(6) as pool:
        together = list(pool.map(lambda question: question(shared), questions))
    assert together == [question(alone) for question in questions]


def read_only(array):
    array = np.array(array, dtype=float)
    array.flags.writeable = False
    return array


FORMS = {
    "strided": lambda array: np.repeat(np.asarray(array, dtype=float), 2, axis=-1)[..., ::2],
    "reversed": lambda array: np.array(np.asarray(array, dtype=float)[::-1])[::-1],
    "fortran": lambda array: np.asfortranarray(array, dtype=float),
    "read-only": read_only,
    "float32": lambda array: np.asarray(array, dtype=np.float32),
    "big-endian": lambda array: np.asarray(array, dtype=">f8"),
    "objects": lambda array: np.asarray(array, dtype=object),
}
ENTRY_POINTS = {
    "linear": lambda f: rs.sample(
        rs.models.Linear(f(X)), rs.Intervals(f(READINGS), f(READINGS + 1), f(READINGS)), 40, rng=1
    ),
    "binary": lambda f: rs.sample(
        rs.models.Binary(f(X), trials=f(READINGS + 2)), f(READINGS), 40, rng=1
    ),
    "mixed": lambda f: rs.sample(
        rs.models.Mixed(f(X), {"g": f(READINGS % 3)}), rs.rounded(f(READINGS), 1), 400, rng=1
    ),
    "categories": lambda f: rs.sample(rs.models.Categorical(), f(READINGS), 40, rng=1),
    "images": lambda f: rs.models.LocationScale().inverse_image(rs.rounded(f([1, 2]), 1), f(X)),
    "intervals": lambda f: rs.RandomSet.from_intervals(f(np.sort(X)), f(np.full(8, 0.125))),
    "half-spaces": lambda f: rs.RandomSet.from_halfspaces(f(X), f([READINGS, READINGS + 1])),
    "linear map": lambda f: sampled("location-scale").linear_map(f(X[:2]), ["a", "b"], f([1, 2])),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("entry", ENTRY_POINTS)
def test_any_layout_of_an_array_gives_the_same_sets(entry, form):
    plain, odd = ENTRY_POINTS[entry](np.array), ENTRY_POINTS[entry](FORMS[form])
    np.testing.assert_array_equal(odd.batch.box(), plain.batch.box())
    points = np.resize(READINGS, (2, len(plain.names)))
    np.testing.assert_array_equal(odd.contour(FORMS[form](points)), plain.contour(points))


ROWS = np.array([[1, 0, 0], [0.5, -1, 0], [0, 2, 1]])
#: Each takes a batch, and a table with a row for each of its sets.
KERNELS = {
    "support": lambda sets, rows: sets.support(rows),
    "clip": lambda sets, rows: sets.clip(rows, rows[:, 0] + 20).box(),
    "contains": lambda sets, rows: geometry.contains(sets, rows),
    "covering weight": lambda sets, rows: geometry.covering_weight(sets, rows, rows[:, 0]),
    "centroids": lambda sets, rows: geometry.centroids(sets),
    "diameters": lambda sets, rows: geometry.diameters(sets),
    "intersect": lambda sets, rows: geometry.intersect(sets, sets).box(),
    "pairs": lambda sets, rows: np.transpose(geometry.meeting_pairs(sets, sets)),
}
PIECES = ["location", "location-scale", "regression", "exact regression", "simplex", "ordered"]


@pytest.mark.parametrize("name", PIECES)
def test_kernels_take_any_layout_and_no_sets_at_all(name):
    sets = sampled(name).batch.take([0, 1, 2])
    rows = ROWS[:, : sets.dim]
    for kernel in KERNELS.values():
        for form in FORMS.values():
            np.testing.assert_array_equal(kernel(sets, form(rows)), kernel(sets, rows))
        assert len(kernel(sets.take([]), rows[:0])) == 0
    assert sets.support(rows[:0]).shape == (3, 0)
    assert sampled(name).contour(rows[:0]).shape == (0,)


@pytest.mark.parametrize("entry", ENTRY_POINTS)
def test_empty_arrays_are_refused(entry):
    with pytest.raises(ValueError, match=r"\w"):
        ENTRY_POINTS[entry](lambda array: np.asarray(array, dtype=float)[:0])


STARVED = """
import resource
import numpy as np
import randset as rs

model = rs.models.LocationScale()
data = rs.rounded(np.random.default_rng(0).normal(size=300_000), 1e-9)
sets = rs.sample(model, rs.rounded([1, 2, 2, 3], 1), 300_000, rng=1, workers=1)
for room in (5, 20, 50, 90):
    for job in (lambda: rs.sample(model, data, 4, workers=1), lambda: sets[:].select(rng=1)):
        used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + room * 2**20, resource.RLIM_INFINITY))
        try:
            job()
        except MemoryError:
            print("MemoryError")
        resource.setrlimit(resource.RLIMIT_AS, (resource.RLIM_INFINITY,) * 2)
"""


@pytest.mark.skipif(
    sys.platform != "linux" or "ASAN_OPTIONS" in os.environ, reason="needs RLIMIT_AS"
)
def test_failed_allocation_is_a_memory_error():
    assert "MemoryError" in subprocess.check_output(
        [sys.executable, "-c", STARVED], cwd=ROOT, text=True
    )
