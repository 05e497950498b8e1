"""Rules from a user's function."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from randset._checks import as_floats
from randset._typing import Floats, Ints
from randset.geometry import Batch, FocalSet
from randset.rules.base import Rule


def name_of(function: object) -> str:
    return str(getattr(function, "__name__", type(function).__name__)).strip("<>")


@dataclass(frozen=True)
class Batched(Rule):
    """Turns a function that gives a point for every set at once into a rule.

    Parameters
    ----------
    function : callable
        ``function(batch, rng)`` returns a row for each set.

    Examples
    --------
    >>> @Batched
    ... def lower_third(batch, rng):
    ...     return batch.box() @ [2 / 3, 1 / 3]
    >>> lower_third.name
    'lower_third'
    """

    function: Callable[[Batch, np.random.Generator], ArrayLike]

    @property
    def name(self) -> str:
        return name_of(self.function)

    def select(self, batch: Batch, rng: np.random.Generator) -> Floats:
        return _checked(self.function(batch, rng), len(batch), batch.dim, self.name)


@dataclass(frozen=True)
class SetBySet(Rule):
    """Turns ``function(one_set, rng)`` into a rule. Any plain function is taken this way."""

    function: Callable[[FocalSet, np.random.Generator], ArrayLike]

    @property
    def name(self) -> str:
        return name_of(self.function)

    def select(self, batch: Batch, rng: np.random.Generator) -> Floats:
        return self.repeat(batch, np.ones(len(batch), np.int64), rng)

    def repeat(self, batch: Batch, counts: Ints, rng: np.random.Generator) -> Floats:
        sets = zip(self._outer_cover(batch), counts.tolist(), strict=True)
        points = [self.function(one, rng) for one, count in sets for _ in range(count)]
        return _checked(points, len(points), batch.dim, self.name)


def _checked(given: Any, count: int, dim: int, name: str) -> Floats:
    points = as_floats(given, f"the point from the rule {name}", finite=False)
    if points.shape != (count, dim) and (points.shape, dim) != ((count,), 1):
        raise ValueError(
            f"the rule {name} must give a point of {dim} coordinates for each of {count} sets, "
            f"not an array of shape {points.shape}"
        )
    return points.reshape(count, dim).copy()
