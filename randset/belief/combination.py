"""Independent sources: evidence about the same parameters combined, or others side by side."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np

from randset._checks import as_integer
from randset._typing import Seed
from randset.belief import transform
from randset.belief.domain import Domain
from randset.belief.meeting import conjoin, refuse_too_many
from randset.belief.random_set import RandomSet
from randset.belief.sources import columns_of
from randset.belief.weighted import any_evidence, common_model
from randset.finite import MassFunction, combine_finite
from randset.montecarlo.pairing import Design, Pairs
from randset.montecarlo.results import Estimate
from randset.montecarlo.weights import Weights
from randset.sets.meeting import FEW_SHAPES

RULES = ("dempster", "conjunctive", "disjunctive", "yager")
#: Sampled sources give about this many pairs, or twice the draws of the largest if that is more.
DEFAULT_PAIRS = 10_000
_MEETING = "the sources' sets meet"


def combine(*sources: Any, rule: str = "dempster", draws: int | None = None, rng: Seed = 0) -> Any:
    """Combine independent evidence about the same parameters, as random sets or mass functions.

    One set from each source is intersected. The mass of those that do not meet is the result's
    ``conflict``, and the rules differ in what becomes of it:

    - ``"dempster"`` drops it and scales up the rest;
    - ``"conjunctive"`` leaves it on the empty set;
    - ``"yager"`` moves it to the whole domain;
    - ``"disjunctive"`` unites the sets instead, for when only one source need be right.

    A `MassFunction` has more rules. Parameters are matched by name, and a source says nothing of
    those that it lacks. Exact sources give an exact result. Sampled ones give about ``draws`` of
    their pairs that meet, chosen with ``rng``; if too few meet, Dempster's rule raises an error.

    >>> a = RandomSet.from_intervals([[0, 2], [3, 5]])
    >>> b = RandomSet.from_intervals([[1, 4], [4.5, 6]])
    >>> both = combine(a, b)
    >>> both.conflict, both.bounds("x").tolist()
    (0.25, [[1.0, 2.0], [3.0, 4.0], [4.5, 5.0]])
    """
    if sources and all(isinstance(source, MassFunction) for source in sources):
        return combine_finite(sources, rule)
    sources = checked_sources(sources, "combine")
    if rule not in RULES:
        raise ValueError(
            f"rule must be one of {RULES} for random sets, not {rule!r}; "
            "coarsen gives mass functions on a finite frame, which have more rules"
        )
    draws = None if draws is None else as_integer(draws, "draws")
    evidence = any_evidence(sources) if rule == "dempster" and len(sources) > 1 else None
    if evidence and (pooled := evidence.pool(sources, draws, rng)) is not None:
        pooled.model = common_model(sources)
        return pooled
    return by_sets(sources, rule, draws, rng)


def by_sets(sources: Sequence[RandomSet], rule: str, draws: int | None, rng: Seed) -> RandomSet:
    """`combine`, with no look at the sources' evidence."""
    runs = [line.draws.total for source in sources for line in source.weighting.lineages]
    wanted = max(DEFAULT_PAIRS, 2 * max(runs, default=0))
    wanted = draws or wanted
    generator = np.random.default_rng(rng)
    if rule == "disjunctive":
        return reduce(lambda a, b: _united(a, b, generator), _aligned(sources))
    # Curved images meet a few sets exactly, and many sets faster through polygons.
    is_crowded = sum(len(source) > FEW_SHAPES for source in sources) > 1
    if is_crowded or len({name for source in sources for name in source.names}) > 2:
        sources = tuple(source.derive(source.focal_sets.outer_polygons()) for source in sources)
    aligned = _aligned(sources)

    supply = min(wanted, *(source.weighting.distinct_draws() for source in sources))
    met, log_kept = aligned[0], 0.0
    for step, source in enumerate(aligned[1:]):
        if step and met.weighting.is_exact:  # many sources must neither pile up nor underflow
            if rule == "dempster":
                kept = float(met.weighting.share(~met.closures.is_empty))
                met = transform.given(met, ~met.closures.is_empty, supply, _MEETING)
                log_kept += math.log(kept)
            met = transform.merged(met)
        met = _in_usual_units(conjoin(met, source, wanted, generator))
    empty = met.closures.is_empty
    if rule == "dempster":
        met = transform.given(met, ~empty, supply, _MEETING)
        kept, last = math.exp(log_kept), met.conflict
        met.conflict = Estimate(min(kept * last - math.expm1(log_kept), 1), kept * last.se)
        return met
    if rule == "yager" and empty.any():
        met = transform.with_domain(met, np.where(empty, -1, np.arange(len(met))), met.weighting)
    met = met.derive(met.focal_sets)
    met.conflict = met.weighting.share(empty)
    return met


