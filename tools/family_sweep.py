"""``python -m tools.family_sweep [NAME ...]`` tries every scipy family on simulated rounded data.

Each has all of its parameters free, and 80 values at a resolution of a twentieth of the quartiles'
distance. It prints how often the 90% outer intervals hold the truth, or why it was refused.
"""

from __future__ import annotations

import signal
import sys
import time
import warnings
from types import FrameType

import numpy as np
from scipy import stats
from scipy.stats._distr_params import distcont  # the shapes at which scipy tests each family

import randset as rs

VALUES, DRAWS, LEVEL, SECONDS = 80, 400, 0.9, 4.0


def _stop(number: int, frame: FrameType | None) -> None:
    raise TimeoutError(f"over {SECONDS:g} s")


def covered(name: str, shapes: tuple[float, ...], seed: int) -> list[bool]:
    """Whether each parameter's interval holds its true value, on one simulated data set."""
    family = getattr(stats, name)
    truth = dict(zip((family.shapes or "").replace(",", " ").split(), shapes, strict=True))
    try:
        model = rs.models.Family(family)
    except ValueError:  # a whole-number shape
        model, truth = rs.models.Family(family, **truth), {}
    truth |= {"loc": 10.0, "scale": 2.0}
    values = model.simulate(truth, VALUES, rng=seed)
    step = float(f"{stats.iqr(values) / 20:.1g}")
    sets = rs.sample(model, model.observe(values, step), DRAWS, rng=seed, workers=1)
    intervals = {key: sets.outer_interval(key, LEVEL) for key in truth}
    return [low <= truth[key] <= high for key, (low, high) in intervals.items()]


def main(names: list[str]) -> None:
    signal.signal(signal.SIGVTALRM, _stop)
    hits: list[bool] = []
    tested = dict(reversed(distcont))
    for seed, name in enumerate(names or sorted(tested)):
        start = time.process_time()
        with warnings.catch_warnings(record=True, action="always") as caught:
            signal.setitimer(signal.ITIMER_VIRTUAL, SECONDS, 0.1)
            try:
                found = covered(name, tested[name], seed)
                hits, outcome = hits + found, f"{sum(found)} of {len(found)}"
            except (ValueError, TimeoutError) as error:
                outcome = f"refused: {str(error)[:70]}"
            finally:
                signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        kinds = {warning.category.__name__ for warning in caught}
        print(f"{name:18} {time.process_time() - start:4.1f} s  {outcome}", *kinds, flush=True)
    print(f"covered: {np.mean(hits):.3f} of {len(hits)} intervals")


if __name__ == "__main__":
    main(sys.argv[1:])
