"""Text and callables against reference values, and against each other."""

import math

import joblib
import numpy as np
import pytest
import shapely
from scipy import stats

import randset as rs
from benchmarks.propagation import BOREHOLE, borehole, borehole_inputs
from tests.propagation.cases import holds, intervals, law, normal, scattered

A, B = intervals([[0.1, 1]], name="a"), intervals([[0, 1]], name="b")
POWERS = ["(a + b)**a", lambda a, b: (a + b) ** a, lambda a, b: math.pow(a + b, a)]


@pytest.mark.parametrize("function", POWERS)
def test_an_extreme_inside_an_edge(function):
    assert rs.propagate(function, A, B).expectation("y") == pytest.approx((0.6922006, 2), abs=1e-7)
    b = intervals([[0.6, 0.8], [0.4, 0.85], [0.2, 0.9], [0, 1]], name="b")
    found = rs.propagate(function, A, b).expectation("y")
    assert found == pytest.approx((0.8392164, 1.8875), abs=1e-7)


@pytest.mark.parametrize("f", ["(u - 1)**4 + (v - 1)**4", lambda u, v: (u - 1) ** 4 + (v - 1) ** 4])
def test_the_textbook_problem_of_dakota(f):
    u = intervals([[0.6, 0.9], [0.1, 0.5], [0.5, 1]], [0.5, 0.1, 0.4], "u")
    v = intervals([[0.3, 0.5], [0.6, 0.8]], [0.7, 0.3], "v")
    found = rs.propagate(f, u, v).cdf("y", [0.001, 0.03, 0.2, 0.8])
    np.testing.assert_allclose(found, [[0, 0, 0.27, 0.93], [0, 0.27, 1, 1]], atol=1e-12)


@pytest.mark.parametrize("count", [2, 3, 4, 6])
def test_a_rare_failure_of_a_sum(count):
    sources = [normal(f"x{k}", 4, 5) for k in range(count)]
    y = rs.propagate(" + ".join(source.names[0] for source in sources), *sources)
    limit = 5 * count + 4.75 * math.sqrt(count)
    found = y.masses(f"y > {limit}")
    assert 1 <= found.plausibility / stats.norm.sf(4.75) < 2 and found.se == 0
    assert found.belief <= stats.norm.sf(limit, 4 * count, math.sqrt(count))


@pytest.mark.parametrize(
    "text", ["a*b - c/(3 + d**2)", "exp(max(a, b, 0.2) + c*d)", "a*b + a + c*d"]
)
def test_folding_is_outward_and_close(text):
    rng = np.random.default_rng(1)
    sources = [scattered(rng, 33, name) for name in "abcd"]
    drawn = rs.propagate(text, *sources, draws=8000, rng=1)
    folded, points = rs.propagate(text, *sources), drawn.quantile("y", [0.1, 0.5, 0.9]).upper
    assert folded.weighting.is_exact and holds(folded, drawn, points)
    assert "max" in text or holds(drawn, folded, points, slack=0.02)


SEARCHED = [
    ("sin(5*a) + cos(3*b) * a", lambda a, b: np.sin(5 * a) + np.cos(3 * b) * a),
    ("(a - b)**2 + a", lambda a, b: (a - b) ** 2 + a),
    ("abs(a - 0.3) + abs(b)", lambda a, b: abs(a - 0.3) + abs(b)),
    ("max(a, b) - a*b", lambda a, b: max(a, b) - a * b),
    ("exp(-9*(a**2 + b**2))", lambda a, b: math.exp(-9 * (a * a + b * b))),
    ("20*(b - a**2)**2 + (1 - a)**2", lambda a, b: 20 * (b - a**2) ** 2 + (1 - a) ** 2),
]


@pytest.mark.filterwarnings("ignore::randset.sets.kernel.ToleranceWarning")
@pytest.mark.parametrize(("text", "function"), SEARCHED)
def test_the_search_finds_what_is_proved(text, function):
    rng = np.random.default_rng(2)
    a, b = scattered(rng, 4, "a"), scattered(rng, 4, "b")
    discs = shapely.buffer(shapely.points(rng.normal(size=(3, 2))), 1, quad_segs=2)
    plane = rs.RandomSet.from_shapely([*discs, discs[0] - discs[1].envelope], names=["a", "b"])
    for sources in ([a, b], [plane]):
        proved, searched = (rs.propagate(f, *sources) for f in (text, function))
        ends = proved.bounds("y")
        assert (abs(searched.bounds("y") - ends) <= 2e-3 * np.diff(ends)).all()
        assert proved.evaluations == 0 < searched.evaluations


def test_three_routes_through_the_borehole():
    sources = borehole_inputs()
    found = [
        rs.propagate(function, *sources, draws=200, rng=1, **options)
        for function, options in [(BOREHOLE, {}), (borehole, {}), (borehole, {"monotone": True})]
    ]
    for other in found[1:]:
        np.testing.assert_allclose(other.bounds("y"), found[0].bounds("y"), rtol=1e-9)
    assert found[2].evaluations < 2 * 200 + 200


def test_point_inputs_give_ordinary_monte_carlo():
    x, z = np.random.default_rng(0).normal(size=(2, 4000))
    points = [intervals(np.c_[v, v], name=name, sampled=True) for name, v in [("x", x), ("z", z)]]
    found = rs.propagate(lambda x: np.exp(x), points[0])
    assert found.evaluations < 4010
    assert found.expectation("y") == pytest.approx((np.exp(x).mean(),) * 2)
    assert found.expectation("y").se[0] == pytest.approx(stats.sem(np.exp(x)))
    total = rs.propagate("x + z", *points, rng=0).expectation("y")
    assert total == pytest.approx((x.mean() + z.mean(),) * 2)
    assert total.se[0] == pytest.approx(stats.sem(x + z), rel=0.3)


