"""Tiny problems, and the definition itself to judge the chain by."""

import numpy as np

import randset as rs
from randset.geometry import from_halfspaces
from randset.samplers import Run
from randset.samplers.smooth import draw_sets
from tests.support import law_gap


def chain(rows, draws=4000, seed=0):
    return draw_sets(rows, Run(draws, np.random.default_rng(seed), 1)).random_set()


def by_rejection(rows, draws, seed, most=400_000):
    """The sets of affine rows, straight from the noise; None if too few are not empty."""
    rng, place = np.random.default_rng(seed), {name: k for k, name in enumerate(rows.names)}
    dim, size = len(place), 4000
    scales = sorted({place[name] for block in rows.blocks for name in block.scales})
    domain = rows.domain or rs.belief.Domain.whole(dim)
    unit = np.eye(dim)
    guards = np.vstack([-unit, unit, domain.normals, -unit[scales]])
    limits = np.r_[-domain.lower, domain.upper, domain.offsets, np.zeros(len(scales))]
    kept = []
    for tried in range(size, most, size):
        normals, offsets = [np.tile(guards, (size, 1, 1))], [np.tile(limits, (size, 1))]
        for block in rows.blocks:
            cells = np.repeat(np.arange(len(block.counts)), block.counts.astype(int))
            noise = block.law.draw((size, len(cells)), rng)
            matrix = np.zeros((size, len(cells), dim))
            matrix[:, :, [place[name] for name in block.parameters]] = block.edges.X[cells]
            if block.scales:
                own = np.array([place[name] for name in block.scales])[block.groups[cells]]
                matrix[:, np.arange(len(cells)), own] = noise
            shift = 0 * noise if block.scales else noise
            normals += [-matrix, matrix]
            offsets += [shift - block.edges.lower[cells], block.edges.upper[cells] - shift]
        normals, offsets = np.concatenate(normals, axis=1), np.hstack(offsets)
        real = np.isfinite(offsets[0])
        starts = np.arange(size + 1) * real.sum()
        sets = from_halfspaces(normals[:, real].reshape(-1, dim), offsets[:, real].ravel(), starts)
        sets = sets.take(np.flatnonzero(~sets.is_empty))
        if scales:
            sets = sets.take(np.flatnonzero((sets.support(unit[scales]) > 1e-9).all(axis=1)))
        kept.append(sets)
        found = sum(map(len, kept))
        if found >= draws:
            weights = rs.belief.Weights.independent(found)
            return rs.RandomSet(type(sets).concatenate(kept), rows.names, weights, rows.domain)
        if (found + 5) * most < 0.7 * draws * tried:
            break
    return None


def features(sets):
    """Each parameter's ends and width, and those of one mixture of them."""
    mixed = " + ".join(f"{(-0.7) ** k} * `{name}`" for k, name in enumerate(sets.names))
    found = {}
    for text in (*(f"1 * `{name}`" for name in sets.names), mixed):
        low, high = np.round(sets.bounds(text), 9).T
        found |= {
            f"{text} low": low,
            f"{text} high": high,
            f"{text} width": np.round(high - low, 8),
        }
    return {name: values.clip(-1e12, 1e12) for name, values in found.items()}


def worst_gap(sets, reference):
    """The feature whose laws differ most, and by what multiple of the tolerance."""
    ours, theirs = features(sets), features(reference)
    return max((law_gap(ours[name], theirs[name]), name) for name in ours)


def random_model(seed):
    """Two or three small groups: some all equal, some of one reading, some censored."""
    rng = np.random.default_rng(seed)
    sizes = rng.integers(1, 4, rng.integers(2, 4))
    labels = np.repeat(np.arange(len(sizes)), sizes)
    readings = np.rint(rng.normal(size=len(labels)) * rng.choice([0.2, 1, 1.5], len(sizes))[labels])
    steps = rng.choice([1.0, 1.0, 2.0], len(sizes))[labels]
    lower, upper = readings - steps / 2, readings + steps / 2
    censoring = rng.choice([0, 0, 0.3, 1], len(sizes))[labels]
    censored = rng.random(len(labels)) < censoring
    above = rng.random(len(labels)) < 0.6
    lower[censored & ~above], upper[censored & above] = -np.inf, np.inf
    error = rng.choice(["normal", "normal", "logistic", "cauchy", "gumbel_l"])
    X = np.ones((len(labels), 1))
    if rng.random() < 0.3:
        X = np.column_stack([X, rng.integers(-1, 3, len(labels))])
    return rs.models.Linear(X, str(error), scale_by=labels), rs.Intervals(lower, upper)
