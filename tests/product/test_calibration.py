"""Over many seeds, the errors of every sampler and of derived sets match the real spread."""

import numpy as np
import pytest
from scipy import stats

import randset as rs
from tests.belief.chains import TOP, random_chain
from tests.product.catalogue import MODELS
from tests.support import FALSE_ALARM, Z

#: Batch means are themselves a little biased at these run lengths.
BIAS = 1.15
QUICK = ["location-scale", "separated", "ordinal", "simplex", "mixed"]


def figures(name, draws, seed, parameter, threshold):
    """Estimates, each with the standard error that the library reports or implies."""
    sets = rs.sample(MODELS[name].model, MODELS[name].data, draws, rng=seed, workers=1)
    masses, quartile = sets.masses(f"{parameter} <= {threshold}"), sets.quantile(parameter, 0.25)
    interval = sets.interval(parameter, 0.5)
    return [
        (masses.belief, masses.errors[0]),
        (quartile.lower, quartile.se[0]),
        (interval[0], interval.se[0]),
    ]


def assert_calibrated(estimates, errors, label):
    """The ratio of the variances is chi-square."""
    freedom = len(estimates) - 1
    low, high = np.sqrt(stats.chi2.ppf([FALSE_ALARM, 1 - FALSE_ALARM], freedom) / freedom)
    ratio = np.std(estimates, ddof=1) / np.sqrt(np.mean(np.square(errors)))
    assert low / BIAS < ratio < high * BIAS, f"{label}: the spread is {ratio:.2f} times the error"


def check(name, seeds, draws):
    pilot = rs.sample(MODELS[name].model, MODELS[name].data, draws, rng=0).normalize()
    # A parameter with finite ends and no atom in the middle of its law.
    parameter = next(
        name
        for name in reversed(pilot.names)
        if len(np.unique(pilot.bounds(name)[:, 0].round(9))) > len(pilot) / 3
    )
    ends = pilot.bounds(parameter)
    threshold = np.quantile(ends[np.isfinite(ends)], 0.7)
    results = np.array(
        [figures(name, draws, seed, parameter, threshold) for seed in range(1, seeds + 1)]
    )
    for label, (estimates, errors) in zip(
        ("belief", "quantile", "interval"), results.transpose(1, 2, 0), strict=True
    ):
        if np.ptp(estimates) > 1e-9 and np.isfinite(estimates).all():
            assert_calibrated(estimates, errors, label)


@pytest.mark.parametrize("name", QUICK)
def test_standard_errors(name):
    check(name, seeds=80, draws=2000)


@pytest.mark.long
@pytest.mark.parametrize("name", [name for name in MODELS if name != "equal readings"])
def test_standard_errors_closely(name):
    check(name, seeds=60 if "family" in name else 400, draws=4000)


@pytest.mark.parametrize("name", ["location-scale", "mixed"])
def test_ess(name):
    """The mean rank of a chain with this ESS varies as that of so many independent draws."""
    runs = [
        rs.sample(MODELS[name].model, MODELS[name].data, 2000, rng=seed, workers=1)
        for seed in range(80)
    ]
    sizes = np.array([sets.summary("sigma")["ess"].item() for sets in runs])
    ranks = [
        stats.rankdata([sets.bounds("sigma")[:, end] for sets in runs]).reshape(80, -1)
        for end in (0, 1)
    ]
    means = max((rank.mean(axis=1) / rank.size for rank in ranks), key=np.std)
    assert_calibrated(means, (12 * sizes) ** -0.5, "mean rank")


def test_errors_that_ignore_autocorrelation_fail():
    rng = np.random.default_rng(0)
    sticky = np.repeat(rng.random((80, 250)) < 0.3, 8, axis=1)
    with pytest.raises(AssertionError):
        assert_calibrated(sticky.mean(axis=1), sticky.std(axis=1) / np.sqrt(2000), "control")


def check_chain(number, seeds):
    law, run, steps = random_chain(number)
    points = np.arange(TOP) + 0.3
    exact = np.array([law.cdf(x) for x in points])
    at = np.abs(exact - 0.5).argmin(axis=0)
    runs = [run(seed) for seed in range(seeds)]
    cdfs = [sets.cdf("x", points[at]) for sets in runs]
    for end, expected in enumerate(exact[at, [0, 1]]):
        estimates, errors = np.array([(cdf[end][end], cdf.se[end][end]) for cdf in cdfs]).T
        typical = np.sqrt(np.mean(errors**2))
        # A ratio of sums has a bias, which is small beside one run's error.
        assert abs(estimates.mean() - expected) <= typical * (Z / seeds**0.5 + 0.1) + 1e-9, steps
        assert errors.all() != runs[0].weighting.is_exact, steps
        if np.ptp(estimates) > 1e-9:
            assert_calibrated(estimates, errors, steps)


@pytest.mark.parametrize("number", [0, 1, 3, 5, 6, 10])
def test_random_chains_of_operations(number):
    check_chain(number, seeds=30)


@pytest.mark.long
@pytest.mark.parametrize("number", range(60))
def test_random_chains_of_operations_closely(number):
    check_chain(number, seeds=200)
