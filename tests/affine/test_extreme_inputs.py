"""Inputs that strain floats or the proposal, against quadrature or an equivalent easy input."""

import itertools

import numpy as np
import pytest
from scipy import special, stats

import randset as rs
from randset.models import Binary, Linear, Location, LocationScale
from randset.models.laws import COMPILED, Law
from tests.affine.cases import INF, assert_agree, line
from tests.support import assert_same_law, assert_share, effective_size

READINGS = np.array([0.0, 1, 1, 2, 4, 1])


def grid_cdf(grid, log_density):
    weights = np.exp(log_density - log_density.max())
    return lambda x: np.interp(x, grid, (np.cumsum(weights) - weights / 2) / weights.sum())


def lower_end_cdf(data, grid):
    """For a normal location: one row's low edge is tight, and the others hold there."""
    low, high = data.lower - grid[:, None], data.upper - grid[:, None]
    near, far = np.where(low > 0, -low, high), np.where(low > 0, -high, low)
    log_mass = special.log_ndtr(near) + np.log(
        -np.expm1(special.log_ndtr(far) - special.log_ndtr(near))
    )
    tight = special.logsumexp(stats.norm.logpdf(low) - log_mass, axis=1, b=data.counts)
    return grid_cdf(grid, log_mass @ data.counts + tight)


@pytest.mark.parametrize(
    ("lower", "counts"),
    [
        ([10, 100], 1),
        ([0, 0, 1, 1e4], 1),
        ([-1e6, 1e6], 1),
        ([10, 100], [30, 2]),
        ([0, 1], [1e12, 1e11]),
    ],
)
def test_far_tails_and_huge_counts(lower, counts):
    data = rs.Intervals(lower, np.add(lower, 1), counts)
    low = rs.sample(Location(), data, 20_000, rng=1).bounds("mu")[:, 0]
    assert_same_law(low, lower_end_cdf(data, low.mean() + low.std() * np.linspace(-9, 9, 4001)))


def test_far_tail_widths_are_gamma():
    """Each value hugs its near edge at a rate of about its distance, given the other."""
    data = rs.Intervals([-1001, 1000], [-1000, 1001])
    widths = np.diff(rs.sample(Location(), data, 20_000, rng=1).bounds("mu")).ravel()
    assert_same_law(widths, stats.expon(scale=1 / 1000).cdf)


@pytest.mark.parametrize(
    ("offset", "scale"), [(1e12, 1), (0, 1e-12), (0, 1e12), (-3e6, 2**-20), (0, 1e-150), (0, 1e150)]
)
@pytest.mark.parametrize(
    "readings", [READINGS, np.zeros(4), np.zeros(1)], ids=["spread", "equal", "one"]
)
def test_offsets_and_scales(offset, scale, readings):
    plain = rs.sample(LocationScale(), rs.rounded(readings, 1), 8000, rng=1)
    moved = rs.sample(LocationScale(), rs.rounded(offset + scale * readings, scale), 8000, rng=2)
    for name, shift in (("mu", offset), ("sigma", 0)):
        for ours, theirs in zip(
            (moved.bounds(name).T - shift) / scale, plain.bounds(name).T, strict=True
        ):
            assert_same_law(ours.round(3), theirs.round(3), name)


@pytest.mark.parametrize("error", [*COMPILED, stats.t(4)], ids=[*COMPILED, "t"])
def test_widths_of_1e_14(error):
    values = 1 + READINGS / 7 + np.arange(6) / 100
    tiny = rs.sample(LocationScale(error), rs.Intervals(values, values * (1 + 1e-14)), 8000, rng=1)
    small = rs.sample(LocationScale(error), rs.Intervals(values, values * (1 + 1e-5)), 8000, rng=2)
    for name in tiny.names:
        assert_same_law(tiny.bounds(name)[:, 0], small.bounds(name)[:, 0], name)
        assert np.median(np.diff(tiny.bounds(name))) < 1e-13


