"""The two extreme-value families by their formulas, which take a fifth of the time of scipy's.

Both have F = G(y) for y = log(1 + k z) / k, where z is the standardised value.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from randset._typing import Floats

#: A shape of zero is given this size, so that one formula serves.
_TINY_SHAPE = 1e-100


class Formulas(NamedTuple):
    """k is ``sign`` times scipy's c. The functions are G's logit, its rate, and its inverse."""

    sign: float
    logit: Callable[[Floats], Floats]
    rate: Callable[[Floats, Floats], Floats]
    inverse: Callable[[Floats], Floats]

    def logits(self, z: Floats, c: Floats) -> Floats:
        return self.logit(self._reduced(z, c))

    def rates(self, z: Floats, c: Floats, logits: Floats) -> Floats:
        """The derivative of the logit by z."""
        return self.rate(self._reduced(z, c), logits) / (1 + self.sign * c * z)

    def quantiles(self, logits: Floats, c: Floats) -> Floats:
        k = self.sign * c + _TINY_SHAPE
        return np.expm1(k * self.inverse(logits)) / k

    def _reduced(self, z: Floats, c: Floats) -> Floats:
        k = self.sign * c + _TINY_SHAPE
        return np.log1p(np.maximum(k * z, -1)) / k


FORMULAS = {
    "genextreme": Formulas(
        -1.0,
        lambda y: -np.log(np.expm1(np.exp(-y))),
        lambda y, logits: np.exp(-y) + np.exp(logits - y),
        lambda logits: -np.log(np.logaddexp(0, -logits)),
    ),
    "genpareto": Formulas(
        1.0,
        lambda y: np.log(np.expm1(np.maximum(y, 0))),
        lambda y, logits: 1 + np.exp(-logits),
        lambda logits: np.logaddexp(0, logits),
    ),
}
