"""Where another sampler or a closed form gives the same sets, the chain agrees with it."""

import numpy as np
import pytest
from scipy import special, stats

import randset as rs
from randset.belief import Domain
from randset.models import Linear, LocationScale
from randset.models.laws import Law
from randset.samplers import Run
from randset.samplers.smooth import Block, FunctionEdges, MeanEdges, Rows, draw_sets, linear_block
from tests.smooth.cases import chain, worst_gap
from tests.support import assert_same_law, assert_share, same_law

pytestmark = pytest.mark.filterwarnings("ignore:invalid value encountered in subtract")
INF = np.inf
X = np.column_stack([np.ones(8), np.arange(8)])
Y = np.array([0.3, 1.4, 1.6, 3.5, 3.7, 5.9, 5.8, 7.4])
DATA = {
    "rounded": rs.rounded(Y, 0.1),
    "exact": rs.exact(Y),
    "one exact": rs.Intervals(Y - 0.2 * (X[:, 1] > 0), Y + 0.2 * (X[:, 1] > 0)),
    "two exact, and censoring": rs.Intervals(Y, np.r_[Y[:2], Y[2:5] + 0.5, [INF] * 3]),
    "tied exact values": rs.Intervals([0, 1, 2, 4, 5, 6, 5, 8], [0, 1, 2, 4.5, INF, INF, 6, INF]),
}


@pytest.mark.parametrize("error", ["normal", "cauchy"])
@pytest.mark.parametrize("name", DATA)
def test_one_scale_agrees_with_the_affine_chain(name, error):
    model, data = Linear(X, error), DATA[name]
    rows = Rows(model.names, [linear_block(model, data)], model.domain)
    ours, theirs = chain(rows), rs.sample(model, data, 4000, 1)
    if name == "tied exact values":  # their stand-in widths differ
        assert_same_law(ours.bounds("sigma")[:, 1], theirs.bounds("sigma")[:, 1])
    else:
        gap, feature = worst_gap(ours, theirs)
        assert gap < 1, feature


def test_exact_values_are_the_limit_of_narrow_cells():
    labels, y = list("AAABBBC"), np.array([0.3, 1.4, -0.6, 0.5, 0.9, 0.1, 2.0])
    half = np.array([0, 0, 0, 0, 0.3, 0.3, 0.5])
    model = LocationScale(scale_by=labels)
    exact = rs.sample(model, rs.Intervals(y - half, y + half), 4000, 1)
    narrow = rs.sample(model, rs.Intervals(y - half - 1e-5, y + half + 1e-5), 4000, 2)
    for name in model.names:
        for end in range(2):
            assert_same_law(exact.bounds(name)[:, end], narrow.bounds(name)[:, end], name)
    assert np.ptp(exact.bounds("mu"), axis=1).max() < 1e-12


def test_a_lone_exact_value_says_nothing_of_the_mean():
    """Its scale is its distance from the mean over the size of its noise."""
    others = np.array([1.5, 2, 3])
    sets = rs.sample(LocationScale(scale_by=list("ABBB")), rs.exact([1, *others]), 4000, 1)
    mu, sigma = sets.bounds("mu")[:, 0], sets.bounds("sigma_A")[:, 0]
    assert_same_law(mu, stats.t(2, others.mean(), stats.sem(others)).cdf)
    assert_same_law(np.abs(1 - mu) / sigma, stats.halfnorm.cdf)


def test_two_lone_exact_values_give_three_equally_likely_sets():
    ends = rs.sample(LocationScale(scale_by=list("AB")), rs.exact([1, 3]), 3000, 1).bounds("mu")
    assert_share(ends[:, 0] == -INF, 1 / 3)
    assert_share(ends[:, 1] == INF, 1 / 3)


def test_the_common_mean_of_exact_values_has_the_density_of_the_paper():
    groups = [np.array([0.3, 0.35, -0.6]), np.array([2.5, 2.9, 1.1, 3.4])]
    mu = np.linspace(-30, 30, 60_001)
    squares = [np.square(y - mu[:, None]).sum(axis=1) for y in groups]
    likelihood = np.prod([s ** (-len(y) / 2) for s, y in zip(squares, groups, strict=True)], axis=0)
    # A tuple has two values of one group and one of the other.
    pairs = [np.abs(y - y[:, None]).sum() / 2 for y in groups]
    singles = [np.abs(y - mu[:, None]).sum(axis=1) for y in groups]
    density = likelihood * (pairs[0] * singles[1] + pairs[1] * singles[0])

    def law(weights):
        return lambda x: np.interp(x, mu, weights.cumsum() / weights.sum())

    model = LocationScale(scale_by=list("AAABBBB"))
    drawn = rs.sample(model, rs.exact(np.concatenate(groups)), 20_000, 1).bounds("mu")[:, 0]
    assert_same_law(drawn, law(density))
    assert not same_law(drawn, law(likelihood))


