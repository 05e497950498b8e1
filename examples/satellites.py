"""False confidence that two satellites will miss each other (Balch, Martin and Ferson 2019).

The displacement (x, y) at closest approach is measured with a normal error of known size. The
satellites collide if its length is under their combined radius, which is the unit here. In truth
they collide head on. The worse the tracking, the surer the plain belief is that they will not.
"""

from __future__ import annotations

import sys
from pathlib import Path

import numpy as np
import pandas as pd

import randset as rs

MISS, HEAD_ON = "x**2 + y**2 > 1", {"x": 0.0, "y": 0.0}


def tracking(error: float) -> rs.models.Linear:
    return rs.models.Linear(np.eye(2), scale=error, names=["x", "y"])


def main(
    figure: str | Path | None = None,
    errors: tuple[float, ...] = (0.5, 2, 10),
    replicates: int = 1000,
    workers: int | None = None,
) -> pd.DataFrame:
    studies = {
        error: rs.belief_study(tracking(error), HEAD_ON, 2, None, MISS, replicates, 1, workers)
        for error in errors
    }
    table = pd.concat(studies, names=["error"]).droplevel(1).set_index("method", append=True)
    table = table[["belief", "false_confidence", "valid"]]
    print(f"belief in a miss, in {replicates} head-on collisions\n{table.round(3)}")
    if figure is not None:
        from matplotlib.figure import Figure

        page = Figure(figsize=(3.0 * len(errors) + 1.5, 3), layout="constrained")
        axes = page.subplots(1, len(errors), sharey=True, squeeze=False)[0]
        for ax, (error, study) in zip(axes, studies.items(), strict=True):
            rs.plots.validity(study, ax=ax).set_title(f"tracking error {error:g} radii")
            ax.spines[["top", "right"]].set_visible(False)
            ax.label_outer()
        for ax in axes[:-1]:
            ax.get_legend().remove()
        page.savefig(figure, dpi=110)
    return table


if __name__ == "__main__":
    main(*sys.argv[1:2])
