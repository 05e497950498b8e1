"""Frames of named variables, and the one frame on which several sources can meet."""

from __future__ import annotations

import inspect
import itertools
import math
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from randset._typing import Ints
from randset.finite.frame import Frame, LabelSet, as_labels, show
from randset.finite.limits import MAX_PRODUCT_SIZE
from randset.finite.subsets import Bits, Subsets

NAME_IT = 'name its variable, as in m.named("x"), or give it a frame such as {"x": labels}'


class ProductFrame(Frame):
    """Every choice of a label for each variable, with the last variable changing fastest.

    The labels are tuples, unless there is only one variable. They are listed only on request.
    """

    stated = True

    def __init__(self, factors: Mapping[str, Frame]) -> None:
        self._factors = dict(factors)
        self.shape = tuple(map(len, factors.values()))
        self._size = math.prod(self.shape)
        if self._size > MAX_PRODUCT_SIZE:
            raise ValueError(
                f"the {len(factors):,} variables {show(list(factors))} have more than "
                f"{MAX_PRODUCT_SIZE:,} joint labels: ask randset.marginal for a few of them, "
                "which never builds the whole product"
            )

    @classmethod
    def of(cls, variables: Mapping[Any, Any], name: str = "frame") -> ProductFrame:
        if not variables:
            raise ValueError(f"{name} must have at least one variable")
        for variable, labels in variables.items():
            is_listed = isinstance(labels, Iterable) and not isinstance(labels, str | bytes)
            if not isinstance(variable, str) or not is_listed:
                raise TypeError(
                    f"{name} must be a list of labels, or a dict of each variable's name and list "
                    f"of labels, not one with {variable!r}: {labels!r}"
                )
        return cls({v: Frame.listing(labels, f"{name}[{v!r}]") for v, labels in variables.items()})

    def __len__(self) -> int:
        return self._size

    def __str__(self) -> str:
        return " × ".join(f"{name} {factor}" for name, factor in self.factors.items())

    def __repr__(self) -> str:
        return f"ProductFrame({self.factors})"

    @property
    def factors(self) -> Mapping[str, Frame]:
        return self._factors

    def part(self, names: Iterable[str], name: str) -> ProductFrame:
        return ProductFrame(chosen_factors(self.factors, list(names), name))

    # Labels and their places

    @cached_property
    def labels(self) -> tuple[Hashable, ...]:  # type: ignore[override]
        lists = [factor.labels for factor in self.factors.values()]
        return lists[0] if len(lists) == 1 else tuple(itertools.product(*lists))

    def place(self, label: Any) -> int | None:
        parts = (label,) if len(self.shape) == 1 else label
        if not isinstance(parts, tuple) or len(parts) != len(self.shape):
            return None
        place = 0
        for factor, part in zip(self.factors.values(), parts, strict=True):
            if (within := factor.place(part)) is None:
                return None
            place = place * len(factor) + within
        return place

    def label(self, place: int) -> Hashable:
        parts = []
        for factor in reversed(self._factors.values()):
            place, within = divmod(place, len(factor))
            parts.append(factor.label(within))
        return parts[0] if len(parts) == 1 else tuple(reversed(parts))

    def evaluate(self, function: Callable[..., Any], name: str) -> list[Any]:
        """The function takes by name the variables that it needs."""
        if len(self.shape) == 1 and not self._named_by(function):
            return super().evaluate(function, name)
        if not (names := self._named_by(function)):
            raise TypeError(
                f"a function in {name} must take its arguments from the variables "
                f"{show(list(self.factors))}, by name"
            )
        choices = itertools.product(*(self.factors[variable].labels for variable in names))
        values = [function(**dict(zip(names, choice, strict=True))) for choice in choices]
        return [values[place] for place in self._places_in(self.part(names, name)).tolist()]

    def _named_by(self, function: Callable[..., Any]) -> list[str]:
        try:
            parameters = inspect.signature(function).parameters.values()
        except ValueError:  # some built-in functions have no signature
            return []
        if any(p.kind is p.VAR_KEYWORD for p in parameters):
            return list(self.factors)
        needed = [p.name for p in parameters if p.name in self.factors or p.default is p.empty]
        return needed if set(needed) <= set(self.factors) else []

    # Sets of labels

    def elements(self, labels: Any, name: str) -> list[int]:
        is_point = isinstance(labels, tuple) and len(labels) == len(self.shape) > 1
        if is_point and not any(isinstance(part, tuple) for part in labels):
            return self.find([tuple(as_labels(labels, name))], name)
        if not isinstance(labels, Mapping):
            return super().elements(labels, name)
        part = self.part(labels, name)
        allowed = np.zeros(part.shape, bool)
        lists = (part.factors[v].elements(labels[v], f"{name}[{v!r}]") for v in labels)
        allowed[np.ix_(*lists)] = True
        return np.flatnonzero(allowed.ravel()[self._places_in(part)]).tolist()

    def encode_one(self, labels: LabelSet, name: str = "assertion") -> Bits:
        return self.encode([labels], name)

    def adopt(self, sets: Subsets, source: Frame) -> Subsets:
        """The vacuous extension: the sets allow every label of the variables that they lack."""
        if not isinstance(source, ProductFrame):
            return super().adopt(sets, source)
        if self._is_like(source):
            return sets
        return sets.images(self._places_in(source), np.arange(len(self)), len(self))

    def project(self, sets: Subsets, part: ProductFrame, logarithmic: bool = False) -> Subsets:
        images = sets.images(np.arange(len(self)), self._places_in(part), len(part))
        return images.merged(logarithmic)

    def _is_like(self, other: ProductFrame) -> bool:
        return list(self.factors) == list(other.factors) and all(
            factor.labels == other.factors[name].labels for name, factor in self.factors.items()
        )

    def _places_in(self, part: ProductFrame) -> Ints:
        """For each label, the place of what is left of it in a frame of some of the variables."""
        steps, step = {}, len(part)
        for name, factor in part.factors.items():
            steps[name] = step = step // len(factor)
        places = np.zeros(1, np.int64)
        for name, factor in self.factors.items():
            if name in steps:
                within = np.array(part.factors[name].find(factor.labels, name), np.int64)
                places = (places[:, None] + steps[name] * within).ravel()
            else:
                places = places.repeat(len(factor))
        return places