def test_fiducial_sets_are_inputs_and_results_chain(tmp_path):
    fit = rs.sample(rs.models.LocationScale(), rs.rounded([3, 4, 4, 5, 7], 1), 400, rng=1)
    searched = rs.propagate(lambda mu, sigma, b: (mu - 4) ** 2 / sigma + b, fit, B, rng=1)
    proved = rs.propagate("(mu - 4)**2 / sigma + b", fit, B, rng=1)
    np.testing.assert_allclose(searched.bounds("y"), proved.bounds("y"), atol=1e-3)
    searched.save(tmp_path / "y.rset")
    later = rs.propagate("y * a", rs.load(tmp_path / "y.rset").condition("y > 0.5"), A, name="w")
    assert later.masses("w > 1").se > 0 and later.evaluations == searched.evaluations
    assert rs.combine(searched, proved, draws=200).evaluations == searched.evaluations
    assert "searched, not proved" in repr(later.discount(0.1)) and "searched" not in repr(proved)


@pytest.mark.parametrize("dependence", ["independent", "unknown", "comonotone", 0.5])
@pytest.mark.parametrize("monotone", [None, True, {"a": 1, "b": "decreasing", "c": 1}])
def test_the_budget_holds_and_is_counted(dependence, monotone):
    calls = []

    def function(a, b, c):
        calls.append(float(a))
        return a - b + c

    sources = [normal(name, 0, 1) for name in "abc"]
    options = {"budget": 6000, "monotone": monotone, "vectorized": False, "rng": 0}
    y = rs.propagate(function, *sources, dependence=dependence, **options)
    assert len(calls) == y.evaluations <= 6000
    assert y.cdf("y", 0.5).lower < 0.5 < y.cdf("y", 0.5).upper


def test_workers_give_the_same_answer(capsys):
    alone = rs.propagate(np.hypot, A, B)
    with joblib.parallel_config("threading", n_jobs=2):
        shared = rs.propagate(np.hypot, A, B, progress=True, budget=200)
    np.testing.assert_allclose(shared.bounds("y"), alone.bounds("y"), atol=1e-5)
    assert "evaluations" in capsys.readouterr().err


def test_evaluations_run_on_dask():
    distributed = pytest.importorskip("distributed")
    options = {"processes": False, "n_workers": 1, "threads_per_worker": 2}
    with (
        distributed.Client(dashboard_address=None, protocol="inproc://", **options),
        joblib.parallel_config("dask"),
    ):
        found = rs.propagate(lambda a, b: a - b, A, B, monotone=True).bounds("y")
    assert found.tolist() == [[-0.9, 1]]


def test_functions_of_every_form():
    wide = intervals([[-3, 4], [1, 2]], name="a")
    for function in (np.hypot, math.hypot, lambda **k: np.linalg.norm(list(k.values()))):
        found = rs.propagate(function, wide, B).bounds("y")
        np.testing.assert_allclose(found, [[0, 17**0.5], [1, 5**0.5]], atol=1e-7)
    assert rs.propagate(lambda b, k=3: k * b, wide, B).bounds("y").tolist() == [[0, 3]]
    assert rs.propagate(lambda b: b - np.mean(b), B).bounds("y").tolist() == [[0, 0]]


def test_unbounded_sets():
    x = intervals([[0, np.inf], [-np.inf, np.inf]])
    assert rs.propagate(lambda x: 1 - x, x).bounds("y").tolist() == [
        [-np.inf, 1],
        [-np.inf, np.inf],
    ]
    np.testing.assert_allclose(rs.propagate(np.tanh, x).bounds("y"), [[0, 1], [-1, 1]])
    assert rs.propagate(np.exp, x, monotone=True).bounds("y")[0].tolist() == [1, np.inf]


@pytest.mark.parametrize("function", ["log(x)", np.log, lambda x: math.log(x)])
def test_no_value_far_out_is_no_error_but_nearer_it_is(function):
    low, high = rs.propagate(function, law(stats.norm(12, 1))).quantile("y", 0.5)
    assert low <= math.log(12) <= high < low + 0.01
    with pytest.raises(ValueError, match="at x=-"):
        rs.propagate(function, law(stats.norm(2, 1)))


def picky(a, b):
    if np.any(a + b > 1.9):
        raise RuntimeError("the solver diverged")
    return a


BAD = {
    r"failed at a=.*, b=.*: RuntimeError: the solver": lambda: rs.propagate(picky, A, B),
    "not monotone": lambda: rs.propagate(lambda a: (a - 0.5) ** 2, A, monotone=True),
    "not monotone in b": lambda: rs.propagate(np.subtract, A, B, monotone=[1, 1]),
    "monotone.*near x=": lambda: rs.propagate(np.square, normal("x", 2, 2), monotone=True),
    "no direction for b": lambda: rs.propagate(np.add, A, B, monotone={"a": 1}),
    "takes z": lambda: rs.propagate(lambda a, z: a, A, B),
    "real number": lambda: rs.propagate(lambda a: None, A),
    "one real number, not 2": lambda: rs.propagate(lambda a: [a, a], A),
    "comes first": lambda: rs.propagate(A, B),
    "budget is 50": lambda: rs.propagate(np.exp, normal("x", 0, 1), draws=100, budget=50),
    "two sources": lambda: rs.propagate("a", A, A),
}


@pytest.mark.parametrize("message", BAD)
def test_failures_name_their_cause(message):
    with pytest.raises((ValueError, TypeError), match=message):
        BAD[message]()
