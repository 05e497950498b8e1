"""Many Metropolis chains in step, so that each move is one vectorised call of the density.

A jump is a fresh draw from a mixture that covers every mode. A stroll is a local step, which
reaches what the mixture misses. The mixture is refitted to the walkers until it matches them,
and is then fixed, so that the draws come from an ordinary Markov chain.
"""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass, replace

import numpy as np
import scipy

from randset._typing import Floats
from randset.numerics.mixture import StudentMixture
from randset.numerics.modes import Mode
from randset.samplers.limit.ridges import RidgeProposal, missed_ridge
from randset.samplers.limit.target import Rng, Target
from randset.samplers.run import CHAINS, Stream

POPULATION = 512
#: A walker makes at least this many of the draws, so that one that is stuck shows.
_LEAST_STEPS = 19
_ROUNDS, _SWEEPS, _MAX_COMPONENTS, _MAX_THINNING = 14, 3, 24, 16
#: Tuning ends once this share of jumps is accepted, the walkers have stopped spreading, and
#: hardly any stands where the density exceeds the mixture by more than this factor.
_GOOD_ACCEPTANCE, _GOOD_EXCESS = 0.6, 3.5
#: A logarithm or logit of this size is at the end of the floats' range.
_ESCAPED = 200.0


@dataclass
class Walkers:
    """Points in free coordinates, with the (perhaps estimated) log density of each."""

    target: Target
    points: Floats
    heights: Floats

    def jump(self, mixture: StudentMixture, rng: Rng) -> float:
        proposed = mixture.draw(len(self.points), rng)
        here, there = mixture.log_density(np.concatenate([self.points, proposed])).reshape(2, -1)
        return self._accept(proposed, here - there, rng)

    def leap(self, ridge: RidgeProposal, rng: Rng) -> float:
        """A jump by a proposal that is made in the equation's outputs."""
        proposed, there = ridge.draw(len(self.points), rng)
        with np.errstate(invalid="ignore"):
            return self._accept(proposed, ridge.log_density(self.points) - there, rng)

    def stroll(self, mixture: StudentMixture, rng: Rng) -> float:
        """A symmetric step, shaped like a component that is chosen by where the walker stands."""
        count, p = self.points.shape
        here = scipy.special.log_softmax(mixture.log_parts(self.points), axis=0)
        which = np.argmax(here + rng.gumbel(size=here.shape), axis=0)
        size = np.exp(rng.uniform(-1.5, 1.2, (count, 1))) / np.sqrt(p)
        proposed = self.points + size * mixture.steps(which, rng)
        there = scipy.special.log_softmax(mixture.log_parts(proposed), axis=0)
        return self._accept(proposed, (there - here)[which, np.arange(count)], rng)

    def _accept(self, proposed: Floats, log_correction: Floats, rng: Rng) -> float:
        heights = self.target.free_log_density(proposed, rng)
        moved = heights + log_correction > self.heights - rng.exponential(size=len(heights))
        self.points = np.where(moved[:, None], proposed, self.points)
        self.heights = np.where(moved, heights, self.heights)
        return float(moved.mean())


