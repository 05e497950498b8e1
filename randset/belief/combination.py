"""The combination of independent evidence about the same parameters."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial, reduce
from typing import Any, overload

import numpy as np

from randset._checks import as_integer
from randset._typing import Seed
from randset.belief import looping, transform
from randset.belief.conjunction import MANY_SETS, conjunction
from randset.belief.domain import Domain
from randset.belief.meeting import Meeting, refuse_too_many
from randset.belief.random_set import RandomSet
from randset.belief.sources import columns_of
from randset.belief.weighted import Recipe, any_evidence, common_model
from randset.finite import MassArray, MassFunction, are_finite, combine_finite
from randset.montecarlo.lineage import LONG_RUN
from randset.montecarlo.pairing import Budget, Design, Pairs
from randset.montecarlo.results import Estimate
from randset.montecarlo.streams import own_stream
from randset.montecarlo.weights import Weights
from randset.sets.meeting import FEW_SHAPES

RULES = ("dempster", "conjunctive", "disjunctive", "yager")
#: Sampled sources give about this many pairs, or twice the draws of the largest if that is more.
DEFAULT_PAIRS = 10_000
#: A loop over more sources than this works out each round's result only if it is used.
_FEW_SOURCES = 6
#: With a larger error in the logarithm of the mass that meets, no error can be trusted.
_MOST_NOISE = 1.0
_MEETING = "the sources' sets meet"


@overload
def combine(
    *sources: RandomSet, rule: str = ..., draws: int | None = ..., rng: Seed = ...
) -> RandomSet: ...
@overload
def combine(*sources: MassFunction, rule: str = ...) -> MassFunction: ...
def combine(*sources: Any, rule: str = "dempster", draws: int | None = None, rng: Seed = 0) -> Any:
    """Combine independent evidence about the same parameters, as random sets or mass functions.

    One set from each source is intersected. Parameters are matched by name, and a source says
    nothing of those that it lacks. Under Dempster's rule, sources that hold their evidence are
    pooled and drawn afresh. The order of the sources does not matter, and nor does combining them
    one at a time.

    Parameters
    ----------
    *sources : RandomSet or MassFunction
        The sources, all of one of these kinds.
    rule : {"dempster", "conjunctive", "yager", "disjunctive"}
        What becomes of the mass of the sets that do not meet. Dempster's rule drops it and scales
        up the rest, the conjunctive rule leaves it on the empty set, and Yager's moves it to the
        whole domain. The disjunctive rule unites the sets instead, for when only one source need
        be right. Mass functions have more rules.
    draws : int, optional
        About the most sets that the result may have; if there are more, this many are drawn. By
        default exact sources give an exact result if that fits in memory, and sampled ones give
        a few times the draws of the longest run.
    rng : int or numpy.random.Generator
        The source of any random numbers that are needed.

    Returns
    -------
    RandomSet or MassFunction
        Its ``conflict`` is the mass of the sets that do not meet.

    Raises
    ------
    ValueError
        Under Dempster's rule, if no sets meet, or so few that the answer would be noise.

    Examples
    --------
    >>> a = RandomSet.from_intervals([[0, 2], [3, 5]])
    >>> b = RandomSet.from_intervals([[1, 4], [4.5, 6]])
    >>> both = combine(a, b)
    >>> both.conflict, both.bounds("x").tolist()
    (0.25, [[1.0, 2.0], [3.0, 4.0], [4.5, 5.0]])
    """
    if are_finite(sources):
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
    result = by_sets(sources, rule, draws, rng)
    result.evaluations = sum(source.evaluations for source in sources)
    return result


def by_sets(sources: Sequence[RandomSet], rule: str, draws: int | None, rng: Seed) -> RandomSet:
    """`combine`, with no look at the sources' evidence."""
    groups = [looping.parts_of(source, rule) for source in sources]
    parts = tuple(part for group in groups for part in group)
    generator = own_stream(rng, "combine", *(part.weighting for part in parts))
    if len(parts) == len(sources):
        return _combined(parts, rule, draws, generator)
    make = partial(_combined, parts, rule, draws, generator)
    result = make() if len(parts) <= _FEW_SOURCES else looping.postponed(make, parts)
    result.recipe = Recipe(rule, parts)
    if rule == "dempster":
        result.conflict = partial(_conflict_between, groups, draws, generator.spawn(1)[0])
    return result


