"""Random numbers for operations on drawn sets, which may be given a seed that was used before."""

from __future__ import annotations

import zlib

import numpy as np

from randset._typing import Seed
from randset.montecarlo.weights import Weights

#: This many of a lineage's entries are enough to tell it from any other.
_ENTRIES = 256


def own_stream(rng: Seed, purpose: str, *operands: Weights) -> np.random.Generator:
    """A generator that depends on ``rng``, on its ``purpose``, and on how the operands were drawn.

    Each step of a chain of operations then has fresh numbers, even if all are given one seed.
    """
    history = zlib.crc32(purpose.encode())
    for weights in operands:
        history = zlib.crc32(np.int64(weights.size).tobytes(), history)
        for line in weights.lineages:
            entries = () if line.index is None else line.index[:_ENTRIES]
            history = zlib.crc32(np.append(line.draws.total, entries).tobytes(), history)
    return np.random.default_rng([history, *np.random.default_rng(rng).integers(2**63, size=2)])
