"""How the cells of an array of mass functions are laid out, and how layouts broadcast."""

from __future__ import annotations

import math
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from randset._typing import Ints
from randset.finite.limits import refuse_too_many_masses
from randset.finite.subsets import PerCell, Subsets, anywhere

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False)
class Cells:
    """A shape, and the pandas index of the table that a vector of cells came from."""

    shape: tuple[int, ...]
    index: pd.Index | None = None

    @classmethod
    def of(cls, values: Any, shape: tuple[int, ...]) -> Cells:
        """Cells of this shape, with the index of ``values`` if they are rows of pandas."""
        pandas = sys.modules.get("pandas")
        is_indexed = pandas and isinstance(values, pandas.Series | pandas.DataFrame)
        return cls(shape, values.index if is_indexed and len(shape) == 1 else None)

    @classmethod
    def common(cls, layouts: Iterable[Cells], name: str) -> Cells:
        """The layouts broadcast together. Rows with an index are matched only if it agrees."""
        layouts = list(layouts)
        shapes = list(dict.fromkeys(cells.shape for cells in layouts))
        try:
            shape = np.broadcast_shapes(*shapes)
        except ValueError:
            listed = " and ".join(map(str, shapes))
            raise ValueError(f"{name} have the shapes {listed}, which do not broadcast") from None
        indexes = [c.index for c in layouts if c.index is not None and c.shape == shape[-1:]]
        if not all(index.equals(indexes[0]) for index in indexes[1:]):
            raise ValueError(
                f"{name} have different pandas indexes: reindex them to match rows by label, or "
                "use .to_numpy() to match them by position"
            )
        return cls(shape, indexes[0] if indexes and len(shape) == 1 else None)

    @property
    def count(self) -> int:
        return math.prod(self.shape)

    def name(self, cell: int) -> str:
        place = tuple(map(int, np.unravel_index(cell, self.shape)))
        label = "" if self.index is None else f" ({self.index[cell]})"
        return f"cell {place[0] if len(place) == 1 else place}{label}"

    def select(self, key: Any) -> Any:
        """The numbers of the cells that a numpy index picks, in time that grows with them alone."""
        parts = key if isinstance(key, tuple) else (key,)
        for part in parts:
            if isinstance(part, str | set | frozenset):
                raise TypeError(f"an index picks cells: mass({key!r}) gives the masses of a set")
            if getattr(part, "dtype", None) == np.dtype(bool) and part.shape == self.shape:
                Cells.common([self, Cells.of(part, part.shape)], "the cells and the mask")
        numbers = np.broadcast_to(np.int64(0), self.shape)[key]
        for length, places in zip(self.shape, self._places, strict=True):
            numbers = numbers * length + places[key]
        return numbers

    @cached_property
    def _places(self) -> list[Ints]:
        """Each cell's place along each axis."""
        return [
            np.broadcast_to(places, self.shape) for places in np.indices(self.shape, sparse=True)
        ]

    def __reduce__(self) -> tuple[Any, ...]:
        return Cells, (self.shape, self.index)

    def at(self, numbers: Ints) -> Cells:
        keeps_index = self.index is not None and numbers.ndim == 1
        return Cells(numbers.shape, self.index[numbers] if keeps_index else None)  # type: ignore[index]

    def labels(self, each_with: pd.Index | None = None) -> pd.Index:
        """A pandas index with a row for each cell, or for each cell and label ``each_with``."""
        import pandas as pd

        axes = list(map(pd.RangeIndex, self.shape or (1,))) if self.index is None else [self.index]
        if each_with is not None:
            axes.append(each_with)
        if len(axes) == 1:
            return axes[0]
        places = np.indices(tuple(map(len, axes))).reshape(len(axes), -1)
        return pd.MultiIndex.from_arrays(
            [
                axis.get_level_values(level)[rows]
                for axis, rows in zip(axes, places, strict=True)
                for level in range(axis.nlevels)
            ]
        )

    def spread(self, values: NDArray[Any], own: Cells | None) -> NDArray[Any]:
        """Rows of values for ``own`` cells, or of one value, with a column for each of these."""
        if own is None or own.count == 1:
            return np.broadcast_to(values.reshape(-1, 1), (len(values), self.count))
        if own.shape == self.shape:
            return values
        refuse_too_many_masses(len(values), self.count)
        shaped = values.reshape(len(values), *[1] * (len(self.shape) - len(own.shape)), *own.shape)
        spread = np.broadcast_to(shaped, (len(values), *self.shape))
        return spread.reshape(len(values), self.count)

    def adopt(self, sets: Subsets, own: Cells | None) -> Subsets:
        return sets.with_weights(self.spread(sets.weights, own))


def answer(values: PerCell, cells: Cells | None) -> Any:
    """A float for one mass function, or an array in the shape of the cells."""
    return float(values) if cells is None else values.reshape(cells.shape)[()]


def where(holds: PerCell, cells: Cells | None) -> str:
    """Words for a message that name the first cell in which something holds."""
    if cells is None:
        return ""
    (found,) = np.nonzero(holds)
    others = f" and {len(found) - 1:,} more" if len(found) > 1 else ""
    return f" in {cells.name(found[0])}{others}"


def refuse_cells(bad: PerCell, cells: Cells | None, problem: str, advice: str = "") -> None:
    if anywhere(bad):
        raise ValueError(problem + where(bad, cells) + (advice and f": {advice}"))
