"""Evans, Example V.3: two groups describe one normal model, and give different laws for Σ."""

import sys

import numpy as np
import pandas as pd

import randset as rs

TRUTH = {"mu0": 0, "mu1": 0, "cov0_0": 1, "cov0_1": 0.8, "cov1_1": 1}


def main(draws: int = 400_000, figure: str | None = None) -> pd.DataFrame:
    data = rs.models.MultivariateNormal().simulate(TRUTH, 6, rng=1)
    names, points = ["cov0_0", "cov0_1", "cov1_1"], {}
    for group in ("lower", "upper"):
        sets = rs.sample(rs.models.MultivariateNormal(group), data, draws, rng=2)
        points[group] = pd.DataFrame(sets.select(*names), columns=names)
    table = pd.concat(
        {group: each.quantile([0.025, 0.5, 0.975]).T for group, each in points.items()}
    )
    print(f"quantiles of Σ from the same 6 observations\n{table.round(3)}")
    if figure:
        plot(points, figure)
    return table


def plot(points: dict[str, pd.DataFrame], path: str) -> None:
    from matplotlib.figure import Figure

    figure, levels = Figure(figsize=(8, 2.8), layout="constrained"), np.linspace(0.005, 0.995, 199)
    for axes, name in zip(figure.subplots(1, 2, sharey=True), ("cov0_0", "cov1_1"), strict=True):
        for group, each in points.items():
            axes.semilogx(each[name].quantile(levels), levels, label=f"{group} triangular group")
        axes.set(xlabel=name, ylabel="CDF")
    axes.legend(frameon=False)
    figure.savefig(path, dpi=90)


if __name__ == "__main__":
    main(figure=sys.argv[1] if sys.argv[1:] else None)
