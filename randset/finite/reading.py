"""A user's sets and numbers, checked and turned into `Subsets`."""

from __future__ import annotations

import numbers
import sys
from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any, NoReturn, TypeAlias

import numpy as np

from randset._checks import as_floats, in_order, refuse_rows
from randset._native import finite as native
from randset._typing import Floats
from randset.finite.cells import Cells, where
from randset.finite.frame import Frame, as_labels
from randset.finite.limits import most_sets, refuse_too_many_masses
from randset.finite.product import stated_frame
from randset.finite.subsets import Bits, Subsets
from randset.montecarlo.weights import SUM_TOLERANCE

#: A list of labels, or a dict of each variable's name and list of labels.
FrameLike: TypeAlias = Iterable[Hashable] | Mapping[str, Iterable[Hashable]]

#: A mass this far below zero is the rounding in one such as ``1 - a - b``, and counts as zero.
NEGATIVE_ROUNDING = 1e-12
_SUM_TO_ONE = 1 - SUM_TOLERANCE, 1 + SUM_TOLERANCE
_ANY_SUM = sys.float_info.min, sys.float_info.max
#: Frames up to this size are remembered, since making one costs more than a small mass function.
_REMEMBERED_SIZE = 64


@lru_cache(maxsize=256, typed=True)
def _remembered(stated: bool, *labels: Hashable) -> Frame:
    return Frame.listing(labels) if stated else Frame.covering([labels])


def read_masses(masses: Any, frame: Any, normalize: bool) -> tuple[Frame, Subsets]:
    """One mass function. A dict of strings or whole numbers is read in compiled code."""
    made = None
    if frame is None:
        if labels := native.labels_in(masses):
            is_small = len(labels) <= _REMEMBERED_SIZE
            made = _remembered(False, *labels) if is_small else Frame.covering([labels])
    elif native.simple_labels(frame) and len(frame) <= _REMEMBERED_SIZE:
        made = _remembered(True, *frame)
    else:
        made = stated_frame(frame)
    if type(made) is Frame:
        size = len(made.labels)
        least, most = _ANY_SUM if normalize else _SUM_TO_ONE
        if found := native.read(masses, made.places, most_sets(size), least, most):
            return made, Subsets(size, found[0], found[1])
    made, given, _ = read_mapping(masses, made, "masses", is_array=False)
    return made, as_masses(given, None, "masses", normalize)


def read_sets(sets: Sequence[Any], frame: Any, name: str) -> tuple[Frame, Bits]:
    """The user's ``frame`` or, without one, every label in ``sets``; and the sets on it."""
    if frame is None:
        for labels in sets:
            if isinstance(labels, Mapping) or getattr(labels, "__name__", "") == "<lambda>":
                raise TypeError(f"{name} has a function or a dict as a set, which needs a frame")
        sets = [as_labels(labels, name) for labels in sets]
        frame = Frame.covering(sets)
    elif not isinstance(frame, Frame):
        frame = stated_frame(frame)
    return frame, frame.encode(sets, name)


def keys_of(table: Any) -> list[Any]:
    """The keys of a mapping, without the gaps with which pandas pads its shorter tuples."""
    keys = table.keys()
    if not hasattr(keys, "levels"):
        return list(keys)
    held = (np.array(keys.codes) >= 0).T
    levels = [level.tolist() for level in keys.levels]
    return [
        tuple(levels[k][keys.codes[k][row]] for k in np.flatnonzero(held[row]))
        for row in range(len(keys))
    ]


def read_mapping(
    values: Any, frame: Any, name: str, is_array: bool
) -> tuple[Frame, Subsets, Cells | None]:
    """A user's mapping from sets of labels to numbers, or to arrays, in its own order."""
    if not hasattr(values, "items"):
        raise TypeError(f"{name} must be a dict such as {{('a', 'b'): 0.3, ...}}, not {values!r}")
    rows = list(values.items())
    if not rows:
        raise ValueError(f"{name} is empty")
    weights, cells = read_columns(rows, name) if is_array else (_read_numbers(rows, name), None)
    frame, bits = read_sets(keys_of(values), frame, name)
    return frame, Subsets(len(frame), bits, weights), cells