@pytest.mark.parametrize("error", COMPILED)
@pytest.mark.parametrize("outlier", [0.3, 1e3, 1e12])
def test_laws_and_outliers_against_quadrature(error, outlier):
    """At fine resolution the density of (mu, log sigma) is the likelihood."""
    values = np.array([-0.7, 0.1, 0.4, 0.9, 1.8, -0.2, 0.6, outlier])
    data = rs.Intervals(values, values + 1e-6 * np.maximum(values, 1))
    sets = rs.sample(LocationScale(error), data, 16_000, rng=1)
    mu, sigma = (sets.bounds(name).mean(axis=1) for name in sets.names)
    mus = np.median(mu) + np.median(sigma) * np.sinh(np.linspace(-5, 5, 801))
    logs = np.log(np.median(sigma)) + np.linspace(-6, 6, 401)
    with np.errstate(over="ignore"):
        terms = Law(error).distribution.logpdf(
            (values - mus[:, None, None]) / np.exp(logs)[:, None]
        )
        log_likelihood = terms.sum(axis=2)
    log_density = log_likelihood - len(values) * logs + np.log(np.gradient(mus))[:, None]
    assert_same_law(mu, grid_cdf(mus, special.logsumexp(log_density, axis=1)))
    assert_same_law(np.log(sigma), grid_cdf(logs, special.logsumexp(log_density, axis=0)))


@pytest.mark.parametrize("error", COMPILED)
def test_a_tabulated_law_matches_its_compiled_twin(error):
    data = rs.Intervals([-INF, 0, 1, 2, 60], [0, 1, 2, 3, INF], counts=[2, 5, 9, 3, 1])
    twin = Law(error).distribution
    assert_agree(
        *(
            rs.sample(LocationScale(law), data, 8000, rng=seed)
            for seed, law in enumerate((error, twin))
        )
    )


@pytest.mark.parametrize(("size", "gap"), [(3, 50), (20, 1000), (200, 1e6)])
def test_cauchy_clusters_get_their_shares(size, gap):
    rng = np.random.default_rng(size)
    cluster = rng.normal(size=size)
    values = np.concatenate([cluster, gap + cluster * (1 + 1 / size)])
    grid = np.linspace(-gap / 2, gap / 2, 11)[5] + np.sinh(
        np.linspace(-1, 1, 8001) * np.arcsinh(gap / 2)
    )
    masses = [
        special.logsumexp(
            stats.cauchy.logpdf(values - (centre + grid)[:, None]).sum(axis=1), b=np.gradient(grid)
        )
        for centre in (0, gap)
    ]
    share = special.expit(masses[0] - masses[1])
    assert 0.2 < share < 0.8
    sets = rs.sample(Location("cauchy"), rs.rounded(values, 1e-5), 8000, rng=1)
    assert_share(sets.bounds("mu")[:, 0] < gap / 2, share)


def test_cauchy_clusters_with_unknown_scale():
    """By symmetry either cluster holds half, though the ridge between them spans six decades."""
    cluster = np.array([-1.1, -0.3, 0, 0.4, 1.5])
    sets = rs.sample(
        LocationScale("cauchy"), rs.rounded(np.r_[cluster, 1000 - cluster], 0.01), 8000, rng=1
    )
    mu = sets.bounds("mu").mean(axis=1)
    assert_same_law(mu[:4000], 1000 - mu[4000:])


@pytest.mark.parametrize("n", [5, 1000, 1e9])
def test_all_readings_equal(n):
    """The set is a triangle on the cell, whose height is one over the noise's range."""
    sets = rs.sample(LocationScale(), rs.rounded([3], 1, counts=[n]), 8000, rng=1)
    rng = np.random.default_rng(2)
    lowest = rng.beta(1, n, 8000)
    noise_range = stats.norm.isf((1 - lowest) * rng.beta(1, n - 1, 8000)) - stats.norm.ppf(lowest)
    assert_same_law(sets.bounds("sigma")[:, 1], 1 / noise_range)
    assert not sets.bounds("sigma")[:, 0].any()


