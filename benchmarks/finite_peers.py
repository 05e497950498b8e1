"""Other libraries' mass functions and rules behind one interface, for tests and benchmarks."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

Masses = dict[frozenset[str], float]


@dataclass(frozen=True)
class Peer:
    build: Callable[[list[str], Masses], Any]
    read: Callable[[Any], Masses]
    rules: dict[str, Callable[[Any, Any], Any]]


def random_masses(rng: np.random.Generator, frame: list[str], count: int) -> Masses:
    """``count`` distinct non-empty sets, the whole frame among them, with random masses."""
    sets = {frozenset(frame): None}
    while len(sets) < min(count, 2 ** len(frame) - 1):
        chosen = frozenset(label for label in frame if rng.random() < 0.5)
        if chosen:
            sets[chosen] = None
    return dict(zip(sets, rng.dirichlet(np.ones(len(sets))).tolist(), strict=True))


def pybelief() -> Peer:
    kind = import_module("pybelief").MassFunction
    return Peer(
        lambda frame, masses: kind(frame, named_focal_elements=masses),
        kind.focal_sets,
        {rule: getattr(kind, f"combine_{rule}") for rule in ("dempster", "conjunctive", "yager")},
    )


def evtools(method: str = "sparse") -> Peer:
    rules = import_module("evtools.combinations")
    return Peer(
        import_module("evtools.dsvector").DSVector.from_sparse,
        lambda result: result.sparse,
        {
            "dempster": partial(rules.dempster, method=method),
            "conjunctive": partial(rules.crc, method=method),
            "disjunctive": partial(rules.drc, method=method),
            "cautious": rules.cautious,
        },
    )


def pyds() -> Peer:
    kind = import_module("pyds").MassFunction
    return Peer(
        lambda frame, masses: kind(masses),
        dict,
        {
            "dempster": kind.combine_conjunctive,
            "conjunctive": partial(kind.combine_conjunctive, normalization=False),
            "disjunctive": kind.combine_disjunctive,
            # Its cautious rule refuses the weights above one that most mass functions have.
        },
    )


def evidencelib() -> Peer:
    library = import_module("evidencelib")
    frames: dict[tuple[str, ...], Any] = {}  # its sources must share one frame object

    def build(frame: list[str], masses: Masses) -> Any:
        shared = frames.setdefault(tuple(frame), library.Frame.dst(frame))
        return shared.mass({"|".join(labels): mass for labels, mass in masses.items()})

    names = ("dempster", "disjunctive", "yager", "dubois_prade", "pcr5")
    return Peer(
        build,
        lambda result: {frozenset(k.split("|")): mass for k, mass in result.to_dict().items()},
        {name: getattr(library.MassFunction, name) for name in names},
    )


#: Each raises ``ModuleNotFoundError`` where its library is not installed.
PEERS: dict[str, Callable[[], Peer]] = {
    "pybelief": pybelief,
    "evtools-dst": evtools,
    "evtools-dst, dense": partial(evtools, "dense"),
    "py-dempster-shafer": pyds,
    "evidencelib": evidencelib,
}
