"""Unknown dependence, against linear programs, copulas and pba."""

import itertools

import numpy as np
import pytest
from scipy import optimize, stats

import randset as rs
from tests.belief.spread import assert_errors_match
from tests.propagation.cases import holds, intervals, law, normal, scattered


def most_mass(sources, hits):
    """The greatest mass that any coupling puts on these tuples."""
    tuples = np.array(list(itertools.product(*(range(len(source)) for source in sources))))
    rows = [tuples[:, k] == i for k, source in enumerate(sources) for i in range(len(source))]
    masses = np.concatenate([source.weights for source in sources])
    return -optimize.linprog(-1.0 * hits, A_eq=np.array(rows, float), b_eq=masses).fun


def best_cdfs(text, sources, points):
    ends = rs.joint(*sources).bounds(text)
    lower = [1 - most_mass(sources, ends[:, 1] > point) for point in points]
    return np.array([lower, [most_mass(sources, ends[:, 0] <= point) for point in points]])


@pytest.mark.parametrize("text", ["a + b", "a - exp(b)", "a * b", "(a - b)**2", "sin(3*a*b) + a"])
@pytest.mark.parametrize("sizes", [(2, 3), (6, 6), (70, 5)])
def test_two_sources_solve_the_transport_problem(text, sizes):
    rng = np.random.default_rng(sizes)
    sources = [scattered(rng, n, name, equal=n == 6) for n, name in zip(sizes, "ab", strict=True)]
    points = rng.normal(0.3, 1.5, 5)
    found = rs.propagate(text, *sources, dependence="unknown").cdf("y", points)
    np.testing.assert_allclose(found, best_cdfs(text, sources, points), atol=1e-9)


@pytest.mark.parametrize("text", ["a + b - c", "a*b + c", "a*b + a*c + b"])
def test_three_sources_hold_the_transport_problem(text):
    rng = np.random.default_rng(3)
    sources, points = [scattered(rng, 4, name) for name in "abc"], np.linspace(-6, 6, 9)
    best = best_cdfs(text, sources, points)
    lower, upper = rs.propagate(text, *sources, dependence="unknown").cdf("y", points)
    assert (lower <= best[0] + 1e-9).all() and (upper >= best[1] - 1e-9).all()
    assert (upper - lower).mean() < (best[1] - best[0]).mean() + (0.15 if len(text) < 10 else 0.3)


@pytest.mark.parametrize(
    "function", ["a * b", "a + b * c", "a*b + a*c + b*c", lambda a, b, c: a - b + c**2]
)
def test_every_copula_is_held(function):
    sources = [normal(name, k, k + 0.2, steps=60, tail=1e-4) for k, name in enumerate("abc")]
    bound, points = rs.propagate(function, *sources, dependence="unknown"), np.linspace(-8, 25, 34)
    others = [
        rs.propagate(function, *sources, dependence=dependence, draws=2000, rng=1)
        for dependence in ("independent", "comonotone", -0.5, 0.9)
    ]
    assert all(holds(bound, other, points) for other in others)
    assert not holds(others[0], others[1], points)


def test_rare_failures_follow_makarov():
    y = rs.propagate("a + b", normal("a", 9, 10), normal("b", 4, 5), dependence="unknown")
    for z in (3, 5):
        assert 1 <= y.masses(f"y > {15 + 2 * z}").plausibility / (2 * stats.norm.sf(z)) < 1.4
        assert 1 <= y.masses(f"y < {13 - 2 * z}").plausibility / (2 * stats.norm.sf(z)) < 1.4


def test_the_reference_sum():
    u = rs.envelope(*(law(stats.uniform(*p), "u", steps=200) for p in [(1, 1), (1.5, 1.5)]))
    y = rs.propagate("x + u", normal("x", 9, 10, steps=200, tail=0.001), u, dependence="unknown")
    expected = [[8.3046, 9.9875, 11.5982], [11.3551, 13.0, 14.6449]]
    np.testing.assert_allclose(
        y.quantile("y", np.array([9.5, 99.5, 189.5]) / 200), expected, atol=1e-4
    )


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("dependence", "method"), [("independent", "i"), ("unknown", "f"), ("comonotone", "p")]
)
@pytest.mark.parametrize(
    ("symbol", "operator"), [("+", "add"), ("-", "sub"), ("*", "mul"), ("/", "div")]
)
def test_results_lie_within_those_of_pba(dependence, method, symbol, operator):
    pba = pytest.importorskip("pba")
    if method == "p" and symbol in "-/":
        pytest.skip("pba pairs like ends here, so that [9, 10] - [4, 5] is the number 5")
    a, b = normal("a", 9, 10, steps=200, tail=1e-3), normal("b", 4, 5, steps=200, tail=1e-3)
    theirs = [pba.Pbox(*source.bounds(source.names[0]).T) for source in (a, b)]
    expected = getattr(theirs[0], operator)(theirs[1], method)
    y = rs.propagate(f"a {symbol} b", a, b, dependence=dependence)
    lower, upper = y.quantile("y", (np.arange(200) + 0.5) / 200)
    assert (lower[1:] >= expected.left[:-1] - 1e-9).all()
    assert (upper[:-1] <= expected.right[1:] + 1e-9).all()


def test_sampled_sources_keep_their_error():
    def figures(rng):
        a, b = (normal(name, 0, 0.5, draws=500, rng=rng) for name in "ab")
        total = rs.propagate("a + b", a, b, dependence="unknown").cdf("y", 3)
        around = rs.envelope(a, b.rename(b="a"), intervals([[-9, -8]], name="a")).cdf("a", 1)
        return [[total.lower, around.lower], [total.se[0], around.se[0]]]

    rng = np.random.default_rng(0)
    assert_errors_match([figures(rng) for _ in range(40)])
