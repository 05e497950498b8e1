"""A mixture of Student laws that imitates a density, and serves as its proposal."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import scipy

from randset._typing import Floats, Ints
from randset.samplers.limit.modes import Mode
from randset.samplers.limit.target import Rng


@dataclass(frozen=True)
class Mixture:
    """Component k is ``centres[k] + roots[k] @ t``, with t standard on ``freedom[k]`` degrees."""

    shares: Floats
    centres: Floats
    roots: Floats
    freedom: Floats

    @classmethod
    def around(cls, modes: list[Mode], widen: float = 1.0, freedom: float = 0.0) -> Mixture:
        """One component at each mode, none of them too small to be visited."""
        shares = scipy.special.softmax([mode.log_mass for mode in modes]) + 0.05 / len(modes)
        return cls(
            shares / shares.sum(),
            np.array([mode.centre for mode in modes]),
            widen * np.array([mode.root for mode in modes]),
            np.full(len(modes), freedom or 4.0 + len(modes[0].centre)),
        )

    def blend(self, other: Mixture, share: float) -> Mixture:
        return Mixture(
            np.r_[(1 - share) * self.shares, share * other.shares],
            np.concatenate([self.centres, other.centres]),
            np.concatenate([self.roots, other.roots]),
            np.r_[self.freedom, other.freedom],
        )

    def draw(self, count: int, rng: Rng) -> Floats:
        which = self.choose(count, rng)
        return self.centres[which] + self.steps(which, rng)

    def choose(self, count: int, rng: Rng) -> Ints:
        return np.searchsorted(np.cumsum(self.shares)[:-1], rng.random(count))

    def steps(self, which: Ints, rng: Rng) -> Floats:
        """Centred draws from the components ``which``."""
        freedom = self.freedom[which]
        noise = rng.standard_normal((len(which), self.centres.shape[1]))
        return self.shaped(which, noise, np.sqrt(freedom / rng.chisquare(freedom)))

    def shaped(self, which: Ints, normals: Floats, stretch: Floats) -> Floats:
        return np.einsum("mij,mj->mi", self.roots[which], normals) * stretch[:, None]

    def log_density(self, points: Floats) -> Floats:
        return np.logaddexp.reduce(self.log_parts(points), axis=0)

    def log_parts(self, points: Floats) -> Floats:
        """(components, m): each component's share × density."""
        return self._log_parts(self._distances(points))

    def _distances(self, points: Floats) -> Floats:
        whitened = np.linalg.inv(self.roots) @ (points.T - self.centres[:, :, None])
        return np.einsum("kpm,kpm->km", whitened, whitened)

    def _log_parts(self, distances: Floats) -> Floats:
        p, freedom = self.centres.shape[1], self.freedom
        constant = scipy.special.gammaln((freedom + p) / 2) - scipy.special.gammaln(freedom / 2)
        constant += np.log(self.shares) - p / 2 * np.log(np.pi * freedom)
        constant -= np.linalg.slogdet(self.roots)[1]
        return constant[:, None] - (freedom[:, None] + p) / 2 * np.log1p(
            distances / freedom[:, None]
        )

    def split(self, most: int, rng: Rng) -> Mixture:
        """The heaviest components cut in two, up to ``most`` in all."""
        cut = np.argsort(-self.shares)[: max(most - len(self.shares), 0)]
        which = np.r_[np.arange(len(self.shares)), cut]
        shares, centres = self.shares[which], self.centres[which]
        apart = self.steps(cut, rng) * 0.5 / np.sqrt(centres.shape[1])
        for half, sign in ((cut, 1), (slice(len(self.shares), None), -1)):
            shares[half] /= 2
            centres[half] += sign * apart
        return Mixture(shares, centres, self.roots[which], self.freedom[which])

    def fitted(self, points: Floats, weights: Floats, steps: int = 10) -> Mixture:
        """Steps of EM, for weights of mean one. Each component keeps a little of its old shape."""
        mixture, (count, p) = self, points.shape
        for _ in range(steps):
            distances = mixture._distances(points)
            owned = scipy.special.softmax(mixture._log_parts(distances), axis=0) * weights
            keep = owned.sum(axis=1) > min(2, count / len(owned) / 2)
            owned, freedom, roots = owned[keep], mixture.freedom[keep], mixture.roots[keep]
            pull = owned * (freedom[:, None] + p) / (freedom[:, None] + distances[keep])
            # In each component's own coordinates, where nothing is badly conditioned.
            local = np.linalg.inv(roots) @ (points.T - mixture.centres[keep, :, None])
            shift = np.einsum("km,kpm->kp", pull, local) / pull.sum(axis=1)[:, None]
            local -= shift[:, :, None]
            scatter = (local * pull[:, None, :]) @ local.transpose(0, 2, 1) + (p + 2) * np.eye(p)
            sizes = owned.sum(axis=1)
            mixture = Mixture(
                sizes / sizes.sum(),
                mixture.centres[keep] + np.einsum("kij,kj->ki", roots, shift),
                roots @ np.linalg.cholesky(scatter / (sizes + p + 2)[:, None, None]),
                freedom,
            )
        return mixture
