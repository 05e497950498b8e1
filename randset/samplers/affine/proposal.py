"""The proposal for θ, and how hard the chain must work on θ, as found by a pilot run."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from randset._typing import Floats
from randset.samplers.affine.modes import Mode
from randset.samplers.affine.problem import Problem

#: Independent proposals that are accepted this often need little help from slice moves.
GOOD_ACCEPTANCE = 0.45
MAX_ROUNDS = 64


@dataclass(frozen=True)
class Proposal:
    """A mixture of Student laws. A sweep makes `tries` jumps, and `rounds` of slice moves."""

    centres: Floats
    axes: Floats
    shares: Floats
    freedom: float
    tries: int
    rounds: float

    @cached_property
    def cumulative(self) -> Floats:
        return np.cumsum(self.shares)

    @cached_property
    def log_heights(self) -> Floats:
        return np.log(self.shares) - np.linalg.slogdet(self.axes)[1]

    @cached_property
    def inverse_axes(self) -> Floats:
        return np.linalg.inv(self.axes)

    @property
    def burn_in(self) -> int:
        return 24 if self.rounds < 1 else 100

    def overdispersed(self, count: int, rng: np.random.Generator) -> Floats:
        """Starting points, so that chains which cannot reach each other disagree."""
        picks = rng.choice(len(self.shares), size=count, p=self.shares)
        steps = 1.5 * self.axes[picks] @ rng.standard_normal((count, self.centres.shape[1], 1))
        return self.centres[picks] + steps[..., 0]


#: Runs the pilot chain on for some sweeps, and gives its anchors and its acceptance rate.
Pilot = Callable[[Proposal, int], tuple[Floats, float]]


def tune(problem: Problem, modes: list[Mode], bounded: bool, pilot: Pilot) -> Proposal:
    """Settle every choice before the real chains start, so that they are plain Markov chains."""
    dim, observations, is_concave = problem.dim, problem.counts.sum(), problem.law.is_log_concave
    shares = np.exp([0.7 * (mode.log_mass - modes[0].log_mass) for mode in modes])
    proposal = Proposal(
        np.array([mode.centre for mode in modes]),
        np.array([mode.axes for mode in modes]),
        shares / shares.sum(),
        freedom=min(8 + 2 * observations if is_concave else 1 + observations / 2, 40 + 15 * dim),
        tries=2,
        rounds=0,
    )
    _, acceptance = pilot(proposal, 64)
    # Where sets are unbounded the likelihood has no peak, and the modes are rough guesses.
    if acceptance > GOOD_ACCEPTANCE and bounded and not problem.touches_guard:
        rounds = 1 / 64 if is_concave and acceptance > 0.7 else 1 / 12
        return replace(proposal, tries=_tries(acceptance, dim), rounds=rounds)

    fitted = proposal = replace(
        proposal, freedom=min(proposal.freedom, 4 + dim), tries=2 + dim, rounds=1
    )
    sweeps, memory = 200 + 40 * dim, 1.0
    for stage in range(8):
        anchors, acceptance = pilot(proposal, sweeps)
        before, memory = memory, _memory(anchors)
        proposal = replace(_with_component(fitted, anchors[sweeps // 4 :]), rounds=proposal.rounds)
        if memory < 0.35 or (stage > 1 and memory < 0.7 and memory > before - 0.05):
            break
        if stage:
            proposal = replace(proposal, rounds=min(3 * proposal.rounds, MAX_ROUNDS))
    if memory < 0.35 and acceptance > GOOD_ACCEPTANCE and not problem.touches_guard:
        proposal = replace(proposal, rounds=proposal.rounds / 4)
    return replace(proposal, tries=_tries(acceptance, dim))


def _tries(acceptance: float, dim: int) -> int:
    """Enough to move in most sweeps. The larger the sets, the cheaper a try is beside them."""
    stay = 0.25 if dim < 3 else 0.1
    return min(
        math.ceil(math.log(stay) / math.log(1 - min(max(acceptance, 0.01), 0.99))), 2 + 2 * dim
    )


def _memory(anchors: Floats) -> float:
    """The largest rank correlation of a coordinate between one sweep and the next."""
    varying = anchors[:, np.ptp(anchors, axis=0) > 1e-12 * np.abs(anchors).max()]
    if not varying.size:
        return 0.0
    ranks = varying.argsort(axis=0, kind="stable").argsort(axis=0) - (len(anchors) - 1) / 2
    return float(((ranks[1:] * ranks[:-1]).sum(axis=0) / np.square(ranks).sum(axis=0)).max())


def _with_component(proposal: Proposal, anchors: Floats) -> Proposal:
    """Give half of the proposal to a Student law that is fitted to the anchors."""
    dim, axes = anchors.shape[1], proposal.axes[0]
    points = (anchors - proposal.centres[0]) @ proposal.inverse_axes[0].T
    weights = np.ones(len(points))
    for _ in range(6):
        centre = weights @ points / weights.sum()
        strengths, turn = np.linalg.eigh(
            (points - centre).T * weights @ (points - centre) / weights.sum()
        )
        deviations = np.sqrt(np.maximum(strengths, 1e-14 * strengths[-1] + 1e-6))
        distances = np.square((points - centre) @ turn / deviations).sum(axis=1)
        weights = (proposal.freedom + dim) / (proposal.freedom + distances)
    return replace(
        proposal,
        centres=np.vstack([proposal.centres, proposal.centres[0] + axes @ centre]),
        axes=np.concatenate([proposal.axes, [axes @ turn * deviations]]),
        shares=np.append(proposal.shares, 1) / 2,
    )
