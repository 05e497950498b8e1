"""Evans, Example V.2: the structural interval for μ is a confidence interval, and μ²'s is not.

Shifting the data shifts μ, but induces no action on μ².
"""

import pandas as pd

import randset as rs


def main(replicates: int = 2000, means: tuple[float, ...] = (0, 0.02, 0.1, 0.3, 1)) -> pd.DataFrame:
    studies = {
        mu: rs.coverage_study(
            rs.models.Location(),
            {"mu": mu},
            n=10,
            resolution=None,
            rules="max_dispersion",
            replicates=replicates,
            rng=1,
            workers=1,
            parameters=["mu", "mu**2"],
        ).set_index("parameter")["coverage"]
        for mu in means
    }
    table = pd.DataFrame(studies).T.rename_axis("true mu")
    print(f"coverage of 95% intervals, n = 10, {replicates} replicates\n{table.round(3)}")
    return table


if __name__ == "__main__":
    main()
