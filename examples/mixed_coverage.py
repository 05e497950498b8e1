"""How often the default 95% intervals of mixed models cover the truth, beside equal-tailed ones.

σ is one, and every factor's σ is the same multiple of it, except that a gauge's parts differ by 3σ.
"""

import itertools
from typing import NamedTuple

import numpy as np
import pandas as pd

import randset as rs
from randset.expressions import parse_expression

RATIOS = (0, 0.02, 0.1, 0.3, 0.6, 1, 3)


class Design(NamedTuple):
    groups: dict[str, list[object]]
    resolution: float
    quantities: dict[str, str]


def balanced(shape: tuple[int, ...], **factors: list[int]) -> dict[str, list[object]]:
    """Labels for every cell of an array, where each factor depends on some of its axes."""
    cells = np.array(list(itertools.product(*map(range, shape))))
    return {name: list(map(tuple, cells[:, axes])) for name, axes in factors.items()}


DESIGNS = {
    "6 × 5": Design(balanced((6, 5), batch=[0]), 0.1, {"batch": "sigma_batch"}),
    "unbalanced": Design(
        {"batch": list(np.repeat(range(7), [1, 2, 2, 3, 5, 8, 12]))},
        0.5,
        {"batch": "sigma_batch", "mean": "b0", "residual": "sigma"},
    ),
    "gauge": Design(
        balanced((10, 3, 2), part=[0], operator=[1], both=[0, 1]),
        0.1,
        {
            "operator": "sigma_operator",
            "interaction": "sigma_both",
            "gauge": "sqrt(sigma_operator**2 + sigma_both**2 + sigma**2)",
        },
    ),
    "nested": Design(
        balanced((3, 2, 3, 2), lab=[0], day=[0, 1], run=[0, 1, 2]),
        0.1,
        {
            "lab": "sigma_lab",
            "day": "sigma_day",
            "run": "sigma_run",
            "total": "sqrt(sigma_lab**2 + sigma_day**2 + sigma_run**2 + sigma**2)",
        },
    ),
}


def coverage(design: Design, ratio: float, replicates: int, draws: int) -> pd.DataFrame:
    """For each quantity, the share of simulated data sets on which each kind covers it."""
    rng = np.random.default_rng([1, round(100 * ratio)])
    model = rs.models.Mixed(np.ones(len(next(iter(design.groups.values())))), design.groups)
    truth = {name: 3.0 if name == "sigma_part" else ratio for name in model.names}
    truth |= {"b0": 0.13, "sigma": 1.0}
    values = {
        label: parse_expression(text, list(truth)).evaluate([list(truth.values())]).item()
        for label, text in design.quantities.items()
    }
    rows = []
    for _ in range(replicates):
        data = model.observe(model.simulate(truth, rng=rng), design.resolution)
        sets = rs.sample(model, data, draws, rng, workers=1)
        for (label, text), kind in itertools.product(
            design.quantities.items(), (None, "equal_tailed")
        ):
            low, high = sets.interval(text, kind=kind)
            rows.append((label, kind or "default", low <= values[label] <= high))
    table = pd.DataFrame(rows, columns=["quantity", "kind", "covered"])
    return table.groupby(["quantity", "kind"], sort=False).mean()


def main(replicates: int = 300, draws: int = 600) -> None:
    for name, design in DESIGNS.items():
        found = {ratio: coverage(design, ratio, replicates, draws)["covered"] for ratio in RATIOS}
        print(name, design.quantities)
        print(pd.DataFrame(found).round(3).to_string())


if __name__ == "__main__":
    main()
