"""Leukaemia in remission, under 6-mercaptopurine or a placebo (Freireich and others, 1963)."""

from pathlib import Path

import pandas as pd

import randset as rs


def main(draws=10_000, figure="remission.png"):
    table = pd.read_csv(Path(__file__).parent / "data" / "gehan.csv")
    model = rs.models.Nonparametric(support=(0, None))
    groups = {
        label: rs.sample(model, rs.survival(rows["time"], rows["cens"]), draws, rng=1)
        for label, rows in table.groupby("treat")
    }
    treated, control = groups["6-MP"], groups["control"]

    print(treated.band(times=[5, 10, 20, 30, 40]))
    medians = rs.joint(
        treated.quantile(0.5).rename(q="a"), control.quantile(0.5).rename(q="b"), rng=1
    )
    print("the median is longer under treatment:", medians.masses("a > b"))
    print("p-value for equal curves:", repr(treated.compare(control)))

    ax = rs.plots.survival_curves(groups)
    ax.set(xlabel="weeks", ylabel="share in remission")
    ax.figure.savefig(figure, dpi=110)


if __name__ == "__main__":
    main()
