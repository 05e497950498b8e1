"""The evidence behind a sampled random set: the rows that its sets were drawn from.

Dempster's rule intersects independent sets given that they meet, and sampling intersects the
observations' sets given that they meet. So sources that hold their evidence are combined by drawing
from their stacked rows, and a point's plausibility is its likelihood over one constant.
`randset.samplers.evidence` implements this protocol.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import singledispatch
from typing import Any, Generic, Protocol, Self, TypeVar

from randset._typing import Floats, Seed
from randset.belief.domain import Domain
from randset.geometry import Batch
from randset.montecarlo import Weights
from randset.montecarlo.results import Estimate, Estimates

#: The class of random set, which this module lies below.
Sets = TypeVar("Sets")


@dataclass(frozen=True)
class SourceRecord:
    """One model's data, as ``fields`` of plain values and arrays. Its ``kind`` says which."""

    kind: str
    names: tuple[str, ...]
    fields: tuple[tuple[str, Any], ...]


@dataclass(frozen=True)
class EvidenceRecord(Generic[Sets]):
    """Sets and their evidence, as a file holds them."""

    sets: Sets
    sources: tuple[SourceRecord, ...]
    priors: tuple[Sets, ...]
    #: The log probability that the sources' sets meet the priors, its error, and its order.
    meeting: tuple[float, float, int]
    draws: int
    seed: int


@singledispatch
def restore(record: object) -> Evidence[Any]:
    """The evidence that a record describes. `randset.samplers` registers how it is made."""
    raise TypeError(f"a {type(record).__name__} describes no evidence")


class Evidence(Protocol[Sets]):
    """What a random set was drawn from. Its parameters have the names of the set's own."""

    def rename(self, names: Mapping[str, str]) -> Self:
        """The same evidence with some parameters renamed."""

    def project(self, names: Sequence[str]) -> Self:
        """The same evidence with the other parameters hidden, so that no source shares them."""

    def restrict(self, region: Sets, conflict: Estimate) -> Self:
        """The evidence given one set, which the share ``conflict`` of the sets miss."""

    def contour(self, points: Floats) -> Estimates | None:
        """The plausibility of each row of ``points``, or None if the sets must be counted."""

    def likelihood_regions(
        self, texts: Sequence[str], domain: Domain, simulations: int, rng: Seed
    ) -> tuple[Batch, Weights]:
        """Nested regions of the expressions' relative likelihood, which simulations calibrate."""

    def record(self, sets: Sets) -> EvidenceRecord[Sets]:
        """A plain description beside its ``sets``, or a ``ValueError`` if there is none."""

    @classmethod
    def join(cls, sources: Sequence[Sets]) -> Self:
        """The evidence of sources that share no parameter, some of which may hold none."""

    @classmethod
    def pool(cls, sources: Sequence[Sets], draws: int | None, rng: Seed) -> Sets | None:
        """Dempster's rule by drawing afresh, or None if these sources cannot be pooled."""
