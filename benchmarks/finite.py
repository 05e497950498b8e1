"""Dempster's rule on finite frames, beside the fastest peer."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

import numpy as np

import randset as rs
from benchmarks.finite_peers import PEERS, Peer, random_masses
from benchmarks.harness import Row, seconds

#: Elements, focal sets of each source, the speed-up wanted, and the peer's time to quote if no
#: peer is installed.
TARGETS = [
    (8, 100, 5, "evtools-dst", 0.61),
    (16, 100, 5, "pybelief", 3.0),
    (20, 100, 5, "pybelief", 4.9),
    (16, 2000, 20, "evtools-dst, dense", 227),
    (20, 2000, 20, "pybelief", 1654),
]
#: These take many seconds on the large inputs.
SLOW = ("evidencelib", "py-dempster-shafer", "evtools-dst")


def milliseconds(job: Callable[[], object]) -> float:
    once = seconds(job, repeats=1)
    return 1000 * min(once, seconds(job, repeats=int(np.clip(0.1 / (once + 1e-6), 1, 200))))


def installed() -> dict[str, Peer]:
    peers = {}
    for name, load in PEERS.items():
        with suppress(ModuleNotFoundError):
            peers[name] = load()
    return peers


def rows() -> Iterator[Row]:
    rng, peers = np.random.default_rng(0), installed()
    for size, count, target, quoted_peer, quoted in TARGETS:
        frame = [f"e{k}" for k in range(size)]
        sources = [random_masses(rng, frame, count) for _ in range(2)]
        ours = milliseconds(partial(rs.combine, *(rs.MassFunction(s, frame) for s in sources)))
        times = {} if quoted_peer in peers else {f"{quoted_peer} (quoted)": quoted}
        for name, peer in peers.items():
            if not (name in SLOW and count > 100) and not (name.endswith("dense") and size > 16):
                built = [peer.build(frame, source) for source in sources]
                times[name] = milliseconds(partial(peer.rules["dempster"], *built))
        best = min(times, key=times.__getitem__)
        yield Row(
            f"Dempster's rule, {size} elements, {count:,} focal sets",
            times[best] / ours,
            "× the fastest peer",
            at_least=target,
            note=f"{ours:.3g} ms; {best} {times[best]:.3g} ms",
        )
