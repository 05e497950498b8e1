"""A gauge repeatability and reproducibility study, on simulated readings.

Three operators each measure ten parts three times, with a gauge that reads to 0.01 mm.
"""

import itertools

import pandas as pd

import randset as rs

RESOLUTION = 0.01
TRUTH = {
    "Intercept": 25.0,
    "sigma_part": 0.05,
    "sigma_operator": 0.004,
    "sigma_part_operator": 0.003,
    "sigma": 0.006,
}
GAUGE = "sqrt(sigma_operator**2 + sigma_part_operator**2 + sigma**2)"


def main(draws: int = 10_000) -> None:
    plan = itertools.product(range(10), "ABC", range(3))
    frame = pd.DataFrame(plan, columns=["part", "operator", "repeat"])
    model = rs.models.Mixed.from_formula("~ 1", frame, groups=["part", "operator", "part:operator"])
    data = rs.rounded(model.simulate(TRUTH, rng=1).round(2), RESOLUTION)
    sets = rs.sample(model, data, draws=draws, rng=2)
    print(sets.summary().to_string())

    questions = {
        "the gauge's spread is under 30% of the parts'": f"{GAUGE} < 0.3 * sigma_part",
        "six of its deviations fit in 30% of a 0.3 mm tolerance": f"6 * {GAUGE} < 0.3 * 0.3",
        "parts and operators do not interact": "sigma_part_operator <= 0",
    }
    for question, assertion in questions.items():
        masses = sets.masses(assertion)
        print(f"{question}: belief {masses.belief:.3f}, plausibility {masses.plausibility:.3f}")


if __name__ == "__main__":
    main()
