"""Random chains of operations on intervals, beside the same chains worked out by plain counting."""

from typing import NamedTuple

import numpy as np
from scipy import stats

import randset as rs
from randset.belief import Weights

TOP = 24
DRAWS = 1200


class Law(NamedTuple):
    """The exact masses of distinct intervals, and the domain."""

    ends: np.ndarray
    masses: np.ndarray
    domain: tuple = (0, TOP)

    @classmethod
    def of(cls, ends, masses, domain):
        ends, masses = np.reshape(ends, (-1, 2)), np.ravel(masses)
        kept = (ends[:, 0] <= ends[:, 1]) & (masses > 0)
        distinct, which = _distinct(ends[kept])
        return cls(distinct, np.bincount(which, masses[kept]) / masses[kept].sum(), domain)

    def cdf(self, x):
        return self.masses @ (self.ends <= x)[:, ::-1]


def _distinct(ends):
    values, codes = np.unique(ends, return_inverse=True)
    keys, which = np.unique(codes.reshape(-1, 2) @ [len(values), 1], return_inverse=True)
    return values[np.column_stack(np.divmod(keys, len(values)))], which


def _source(plan):
    """A law, and a function that gives it as an exact, drawn, weighted or sticky random set."""
    ends = np.sort(plan.integers(TOP + 1, size=(plan.choice([4, 2000]), 2)))
    ends[0] = 4, TOP - 4
    law = Law.of(ends.astype(float), plan.random(len(ends)) + 0.5, (0, TOP))
    kind = plan.choice(["exact", "resampled", "weighted", "sticky"])
    size = len(law.masses)

    def make(rng):
        exact = rs.RandomSet.from_intervals(law.ends, law.masses, domain=law.domain)
        if kind == "exact":
            return exact
        if kind == "resampled":
            return exact.resample(DRAWS, rng)
        if kind == "weighted":
            rows = rng.integers(size, size=DRAWS)
            return exact.take(rows, Weights.independent(law.masses[rows]))
        moves = np.maximum.accumulate(np.arange(DRAWS) * (rng.random(DRAWS) < 0.5))
        return exact.take(rng.choice(size, DRAWS, p=law.masses)[moves], Weights.chains([DRAWS]))

    return law, make


def _discount(plan, law):
    rate = plan.choice([0.05, 0.4])
    after = Law.of([*law.ends, law.domain], [*law.masses * (1 - rate), rate], law.domain)
    return after, lambda sets, rng, seed: sets.discount(rate)


def _condition(plan, law):
    low = np.floor(law.masses @ law.ends.clip(0, TOP).mean(axis=1)) - 2
    after = Law.of(np.maximum(law.ends, [low, -np.inf]), law.masses, law.domain)
    return after, lambda sets, rng, seed: sets.condition(f"x >= {low}")


def _combine(plan, law):
    others = [_source(plan) for _ in range(plan.integers(1, 4))]
    for other, _ in others:
        lows = np.maximum.outer(law.ends[:, 0], other.ends[:, 0])
        highs = np.minimum.outer(law.ends[:, 1], other.ends[:, 1])
        law = Law.of(np.dstack([lows, highs]), np.outer(law.masses, other.masses), (0, TOP))
    return law, lambda sets, rng, seed: rs.combine(
        sets, *(make(rng) for _, make in others), draws=2 * DRAWS, rng=seed
    )


def _joint(plan, law):
    other, make = _source(plan)
    means = (law.ends[:, None] + other.ends) / 2
    after = Law.of(means, np.outer(law.masses, other.masses), np.add(law.domain, (0, TOP)) / 2)

    def step(sets, rng, seed):
        second = make(rng).rename(x="y")
        if min(len(sets), len(second)) > 10 and second.weighting.is_exact:
            second = second.resample(DRAWS, rng)  # every product would take too long
        return rs.joint(sets, second, rng=seed).map(x="(x + y) / 2")

    return after, step


def _predict(plan, law):
    """One uniform number gives a count at each end, so the pair of counts has this law."""
    cdfs = stats.binom.cdf(np.arange(TOP + 1), TOP, law.ends.clip(0, TOP)[..., None] / TOP)
    before = np.pad(cdfs, ((0, 0), (0, 0), (1, 0)))[..., :-1]
    shared = np.minimum(cdfs[:, 0, :, None], cdfs[:, 1, None]) - np.maximum(
        before[:, 0, :, None], before[:, 1, None]
    )
    pairs = np.moveaxis(np.indices((TOP + 1, TOP + 1), float), 0, -1)
    after = Law.of(pairs, np.tensordot(law.masses, shared.clip(0), 1), (-np.inf, np.inf))
    model = rs.models.Binomial(TOP)
    return after, lambda sets, rng, seed: model.predict(sets.map(p=f"x / {TOP}"), rng=seed).rename(
        y="x"
    )


def _resample(plan, law):
    return law, lambda sets, rng, seed: sets.resample(DRAWS, seed)


OPERATIONS = (_discount, _condition, _combine, _combine, _joint, _predict, _resample)


def random_chain(number):
    """The exact law at the end of a chain, a function of a seed that runs it, and its steps."""
    plan = np.random.default_rng([*b"chain", number])
    law, make = _source(plan)
    steps, names = [], []
    for k in plan.integers(len(OPERATIONS), size=plan.integers(2, 5)):
        law, step = OPERATIONS[k](plan, law)
        steps.append(step)
        names.append(OPERATIONS[k].__name__)

    def run(seed):
        rng = np.random.default_rng([number, seed])
        sets = make(rng)
        for step in steps:  # every step is given the same seed, as users will do
            sets = step(sets, rng, seed)
        return sets

    return law, run, "".join(names)
