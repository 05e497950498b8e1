"""Does a tie rod fail less than once in 100,000, whatever the dependence of load and strength?

The strength and the load are normal, in kN, but their means are only known to lie in ranges. The
rod fails if the load is above the strength. The figures are invented.
"""

from scipy import stats

import randset as rs

ALLOWED = 1e-5


def main() -> None:
    strength = rs.RandomSet.from_distribution(stats.norm, "strength", loc=(120, 124), scale=6)
    load = rs.RandomSet.from_distribution(stats.norm, "load", loc=(68, 72), scale=8)
    print("dependence      least and greatest probability of failure")
    for dependence in ("independent", -0.8, "unknown"):
        margin = rs.propagate("strength - load", strength, load, dependence=dependence)
        failure = margin.masses("y < 0")
        verdict = "safe" if failure.plausibility < ALLOWED else "not shown safe"
        print(f"{dependence:<14}{failure.belief:9.1e}{failure.plausibility:9.1e}  {verdict}")


if __name__ == "__main__":
    main()
