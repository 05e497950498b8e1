"""One small object of each kind, and the script that writes their kept files.

Run ``python -m tests.storage.kept`` when the format gains a version or a kind. It writes only the
files that are missing: those of a released version must stay as they are.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import shapely

import randset as rs
from randset.storage.archive import VERSION

FOLDER = Path(__file__).parent


def _intervals():
    return rs.RandomSet.from_intervals([[0, 2], [1, np.inf], [3, 3]], [0.5, 0.25, 0.25])


def _polygons():
    ring = shapely.box(0, 0, 3, 3) - shapely.box(1, 1, 2, 2)
    return rs.RandomSet.from_shapely([ring, shapely.box(1, 0, 2, 5)], [0.75, 0.25], ("x", "größe"))


def _sampled(model, data, draws=8):
    return rs.sample(model, data, draws=draws, rng=1, workers=1)


def _readings():
    return _sampled(rs.models.LocationScale(), rs.rounded([0, 0, 1], 1))


EXAMPLES = {
    "intervals": _intervals,
    "polygons": _polygons,
    "points": lambda: _sampled(rs.models.LocationScale(), rs.exact([0.1, 0.7, 2.0])),
    "polyhedra": lambda: _sampled(
        rs.models.Linear([[1, 0], [1, 1], [1, 2], [1, 3]]), rs.rounded([0, 2, 1, 4], 1)
    ),
    "chains": _readings,
    "projected": lambda: _readings().project("mu").discount(0.25),
    "ratios": lambda: _sampled(rs.models.Categorical(), [4, 3, 2]),
    "gaps": lambda: _sampled(rs.models.Categorical("ordered"), [4, 0, 2]),
    "outlined": lambda: _intervals().condition("x > 2"),
    "lazy": lambda: _polygons().condition("x**2 < 5").map(a="x * x", b="exp(größe) + x"),
    "conjunctive": lambda: rs.combine(_intervals(), _intervals(), rule="conjunctive"),
    "product": lambda: rs.joint(_intervals().rename(x="t"), _polygons()),
    "mass_array": lambda: rs.MassArray(
        pd.DataFrame([[0.5, 0.5], [0, 1]], pd.date_range("2020-01-01", periods=2, tz="UTC")),
        [{"x": "a"}, {"y": 1}],
        {"x": ["a", "b"], "y": [0, 1]},
    ).condition({"x": "b"}),
    "mass_function": lambda: rs.combine(
        rs.MassFunction({"a": 0.5, (2, ("b", None), 0.5): 0.5}),
        rs.MassFunction({"a": 0.25, tuple(range(70)): 0.75}),
    ),
}


CURVES = {
    "seeded_curves": lambda: _sampled(
        rs.models.Nonparametric((0, None)), rs.survival([1, 2, 3, 4], [1, 0, 1, 0], [2, 3, 50, 9])
    ).interpolate(),
    "stored_curves": lambda: _sampled(
        rs.models.Nonparametric(), rs.Intervals([0, 1, 2, 2], [2, 3, 2, np.inf])
    ),
}


def _pooled():
    """Saved with its evidence, which has a hidden parameter and a prior."""
    prior = rs.RandomSet.from_intervals([[-9, 9]], name="mu")
    return rs.combine(_readings().project("mu"), prior)


def answers(source):
    """Figures that any later version must find again in the kept file."""
    if isinstance(source, rs.MassFunction | rs.MassArray):
        return np.ravel([source.conflict, *source.contour().values()]).tolist()
    if isinstance(source, rs.RandomCurves):
        return source.bounds([0.5, 1, 2, 2.5, 3]).ravel().tolist()
    bounds = np.clip([source.bounds(name) for name in source.names], -1e9, 1e9)
    return [float(source.conflict), *source.weights.tolist(), *bounds.ravel().tolist()]


def main():
    folder = FOLDER / f"version{VERSION}"
    folder.mkdir(exist_ok=True)
    for name, make in (EXAMPLES | CURVES | {"evidence": _pooled}).items():
        path = folder / f"{name}.rset"
        if not path.exists():
            source = make()
            source.save(path, **{"evidence": True} if make is _pooled else {})
            path.with_suffix(".json").write_text(json.dumps(answers(source)) + "\n")


if __name__ == "__main__":
    main()
