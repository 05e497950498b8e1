"""The gradient and the Hessian of a log likelihood, in a few passes over the cells.

A cell's term depends on θ only through its position and its width. So differences in those two
give its derivatives under any error law, and matrix products carry them to θ.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from randset._typing import Floats
from randset.samplers.affine.problem import AffineProblem

#: Steps as a share of the law's spread, or of a narrower cell. A term is good to 1e-10, which
#: leaves its second difference four digits.
_STEP = 2e-3
#: A density with kinks needs a step that spans many of them, and is still well within its spread.
_STEPS_OVER_KINKS = 0.02, 0.3
#: Shifts of both edges and widenings, in steps.
_STENCIL = np.array([[0, 0], [1, 0], [-1, 0], [0, 1], [0, -1], [1, 1], [-1, -1]])


@dataclass(frozen=True)
class Derivatives:
    """Those of ``problem.likelihood.heights(theta, powers, tilts)``."""

    problem: AffineProblem
    powers: Floats
    tilts: Floats | None = None

    @cached_property
    def _step(self) -> float:
        problem, law = self.problem, self.problem.law
        if law.name not in (None, "laplace"):
            return _STEP * law.spread
        deviation = np.sqrt(problem.dim / problem.counts.sum())
        return float(np.clip(deviation, *_STEPS_OVER_KINKS)) * law.spread

    def __call__(self, theta: Floats) -> tuple[Floats, Floats]:
        problem, count = self.problem, len(self.problem.counts)
        slopes, widening = problem.slopes, problem.widening
        width_slopes = problem.width[:, widening]
        widths = width_slopes @ theta[widening] + problem.width[:, -1]
        steps = np.zeros(problem.span)
        steps[:count] = np.where(np.isfinite(widths), np.minimum(_STEP * widths, self._step), 0)
        moves = _STENCIL[: None if len(widening) else 3] * [self._step, 1]
        terms = problem.likelihood.terms(theta, self.powers, self.tilts, moves, steps)[:, :count]
        forwards, backwards = terms[1::2] - terms[0], terms[2::2] - terms[0]
        rises, bends = (forwards - backwards) / 2, forwards + backwards
        gradient = rises[0] @ slopes / self._step
        hessian = (slopes.T * bends[0]) @ slopes / self._step**2
        if len(widening):
            per_step = width_slopes / np.where(steps[:count] > 0, steps[:count], np.inf)[:, None]
            mixed = (per_step.T * (bends[2] - bends[0] - bends[1])) @ slopes / (2 * self._step)
            gradient[widening] += rises[1] @ per_step
            hessian[widening] += mixed
            hessian[:, widening] += mixed.T
            hessian[np.ix_(widening, widening)] += (per_step.T * bends[1]) @ per_step
        return gradient, hessian
