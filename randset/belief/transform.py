"""New random sets from one old one."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from randset._checks import as_floats, as_integer
from randset._typing import Bools, Ints, Seed
from randset.belief import boundary, questions
from randset.belief.domain import Domain
from randset.belief.sources import as_names, columns_of
from randset.belief.weights import Weights
from randset.geometry import Batch

if TYPE_CHECKING:
    from randset.belief.random_set import RandomSet

#: Conditioning and Dempster's rule refuse an answer that rests on fewer draws than this.
FEWEST_DRAWS = 30
MAX_RESAMPLED = 100_000_000


def take(sets: RandomSet, rows: Ints, weights: Weights | None = None) -> RandomSet:
    if rows.ndim != 1:
        raise IndexError("a random set has one axis: index it by a number, slice, mask or list")
    weights = sets.weighting.take(rows) if weights is None else weights
    return sets.derive(lambda batch: batch.take(rows), weights=weights)


def normalize(sets: RandomSet) -> RandomSet:
    if sets.weighting.unequal is None and not sets.batch.is_empty.any():
        return sets
    kept = ~sets.batch.is_empty & (sets.weights > 0)
    if not kept.any():
        raise ValueError("all the mass is on the empty set, so there is no value to describe")
    return sets if kept.all() else take(sets, np.flatnonzero(kept))


def resample(sets: RandomSet, draws: int, rng: Seed) -> RandomSet:
    draws = as_integer(draws, "draws", most=MAX_RESAMPLED)
    rows = np.random.default_rng(rng).choice(len(sets), draws, p=sets.weighting.unequal)
    inherited = tuple(line.take(rows) for line in sets.weighting.lineages)
    return take(sets, rows, Weights(draws, None, inherited + Weights.independent(draws).lineages))


def rename(sets: RandomSet, names: Mapping[str, str]) -> RandomSet:
    columns_of(sets.names, list(names))
    renamed = [names.get(name, name) for name in sets.names]
    return sets.derive(lambda batch: batch, renamed, domain=sets.domain)


def project(sets: RandomSet, names: Sequence[str]) -> RandomSet:
    if len(names) == 1 and isinstance(names[0], list | tuple):
        names = names[0]
    if not names:
        raise ValueError(f"project needs at least one of the names {', '.join(sets.names)}")
    columns = columns_of(sets.names, as_names(names, len(names)))
    if tuple(names) == sets.names:
        return sets
    matrix = np.eye(len(sets.names))[columns]
    domain = sets.domain.project(columns)
    return sets.derive(lambda batch: batch.linear_map(matrix), names, domain=domain)


def linear_map(
    sets: RandomSet, matrix: ArrayLike, names: Sequence[str], shift: ArrayLike | None
) -> RandomSet:
    rows = as_floats(matrix, "matrix").copy()  # the inner sets are mapped later
    moves = None if shift is None else as_floats(shift, "shift").copy()

    def image(batch: Batch) -> Batch:
        each = batch.owners  # a batch takes one matrix for each piece, not each set
        return batch.linear_map(
            rows[each] if rows.ndim == 3 else rows,
            moves[each] if moves is not None and moves.ndim == 2 else moves,
        )

    for name, array, axes in (("matrix", rows, 3), ("shift", moves, 2)):
        if array is not None and array.ndim == axes and len(array) != len(sets):
            raise ValueError(f"{name} has {len(array)} entries, but there are {len(sets)} sets")
    domain = None
    if rows.shape[1:] == (len(sets.names),) and np.shape(moves) in ((), rows.shape[:1]):
        low, high = np.add(sets.domain.reach(rows), 0 if moves is None else moves)
        domain = Domain.box(low, high)
    return questions.explicit(sets, "linear_map").derive(image, names, domain=domain)


def discount(sets: RandomSet, rate: float) -> RandomSet:
    rate = questions.as_probability(rate, "rate")
    if rate == 0:
        return sets
    return with_domain(sets, np.arange(len(sets) + 1), sets.weighting.discounted(rate))


def with_domain(sets: RandomSet, rows: Ints, weights: Weights) -> RandomSet:
    """These rows of the sets, where one more row at the end is the whole domain."""
    closed = sets.domain.as_batch()
    open_ = boundary.trim(closed, sets.domain, like=questions.explicit(sets, "discount").batch)
    batch = inner = Batch.concatenate([sets.batch, closed]).take(rows)
    if sets.inner is not sets.batch or open_ is not closed:
        inner = Batch.concatenate([sets.inner, open_]).take(rows)
    return type(sets)(batch, sets.names, weights, sets.domain, inner, sets.conflict)


def given(sets: RandomSet, kept: Bools, supply: float, event: str) -> RandomSet:
    """The ``kept`` sets alone, with the others' mass as the conflict.

    The sets stem from ``supply`` effective draws, and ``event`` says what the kept ones do.
    """
    conflict = sets.weighting.share(~kept)
    rows = np.flatnonzero(kept & (sets.weights > 0))
    if not len(rows) and sets.weighting.is_exact:
        raise ValueError(f"total conflict: none of {event}, so Dempster's rule is undefined")
    result = take(sets, rows) if len(rows) else None
    found = result.weighting.distinct_draws() if result else 0
    if result is None or found < min(FEWEST_DRAWS, supply / 4):
        raise ValueError(
            f"too few of {event}: the answer would rest on {found:.0f} draws, and be noise. "
            "The conflict is total or nearly so; if it is not total, more draws will help"
        )
    result.conflict = conflict
    return result
