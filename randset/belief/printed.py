"""A table that prints the digits which its errors support. Importing this loads pandas."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from randset.montecarlo.results import rounded

#: Columns of these names hold estimates, even where their errors have been left out.
_ESTIMATES = {"median", "low", "high", "outer_low", "outer_high"}


class EstimateTable(pd.DataFrame):
    """A DataFrame of numbers in which the column ``NAME_se`` has the errors of ``NAME``."""

    @property
    def _constructor(self) -> type[EstimateTable]:
        return EstimateTable

    def to_string(self, *args: Any, **options: Any) -> Any:
        is_styled = options.get("float_format") or options.get("formatters")
        return (pd.DataFrame(self) if is_styled else self._printed()).to_string(*args, **options)

    def _repr_html_(self) -> Any:
        return self._printed()._repr_html_()

    def _printed(self) -> pd.DataFrame:
        table = pd.DataFrame(self, copy=True)
        if not table.columns.is_unique or pd.get_option("display.float_format"):
            return table
        numbers = {
            name: table[name].to_numpy() for name in table if table[name].dtype == np.float64
        }
        for name, values in numbers.items():
            if f"{name}_se" in numbers:
                table[name] = list(
                    map(rounded, values, np.nan_to_num(numbers[f"{name}_se"], posinf=0))
                )
            elif name in _ESTIMATES:
                table[name] = [f"{value:.12g}" for value in values]
            elif str(name).endswith("_se"):
                table[name] = [f"{value:.2g}" for value in values]
            elif name in ("ess", "r_hat"):
                table[name] = [f"{value:.{0 if name == 'ess' else 3}f}" for value in values]
        return table
