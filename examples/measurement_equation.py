"""The density of a steel cylinder, from rounded readings, a certificate and tolerances.

The diameter was read six times on a calliper with steps of 0.05 mm. The mass has a certificate.
The length and the calliper's bias are only known to be within tolerances. The figures are invented.
"""

import sys

import randset as rs

DENSITY = "4000 * mass / (pi * (diameter - bias)**2 * length)"


def main(draws: int = 20_000, figure: str | None = None) -> None:
    readings = rs.rounded([12.00, 12.05, 12.00, 12.00, 12.05, 12.00], 0.05)
    fit = rs.sample(rs.models.LocationScale(), readings, draws=draws, rng=1)
    inputs = [
        fit.project("mu").rename(mu="diameter"),
        rs.RandomSet.from_summary(35.56, 0.02, dof=9, name="mass"),
        rs.RandomSet.from_intervals([[39.95, 40.05]], name="length"),
        rs.RandomSet.from_intervals([[-0.01, 0.01]], name="bias"),
    ]
    density = rs.propagate(DENSITY, *inputs, name="density", rng=2)
    print("95% outer interval, g/cm³:", density.outer_interval("density"))
    print("between 7.75 and 7.90:", density.masses("7.75 < density < 7.90"))
    budget = rs.pinching(DENSITY, *inputs, name="density")
    print(budget.to_string(float_format="{:.4g}".format))
    if figure:
        ax = rs.plots.pinching(budget)
        ax.figure.set_size_inches(6, 3)
        ax.figure.savefig(figure, dpi=120)


if __name__ == "__main__":
    main(figure=sys.argv[1] if len(sys.argv) > 1 else None)
