"""The evidence of counts without covariates, whose contour has a closed form."""

from __future__ import annotations

import math
from collections.abc import Hashable, Sequence
from functools import cache
from typing import Any, Self

import numpy as np
import scipy

from randset._typing import Floats
from randset.belief import Domain
from randset.models import Binomial, Categorical, Poisson
from randset.models.counts import category_names
from randset.models.laws import Law
from randset.samplers.evidence.sources import Fields, Source
from randset.samplers.smooth import AffineEdges, Block, Rows

#: Probabilities that miss a sum of one by more than this are off the simplex.
_SUM_TOLERANCE = 1e-9
#: Arrivals are uniform on a stretch this many times as long as they could need.
_STRETCH = 1e4


@cache
def _law(name: str) -> Law:
    return Law(getattr(scipy.stats, name)())


def _one_sided(law: str, count: float, slope: float, name: str, *, below: bool) -> list[Block]:
    """``count`` noise values below, or above, ``slope`` times the parameter."""
    lower, upper = (-np.inf, 0.0) if below else (0.0, np.inf)
    edges = AffineEdges(np.array([lower]), np.array([upper]), np.array([[-slope]]))
    return [Block(_law(law), np.array([float(count)]), edges, (name,))] if count else []


def _log_orderings(counts: Any) -> float:
    """The log of the chance that uniform noise falls in the order of its categories."""
    return math.fsum(math.lgamma(count + 1) for count in counts) - math.lgamma(sum(counts) + 1)


class _Tally(Source):
    @property
    def has_exact_values(self) -> bool:
        return False


class BinomialSource(_Tally):
    kind = "binomial"

    def __init__(self, model: Binomial, data: Any, sampler: Any) -> None:
        self.totals = model.totals(data)
        super().__init__(Binomial(sum(self.totals)), self.totals[0], sampler)

    def _rows(self) -> Rows:
        successes, failures = self.totals
        blocks = _one_sided("uniform", successes, 1, "p", below=True)
        blocks += _one_sided("uniform", failures, 1, "p", below=False)
        return Rows(("p",), blocks, self.domain)

    @property
    def domain(self) -> Domain:
        return Domain.box([0.0], [1.0])

    def log_likelihood(self, points: Floats) -> Floats:
        p, (successes, failures) = points[:, 0].clip(0, 1), self.totals
        logs = scipy.special.xlogy(successes, p) + scipy.special.xlog1py(failures, -p)
        return np.where(p == points[:, 0], logs, -np.inf)

    @property
    def log_normaliser(self) -> float:
        return _log_orderings(self.totals)

    @property
    def merge_key(self) -> Hashable:
        return self.names

    @classmethod
    def merged(cls, sources: Sequence[Self]) -> Self:
        successes, failures = np.sum([source.totals for source in sources], axis=0)
        first = sources[0]
        return cls(Binomial(successes + failures), successes, first.sampler).named(first.names)

    def record(self) -> Fields:
        return {"successes": float(self.totals[0]), "trials": float(sum(self.totals))}

    @classmethod
    def from_record(cls, record: Fields) -> tuple[Binomial, float]:
        return Binomial(record["trials"]), record["successes"]


class PoissonSource(_Tally):
    kind = "poisson"

    def __init__(self, model: Poisson, data: Any, sampler: Any) -> None:
        self.totals = model.totals(data)
        super().__init__(Poisson(self.totals[1]), self.totals[0], sampler)

    def _rows(self) -> Rows:
        """Given their number the arrivals are uniform, and the wait for the next is exponential."""
        events, exposure = self.totals
        size = max(events, 1)
        blocks = _one_sided("uniform", events, exposure / size / _STRETCH, "rate", below=True)
        blocks += _one_sided("expon", size, exposure / size, "rate", below=False)
        return Rows(("rate",), blocks, self.domain)

    @property
    def domain(self) -> Domain:
        return Domain.box([0.0], [np.inf])

    def log_likelihood(self, points: Floats) -> Floats:
        rates, (events, exposure) = points[:, 0].clip(min=0), self.totals
        logs = scipy.special.xlogy(events, rates) - rates * exposure
        return np.where(rates == points[:, 0], logs, -np.inf)

    @property
    def log_normaliser(self) -> float:
        events, exposure = self.totals
        return math.lgamma(events + 1) - events * math.log(exposure)

    @property
    def merge_key(self) -> Hashable:
        return self.names

    @classmethod
    def merged(cls, sources: Sequence[Self]) -> Self:
        events, exposure = np.sum([source.totals for source in sources], axis=0)
        return cls(Poisson(exposure), events, sources[0].sampler).named(sources[0].names)

    def record(self) -> Fields:
        return {"events": float(self.totals[0]), "exposure": float(self.totals[1])}

    @classmethod
    def from_record(cls, record: Fields) -> tuple[Poisson, float]:
        return Poisson(record["exposure"]), record["events"]


class CategoricalSource(_Tally):
    """It has no rows for the general chain, since its sets are flat."""

    kind = "categorical"

    @staticmethod
    def _kept(model: Categorical, data: Any) -> Floats:
        return model.totals(data)

    @property
    def own_names(self) -> tuple[str, ...]:
        return category_names(len(self.data))

    @property
    def domain(self) -> Domain:
        return Domain.simplex(len(self.data))

    def log_likelihood(self, points: Floats) -> Floats:
        inside = (points >= 0).all(axis=1) & (np.abs(points.sum(axis=1) - 1) <= _SUM_TOLERANCE)
        logs = scipy.special.xlogy(self.data, points.clip(min=0)).sum(axis=1)
        return np.where(inside, logs, -np.inf)

    @property
    def log_normaliser(self) -> float:
        return _log_orderings(self.data)

    @property
    def merge_key(self) -> Hashable:
        return frozenset(self.names) if self.model.kind == "simplex" else self.names

    @classmethod
    def merged(cls, sources: Sequence[Self]) -> Self:
        first = sources[0]
        counts = sum(s.data[[s.names.index(name) for name in first.names]] for s in sources)
        return cls(first.model, counts, first.sampler).named(first.names)

    def record(self) -> Fields:
        return {"model": self.model.kind, "counts": self.data}

    @classmethod
    def from_record(cls, record: Fields) -> tuple[Categorical, Floats]:
        return Categorical(record["model"]), record["counts"]
