"""Draw the README's picture, and one plot of each kind."""

from pathlib import Path

import matplotlib.pyplot as plt

import randset as rs

FIGURES = Path(__file__).parents[1] / "docs" / "figures"


def main(folder: Path = FIGURES, draws: int = 20_000, replicates: int = 1000) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    model = rs.models.LocationScale()
    readings = rs.rounded([10.0, 10.1, 10.1, 10.2, 10.2, 10.2, 10.3, 10.4], resolution=0.1)
    sets = rs.sample(model, readings, draws=draws, rng=1)
    counts = rs.sample(rs.models.Categorical(), [5, 3, 3], draws=draws, rng=1)

    figure, (left, right) = plt.subplots(
        1, 2, figsize=(11, 4.6), width_ratios=[1.25, 1], layout="constrained"
    )
    claim = "abs(mu - 10.2) + 2*sigma < 0.35"
    rs.plots.sets(sets, assertion=claim, count=110, window=(10.02, 0.04, 10.42, 0.3), ax=left)
    left.set_title("Eight readings, rounded to 0.1", loc="left")
    left.spines[["top", "right"]].set_visible(False)
    rs.plots.sets(counts, assertion="p0 > p1", count=60, ax=right)
    right.set_title("Counts of 5, 3 and 3", loc="left")
    figure.savefig(folder / "sets.png", dpi=110)
    plt.close(figure)

    study = rs.coverage_study(
        model,
        {"mu": 0.2, "sigma": 1},
        n=5,
        resolution=1,
        rules=["max_dispersion", "outer"],
        level=[0.5, 0.65, 0.8, 0.9, 0.95],
        replicates=replicates,
        draws=1000,
        rng=1,
        workers=1,
    )
    figure, axes = plt.subplots(2, 3, figsize=(12, 7), layout="constrained")
    panels = iter(axes.flat)
    rs.plots.sets(sets, "mu", assertion="mu > 10.17", count=60, ax=next(panels))
    rs.plots.belief_curves(sets, "sigma", ax=next(panels))
    rs.plots.selection(sets, count=30, rng=1, ax=next(panels))
    rs.plots.contour(sets, ax=next(panels))
    rs.plots.contour(counts, ax=next(panels))
    rs.plots.coverage(study, "mu", ax=next(panels))
    titles = ["sets", "belief_curves", "selection", "contour", "contour", "coverage"]
    for ax, title in zip(axes.flat, titles, strict=True):
        ax.set_title(title, loc="left")
        ax.spines[["top", "right"]].set_visible(False)
    figure.savefig(folder / "gallery.png", dpi=80)
    plt.close(figure)


if __name__ == "__main__":
    main()
