"""Does a tie rod fail less than once in 100,000, whatever the dependence of load and strength?

The strength and the load are normal, in kN, but their means are only known to lie in ranges. The
rod fails if the load is above the strength. The figures are invented.
"""

from scipy import stats

import randset as rs

ALLOWED = 1e-5


def main(draws: int = 200_000) -> None:
    strength = rs.RandomSet.from_distribution(stats.norm, "strength", loc=(120, 124), scale=6)
    load = rs.RandomSet.from_distribution(stats.norm, "load", loc=(68, 72), scale=8)
    print("dependence         least  greatest probability of failure")
    for label, dependence, count in [
        ("independent", "independent", None),
        ("correlation -0.8", -0.8, draws),
        ("unknown", "unknown", None),
    ]:
        margin = rs.propagate(
            "strength - load", strength, load, dependence=dependence, draws=count, rng=1
        )
        failure = margin.masses("y < 0")
        verdict = "safe" if failure.plausibility + 3 * failure.se < ALLOWED else "not shown safe"
        error = f" ± {failure.se:.0e}" if failure.se else ""
        print(f"{label:17}{failure.belief:8.1e}{failure.plausibility:9.1e}{error:8}  {verdict}")


if __name__ == "__main__":
    main()