@pytest.mark.parametrize("counts", [(600, 400), (999_999, 1)])
def test_two_adjacent_bins(counts):
    """Every noise fits, so the set follows from four order statistics."""
    sets = rs.sample(LocationScale(), rs.binned([0, 1, 2], counts), 8000, rng=1)
    shapes = np.array([1, counts[0] - 1, 1, counts[1] - 1, 1])
    gaps = np.random.default_rng(2).gamma(shapes, size=(8000, 5))
    first, last_low, first_high, last = stats.norm.ppf(
        np.cumsum(gaps, axis=1)[:, :4].T / gaps.sum(axis=1)
    )
    highest = 1 / np.maximum.reduce([last_low - first, last - first_high, (last - first) / 2])
    assert_same_law(sets.bounds("sigma")[:, 1], highest)


def test_order_never_matters():
    rng = np.random.default_rng(0)
    x, y = rng.integers(0, 4, 40), np.sort(rng.integers(0, 6, 40))
    order = rng.permutation(40)
    first = rs.sample(Linear(line(x)), rs.rounded(y, 1), 400, rng=1)
    second = rs.sample(Linear(line(x[order])), rs.rounded(y[order], 1), 400, rng=1)
    np.testing.assert_array_equal(first.bounds("b1"), second.bounds("b1"))


def test_a_badly_conditioned_design():
    """A cubic in the year has the same leading coefficient as one in the centred year."""
    years = np.arange(1990.0, 2020)
    data = rs.rounded(np.round(np.random.default_rng(0).normal((years - 2005) ** 2 / 20, 1)), 1)
    raw, centred = (
        rs.sample(Linear(np.vander(x, 4)), data, 4000, rng=seed)
        for seed, x in enumerate((years, years - 2005))
    )
    for name in ("b0", "sigma"):
        assert_same_law(raw.bounds(name)[:, 0], centred.bounds(name)[:, 0], name)
        assert_same_law(
            np.diff(raw.bounds(name)).ravel(), np.diff(centred.bounds(name)).ravel(), name
        )


def test_what_is_identified_among_collinear_columns_is_right():
    rng = np.random.default_rng(0)
    x, data = rng.normal(size=(2, 30)), rs.rounded(rng.integers(0, 5, 30), 1)
    full = rs.sample(
        Linear(np.column_stack([x[0], x[1], 1000 * x[1], 0 * x[0]])), data, 4000, rng=1
    )
    reduced = rs.sample(Linear(x.T), data, 4000, rng=2)
    for name in ("b1", "b2", "b3"):
        assert (full.bounds(name) == [-INF, INF]).all()
    for ours, theirs in (("b0", "b0"), ("b1 + 1000*b2", "b1"), ("sigma", "sigma")):
        assert_same_law(full.bounds(ours)[:, 1], reduced.bounds(theirs)[:, 1], ours)


def test_a_huge_bound_that_no_set_reaches_changes_nothing():
    lower = [0, 1, 2, 1, 3, 3, 2, 3]
    sets = [
        rs.sample(
            LocationScale(), rs.Intervals(lower, [1, 2, 3, 2, far, far, far, far]), 8000, rng=seed
        )
        for seed, far in enumerate((INF, 1e9, 1e300))
    ]
    assert_agree(sets[0], sets[1])
    assert_agree(sets[0], sets[2])


def test_huge_readings_are_not_taken_for_infinity():
    lower, upper = np.array([0, 1, -INF, -INF, 2]), np.array([1, 2, 1, 0, INF])
    plain = rs.sample(LocationScale(), rs.Intervals(lower, upper), 4000, rng=1)
    moved = rs.Intervals((1e9 + lower).clip(min=-1e30), (1e9 + upper).clip(max=1e30))
    assert_same_law(
        rs.sample(LocationScale(), moved, 4000, rng=2).bounds("sigma")[:, 1],
        plain.bounds("sigma")[:, 1],
    )


