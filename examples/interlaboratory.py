"""Six laboratories measure one reference material, each with its own scatter and resolution.

The readings are simulated, and laboratory E has a bias.
"""

import numpy as np

import randset as rs

TRUTH = 10.0
#: Each laboratory's bias, standard deviation, resolution and number of readings.
LABORATORIES = {
    "A": (0, 0.02, 0.01, 10),
    "B": (0, 0.05, 0.05, 6),
    "C": (0, 0.03, 0.001, 8),
    "D": (0, 0.10, 0.1, 12),
    "E": (0.12, 0.03, 0.01, 8),
    "F": (0, 0.04, 0.02, 5),
}


def main(draws: int = 10_000) -> None:
    model, rng = rs.models.LocationScale(), np.random.default_rng(3)
    means = {}
    for name, (bias, sigma, resolution, n) in LABORATORIES.items():
        values = model.simulate({"mu": TRUTH + bias, "sigma": sigma}, n, rng)
        means[name] = rs.sample(model, model.observe(values, resolution), draws, rng).project("mu")

    check = rs.agreement(*means.values(), labels=list(means))
    print(check, end="\n\n")

    kept = [sets for name, sets in means.items() if name != check.odd_one_out]
    consensus = rs.combine(*kept).rename(mu="consensus")
    print("consensus of the others:", consensus.interval("consensus", rng=1))
    odd = rs.joint(means[check.odd_one_out], consensus, rng=1)
    print(f"bias of {check.odd_one_out}:", odd.interval("mu - consensus", rng=1))


if __name__ == "__main__":
    main()
