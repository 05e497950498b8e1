"""A label for each row, such as its batch or its laboratory."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from randset._checks import refuse_rows
from randset._typing import Ints


def coded_labels(labels: Any, name: str, rows: int | None = None) -> tuple[Ints, NDArray[Any]]:
    """Number the labels from zero, and list the distinct ones in the order of their first rows."""
    import pandas as pd

    if not pd.api.types.is_list_like(labels, allow_sets=False) or getattr(labels, "ndim", 1) != 1:
        raise TypeError(f"{name} must be a list of labels, one for each row")
    series = pd.Series(labels.to_numpy() if isinstance(labels, pd.MultiIndex) else labels)
    if rows is not None and len(series) != rows:
        raise ValueError(f"{name} has {len(series)} labels, but X has {rows} rows")
    try:
        codes, distinct = pd.factorize(series.astype(object))
    except TypeError as error:
        raise TypeError(f"{name} must be strings, numbers or tuples of them: {error}") from None

    def is_blank(label: Any) -> bool:
        if isinstance(label, tuple):
            return any(map(is_blank, label))
        return not label.strip() if isinstance(label, str) else bool(pd.isna(label))

    levels = np.asarray(distinct)
    blank = (
        [is_blank(label) for label in levels] if levels.dtype == object else [False] * len(levels)
    )
    refuse_rows(np.array([*blank, True])[codes], name, "is missing")  # pandas codes NaN as -1
    return codes, levels


def label_text(label: Any) -> str:
    """A label as part of a parameter's name: 2.0 is ``2``, and ("A", 1) is ``A_1``."""
    if isinstance(label, tuple):
        return "_".join(map(label_text, label))
    is_whole = isinstance(label, float | np.floating) and float(label).is_integer()
    return str(int(label) if is_whole else label)
