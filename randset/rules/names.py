"""Rules and their labels from whatever a user passes for them."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from randset.geometry import FocalSet
from randset.rules.base import Rule
from randset.rules.box import CoordinateEnds, Midpoint
from randset.rules.custom import SetBySet, name_of
from randset.rules.extreme import Extreme
from randset.rules.vertices import MaxDispersion, RandomVertex
from randset.rules.volume import Beta, Centroid, Uniform

RuleLike: TypeAlias = str | Rule | Callable[[FocalSet, np.random.Generator], ArrayLike]

DEFAULT = MaxDispersion()
BUILT_IN: dict[str, Rule] = {
    "max_dispersion": DEFAULT,
    "random_vertex": RandomVertex(),
    "coordinate_ends": CoordinateEnds(),
    "beta": Beta(),
    "uniform": Uniform(),
    "centroid": Centroid(),
    "midpoint": Midpoint(),
    "extreme": Extreme(),
}


def as_rule(rule: RuleLike | type[Rule] | None) -> Rule:
    """A `Rule` from itself, its class, its name, or a function of one set and a generator.

    Parameters
    ----------
    rule : Rule, type, str, callable or None
        Whatever ``rule=`` accepts.

    Returns
    -------
    Rule
        The rule, or the default one for None.

    Examples
    --------
    >>> as_rule("uniform")
    Uniform()
    """
    if rule is None:
        return DEFAULT
    if isinstance(rule, Rule):
        return rule
    if isinstance(rule, str):
        if rule not in BUILT_IN:
            raise ValueError(f"rule {rule!r} is unknown; the names are {', '.join(BUILT_IN)}")
        return BUILT_IN[rule]
    if isinstance(rule, type):
        return as_rule(rule())
    try:
        inspect.signature(rule).bind("set", "rng")
    except TypeError:
        raise TypeError(
            f"rule must be a name, a Rule, or a function of a set and a generator, not {rule!r}"
        ) from None
    return SetBySet(rule)


def labelled(items: object, argument: str) -> dict[str, Any]:
    """One rule or function, a list of them, or a dict, as a dict by label.

    Parameters
    ----------
    items : object, sequence or dict
        The rules or functions.
    argument : str
        What errors call them.

    Returns
    -------
    dict
        Each item under its label.
    """
    if isinstance(items, Mapping):
        return {str(label): item for label, item in items.items()}
    found = {}
    for item in items if np.iterable(items) and not isinstance(items, str) else [items]:
        if isinstance(item, type) and issubclass(item, Rule):
            item = item()
        label = item if isinstance(item, str) else getattr(item, "name", None) or name_of(item)
        if label in found:
            raise ValueError(f"two {argument} are called {label!r}: give a dict, to label them")
        found[label] = item
    return found