def chosen_factors(
    factors: Mapping[str, Frame], names: Sequence[str], name: str
) -> dict[str, Frame]:
    for variable in names:
        if not isinstance(variable, str) or variable not in factors:
            raise ValueError(
                f"{name} has {variable!r}, which is not among the variables {show(list(factors))}"
            )
    if len(set(names)) < len(names):
        raise ValueError(f"{name} has one variable twice: {tuple(names)}")
    return {variable: factors[variable] for variable in names}


def stated_frame(frame: Any, name: str = "frame") -> Frame:
    """A user's list of labels, or dict of variables."""
    if isinstance(frame, Mapping):
        return ProductFrame.of(frame, name)
    return Frame.listing(frame, name)


def common_factors(frames: Sequence[Frame]) -> dict[str, Frame]:
    """Every variable of the sources, which must agree on its labels."""
    factors: dict[str, Frame] = {}
    for place, frame in enumerate(frames):
        for name, factor in frame.factors.items():
            if factors.setdefault(name, factor).places.keys() != factor.places.keys():
                raise ValueError(
                    f"the variable {name!r} has the labels {factor} in source {place}, but "
                    f"{factors[name]} in an earlier one"
                )
    return factors


def common_frame(frames: Sequence[Frame]) -> Frame:
    """The one frame on which sources with these frames can meet."""
    if factors := common_factors(frames):
        product = ProductFrame(factors)
        for place, frame in enumerate(frames):
            if not frame.factors and not _fits(frame, product):
                raise ValueError(
                    f"source {place} is on {frame}, and the others are on {product}: {NAME_IT}"
                )
        return product
    stated = [frame for frame in frames if frame.stated]
    if all(frame.labels == frames[0].labels for frame in frames):
        return (stated or frames)[0]
    union = Frame.covering(frame.labels for frame in frames)
    for place, frame in enumerate(frames):
        if frame.stated and len(frame) < len(union):
            lacking = [label for label in union.labels if label not in frame.places]
            raise ValueError(
                f"the sources' frames differ: that of source {place} lacks {show(lacking)}"
            )
    return stated[0] if stated else union


def _fits(unnamed: Frame, product: ProductFrame) -> bool:
    is_complete = len(unnamed) == len(product) or not unnamed.stated
    return is_complete and None not in map(product.place, unnamed.labels)
