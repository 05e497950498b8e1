"""Both samplers against the definition, and against laws that are known."""

import numpy as np
import pytest
from scipy import stats

import randset as rs
from randset.curves.bands import SeededBands
from randset.samplers import Run
from randset.samplers.nonparametric import by_chain
from tests.curves.cases import MODEL, gehan, right_censored, sample, tiny, visited
from tests.support import (
    Z,
    assert_same_law,
    assert_share,
    effective_size,
    law_gap,
    same_law,
    shared_csv,
)

TIMES = np.arange(0, 6, 0.5)


def chained(data, draws=8000):
    return by_chain(MODEL._observations(data), Run(draws, np.random.default_rng(2), 1))


def features(ends):
    """Single heights, and sums and widths that show their dependence."""
    low, high = ends[..., 0], ends[..., 1]
    return [low[:, 2], high[:, 4], low[:, 7], high[:, 7], low.sum(1), (high - low).sum(1)]


def by_definition(data, draws, rng):
    """Survival bounds with no code of the library: the uniforms for which some F exists."""
    lower, upper = (np.repeat(ends, data.counts.astype(int)) for ends in (data.lower, data.upper))
    times = np.arange(-1, 9, 0.5)[:, None]
    is_past = upper <= times
    is_ahead = np.where(lower == upper, lower > times, lower >= times)
    i, j = np.nonzero((is_past[:, :, None] & is_ahead[:, None, :]).any(axis=0))
    kept = []
    while sum(map(len, kept)) < draws:
        u = rng.random((50_000, len(lower)))
        kept.append(u[(u[:, i] < u[:, j]).all(axis=1)])
    u, wanted = np.concatenate(kept)[:draws, None], np.isin(times[:, 0], TIMES)
    floor = np.where(is_past[wanted], u, 0).max(axis=2)
    return 1 - np.stack([np.where(is_ahead[wanted], u, 1).min(axis=2), floor], axis=-1)


def gap(ends, reference):
    return max(map(law_gap, features(ends), features(reference)))


@pytest.mark.parametrize("kinds", ["er", "el", "i", "irl", "eirl"])
@pytest.mark.parametrize(
    "seed", [*range(2), *(pytest.param(k, marks=pytest.mark.long) for k in range(2, 20))]
)
def test_every_sampler_agrees_with_the_definition(kinds, seed):
    data = tiny(seed, kinds)
    reference = by_definition(data, 6000, np.random.default_rng(seed))
    samplers = [sample(data, 8000), chained(data)]
    for curves in samplers + [sample(data, 2000, method="rejection")] * (seed == 0):
        assert gap(curves.bounds(TIMES), reference) < 1
    assert isinstance(samplers[0].bands, SeededBands) or kinds not in ("er", "el")


@pytest.mark.parametrize("draw", [sample, chained])
def test_a_censored_unit_that_is_lost_before_its_tie_is_told_apart(draw):
    reference = by_definition(
        rs.survival([1, 1, 2, 3], [1, 0, 1, 1]), 6000, np.random.default_rng(0)
    )
    assert gap(draw(rs.survival([1, 1, 2, 3], [1, 0, 1, 1])).bounds(TIMES), reference) < 1
    assert gap(draw(rs.survival([1, 0.9, 2, 3], [1, 0, 1, 1])).bounds(TIMES), reference) > 1


def test_units_that_are_lost_within_a_cell():
    data = rs.Intervals([0, 0.5, 0.5, 1, 2, 2.5], [1, np.inf, np.inf, 2, 3, np.inf])
    assert isinstance(sample(data).bands, SeededBands)
    reference = by_definition(data, 20_000, np.random.default_rng(0))
    assert gap(sample(data, 20_000).bounds(TIMES), reference) < 1


def test_two_steps_change_their_order():
    floor = 1 - sample(rs.Intervals([0, 1], [2, 3])).bounds([2, 3])[..., 1]
    assert_share(floor[:, 0] < floor[:, 1], 0.5)


@pytest.mark.parametrize("scale", [1, 50, 10**6])
def test_the_chain_agrees_with_independent_draws_at_any_count(scale):
    data = right_censored(30, np.random.default_rng(0))
    data = rs.Intervals(data.lower, data.upper, scale)
    assert gap(chained(data).bounds(TIMES / 2), sample(data, 8000).bounds(TIMES / 2)) < 1


def test_a_large_table_of_single_inspections_mixes_and_gives_binomial_limits():
    times, n = np.arange(1.0, 21), 10**6
    failed = np.round(n * stats.expon.cdf(times, scale=7))
    data = rs.Intervals(
        np.r_[0 * times, times], np.r_[times, times + np.inf], np.r_[failed, n - failed]
    )
    low = sample(data).cdf(10).bounds("F")[:, 0]
    assert effective_size(low) > 1000
    assert_same_law(low, stats.beta(failed[9], n - failed[9] + 1).cdf)


def test_the_move_for_tables_agrees_with_the_definition():
    data = rs.Intervals([0, 1, 0.5], [2, 3.5, 1], [6, 6, 1])
    reference = by_definition(data, 20_000, np.random.default_rng(0))
    assert gap(sample(data, 40_000).bounds(TIMES), reference) < 1


