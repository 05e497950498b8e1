"""Tiny problems on which the chain can be compared with rejection."""

import numpy as np

import randset as rs
from randset.models.laws import COMPILED
from tests.support import law_gap

INF = np.inf


def line(x):
    return np.column_stack([np.ones(len(x)), x])


def ends(sets):
    """Each parameter's lower end, upper end and width, and the ends of their sum."""
    bounds = {name: sets.bounds(name) for name in sets.names}
    bounds["sum"] = sets.batch.support(np.outer([-1, 1], np.ones(len(sets.names)))) * [-1, 1]
    columns = {}
    for name, (low, high) in ((name, pair.T) for name, pair in bounds.items()):
        columns |= {f"{name} low": low, f"{name} high": high, f"{name} width": high - low}
    return {key: values.round(5) for key, values in columns.items()}  # atoms carry rounding noise


def largest_gap(sets, other):
    """The worst disagreement between two random sets' ends, as a multiple of its tolerance."""
    ours, theirs = ends(sets), ends(other)
    return max((law_gap(ours[key], theirs[key]), key) for key in ours)


def assert_agree(sets, other):
    gap, where = largest_gap(sets, other)
    assert gap < 1, f"{where} differs by {gap:.2f} times the tolerance"


def assert_matches_rejection(model, data, draws=4000, seed=0):
    reference = rs.sample(model, data, draws=draws, rng=seed, method="rejection")
    assert_agree(rs.sample(model, data, draws=4 * draws, rng=seed + 1), reference)


def random_problem(seed):
    """A model and data: coarse, often censored or one-sided, with or without covariates."""
    rng = np.random.default_rng(seed)
    n, columns = rng.integers(1, 6), rng.choice([1, 1, 2, 2, 3])
    X = np.column_stack([np.ones(n), rng.integers(-2, 3, (n, 2))])[:, :columns]
    kind = rng.choice(["unknown scale"] * 4 + ["known scale", "binary", "ordinal"])
    link = rng.choice(["logit", "probit", "cloglog"])
    if kind == "binary":
        model = rs.models.Binary(X, link, trials=rng.integers(1, 3, n))
        return model, rng.binomial(model.trials.astype(int), 0.5)
    if kind == "ordinal":
        return rs.models.Ordinal(X[:, 1:2], link, categories=rng.integers(3, 5)), rng.integers(
            0, 3, n
        )
    error = rng.choice(list(COMPILED))
    lower = np.floor(X @ rng.normal(size=columns) + rng.normal(size=n) * rng.choice([0.3, 1]))
    upper = lower + rng.choice([1, 1, 2], n)
    censoring = rng.random(n) / rng.choice([1e-9, 0.4, 1])
    lower, upper = (
        np.where(censoring < 0.5, -INF, lower),
        np.where((censoring >= 0.5) & (censoring < 1), INF, upper),
    )
    counts = 1 + (rng.random(n) < 0.15)
    scale = 1.0 if kind == "known scale" else None
    return rs.models.Linear(X, str(error), scale=scale), rs.Intervals(lower, upper, counts)
