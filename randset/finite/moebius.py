"""Sums over supersets and their inverse: the way between masses, commonalities and weights."""

from collections.abc import Sequence

import numpy as np

from randset._native import finite as native
from randset._typing import Floats
from randset.finite.limits import MAX_TABLE_SIZE, refuse_too_many_pairs
from randset.finite.subsets import Bits, Operation, PerCell, Subsets, distinct, pair_up, whole_frame
from randset.montecarlo.weights import SUM_TOLERANCE

#: The relative error of one commonality, with room for a few roundings.
_ROUNDING = 8 * np.finfo(float).eps


def superset_sums(family: Subsets, inverse: bool = False) -> Floats:
    """For each of these distinct sets, the total weight of those that contain it.

    The inverse finds the weights that have ``family.weights`` as their totals.
    """
    # The inverse needs a total for every subset. Sums do not: absent sets weigh nothing.
    crowded = family.size <= MAX_TABLE_SIZE and not _pairs_are_cheaper(family)
    if len(family) == 2**family.size or (crowded and not inverse):
        return table_sums(family.table(), inverse).take(family.bits[:, 0].view(np.int64), axis=0)
    refuse_too_many_pairs(len(family) ** 2 // 2)
    order = np.argsort(-family.cardinalities, kind="stable")
    sums = np.empty(family.weights.shape)
    sums[order] = _sums_by_pairs(family.take(order), inverse)
    return sums


def table_sums(table: Floats, inverse: bool = False) -> Floats:
    """`superset_sums` in place, in a table that is indexed by the sets' bits."""
    for element in range(len(table).bit_length() - 1):
        shape = len(table) >> (element + 1), 2, 1 << element, *table.shape[1:]
        without, within = table.reshape(shape).swapaxes(0, 1)
        (np.subtract if inverse else np.add)(without, within, out=without)
    return table


def _sums_by_pairs(family: Subsets, inverse: bool) -> Floats:
    if family.weights.ndim == 1:
        return native.sum_supersets(family, inverse)
    sums = family.weights.copy()
    for row, bits in enumerate(family.bits):
        (above,) = (family.bits[:row] & bits == bits).all(axis=1).nonzero()
        sums[row] += -sums[above].sum(axis=0) if inverse else family.weights[above].sum(axis=0)
    return sums


def _pairs_are_cheaper(family: Subsets) -> bool:
    return len(family) ** 2 < 50 * family.size << family.size


def family_of(size: int, bits: Sequence[Bits]) -> Subsets:
    return Subsets.unweighted(size, distinct(size, np.concatenate(bits))[0])


def with_intersections(sources: Sequence[Subsets]) -> Subsets:
    """A family that holds the whole frame and all intersections of the sources' sets.

    Commonalities on such a family determine all the others. It is the smallest one, unless
    summing over every subset of the frame is less work.
    """
    size = sources[0].size
    family = sets = family_of(size, [*(source.bits for source in sources), whole_frame(size)])
    while size > MAX_TABLE_SIZE or _pairs_are_cheaper(family):
        refuse_too_many_pairs(len(family) ** 2 // 2)
        larger = pair_up(family, sets, Operation.INTERSECTION)
        if len(larger) == len(family):
            return family
        family = Subsets.unweighted(size, larger.bits)
    return Subsets.every(size)


def trace_size(family: Subsets, logs: Floats | None = None) -> PerCell:
    """How large rounding can make what an inversion should leave at zero, relative to its input.

    The error of a value that is found from its logarithm grows with that logarithm.
    """
    growth = 4 if logs is None else 1 + np.abs(logs).max(axis=0)
    return _ROUNDING * growth * np.sqrt(len(family))


def from_commonalities(
    commonalities: Subsets, traces: PerCell, without_empty: bool = False
) -> tuple[Subsets, PerCell]:
    """The masses whose commonalities are in proportion to these, and where one is negative."""
    masses = superset_sums(commonalities, inverse=True)
    if without_empty:
        masses[commonalities.is_empty] = 0
    negative = masses.min(axis=0) < -SUM_TOLERANCE * np.abs(masses.sum(axis=0))
    masses *= masses > traces * commonalities.weights
    total = masses.sum(axis=0)
    masses /= np.where(total > 0, total, 1)
    return commonalities.with_weights(masses).pruned(), negative


def weights_of_evidence(sets: Subsets, family: Subsets) -> Subsets:
    """Minus the logarithm of the conjunctive weight of each set but the whole frame.

    The logarithm of a commonality is the sum of these over supersets.
    """
    logs = np.log(superset_sums(sets.on(family)))
    return family.with_weights(superset_sums(family.with_weights(logs), inverse=True))


def from_weights_of_evidence(evidence: Subsets) -> tuple[Subsets, PerCell]:
    """The inverse of `weights_of_evidence`, as `from_commonalities` gives it."""
    logs = superset_sums(evidence)
    commonalities = evidence.with_weights(np.exp(logs - logs.max(axis=0)))
    return from_commonalities(commonalities, trace_size(evidence, logs))