def test_uniform_noise_on_many_readings():
    """The range of the readings over sigma is the range of n uniforms."""
    values = np.random.default_rng(0).random(500)
    sets = rs.sample(LocationScale(stats.uniform()), rs.rounded(values, 1e-8), 2000, rng=1)
    assert_same_law(np.ptp(values) / sets.bounds("sigma")[:, 0], stats.beta(499, 2).cdf)


def test_many_separated_outcomes_are_unbounded_and_small():
    x = np.linspace(-1, 1, 400)
    sets = rs.sample(Binary(line(x)), x > 0, 400, rng=1)
    slope = sets.bounds("b1")
    assert (slope[:, 1] == INF).all() and np.median(slope[:, 0]) > 20
    assert len(sets.batch.pieces.slacks) < 12 * len(sets)


def test_many_parameters_give_the_least_squares_law():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 15))
    y = X.sum(axis=1) + rng.normal(size=60)
    fit, (squares,), *_ = np.linalg.lstsq(X, y)
    sets = rs.sample(Linear(X), rs.rounded(y, 1e-4), 2000, rng=1)
    error = np.sqrt(squares / 45 * np.linalg.inv(X.T @ X)[3, 3])
    assert_same_law(sets.bounds("b3")[:, 0], stats.t(45, fit[3], error).cdf)
    assert_same_law(squares / sets.bounds("sigma")[:, 0] ** 2, stats.chi2(45).cdf)


@pytest.mark.parametrize("scale", [None, 0.5])
@pytest.mark.parametrize("resolution", [1, 1e-3, 1e-9, 0])
def test_a_group_with_no_events_unbounds_its_own_effect_alone(resolution, scale):
    """That group's noise can always be met, so the other parameters follow from the first group."""
    times = np.array([3.0, 5, 8, 4, 11, 6])
    seen = rs.Intervals(times - resolution / 2, times + resolution / 2)
    both = rs.Intervals(np.r_[seen.lower, 9, 12, 9], np.r_[seen.upper, INF, INF, INF])
    sets = rs.sample(Linear(line([0] * 6 + [1] * 3), "gumbel_l", True, scale), both, 4000, rng=1)
    alone = rs.sample(Linear(np.ones(6), "gumbel_l", True, scale), seen, 4000, rng=2)
    assert (sets.bounds("b1")[:, 1] == INF).all()
    for name in alone.names:
        for ours, theirs in zip(sets.bounds(name).T, alone.bounds(name).T, strict=True):
            assert_same_law(ours, theirs, name)


@pytest.mark.parametrize(("error", "sign"), [("gumbel_l", 1), ("gumbel_r", -1)])
def test_gumbel_far_tails(error, sign):
    """The far reading adds a factor exp(-mu), and the near one sets the scale of exp(-mu)."""
    values = sign * np.array([10.0, 100])
    sets = rs.sample(Location(error), rs.rounded(values, 1e-6), 8000, rng=1)
    assert_same_law(np.exp(100 - sign * sets.bounds("mu")[:, 0]), stats.gamma(2).cdf)


def test_many_censored_rows_with_and_without_the_guard(monkeypatch):
    """Far from an infinite sigma, the steps that serve that boundary are left out."""
    rng = np.random.default_rng(0)
    visits = rng.normal(size=1000)
    passed = rng.normal(size=1000) < visits
    data = rs.Intervals(np.where(passed, -INF, visits), np.where(passed, visits, INF))
    quick = rs.sample(LocationScale(), data, 4000, rng=1)
    monkeypatch.setattr("randset.samplers.affine.chain.is_far_from_guards", lambda *_: False)
    assert_agree(quick, rs.sample(LocationScale(), data, 4000, rng=2))


