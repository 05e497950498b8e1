"""The labels of a finite frame, and the way between sets of labels and rows of bits."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, compress
from typing import Any, TypeAlias

import numpy as np

from randset._native import finite as native
from randset.finite.limits import refuse_too_many_sets
from randset.finite.subsets import Bits, Subsets, pack_elements

#: A collection of labels. A string, or any other lone label, stands for the set of itself. A
#: function stands for the labels of which it is true, and on named variables so does a dict of
#: the labels that some of them may have.
LabelSet: TypeAlias = Iterable[Hashable] | Hashable | Callable[..., bool]

_SHOWN_LABELS = 12


def singleton(label: Hashable) -> frozenset[Hashable]:
    """The set of one label, for a label that is itself a tuple.

    Parameters
    ----------
    label : hashable
        The label. On its own a tuple would be read as a set of several labels.

    Returns
    -------
    frozenset
        A key of a mass function, or an assertion.

    Examples
    --------
    >>> import randset as rs
    >>> rs.MassFunction({singleton((0, 1)): 0.5, singleton((2, 3)): 0.5}).frame
    ((0, 1), (2, 3))
    """
    return frozenset([label])


def as_labels(labels: Any, name: str) -> list[Any]:
    """The members of a collection of labels. A Python set has no order, so its are sorted."""
    if isinstance(labels, str | bytes) or not isinstance(labels, Iterable):
        labels = [labels]
    found = [label.item() if isinstance(label, np.generic) else label for label in labels]
    for label in found:
        if not isinstance(label, Hashable) or (label == label) is not True:
            raise TypeError(f"{name} has {label!r}, which cannot be a label")
    return _in_order(found) if isinstance(labels, set | frozenset) else found


def _in_order(labels: Iterable[Any]) -> list[Any]:
    ordered = sorted(labels, key=repr)
    with suppress(TypeError):
        return sorted(ordered)
    return ordered


def show(labels: Sequence[Hashable], count: int | None = None) -> str:
    """A set of labels in braces. ``labels`` may be only the first few of ``count``."""
    more = (len(labels) if count is None else count) - _SHOWN_LABELS
    shown = ", ".join(map(str, labels[:_SHOWN_LABELS]))
    return f"{{{shown}, … {more:,} more}}" if more > 0 else f"{{{shown}}}"


@dataclass(eq=False)
class Frame:
    """Distinct labels. A frame that the user did not state grows to take in other sources'."""

    labels: tuple[Hashable, ...]
    stated: bool

    @staticmethod
    def listing(labels: Any, name: str = "frame") -> Frame:
        made = Frame(tuple(as_labels(labels, name)), stated=True)
        made.check(name)
        return made

    @staticmethod
    def covering(sets: Iterable[Iterable[Hashable]]) -> Frame:
        made = Frame(tuple(_in_order(set(chain.from_iterable(sets)))), stated=False)
        made.check()
        return made

    def check(self, name: str = "frame") -> None:
        if not isinstance(self.labels, tuple) or not self.labels:
            raise ValueError(f"{name} must have at least one label")
        if len(self.places) < len(self):
            raise ValueError(f"{name} has {Counter(self.labels).most_common(1)[0][0]!r} twice")

    def __len__(self) -> int:
        return len(self.labels)

    def __str__(self) -> str:
        return show(self.labels)

    @property
    def factors(self) -> Mapping[str, Frame]:
        """The frame of each named variable."""
        return {}

    # Labels and their places

    @cached_property
    def places(self) -> dict[Hashable, int]:
        return {label: place for place, label in enumerate(self.labels)}

    def place(self, label: Any) -> int | None:
        return self.places.get(label)

    def label(self, place: int) -> Hashable:
        return self.labels[place]

    def find(self, labels: Iterable[Hashable], name: str) -> list[int]:
        found = []
        for label in labels:
            if (place := self.place(label)) is None:
                raise ValueError(f"{name} has {label!r}, which is not in the frame {self}")
            found.append(place)
        return found

    def evaluate(self, function: Callable[..., Any], name: str) -> list[Any]:
        """A function's value at each label."""
        return [function(label) for label in self.labels]

    def values_in(self, values: Any, name: str, what: str) -> list[Any]:
        """For each label, what a mapping or a function gives it."""
        if callable(values):
            return self.evaluate(values, name)
        found = dict(zip(self.find(values.keys(), name), values.items(), strict=True))
        if len(found) < len(self):
            lacking = [label for place, label in enumerate(self.labels) if place not in found]
            raise ValueError(f"{name} has no {what} for {show(lacking)}")
        if len(values) > len(self):
            raise ValueError(f"{name} names one label twice")
        return [found[place][1] for place in range(len(self))]

    # Sets of labels

    def elements(self, labels: Any, name: str) -> list[int]:
        """The places of a `LabelSet`. A tuple is one label only if it cannot be a set of them."""
        with suppress(TypeError):  # what cannot be hashed is no label
            if (place := self.place(labels)) is not None:
                is_set = isinstance(labels, tuple | frozenset)
                if not is_set or None in map(self.place, labels):
                    return [place]
        if callable(labels):
            truths = self.evaluate(labels, name)
            for truth in truths:
                if not isinstance(truth, bool | np.bool_) and truth not in (0, 1):
                    raise TypeError(f"a function in {name} must be true or false, not {truth!r}")
            return list(compress(range(len(self)), truths))
        return self.find(as_labels(labels, name), name)

    def encode(self, sets: Sequence[Any], name: str) -> Bits:
        refuse_too_many_sets(len(sets), len(self))
        return pack_elements([self.elements(labels, name) for labels in sets], len(self))

    def encode_one(self, labels: LabelSet, name: str = "assertion") -> Bits:
        bits = native.encode(labels, self.places)
        return self.encode([labels], name) if bits is None else bits

    def decode(self, sets: Subsets) -> Iterator[tuple[Hashable, ...]]:
        for _, members in sets.members():
            for row in members:
                yield tuple(compress(self.labels, row.tobytes()))

    def describe(self, sets: Subsets) -> Iterator[str]:
        for _, members in sets.members():
            for (places,) in map(np.nonzero, members):
                yield show(list(map(self.label, places[:_SHOWN_LABELS])), len(places))

    def adopt(self, sets: Subsets, source: Frame) -> Subsets:
        """Subsets of ``source``, on this frame."""
        if source is self or source.labels == self.labels:
            return sets
        places = np.array(self.find(source.labels, "the mass function"), np.int64)
        return sets.images(np.arange(len(source)), places, len(self))