def test_the_chain_treats_both_directions_of_time_alike():
    data = visited(300, np.random.default_rng(0), visits=1)
    times = TIMES / 2 + 0.05
    mirrored = sample(rs.Intervals(-data.upper, -data.lower), 20_000).bounds(-times)
    assert gap(sample(data, 20_000).bounds(times), 1 - mirrored[..., ::-1]) < 1


@pytest.mark.parametrize(("n", "k"), [(1, 0), (10, 3), (40, 40), (3000, 2100)])
def test_without_censoring_the_limits_are_clopper_and_pearsons(n, k):
    sets = sample(rs.exact(np.arange(n) + 1.0), 10_000).cdf(k + 0.5)
    found, known = sets.outer_interval("F"), stats.binomtest(k, n).proportion_ci()
    assert np.all(np.abs(np.subtract(found, known)) <= Z * np.array(found.se))
    if k < n:
        assert_same_law(sets.bounds("F")[:, 1], stats.beta(k + 1, n - k).cdf)
        assert n > 10 or not same_law(sets.bounds("F")[:, 1], stats.beta(k + 2, n - k).cdf)


@pytest.mark.parametrize(("n", "q"), [(15, 0.5), (200, 0.1), (200, 0.995)])
def test_without_censoring_a_quantile_lies_between_order_statistics(n, q):
    low, high = sample(rs.exact(np.arange(n) + 1.0)).quantile(q).bounds("q").T
    below = np.where(np.isinf(low), 0, low)
    assert np.array_equal(high, np.where(below == n, np.inf, below + 1))
    for k in stats.binom.ppf([0.02, 0.3], n, q):
        assert_share(below <= k, stats.binom.cdf(k, n, q))


@pytest.mark.parametrize("counts", [[3, 0, 5, 2], [40, 700, 33, 10**10]])
def test_binned_data_agree_with_ordered_categories(counts):
    curves = sample(rs.binned([-np.inf, 1, 2, 3, np.inf], counts)).cdf([1, 2, 3])
    cells = rs.sample(rs.models.Categorical("ordered"), counts, 4000, rng=5)
    for ours, theirs in [("F0", "p0"), ("F1 - F0", "p1"), ("F2 - F1", "p2"), ("F1", "p0 + p1")]:
        for end in (0, 1):
            found, known = curves.bounds(ours)[:, end], cells.bounds(theirs)[:, end]
            assert np.abs(known).max() < 1e-12 > np.abs(found).max() or same_law(found, known)


def test_the_upper_curve_has_the_mean_of_a_product_limit():
    data = right_censored(400, np.random.default_rng(1))
    curves, seen = sample(data), data.is_exact
    estimate = stats.ecdf(stats.CensoredData.right_censored(data.lower, ~seen)).sf
    for t in (0.3, 1, 2):
        at_risk = (data.lower >= data.lower[seen & (data.lower <= t), None]).sum(axis=1)
        mean = curves.survival(t).expectation("S")
        assert abs(mean.upper - np.prod(at_risk / (at_risk + 1))) < Z * mean.se[1]
        assert abs(mean.upper - estimate.evaluate(t)) < 1 / at_risk.min()


def test_the_centre_is_near_turnbulls_estimate():
    data = visited(1000, np.random.default_rng(1))
    cells = np.unique(data.upper)
    holds = (data.lower[:, None] < cells) & (cells <= data.upper[:, None])
    mass = np.full(len(cells), 1 / len(cells))
    for _ in range(2000):  # self-consistency
        mass *= (1 / (holds @ mass)) @ holds / len(data)
    band = sample(data).band(times=cells[:-1], cdf=True)
    misses = np.abs(band["median"] - np.cumsum(mass)[:-1]) / (band.high - band.low)
    assert misses.max() < 0.5 and misses.mean() < 0.2


def test_lifelines_finds_the_same_curve_for_breast_cosmesis():
    # It needs an older pandas, and so is not among the development tools.
    lifelines, table = pytest.importorskip("lifelines"), shared_csv("breast_cosmesis")
    lower, upper = table.iloc[:, 0].to_numpy(float), table.iloc[:, 1].to_numpy(float)
    fitted = lifelines.KaplanMeierFitter().fit_interval_censoring(
        lower + 1e-6 * (lower < upper), upper
    )
    band = sample(rs.Intervals(lower, upper)).band(times=[10.5, 20.5, 30.5, 40.5])
    known = fitted.survival_function_.reindex(band.time, method="ffill").mean(axis=1).to_numpy()
    assert np.all(np.abs(band["median"] - known) < (band.high - band.low) / 4)


def test_gehans_trial():
    known = {"6-MP": (0.753, 0.096, 17.91, 1.55), "control": (0.381, 0.106, 8.67, 1.38)}
    for label, curves in gehan().items():
        sets, figures = curves.together(survival=10, mean=23), known[label]
        for name, (value, error) in zip(sets.names, (figures[:2], figures[2:]), strict=True):
            low, high = sets.expectation(name)
            assert low < value < high < low + error
            assert sets.bounds(name).mean(axis=1).std() == pytest.approx(error, rel=0.1)


def test_the_result_does_not_depend_on_the_workers_or_the_order_of_the_rows():
    data = visited(50, np.random.default_rng(0))
    other = rs.sample(MODEL, data[::-1], 4000, rng=1, workers=3)
    assert np.array_equal(sample(data).bounds(TIMES), other.bounds(TIMES))
