"""The contour from the likelihood, against counts of the sets and closed forms."""

import numpy as np
import pytest
from scipy import special, stats

import randset as rs
from randset import models
from tests.affine.cases import line
from tests.evidence.sources import MICHELSON, NORMAL, PAIRS, assert_close, readings, sampled


def typical_points(sets, count=12):
    ends = np.stack([sets[:count].bounds(name) for name in sets.names], axis=1)
    if sets.names[0] == "p0":
        return sets[:count].select(rule="centroid")
    return ends.clip(-5, 5).mean(axis=2) + 0.01


@pytest.mark.parametrize(
    "case", [case for case in PAIRS if case not in ("an exact value", "flat sets")]
)
def test_the_contour_agrees_with_counting(case):
    pooled = rs.combine(*sampled(case, 100), draws=6000)
    points = typical_points(pooled)
    assert pooled.evidence.contour(points) is not None or pooled.evidence.hidden
    assert_close(pooled.contour(points), pooled[:].contour(points))


def test_michelsons_contour_is_the_likelihood():
    sets = rs.sample(NORMAL, rs.rounded(MICHELSON.speed, 10), 40_000, rng=1)
    mu, sigma = np.meshgrid(np.linspace(299830, 299875, 30), np.linspace(65, 95, 30))
    edges = (MICHELSON.speed.to_numpy()[:, None, None] - mu) / sigma
    logs = np.log(special.ndtr(edges + 5 / sigma) - special.ndtr(edges - 5 / sigma)).sum(axis=0)
    contour = sets.contour({"mu": mu, "sigma": sigma})
    assert np.ptp(np.log(contour) - logs) < 1e-8
    assert (contour.se < 0.03 * contour).all()
    # Its integral is the mean area of a set.
    mu, sigma = np.meshgrid(np.linspace(299800, 299905, 106), np.linspace(50, 130, 81))
    total = sets.contour({"mu": mu, "sigma": sigma})
    area = rs.belief.Estimate(total.sum(), total.se.sum())
    assert_close(area, sets.weighting.mean(sets.volumes()))


def test_the_contour_of_counts_is_exact():
    p = np.array([-0.1, 0, 0.2, 0.9, 1])
    contour = rs.sample(models.Binomial(9), 0, 10, rng=1).contour(p)
    np.testing.assert_allclose(contour, np.nan_to_num(stats.binom.pmf(0, 9, p)))
    assert not contour.se.any()
    rates = rs.sample(models.Poisson(3), 7, 10, rng=1).contour([0, 2, 30])
    np.testing.assert_allclose(rates, stats.poisson.pmf(7, [0, 6, 90]))
    shares = rs.sample(models.Categorical(), [3, 0, 2], 10, rng=1).contour(
        [[0.5, 0.1, 0.4], [1] * 3]
    )
    np.testing.assert_allclose(shares, [stats.multinomial.pmf([3, 0, 2], 5, [0.5, 0.1, 0.4]), 0])


@pytest.mark.parametrize("count", [7, 300])
def test_the_contour_of_a_mean_is_students_in_shape(count):
    values = np.random.default_rng(0).normal(size=8).round(6)
    sets = rs.sample(NORMAL, rs.rounded(values, 1e-6), rng=1).project("mu")
    mu = values.mean() + stats.sem(values) * np.linspace(-5, 5, count)
    # Given mu, the sets' slices are as frequent as the readings are far from it.
    gaps = np.abs(values - mu[:, None])
    shape = np.log(gaps.sum(axis=1)) - 4 * np.log(np.square(gaps).sum(axis=1))
    assert np.ptp(np.log(sets.contour(mu)) - shape) < 0.01


@pytest.mark.parametrize("names", [["b1"], ["b0", "b1"], ["sigma"]])
def test_the_contour_of_a_projection_agrees_with_counting(names):
    data = readings(0, 2, 1, 3, 3, 6, 4, 7, step=1)
    sets = rs.sample(models.Linear(line(np.arange(8))), data, 20_000, rng=1).project(*names)
    points = typical_points(sets, 8)
    assert sets.evidence.contour(points) is not None
    assert_close(sets.contour(points), sets[:].contour(points))


def test_a_prior_multiplies_the_contour():
    prior = rs.RandomSet.from_intervals([[0, 0.4], [0.2, 1]], [0.7, 0.3], "p")
    both = rs.combine(rs.sample(models.Binomial(9), 4, rng=1), prior)
    assert_close(both.contour([0.1, 0.3, 0.6]), both[:].contour([0.1, 0.3, 0.6]))


def test_exact_values_make_no_point_plausible():
    assert not rs.sample(NORMAL, rs.exact([0, 1, 3]), 100, rng=1).contour([1, 1.5]).any()


@pytest.mark.parametrize(("offset", "unit"), [(1e9, 1), (0, 1e-20), (0, 1e20)])
def test_the_contour_in_other_units(offset, unit):
    values = np.array([0, 1, 1, 2, 4, 1])
    plain = rs.sample(NORMAL, rs.rounded(values, 1), rng=1).contour([1.5, 1.4])
    moved = rs.sample(NORMAL, rs.rounded(offset + unit * values, unit), rng=2)
    assert_close(moved.contour([offset + 1.5 * unit, 1.4 * unit]), plain)
