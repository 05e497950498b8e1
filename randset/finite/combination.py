"""The rules of combination. Each takes sources on one frame and gives (result, conflict)."""

import math
from collections.abc import Callable, Sequence
from functools import reduce
from typing import TypeAlias

import numpy as np

from randset.finite.moebius import superset_sums, weights_on, with_intersections
from randset.finite.subsets import WAY_OUT, Operation, Subsets, pair_up, whole_frame

Combined: TypeAlias = tuple[Subsets, float]

#: PCR5 and PCR6 visit every choice of one focal set from each source.
MAX_PCR_CHOICES = 1_000_000_000
_NEAR_UNDERFLOW = 1e-280


def _fold(sources: Sequence[Subsets], operation: Operation) -> Subsets:
    return reduce(lambda a, b: pair_up(a, b, operation), sources)


def _without_empty(sets: Subsets) -> Combined:
    empty = sets.is_empty
    return sets.take(~empty), min(1.0, float(sets.weights[empty].sum()))


def conjunctive(sources: Sequence[Subsets]) -> Combined:
    """Intersections. The conflict stays on the empty set."""
    result = _fold(sources, Operation.INTERSECTION)
    return result, _without_empty(result)[1]


def dempster(sources: Sequence[Subsets]) -> Combined:
    """Intersections, given that they are not empty."""
    result, *waiting = sources
    while waiting and _smallest(result) * _smallest(waiting[0]) > _NEAR_UNDERFLOW:
        result = pair_up(result, waiting.pop(0), Operation.INTERSECTION)
    if waiting:
        return _dempster_in_logarithms([result, *waiting])
    result, conflict = _without_empty(result)
    _refuse_total_conflict(result)
    return result.with_weights(result.weights / result.weights.sum()), conflict


def _smallest(sets: Subsets) -> float:
    return float(sets.weights.min())


def _dempster_in_logarithms(sources: Sequence[Subsets]) -> Combined:
    """A mass too small for a float can still win, once later sources rule out the others."""
    logs = [source.with_weights(np.log(source.weights)) for source in sources]
    result = reduce(lambda a, b: pair_up(a, b, Operation.INTERSECTION, logarithmic=True), logs)
    empty = result.is_empty
    conflict = min(1.0, float(np.exp(result.weights[empty]).sum()))
    result = result.take(~empty)
    _refuse_total_conflict(result)
    weights = np.exp(result.weights - result.weights.max())
    return result.with_weights(weights / weights.sum()).merged(), conflict


def _refuse_total_conflict(meetings: Subsets) -> None:
    if not len(meetings):
        raise ValueError(
            "the evidence is in total conflict: no focal sets meet, so Dempster's rule is "
            "undefined. Discount the sources, or use rule='yager' or rule='disjunctive'"
        )


def disjunctive(sources: Sequence[Subsets]) -> Combined:
    """Unions: at least one source is right, so they cannot conflict."""
    return _fold(sources, Operation.UNION), 0.0


def yager(sources: Sequence[Subsets]) -> Combined:
    """Intersections. The conflict of all the sources together goes to the whole frame."""
    result, conflict = _without_empty(_fold(sources, Operation.INTERSECTION))
    return result.plus(whole_frame(result.size), [conflict]), conflict


def dubois_prade(sources: Sequence[Subsets]) -> Combined:
    """The intersection of one set from each source or, where that is empty, their union."""
    conflict = conjunctive(sources)[1]
    if len(sources) <= 2:
        return _fold(sources, Operation.INTERSECTION_ELSE_UNION), conflict
    # The rule is not associative. A set beside its complement carries both outcomes along.
    size, words = sources[0].size, sources[0].bits.shape[1]
    doubled = [
        Subsets(128 * words, np.hstack([sets.bits, sets.complements().bits]), sets.weights)
        for sets in sources
    ]
    both = _fold(doubled, Operation.INTERSECTION)
    meets, outside = np.hsplit(both.bits, 2)
    bits = np.where(meets.any(axis=1, keepdims=True), meets, outside ^ whole_frame(size))
    return Subsets(size, bits, both.weights).merged(), conflict


