"""The conjunctive rule for any number of sources of intervals, with no order among them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import fields
from functools import reduce

import numpy as np

from randset._typing import Bools, Floats, Ints
from randset.belief.domain import Domain
from randset.belief.meeting import LEAST_KEPT, Meeting, refuse_bytes
from randset.belief.random_set import RandomSet
from randset.belief.weighted import common_model
from randset.geometry.tolerances import CANCELLED
from randset.montecarlo.lineage import Lineage, alike
from randset.montecarlo.overlapping import Overlaps
from randset.montecarlo.weights import Weights
from randset.sets import empty_set, from_intervals, interval_ends

#: What each drawn tuple costs: for its set, and for each run that it takes a draw from.
_BYTES_A_SET, _BYTES_A_RUN = 200, 32
#: Tuples that use one draw twice are left out, unless fewer than this share would remain.
_LEAST_LEFT = 0.5


def closed_ends(sets: RandomSet) -> Floats | None:
    """The least and the greatest float in each set, or None unless all sets are intervals."""
    found = interval_ends(sets.focal_sets)
    return None if found is None else _closed(*found)


def _closed(ends: Floats, is_open: Bools) -> Floats:
    return np.where(is_open, np.nextafter(ends, [np.inf, -np.inf]), ends) if is_open.any() else ends


def all_at_once(
    sources: Sequence[RandomSet], draws: int, rng: np.random.Generator
) -> Meeting | None:
    """That many intersections of one interval from each source, drawn given that they meet.

    It is None if the sources have so many draws in common that those would be most of the answer.
    """
    runs = sum(len(source.weighting.lineages) for source in sources)
    refuse_bytes(draws, _BYTES_A_SET + runs * _BYTES_A_RUN)
    given = [found for source in sources if (found := interval_ends(source.focal_sets)) is not None]
    closed = [_closed(*found) for found in given]
    overlaps = Overlaps(closed, [source.weights for source in sources])
    names, model = sources[0].names, common_model(sources)
    domain = reduce(Domain.intersection, {_limits(each): each.domain for each in sources}.values())
    if overlaps.log_mass == -np.inf:
        return Meeting(RandomSet(empty_set(1), names, _pooled(sources), domain, model=model))

    inner = np.tile([-np.inf, np.inf], (draws, 1))
    ends, is_open = inner.copy(), np.zeros((draws, 2), bool)
    has_open_ends = any(flags.any() for _, flags in given)
    lineages, chances = [], []
    for k, (rows, chance) in enumerate(overlaps.draw(draws, rng)):
        chosen = closed[k].take(rows, axis=0)
        is_tighter = (chosen < inner) == [False, True]
        np.copyto(inner, chosen, where=is_tighter)
        if has_open_ends:
            np.copyto(ends, given[k][0][rows], where=is_tighter)
            np.copyto(is_open, given[k][1][rows], where=is_tighter)
        lineages += [line.take(rows) for line in sources[k].weighting.lineages]
        chances.append(chance)

    kept, log_correction = _without_repeats(lineages, draws)
    if len(kept) < _LEAST_LEFT * draws:
        return None
    if len(kept) < draws:
        lineages = [line.take(kept) for line in lineages]
    lineages += Weights.independent(len(kept)).lineages
    sets = from_intervals((ends if has_open_ends else inner)[kept], is_open[kept])
    log_mass = min(overlaps.log_mass + log_correction, 0.0)
    mass = max(math.exp(log_mass), LEAST_KEPT)
    if 1 - mass < len(sources) * CANCELLED:
        weights, mass, log_mass = Weights(len(kept), None, tuple(lineages)), 1.0, 0.0
    else:
        missed = [
            line.block_sums(source.weights - mass * chance)
            for source, chance in zip(sources, chances, strict=True)
            for line in source.weighting.lineages
        ]
        missed.append(lineages[-1].draws.block_shares)
        values = np.append(np.full(len(kept), mass / len(kept)), 1 - mass)
        weights = Weights(len(values), values, tuple(map(Lineage.with_pool, lineages, missed)))
        sets = sets.concatenate(empty_set(1))
    conjunction = RandomSet(sets, names, weights, domain, model=model)
    return Meeting(conjunction, log_mass - math.log(mass), is_drawn=True, has_exact_mass=not runs)


def _limits(sets: RandomSet) -> tuple[bytes, ...]:
    domain = sets.domain
    return tuple(getattr(domain, field.name).tobytes() for field in fields(domain))


def _pooled(sources: Sequence[RandomSet]) -> Weights:
    """The weight of one set that stands for every tuple."""
    lineages = (
        line.merged(np.zeros(len(source), np.int64), 1, source.weights)
        for source in sources
        for line in source.weighting.lineages
    )
    return Weights(1, None, tuple(lineages))


def _without_repeats(lineages: Sequence[Lineage], count: int) -> tuple[Ints, float]:
    """The tuples to keep, and what that adds to the logarithm of the mass that meets.

    Sources with one seed have the same noise in draws of the same number, which therefore meet
    too often. Where that shows, tuples with two such draws are left out.
    """
    repeats: Bools = np.zeros(count, bool)
    by_chance = np.zeros(count)
    for group in alike([line.draws for line in lineages]):
        if len(group) == 1:
            continue
        numbers = np.sort(np.column_stack([lineages[k].draw for k in group]), axis=1)
        is_draw = numbers >= 0
        same = (numbers[:, 1:] == numbers[:, :-1]) & is_draw[:, 1:]
        drawn = np.count_nonzero(is_draw, axis=1)
        expected = drawn * (drawn - 1) / (2 * lineages[group[0]].draws.total)
        if np.count_nonzero(same) > 1.1 * expected.sum() + 5 * math.sqrt(expected.sum() + 1):
            repeats |= same.any(axis=1)
            by_chance += expected
    kept = np.flatnonzero(~repeats)
    return kept, (math.log(np.exp(by_chance[kept]).sum() / count) if len(kept) else 0.0)
