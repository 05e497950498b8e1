"""The ranges of a scipy family's shapes, found by asking the family which values it accepts.

That serves a user's subclass too, which says so in ``_argcheck`` and nowhere else.
"""

from __future__ import annotations

import warnings
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

import numpy as np

from randset._typing import Bools, Floats

if TYPE_CHECKING:
    from scipy.stats import rv_continuous

_SIZES = np.array([0.25, 0.5, 0.75, 1, 1.5, 2, 2.5, 3, 10.5, 1000.5])
#: Values that are tried for each shape. One that is accepted at `_FAR` has no limit there.
_LADDER, _FAR = np.r_[-_SIZES[::-1], 0, _SIZES], 1e100
#: Each is tried beside many values of the others, extremes too, since one may bound it.
_OTHERS, _PARTNERS = np.r_[_LADDER, -1e150, 1e150, 1e-150], 400


def shape_names(family: rv_continuous) -> list[str]:
    return (family.shapes or "").replace(",", " ").split()


def shape_ranges(
    family: rv_continuous, fixed: Mapping[str, float]
) -> dict[str, tuple[float, float]]:
    """The (low, high) of each shape that is not ``fixed``."""
    names = [name for name in shape_names(family) if name not in fixed]
    known = {name: fixed[name] for name in shape_names(family) if name in fixed}

    def accepts(shapes: np.ndarray) -> Bools:
        given = dict(zip(names, np.moveaxis(shapes, -1, 0), strict=True))
        with np.errstate(all="ignore"):
            return np.broadcast_to(
                ~np.isnan(family.support(**given, **known)[0]), shapes.shape[:-1]
            )

    with warnings.catch_warnings(record=True, action="always") as complaints:
        grid = np.random.default_rng(0).choice(
            _OTHERS, (min(40 ** (len(names) + 1), 4000), len(names))
        )
        partners = grid[accepts(grid)][:_PARTNERS]
    if not len(partners):
        raise ValueError(
            f"{family.name} accepts no shapes that were tried, with {dict(fixed)}: check that "
            "those are in range, and are whole numbers where they must be"
        )
    ranges = {}
    for index, name in enumerate(names):
        # scipy's erlang only warns of a fraction.
        if not (partners[:, index] % 1).any() or any("integer" in str(c) for c in complaints):
            raise ValueError(f"{name} of {family.name} takes whole numbers only: fix it at one")

        def allows(values: Floats, index: int = index) -> Bools:
            shapes = np.repeat(partners[None], len(values), axis=0)
            shapes[:, :, index] = values[:, None]
            return np.asarray(accepts(shapes).any(axis=1))

        values = np.r_[-_FAR, _LADDER, _FAR]
        first, last = np.flatnonzero(allows(values))[[0, -1]]
        ranges[name] = (
            _limit(allows, values[first], values[first - 1]) if first else -np.inf,
            _limit(allows, values[last], values[last + 1]) if values[last] < _FAR else np.inf,
        )
    return ranges


def _limit(allows: Callable[[Floats], Bools], inside: float, outside: float) -> float:
    """Where acceptance ends: of the two neighbouring floats there, the shorter to write."""
    while True:
        is_vast = inside * outside > 0 and not 0.1 < outside / inside < 10
        spaced = np.geomspace if is_vast else np.linspace
        between = np.r_[inside, np.nextafter(inside, outside), spaced(inside, outside, 65)[1:-1]]
        between = np.r_[between, np.nextafter(outside, inside), outside]
        refused = int(np.argmin(allows(between)))
        inside, outside = between[refused - 1], between[refused]
        if np.nextafter(inside, outside) == outside or abs(inside) + abs(outside) < 1 / _FAR:
            limit = float(min(inside, outside, key=lambda end: len(repr(float(end)))))
            return limit if abs(limit) > 1 / _FAR else 0.0
