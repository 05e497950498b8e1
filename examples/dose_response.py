"""Bounds on the LD50, a ratio of logistic coefficients, from a simulated dose-response study."""

import numpy as np

import randset as rs

LOG_DOSES = np.linspace(0.0, 2.5, 6)
TRUTH = {"b0": -3.0, "b1": 2.5}
LOG_LD50 = "-b0 / b1"


def main(draws: int = 20_000) -> None:
    model = rs.models.Binary(np.column_stack([np.ones(6), LOG_DOSES]), trials=10)
    studies = {
        "Simulated with a log LD50 of 1.2": model.simulate(TRUTH, rng=1),
        "Made-up and separated, so that no maximum likelihood exists": [0, 0, 0, 10, 10, 10],
    }
    for title, deaths in studies.items():
        sets = rs.sample(model, deaths, draws, rng=2)
        print(f"{title}: deaths out of 10 =", *deaths)
        print("  slope, outer 95% interval:", sets.outer_interval("b1"))
        print("  log LD50, outer 95% interval:", sets.outer_interval(LOG_LD50))
        print("  log LD50 < 1.4:", sets.masses(f"{LOG_LD50} < 1.4"))


if __name__ == "__main__":
    main()
