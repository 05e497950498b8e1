"""Arguments that give one value for each row must agree on which row is which."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd


def shared_index(arguments: dict[str, object]) -> pd.Index | None:
    """The pandas index of those ``arguments`` that have one. Rows go by position, so it is one."""
    indexes: dict[str, Any] = {
        name: index
        for name, value in arguments.items()
        if hasattr(index := getattr(value, "index", None), "equals")
    }
    if not indexes:
        return None
    (first_name, first), *others = indexes.items()
    for name, index in others:
        if len(index) == len(first) and not first.equals(index):  # lengths have their own checks
            row = next((k for k, (a, b) in enumerate(zip(first, index, strict=True)) if a != b), 0)
            raise ValueError(
                f"the pandas indexes of {first_name} and {name} differ: at position {row} they "
                f"have {first[row]} and {index[row]}. Take both from one frame, put them in one "
                "order with .loc, or use .to_numpy() to match the rows by position"
            )
    return first
