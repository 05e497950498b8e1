"""Sums over supersets and their inverse: the way between masses, commonalities and beliefs."""

import numpy as np

from randset._native import finite as native
from randset._typing import Floats
from randset.finite.subsets import (
    MAX_TABLE_SIZE,
    Operation,
    Subsets,
    pair_up,
    refuse_too_many_pairs,
)


def superset_sums(family: Subsets, inverse: bool = False) -> Floats:
    """For each of these distinct sets, the total weight of those that contain it.

    The inverse finds the weights that have ``family.weights`` as their totals.
    """
    # The inverse needs a total for every subset. Sums do not: absent sets weigh nothing.
    crowded = family.size <= MAX_TABLE_SIZE and not _pairs_are_cheaper(family)
    if len(family) == 2**family.size or (crowded and not inverse):
        table = family.table()
        for element in range(family.size):
            without, within = table.reshape(-1, 2, 1 << element).swapaxes(0, 1)
            (np.subtract if inverse else np.add)(without, within, out=without)
        return table[family.bits[:, 0]]
    refuse_too_many_pairs(len(family) ** 2 // 2)
    order = np.argsort(-family.cardinalities, kind="stable")
    sums = np.empty(len(family))
    sums[order] = native.sum_supersets(family.take(order), inverse)
    return sums


def _pairs_are_cheaper(family: Subsets) -> bool:
    return len(family) ** 2 < 50 * family.size << family.size


def with_intersections(sets: Subsets) -> Subsets:
    """A family that holds all intersections of ``sets``, one of which must be the whole frame.

    Commonalities on such a family determine all the others. It is the smallest one, unless
    summing over every subset of the frame is less work.
    """
    family = sets = sets.with_weights(np.ones(len(sets)))
    while sets.size > MAX_TABLE_SIZE or _pairs_are_cheaper(family):
        refuse_too_many_pairs(len(family) ** 2 // 2)
        larger = pair_up(family, sets, Operation.INTERSECTION)
        if len(larger) == len(family):
            return family
        family = larger.with_weights(np.ones(len(larger)))
    return Subsets.from_table(np.ones(2**sets.size))


def weights_on(family: Subsets, sets: Subsets) -> Floats:
    """The weights of ``sets`` in the order of ``family``, which holds each of them."""
    rows = np.concatenate([family.bits, sets.bits])
    weights = np.concatenate([np.zeros(len(family)), sets.weights])
    found = native.tally(Subsets(family.size, rows, weights), None, 0, len(family), False)
    assert found is not None
    return found[1]