def pcr5(sources: Sequence[Subsets]) -> Combined:
    """Intersections. Each conflicting product goes back to its sets, in proportion to their mass.

    A set that several sources chose counts once, with the product of their masses.
    """
    return _redistributed(sources, "pcr5")


def pcr6(sources: Sequence[Subsets]) -> Combined:
    """As `pcr5`, but a set that several sources chose counts with the sum of their masses."""
    return _redistributed(sources, "pcr6")


def _redistributed(sources: Sequence[Subsets], rule: str) -> Combined:
    shape = [len(source) for source in sources]
    total = math.prod(shape)
    if total > MAX_PCR_CHOICES:
        raise ValueError(
            f"rule={rule!r} can visit {MAX_PCR_CHOICES:,} choices of a focal set from each source, "
            f"and there are more: combine two sources at a time, or {WAY_OUT}"
        )
    result, conflict = _without_empty(_fold(sources, Operation.INTERSECTION))
    returned = [np.zeros(length) for length in shape]
    step = max(1, 2**18 // (len(sources) * result.bits.shape[1]))
    strides = [math.prod(shape[:place]) for place in range(len(shape))]
    for first in range(0, total, step):
        numbers = np.arange(first, min(first + step, total))
        choices = np.array([numbers // s % n for s, n in zip(strides, shape, strict=True)])
        chosen = [source.take(rows) for source, rows in zip(sources, choices, strict=True)]
        meets = reduce(np.bitwise_and, [sets.bits for sets in chosen])
        clash = np.flatnonzero(~meets.any(axis=1))
        shares = _shares([sets.take(clash) for sets in chosen], rule == "pcr5")
        for gains, rows, share in zip(returned, choices[:, clash], shares, strict=True):
            np.add.at(gains, rows, share)
    bits = np.concatenate([source.bits for source in sources])
    return result.plus(bits, np.concatenate(returned)), conflict


def _shares(chosen: Sequence[Subsets], count_once: bool) -> np.ndarray:
    """How each choice's product is divided: a row for each source."""
    claims = np.array([sets.weights for sets in chosen])
    product = claims.prod(axis=0)
    for later in range(1, len(chosen)) if count_once else ():
        for earlier in range(later):
            same = (chosen[earlier].bits == chosen[later].bits).all(axis=1) & (claims[later] > 0)
            claims[earlier, same] *= claims[later, same]
            claims[later, same] = 0
    return np.divide(claims, claims.sum(axis=0), out=claims, where=product > 0) * product


def cautious(sources: Sequence[Subsets]) -> Combined:
    """Denœux's rule for sources that may share evidence: the least of their conjunctive weights.

    The conflict stays on the empty set.
    """
    for place, source in enumerate(sources):
        if source.cardinalities.max() < source.size:
            raise ValueError(
                f"rule='cautious' needs some mass on the whole frame, and source {place} has "
                "none: discount it a little first"
            )
    family = with_intersections(reduce(lambda a, b: a.plus(b.bits, b.weights), sources))

    def sums(values: np.ndarray, inverse: bool = False) -> np.ndarray:
        return superset_sums(family.with_weights(values), inverse)

    # The logarithm of a commonality is a sum over supersets of minus the weights' logarithms.
    evidence = [sums(np.log(sums(weights_on(family, source))), True) for source in sources]
    logs = sums(np.max(evidence, axis=0))
    commonalities = np.exp(logs - logs.max())
    masses = sums(commonalities, inverse=True)
    # The inversion subtracts, so rounding leaves traces on sets that have no mass.
    noise = np.finfo(float).eps * (1 + np.abs(logs).max()) * 8 * np.sqrt(len(family))
    result = family.with_weights(masses).take(masses > noise * commonalities)
    result = result.with_weights(result.weights / result.weights.sum())
    return result, _without_empty(result)[1]


RULES: dict[str, Callable[[Sequence[Subsets]], Combined]] = {
    rule.__name__: rule
    for rule in (dempster, conjunctive, disjunctive, yager, dubois_prade, pcr5, pcr6, cautious)
}
