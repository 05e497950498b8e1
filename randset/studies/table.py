"""From the outcomes of replicates to a coverage study's table."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from randset._typing import Floats
from randset.belief.selection import difference
from randset.studies.intervals import IntervalStudy
from randset.studies.replicate import Outcome


def rows(study: IntervalStudy, cell: int, outcomes: Sequence[Outcome]) -> Iterator[dict[str, Any]]:
    """One cell's rows, by parameter, rule and level."""
    setting = study.cells[cell].columns(with_truth=study.cells[0].truth != study.cells[-1].truth)
    ends = np.array([outcome.ends for outcome in outcomes])
    dont_know = np.array([outcome.dont_know for outcome in outcomes])
    warned = [outcome.warning for outcome in outcomes if outcome.warning]
    for p, (parameter, true) in enumerate(study.true_values[cell].items()):
        for m, label in enumerate(study.labels):
            failures = [note for each in outcomes if (note := each.note(p, m))]
            if m >= len(study.rules) and not speaks_of(p, m, ends, outcomes):
                continue
            warnings = warned if m < len(study.rules) else []
            for k, level in enumerate(study.levels):
                scores, first = _scores(ends[:, p, m, k], true), _scores(ends[:, p, 0, k], true)
                lengths = scores["length"][~np.isnan(scores["length"])]
                scores["dont_know"] = dont_know[:, p]
                for name in ("coverage", "length"):
                    scores[f"{name}_difference"] = difference(scores[name], first[name])
                row = setting | {"parameter": parameter, "rule": label, "level": level}
                for name, values in scores.items():
                    row[name], row[f"{name}_se"] = mean_and_se(values)
                yield row | {
                    "median_length": np.median(lengths) if len(lengths) else np.nan,
                    "replicates": len(lengths),
                    "failed": len(outcomes) - len(lengths),
                    "warned": len(warnings),
                    "note": next(iter(failures + warnings), ""),
                }


def speaks_of(p: int, m: int, ends: Floats, outcomes: Sequence[Outcome]) -> bool:
    """Whether competitor m is about question p. One that never answered is about the first."""
    answered = np.count_nonzero(~np.isnan(ends[:, :, m]), axis=(0, 2, 3))
    tried = any((p, m) in outcome.notes for outcome in outcomes)
    return bool(answered[p] or tried or (p == 0 and not answered.any()))


def _scores(ends: Floats, true: float) -> dict[str, Floats]:
    """Each replicate's figures, NaN where it gave no interval."""
    low, high = ends.T
    missing = np.where(np.isnan(low), np.nan, 0)
    return {
        "coverage": ((low <= true) & (true <= high)) + missing,
        "lower_coverage": (low <= true) + missing,
        "upper_coverage": (true <= high) + missing,
        "length": difference(high, low),
    }


def mean_and_se(values: Floats) -> tuple[float, float]:
    known = values[~np.isnan(values)]
    if not len(known):
        return np.nan, np.nan
    with np.errstate(invalid="ignore", over="ignore"):
        mean = float(known.mean())
        if len(known) == 1 or not np.isfinite(mean):
            return mean, np.inf
        return mean, float(known.std() / np.sqrt(len(known)))
