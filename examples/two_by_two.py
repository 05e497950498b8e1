"""Belief, disbelief and don't-know for association in a 2×2 table of counts."""

import randset as rs

TABLE = [[16, 5], [14, 18]]


def main(draws: int = 100_000) -> None:
    print("One sample, cross-classified:", TABLE)
    cells = rs.sample(rs.models.Categorical(), TABLE, draws, rng=1)
    print("  p0*p3 > p1*p2:", cells.masses("p0*p3 > p1*p2"))
    print("  odds ratio, outer 95% interval:", cells.outer_interval("p0*p3 / (p1*p2)"))

    print("The rows as two independent samples:")
    first, second = (
        rs.sample(rs.models.Binomial(sum(row)), row[0], draws, rng=seed).rename(p=name)
        for seed, (name, row) in enumerate(zip(("first", "second"), TABLE, strict=True))
    )
    both = rs.joint(first, second, rng=2)
    print("  first > second:", both.masses("first > second"))
    for contrast in ("first - second", "first / second"):
        print(f"  {contrast}, outer 95% interval:", both.outer_interval(contrast))


if __name__ == "__main__":
    main()
