"""Rules from a user's function."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from randset._checks import as_floats
from randset._typing import Floats
from randset.geometry import Batch, FocalSet
from randset.rules.base import Rule


def name_of(function: object) -> str:
    return str(getattr(function, "__name__", type(function).__name__)).strip("<>")


@dataclass(frozen=True)
class Batched(Rule):
    """Turns ``function(batch, rng)``, which gives a point for every set at once, into a rule.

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
        return _checked(self.function(batch, rng), batch, self.name)


@dataclass(frozen=True)
class SetBySet(Rule):
    """Turns ``function(one_set, rng)`` into a rule. Any plain function is taken this way."""

    function: Callable[[FocalSet, np.random.Generator], ArrayLike]

    @property
    def name(self) -> str:
        return name_of(self.function)

    def select(self, batch: Batch, rng: np.random.Generator) -> Floats:
        points = [self.function(one_set, rng) for one_set in self._explicit(batch)]
        return _checked(points, batch, self.name)


def _checked(given: ArrayLike | list[ArrayLike], batch: Batch, name: str) -> Floats:
    points = as_floats(given, f"the point from the rule {name}", finite=False)  # type: ignore[arg-type]
    if points.shape == (len(batch),) and batch.dim == 1:
        return points[:, None].copy()
    if points.shape != (len(batch), batch.dim):
        raise ValueError(
            f"the rule {name} must give a point of {batch.dim} coordinates for each of "
            f"{len(batch)} sets, not an array of shape {points.shape}"
        )
    return points.copy()
