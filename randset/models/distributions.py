"""scipy has several kinds of distribution object. The library uses the frozen kind's methods."""

from __future__ import annotations

from copy import copy
from functools import partial
from typing import Any, Protocol

import numpy as np


class Distribution(Protocol):
    """A scipy distribution of any kind: ``stats.norm``, ``stats.t(4)`` or ``stats.Normal()``."""

    def cdf(self, x: Any, /) -> Any: ...

    def support(self) -> tuple[Any, Any]: ...


def as_frozen(law: Any) -> Any:
    """A continuous scipy law of any kind as a frozen one. Anything else comes back as it is."""
    from scipy import stats

    if isinstance(law, stats.rv_continuous) and not law.shapes:
        return law()
    if name_of(law) in ("vonmises_line", "wrapcauchy"):
        # Their own `rvs` wraps into one turn of the circle, wherever loc and scale put the density.
        law = copy(law)
        law.rvs = partial(stats.rv_continuous.rvs, law.dist, *law.args, **law.kwds)
    elif hasattr(law, "icdf") and not isinstance(law, type):
        has_atoms = hasattr(law, "pmf") and np.any(law.pmf(law.median()) > 0)
        return law if has_atoms else RandomVariable(law)
    return law


def name_of(law: Any) -> str | None:
    """The name of a frozen law's family."""
    return getattr(getattr(law, "dist", None), "name", None)


class RandomVariable:
    """`scipy.stats.Normal`, a `scipy.stats.Mixture` or the like, under the older method names."""

    def __init__(self, law: Any) -> None:
        self._law, self.support, self.median = law, law.support, law.median
        self.logpdf, self.cdf, self.sf, self.ppf = law.logpdf, law.cdf, law.ccdf, law.icdf

    def rvs(self, size: int | tuple[int, ...], random_state: np.random.Generator) -> Any:
        return self._law.sample(size, rng=random_state)

    def __repr__(self) -> str:
        return " ".join(str(self._law).split())
