"""Theorem 1: as the resolution goes to zero, the sets shrink to points with the density (3.4).

Three values are gamma with an unknown shape. With unequal widths the limit is a different one.
"""

import sys

import numpy as np
import pandas as pd
from scipy import stats

import randset as rs

MODEL = rs.models.Family(stats.gamma, loc=0, scale=1)
VALUES = np.array([0.02, 0.7, 3.0])
WIDTHS = {"equal": np.array([1.0, 1.0, 1.0]), "unequal": np.array([0.001, 1.0, 1.0])}


def ends(widths: np.ndarray, resolution: float, draws: int) -> np.ndarray:
    """The sets' two ends, when each value is known to within resolution × width above it."""
    data = rs.Intervals(VALUES, VALUES + resolution * widths)
    return rs.sample(MODEL, data, draws=draws, rng=1).bounds("a")


def distance(values: np.ndarray, limit: rs.Density) -> float:
    return stats.ks_1samp(values, limit.cdf, method="asymp").statistic


def main(draws: int = 200_000, figure: str | None = None) -> pd.DataFrame:
    limits = {name: rs.density(MODEL, rs.exact(VALUES, widths)) for name, widths in WIDTHS.items()}
    rows = []
    for name, widths in WIDTHS.items():
        for resolution in (1, 0.1, 0.01, 0.0001):
            sets = ends(widths, resolution, draws)
            gaps = {f"to_{key}": distance(sets[:, 1], limit) for key, limit in limits.items()}
            size = np.diff(sets).mean()
            rows.append({"widths": name, "resolution": resolution, "mean_length": size} | gaps)
    table = pd.DataFrame(rows)
    print("Kolmogorov distance from the sets' upper ends to each limit")
    print(table.to_string(index=False, float_format="{:.2g}".format))
    if figure:
        plot(limits, draws, figure)
    return table


def plot(limits: dict[str, rs.Density], draws: int, path: str) -> None:
    from matplotlib.figure import Figure

    figure, grid = Figure(figsize=(8, 2.8), layout="constrained"), np.linspace(0, 2.5, 61)
    for axes, (name, widths) in zip(
        figure.subplots(1, 2, sharey=True), WIDTHS.items(), strict=True
    ):
        for resolution in (1, 0.1, 0.0001):
            upper = ends(widths, resolution, draws)[:, 1]
            heights = np.histogram(upper, grid)[0] / draws / np.diff(grid)
            axes.stairs(heights, grid, label=f"resolution {resolution:g}")
        axes.plot(grid, limits[name].pdf(grid), "k", linewidth=1, label="limit (3.4)")
        axes.set(title=f"{name} widths", xlabel="upper end of the set of shapes")
    axes.legend(frameon=False)
    figure.savefig(path, dpi=90)


if __name__ == "__main__":
    main(figure=sys.argv[1] if sys.argv[1:] else None)
