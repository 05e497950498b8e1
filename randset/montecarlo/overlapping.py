"""One interval from each of many sources, drawn given that they all overlap.

The intersection ends at some source's upper end x. That has the mass of its own set, times the
plausibility of x in every other source. Given x, each of those gives a set that holds it, by
weight. So every tuple is covered in time K N log N, whatever the order of the K sources.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from randset._native.intervals import Source
from randset._typing import Floats, Ints

#: The logarithm of a share of the likeliest place's mass that no number of places makes count.
_NEGLIGIBLE = -50


class Overlaps:
    """The tuples of closed intervals that overlap, from each source's ends and masses.

    ``log_mass`` is the logarithm of their probability, and is -inf if there are none.
    """

    def __init__(self, ends: Sequence[Floats], masses: Sequence[Floats]) -> None:
        self._sizes = [len(each) for each in masses]
        self._rows = [_by_lower_end(*source) for source in zip(ends, masses, strict=True)]
        self.log_mass = -np.inf
        if not all(map(len, self._rows)):
            return
        uppers = np.concatenate(
            [each[rows, 1] for each, rows in zip(ends, self._rows, strict=True)]
        )
        order, count = np.argsort(uppers), len(uppers)
        places, uppers = np.empty(count, np.int64), uppers[order]
        places[order] = np.arange(count)
        lasts = np.split(places, np.cumsum([len(rows) for rows in self._rows[:-1]], dtype=int))
        self._sources = [
            Source(mass[rows], np.searchsorted(uppers, each[rows, 0]), last, count)
            for each, mass, rows, last in zip(ends, masses, self._rows, lasts, strict=True)
        ]
        log_steps, zero_steps = np.zeros(count + 1), np.zeros(count + 1, np.int64)
        for source in self._sources:
            source.weigh(log_steps, zero_steps)
        logs = np.where(zero_steps.cumsum() == 0, log_steps.cumsum(), -np.inf)[:-1]
        if (largest := logs.max()) > -np.inf:
            before = np.append(
                0,
                np.exp(
                    logs - largest, where=logs > largest + _NEGLIGIBLE, out=np.zeros(count)
                ).cumsum(),
            )
            self._before = before / before[-1]
            self.log_mass = min(float(largest + np.log(before[-1])), 0.0)

    def draw(self, count: int, rng: np.random.Generator) -> Iterator[tuple[Ints, Floats]]:
        """For each source, its sets in ``count`` independent tuples, and each set's chance."""
        places = np.searchsorted(self._before, np.sort(rng.random(count)), side="right") - 1
        start = int(np.searchsorted(self._before, 0, side="right")) - 1
        stop, shuffled = int(np.searchsorted(self._before, 1)), rng.permutation(count)
        for source, rows, size in zip(self._sources, self._rows, self._sizes, strict=True):
            chosen, found = source.choose(self._before, start, stop, places, rng.random(count))
            chances = np.zeros(size)
            chances[rows] = found
            yield rows[chosen[shuffled]], chances


def _by_lower_end(ends: Floats, masses: Floats) -> Ints:
    """The sets that have mass and are not empty."""
    order = np.argsort(ends[:, 0])
    return order[((masses > 0) & (ends[:, 0] <= ends[:, 1]))[order]]


def count_overlapping(a: Floats, b: Floats) -> int:
    """How many pairs of closed intervals overlap, one from each array of ends."""
    a, b = (ends[ends[:, 0] <= ends[:, 1]] for ends in (a, b))
    begun = np.searchsorted(np.sort(b[:, 0]), np.sort(a[:, 1]), side="right").sum()
    return int(begun - np.searchsorted(np.sort(b[:, 1]), np.sort(a[:, 0])).sum())
