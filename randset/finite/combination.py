"""The rules of combination. Each takes sources on one frame and gives (result, conflict).

They serve one mass function and an array of them alike.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import TypeAlias

import numpy as np

from randset._native import finite as native
from randset.finite import limits, moebius, stack
from randset.finite.stack import Sources, Stack
from randset.finite.subsets import (
    Operation,
    PerCell,
    Subsets,
    anywhere,
    distinct,
    empty_set,
    pair_up,
    whole_frame,
)

Combined: TypeAlias = tuple[Subsets, PerCell]
#: The conjunctive combination of sources, given whether their weights are logarithms.
Conjoin: TypeAlias = Callable[[Sources, bool], Subsets]

#: If at least this much mass is free of conflict, what underflowed on the way is less than
#: 1e-200 of it. Otherwise Dempster's rule starts again, in logarithms.
_SAFE_FROM_UNDERFLOW = 1e-100
_intersect_logarithms = partial(pair_up, logarithmic=True)


def intersections(sources: Sources, logarithmic: bool = False) -> Subsets:
    return stack.reduce(sources, _intersect_logarithms if logarithmic else pair_up)


def _fold(sources: Sources, operation: Operation) -> Subsets:
    return stack.reduce(sources, lambda a, b: pair_up(a, b, operation))


def conjunctive(sources: Sources, conjoin: Conjoin = intersections) -> Combined:
    """Intersections. The conflict stays on the empty set."""
    met = conjoin(sources, False)
    return met, met.empty_weight


def dempster(sources: Sources, conjoin: Conjoin = intersections) -> Combined:
    """Intersections, given that they are not empty. Total conflict stays on the empty set."""
    met = conjoin(sources, False)
    is_new = len(sources) > 1
    bits, weights, conflict, doubtful = native.given_nonempty(met, _SAFE_FROM_UNDERFLOW, is_new)
    result = Subsets(met.size, bits, weights)
    if not anywhere(doubtful):
        return result, conflict
    if weights.ndim == 1:
        return _dempster_in_logarithms(sources, conjoin)
    (cells,) = doubtful.nonzero()
    conflict = np.array(np.broadcast_to(conflict, doubtful.shape))
    again, conflict[cells] = _dempster_in_logarithms(stack.in_cells(sources, cells), conjoin)
    return result.with_cells(cells, again), conflict


def _dempster_in_logarithms(sources: Sources, conjoin: Conjoin) -> Combined:
    """A mass too small for a float can still win, once later sources rule out the others."""
    with np.errstate(divide="ignore"):
        logs = stack.each(sources, lambda source: source.with_weights(np.log(source.weights)))
    met = conjoin(logs, True)
    kept = met.take(~met.is_empty)
    largest = kept.weights.max(axis=0, initial=-np.inf)
    is_total = largest == -np.inf
    weights = np.exp(kept.weights - np.where(is_total, 0, largest))
    weights /= weights.sum(axis=0) + is_total
    result = kept.with_weights(weights).plus(empty_set(met.size), is_total).pruned()
    return result, np.where(is_total, 1, np.exp(met.weights[met.is_empty]).sum(axis=0))[()]


def disjunctive(sources: Sources) -> Combined:
    """Unions: at least one source is right, so they cannot conflict."""
    return _fold(sources, Operation.UNION), 0.0


def yager(sources: Sources, conjoin: Conjoin = intersections) -> Combined:
    """Intersections. The conflict of all the sources together goes to the whole frame."""
    met, conflict = conjunctive(sources, conjoin)
    return met.with_empty_as_whole(), conflict


def dubois_prade(sources: Sources) -> Combined:
    """The intersection of one set from each source or, where that is empty, their union."""
    met, conflict = conjunctive(sources)
    if len(sources) <= 2:
        return _fold(sources, Operation.INTERSECTION_ELSE_UNION), conflict

    # The rule is not associative. A set beside its complement carries both outcomes along.
    def doubled(sets: Subsets) -> Subsets:
        bits = np.hstack([sets.bits, sets.complements().bits])
        return Subsets(64 * bits.shape[1], bits, sets.weights)

    both = intersections(stack.each(sources, doubled))
    meets, outside = np.hsplit(both.bits, 2)
    bits = np.where(meets.any(axis=1, keepdims=True), meets, outside ^ whole_frame(met.size))
    return Subsets(met.size, bits, both.weights).merged(), conflict


def pcr5(sources: Sources) -> Combined:
    """Intersections. Each conflicting product goes back to its sets, in proportion to their mass.

    A set that several sources chose counts once, with the product of their masses.
    """
    return _redistributed(sources, "pcr5")


def pcr6(sources: Sources) -> Combined:
    """As `pcr5`, but a set that several sources chose counts with the sum of their masses."""
    return _redistributed(sources, "pcr6")


def _redistributed(sources: Sources, rule: str) -> Combined:
    counts = [0]
    for source in sources:
        counts.append(len(source))
        if len(source) > 1 and math.prod(counts[1:]) > limits.MAX_PCR_CHOICES:
            raise ValueError(
                f"rule={rule!r} can visit {limits.MAX_PCR_CHOICES:,} choices of a focal set from "
                f"each source, and there are more: combine two sources at a time, or "
                f"{limits.WAY_OUT}"
            )
    met, conflict = conjunctive(sources)
    chosen = Subsets.concatenate(list(sources))
    bits, places = distinct(met.size, chosen.bits)
    starts = np.cumsum(counts, dtype=np.int64)
    gains = native.redistribute(
        chosen.bits, chosen.weights, starts, places, len(bits), rule == "pcr5"
    )
    parts = [met.take(~met.is_empty), Subsets(met.size, bits, gains)]
    return Subsets.concatenate(parts).merged(), conflict


def cautious(sources: Sources) -> Combined:
    """Denœux's rule for sources that may share evidence: the least of their conjunctive weights.

    Each source needs some mass on the whole frame. The conflict stays on the empty set.
    """
    family = moebius.with_intersections(stack.parts(sources))
    evidence = stack.each(sources, lambda source: moebius.weights_of_evidence(source, family))
    most = stack.reduce(evidence, lambda a, b: a.with_weights(np.maximum(a.weights, b.weights)))
    result = moebius.from_weights_of_evidence(most)[0]
    return result, result.empty_weight


def bold(sources: Sources) -> Combined:
    """The dual of `cautious`: the least disjunctive weights. Each needs mass on the empty set."""
    return cautious(stack.each(sources, Subsets.complements))[0].complements(), 0.0


def average(sources: Sources) -> Combined:
    """The mean of each set's masses."""
    if isinstance(sources, Stack):
        total = sources.reduce(lambda a, b: a.with_weights(a.weights + b.weights))
    else:
        total = Subsets.concatenate(sources).merged()
    return total.with_weights(total.weights / len(sources)), 0.0


RULES: dict[str, Callable[..., Combined]] = {
    rule.__name__: rule
    for rule in (
        *(dempster, conjunctive, disjunctive, yager, dubois_prade),
        *(pcr5, pcr6, cautious, bold, average),
    )
}
