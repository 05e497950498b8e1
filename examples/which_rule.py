"""Selection rules where they differ most: few readings, coarsely rounded.

Run ``python examples/which_rule.py [FIGURE.png]``.
"""

import sys

import pandas as pd

import randset as rs

#: On one parameter, random_vertex and coordinate_ends are max_dispersion, and centroid is midpoint.
RULES = ["max_dispersion", "beta", "uniform", "midpoint", "extreme", "outer"]


def draw(table, path):
    from matplotlib import pyplot as plt

    figure, grid = plt.subplots(1, 2, figsize=(10, 3.8), sharey=True, layout="constrained")
    for axes, (name, own) in zip(grid, table.groupby("parameter"), strict=True):
        axes.axhline(0.95, color="grey", linewidth=0.8)
        for rule, lowest in own.groupby(["rule", "ratio"])["coverage"].min().unstack().iterrows():
            axes.semilogx(lowest.index, lowest, "o-", label=rule)
        axes.set(title=name, xlabel="resolution / σ")
        axes.set_xticks(lowest.index, [f"{ratio:g}" for ratio in lowest.index])
        axes.minorticks_off()
    grid[0].set(ylabel="lowest coverage of the 95% interval")
    figure.legend(*grid[0].get_legend_handles_labels(), loc="outside right center", frameon=False)
    figure.savefig(path, dpi=80)
    plt.close(figure)


def main(figure=None, sizes=(5, 15), ratios=(1, 2, 4, 10), replicates=400, workers=None):
    """Cells have width one, and the mean lies at their centre, between, or on their edge."""
    table = pd.concat(
        rs.coverage_study(
            rs.models.LocationScale(),
            {"mu": place, "sigma": 1 / ratio},
            n=sizes,
            resolution=1.0,
            rules=RULES,
            replicates=replicates,
            draws=1000,
            rng=[round(100 * ratio), round(100 * place)],
            workers=workers,
        ).assign(ratio=ratio)
        for ratio in ratios
        for place in (0, 0.25, 0.5)
    )
    table["relative_length"] = table["length"] / (table["length"] - table["length_difference"])
    by_rule = table.groupby(["parameter", "rule"], sort=False)
    summary = table.pivot_table("coverage", ["parameter", "rule"], "ratio", "min", sort=False)
    summary["relative_length"] = by_rule["relative_length"].mean()
    print("Lowest coverage over n and the mean's place, by resolution / σ")
    print(summary.round(3).to_string())
    print(f"replicates that failed: {table['failed'].max()}, that warned: {table['warned'].max()}")
    if figure:
        draw(table, figure)
    return summary


if __name__ == "__main__":
    main(*sys.argv[1:2])
