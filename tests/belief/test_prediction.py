"""A prediction draws the new observation's noise, so it is a Monte Carlo result for any sets."""

import numpy as np
import pytest
from scipy import stats

import randset as rs
from tests.belief.spread import assert_errors_match
from tests.product.catalogue import MODELS
from tests.support import Z

BINOMIAL = rs.models.Binomial(10)


def chances(ends, weights=None):
    return rs.RandomSet.from_intervals(ends, weights, name="p", domain=(0, 1))


def assert_near(masses, belief, plausibility):
    assert 0 < masses.se < 0.01
    assert abs(masses.belief - belief) < Z * masses.errors[0]
    assert abs(masses.plausibility - plausibility) < Z * masses.errors[1]


@pytest.mark.parametrize(
    ("ends", "weights"),
    [([[0.2, 0.4]], [1]), ([[0.1, 0.2], [0.3, 0.9], [0, 1]], [0.9, 0.07, 0.03])],
)
def test_exact_sets_give_the_mixture_of_their_laws(ends, weights):
    masses = BINOMIAL.predict(chances(ends, weights), 10, rng=0).masses("y <= 3")
    assert_near(masses, *(weights @ stats.binom.cdf(3, 10, ends))[::-1])


def test_the_whole_domain_of_a_discounted_source_gets_many_draws():
    drawn = chances([[0.2, 0.4]]).resample(5000, rng=0)
    given = drawn.discount(0.5).condition("0.1 <= p <= 0.5")
    below = stats.binom.cdf(3, 10, [[0.4, 0.5], [0.2, 0.1]]).mean(axis=1)
    assert_near(BINOMIAL.predict(given, rng=0).masses("y <= 3"), *below)


def test_one_seed_may_serve_for_resampling_and_for_the_noise():
    drawn = chances([[0.1, 0.1], [0.6, 0.6]]).resample(10_000, rng=3)
    below = stats.binom.cdf(1, 10, [0.1, 0.6]).mean()
    assert_near(BINOMIAL.predict(drawn, rng=3).masses("y <= 1"), below, below)


@pytest.mark.parametrize("kind", ["exact", "discounted"])
def test_errors_match_the_spread(kind):
    def figures(seed):
        sets = chances([[0.1, 0.3], [0.3, 0.4]], [0.8, 0.2])
        if kind == "discounted":
            sets = sets.resample(2000, seed).discount(0.9).condition("0.2 <= p <= 0.35")
        noise = rs.models.Location(scale=0.1).predict(sets.rename(p="mu"), rng=seed)
        masses, mean = noise.masses("y <= 0.3"), noise.expectation("y")
        return [masses.belief, mean.lower], [masses.errors[0], mean.se[0]]

    assert_errors_match([figures(seed) for seed in range(60)])


@pytest.mark.parametrize("name", ["location-scale", "ordinal", "simplex", "mixed"])
def test_no_model_calls_its_prediction_exact(name):
    case = MODELS[name]
    drawn = rs.sample(case.model, case.data, 200, rng=1)[:2]
    known = drawn.derive(drawn.focal_sets, weights=rs.belief.Weights.exact(2))
    new = case.model.predict(known, case.model.X[:1] if name == "ordinal" else None, rng=1)
    assert not new.weighting.is_exact
    assert len(np.unique(new.bounds("y"), axis=0)) > 2