def drawn(rows, draws=4000):
    return draw_sets(rows, Run(draws, np.random.default_rng(0), 1))


def test_a_mean_in_other_parameters_gives_the_same_sets():
    data = DATA["rounded"]
    edges = MeanEdges(
        data.lower, data.upper, lambda points: points[:, :1] + np.exp(points[:, 1:]) * X[:, 1]
    )
    block = Block(
        Law("normal"), np.ones(8), edges, ("b0", "s"), ("sigma",), start={"b0": 5, "s": 3}
    )
    result = drawn(Rows(("b0", "s", "sigma"), [block]))
    assert 0 < result.curvature < 1e-3 and result.is_faithful
    ours, theirs = result.random_set(), rs.sample(Linear(X), data, 4000, 1)
    for mine, other in (("b0", "b0"), ("exp(s)", "b1"), ("sigma", "sigma")):
        first, second = ours.bounds(mine), theirs.bounds(other)
        assert_same_law(first[:, 0], second[:, 0], mine)
        assert_same_law(np.ptp(first, axis=1), np.ptp(second, axis=1), mine)


def normal_family(data):
    def edges(points):
        mu, sigma = points[:, :1], points[:, 1:]
        low, high = ((ends - mu) / sigma for ends in (data.lower, data.upper))
        low, high, slope = (
            special.log_ndtr(low) - special.log_ndtr(-low),
            special.log_ndtr(high) - special.log_ndtr(-high),
            np.exp(stats.norm.logpdf(low) - special.log_ndtr(low) - special.log_ndtr(-low)) / sigma,
        )
        return low, high, np.where(data.is_exact, slope, high - low)

    start = {"mu": 1, "sigma": 5}
    block = Block(
        Law("logistic"), data.counts, FunctionEdges(edges, data.is_exact), tuple(start), start=start
    )
    return Rows(tuple(start), [block], Domain.box([-INF, 0], INF))


@pytest.mark.parametrize("name", ["rounded", "exact", "one exact"])
def test_a_distribution_function_gives_the_same_sets(name):
    rows = normal_family(DATA[name])
    result = drawn(rows)
    assert result.is_faithful
    gap, feature = worst_gap(result.random_set(), rs.sample(LocationScale(), DATA[name], 4000, 1))
    assert gap < 1, feature
    plain = Rows(rows.names, [linear_block(LocationScale(), DATA[name])])
    points = result.anchors[:50]
    np.testing.assert_allclose(rows.log_likelihood(points), plain.log_likelihood(points), 1e-9)


def test_coarse_data_are_found_too_curved():
    result = drawn(normal_family(rs.rounded([0, 1, 1, 2], 1)))
    with pytest.raises(ValueError, match="visibly curved"):
        result.require_faithful()


def test_cells_have_the_likelihood_and_its_slopes():
    model, data = Linear(X, scale_by=list("ABABABAB")), DATA["two exact, and censoring"]
    rows = Rows(model.names[::-1], [linear_block(model, data)], None)
    points = np.array([[0.5, 0.7, 1.0, 0.1], [1.5, 0.4, 0.9, 0.3], [-1, 1, 1, 1]])
    scales, mean = points[:2, [1, 0] * 4], points[:2, :1:-1] @ X.T
    low, high = (data.lower - mean) / scales, (data.upper - mean) / scales
    terms = np.where(
        data.is_exact, stats.norm.pdf(low) / scales, stats.norm.sf(low) - stats.norm.sf(high)
    )
    np.testing.assert_allclose(rows.log_likelihood(points), [*np.log(terms).sum(axis=1), -INF])
    cells = rows.cells(points[:2])
    np.testing.assert_allclose(cells.log_mass.sum(axis=1), np.log(terms).sum(axis=1))
    step = 1e-6 * np.array([1, -2, 0.5, 3])
    change = rows.cells(points[:2] + step).log_density_low - cells.log_density_low
    sizes = np.sqrt(-2 * cells.log_density_low - np.log(2 * np.pi))
    np.testing.assert_allclose(
        np.abs(change), sizes * np.abs(step @ cells.gradient_low), 1e-2, 1e-10
    )