def joint(*sources: RandomSet, rng: Seed = None) -> RandomSet:
    """Independent sources about different parameters, side by side: each set is a product.

    Exact sources give every product, and an exact result. Draws are paired at random.

    >>> x = RandomSet.from_intervals([[0, 1], [1, 2]], name="x")
    >>> y = RandomSet.from_intervals([[10, 20]], name="y")
    >>> joint(x, y).bounds("x + y").tolist()
    [[10.0, 21.0], [11.0, 22.0]]
    """
    given = checked_sources(sources, "joint")
    sources = tuple(source.derive(source.focal_sets.outer_polygons()) for source in given)
    names = [name for source in sources for name in source.names]
    for name in names:
        if names.count(name) > 1:
            raise ValueError(
                f"two sources have a parameter {name!r}: rename one, as in "
                f"sets.rename({{{name!r}: {name + '_2'!r}}}), or use combine if it is one quantity"
            )
    generator = np.random.default_rng(rng)
    # Exact sources go first, so that no pair of draws is repeated for each of their sets.
    ordered = sorted(sources, key=lambda source: not source.weighting.is_exact)
    result = reduce(lambda a, b: _product(a, b, generator), ordered)
    result = result.project(*names)
    if evidence := any_evidence(given):
        result.evidence = evidence.join(given)
    return result


def checked_sources(sources: Sequence[Any], caller: str) -> tuple[RandomSet, ...]:
    if not sources:
        raise ValueError(f"{caller} needs at least one source")
    for position, source in enumerate(sources):
        if not isinstance(source, RandomSet):
            hint = {
                list: "; unpack a list with *",
                MassFunction: "; coarsen turns a RandomSet into a MassFunction",
            }.get(type(source), "")
            kind = type(source).__name__
            raise TypeError(f"source {position} is a {kind}, not a RandomSet{hint}")
    return tuple(sources)


def _aligned(sources: Sequence[RandomSet]) -> list[RandomSet]:
    """Every source over all the names, saying nothing of those that it lacks."""
    names = tuple(dict.fromkeys(name for source in sources for name in source.names))
    aligned = []
    for source in sources:
        for other in sources:
            if missing := [name for name in other.names if name not in source.names]:
                rows = np.arange(len(source))
                pairs = Pairs(rows, np.zeros_like(rows), source.weights)
                unknown = transform.vacuous(other, missing)
                source = _side_by_side(source, unknown, pairs, source.weighting)
        aligned.append(source.project(*names))
    return aligned


def _in_usual_units(sets: RandomSet) -> RandomSet:
    """Where a source says nothing of a parameter, the others give its unit."""
    return sets.derive(sets.focal_sets.in_usual_units())


def _embedded(source: RandomSet, names: Sequence[str]) -> Domain:
    return source.domain.embed(columns_of(names, source.names), len(names))


def _product(a: RandomSet, b: RandomSet, rng: np.random.Generator) -> RandomSet:
    return _in_usual_units(_side_by_side(a, b, *_paired(a, b, rng)))


def _side_by_side(a: RandomSet, b: RandomSet, pairs: Pairs, weights: Weights) -> RandomSet:
    names = a.names + b.names
    products = a.focal_sets.take(pairs.left).product(b.focal_sets.take(pairs.right))
    domain = _embedded(a, names).intersection(_embedded(b, names))
    return RandomSet(products, names, weights, domain, model=common_model([a, b]))


def _united(a: RandomSet, b: RandomSet, rng: np.random.Generator) -> RandomSet:
    pairs, weights = _paired(a, b, rng)
    unions = a.focal_sets.take(pairs.left).unite(b.focal_sets.take(pairs.right))
    domain, model = a.domain.hull(b.domain), common_model([a, b])
    return _in_usual_units(RandomSet(unions, a.names, weights, domain, model=model))


def _paired(a: RandomSet, b: RandomSet, rng: np.random.Generator) -> tuple[Pairs, Weights]:
    design = Design(a.weighting, b.weighting, rng)
    refuse_too_many(sum(map(len, design.full)) + design.round_size, a, b)
    parts = [design.pairs(group) for group in design.full]
    pairs = Pairs.join([*parts, design.rounds(1)] if len(design.rest) else parts)
    return pairs, design.weights(pairs)