@dataclass(frozen=True)
class Tuned:
    """A fixed proposal, walkers that have reached the target, and how often they jump."""

    mixture: StudentMixture
    points: Floats
    acceptance: float
    ridge: RidgeProposal | None

    def paths(self, target: Target, draws: int, rng: Rng) -> Stream[Floats]:
        """Each step of the walkers, as (walkers, p), until there are ``draws`` points."""
        count = CHAINS * int(np.clip(draws // (CHAINS * _LEAST_STEPS), 1, POPULATION // CHAINS))
        start = rng.choice(self.points, count, replace=False)
        walkers = Walkers(target, start, target.free_log_density(start, rng))
        # Enough sweeps between draws for about two walkers in three to have jumped.
        sweeps = int(np.clip(np.ceil(0.6 / max(self.acceptance, 1e-3)), 1, _MAX_THINNING))
        for step in range(-2, -(-draws // count)):
            for _ in range(sweeps):
                if self.ridge is not None:
                    walkers.leap(self.ridge, rng)
                walkers.jump(self.mixture, rng)
                if step % 4 == 0 or (self.acceptance < _GOOD_ACCEPTANCE / 2 and self.ridge is None):
                    walkers.stroll(self.mixture, rng)
                yield 0, start
            yield count * (step >= 0), walkers.points


def tune(target: Target, rng: Rng, modes: list[Mode]) -> Tuned:
    """Walkers that follow ``target.stand_in``, and a mixture that matches them."""
    target = target.stand_in
    guard = StudentMixture.around(modes, widen=1.5, freedom=1.5)
    fitted = StudentMixture.around(modes)
    walkers = _first_walkers(target, fitted.blend(guard, 0.1), modes[0], rng)
    sweeps = target.affordable(2e3, 2, _SWEEPS)
    history: deque[tuple[Floats, Floats]] = deque(maxlen=2 * sweeps)
    reach, ridge, leaps = np.zeros(target.dim), None, [0.0]
    for done in range(_ROUNDS):
        # Heavy-tailed copies keep the far tails and the small modes within reach.
        tails = replace(fitted, axes=1.5 * fitted.axes, freedom=2.0)
        mixture = fitted.blend(tails, 0.08).blend(guard, 0.04)
        if done == 2:
            ridge = missed_ridge(target, modes[0], mixture, rng)
        if ridge is not None:
            leaps = [walkers.leap(ridge, rng) for _ in range(2)]
        acceptance = 0.0
        walkers.stroll(mixture, rng)
        for _ in range(sweeps):
            acceptance += walkers.jump(mixture, rng) / sweeps
            history.append((walkers.points, walkers.heights))
        _refuse_improper(target, walkers.points)
        points, heights = map(np.concatenate, zip(*history, strict=True))
        excess = heights - mixture.log_density(points)
        excess = np.exp(np.minimum(excess - np.median(excess), np.log(20)))
        before, reach = reach, np.ptp(np.quantile(points, [0.02, 0.98], axis=0), axis=0)
        is_good = acceptance > _GOOD_ACCEPTANCE and np.quantile(excess, 0.998) < _GOOD_EXCESS
        is_still = np.all(reach < 1.2 * before) and done >= 2 * target.equation.has_outputs
        if (is_good and is_still) or (done > 3 and leaps[-1] > _GOOD_ACCEPTANCE / 2):
            break
        if done and not is_good:
            most = min(len(points) // (16 * target.dim**2), _MAX_COMPONENTS)
            fitted = fitted.split(min(most, len(fitted.shares) + 4), rng)
        # Where the mixture is too thin, walkers arrive late and then stick: fit those most.
        weights = excess ** min(1, 3 / target.dim)  # in many dimensions the excess is mostly noise
        fitted = fitted.fitted(points, weights / weights.mean())
    return Tuned(mixture, walkers.points, 1 - (1 - acceptance) * (1 - leaps[-1]), ridge)


def _first_walkers(target: Target, mixture: StudentMixture, top: Mode, rng: Rng) -> Walkers:
    """An importance sample, resampled. The top mode is in it, so one point at least is valid."""
    points = np.concatenate([top.centre[None], mixture.draw(2 * POPULATION, rng)])
    heights = target.free_log_density(points, rng)
    weights = scipy.special.softmax(heights - mixture.log_density(points))
    weights = np.minimum(weights, 0.02)  # one lucky point must not take every walker
    rows = rng.choice(len(points), POPULATION, p=weights / weights.sum())
    return Walkers(target, points[rows], heights[rows])


def _refuse_improper(target: Target, free: Floats) -> None:
    """Walkers on an improper density drift to the end of the floats' range."""
    escaped = (
        np.abs(free) > np.where(target.coordinates.logarithmic, _ESCAPED, np.exp(_ESCAPED))
    ).mean(axis=0)
    if escaped.max() > 0.05:
        raise target.improper(int(escaped.argmax()))
