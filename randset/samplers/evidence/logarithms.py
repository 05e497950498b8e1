"""Probabilities too small for a float, which are estimated only when someone asks for them."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Iterable
from functools import cached_property, partial
from typing import NamedTuple, TypeAlias

from randset.belief.conflict import Conflict, weight_of
from randset.montecarlo.results import Estimate


class LogProbability(NamedTuple):
    """The logarithm of a probability, and its standard error.

    Exact values are cells of a width ε that goes to zero. The probability is then exp(``value``)
    times ε to the power ``order``.
    """

    value: float
    se: float = 0.0
    order: int = 0

    @classmethod
    def of_meeting(cls, conflict: Estimate) -> LogProbability:
        """Of the event that a conflict leaves."""
        weight = weight_of(conflict)
        return cls(-float(weight), weight.se)

    def as_conflict(self) -> Conflict:
        """One minus this probability."""
        if self.order > 0:
            return Conflict.of_weight(math.inf)
        return Conflict.of_weight(max(0.0, -self.value), self.se)


class Deferred:
    """A `LogProbability` that is found on first use."""

    def __init__(self, find: Callable[[], LogProbability]) -> None:
        self._find = find

    @classmethod
    def known(cls, value: LogProbability) -> Deferred:
        return cls(partial(LogProbability, *value))

    @cached_property
    def found(self) -> LogProbability:
        return self._find()


#: A product of probabilities, each with its power.
Product: TypeAlias = tuple[tuple[Deferred, int], ...]


def inverse(factors: Product) -> Product:
    return tuple((factor, -power) for factor, power in factors)


def evaluate(factors: Iterable[tuple[Deferred, int]]) -> LogProbability:
    """The product. A factor that cancels is never estimated, and adds no error."""
    powers: Counter[Deferred] = Counter()
    for factor, power in factors:
        powers[factor] += power
    terms = [(factor.found, power) for factor, power in powers.items() if power]
    return LogProbability(
        math.fsum(term.value * power for term, power in terms),
        math.hypot(*(term.se * power for term, power in terms)),
        sum(term.order * power for term, power in terms),
    )


def conflict_of(factors: Product) -> Conflict:
    """The conflict of sources that meet with this probability."""
    return evaluate(factors).as_conflict()
