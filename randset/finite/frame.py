"""The labels of a finite frame, and the way between sets of labels and rows of bits."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, compress
from typing import Any, TypeAlias

import numpy as np

from randset.finite.subsets import Bits, Subsets, pack_elements

#: A collection of labels. A string, or any other lone label, stands for the set of itself.
LabelSet: TypeAlias = Iterable[Hashable] | Hashable


def as_labels(labels: Any, name: str) -> list[Any]:
    """The members of a `LabelSet`. Those of a Python set, which has no order, are sorted."""
    if isinstance(labels, str | bytes) or not isinstance(labels, Iterable):
        labels = [labels]
    found = [label.item() if isinstance(label, np.generic) else label for label in labels]
    for label in found:
        if not isinstance(label, Hashable) or label != label:
            raise TypeError(f"{name} has {label!r}, which cannot be a label")
    return _in_order(found) if isinstance(labels, set | frozenset) else found


def _in_order(labels: Iterable[Any]) -> list[Any]:
    ordered = sorted(labels, key=repr)
    with suppress(TypeError):
        return sorted(ordered)
    return ordered


def show(labels: Sequence[Hashable], most: int = 12) -> str:
    shown = ", ".join(map(str, labels[:most]))
    return f"{{{shown}}}" if len(labels) <= most else f"{{{shown}, … {len(labels) - most:,} more}}"


@dataclass(frozen=True)
class Frame:
    """Distinct labels. A frame that the user did not state grows to take in other sources'."""

    labels: tuple[Hashable, ...]
    stated: bool

    @classmethod
    def of(cls, frame: LabelSet | None, sets: Iterable[Iterable[Hashable]] = ()) -> Frame:
        """The user's ``frame`` or, without one, every label in ``sets``."""
        if frame is None:
            made = cls(tuple(_in_order(set(chain.from_iterable(sets)))), stated=False)
        else:
            made = cls(tuple(as_labels(frame, "frame")), stated=True)
        made.check()
        return made

    @classmethod
    def common(cls, frames: Sequence[Frame]) -> Frame:
        """The one frame on which sources with these frames can meet."""
        stated = [frame for frame in frames if frame.stated]
        if all(frame.labels == frames[0].labels for frame in frames):
            return (stated or frames)[0]
        union = cls.of(None, [frame.labels for frame in frames])
        for place, frame in enumerate(frames):
            if frame.stated and len(frame) < len(union):
                lacking = [label for label in union.labels if label not in frame.places]
                raise ValueError(
                    f"the sources' frames differ: that of source {place} lacks {show(lacking)}"
                )
        return stated[0] if stated else union

    def check(self) -> None:
        if not isinstance(self.labels, tuple) or not self.labels:
            raise ValueError("frame must have at least one label")
        if len(self.places) < len(self):
            raise ValueError(f"frame has {Counter(self.labels).most_common(1)[0][0]!r} twice")

    def __len__(self) -> int:
        return len(self.labels)

    @cached_property
    def places(self) -> dict[Hashable, int]:
        return {label: place for place, label in enumerate(self.labels)}

    def find(self, labels: Iterable[Hashable], name: str) -> list[int]:
        try:
            return [self.places[label] for label in labels]
        except KeyError as error:
            raise ValueError(
                f"{name} has {error.args[0]!r}, which is not in the frame {show(self.labels)}"
            ) from None

    def encode(self, sets: Iterable[Iterable[Hashable]], name: str) -> Bits:
        return pack_elements([self.find(labels, name) for labels in sets], len(self))

    def decode(self, sets: Subsets) -> Iterator[tuple[Hashable, ...]]:
        for _, members in sets.members():
            for row in members:
                yield tuple(compress(self.labels, row.tobytes()))

    def adopt(self, sets: Subsets, source: Frame) -> Subsets:
        """Subsets of ``source``, on this frame."""
        if source.labels == self.labels:
            return sets
        return Subsets(len(self), self.encode(source.decode(sets), "source"), sets.weights)
