"""Entropies and distances. Entropies are in bits, of masses that the empty set has no part of."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import TypeAlias

import numpy as np

from randset._native import finite as native
from randset._typing import Floats, Ints
from randset.finite.limits import MAX_LISTED_SIZE, refuse_too_many_pairs
from randset.finite.moebius import superset_sums, table_sums
from randset.finite.subsets import PerCell, Subsets

#: A number for two sets, from the sizes of their intersection, the first and the second.
Similarity: TypeAlias = Callable[[Ints, Ints, Ints], Floats]


def _similar_mass(sets: Subsets, similarity: Similarity) -> Floats:
    """For each set, the sum over all sets of their weight times their similarity to it."""
    refuse_too_many_pairs(len(sets) ** 2)
    sizes, step = sets.cardinalities, max(1, 2**16 // sets.bits.size)

    def parts() -> Iterator[Floats]:
        for first in range(0, len(sets), step):
            rows = slice(first, first + step)
            shared = np.bitwise_count(sets.bits[rows, None] & sets.bits).sum(axis=2, dtype=np.int64)
            yield similarity(shared, sizes[rows, None], sizes) @ sets.weights

    return np.concatenate(list(parts()))


def _jaccard(shared: Ints, own: Ints, other: Ints) -> Floats:
    either = own + other - shared
    return np.where(either, shared / np.maximum(either, 1), 1.0)


def jousselme_distance(a: Subsets, b: Subsets) -> PerCell:
    difference = Subsets.concatenate([a, b.with_weights(-b.weights)]).merged()
    if difference.weights.ndim == 1:
        refuse_too_many_pairs(len(difference) ** 2 // 2)
        form = native.jaccard(difference)
    else:
        form = (difference.weights * _similar_mass(difference, _jaccard)).sum(axis=0)
    return np.sqrt(np.clip(form / 2, 0, 1))


def pignistic(sets: Subsets) -> Floats:
    return sets.element_totals(1 / sets.cardinalities)


def plausibility_transform(sets: Subsets) -> Floats:
    contour = sets.element_totals()
    return np.asarray(contour / contour.sum(axis=0))


def _mean_surprise(masses: Floats, chances: Floats) -> PerCell:
    logs = np.log2(np.minimum(chances, 1), out=np.zeros(masses.shape), where=masses > 0)
    return 0 - (masses * logs).sum(axis=0)


def _shannon(chances: Floats) -> PerCell:
    return _mean_surprise(chances, chances)


def _conflict(similarity: Similarity, sets: Subsets) -> PerCell:
    return _mean_surprise(sets.weights, _similar_mass(sets, similarity))


def nonspecificity(sets: Subsets) -> PerCell:
    return np.log2(sets.cardinalities) @ sets.weights


def _deng(sets: Subsets) -> PerCell:
    sizes = sets.cardinalities
    return _shannon(sets.weights) + (sizes + np.log2(1 - 0.5**sizes)) @ sets.weights


def _aggregate(sets: Subsets) -> PerCell:
    """The largest entropy of a compatible probability.

    The labels with the most belief for each of them share it equally, and leave the frame.
    """
    if sets.size > MAX_LISTED_SIZE:
        raise ValueError(
            f"kind='aggregate' tries every subset of a frame of up to {MAX_LISTED_SIZE} labels, "
            f"and this has {sets.size:,}: coarsen it, or use kind='pignistic'"
        )
    beliefs = table_sums(sets.complements().table())[::-1].reshape(1 << sets.size, sets.cell_count)
    subsets, cells = np.arange(len(beliefs))[:, None], np.arange(sets.cell_count)
    gone, entropy = np.zeros(len(cells), np.int64), np.zeros(len(cells))
    while (gone != len(beliefs) - 1).any():
        sizes = np.bitwise_count(subsets & ~gone)
        gains = np.take_along_axis(beliefs, subsets | gone, axis=0) - beliefs[gone, cells]
        shares = np.where(sizes, gains / np.maximum(sizes, 1), -1)
        best = len(beliefs) - 1 - shares[::-1].argmax(axis=0)
        entropy += sizes[best, cells] * _shannon(np.maximum(shares[best, cells], 0)[None])
        gone |= best
    return entropy.reshape(sets.weights.shape[1:])


ENTROPIES: dict[str, Callable[[Subsets], PerCell]] = {
    "aggregate": _aggregate,
    "deng": _deng,
    "discord": partial(_conflict, lambda shared, own, other: shared / other),
    "hohle": lambda sets: _mean_surprise(sets.weights, superset_sums(sets.complements())),
    "jirousek_shenoy": lambda sets: _shannon(plausibility_transform(sets)) + nonspecificity(sets),
    "nguyen": lambda sets: _shannon(sets.weights),
    "pal": lambda sets: _shannon(sets.weights) + nonspecificity(sets),
    "pignistic": lambda sets: _shannon(pignistic(sets)),
    "strife": partial(_conflict, lambda shared, own, other: shared / own),
    "yager": partial(_conflict, lambda shared, own, other: np.minimum(shared, 1.0)),
}