def _combined(
    sources: Sequence[RandomSet], rule: str, draws: int | None, rng: np.random.Generator
) -> RandomSet:
    budget = _budget(sources, draws)
    if rule == "disjunctive":
        aligned = map(transform.merged, _aligned(sources))
        return reduce(lambda a, b: _united(a, b, budget, rng), aligned)
    met = _meeting(sources, budget, rng)
    grain = max(source.weighting.resolution for source in sources)
    if rule == "dempster":
        supply = min(budget.draws, *(source.weighting.distinct_draws() for source in sources))
        result = transform.restricted_to(met.sets, ~met.is_empty, supply, _MEETING)
        if met.log_mass.se > _MOST_NOISE and supply >= LONG_RUN:
            raise ValueError(
                f"too few of {_MEETING}: between them the sources leave the mass that meets "
                "uncertain by more than its own size, so the answer would be noise. More draws "
                "in each source will help"
            )
    else:
        result, grain = met.at_true_scale(), grain * math.exp(met.log_mass)
    weights = replace(result.weighting, grain=grain)
    if rule == "yager" and met.is_empty.any():
        rows = np.where(met.is_empty, -1, np.arange(len(result)))
        result = transform.merged(transform.with_domain(result, rows, weights))
    else:
        result = result.derive(result.focal_sets, weights=weights)
    result.conflict = met.conflict
    is_bulky = len(result) > MANY_SETS and len(result.names) == 1  # its sources are quicker to use
    if (met.is_drawn or is_bulky) and rule in looping.ASSOCIATIVE:
        result.recipe = Recipe(rule, tuple(sources))
    return result


def _budget(sources: Sequence[RandomSet], draws: int | None) -> Budget:
    runs = [line.draws.total for source in sources for line in source.weighting.lineages]
    return Budget(draws or max(DEFAULT_PAIRS, 2 * max(runs, default=0)), draws is not None)


def _meeting(sources: Sequence[RandomSet], budget: Budget, rng: np.random.Generator) -> Meeting:
    # Curved images meet a few sets exactly, and many sets faster through polygons.
    is_crowded = sum(len(source) > FEW_SHAPES for source in sources) > 1
    if is_crowded or len({name for source in sources for name in source.names}) > 2:
        sources = [source.derive(source.focal_sets.outer_polygons()) for source in sources]
    return conjunction(_aligned(sources), budget, rng)


def _conflict_between(
    groups: Sequence[Sequence[RandomSet]], draws: int | None, rng: np.random.Generator
) -> Estimate:
    """The conflict between groups of sources, each of which is combined first."""
    sources = [
        group[0] if len(group) == 1 else _combined(group, "dempster", draws, rng)
        for group in groups
    ]
    return _meeting(sources, _budget(sources, draws), rng).conflict


def checked_sources(sources: Sequence[Any], caller: str) -> tuple[RandomSet, ...]:
    if not sources:
        raise ValueError(f"{caller} needs at least one source")
    for position, source in enumerate(sources):
        if not isinstance(source, RandomSet):
            hint = {
                list: "; unpack a list with *",
                MassFunction: "; coarsen turns a RandomSet into a MassFunction",
                MassArray: "; coarsen turns a RandomSet into a MassFunction",
            }.get(type(source), "")
            kind = type(source).__name__
            raise TypeError(f"source {position} is a {kind}, not a RandomSet{hint}")
    return tuple(sources)


def _aligned(sources: Sequence[RandomSet]) -> list[RandomSet]:
    """Every source over all the names, saying nothing of those that it lacks."""
    names = tuple(dict.fromkeys(name for source in sources for name in source.names))
    aligned = []
    for source in sources:
        for other in sources if len(source.names) < len(names) else ():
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


def _side_by_side(a: RandomSet, b: RandomSet, pairs: Pairs, weights: Weights) -> RandomSet:
    names = a.names + b.names
    products = a.focal_sets.take(pairs.left).product(b.focal_sets.take(pairs.right))
    domain = _embedded(a, names).intersection(_embedded(b, names))
    return RandomSet(products, names, weights, domain, model=common_model([a, b]))


def _united(a: RandomSet, b: RandomSet, budget: Budget, rng: np.random.Generator) -> RandomSet:
    pairs, weights = _paired(a, b, rng, budget)
    unions = a.focal_sets.take(pairs.left).unite(b.focal_sets.take(pairs.right))
    domain, model = a.domain.hull(b.domain), common_model([a, b])
    return transform.merged(
        _in_usual_units(RandomSet(unions, a.names, weights, domain, model=model))
    )


def _paired(
    a: RandomSet, b: RandomSet, rng: np.random.Generator, budget: Budget | None = None
) -> tuple[Pairs, Weights]:
    design = Design(a.weighting, b.weighting, rng, budget)
    rounds = (
        math.ceil(budget.draws / max(design.round_size, 1)) if budget and budget.is_strict else 1
    )
    drawn = min(rounds * design.round_size, len(design.rest))
    refuse_too_many(sum(map(len, design.full)) + drawn, a, b)
    parts = [design.pairs(group) for group in design.full]
    pairs = design.thinned(Pairs.join([*parts, design.rounds(rounds)] if drawn else parts))
    return pairs, design.weights(pairs)
