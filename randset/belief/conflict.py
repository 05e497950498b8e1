"""Conflict and its logarithm, which keeps its digits where the conflict is all but one."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cached_property
from typing import Self

from randset.montecarlo.results import Estimate


class Conflict(Estimate):
    """A conflict that knows its ``weight``, −log(1 − conflict).

    >>> conflict = Conflict.of_weight(50.0, se=0.1)
    >>> conflict == 1, conflict.weight
    (True, 50.00 ± 0.10)
    """

    weight: Estimate

    @classmethod
    def of_weight(cls, weight: float, se: float = 0.0) -> Self:
        self = cls(-math.expm1(-weight), min(math.exp(-weight) * se, 0.5) if se < math.inf else 0.5)
        self.weight = Estimate(weight, se)
        return self


def weight_of(conflict: Estimate) -> Estimate:
    """Shafer's weight of conflict, −log(1 − conflict)."""
    if isinstance(conflict, Conflict):
        return conflict.weight
    if conflict >= 1:
        return Estimate(math.inf)
    return Estimate(0.0 - math.log1p(-conflict), conflict.se / (1 - conflict))


class DeferredConflict:
    """A conflict that is worked out on first use, once for all the sets that share it."""

    def __init__(self, find: Callable[[], Estimate]) -> None:
        self._find = find

    @property
    def is_known(self) -> bool:
        return "value" in vars(self)

    @cached_property
    def value(self) -> Estimate:
        value = self._find()
        del self._find
        return value

    def __getstate__(self) -> dict[str, Estimate]:  # what finds it may not go to another process
        return {"value": self.value}

    def __call__(self) -> Estimate:
        return self.value
