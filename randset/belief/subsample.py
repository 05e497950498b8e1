"""Quantiles and masses of a linear expression, from the ends of only some of the sets.

Where each end costs a long linear program, few of them matter: a set's origin predicts its ends,
and only those near the answer are in doubt. The sets are ranked by their origins and cut into
strata, which are short where the prediction is unsure. One set, chosen at random, then stands for
each stratum. That leaves the CDF unbiased however poor the prediction, and its variance is added
to the standard error.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist

import numpy as np

from randset._typing import Bools, Floats, Ints
from randset.belief.mixture import Mixture
from randset.belief.weighted import WeightedSets
from randset.expressions import tree
from randset.expressions.tree import Node
from randset.geometry import Pieces
from randset.montecarlo.weights import Weights
from randset.rules.laws import Atoms

#: Every set is solved if that would take under about this long, or if there are few.
PATIENT_SECONDS, FEW_SETS = 0.05, 500
#: How long showing a random set may take.
GLANCE_SECONDS = 0.3
#: The variance that is added, as a share of that of independent draws: 12% of the error.
_ADDED_VARIANCE = 0.25
#: A median's doubtful sets are many, and its error is small beside that of an interval's ends.
_ADDED_AT_MEDIAN = 1.0
#: The ranks of the sets from which the prediction is fitted, as shares of them all.
_PILOT = np.array([NormalDist().cdf(z) for z in np.linspace(-2.2, 2.2, 16)])
#: With a scatter above this share of the origins', a prediction cannot stand in for an end.
_POOR_PREDICTION = 0.25
_SIGNS = -1.0, 1.0


@dataclass(frozen=True)
class _Strata:
    """The sets ``members``, in runs of these ``sizes``, and the set ``chosen`` from each run."""

    members: Ints
    sizes: Ints
    chosen: Ints

    def variance(self, hits: Bools) -> float:
        """That of the estimated number of hits, from the differences of neighbouring strata."""
        if not len(hits):
            return 0.0
        changes = np.pad(np.diff(hits * 1.0) ** 2, 1)
        return float((self.sizes * (self.sizes - 1.0)) @ (changes[:-1] + changes[1:]) / 4)


class SubsampledEnds:
    """The ends of ``slopes @ x + constant`` on equally weighted pieces. Side 0 is the low end."""

    def __init__(self, pieces: Pieces, weights: Weights, slopes: Floats, constant: float) -> None:
        self.pieces, self.weights, self.slopes = pieces, weights, slopes
        #: The expression at each set's origin, which lies between its ends.
        self.values = pieces.origins @ slopes + constant
        self._order = np.argsort(self.values)
        self._reach = np.full((2, len(pieces)), np.nan)
        # The least key of a stratum is chosen, so that other strata often reuse its program.
        seed = pieces.origins[0].copy().view(np.uint64)
        self._keys = np.random.default_rng(seed).permutation(len(pieces))

    @classmethod
    def of(cls, sets: WeightedSets, value: Node) -> SubsampledEnds | None:
        """None where every set should be solved."""
        weights = sets.weighting
        if len(sets) < FEW_SETS or weights.is_exact or weights.unequal is not None:
            return None
        if sets.closures.support_seconds * len(sets) <= PATIENT_SECONDS:
            return None
        batch = sets.closures.polyhedra
        if batch is None or batch.starts is not None or value.is_number or not value.is_linear:
            return None
        found = cls(batch.pieces, weights, *tree.coefficients(value, batch.dim))
        is_bounded = all(np.isfinite(found._solved(side, found._pilot)).all() for side in (0, 1))
        return found if is_bounded and np.ptp(found.values[found._pilot]) > 0 else None

    def _solved(self, side: int, rows: Ints) -> Floats:
        """How far these sets reach from their origins."""
        if len(new := rows[np.isnan(self._reach[side, rows])]):
            direction = _SIGNS[side] * self.slopes[None]
            self._reach[side, new] = self.pieces.take(new).local_support(direction)[:, 0]
        return self._reach[side, rows]

    def _ends(self, side: int, rows: Ints) -> Floats:
        return self.values[rows] + _SIGNS[side] * self._solved(side, rows)

    @cached_property
    def _pilot(self) -> Ints:
        return self._order[(_PILOT * len(self._order)).astype(np.int64)]

    @cached_property
    def _prediction(self) -> tuple[Floats, float]:
        """For each side the usual reach of each set, in rank order; and the scatter around it."""
        pilot, spread = self.values[self._pilot], self.values.std()
        places = self.values.clip(pilot[0], pilot[-1]) - pilot.mean()
        reach, own = np.array([self._solved(s, self._pilot) for s in (0, 1)]), places[self._pilot]
        # Widths may change along the ranks. And an origin that ranks high tends to lie high in
        # its own set, by the share of its variance that is owed to its place there.
        off_centre = min(np.var((reach[0] - reach[1]) / 2 / spread), 0.5)
        slopes = (reach * own).mean() / own.var() - np.multiply(_SIGNS, off_centre)
        usual = np.maximum(reach.mean(axis=1, keepdims=True) + np.outer(slopes, places), 0)
        # A reach is skewed, much like an exponential variable, so a few often vary too little.
        scatter = max(float((reach - usual[:, self._pilot]).std()), 0.9 * reach.mean())
        return usual[:, self._order], max(scatter, 1e-9 * spread)

    def _doubts(self, side: int, point: float) -> Floats:
        """In rank order, the deviation of the event that an end is beyond ``point``."""
        reach, scatter = self._prediction
        gaps = _SIGNS[side] * (point - self.values[self._order])
        roots = np.exp(-np.minimum(0.6 * np.abs(gaps - reach[side]) / scatter, 50))  # of the odds
        return np.where(gaps > 0, roots / (1 + roots * roots), 0)

    def _strata(self, ranks: slice, chances: Floats) -> _Strata:
        members, totals = self._order[ranks], np.cumsum(np.minimum(chances[ranks], 1))
        starts = np.flatnonzero(np.diff(np.ceil(totals), prepend=-1))
        sizes, keys = np.diff(starts, append=len(members)), self._keys[members]
        least = np.minimum.reduceat(keys, starts) if len(starts) else starts
        return _Strata(members, sizes, members[keys == np.repeat(least, sizes)])

    def _floor(self, rank: int, shortest: float) -> Floats:
        """Chances under which strata grow by a fixed factor away from ``rank``."""
        return 1 / (shortest + 0.5 * np.abs(np.arange(len(self._order)) - rank))

    def _quantile(self, sides: Sequence[int], level: float) -> tuple[float, float]:
        count, ranked = len(self.values), self.values[self._order]
        reach, scatter = self._prediction
        predicted = [ranked + _SIGNS[side] * reach[side] for side in sides]
        noise = scatter * np.sqrt(12) * ((self._keys + 0.5) / count - 0.5)
        guess = float(np.quantile(np.add(predicted, noise), level))
        usual = max(count * level * (1 - level), 1)
        doubts = np.array([self._doubts(side, guess) for side in sides]) / len(sides)
        chances = _allocated(
            doubts, usual * (_ADDED_AT_MEDIAN if level == 0.5 else _ADDED_VARIANCE)
        )
        strata = []
        for each, own in zip(predicted, chances, strict=True):
            floor = self._floor(int(np.count_nonzero(each < guess)), 0.4 * np.sqrt(usual))
            strata.append(self._strata(slice(None), np.maximum(own, floor)))
        ends = [self._ends(side, own.chosen) for side, own in zip(sides, strata, strict=True)]
        sizes = np.concatenate([own.sizes for own in strata])
        value = np.quantile(np.concatenate(ends), level, weights=sizes, method="inverted_cdf")
        added = sum(own.variance(end <= value) for own, end in zip(strata, ends, strict=True))

        # The draws' own error needs a smooth CDF, so predicted ends fill in for the others.
        smooth = np.empty((count, len(sides), 1))
        smooth[self._order, :, 0] = np.add(predicted, noise).T
        for column, (own, end) in enumerate(zip(strata, ends, strict=True)):
            if scatter > _POOR_PREDICTION * ranked.std():  # and the strata are short
                smooth[own.members, column, 0] = np.repeat(end, own.sizes)
            smooth[own.chosen, column, 0] = end
        law = Mixture(self.weights, Atoms.equally(smooth))
        (point,), (error,) = law.estimate(np.array([level]))
        own_variance = max((count * law.cdf_errors(np.array([point]))[0]) ** 2, 1)
        return float(value), error * np.sqrt(1 + added / len(sides) ** 2 / own_variance)

    def quantiles(self, sides: Sequence[int], levels: Floats) -> tuple[Floats, Floats]:
        """Those of one end, or of a fair coin's choice between the two, and their errors."""
        found = [self._quantile(sides, float(level)) for level in np.ravel(levels)]
        values, errors = np.moveaxis(np.reshape(found, (*np.shape(levels), 2)), -1, 0)
        return values, errors

    def estimate(self, levels: Floats) -> tuple[Floats, Floats]:
        """As `Mixture.estimate`, under the default rule, which takes either end."""
        return self.quantiles((0, 1), levels)

    def signs(self) -> tuple[Floats, Floats]:
        """The shares of sets above zero, below it and across it, and their errors.

        A set's origin settles one of its ends, so each chosen set takes one program.
        """
        count, ranked = len(self.values), self.values[self._order]
        reach, split = self._prediction[0], int(np.count_nonzero(self.values <= 0))
        hits, added = np.zeros((3, count), bool), np.zeros(3)
        across = np.count_nonzero((ranked < reach[0]) & (ranked > -reach[1]))
        for side, ranks in enumerate((slice(split, None), slice(split))):
            below = int(np.count_nonzero(ranked + _SIGNS[side] * reach[side] < 0))
            allowed = max(min(_ADDED_VARIANCE * below * (1 - below / count), across / 2), 0.25)
            chances = _allocated(self._doubts(side, 0.0), allowed)
            strata = self._strata(ranks, np.maximum(chances, self._floor(below, np.sqrt(allowed))))
            is_clear = _SIGNS[side] * self._ends(side, strata.chosen) < 0
            hits[side, strata.members] = np.repeat(is_clear, strata.sizes)
            added[[side, 2]] += strata.variance(is_clear)
        hits[2] = ~(hits[0] | hits[1])
        shares, errors = self.weights.shares(hits)
        return shares, np.hypot(errors, np.sqrt(added) / count)


def rough_box(sets: WeightedSets, axes: int) -> Floats | None:
    """For a glance at costly sets: their first coordinates, give or take a few sets' reach."""
    axes = min(axes, len(sets.names))
    seconds = 2 * axes * len(sets) * sets.closures.support_seconds
    batch = sets.closures.polyhedra if seconds > GLANCE_SECONDS else None
    if batch is None or batch.starts is not None:
        return None
    some = batch.pieces.take(slice(None, None, int(seconds / GLANCE_SECONDS) + 1))
    units = np.eye(axes, batch.dim)
    reach = some.local_support(np.vstack([-units, units])).mean(axis=0)
    return batch.origins[:, :axes, None] + reach.reshape(2, axes).T * _SIGNS


def _allocated(doubts: Floats, variance: float) -> Floats:
    """Neyman's chances of being chosen: the fewest sets that add only this much variance."""
    unsure, scale = doubts[doubts > 1e-9], 0.0
    for _ in range(4):  # sets that are sure to be chosen add nothing
        if not len(unsure := unsure[scale * unsure < 1]):
            break
        scale = unsure.sum() / (variance + unsure @ unsure)
    return scale * doubts
