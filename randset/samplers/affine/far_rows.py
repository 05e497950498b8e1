"""The rows of far bounds, which cut the chain's sets after they are drawn."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from randset._typing import Bools, Floats, Ints
from randset.geometry import Batch, Pieces
from randset.models.laws import Law


@dataclass(frozen=True)
class FarRows:
    """Cells with a bound that the chain does not see. Ends that it does see are infinite here."""

    law: Law
    X: Floats
    lower: Floats
    upper: Floats
    counts: Floats
    #: The known scales, or None if σ is the last parameter.
    scales: Floats | None
    #: Which cells have an end that the chain sees, and whether that is the upper one.
    is_seen: Bools
    is_upper_seen: Bools
    #: The chain's row for each of those ends.
    watched: Ints

    def cut(self, pieces: Pieces, extremes: Floats, rng: np.random.Generator) -> Batch:
        """The sets within these bounds, given the noise value nearest to each watched row."""
        lowest, highest = self._noise_ranges(extremes, rng)
        normals, offsets = [], []
        for sign, ends, noise in ((-1, self.lower, lowest), (1, self.upper, highest)):
            real = np.isfinite(ends)
            rows = np.broadcast_to(self.X[real], (len(noise), *self.X[real].shape))
            limits = np.broadcast_to(ends[real], rows.shape[:2])
            if self.scales is None:
                rows = np.concatenate([rows, noise[:, real, None]], axis=2)
            else:
                limits = limits - self.scales[real] * noise[:, real]
            normals.append(sign * rows)
            offsets.append(sign * limits)
        return pieces.clip(np.concatenate(normals, axis=1), np.concatenate(offsets, axis=1))

    def _noise_ranges(self, extremes: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """Each cell's least and greatest noise. Given one of them, the others lie beyond it."""
        law, shape = self.law.distribution, (len(extremes), len(self.counts))
        known = law.ppf(rng.beta(1, self.counts, shape))
        known[:, self.is_seen] = extremes
        below, gap = law.cdf(known), rng.beta(1, np.maximum(self.counts - 1, 1), shape)
        other = law.ppf(np.where(self.is_upper_seen, below * gap, 1 - (1 - below) * gap))
        other = np.where((self.counts > 1) & np.isfinite(other), other, known)
        return np.minimum(known, other), np.maximum(known, other)
