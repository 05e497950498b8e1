"""Reference files, and comparisons whose tolerances come from Monte Carlo error."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

ROOT = Path(__file__).parents[1]
REFERENCE = ROOT / "tests" / "reference"
CASES = ROOT / "benchmarks" / "cases"
#: The chance that one comparison fails on a correct sampler. The suite makes thousands.
FALSE_ALARM = 1e-7
Z = stats.norm.isf(FALSE_ALARM / 2)


def shared_csv(name):
    """A public data set that is kept beside the repository, not in it."""
    path = ROOT.parent / "shared" / "data" / f"{name.removesuffix('.csv')}.csv"
    if not path.exists():
        pytest.skip(f"../shared/data/{path.name} is absent")
    return pd.read_csv(path)


def effective_size(values):
    """Batch-means ESS of the ranks, so that infinities, atoms and heavy tails do no harm."""
    ranks = stats.rankdata(values)
    length = int(np.sqrt(len(ranks)))
    means = ranks[: length * length].reshape(length, length).mean(axis=1)
    return min(len(ranks), length * ranks.var() / means.var()) if means.var() else len(ranks)


def law_gap(sample, other):
    """The Kolmogorov distance to a second sample or to a CDF, as a multiple of its tolerance."""
    if callable(other):
        distance, spread = stats.ks_1samp(sample, other, method="asymp").statistic, 0
    else:
        grid = np.concatenate([sample, other])
        # Atoms such as bin edges come with rounding noise: step over it.
        finite = np.abs(grid[np.isfinite(grid)])
        grid = grid + 1e-12 * (np.quantile(finite, 0.75) if len(finite) else 0)
        below = [np.searchsorted(np.sort(x), grid, side="right") / len(x) for x in (sample, other)]
        distance, spread = np.abs(below[0] - below[1]).max(), 1 / effective_size(other)
    return distance / (
        stats.kstwobign.isf(FALSE_ALARM) * np.sqrt(1 / effective_size(sample) + spread)
    )


def same_law(sample, other):
    return law_gap(sample, other) < 1


def assert_same_law(sample, other, label=""):
    gap = law_gap(sample, other)
    assert gap < 1, f"{label} laws differ by {gap:.2f} times the tolerance"


def assert_share(hits, p, reference_draws=np.inf):
    """The share of true ``hits`` is ``p``, which is itself an estimate if it came from draws."""
    spread = 1 / effective_size(hits) + 1 / reference_draws
    tolerance = Z * np.sqrt(p * (1 - p) * spread) + Z * spread
    assert abs(np.mean(hits) - p) <= tolerance, f"{np.mean(hits):.5f} is not {p} ± {tolerance:.5f}"
