"""Many mass functions on one frame: a pixel, a grid cell or a classified case in each cell."""

from __future__ import annotations

import inspect
import warnings
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple
from numpy.typing import ArrayLike, NDArray

from randset._checks import as_floats
from randset._typing import Bools, Floats, Ints
from randset.finite import display
from randset.finite.cells import Cells, answer, where
from randset.finite.combination import RULES, dempster
from randset.finite.frame import Frame, LabelSet
from randset.finite.limits import refuse_too_many_masses
from randset.finite.mass_function import MassFunction
from randset.finite.methods import Conversions, MassBase, Operations, Questions, Variables
from randset.finite.methods.base import MEETING, align, check_rule, require_mass
from randset.finite.product import common_frame
from randset.finite.reading import FrameLike, as_masses, keys_of, read_mapping, read_sets
from randset.finite.sources import NO_SETS_MEET, WEIGHT_RULES
from randset.finite.stack import Stack
from randset.finite.subsets import Bits, PerCell, Subsets, distinct, whole_frame
from randset.montecarlo.results import Masses

if TYPE_CHECKING:
    import pandas as pd


class TotalConflictWarning(UserWarning):
    """Some cells of a `MassArray` have all their mass on the empty set."""


class ArrayMasses(Masses):
    """`Masses` whose fields are arrays."""

    @property
    def plausibility(self) -> Any:
        return np.minimum(self.belief + self.dont_know, 1.0)

    def __repr__(self) -> str:
        names = ("belief", "disbelief", "dont_know", "empty")
        return f"Masses({', '.join(f'{name}={getattr(self, name)!r}' for name in names)})"