def test_ties_under_heavy_tails_find_their_spike():
    """Five tied readings of seven put nearly all the mass at a sigma about their cell's width."""
    data = rs.rounded([1, 1, 1, 1, 1, 2, 3], 1e-6)
    assert (
        rs.sample(LocationScale("cauchy"), data, 2000, rng=1).quantile("sigma", 0.95).upper < 1e-4
    )


@pytest.mark.parametrize("resolution", [1e-6, 1e-10])
@pytest.mark.parametrize("columns", [2, 3])
def test_tied_replicates_under_heavy_tails_share_their_spikes(columns, resolution):
    """Each fit through the ties and other rows weighs 1 / (|det X| times its squared misses)."""
    rng, tied = np.random.default_rng(columns), 5
    X = np.c_[np.ones(columns + 3), rng.normal(size=(columns + 3, columns - 1))]
    y = rng.normal(size=len(X)).round(2)
    data = rs.rounded(y, resolution, counts=[tied] + [1] * (len(X) - 1))
    slopes = rs.sample(Linear(X, error="cauchy"), data, 4000, rng=1).bounds("b1")[:, 0]
    fits, weights = [], []
    for others in itertools.combinations(range(1, len(X)), columns - 1):
        rows = [0, *others]
        fits.append(np.linalg.solve(X[rows], y[rows]))
        misses = np.delete(y - X @ fits[-1], rows)
        weights.append(1 / abs(np.linalg.det(X[rows])) / np.prod(misses**2))
    assert effective_size(slopes) > 800
    for fit, share in zip(fits, weights / np.sum(weights), strict=True):
        assert_share(np.abs(slopes - fit[1]) < 1e-3, share)
    with pytest.raises(AssertionError):  # as if each spike kept the chains that started in it
        assert_share(np.abs(slopes - fits[np.argmax(weights)][1]) < 1e-3, 1 / len(fits))


@pytest.mark.parametrize("unit", [1e-20, 1e-7, 1e22])
def test_a_bounded_law_in_any_units(unit):
    def ends(unit, seed):
        model = Linear(np.c_[np.ones(5), np.arange(5)], stats.uniform(-unit, 2 * unit), scale=1)
        data = rs.rounded(unit * np.array([0, 1.9, 0, 1.9, 0.1]), unit * 0.01)
        return rs.sample(model, data, 1000, rng=seed).bounds("b0")[:, 0] / unit

    assert_same_law(ends(unit, 1), ends(1, 2))


@pytest.mark.parametrize("error", ["normal", "logistic", "gumbel_l"])
@pytest.mark.parametrize("scale", [1e-3, 1e-6, 1e-11])
def test_a_known_scale_far_below_the_resolution(error, scale):
    """Only the shared edge matters, so mu is that edge less the scale times an order statistic."""
    sets = rs.sample(Location(error, scale), rs.rounded([1, 1, 2], 1), 4000, rng=1)
    shares = Law(error).distribution.cdf((1.5 - sets.bounds("mu")[:, 0]) / scale)
    assert_same_law(shares, stats.beta(3, 1).cdf)


def test_bins_that_meet_at_zero_with_rounding_error():
    edges = np.array([0.1 + 0.2 - 0.3, 0, 0.1])
    noisy, clean = (
        rs.sample(LocationScale(), rs.Intervals(upper - 0.1, upper), 8000, rng=seed)
        for seed, upper in enumerate((edges, edges.round(1)))
    )
    assert_agree(noisy, clean)


@pytest.mark.parametrize("seed", range(4))
def test_a_kink_in_the_likelihood_does_not_slow_the_chain(seed):
    """Beside an outlier the other readings are all but tied, so Laplace noise has a sharp peak."""
    data = rs.rounded([-0.7, 0.1, 0.4, 0.9, 1.8, -0.2, 0.6, 1000], 1e-4)
    sets = rs.sample(LocationScale("laplace"), data, 8000, rng=seed)
    assert effective_size(sets.bounds("mu")[:, 0]) > len(sets) / 5
