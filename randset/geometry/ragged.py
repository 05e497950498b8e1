"""Lists of lists as one flat array, with ``starts[i]:starts[i + 1]`` the rows of list i."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from randset._typing import Ints


def starts_of(counts: NDArray[Any]) -> Ints:
    """The starts of lists of these lengths."""
    starts = np.zeros(len(counts) + 1, np.int64)
    np.cumsum(counts, out=starts[1:])
    return starts


def owners_of(starts: Ints) -> Ints:
    """For each row, the list that holds it."""
    return np.repeat(np.arange(len(starts) - 1), np.diff(starts))


def gather(starts: Ints, index: Ints) -> tuple[Ints, Ints]:
    """The starts of the chosen lists, and their rows."""
    firsts = starts[:-1][index]
    counts = starts[1:][index] - firsts
    chosen = starts_of(counts)
    rows = np.repeat(firsts - chosen[:-1], counts)
    rows += np.arange(len(rows))
    return chosen, rows


def join_starts(parts: Sequence[Ints]) -> Ints:
    """The starts of several lists of lists, laid end to end."""
    starts = np.zeros(sum(len(part) - 1 for part in parts) + 1, np.int64)
    done = 0
    for part in parts:
        np.add(part[1:], starts[done], out=starts[done + 1 : done + len(part)])
        done += len(part) - 1
    return starts


def reduce_rows(ufunc: np.ufunc, values: NDArray[Any], starts: Ints, empty: Any) -> NDArray[Any]:
    """Each list's rows reduced to one; ``empty`` where it has none."""
    result = np.full((len(starts) - 1, *values.shape[1:]), empty, values.dtype)
    filled = starts[1:] > starts[:-1]
    if len(values):
        result[filled] = ufunc.reduceat(values, starts[:-1][filled], axis=0)
    return result


def all_pairs(first: Ints, second: Ints) -> tuple[Ints, Ints, Ints]:
    """List by list, every row of ``first`` with every row of ``second``: starts, rows, rows."""
    owners = owners_of(first)
    pair_starts, right = gather(second, owners)
    return pair_starts[first], owners_of(pair_starts), right


def as_index(index: Any, count: int) -> Ints:
    """A slice, a mask or integers as non-negative positions among ``count``."""
    if isinstance(index, slice):
        return np.arange(*index.indices(count))
    index = np.atleast_1d(index)
    if index.dtype == bool and index.shape == (count,):
        return np.flatnonzero(index)
    if index.ndim != 1 or (index.size and index.dtype.kind not in "iu"):
        raise TypeError(f"index must be a slice, integers or a mask of length {count}")
    index = index.astype(np.int64, copy=False)
    least, most = index.min(initial=0), index.max(initial=-1)
    if least < -count or most >= count:
        raise IndexError(f"index {most if most >= count else least} is outside {count} sets")
    return np.where(index < 0, index + count, index) if least < 0 else index


def padded(rows: NDArray[Any], owners: Ints, count: int, filler: ArrayLike) -> NDArray[Any]:
    """Rows in the order of their ``count`` lists, as a table in which all lists are as long."""
    starts = starts_of(np.bincount(owners, minlength=count))
    table = np.full((count, np.diff(starts).max(initial=0), *rows.shape[1:]), filler, rows.dtype)
    table[owners, np.arange(len(owners)) - starts[owners]] = rows
    return table