class MassArray(Questions[Floats], Conversions[Floats], Operations, Variables):
    """An array of mass functions on one frame.

    It has the methods of `MassFunction`, which give an array where those give a number, and
    `randset.combine` broadcasts it. Indexing and assignment follow numpy, but an index always
    gives a copy, and one cell is a `MassFunction`.

    Parameters
    ----------
    masses : array_like, DataFrame or dict
        ``masses[..., k]`` belongs to ``focal_sets[k]``, and the other axes are the cells. A dict
        has an array for each focal set, and they broadcast. A DataFrame's index is kept.
    focal_sets : list, optional
        Each is a collection of labels or one label, as an assertion is. By default, the keys of
        the dict or the columns of the DataFrame.
    frame : list or dict, optional
        The labels, or a dict of each named variable's labels. By default, those in the focal sets.
    normalize : bool, default False
        Scale each cell's masses to sum to one, as for rounded figures or counts.

    Examples
    --------
    >>> import randset as rs
    >>> sets = ["free", "taken", ("free", "taken")]
    >>> laser = MassArray([[0.5, 0.0, 0.5], [0.0, 0.75, 0.25]], sets)
    >>> radar = MassArray([[0.5, 0.0, 0.5], [0.0, 0.0, 1.0]], sets)
    >>> both = rs.combine(laser, radar)
    >>> both.belief("free"), both.decide().tolist()
    (array([0.75, 0.  ]), ['free', 'taken'])
    """

    _is_array = True
    _masses_type = ArrayMasses
    _cells: Cells
    __array_ufunc__ = None

    def __init__(
        self,
        masses: ArrayLike | Mapping[Any, ArrayLike],
        focal_sets: Iterable[LabelSet] | None = None,
        frame: FrameLike | None = None,
        *,
        normalize: bool = False,
    ) -> None:
        if focal_sets is not None:
            made, given, cells = _read_table(masses, focal_sets, frame)
        elif hasattr(masses, "items"):
            made, given, read = read_mapping(masses, frame, "masses", is_array=True)
            cells = read or Cells(())
        else:
            raise TypeError(
                "an array of masses needs focal_sets, with a set for each place on its last axis; "
                "MassArray.stack takes a list of mass functions"
            )
        self._frame, self._cells = made, cells
        self._sets = as_masses(given, cells, "masses", normalize)

    @classmethod
    def full(cls, shape: int | Sequence[int], source: MassFunction | MassArray) -> MassArray:
        """The same mass function in every cell.

        Parameters
        ----------
        shape : int or tuple of int
            The shape of the result.
        source : MassFunction or MassArray
            An array is broadcast to the shape.

        Returns
        -------
        MassArray
        """
        _, frame, own, (sets,) = align([source])
        cells = Cells(np.broadcast_to(0, shape).shape)
        if own is not None and Cells.common([own, cells], "source and shape").shape != cells.shape:
            raise ValueError(f"source has shape {own.shape}, which is larger than {cells.shape}")
        refuse_too_many_masses(len(sets), cells.count)
        weights = cells.spread(sets.weights, own).copy()
        conflict = cells.spread(_conflicts(source)[None], own)[0].copy()
        return cls._of(frame, sets.with_weights(weights), conflict, cells)

    @classmethod
    def vacuous(cls, frame: FrameLike, shape: int | Sequence[int] = ()) -> MassArray:
        """Total ignorance in every cell.

        Parameters
        ----------
        frame : list or dict
            The labels, or each variable's.
        shape : int or tuple of int
            The shape of the result.

        Returns
        -------
        MassArray
        """
        return cls.full(shape, MassFunction.vacuous(frame))

    @classmethod
    def stack(cls, sources: Iterable[MassFunction | MassArray], axis: int = 0) -> MassArray:
        """Mass functions, or arrays of them, side by side along a new axis.

        Parameters
        ----------
        sources : list of MassFunction or MassArray
            Their frames are joined as in `randset.combine`, and their shapes broadcast.
        axis : int, default 0
            The place of the new axis.

        Returns
        -------
        MassArray
        """
        sources = list(sources)
        _, frame, common, parts = align(sources)
        each = common or Cells(())
        (axis,) = normalize_axis_tuple(axis, len(each.shape) + 1, "axis")
        bits, places = distinct(len(frame), np.concatenate([part.bits for part in parts]))
        given = Subsets.unweighted(len(frame), bits)
        refuse_too_many_masses(len(given), len(parts) * each.count)
        owners = np.repeat(np.arange(len(parts)), list(map(len, parts)))
        weights = np.zeros((len(given), len(parts), each.count))
        rows = np.concatenate([part.weights for part in parts])
        weights[places, owners] = rows.reshape(len(places), each.count)
        conflicts = np.empty((len(parts), each.count))
        for row, source in zip(conflicts, sources, strict=True):
            row[:] = each.spread(_conflicts(source)[None], source._cells)
        cells = Cells((len(parts), *each.shape))
        sets = given.with_weights(weights.reshape(len(given), cells.count))
        made = cls._of(frame, sets, conflicts.ravel(), cells)
        return made._at(np.moveaxis(made._numbers_of_cells(), 0, axis)) if axis else made

    # The masses

    @property
    def focal_sets(self) -> tuple[tuple[Hashable, ...], ...]:
        """The sets that may have mass in some cell. A set's labels are in the frame's order."""
        return tuple(self._frame.decode(self._sets))

    @property
    def conflict(self) -> Floats:
        """The mass that fell on the empty set in the `combine` or `condition` that made a cell."""
        return answer(_conflicts(self), self._cells)

    @property
    def total_conflict(self) -> Bools:
        """Which cells have all their mass on the empty set."""
        return np.asarray(self._total(whole_frame(self._sets.size), MEETING) == 0)

    def to_dict(self) -> dict[tuple[Hashable, ...], Floats]:
        """Each focal set's masses.

        Returns
        -------
        dict
            An array for each of `focal_sets`.
        """
        return self._by_set(self._sets.with_weights(self._sets.weights.copy()))

    def to_numpy(self, focal_sets: Iterable[LabelSet] | None = None) -> Floats:
        """The masses, with the sets on a last axis.

        Parameters
        ----------
        focal_sets : list, optional
            The sets wanted, in order. By default, `focal_sets`.

        Returns
        -------
        ndarray
        """
        if focal_sets is None:
            return self._sets.weights.T.copy().reshape(*self.shape, len(self._sets))
        return np.stack([self.mass(labels) for labels in _listed(focal_sets)], axis=-1)

    def to_pandas(self) -> pd.DataFrame:
        """The masses as a table, which `MassArray` reads back.

        Returns
        -------
        DataFrame
            A row for each cell, and a column for each of `focal_sets`.
        """
        import pandas as pd

        columns = pd.Index(list(self.focal_sets), dtype=object, tupleize_cols=False)
        return pd.DataFrame(self._sets.weights.T, self._cells.labels(), columns, copy=True)

    # The cells

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the array of cells."""
        return self._cells.shape

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self.shape)

    @property
    def size(self) -> int:
        """The number of cells."""
        return self._cells.count

    @property
    def index(self) -> pd.Index | None:
        """The index of the pandas rows that the cells came from, if they did."""
        return self._cells.index

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("a MassArray without axes has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator[Any]:
        return (self[row] for row in range(len(self)))

    def __array__(self, *_: object, **__: object) -> NDArray[Any]:
        raise TypeError("a MassArray is not an array of numbers: to_numpy() gives its masses")

    def __getitem__(self, key: Any) -> Any:
        numbers = self._cells.select(key)
        return self._at(numbers) if isinstance(numbers, np.ndarray) else self._cell(numbers)

    def __setitem__(self, key: Any, source: MassFunction | MassArray) -> None:
        numbers = np.asarray(self._cells.select(key))
        value = self.full(numbers.shape, source)
        Cells.common([self._cells.at(numbers), source._cells or Cells(())], "the cells and value")
        frame = common_frame([self._frame, value._frame])
        theirs, mine = frame.adopt(value._sets, value._frame), frame.adopt(self._sets, self._frame)
        self._frame, self._sets = frame, mine.with_cells(numbers.ravel(), theirs)
        if not np.ndim(self._conflict):
            self._conflict = _conflicts(self)
        self._conflict[numbers.ravel()] = value._conflict

    def __copy__(self) -> MassArray:
        return self._with(self._frame, self._sets)

    def reshape(self, *shape: int | Sequence[int]) -> MassArray:
        """The same cells in another shape.

        Parameters
        ----------
        *shape : int or tuple of int
            As for numpy. One length may be −1.

        Returns
        -------
        MassArray
        """
        cells = Cells(np.broadcast_to(0, self.size).reshape(*shape).shape)  # type: ignore[arg-type]
        cells = self._cells if cells.shape == self.shape else cells
        return self._derived(self._frame, self._sets, self._conflict, cells)

    def transpose(self, *axes: int | Sequence[int]) -> MassArray:
        """The same cells with their axes in another order.

        Parameters
        ----------
        *axes : int or tuple of int
            As for numpy. By default the order is reversed.

        Returns
        -------
        MassArray
        """
        return self._at(self._numbers_of_cells().transpose(*axes))

    def combine(
        self, axis: int | Sequence[int] | None = 0, rule: str = "dempster"
    ) -> MassArray | MassFunction:
        """Combine the sources that lie along an axis, all at once.

        Parameters
        ----------
        axis : int, tuple of int or None, default 0
            The axes of the sources. None takes every cell as a source.
        rule : str, default "dempster"
            As in `randset.combine`.

        Returns
        -------
        MassArray or MassFunction
            Without those axes. If none is left, a `MassFunction`.

        Examples
        --------
        >>> votes = MassArray({"yes": [0.5, 0.5, 0], ("yes", "no"): [0.5, 0.5, 1]})
        >>> votes.combine().to_dict()
        {('yes',): 0.75, ('no', 'yes'): 0.25}
        """
        check_rule(rule)
        axes = normalize_axis_tuple(range(self.ndim) if axis is None else axis, self.ndim, "axis")
        others = [k for k in range(self.ndim) if k not in axes]
        depth = Cells(tuple(self.shape[k] for k in axes)).count
        if not depth:
            raise ValueError(f"there are no sources along axis {axis} of the shape {self.shape}")
        if rule in WEIGHT_RULES:
            require_mass(self._sets, self._cells, WEIGHT_RULES[rule], f"rule={rule!r}", "the array")
        rows = len(self._sets)
        weights = self._sets.weights.reshape(rows, *self.shape)
        weights = np.ascontiguousarray(weights.transpose(0, *(k + 1 for k in (*axes, *others))))
        sources = Stack(self._sets.with_weights(weights.reshape(rows, self.size)), depth)
        cells = Cells(tuple(self.shape[k] for k in others))
        made = self._derived(self._frame, *RULES[rule](sources), cells)
        result = made if others else made._cell(0)
        return result._report_total_conflict(NO_SETS_MEET) if rule == "dempster" else result

    def _numbers_of_cells(self) -> Ints:
        return np.arange(self.size).reshape(self.shape)

    def _at(self, numbers: Ints) -> MassArray:
        flat = numbers.ravel()
        refuse_too_many_masses(len(self._sets), len(flat))
        sets = self._sets.with_weights(self._sets.weights.take(flat, axis=1))
        conflict = self._conflict[flat] if np.ndim(self._conflict) else self._conflict
        return self._of(self._frame, sets, conflict, self._cells.at(numbers))

    def _cell(self, number: int) -> MassFunction:
        masses = self._sets.with_weights(self._sets.weights[:, number])
        conflict = self._conflict[number] if np.ndim(self._conflict) else self._conflict
        return MassFunction._of(self._frame, masses.take(masses.weights != 0), float(conflict))

    # What differs from one mass function

    def _derived(self, frame: Frame, sets: Subsets, conflict: PerCell, cells: Cells | None) -> Self:
        # Assignment writes in place, so no two arrays may share their masses.
        if np.may_share_memory(sets.weights, self._sets.weights):
            sets = sets.with_weights(sets.weights.copy())
        if np.ndim(conflict) and conflict is self._conflict:
            conflict = conflict.copy()
        return self._of(frame, sets, conflict, cells)

    def _report_total_conflict(self, problem: str) -> Self:
        if self._sets.has_empty:
            self._warn(problem, "Such a cell keeps its mass on the empty set")
        return self

    def _nonempty(self) -> tuple[Subsets, Bools | None]:
        if not self._sets.has_empty:
            return self._sets, None
        sets = dempster([self._sets])[0]
        if not sets.has_empty:
            return sets, None
        undefined = self._warn("the evidence is in total conflict", "Such a cell has no answer")
        return sets.with_empty_as_whole(), undefined

    def _warn(self, problem: str, outcome: str) -> Bools:
        cells = self.total_conflict.ravel()
        if cells.any():
            message = f"{problem}{where(cells, self._cells)}. {outcome}; see .total_conflict"
            warnings.warn(message, TotalConflictWarning, stacklevel=_depth_of_the_caller())
        return cells

    def __repr__(self) -> str:
        return display.array_as_text(self._frame, self._sets, self._cells)

    def _repr_html_(self) -> str:
        return display.array_as_html(self._frame, self._sets, self._cells)


def _depth_of_the_caller() -> int:
    depth, frame = 0, inspect.currentframe()
    while frame and frame.f_globals.get("__name__", "").startswith("randset."):
        depth, frame = depth + 1, frame.f_back
    return depth


def _conflicts(source: MassBase) -> Floats:
    """A new vector of each cell's conflict."""
    return np.minimum(np.broadcast_to(source._conflict, source._sets.cell_count), 1.0)


