"""Coverage and length at n = 20 with heavy censoring, beside Greenwood's intervals.

Usage: python examples/survival_coverage.py [REPLICATES]
"""

import sys
from functools import partial

import numpy as np
import pandas as pd
from scipy import stats

import randset as rs

TIMES = [0.1, 0.25, 0.5, 1.0]


def greenwood(data, level, on_log_log):
    """Intervals from Kaplan and Meier's estimate. Where that is 0 or 1, they have no length."""
    deaths = np.sort(data.lower[data.is_exact])
    at_risk = (data.lower >= deaths[:, np.newaxis]).sum(axis=1)
    signs, found = stats.norm.isf((1 - level) / 2) * np.array([-1, 1]), {}
    for k, time in enumerate(TIMES):
        r = at_risk[deaths <= time]
        estimate = np.prod(1 - 1 / r)
        if estimate in (0, 1):
            found[f"S{k}"] = estimate, estimate
            continue
        errors = signs * np.sqrt(np.sum(1 / (r * (r - 1))))
        ends = (
            estimate ** np.exp(errors / np.log(estimate)) if on_log_log else estimate * (1 + errors)
        )
        found[f"S{k}"] = tuple(np.clip(ends, 0, 1))
    return found


def study(replicates):
    """Lifetimes are exponential, and 52% of them are censored."""
    model, tables = rs.models.Nonparametric(support=(0, None)), []
    classical = {
        "Greenwood": partial(greenwood, on_log_log=False),
        "Greenwood, log-log": partial(greenwood, on_log_log=True),
    }
    for interpolate, rules, competitors in [
        (True, {"interpolated": "max_dispersion"}, {}),
        (False, ["max_dispersion", "outer"], classical),
    ]:
        design = model.study(
            stats.expon(), survival=TIMES, censoring=stats.uniform(0, 1.5), interpolate=interpolate
        )
        options = {"rng": 1, "workers": 1, "competitors": competitors}
        tables.append(
            rs.coverage_study(design, design.truth, 20, None, rules, replicates, **options)
        )
    table = pd.concat(tables).replace({f"S{k}": f"S({t:g})" for k, t in enumerate(TIMES)})
    return table.pivot(index="rule", columns="parameter", values=["coverage", "length"])


if __name__ == "__main__":
    print(study(int(sys.argv[1]) if sys.argv[1:] else 2000).round(3).to_string())
