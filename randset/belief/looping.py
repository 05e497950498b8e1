"""Combining one source at a time, with the answer and the cost of combining them all at once.

A Monte Carlo combination keeps only some of its sets, and a later source may favour those that it
dropped. So it remembers its sources, and combining it again starts from them.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from randset.belief.random_set import RandomSet
from randset.belief.weighted import common_model

#: These give the same result however the sources are grouped.
ASSOCIATIVE = ("dempster", "conjunctive")


def parts_of(source: RandomSet, rule: str) -> tuple[RandomSet, ...]:
    """The sources that stand for this one under ``rule``."""
    recipe = source.recipe
    return recipe.sources if recipe is not None and recipe.rule == rule else (source,)


class _Postponed(RandomSet):
    """A random set that is made when it is first used, and is an ordinary one from then on."""

    if not TYPE_CHECKING:  # which would take any attribute to exist

        def __getattr__(self, name: str) -> Any:
            if "_make" not in vars(self) or name.startswith("__"):
                raise AttributeError(name)
            vars(self).update(vars(self._make()) | vars(self))
            vars(self).pop("_make", None)
            self.__class__ = RandomSet
            return getattr(self, name)


def postponed(make: Callable[[], RandomSet], sources: Sequence[RandomSet]) -> RandomSet:
    """The combination that ``make`` gives, which a loop's next round need not wait for."""
    result = _Postponed.__new__(_Postponed)
    vars(result).update(_make=make, evidence=None, model=common_model(sources))
    result.names = tuple(dict.fromkeys(name for source in sources for name in source.names))
    return result