def _listed(focal_sets: Any) -> list[Any]:
    if isinstance(focal_sets, str | set | frozenset) or not isinstance(focal_sets, Iterable):
        raise TypeError(f"focal_sets must be a list of sets, not {focal_sets!r}")
    if not (listed := list(focal_sets)):
        raise ValueError("focal_sets is empty")
    return listed


def _read_table(masses: Any, focal_sets: Any, frame: Any) -> tuple[Frame, Subsets, Cells]:
    if isinstance(masses, Mapping):
        raise TypeError("the keys of a dict are its focal sets: give the frame as frame=")
    made, bits = read_sets(_listed(focal_sets), frame, "focal_sets")
    # The kernel that copies an array of floats checks it too.
    is_ready = type(masses) is np.ndarray and masses.dtype == np.float64
    table = masses if is_ready else as_floats(masses, "masses")
    if table.shape[-1:] != (len(bits),):
        raise ValueError(
            f"masses has shape {table.shape}, but its last axis must hold {len(bits)} focal sets"
        )
    if hasattr(masses, "keys"):
        bits = _by_column(masses, made, bits)
    cells = Cells.of(masses, table.shape[:-1])
    refuse_too_many_masses(len(bits), cells.count)
    return made, Subsets(len(made), bits, table.reshape(cells.count, len(bits)).T), cells


def _by_column(table: Any, frame: Frame, bits: Bits) -> Bits:
    """A DataFrame's columns go by name if they name the focal sets, and otherwise by position."""
    columns = keys_of(table)
    if columns == list(range(len(columns))):
        return bits
    named = {}
    for place, column in enumerate(columns):
        with suppress(ValueError, TypeError):
            named[place] = frame.encode_one(column)[0]
    if sorted(row.tobytes() for row in named.values()) == sorted(row.tobytes() for row in bits):
        return np.array(list(named.values()))
    for place, row in named.items():
        if (row != bits[place]).any() and (row == bits).all(axis=1).any():
            raise ValueError(
                f"the column {columns[place]!r} of masses is not at its place in focal_sets: put "
                "them in one order, or use .to_numpy() to match them by position"
            )
    return bits
