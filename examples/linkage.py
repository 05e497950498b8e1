"""Rao's genetic linkage counts, before and after assuming the linkage model.

The model says p = (2 + φ, 1 - φ, 1 - φ, φ) / 4: a line through the simplex.
"""

import randset as rs

COUNTS = [125, 18, 20, 34]


def main(draws: int = 400_000) -> None:
    sets = rs.sample(rs.models.Categorical(), COUNTS, draws, rng=1)
    print("Counts:", COUNTS)
    for assertion in ("p0 <= 0.63", "p1 < p2"):
        print(f"  {assertion}:", sets.masses(assertion))

    on_line = sets.condition("p1 == p2 and p0 - p3 == 0.5")
    phi = on_line.map(phi="4 * p3")
    print(f"Given the linkage model, which {len(phi):,} of {draws:,} sets meet:")
    print("  phi > 0.6:", phi.masses("phi > 0.6"))
    print("  mean of phi:", phi.expectation("phi"))
    print("  outer 95% interval:", phi.outer_interval("phi"))


if __name__ == "__main__":
    main()
