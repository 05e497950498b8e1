"""Michelson's readings arrive in ten batches, and one file keeps all the evidence so far."""

from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

import randset as rs


def main(draws: int = 10_000) -> None:
    speeds = pd.read_csv(Path(__file__).parent / "data" / "michelson.csv")["speed"].to_numpy()
    model = rs.models.LocationScale()
    with TemporaryDirectory() as folder:
        path = Path(folder) / "so_far.rset"
        for batch in range(10):
            sets = rs.sample(model, rs.rounded(speeds[batch::10], 10), draws, rng=batch)
            if path.exists():
                sets = rs.combine(rs.load(path), sets)
            sets.save(path, evidence=True)
            print(f"after {10 * (batch + 1):3} readings:", sets.interval("mu", rng=1))

    whole = rs.sample(model, rs.rounded(speeds, 10), draws, rng=1)
    print("all readings at once:", whole.interval("mu", rng=1))


if __name__ == "__main__":
    main()
