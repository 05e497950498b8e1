"""Accept a batch of shafts, scrap it, or measure again with a finer gauge?

The diameters must lie within 10.00 ± 0.20 mm. The batch is good if its mean is two standard
deviations inside both limits. The readings are simulated.
"""

import numpy as np

import randset as rs

GOOD = "mu - 2*sigma > 9.8 and mu + 2*sigma < 10.2"
#: The belief that a verdict needs, for the batch or against it.
ASSURANCE = 0.95


def verdict(masses: rs.Masses) -> str:
    if masses.belief >= ASSURANCE:
        return "accept"
    if masses.disbelief >= ASSURANCE:
        return "scrap"
    # Don't-know mass comes from the gauge's steps; other doubt, from the size of the sample.
    could_be_settled = max(masses.belief, masses.disbelief) + masses.dont_know >= ASSURANCE
    return "use a finer gauge" if could_be_settled else "measure more shafts"


def main(draws: int = 20_000) -> None:
    diameters = np.random.default_rng(4).normal(10.01, 0.05, size=12)
    print("gauge (mm)  belief  plausibility  standard error  verdict")
    for resolution in (0.2, 0.1, 0.01):
        readings = rs.rounded(np.round(diameters / resolution) * resolution, resolution)
        sets = rs.sample(rs.models.LocationScale(), readings, draws=draws, rng=1)
        masses = sets.masses(GOOD)
        print(
            f"{resolution:10}{masses.belief:8.3f}{masses.plausibility:14.3f}"
            f"{masses.se:16.3f}  {verdict(masses)}"
        )


if __name__ == "__main__":
    main()
