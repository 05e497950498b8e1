"""New random sets from one old one."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from randset import assertions
from randset._checks import as_floats, as_integer, as_probability, in_order
from randset._typing import Bools, Floats, Ints, Seed
from randset.assertions import LazyBatch
from randset.belief import batches, boundary, questions
from randset.belief.domain import Domain
from randset.belief.sources import as_names, columns_of
from randset.geometry import Batch
from randset.geometry.units import in_usual_units, usual_units
from randset.montecarlo.weights import Weights

if TYPE_CHECKING:
    from randset.belief.random_set import RandomSet

#: Conditioning and Dempster's rule refuse an answer that rests on fewer draws than this.
FEWEST_DRAWS = 20
MAX_RESAMPLED = 100_000_000
#: The tolerance of the image of the domain, which need only enclose it.
_ROUGHLY = 1e-6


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


def merged(sets: RandomSet) -> RandomSet:
    """Exact sets, with the masses of equal ones added up where that is cheap to see."""
    batch = sets.batch
    if sets.inner is not batch or batch.dim > 3 or not isinstance(batch, Batch):
        return sets
    _, first, group = np.unique(batches.fingerprints(batch), return_index=True, return_inverse=True)
    masses = np.bincount(group, sets.weights)
    return sets if len(first) == len(sets) else take(sets, first, Weights.exact(masses))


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
    matrix = in_order(matrix, sets.names, "matrix")
    rows = as_floats(matrix, "matrix").copy()  # the inner sets are mapped later
    moves = as_floats(0.0 if shift is None else in_order(shift, names, "shift"), "shift").copy()

    def image(batch: Batch | LazyBatch) -> Batch | LazyBatch:
        if isinstance(batch, LazyBatch):
            is_shared = rows.ndim < 3 and moves.ndim < 2
            return (
                batch.linear_map(rows, moves)
                if is_shared
                else assertions.mapped_each(batch, rows, moves)
            )
        return batch.linear_map(  # a batch takes one matrix for each piece, not each set
            rows[batch.owners] if rows.ndim == 3 else rows,
            moves[batch.owners] if moves.ndim == 2 else moves,
        )

    for name, array, axes in (("matrix", rows, 3), ("shift", moves, 2)):
        if array.ndim == axes and len(array) != len(sets):
            raise ValueError(f"{name} has {len(array)} entries, but there are {len(sets)} sets")
    domain = None
    if rows.shape[1:] == (len(sets.names),) and moves.shape in ((), rows.shape[:1]):
        low, high = np.add(sets.domain.reach(rows), moves)
        domain = Domain.box(low, high)
    return sets.derive(image, names, domain=domain)


def map_through(sets: RandomSet, entries: Sequence[str | Mapping[str, str]]) -> RandomSet:
    named: list[tuple[str, str]] = []
    for entry in entries:
        named += entry.items() if isinstance(entry, Mapping) else [(entry, entry)]
    if not named:
        raise ValueError('map needs at least one expression, as in map(y="2*x")')
    parsed = [assertions.parse_expression(text, sets.names) for _, text in named]
    names = [name for name, _ in named]
    if all(each.text in sets.names for each in parsed) and len(set(parsed)) == len(parsed):
        texts = [each.text for each in parsed]
        return rename(project(sets, texts), dict(zip(texts, names, strict=True)))
    domain = _image_of(sets.domain, parsed)

    def image(batch: Batch | LazyBatch) -> Batch | LazyBatch:
        return assertions.mapped(boundary.for_expressions(batch, sets.domain, parsed), parsed)

    return sets.derive(image, names, domain=domain)


def _image_of(domain: Domain, expressions: Sequence[assertions.Expression]) -> Domain:
    """A box around the domain's image. Limits that only its open faces reach stay open."""

    def limits(space: Batch) -> Floats:
        return np.concatenate([assertions.bounds(space, each, _ROUGHLY) for each in expressions])

    whole = domain.as_batch()
    closed, inside = limits(whole), limits(boundary.trim(whole, domain))
    unreached = ((inside != closed) | np.isinf(closed)).all(axis=1)
    return Domain.box(closed[:, 0], closed[:, 1], open=unreached)


def condition(
    sets: RandomSet, assertion: Any, on: Sequence[str] | None, tolerance: float
) -> RandomSet:
    parsed = assertions.parse_assertion(assertion, sets.names, on)
    verdicts = assertions.decide(sets.inner, parsed, tolerance)
    meets = (verdicts != assertions.OUTSIDE) & (verdicts != assertions.EMPTY)
    met = given(sets, meets, sets.weighting.distinct_draws(), "the sets meet the condition")
    return met.derive(lambda batch: assertions.restricted(batch, parsed))


def discount(sets: RandomSet, rate: float) -> RandomSet:
    rate = as_probability(rate, "rate")
    if rate == 0:
        return sets
    return with_domain(sets, np.arange(len(sets) + 1), sets.weighting.discounted(rate))


def vacuous(sets: RandomSet, names: Sequence[str] | None = None) -> RandomSet:
    """The random set that is certain only of these parameters' domain, held in the sets' units."""
    names = names or sets.names
    columns = columns_of(sets.names, names)
    domain = sets.domain if names is sets.names else sets.domain.project(columns)
    closed = inner = domain.as_batch()
    if np.isinf([domain.lower, domain.upper]).any() or domain.open.any():
        pieces = assertions.hull(questions.solid(sets).batch.take(slice(100))).pieces
        units = usual_units(pieces)
        units = np.where(units > 0, units, boundary.typical_sizes(pieces))[columns]
        closed = inner = in_usual_units(closed, units)
        if domain.open.any():
            inner = boundary.trim(closed, domain, like=Domain.box(0 * units, units).as_batch())
    return type(sets)(closed, names, Weights.exact(1), domain, inner)


def with_domain(sets: RandomSet, rows: Ints, weights: Weights) -> RandomSet:
    """These rows of the sets, where one more row at the end is the whole domain."""
    sets, whole = questions.solid(sets), vacuous(sets)
    closed, open_ = whole.batch, whole.inner
    batch = inner = assertions.concatenate(sets.batch, closed).take(rows)
    if sets.inner is not sets.batch or open_ is not closed:
        inner = assertions.concatenate(sets.inner, open_).take(rows)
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
