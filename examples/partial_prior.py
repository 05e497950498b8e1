"""A failure probability, from a few trials and an expert who is sure only of ranges."""

import randset as rs

CLAIM = "p < 0.08"
#: The failures and the trials in each round of testing.
ROUNDS = [(0, 15), (2, 40), (7, 200)]


def main(draws: int = 20_000) -> None:
    # The expert is 50% sure of 1% to 5%, and 90% sure of at most 12%. The rest is left open.
    expert = rs.RandomSet.from_intervals(
        [[0.01, 0.05], [0, 0.12], [0, 1]], [0.5, 0.4, 0.1], name="p", domain=(0, 1)
    )
    print(f"{CLAIM}, by the expert alone:", expert.masses(CLAIM))

    tests = []
    for failures, trials in ROUNDS:
        tests.append(rs.sample(rs.models.Binomial(trials), failures, draws, rng=trials))
        print(f"{failures} failures in {trials} more trials")
        print("  by the trials alone:", rs.combine(*tests).masses(CLAIM))
        print("  with the expert:    ", rs.combine(expert, *tests).masses(CLAIM))
    print(rs.agreement(expert, *tests, labels=["expert", "first", "second", "third"]))


if __name__ == "__main__":
    main()
