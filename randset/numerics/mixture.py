"""A mixture of Student laws that imitates a density, and serves as its proposal."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from randset._typing import Floats, Ints
from randset.numerics.modes import Mode

#: A fitted variance below this share of the largest is rounding error.
_LEAST_VARIANCE = 1e-14


@dataclass(frozen=True)
class StudentMixture:
    """Component k is ``centres[k] + axes[k] @ t``, with t a standard Student vector.

    ``freedom`` holds the degrees of freedom: one for all, or one for each component.
    """

    shares: Floats
    centres: Floats
    axes: Floats
    freedom: Floats | float

    @classmethod
    def around(cls, modes: Sequence[Mode], widen: float = 1.0, freedom: float = 0.0) -> Self:
        """One component at each mode, none of them too small to be visited."""
        shares = normalised(np.array([mode.log_mass for mode in modes])) + 0.05 / len(modes)
        return cls(
            shares / shares.sum(),
            np.array([mode.centre for mode in modes]),
            widen * np.array([mode.axes for mode in modes]),
            freedom or 4.0 + len(modes[0].centre),
        )

    @cached_property
    def degrees(self) -> Floats:
        return np.full(len(self.shares), self.freedom)

    @cached_property
    def cumulative(self) -> Floats:
        return self.shares.cumsum()

    @cached_property
    def inverse_axes(self) -> Floats:
        return np.asarray(np.linalg.inv(self.axes), dtype=np.float64)

    @cached_property
    def log_heights(self) -> Floats:
        """Each component's share over its volume."""
        return np.log(self.shares) - np.linalg.slogdet(self.axes)[1]

    def blend(self, other: StudentMixture, share: float) -> Self:
        """This mixture, with ``share`` of its mass given to ``other``."""
        return replace(
            self,
            shares=np.concatenate([(1 - share) * self.shares, share * other.shares]),
            centres=np.concatenate([self.centres, other.centres]),
            axes=np.concatenate([self.axes, other.axes]),
            freedom=np.concatenate([self.degrees, other.degrees]),
        )

    def draw(self, count: int, rng: np.random.Generator) -> Floats:
        which = self.component_at(rng.random(count))
        return self.centres[which] + self.steps(which, rng)

    def component_at(self, uniforms: Floats) -> Ints:
        return np.searchsorted(self.cumulative[:-1], uniforms)

    def steps(self, which: Ints, rng: np.random.Generator) -> Floats:
        """Centred draws from the components ``which``."""
        freedom = self.degrees[which]
        noise = rng.standard_normal((len(which), self.centres.shape[1]))
        return self.shaped(which, noise * np.sqrt(freedom / rng.chisquare(freedom))[:, None])

    def shaped(self, which: Ints, standard: Floats) -> Floats:
        return np.einsum("mij,mj->mi", self.axes[which], standard)

    def log_density(self, points: Floats) -> Floats:
        parts = self.log_parts(points)
        top = parts.max(axis=0)
        return top + np.log(np.exp(parts - top).sum(axis=0))

    def log_parts(self, points: Floats) -> Floats:
        """(components, m): each component's share × density."""
        return self._log_parts(self._whitened(points))[0]

    def _whitened(self, points: Floats) -> Floats:
        return self.inverse_axes @ (points.T - self.centres[:, :, None])

    def _log_parts(self, whitened: Floats) -> tuple[Floats, Floats]:
        """Also each point's weight in a fit of each component: far points count less."""
        p, freedom = self.centres.shape[1], self.degrees[:, None]
        ratios = [math.lgamma((each + p) / 2) - math.lgamma(each / 2) for each in self.degrees]
        constant = self.log_heights + ratios - p / 2 * np.log(np.pi * self.degrees)
        spread = 1 + np.einsum("kpm,kpm->km", whitened, whitened) / freedom
        return constant[:, None] - (freedom + p) / 2 * np.log(spread), (1 + p / freedom) / spread

    def split(self, most: int, rng: np.random.Generator) -> StudentMixture:
        """The heaviest components cut in two, up to ``most`` in all."""
        cut = np.argsort(-self.shares)[: max(most - len(self.shares), 0)]
        which = np.r_[np.arange(len(self.shares)), cut]
        shares, centres = self.shares[which], self.centres[which]
        apart = self.steps(cut, rng) * 0.5 / np.sqrt(centres.shape[1])
        for half, sign in ((cut, 1), (slice(len(self.shares), None), -1)):
            shares[half] /= 2
            centres[half] += sign * apart
        return StudentMixture(shares, centres, self.axes[which], self.degrees[which])

    def fitted(
        self, points: Floats, weights: Floats | float = 1.0, steps: int = 10, afresh: bool = False
    ) -> StudentMixture:
        """Steps of EM, for ``weights`` of mean one.

        Each component keeps a little of its old shape. ``afresh`` takes plain moments in the first
        step, for points that may lie far from the old shape.
        """
        mixture, (count, p) = self, points.shape
        for step in range(steps):
            # In each component's own coordinates, where nothing is badly conditioned.
            local = mixture._whitened(points)
            log_parts, pull = mixture._log_parts(local)
            owned = normalised(log_parts) * weights
            keep = owned.sum(axis=1) > min(2, count / len(owned) / 2)
            owned, local, axes = owned[keep], local[keep], mixture.axes[keep]
            pull = owned if afresh and not step else owned * pull[keep]
            shift = local @ pull[:, :, None] / pull.sum(axis=1)[:, None, None]
            local -= shift
            scatter = (local * pull[:, None, :]) @ local.transpose(0, 2, 1) + (p + 2) * np.eye(p)
            sizes = owned.sum(axis=1)
            variances, turn = np.linalg.eigh(scatter / (sizes + p + 2)[:, None, None])
            variances = np.maximum(variances, _LEAST_VARIANCE * variances[:, -1:])
            mixture = StudentMixture(
                sizes / sizes.sum(),
                mixture.centres[keep] + (axes @ shift)[..., 0],
                axes @ turn * np.sqrt(variances)[:, None, :],
                mixture.degrees[keep],
            )
        return mixture


def normalised(logs: Floats) -> Floats:
    """Shares along the first axis, from their logarithms up to a constant."""
    shares = np.exp(logs - logs.max(axis=0))
    return shares / shares.sum(axis=0)
