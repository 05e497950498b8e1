"""The general chain: a scale for each group, and non-linear regression beside NumPyro's NUTS."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import randset as rs
from benchmarks.harness import Row, against_nuts, effective_rate, seconds
from randset.models import LocationScale, Nonlinear

PUROMYCIN = pd.read_csv(Path(__file__).parents[1] / "examples/data/puromycin.csv")
DOSES = np.repeat([0.03, 0.1, 0.3, 1, 3, 10, 30, 100], 3)


def common_mean(groups: int) -> tuple[LocationScale, rs.Intervals]:
    """Ten readings in each group, to a hundredth of a usual σ."""
    model = LocationScale(scale_by=np.repeat(np.arange(groups), 10))
    scales = np.random.default_rng(0).uniform(0.5, 2, groups)
    truth = dict(zip(model.names, [0, *scales], strict=True))
    return model, model.observe(model.simulate(truth, rng=1), 0.01)


def potential(mean: Callable[..., Any], data: rs.Intervals, point: Any) -> Any:
    """The same interval likelihood, for NUTS. The point's last entry is log σ."""
    import jax.numpy as jnp
    from jax.scipy.special import ndtr

    fitted, sigma = mean(*point[:-1]), jnp.exp(point[-1])
    return -jnp.log(ndtr((data.upper - fitted) / sigma) - ndtr((data.lower - fitted) / sigma)).sum()


def rows() -> Iterator[Row]:
    for groups, draws, target in ((8, 20_000, 20_000), (50, 2000, 300)):
        model, data = common_mean(groups)
        rs.sample(model, data, 4, rng=0)
        name = f"common mean of {groups} groups of 10"
        spent = seconds(job := partial(rs.sample, model, data, draws, rng=1, workers=1), 2)
        sets = job()
        ends = [end for name in (model.names[0], model.names[-1]) for end in sets.bounds(name).T]
        effective = min(sets.weighting.diagnose(end)[0] for end in ends)
        yield Row(
            f"{name}, `sample` alone", effective / spent, "effective draws/s", at_least=target
        )
        rate = effective_rate(model, data, draws // 2)
        yield Row(f"{name}, with every parameter's bounds", rate, "effective draws/s")

    conc = PUROMYCIN.conc.to_numpy()
    saturation = Nonlinear("Vm * conc / (K + conc)", PUROMYCIN, {"Vm": 200, "K": 0.1})
    truth = {"a": 5, "b": 1.2, "c": 2.5, "d": 95}
    logistic = Nonlinear("d + (a - d) / (1 + (x / c)**b)", {"x": DOSES}, truth)
    cases = {
        "Michaelis-Menten, 12 readings": (
            saturation,
            rs.rounded(PUROMYCIN.rate, 1),
            lambda Vm, K: Vm * conc / (K + conc),
            [212, 0.064, np.log(11)],
        ),
        "four-parameter logistic, 24 readings": (
            logistic,
            logistic.observe(logistic.simulate(truth | {"sigma": 3}, rng=1), 0.1),
            lambda a, b, c, d: d + (a - d) / (1 + (DOSES / c) ** b),
            [*truth.values(), np.log(3)],
        ),
    }
    for name, (curve, readings, mean, start) in cases.items():
        rate = effective_rate(curve, readings, 10_000)
        yield against_nuts(name, rate, partial(potential, mean, readings), start)
        spent = seconds(partial(rs.sample, curve, readings, rng=1, workers=1), 2)
        yield Row(f"default call, {name}", spent, "s", at_most=1)
    function = Nonlinear(
        lambda f, Vm, K: Vm * f.conc / (K + f.conc), PUROMYCIN, {"Vm": 200, "K": 0.1}
    )
    rate = effective_rate(function, rs.rounded(PUROMYCIN.rate, 1), 10_000)
    yield Row("Michaelis-Menten as a function of a DataFrame", rate, "effective draws/s")
