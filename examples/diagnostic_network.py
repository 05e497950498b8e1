"""Why will the car not start? A network of rules, some of them unsure, and what each clue adds.

Nobody knows how often the starter fails, so the network has no prior for it. The figures are
made up.
"""

import randset as rs

BOTH = (True, False)


def rule(holds, trust: float, *names: str) -> rs.MassFunction:
    """A statement about some yes-or-no variables, which is reliable with the chance ``trust``."""
    return rs.MassFunction({holds: 1}, dict.fromkeys(names, BOTH)).discount(1 - trust)


def network() -> list[rs.MassFunction]:
    gauge = {"gauge_low": BOTH}
    return [
        rs.MassFunction({True: 0.85, False: 0.05, BOTH: 0.1}, {"battery": BOTH}),
        rs.MassFunction({True: 0.9, False: 0.05, BOTH: 0.05}, {"fuel": BOTH}),
        rule(lambda battery, lights: lights == battery, 0.95, "battery", "lights"),
        rule(
            lambda battery, starter, cranks: cranks == (battery and starter),
            1,
            *("battery", "starter", "cranks"),
        ),
        rule(
            lambda cranks, fuel, starts: starts == (cranks and fuel),
            0.99,
            "cranks",
            "fuel",
            "starts",
        ),
        rs.MassFunction.from_conditionals(
            {
                True: rs.MassFunction({False: 0.9, True: 0.02, BOTH: 0.08}, gauge),
                False: rs.MassFunction({True: 0.8, BOTH: 0.2}, gauge),
            },
            given="fuel",
        ),
    ]


CLUES = {
    "it does not start": ("starts", False),
    "the gauge is not low": ("gauge_low", False),
    "the lights work": ("lights", True),
    "it does not crank": ("cranks", False),
}
PARTS = ("battery", "fuel", "starter")


def main() -> dict[str, rs.Masses]:
    sources = network()
    print(f"{'belief to plausibility of a fault':34}" + "".join(f"{part:>14}" for part in PARTS))
    for clue, (name, value) in CLUES.items():
        sources.append(rs.MassFunction({value: 1}, {name: BOTH}))
        faults = {part: rs.marginal(sources, part).masses(False) for part in PARTS}
        ranges = (f"{m.belief:.2f} to {m.plausibility:.2f}" for m in faults.values())
        print(f"{clue:34}" + "".join(f"{text:>14}" for text in ranges))
    return faults


if __name__ == "__main__":
    main()
