"""The papers' examples, run small, against what theory says of each."""

import numpy as np
import pytest
from scipy import integrate, stats

import randset as rs
from examples import (
    autoregression,
    length_of_means,
    marginalisation,
    reparametrisation,
    shrinking_sets,
    squared_mean,
    uniform_study,
)
from tests.support import FALSE_ALARM, Z


def assert_coverage(found, p, replicates):
    low, high = stats.binom.interval(1 - FALSE_ALARM, replicates, p)
    assert low <= np.min(found) * replicates <= np.max(found) * replicates <= high


def test_sets_shrink_to_the_density(tmp_path):
    table = shrinking_sets.main(40_000, tmp_path / "figure.png").set_index(["widths", "resolution"])
    tolerance = stats.kstwobign.isf(FALSE_ALARM) / np.sqrt(40_000)
    for widths, other in (("equal", "unequal"), ("unequal", "equal")):
        coarse, fine = table.loc[widths, 1], table.loc[widths, 0.0001]
        assert fine[f"to_{widths}"] < tolerance < min(fine[f"to_{other}"], coarse[f"to_{widths}"])
        assert fine["mean_length"] < 1e-3 * coarse["mean_length"]


def test_invariance_under_reparametrisation():
    table = reparametrisation.main()
    assert table["direct"].to_numpy() == pytest.approx(table["through_logs"], rel=1e-5)


@pytest.mark.parametrize("truth", uniform_study.THETAS)
def test_density_is_equation_3_8_as_the_study_integrates_it(truth):
    for n in uniform_study.SIZES:
        x = uniform_study.MODEL.simulate({"theta": truth}, n, rng=n)
        (theta,), cdfs = uniform_study.distributions(x[None])
        for jacobian in ("hannig", "fraser_l2"):
            found = rs.density(uniform_study.MODEL, x, jacobian)
            assert found.cdf(theta) == pytest.approx(cdfs[jacobian][0], abs=2e-4)
        at = found.ppf([0.1, 0.5, 0.9])
        width = at * (at - 1)
        printed = (x.sum() * (2 * at - 1) - n * at**2) / width / (width / width[0]) ** n
        ratios = rs.density(uniform_study.MODEL, x).pdf(at) / printed
        assert ratios == pytest.approx(ratios[0], rel=1e-6)


def test_reference_prior_from_its_definition():
    """It is exp E log(posterior at the truth), where large samples leave two exponential gaps."""

    def expected_log_mass(theta):
        def log_mass(first, second):
            above, below = (2 * theta - 1) * first, (2 * theta - 1) / (2 * theta) * second
            return np.exp(-first - second) * (below + np.log(-np.expm1(-above - below)))

        return integrate.dblquad(log_mass, 0, 30, 0, 30, epsabs=1e-5)[0]

    theta = np.array([1.01, 2, 10])
    defined = (2 * theta - 1) / (theta * (theta - 1)) / np.exp([*map(expected_log_mass, theta)])
    ratios = uniform_study.priors(theta[None], np.ones((1, 1)))["reference"][0] / defined
    assert ratios == pytest.approx(ratios[0], rel=1e-3)


def test_uniform_study(tmp_path):
    table = uniform_study.main(400, tmp_path / "figure.png")
    assert len(table) == 6 * 7 * 3
    for level in uniform_study.LEVELS:
        assert_coverage(table.query("method == 'hannig'")[f"coverage_{level}"], level, 400)


def test_autoregression_has_a_second_mode(tmp_path):
    table = autoregression.main(1, 2000, tmp_path / "figure.png").set_index("start")
    unknown, observed = table.loc["unknown"], table.loc["observed"]
    assert 0.01 < observed["second_mass"] < unknown["second_mass"] / 3 < 0.3
    assert 0.8 < unknown["a"] * unknown["second_a"] < 1.25


def test_naive_and_chi_square_equations():
    coverage = length_of_means.main(100, (1, 3))["coverage"]
    assert_coverage(coverage["chi_square"], 0.95, 100)
    assert coverage["naive"].max() < 0.6


def test_coverage_of_the_squared_mean():
    table = squared_mean.main(100, (0, 1))
    assert_coverage([*table["mu"], table["mu**2"][1]], 0.95, 100)
    assert table["mu**2"][0] == 0


def test_marginalisation_paradox(tmp_path):
    medians = marginalisation.main(20_000, tmp_path / "figure.png")[0.5]
    squares = 6 * rs.models.MultivariateNormal().simulate(marginalisation.TRUTH, 6, rng=1).var(
        axis=0
    )
    for group, other, first in (("lower", "upper", 0), ("upper", "lower", 1)):
        name = f"cov{first}_{first}"
        gaps = stats.chi2.cdf(squares[first] / medians[:, name], 5) - 0.5
        gaps = dict(zip(medians[:, name].index, np.abs(gaps), strict=True))
        assert gaps[group] < Z * 0.5 / np.sqrt(20_000) < gaps[other]