def _read_numbers(rows: Sequence[tuple[Any, Any]], name: str) -> Floats:
    for row, (key, value) in enumerate(rows):
        if not isinstance(value, numbers.Number) or isinstance(value, complex):
            hint = "; a MassArray takes arrays" if hasattr(value, "shape") else ""
            raise TypeError(f"{name} is not a number in row {row}: {(key, value)}{hint}")
    weights = np.array([value for _, value in rows], dtype=np.float64)
    refuse_rows(~np.isfinite(weights), name, "is NaN or infinite", rows)
    refuse_rows(weights < -NEGATIVE_ROUNDING, name, "is negative", rows)
    return weights


def read_columns(rows: Sequence[tuple[Any, Any]], name: str) -> tuple[Floats, Cells]:
    """A row of numbers for each key, from arrays that broadcast together."""
    columns = [as_floats(value, f"{name}[{key!r}]") for key, value in rows]
    layouts = (Cells.of(value, c.shape) for (_, value), c in zip(rows, columns, strict=True))
    cells = Cells.common(layouts, f"the values of {name}")
    refuse_too_many_masses(len(rows), cells.count)
    weights = np.stack([np.broadcast_to(column, cells.shape) for column in columns])
    return weights.reshape(len(rows), cells.count), cells


def read_by_label(
    values: Any, frame: Any, name: str, is_array: bool
) -> tuple[Frame, Floats, Cells | None]:
    """A row of numbers for each label, from a mapping or from the last axis of an array."""
    if frame is not None:
        made = stated_frame(frame)
    elif hasattr(values, "keys"):
        made = Frame.listing(list(values.keys()), name)
    else:
        raise TypeError(f"{name} must be a dict of a number for each label, or needs a frame")
    if isinstance(values, Mapping):
        rows = list(zip(made.labels, made.values_in(values, name, "number"), strict=True))
        table, cells = read_columns(rows, name) if is_array else (_read_numbers(rows, name), None)
        return made, table, cells
    table = as_floats(in_order(values, made.labels, name), name)
    if table.shape[-1:] != (len(made),) or (table.ndim > 1 and not is_array):
        raise ValueError(f"{name} has shape {table.shape}, but needs a number for each of {made}")
    if not is_array:
        return made, table, None
    return made, table.reshape(-1, len(made)).T.copy(), Cells.of(values, table.shape[:-1])


def as_masses(sets: Subsets, cells: Cells | None, name: str, normalize: bool = False) -> Subsets:
    """Distinct sets, with a copy of the weights that sums to one in each cell."""
    least, most = _ANY_SUM if normalize else _SUM_TO_ONE
    given = sets.weights if sets.weights.flags.aligned else sets.weights.copy()
    weights, refused = native.read_masses(given, least, most, NEGATIVE_ROUNDING)
    if refused >= 0:
        place = where(np.arange(sets.cell_count) == refused, cells)
        _refuse(given if cells is None else given[:, refused], name, place)
    return sets.with_weights(weights).merged()


def _refuse(masses: Floats, name: str, place: str) -> NoReturn:
    with np.errstate(all="ignore"):
        total = masses.sum()
    negative = masses < -NEGATIVE_ROUNDING * max(total, 0)
    for bad, problem in (~np.isfinite(masses), "is NaN or infinite"), (negative, "is negative"):
        if place and bad.any():
            raise ValueError(f"{name} {problem}{place}: {masses[bad][0]}")
        refuse_rows(bad, name, problem, masses)
    if not _ANY_SUM[0] <= total <= _ANY_SUM[1]:
        raise ValueError(f"{name} must sum to one, not {total:.10g}{place}")
    raise ValueError(
        f"{name} must sum to one, not {total:.10g}{place}: if they are rounded, or are counts, "
        "pass normalize=True"
    )
