"""The parts of a mass function or of an array of them, and how sources are brought together."""

from __future__ import annotations

import os
from collections.abc import Hashable, Sequence
from typing import Any, ClassVar, Self, TypeVar

import numpy as np

from randset import _files
from randset._native import finite as native
from randset._typing import Floats
from randset.finite.cells import Cells, answer, refuse_cells
from randset.finite.combination import RULES
from randset.finite.frame import Frame
from randset.finite.product import common_frame
from randset.finite.reading import as_masses
from randset.finite.subsets import Bits, PerCell, Subsets

#: What a question gives: a float for a `MassFunction`, and an array for a `MassArray`.
Number = TypeVar("Number", float, Floats)


def _positions(**required: bool) -> int:
    """The ways in which a set can lie to an assertion, as the bits that the C kernel takes."""
    flags = {"meets": 1, "leaves": 2, "lacks": 4}
    return sum(
        1 << position
        for position in range(8)
        if all(bool(position & flags[name]) == holds for name, holds in required.items())
    )


INSIDE = _positions(meets=True, leaves=False)
OUTSIDE = _positions(meets=False, leaves=True)
ACROSS = _positions(meets=True, leaves=True)
EMPTY = _positions(meets=False, leaves=False)
MEETING = _positions(meets=True)
CONTAINING = _positions(lacks=False)
EQUAL = _positions(leaves=False, lacks=False)


class MassBase:
    """Distinct subsets of a frame, with masses that sum to one in every cell."""

    _is_array: ClassVar[bool] = False
    _frame: Frame
    _sets: Subsets
    _conflict: PerCell = 0.0
    _cells: Cells | None = None

    @classmethod
    def _of(
        cls, frame: Frame, sets: Subsets, conflict: PerCell = 0.0, cells: Cells | None = None
    ) -> Self:
        made = cls.__new__(cls)
        made._frame, made._sets, made._conflict, made._cells = frame, sets, conflict, cells
        return made

    def _derived(self, frame: Frame, sets: Subsets, conflict: PerCell, cells: Cells | None) -> Self:
        """As `_of`, from parts that may be this one's own."""
        return self._of(frame, sets, conflict, cells)

    def _with(self, frame: Frame, sets: Subsets) -> Self:
        """The same evidence in other sets, with the same conflict."""
        return self._derived(frame, sets, self._conflict, self._cells)

    def _report_total_conflict(self, problem: str) -> Self:
        """After Dempster's rule. Where that is undefined, the mass is on the empty set."""
        raise NotImplementedError

    def _total(self, bits: Bits, positions: int) -> Any:
        total = native.total(self._sets, bits, positions)
        return total if self._cells is None else answer(total, self._cells)

    def check(self) -> None:
        """Raise a ``ValueError`` if the parts do not make a mass function."""
        cells = () if self._cells is None else (self._cells.count,)
        conflict = np.asarray(self._conflict)
        fits = self._sets.size == len(self._frame) and self._sets.weights.shape[1:] == cells
        if (
            not fits
            or conflict.shape not in ((), cells)
            or (np.clip(conflict, 0, 1) != conflict).any()
        ):
            raise ValueError("the focal sets, the frame and the conflict do not fit each other")
        if len(as_masses(self._sets, self._cells, "masses")) < len(self._sets):
            raise ValueError("the focal sets must be distinct, and have mass")

    @property
    def frame(self) -> tuple[Hashable, ...]:
        """The labels. On several variables each is a tuple, in the order of `variables`."""
        return self._frame.labels

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a file that `randset.load` reads.

        Parameters
        ----------
        path : str or path
            The file, which is replaced whole or not at all. Labels may be numbers, strings, None
            and tuples of these.
        """
        _files.save(self, path)


def check_rule(rule: str, allowed: Sequence[str] = tuple(RULES)) -> None:
    if not isinstance(rule, str) or rule not in allowed:
        raise ValueError(f"rule must be one of {tuple(allowed)}, not {rule!r}")


def require_mass(sets: Subsets, cells: Cells | None, on_empty: bool, who: str, whose: str) -> None:
    """Weights and quotients exist only with mass on the whole frame or, dually, the empty set."""
    mass = sets.weights[sets.cardinalities == (0 if on_empty else sets.size)].sum(axis=0)
    home, advice = "whole frame", "discount it a little first"
    if on_empty:
        home, advice = "empty set", "average it with a little mass on () first"
    refuse_cells(
        mass == 0, cells, f"{who} needs some mass on the {home}, and {whose} has none", advice
    )


def broadcast(sources: Sequence[Any]) -> tuple[Any, Cells | None, list[Subsets]]:
    """The source whose class a result has, the result's cells, and each source's sets in them."""
    if not sources:
        raise TypeError("the sources must be one or more mass functions")
    arrays = []
    for place, source in enumerate(sources):
        if not isinstance(source, MassBase):
            hint = "; unpack a list with *" if isinstance(source, list | tuple) else ""
            raise TypeError(
                f"the sources must be mass functions, and source {place} is a "
                f"{type(source).__name__}{hint}"
            )
        if source._cells is not None:
            arrays.append((source, source._cells))
    if not arrays:
        return sources[0], None, [source._sets for source in sources]
    cells = Cells.common((own for _, own in arrays), "the sources")
    return arrays[0][0], cells, [cells.adopt(source._sets, source._cells) for source in sources]


def align(sources: Sequence[Any]) -> tuple[Any, Frame, Cells | None, list[Subsets]]:
    """As `broadcast`, with the sets on one frame."""
    sets: list[Subsets] = []
    for source in sources:
        is_one = isinstance(source, MassBase) and source._cells is None
        if not is_one or source._frame is not sources[0]._frame:
            break
        sets.append(source._sets)
    if sets and len(sets) == len(sources):
        return source, source._frame, None, sets
    leader, cells, sets = broadcast(sources)
    frames = [source._frame for source in sources]
    frame = common_frame(frames)
    return leader, frame, cells, list(map(frame.adopt, sets, frames))
