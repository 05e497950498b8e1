"""How often 95% intervals cover the truth in an unbalanced one-way design, read to half a σ."""

import numpy as np

import randset as rs

SIZES = [1, 2, 2, 3, 5, 8, 12]


def main(replicates: int = 500, draws: int = 1000) -> None:
    batches = np.repeat(np.arange(len(SIZES)), SIZES)
    model = rs.models.Mixed(np.ones(len(batches)), {"batch": batches})
    for sigma_batch in (0.0, 0.5, 2.0):
        truth = {"b0": 0.1, "sigma_batch": sigma_batch, "sigma": 1.0}
        study = rs.coverage_study(
            model, truth, len(batches), 0.5, replicates=replicates, draws=draws, rng=1, workers=1
        )
        print(truth)
        columns = ["parameter", "rule", "coverage", "coverage_se", "length", "failed", "warned"]
        print(study[columns].round(3).to_string(index=False))


if __name__ == "__main__":
    main()
