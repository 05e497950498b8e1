"""The records that format version 2 added for finite frames: arrays and named variables."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any

import numpy as np

from randset._typing import Floats, Ints
from randset.finite import MassArray
from randset.finite.cells import Cells
from randset.finite.frame import Frame
from randset.finite.product import ProductFrame
from randset.finite.subsets import Subsets
from randset.storage.codec import FLOATS, INTS, TEXT, WHOLE, Codec, exactly, of_type, several

if TYPE_CHECKING:
    import pandas as pd

#: A level of a pandas index: its name, its values, and their type if they are counts of time.
Level = tuple[Any, "Ints | tuple[Any, ...]", str | None]

#: pandas would take a time zone after "dateutil/" for the name of a file.
_TIME = re.compile(r"(datetime|timedelta)64\[\w+(, (?!dateutil)[\w/+:-]+)?\]")


def _product(names: tuple[str, ...], factors: tuple[Frame, ...]) -> ProductFrame:
    if not names or not len(set(names)) == len(names) == len(factors):
        raise ValueError("each variable needs a name of its own and a frame")
    return ProductFrame(dict(zip(names, factors, strict=True)))


def _split_array(array: MassArray) -> dict[str, Any]:
    index = array.index
    levels = () if index is None else map(index.get_level_values, range(index.nlevels))
    return {
        "frame": array._frame,
        "sets": array._sets,
        "shape": array.shape,
        "conflict": np.ravel(array.conflict),
        "index": tuple(map(_split_level, levels)),
    }


def _split_level(level: pd.Index) -> Level:
    if _TIME.fullmatch(str(level.dtype)):
        return level.name, level.asi8, str(level.dtype)
    return level.name, level.to_numpy() if level.dtype == np.int64 else tuple(level), None


def _is_level(level: Any) -> bool:
    if not isinstance(level, tuple) or len(level) != 3:
        return False
    _, values, time = level
    if time is None:
        return INTS(values) or isinstance(values, tuple)
    return INTS(values) and TEXT(time) and bool(_TIME.fullmatch(time))


def _index(levels: tuple[Level, ...]) -> pd.Index:
    import pandas as pd

    made = []
    for name, values, time in levels:
        level = pd.Index(values, name=name, tupleize_cols=False)
        made.append(level if time is None else level.astype(time))
    return made[0] if len(made) == 1 else pd.MultiIndex.from_arrays(made)


def _array(
    frame: Frame, sets: Subsets, shape: tuple[int, ...], conflict: Floats, index: tuple[Level, ...]
) -> MassArray:
    rows = _index(index) if index else None
    if min(shape, default=0) < 0 or (rows is not None and shape != rows.shape):
        raise ValueError("the shape of the cells and their index do not fit each other")
    array = MassArray._of(frame, sets, conflict, Cells(shape, rows))
    array.check()
    return array


CODECS = {
    "mass_array": Codec(
        MassArray,
        {
            "frame": of_type(Frame),
            "sets": of_type(Subsets),
            "shape": several(WHOLE),
            "conflict": FLOATS,
            "index": several(_is_level),
        },
        _array,
        _split_array,
    ),
    "product_frame": Codec(
        ProductFrame,
        {"names": several(TEXT), "factors": several(exactly(Frame))},
        _product,
        lambda frame: {"names": tuple(frame.factors), "factors": tuple(frame.factors.values())},
    ),
}
