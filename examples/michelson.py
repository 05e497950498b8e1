"""Michelson's 100 measurements of the speed of light, which he rounded to 10 km/s."""

from pathlib import Path

import pandas as pd

import randset as rs


def main() -> None:
    speeds = pd.read_csv(Path(__file__).parent / "data" / "michelson.csv")["speed"]
    data = rs.rounded(speeds, resolution=10)
    sets = rs.sample(rs.models.LocationScale(), data, draws=40_000, rng=1)

    print("Michelson (1879), speed of light in km/s:", data, end="\n\n")
    summary = sets.summary()[["median", "low", "high", "outer_low", "outer_high", "ess", "r_hat"]]
    print("95% intervals:")
    print(
        summary.round({"r_hat": 3}).round(dict.fromkeys(summary.columns[:-1], 1)).to_string(),
        end="\n\n",
    )
    print("mu > 299850:", sets.masses("mu > 299850"))


if __name__ == "__main__":
    main()
